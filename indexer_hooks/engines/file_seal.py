"""An index's *seal*: the sizes and times of its files when it was last known to be sound.

A look at them tells whether anything has touched the index since, and loads no engine.
"""

import json
from contextlib import suppress
from pathlib import Path

_NAME = ".seal"

Stamps = dict[str, list[int]]


def stamps(folder: Path) -> Stamps:
    found = {}
    for path in folder.glob("[!.]*"):
        # Another process may be merging.
        with suppress(FileNotFoundError):
            status = path.stat()
            found[path.name] = [status.st_size, status.st_mtime_ns]
    return found


def write(folder: Path, sound: Stamps) -> None:
    # Without a seal the index is verified again, which costs only time.
    with suppress(OSError):
        (folder / _NAME).write_text(json.dumps(sound))


def is_intact(folder: Path) -> bool:
    """Whether the sealed files are untouched. New ones, as of an unfinished write, do no harm."""
    try:
        sealed = json.loads((folder / _NAME).read_bytes())
        present = stamps(folder)
    except (OSError, ValueError):
        return False
    if not isinstance(sealed, dict) or not sealed:
        return False
    return all(present.get(name) == stamp for name, stamp in sealed.items())
