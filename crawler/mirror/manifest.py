"""What was written to a folder: each URL's file, and what it was made from."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from webbase import WebbaseError, urls
from webbase.files import replacing


class SavedFile(NamedTuple):
    """The file of one URL, and the cached body and the links that it was made from."""

    path: str
    cache_file: str | None = None
    """None until the file is first written."""
    content_type: str = ""
    charset: str | None = None
    prefix: str | None = None
    """What its rewritten links start with. None if the body is unchanged."""
    view: str = ""
    """A hash of the local copies that there were when its links were rewritten."""
    checksum: int = 0


def location(directory: Path, root: Path) -> Path:
    """In a data directory, the manifest of one folder. Both may move, if they move together."""
    way = os.path.relpath(root.resolve(), directory.resolve())
    return directory / "trees" / f"{urls.digest(way).hex()}.json"


def load(file: Path) -> dict[str, SavedFile]:
    try:
        entries = {url: SavedFile(*row) for url, row in json.loads(file.read_bytes()).items()}
        if any({"", ".", ".."} & set(entry.path.split("/")) for entry in entries.values()):
            raise ValueError("a path leaves the folder")
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, AttributeError):
        raise WebbaseError(f"{file} is damaged; delete it, and files are named anew") from None
    return entries


def save(file: Path, entries: dict[str, SavedFile]) -> None:
    with replacing(file, file.with_suffix(".new"), durable=True) as out:
        out.write(json.dumps(entries).encode())
