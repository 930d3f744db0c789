"""One level of a walk."""

from array import array
from collections.abc import Iterator

from webbase.idset import IdSet
from webbase.records import Member


class Level:
    """The URLs offered at one level, in a few bytes each."""

    def __init__(self, start_id: int, level: int) -> None:
        self.start_id, self.level = start_id, level
        self._rows, self._offered = array("q"), IdSet()

    def add(self, url_id: int, parent_id: int | None, hops: int = 0) -> None:
        if self._offered.add(url_id):
            self._rows.extend((url_id, hops, parent_id or 0))

    def __len__(self) -> int:
        return len(self._rows) // 3

    def batches(self) -> Iterator[list[Member]]:
        """Takes in what is added meanwhile."""
        done = 0
        while rows := self._rows[done : done + 1500]:
            done += len(rows)
            triples = zip(rows[::3], rows[1::3], rows[2::3], strict=True)
            yield [
                Member(self.start_id, i, self.level, hops, up or None) for i, hops, up in triples
            ]
