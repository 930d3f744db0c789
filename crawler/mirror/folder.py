"""Files below one folder, reached without following any symbolic link."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from crawler.mirror.paths import STATE
from webbase.files import replacing

_FOLDER = os.O_RDONLY | os.O_DIRECTORY


class Folder:
    """Writes and deletes files by relative path, in UTF-8 on disk whatever the locale."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = os.fsencode(root) + b"/"

    def _mode(self, path: str) -> int:
        try:
            return os.lstat(self._prefix + path.encode()).st_mode
        except OSError:
            return 0

    def holds(self, path: str) -> bool:
        return stat.S_ISREG(self._mode(path))

    def is_blocked(self, path: str, as_folder: bool) -> bool:
        """Whether a file stands where a folder is wanted, or the other way round."""
        return (stat.S_ISREG if as_folder else stat.S_ISDIR)(self._mode(path))

    def write(self, path: str, body: bytes) -> bool:
        """Put a whole file in place. False if it was there with these bytes already."""
        with self._parent(path) as (folder, name):
            if _has(folder, name, body):
                return False
            draft = f"{STATE}-{os.urandom(6).hex()}"
            with replacing(name, draft, dir_fd=folder) as file:
                file.write(body)
        return True

    def delete(self, path: str) -> None:
        with self._parent(path) as (folder, name):
            os.unlink(name, dir_fd=folder)

    @contextlib.contextmanager
    def _parent(self, path: str) -> Iterator[tuple[int, bytes]]:
        *folders, name = path.encode().split(b"/")
        descriptor = os.open(self._prefix, _FOLDER)
        try:
            for each in folders:
                outer, descriptor = descriptor, _enter(descriptor, each)
                os.close(outer)
            yield descriptor, name
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.root / path)) from error
        finally:
            os.close(descriptor)


def _enter(parent: int, name: bytes) -> int:
    try:
        return os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=parent)
    except FileNotFoundError:
        with contextlib.suppress(FileExistsError):
            os.mkdir(name, dir_fd=parent)
        return os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=parent)
    except OSError:
        if stat.S_ISLNK(os.lstat(name, dir_fd=parent).st_mode):
            message = f"{name.decode()} is a symbolic link, which is never followed"
            raise OSError(errno.ELOOP, message) from None
        raise


def _has(folder: int, name: bytes, body: bytes) -> bool:
    try:
        found = os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return False
    if not stat.S_ISREG(found.st_mode) or found.st_size != len(body):
        return False
    with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder), "rb") as file:
        return file.read() == body
