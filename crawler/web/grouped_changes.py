"""The list of changes, in which the same edit on many pages stands once."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from crawler.reports import differences
from crawler.reports.differences import Difference, EditGroup, PageChange
from webbase.db.transaction import Tx
from webbase.pages import links
from webbase.reports import dashboard

EVENTS_A_PAGE = 25
_MOST_EVENTS = 1000
_MOST_ENTRIES = 100
_COMPARING_SECONDS = 3
_MOST_BYTES = 200_000
_MOST_MOVES = 20


@dataclass(frozen=True)
class ChangeItem:
    """One item of the list: an event, or all the events of one run that share an edit."""

    events: list[Any]
    difference: Difference | None = None


@dataclass(frozen=True)
class ChangeList:
    """One page of the list of changes."""

    entries: list[ChangeItem]
    next_page: int | None


class Previews:
    """Compares the texts of a list's events, for as long as a request can wait."""

    def __init__(self, tx: Tx) -> None:
        self._tx, self._deadline = tx, time.monotonic() + _COMPARING_SECONDS
        self._by_run: dict[int | None, dict[Any, Difference]] = {}

    @property
    def has_time(self) -> bool:
        return time.monotonic() < self._deadline

    def add(self, events: Sequence[Any]) -> None:
        for event in events:
            if event.kind == "changed" and self.has_time:
                change = differences.last_change(
                    self._tx, event.url_id, event.happened_at, most_bytes=_MOST_BYTES
                )
                if change:
                    self._by_run.setdefault(event.run_id, {})[event] = change.difference

    def groups(self) -> list[EditGroup[Any]]:
        runs = self._by_run.values()
        return [each for run in runs for each in differences.group(run, lambda event: event.url)]


def listing(tx: Tx, home: int | None, since: datetime, kind: str, page: int) -> ChangeList:
    """One page of changes. It takes in the following pages for as long as they repeat an edit."""
    previews, events = Previews(tx), list[Any]()
    while True:
        offset = (page - 1) * EVENTS_A_PAGE
        found = dashboard.changes(tx, home, since, kind, EVENTS_A_PAGE + 1, offset)
        latest, has_more = found[:EVENTS_A_PAGE], len(found) > EVENTS_A_PAGE
        events += latest
        previews.add(latest)
        entries, page = _entries(events, previews.groups()), page + 1
        repeats = any(not set(latest).isdisjoint(each.events[1:]) for each in entries)
        has_room = len(events) < _MOST_EVENTS and len(entries) < _MOST_ENTRIES
        if not (has_more and repeats and has_room and previews.has_time):
            return ChangeList(entries, page if has_more else None)


def _entries(events: list[Any], groups: list[EditGroup[Any]]) -> list[ChangeItem]:
    compared = {event for group in groups for event in group.pages}
    entries = [ChangeItem(group.pages, group.difference.brief()) for group in groups]
    entries += [ChangeItem([event]) for event in events if event not in compared]
    places = {event: place for place, event in enumerate(events)}
    return sorted(entries, key=lambda entry: places[entry.events[0]])


def whole(tx: Tx, url: str, at: datetime | None) -> tuple[str, PageChange, bool] | None:
    """A change, the URL that its page has now, and whether there is an earlier change."""
    for _ in range(_MOST_MOVES):
        if (url_id := links.find(tx, [url]).get(url)) is None:
            break
        if change := differences.last_change(tx, url_id, at, context=2):
            return url, change, len(dashboard.last_two_texts(tx, url_id, change.old_at, 0)) == 2
        # A page takes its texts along when it moves, while feed readers keep its old link.
        if (moved_to := dashboard.moved_to(tx, url_id)) is None:
            break
        url = moved_to
    return None
