"""The addresses that are told of changes, and the events that each is yet to hear of."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from webbase.db.schema import events, fetches, members, recipients, run_log, urls
from webbase.db.transaction import Tx

_REMEMBERED = timedelta(days=30)
"""How long runs may go without an address before its backlog is no longer kept for it."""
_WITH_RUNS = events.outerjoin(run_log, run_log.c.id == events.c.run_id)
_BEGAN = sa.func.coalesce(run_log.c.started_at, events.c.happened_at)


class Cursor(NamedTuple):
    """A place in the events: those up to an id, except those of runs not settled by then.

    So a run that takes days holds up no message about the runs beside it.
    """

    last_event: int
    open_runs: list[int]


class Alarm(NamedTuple):
    """A cause of exit 3."""

    kind: str
    start_id: int | None
    message: str
    since: str
    """The start of the run that found it, in ISO 8601."""
    is_over: bool = False

    @property
    def key(self) -> tuple[str, int | None]:
        """The same for as long as the cause lasts, though its message may vary."""
        return self.kind, self.start_id


class TargetCursor(NamedTuple):
    """How far one of an address's targets, such as a mailbox, has been told."""

    cursor: Cursor
    alarms: int
    """How many of the recipient's `unsent` it has had."""


class Recipient(NamedTuple):
    """An address that is notified, and what it has heard so far."""

    address_hash: bytes
    cursor: Cursor
    is_failing: bool = False
    """Whether its last message could not be sent."""
    alarms: tuple[Alarm, ...] = ()
    """The alarms that have begun and not ended."""
    unsent: tuple[Alarm, ...] = ()
    """The beginnings and ends that it is yet to hear of."""
    ahead: Mapping[str, TargetCursor] = {}
    """The targets, by their hashes, that took a message which others did not."""


class PageEvent(NamedTuple):
    """A row of `events`, with its URL."""

    id: int
    url_id: int
    url: str
    kind: str
    reason: str | None
    at: datetime
    run_started_at: datetime


def everyone(tx: Tx) -> dict[bytes, Recipient]:
    found = {}
    for row in tx.rows(recipients.select()):
        alarms = json.loads(row.alarms)
        found[row.address_hash] = Recipient(
            address_hash=row.address_hash,
            cursor=Cursor(row.last_event, json.loads(row.open_runs)),
            is_failing=row.failing,
            alarms=tuple(map(Alarm._make, alarms["standing"])),
            unsent=tuple(map(Alarm._make, alarms["unsent"])),
            ahead={
                target: TargetCursor(Cursor(*cursor), count)
                for target, (cursor, count) in alarms.get("ahead", {}).items()
            },
        )
    return found


def save(tx: Tx, recipient: Recipient) -> None:
    state = {
        "standing": recipient.alarms,
        "unsent": recipient.unsent,
        "ahead": recipient.ahead,
        "saved_at": tx.now.isoformat(),
    }
    last_event, open_runs = recipient.cursor
    row = (recipient.address_hash, last_event, json.dumps(open_runs), recipient.is_failing)
    tx.insert(recipients, [(*row, json.dumps(state).encode())], replace=True)


def delete(tx: Tx, address_hash: bytes) -> None:
    tx.run(recipients.delete().where(recipients.c.address_hash == address_hash))


def settled(tx: Tx) -> Cursor:
    """The cursor of all events that can no longer be taken back. Needs a write transaction.

    A run takes some of its own back at its end, and those of a run before it that never got there.
    """
    has_ended = run_log.c.outcome.in_(("done", "attention", "failed"))
    last_ended = tx.value(sa.select(sa.func.max(run_log.c.id)).where(has_ended)) or 0
    is_open = (run_log.c.outcome == "running") | (run_log.c.id > last_ended)
    return Cursor(
        last_event=tx.value(sa.select(sa.func.max(events.c.id))) or 0,
        open_runs=sorted(tx.column(sa.select(run_log.c.id).where(is_open))),
    )


def _covered(cursor: Cursor) -> Any:
    is_settled = events.c.run_id.is_(None) | events.c.run_id.not_in(cursor.open_runs)
    return (events.c.id <= cursor.last_event) & is_settled


def _first_untold(tx: Tx, told: Cursor) -> int:
    """No event before this id is outside the cursor."""
    waiting = sa.select(sa.func.min(events.c.id)).where(events.c.run_id.in_(told.open_runs))
    return min(tx.value(waiting) or told.last_event + 1, told.last_event + 1)


def untold_events(tx: Tx, told: Cursor, until: Cursor) -> Iterator[list[PageEvent]]:
    """The events that `until` covers and `told` does not, in batches, the oldest first."""
    facts = events.c["kind", "reason", "happened_at"]
    query = sa.select(events.c.id, events.c.url_id, urls.c.url, *facts, _BEGAN)
    query = query.select_from(_WITH_RUNS.join(urls, urls.c.id == events.c.url_id))
    query = query.where(_covered(until), ~_covered(told)).order_by(events.c.id).limit(1000)
    first_id = _first_untold(tx, told)
    while batch := tx.rows(query.where(events.c.id >= first_id)):
        yield list(map(PageEvent._make, batch))
        first_id = batch[-1].id + 1


def untold_since(tx: Tx) -> datetime:
    """From when on the history is needed for messages that are yet to be sent."""
    last_run = tx.value(sa.select(sa.func.max(run_log.c.started_at))) or tx.now
    earliest = sa.select(sa.func.min(_BEGAN)).select_from(_WITH_RUNS)
    oldest = tx.now
    for row in tx.rows(recipients.select()):
        told = Cursor(row.last_event, json.loads(row.open_runs))
        untold = (events.c.id >= _first_untold(tx, told), ~_covered(told))
        if since := tx.value(earliest.where(*untold)):
            # Each run saves the addresses of its config file, so an old row has left the file.
            saved_at = json.loads(row.alarms).get("saved_at")
            if (datetime.fromisoformat(saved_at) if saved_at else since) > last_run - _REMEMBERED:
                oldest = min(oldest, since)
    return oldest


def count_failing(tx: Tx, start_id: int, since: datetime) -> int:
    """The pages of a home page that began to fail `since`, and have not answered well again."""
    return tx.count(
        members.c.start_id == start_id,
        members.c.reason.is_(None),
        fetches.c.url_id == members.c.url_id,
        fetches.c.failing_since >= since,
    )
