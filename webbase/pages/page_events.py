"""What happened to pages, and what the brake remembers of it."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Row

from webbase.db.conditions import IS_INDEXED, IS_KEPT, count_where
from webbase.db.schema import events, fetches, members, removals, urls
from webbase.db.transaction import KEYS, Tx
from webbase.pages.members import of_urls
from webbase.records import Event, Reason
from webbase.registry.starts import Selection

_BATCH = 2000


def add(tx: Tx, happened: Iterable[Event]) -> None:
    tx.insert(events, ((None, *event) for event in happened))


def retract(tx: Tx, kind: str, url_ids: Collection[int], since: datetime) -> None:
    """Take back `added` or `changed` for pages of which it turned out to be untrue."""
    tx.delete(events.c.url_id, url_ids, events.c.kind == kind, events.c.happened_at >= since)


def retract_doubt(tx: Tx, url_id: int) -> None:
    """A doubt that is over leaves no trace."""
    own = events.c.url_id == url_id, events.c.kind == "held"
    tx.run(events.delete().where(*own, events.c.reason == Reason.UNCONFIRMED.value))


def retract_from_run(tx: Tx, kind: str, url_ids: Collection[int], run_id: int) -> None:
    tx.delete(events.c.url_id, url_ids, events.c.kind == kind, events.c.run_id == run_id)


def hand_over(tx: Tx, old_id: int, new_id: int) -> None:
    tx.run(events.update().where(events.c.url_id == old_id).values(url_id=new_id))


def last_event(tx: Tx, url_id: int) -> Event | None:
    query = sa.select(*events.c[Event._fields]).where(events.c.url_id == url_id)
    return next(map(Event._make, tx.rows(query.order_by(events.c.id.desc()).limit(1))), None)


def changed_once(tx: Tx, run_id: int, is_indexed: bool) -> list[int]:
    """The pages that had exactly one change in this run, either in the index or outside it."""
    query = sa.select(events.c.url_id).where(
        events.c.run_id == run_id,
        events.c.kind == "changed",
        fetches.c.url_id == events.c.url_id,
        IS_INDEXED if is_indexed else ~IS_INDEXED,
    )
    return tx.column(query.group_by(events.c.url_id).having(sa.func.count() == 1))


def counts_of_run(tx: Tx, run_id: int) -> dict[str, int]:
    query = sa.select(events.c.kind, sa.func.count()).where(events.c.run_id == run_id)
    return dict(tx.rows(query.group_by(events.c.kind)))


def recent(
    tx: Tx, since: datetime, selection: Selection, last: Row[Any] | None
) -> tuple[list[Row[Any]], Row[Any] | None]:
    """A batch of events with their `url`, the newest first, and the `last` for the next batch."""
    at = events.c.happened_at
    query = sa.select(events).where(at >= since).order_by(at.desc(), events.c.id.desc())
    if last is not None:
        is_older = (at < last.happened_at) | (events.c.id < last.id)
        query = query.where(at <= last.happened_at, is_older)
    batch = query.limit(_BATCH).subquery()
    named = sa.select(batch, urls.c.url).where(urls.c.id == batch.c.url_id)
    rows = tx.rows(named.order_by(batch.c.happened_at.desc(), batch.c.id.desc()))
    last = rows[-1] if len(rows) == _BATCH else None
    if selection is not None:
        chosen, homes = set(selection), of_urls(tx, {row.url_id for row in rows})
        rows = [row for row in rows if not chosen.isdisjoint(homes[row.url_id])]
    return rows, last


def note_removals(tx: Tx, pages_by_start: Mapping[int, int]) -> None:
    tx.insert(removals, [(None, key, tx.now, pages) for key, pages in pages_by_start.items()])


def removals_since(tx: Tx, start_ids: Collection[int], since: datetime) -> int:
    query = sa.select(sa.func.sum(removals.c.pages)).where(
        removals.c.start_id.in_(KEYS), removals.c.at >= since
    )
    return sum(int(pages or 0) for (pages,) in tx.among(query, start_ids))


def forgive_removals(tx: Tx, start_ids: Collection[int]) -> None:
    tx.delete(removals.c.start_id, start_ids)


def any_indexed(tx: Tx, start_ids: Collection[int], before: datetime) -> bool:
    query = sa.select(members.c.url_id).where(
        members.c.start_id.in_(KEYS),
        fetches.c.url_id == members.c.url_id,
        fetches.c.indexed_at < before,
    )
    return bool(tx.among(query.limit(1), start_ids))


def count_indexed(
    tx: Tx, start_ids: Collection[int], before: datetime, checked_since: datetime
) -> tuple[int, int]:
    """How many pages these home pages had in the index, and how many of them were checked."""
    checked = count_where(fetches.c.checked_at >= checked_since)
    query = sa.select(sa.func.count().label("indexed"), checked.label("checked")).where(
        members.c.start_id.in_(KEYS),
        fetches.c.url_id == members.c.url_id,
        IS_INDEXED,
        sa.or_(IS_KEPT, fetches.c.removal > ""),
        sa.or_(fetches.c.indexed_at < before, fetches.c.removal > ""),
    )
    rows = tx.among(query, start_ids)
    return sum(row.indexed for row in rows), sum(row.checked for row in rows)
