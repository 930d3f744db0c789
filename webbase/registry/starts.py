"""Home pages and their passes."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from webbase.db.schema import (
    events,
    fetches,
    members,
    removals,
    start,
    start_sitemaps,
    url_lessons,
    urls,
)
from webbase.db.transaction import KEYS, Tx
from webbase.records import Start
from webbase.urls import digest

Selection = Collection[int] | None
"""The ids of some home pages, or None for all."""

_BY_ID = sa.select(start).where(start.c.id.in_(KEYS))
_EDITED = start.update().where(start.c.id.in_(KEYS)).values(edits=start.c.edits + 1)
_DIRTIED = _EDITED.values(dirty=True)


def load(tx: Tx, ids: Iterable[int]) -> dict[int, Start]:
    return {row.id: Start._make(row) for row in tx.among(_BY_ID, ids)}


def find(tx: Tx, addresses: Iterable[str]) -> dict[str, Start]:
    query = sa.select(start).where(start.c.url_id == urls.c.id, urls.c.hash.in_(KEYS))
    return {row.url: Start._make(row) for row in tx.among(query, map(digest, addresses))}


def everyone(tx: Tx) -> list[Start]:
    return list(map(Start._make, tx.rows(sa.select(start).order_by(start.c.id))))


def ids(tx: Tx, selection: Selection = None, *conditions: Any) -> list[int]:
    query = sa.select(start.c.id).where(*conditions)
    return sorted(row.id for row in tx.within(query, start.c.id.in_(KEYS), selection))


def update(tx: Tx, selection: Selection, /, *conditions: Any, **values: Any) -> None:
    tx.within(start.update().where(*conditions).values(**values), start.c.id.in_(KEYS), selection)


def exist(tx: Tx) -> bool:
    return bool(tx.rows(sa.select(start.c.id).limit(1)))


def dirty(tx: Tx, selection: Selection) -> list[int]:
    return ids(tx, selection, start.c.dirty == 1)


def exploring(tx: Tx, selection: Selection) -> list[int]:
    return ids(tx, selection, start.c.status == "exploring")


def open_before(tx: Tx, moment: datetime) -> list[int]:
    return ids(tx, None, start.c.status == "exploring", start.c.pass_started_at < moment)


def holding(tx: Tx, selection: Selection) -> list[int]:
    return ids(tx, selection, start.c.held_limit.is_not(None))


def tried(tx: Tx, selection: Selection) -> list[int]:
    asked = sa.exists().where(fetches.c.url_id == start.c.url_id, fetches.c.status != "new")
    return ids(tx, selection, asked)


def moving(tx: Tx, selection: Selection) -> list[int]:
    return ids(tx, selection, start.c.moved_from.is_not(None), start.c.status == "explored")


def unreviewed(tx: Tx, selection: Selection, context: int) -> list[int]:
    return ids(tx, selection, sa.or_(start.c.context.is_(None), start.c.context != context))


def on_server(tx: Tx, server_id: int) -> list[int]:
    return ids(tx, None, start.c.server_id == server_id)


def single_on_server(tx: Tx, server_id: int) -> list[int]:
    return ids(tx, None, start.c.server_id == server_id, start.c.depth == 0)


def grown_in(tx: Tx, run_id: int) -> list[int]:
    """The home pages that gained a page in this run."""
    query = sa.select(members.c.start_id).where(
        events.c.run_id == run_id,
        events.c.kind == "added",
        members.c.url_id == events.c.url_id,
        members.c.reason.is_(None),
    )
    return tx.column(query.distinct())


def add(tx: Tx, **values: Any) -> int:
    flags = dict.fromkeys(("dirty", "full", "failing", "moved_by_user"), False)
    return tx.add(start, **({"status": "new", "edits": 0} | flags | values))


def edited(tx: Tx, start_ids: Collection[int], dirty: bool = True) -> None:
    tx.among(_DIRTIED if dirty else _EDITED, start_ids)


def note_listed(tx: Tx, sites_file: str, addresses: Iterable[str]) -> None:
    """These are now the home pages that the sites file lists."""
    listed = [each.id for each in find(tx, addresses).values()]
    update(tx, None, start.c.sites_file == sites_file, sites_file=None)
    update(tx, listed, sites_file=sites_file)
    tx.invalidate()


def delete(tx: Tx, start_id: int) -> None:
    for table in (start_sitemaps, removals, url_lessons):
        tx.run(table.delete().where(table.c.start_id == start_id))
    tx.run(start.delete().where(start.c.id == start_id))
    tx.invalidate()


def open_passes(tx: Tx, selection: Selection, at: datetime, restart: bool) -> None:
    closed = sa.true() if restart else start.c.status != "exploring"
    update(tx, selection, closed, status="exploring", pass_started_at=at)
    update(tx, selection, start.c.paused == 1, paused=False)
    tx.invalidate()


def pause_passes(tx: Tx, selection: Selection) -> None:
    """Note that the passes which are still open were left so, and not interrupted."""
    update(tx, selection, start.c.status == "exploring", paused=True)


def restart_paused(tx: Tx, selection: Selection) -> None:
    open_passes(tx, ids(tx, selection, start.c.paused == 1), tx.now, restart=True)


def close_passes(tx: Tx, selection: Selection, unfinished: Collection[int], by: datetime) -> None:
    """Complete the passes that began no later than `by`, but for the unfinished ones."""
    if unfinished:
        selection = set(exploring(tx, selection)).difference(unfinished)
    began = (start.c.status == "exploring", start.c.pass_started_at <= by, start.c.dirty == 0)
    update(tx, selection, *began, status="explored", crawled_at=tx.now)
