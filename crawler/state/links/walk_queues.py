"""The levels of a walk, and where a walk can be taken up again."""

from array import array
from bisect import insort
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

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
        """The offers in batches, with those that are added while the caller works on a batch."""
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


class Offer(NamedTuple):
    """A membership that has been through the gate. Offers sort by URL."""

    url: str
    member: Member


class WaitingLine:
    """The URLs of one level that wait for a place under `-depth`, in their order."""

    def __init__(self, number: int, offers: Iterable[Offer], below: Level) -> None:
        self.number, self.below = number, below
        self.waiting = deque(sorted(offers))
        self.offered = {offer.member.url_id for offer in self.waiting}

    def join(self, offers: Iterable[Offer]) -> None:
        for offer in offers:
            insort(self.waiting, offer)


@dataclass(frozen=True)
class Bookmark:
    """The first level that waits for requests under `-depth`, and the walk's state at its end."""

    line: WaitingLine
    seen: IdSet
    places: float
    untried: dict[int, Offer]
    """By URL id. Each holds a place until its answer shows whether it is a document."""

    def allows_for(self, member: Member) -> bool:
        """Whether the walk has yet to look at this member's page and links."""
        return member.level > self.line.number or member.url_id in self.untried
