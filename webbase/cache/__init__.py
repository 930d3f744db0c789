"""The compressed bodies. The database names each file, and the name proves its content."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

from webbase.compression import pack, unpack
from webbase.errors import WebbaseError
from webbase.urls import digest


def file_name(url: str, body: bytes) -> str:
    """No two pages share a file, so that erasing one never harms another."""
    owner = digest(url).hex()
    return f"cache/{owner[:2]}/{owner}-{digest(body).hex()}.zst"


class Cache(ABC):
    """A store of bodies. Methods raise `WebbaseError` if it fails, but not for a missing file."""

    is_remote = False

    def check(self) -> None:  # noqa: B027
        """Raise now what any use would: that the store is away, or another base's."""

    def expect(self, names: Iterable[str]) -> None:  # noqa: B027
        """A hint that these are about to be loaded."""

    def make_durable(self, names: Iterable[str]) -> None:  # noqa: B027
        """Return once the storing or deleting of these files would survive a power cut."""

    def delete_empty_folders(self) -> None:  # noqa: B027
        """Tidy up, in a store that has folders."""

    def store(self, name: str, body: bytes) -> None:
        try:
            self._write(name, pack(body))
        except MemoryError:
            raise WebbaseError(f"out of memory while writing the cache file {name}") from None

    def load(self, name: str) -> bytes | None:
        """The body, or None if the file is missing or damaged."""
        try:
            packed = self._read(name)
            body = None if packed is None else unpack(packed)
        except ValueError:
            return None
        except MemoryError:
            raise WebbaseError(f"out of memory while reading the cache file {name}") from None
        return body if body is not None and name.endswith(f"-{digest(body).hex()}.zst") else None

    @abstractmethod
    def holds(self, name: str) -> bool: ...

    @abstractmethod
    def delete(self, name: str) -> None: ...

    @abstractmethod
    def files(self, prefix: str = "cache/") -> Iterator[tuple[str, float]]:
        """The name and the Unix time of each file whose name starts so."""

    @abstractmethod
    def _write(self, name: str, packed: bytes) -> None: ...

    @abstractmethod
    def _read(self, name: str) -> bytes | None: ...


def files_of(url: str) -> str:
    """The prefix that all files of one URL share."""
    return file_name(url, b"").rpartition("-")[0]


def owner_of(name: str) -> bytes | None:
    """The hash of the URL that a file was written for."""
    try:
        return bytes.fromhex(name.rpartition("/")[2].partition("-")[0])
    except ValueError:
        return None


def open_cache(directory: Path, url: str | None) -> Cache:
    """Contacts no store, and so cannot fail for an outage."""
    if url is not None:
        from webbase.cache.s3 import S3Cache

        return S3Cache(url, directory)
    from webbase.cache.local import LocalCache

    return LocalCache(directory)


def check_store(url: str) -> None:
    """Raise unless `-cache URL` names a place where files can be written, read and deleted."""
    from webbase.cache.s3 import try_out

    try_out(url)
