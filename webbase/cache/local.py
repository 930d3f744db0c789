"""The cache in the data directory."""

import contextlib
import errno
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from webbase.cache import Cache
from webbase.errors import WebbaseError
from webbase.files import replacing, sync

_SYNCS_AT_ONCE = 16


class LocalCache(Cache):
    """Keeps each body as a file below `cache/`."""

    def __init__(self, directory: Path) -> None:
        self._root = f"{directory}/"

    def holds(self, name: str) -> bool:
        try:
            return os.stat(self._root + name).st_size > 0
        except OSError:
            return False

    def expect(self, names: Iterable[str]) -> None:
        # The disk then reads many at once.
        for name in names if hasattr(os, "posix_fadvise") else ():
            with contextlib.suppress(OSError), open(self._root + name, "rb", 0) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)

    def make_durable(self, names: Iterable[str]) -> None:
        paths = {str(path) for name in names for path in (name, *Path(name).parents)}
        # A file system serves the syncs that wait together with one commit of its journal.
        with ThreadPoolExecutor(_SYNCS_AT_ONCE, "webbase-sync") as threads:
            list(threads.map(self._sync, paths))

    def _sync(self, name: str) -> None:
        try:
            sync(self._root + name)
        except OSError as error:
            # The file may have been deleted, and some network file systems cannot sync a folder.
            if error.errno not in (errno.ENOENT, errno.EINVAL):
                raise self._failure("write", name, error) from error

    def delete(self, name: str) -> None:
        try:
            os.unlink(self._root + name)
        except FileNotFoundError:
            pass
        except OSError as error:
            raise self._failure("delete", name, error) from error

    def files(self, prefix: str = "cache/") -> Iterator[tuple[str, float]]:
        for folder, _, names in os.walk(self._root + prefix.rpartition("/")[0]):
            for path in (f"{folder}/{name}" for name in names):
                if path.startswith(self._root + prefix):
                    with contextlib.suppress(FileNotFoundError):
                        yield path.removeprefix(self._root), os.stat(path).st_mtime

    def delete_empty_folders(self) -> None:
        for folder in Path(self._root, "cache").glob("*"):
            # One that is not empty refuses.
            with contextlib.suppress(OSError):
                folder.rmdir()

    def _write(self, name: str, packed: bytes) -> None:
        path = self._root + name
        try:
            # The folder is missing at first, and -prune may delete it again while it is empty.
            for _ in range(2):
                with contextlib.suppress(FileNotFoundError):
                    return _replace(path, packed)
                # Only these two, so that a data directory that has gone is not made anew.
                for folder in reversed(Path(path).parents[:2]):
                    folder.mkdir(exist_ok=True)
            return _replace(path, packed)
        except OSError as error:
            raise self._failure("write", name, error) from error

    def _read(self, name: str) -> bytes | None:
        try:
            with open(self._root + name, "rb") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise self._failure("read", name, error) from error

    def _failure(self, verb: str, name: str, error: OSError) -> WebbaseError:
        return WebbaseError(f"cannot {verb} the cache file {self._root}{name}: {error.strerror}")


def _replace(path: str, packed: bytes) -> None:
    # The draft starts with the file's name, by which a takedown finds it.
    with replacing(path, f"{path}.{os.getpid()}") as file:
        file.write(packed)
