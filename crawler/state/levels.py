"""The levels of a walk, and where a walk can be taken up again."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

from webbase.idset import IdSet
from webbase.records import Member

_BATCH = 500


class Level:
    """The URLs offered at one level, in a few bytes each."""

    def __init__(self, start_id: int, number: int) -> None:
        self.start_id, self.number = start_id, number
        self._url_ids, self._hops, self._parent_ids = array("q"), array("h"), array("q")
        self._offered = IdSet()

    def add(self, url_id: int, parent_id: int | None, hops: int = 0) -> None:
        if self._offered.add(url_id):
            self._url_ids.append(url_id)
            self._hops.append(hops)
            self._parent_ids.append(parent_id or 0)

    def __len__(self) -> int:
        return len(self._url_ids)

    def batches(self) -> Iterator[list[Member]]:
        """Takes in what is added meanwhile."""
        done = 0
        while positions := range(done, min(done + _BATCH, len(self))):
            done = positions.stop
            yield [self._member(position) for position in positions]

    def _member(self, position: int) -> Member:
        return Member(
            start_id=self.start_id,
            url_id=self._url_ids[position],
            level=self.number,
            hops=self._hops[position],
            parent_id=self._parent_ids[position] or None,
        )


@dataclass(frozen=True)
class Bookmark:
    """The first level that waits for requests under `-depth`, and the walk's state above it."""

    level: Level
    seen: IdSet
    places: float
    untried: set[int]
    """The URLs that it waits for."""
