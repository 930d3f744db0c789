"""Which SQLite will do, and what its errors leave unsaid."""

import contextlib
import functools
import resource
import shutil
import sqlite3
from pathlib import Path

from webbase.errors import WebbaseError

OLDEST = (3, 34)
_NO_ROOM_BYTES = 1 << 20
_FAILED_IO = ("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_FULL")


@functools.cache
def check_library() -> None:
    found = f"this Python has SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        raise WebbaseError(
            f"{found}, and webbase needs {oldest} or later; upgrade it, or use MySQL"
        )
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute("SELECT JSON_EXTRACT('{}', '$')")
        except sqlite3.OperationalError:
            raise WebbaseError(f"{found} without JSON1; upgrade it, or use MySQL") from None


def failed_io(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(_FAILED_IO)


def advice(error: BaseException | None, file: Path) -> str:
    """What to add to its words. It calls a full disk an I/O error, or a file that will not open."""
    name: str = getattr(error, "sqlite_errorname", "")
    if name.startswith("SQLITE_BUSY"):
        return f" by another program, which fuser {file} names"
    if not failed_io(error):
        return ""
    with contextlib.suppress(OSError):
        if shutil.disk_usage(file.parent).free < _NO_ROOM_BYTES:
            return f"; the disk of {file.parent} is full, so make room"
    if name == "SQLITE_FULL":
        return f"; make room in {file.parent} and in the folder for temporary files"
    if (most := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) != resource.RLIM_INFINITY:
        return f"; ulimit -f lets this process write files of only {most} bytes"
    return ""
