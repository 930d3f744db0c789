"""What the engines that live in a folder share."""

import errno
import os
import re
import shutil
import zlib
from pathlib import Path

from indexer_hooks.engines import fields, file_seal
from indexer_hooks.engines.base import Engine, IndexUnreadable
from webbase.errors import WebbaseError, one_line
from webbase.files import sync

# Failures of the machine. They say nothing about the index, and making it anew would not help.
_NOT_DAMAGE = {
    errno.EACCES,
    errno.EDQUOT,
    errno.EFBIG,
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOMEM,
    errno.ENOSPC,
    errno.EPERM,
    errno.EROFS,
}
_ANALYSER_FILE = ".analyser"
_RUST_ERRNO = re.compile(r"(?:os error |Os \{ code: )(\d+)")


class FolderEngine(Engine):
    """An engine whose index is a folder of files on this machine."""

    def __init__(self, location: Path, *, create: bool) -> None:
        super().__init__()
        self._location = location.absolute()
        with self._named_errors():
            if create:
                self._make_folder()
            self.is_outdated = has_older_analyser(self._location)

    def commit(self) -> None:
        was_sound = file_seal.is_intact(self._location)
        super().commit()
        if was_sound:
            file_seal.write(self._location, file_seal.stamps(self._location))

    def verify(self) -> None:
        with self._named_errors():
            before = file_seal.stamps(self._location)
            if not _recorded_analyser(self._location)[:1].isdigit():
                raise ValueError(f"{_ANALYSER_FILE} names no analyser")
        super().verify()
        file_seal.write(self._location, before)

    def check(self) -> None:
        if not file_seal.is_intact(self._location):
            self.verify()

    def _make_folder(self) -> None:
        try:
            self._erase()
            self._location.mkdir(parents=True)
            (self._location / _ANALYSER_FILE).write_text(fields.ANALYSER)
            sync(self._location / _ANALYSER_FILE)
            sync(self._location.parent)
        except OSError as error:
            raise self._unusable(error.strerror) from error

    def _erase(self) -> None:
        if self._location.is_dir() and not self._location.is_symlink():
            shutil.rmtree(self._location)
        else:
            self._location.unlink(missing_ok=True)

    def _explain(self, error: BaseException) -> WebbaseError:
        if isinstance(error, MemoryError):
            return self._unusable("out of memory")
        # Whoosh's writer raises the first, and Tantivy says the second.
        if isinstance(error, BlockingIOError) or "LockBusy" in str(error):
            return self._unusable("another process is writing to it")
        code = error.errno if isinstance(error, OSError) else None
        if match := _RUST_ERRNO.search(str(error)):
            code = int(match[1])
        if code is not None and code in _NOT_DAMAGE:
            return self._unusable(os.strerror(code))
        if not os.path.isdir(self._location):
            return IndexUnreadable(f"the index {self._location} is missing")
        return IndexUnreadable(f"the index {self._location} is damaged: {one_line(error)}")

    def _unusable(self, cause: str | None) -> WebbaseError:
        return WebbaseError(f"cannot use the index {self._location}: {cause}")


def has_older_analyser(location: Path) -> bool:
    """Whether the index is outdated. One that is lost, or whose record is damaged, is not."""
    recorded = _recorded_analyser(location) if location.is_dir() else ""
    return recorded[:1].isdigit() and recorded != fields.ANALYSER


def _recorded_analyser(location: Path) -> str:
    try:
        return (location / _ANALYSER_FILE).read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return "1"  # Release 1.0.0 kept no record.


def checksum(path: Path, length: int) -> int:
    """The CRC-32 of a file's first bytes."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(min(length, 1 << 20)):
            crc = zlib.crc32(block, crc)
            length -= len(block)
    return crc
