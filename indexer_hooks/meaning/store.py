"""The files that hold the vectors: a record for each passage, and its vector in the same row.

Rows are overwritten in place and used again, so an erased page leaves nothing, and the files need
no compacting. A vector reaches the disk before the record that describes it.
"""

import os
import zlib
from collections.abc import Collection, Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer_hooks.engines.base import IndexUnreadable
from indexer_hooks.meaning.model import Vector
from webbase import files

_RECORDS = "passages"
PENDING, SKIPPED = 0, 1
"""The checksums of passages that have no vector yet, and of those that will get none."""


class Record(NamedTuple):
    """One passage of a page. A free row has a record of zeros."""

    url_id: int = 0
    revision: int = 0
    digest: int = 0
    offset: int = 0
    checksum: int = PENDING


RECORD = np.dtype(list(zip(Record._fields, ("<i8", "<i8", "<u8", "<u4", "<u4"), strict=True)))


def create(folder: Path) -> None:
    folder.mkdir(parents=True)
    _write(folder / _RECORDS, {})
    files.sync(folder)


class Store:
    """The files, mapped into memory at their present size. Writers hold the index's lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            # The name of the file says how many dimensions its vectors have.
            self._file = next(folder.glob("*.vectors"), None)
            self.records = _mapped(folder / _RECORDS, RECORD)
            self._vectors = np.zeros((0, 1), np.int8)
            if self._file:
                row = np.dtype((np.int8, (int(self._file.stem),)))
                self._vectors = _mapped(self._file, row)[: len(self.records)]
        except OSError as error:
            raise IndexUnreadable(f"the vectors cannot be read: {error.strerror}") from error
        if (self.records["checksum"][len(self._vectors) :] > SKIPPED).any():
            raise IndexUnreadable("some of the vectors are lost")

    def record(self, row: int) -> Record:
        return Record(*self.records[row].item())

    def rows_of(self, url_ids: Collection[int]) -> NDArray[np.intp]:
        return np.flatnonzero(np.isin(self.records["url_id"], list(url_ids)))

    def pending(self) -> list[int]:
        """The rows that lack a vector: the first passage of each page, and then the others."""
        rows = np.flatnonzero((self.records["checksum"] == PENDING) & (self.records["url_id"] > 0))
        own = self.records[rows]
        return list(map(int, rows[np.lexsort((own["url_id"], own["offset"] > 0))]))

    def replace(self, pages: Mapping[int, Collection[Record]]) -> None:
        """Give these pages these passages. One that a page already had keeps its vector."""
        held = {row: self.record(row) for row in map(int, self.rows_of(pages))}
        known = {(record.url_id, record.digest): row for row, record in held.items()}
        free = chain(map(int, self.rows_of([0])), count(len(self.records)))
        records = {}
        for new in chain.from_iterable(pages.values()):
            if (row := known.get((new.url_id, new.digest))) is None:
                records[next(free)] = new
            else:
                records[row] = new._replace(checksum=held[row].checksum)
        gone = held.keys() - records.keys()
        if self._file:
            blank = bytes(self._vectors.shape[1])
            _write(self._file, {row: blank for row in gone if row < len(self._vectors)})
        self._write_records(records | dict.fromkeys(gone, Record()))

    def fill(self, vectors: Mapping[int, Vector | None], dimensions: int) -> None:
        """Store the vectors of these rows. None marks a passage as skipped."""
        packed = {row: vector.tobytes() for row, vector in vectors.items() if vector is not None}
        _write(self._folder / f"{dimensions}.vectors", packed)
        sums = {row: _checksum(packed[row]) if row in packed else SKIPPED for row in vectors}
        self._write_records({row: self.record(row)._replace(checksum=sums[row]) for row in sums})

    def _write_records(self, records: Mapping[int, Record]) -> None:
        packed = {row: np.array(tuple(each), RECORD).tobytes() for row, each in records.items()}
        _write(self._folder / _RECORDS, packed)

    def verify(self) -> None:
        for vector, checksum in zip(self._vectors, self.records["checksum"], strict=False):
            if checksum > SKIPPED and checksum != _checksum(vector.tobytes()):
                raise IndexUnreadable("the vectors are damaged")

    def nearest(self, vector: Vector, most: int) -> list[tuple[Record, float]]:
        """Of the `most` nearest passages, each page's best with its cosine, the nearest first."""
        return _nearest(vector, self._vectors, self.records, min(most, len(self._vectors)))

    def nearest_of(self, vector: Vector, url_ids: Collection[int]) -> list[tuple[Record, float]]:
        """The best passage of each of these pages with its cosine, the nearest first."""
        rows = self.rows_of(url_ids)
        rows = rows[rows < len(self._vectors)]
        return _nearest(vector, self._vectors[rows], self.records[rows], len(rows))


def _nearest(
    vector: Vector, vectors: Vector, records: NDArray[np.void], most: int
) -> list[tuple[Record, float]]:
    """The search is exact: unlike a graph, it needs no building and keeps no trace of a page."""
    # USearch brings its own C++ library, and ONNX Runtime crashes if it is loaded after that.
    # Here it has been loaded already, to make the vector.
    from usearch.compiled import MetricKind
    from usearch.index import search

    if not most:
        return []
    found = search(vectors, vector, most, MetricKind.Cos, exact=True, threads=1)
    near = records[found.keys]
    usable = np.flatnonzero(near["checksum"] > SKIPPED)
    firsts = usable[np.sort(np.unique(near["url_id"][usable], return_index=True)[1])]
    cosines = (1 - found.distances[firsts]).tolist()
    return list(zip(map(Record._make, near[firsts].tolist()), cosines, strict=True))


def _checksum(vector: bytes) -> int:
    return max(zlib.crc32(vector), SKIPPED + 1)


def _mapped(path: Path, row: np.dtype[Any]) -> NDArray[Any]:
    """The whole rows of a file. A full disk may have left a part of one at its end."""
    rows = path.stat().st_size // row.itemsize
    return np.asarray(np.memmap(path, row, "r", shape=rows)) if rows else np.zeros(0, row)


def _write(path: Path, rows: Mapping[int, bytes]) -> None:
    """It does not write through the mapping, where a full disk would kill the process."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        for row, packed in sorted(rows.items()):
            file.seek(row * len(packed))
            file.write(packed)
        file.flush()
        os.fsync(file.fileno())
