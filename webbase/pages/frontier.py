"""The queue, which is a query over `due_at`."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from webbase.db.conditions import is_unchecked, is_waiting, unindexed
from webbase.db.schema import fetches, members, sitemaps, start, start_sitemaps
from webbase.db.transaction import KEYS, Tx, through
from webbase.pages import pages
from webbase.records import Page
from webbase.registry.starts import Selection

Cursor = tuple[datetime, int]


_QUEUED = sa.and_(
    fetches.c.server_id == sa.bindparam("server"),
    is_waiting(fetches, sa.bindparam("horizon"), sa.bindparam("since")),
)
_ANY = through(sa.select(fetches.c.url_id).where(_QUEUED).limit(1), fetches, "fetches_queue")
_FIRST = (
    through(pages.SELECT.where(_QUEUED), fetches, "fetches_queue")
    .order_by(fetches.c.due_at, fetches.c.url_id)
    .limit(sa.bindparam("limit"))
)
_NEXT = _FIRST.where(
    fetches.c.due_at >= sa.bindparam("at"),
    sa.or_(fetches.c.due_at > sa.bindparam("at"), fetches.c.url_id > sa.bindparam("id")),
)


def servers(tx: Tx, horizon: datetime, since: datetime, selection: Selection) -> list[int]:
    """The servers that may have something due, the longest waiting first."""
    rows = []
    for table, link, key in (
        (fetches, members, members.c.url_id),
        (sitemaps, start_sitemaps, start_sitemaps.c.sitemap_id),
    ):
        # Both planners would read the whole index by server to spare a sort.
        server = unindexed(table.c.server_id)
        query = sa.select(sa.func.min(table.c.due_at), server).group_by(server)
        query = query.where(is_waiting(table, horizon, since))
        if selection is None:
            rows += tx.rows(through(query, table, f"{table.name}_due"))
        else:
            query = query.where(key == table.c.url_id, link.c.start_id.in_(KEYS))
            rows += tx.among(query, selection)
    return list(dict.fromkeys(server_id for _, server_id in sorted(map(tuple, rows))))


def due(
    tx: Tx, server_id: int, horizon: datetime, since: datetime, after: Cursor | None, limit: int
) -> list[Page]:
    """The next pages of one server that may be due, in the order of the index."""
    values = {"server": server_id, "horizon": horizon, "since": since, "limit": limit}
    if after is None:
        return pages.from_rows(tx.rows(_FIRST, values))
    due_at, url_id = after
    return pages.from_rows(tx.rows(_NEXT, values | {"at": due_at, "id": url_id}))


def any_due(tx: Tx, server_id: int, horizon: datetime, since: datetime) -> bool:
    return bool(tx.rows(_ANY, {"server": server_id, "horizon": horizon, "since": since}))


def first_due(tx: Tx, after: datetime) -> tuple[datetime | None, datetime | None]:
    """The earliest due date of any page or sitemap, and the earliest that lies `after`."""

    def earliest(since: datetime) -> datetime | None:
        columns = (fetches.c.due_at, sitemaps.c.due_at)
        found = (tx.value(sa.select(sa.func.min(due)).where(due > since)) for due in columns)
        return min(filter(None, found), default=None)

    return earliest(datetime(1900, 1, 1)), earliest(after)


def fell_due(tx: Tx, since: datetime) -> bool:
    """Whether the time for a page's next visit has come since then."""
    query = sa.select(fetches.c.url_id).where(
        fetches.c.due_at.between(since, tx.now), fetches.c.checked_at.is_not(None)
    )
    return bool(tx.rows(through(query.limit(1), fetches, "fetches_due")))


def force(tx: Tx, url_ids: Collection[int], at: datetime) -> None:
    """Make pages due at once, but for those that are never requested or were since `at`."""
    statement = fetches.update().where(
        fetches.c.url_id.in_(KEYS), fetches.c.due_at.is_not(None), is_unchecked(fetches, at)
    )
    earlier = sa.case((fetches.c.due_at < at, fetches.c.due_at), else_=at)
    tx.among(statement.values(scheduled=False, due_at=earlier), url_ids)


def unfinished(tx: Tx) -> set[int]:
    """The home pages whose open pass has something left to try."""

    def by_due(table: sa.Table, link: sa.Table, key: sa.Column[Any]) -> sa.Select[Any]:
        # Written so that both planners start from what is due, however much else there is.
        start_id = unindexed(link.c.start_id)
        joined = table.join(link, key == unindexed(table.c.url_id))
        query = sa.select(start_id).select_from(joined.join(start, start.c.id == start_id))
        is_untried = is_waiting(table, tx.now, start.c.pass_started_at)
        return query.where(is_untried, start.c.status == "exploring").distinct()

    pages_left = by_due(fetches, members, members.c.url_id).where(
        members.c.reason.is_(None),
        sa.or_(fetches.c.scheduled == 0, fetches.c.due_at <= start.c.pass_started_at),
    )
    sitemaps_left = by_due(sitemaps, start_sitemaps, start_sitemaps.c.sitemap_id).where(
        sa.or_(sitemaps.c.checked_at.is_(None), sitemaps.c.due_at <= start.c.pass_started_at)
    )
    return {*tx.column(pages_left), *tx.column(sitemaps_left)}
