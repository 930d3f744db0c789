"""Whose a data directory is, and who may read it."""

import contextlib
import stat
from pathlib import Path

from webbase import files
from webbase.errors import WebbaseError

_ID_FILE = "base_id"


def id_in(directory: Path) -> str | None:
    try:
        return (directory / _ID_FILE).read_text(errors="replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise WebbaseError(f"cannot read {directory / _ID_FILE}: {error.strerror}") from error


def put_id(directory: Path, base_id: str) -> None:
    try:
        with files.replacing(directory / _ID_FILE, durable=True) as file:
            file.write(f"{base_id}\n".encode())
    except OSError as error:
        raise WebbaseError(f"cannot write {directory / _ID_FILE}: {error.strerror}") from error


def shut_out_others(*paths: Path) -> None:
    """Take all access from other users, and leave the owner's and the group's as it is.

    A folder with the sticky bit, such as /tmp, is everybody's, and only a path's owner can change
    its mode. So callers name what is inside a folder as well.
    """
    for path in paths:
        with contextlib.suppress(OSError):
            mode = stat.S_IMODE(path.stat().st_mode)
            if mode & stat.S_IRWXO and not mode & stat.S_ISVTX:
                path.chmod(mode & ~stat.S_IRWXO)
