"""Writing files so that a kill, a full disk or a power cut leaves no half of one."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(
    path: str | bytes | Path,
    draft: str | Path | None = None,
    *,
    dir_fd: int | None = None,
    durable: bool = False,
) -> Iterator[BinaryIO]:
    """Write a draft, which takes the place of `path` once it is whole.

    A caller that must find the drafts of a killed process names them itself. With `durable`, the
    bytes are on the disk before the old file goes.
    """
    draft = draft or Path(os.fsdecode(path)).with_name(f".webbase-{os.urandom(6).hex()}")
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
    try:
        with open(os.open(draft, flags, 0o666, dir_fd=dir_fd), "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path, src_dir_fd=dir_fd, dst_dir_fd=dir_fd)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft, dir_fd=dir_fd)
        raise


def sync(path: str | Path) -> None:
    """Force a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
