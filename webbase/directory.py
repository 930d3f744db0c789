"""The file by which a data directory says whose it is."""

import os
from pathlib import Path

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
    draft = directory / f"{_ID_FILE}.{os.getpid()}"
    try:
        with draft.open("w") as file:
            print(base_id, file=file, flush=True)
            os.fsync(file.fileno())
        draft.replace(directory / _ID_FILE)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise WebbaseError(f"cannot write {directory / _ID_FILE}: {error.strerror}") from error
