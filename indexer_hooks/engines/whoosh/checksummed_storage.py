"""Whoosh's files, with the syncing and the checksums that it lacks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from whoosh import fields, formats
from whoosh.analysis import SpaceSeparatedTokenizer
from whoosh.filedb.filestore import FileStorage
from whoosh.index import TOC, EmptyIndexError

from indexer_hooks.engines.fields import STEMMED
from indexer_hooks.engines.folder_engine import checksum
from webbase.files import sync
from webbase.sleep import sleep

NAME = "MAIN"

T = TypeVar("T")


def schema() -> Any:
    # A posting's weight is the word's frequency, so a stem needs no value beside it.
    stemmed = {
        field: fields.FieldType(formats.Existence(), SpaceSeparatedTokenizer(), scorable=True)
        for field in STEMMED
    }
    return fields.Schema(
        url=fields.ID(stored=True, unique=True),
        revision=fields.STORED(),
        labels=fields.ID(),
        title=fields.TEXT(analyzer=SpaceSeparatedTokenizer()),
        text=fields.TEXT(analyzer=SpaceSeparatedTokenizer()),
        **stemmed,
    )


class Storage(FileStorage):  # type: ignore[misc]
    """The folder of a Whoosh index, whose commits survive a power cut."""

    def __init__(self, location: Path) -> None:
        super().__init__(str(location))
        self.location = location

    def list(self) -> list[str]:
        # Whoosh takes a folder that it may not read for an empty one.
        return [path.name for path in self.location.iterdir()]

    def rename_file(self, oldname: str, newname: str, safe: bool = False) -> None:
        """Whoosh commits by renaming its table of contents into place."""
        sync(self.location / oldname)
        sync(self.location)
        super().rename_file(oldname, newname, safe)
        sync(self.location)

    def seal(self, segment: Any) -> None:
        """Make a new segment durable, and note its checksums for the table of contents."""
        segment.checksums = {}
        for name in segment.list_files(self):
            path = self.location / name
            sync(path)
            size = path.stat().st_size
            segment.checksums[name] = size, checksum(path, size)

    def check(self, segment: Any, *, contents: bool) -> None:
        for name, (size, crc) in segment.checksums.items():
            path = self.location / name
            if path.stat().st_size != size or (contents and checksum(path, size) != crc):
                raise ValueError(f"{name} fails its checksum")

    def check_all(self, *, contents: bool) -> None:
        def check() -> None:
            for segment in TOC.read(self, NAME).segments:
                self.check(segment, contents=contents)

        self.at_latest(check)

    def stamp(self) -> tuple[int, int]:
        """A value that changes with each commit."""
        generation = TOC._latest_generation(self, NAME)
        if generation < 0:
            raise EmptyIndexError("it has no table of contents")
        return generation, (self.location / TOC._filename(NAME, generation)).stat().st_mtime_ns

    def at_latest(self, read: Callable[[], T]) -> T:
        """Read, and start again if a commit in another process takes the files away."""
        failed_at: object = ()
        while True:
            try:
                return read()
            except (FileNotFoundError, EmptyIndexError):
                generation = TOC._latest_generation(self, NAME)
                if generation == failed_at:
                    raise
                failed_at = generation
                sleep(0.01)
