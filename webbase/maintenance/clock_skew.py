"""Times that lie ahead of the clock, because an earlier run's clock was wrong.

They would keep pages from falling due. What is history (changes, versions, runs) is left as it
was written, since it may be this run's clock that is wrong.
"""

from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from webbase.db.schema import (
    fetches,
    link_checks,
    removals,
    robots,
    run_log,
    servers,
    sitemaps,
    start,
)
from webbase.db.transaction import Tx

TOLERANCE = timedelta(minutes=10)
"""The machines that share a base may disagree by this much."""
_LONG_AGO = datetime(2000, 1, 1)


def take_back(tx: Tx, run_start: datetime) -> datetime | None:
    """Make due what was checked in the future. Returns the latest such time, if there was one."""
    limit = tx.now + TOLERANCE
    latest = _latest(tx)
    if latest is None or latest <= limit:
        return None
    # A run passes over what was checked since it began.
    past = run_start - timedelta(seconds=1)

    def where_ahead(column: sa.Column[datetime], *conditions: Any, **values: object) -> None:
        tx.run(column.table.update().where(column > limit, *conditions).values(values))

    where_ahead(fetches.c.due_at, fetches.c.scheduled == 0, due_at=past)
    where_ahead(fetches.c.checked_at, fetches.c.due_at.is_not(None), due_at=past, scheduled=False)
    # The rate of change was learned from a span of time that never passed.
    where_ahead(fetches.c.confirmed_at, history=b"")
    where_ahead(sitemaps.c.checked_at, due_at=past)
    where_ahead(sitemaps.c.due_at, sitemaps.c.checked_at.is_(None), due_at=past)
    where_ahead(servers.c.last_request_at, retry_at=None)
    where_ahead(robots.c.read_at, read_at=_LONG_AGO)
    where_ahead(link_checks.c.checked_at, checked_at=_LONG_AGO)
    where_ahead(start.c.probed_at, probed_at=None)
    for column in (
        *fetches.c["first_seen_at", "checked_at", "visited_at", "confirmed_at"],
        *fetches.c["loaded_at", "indexed_at", "failing_since", "gone_since", "doubted_at"],
        robots.c.doubted_at,
        *sitemaps.c["checked_at", "visited_at"],
        *start.c["pass_started_at", "crawled_at"],
        servers.c.last_request_at,
        removals.c.at,
    ):
        where_ahead(column, **{column.name: past})
    return latest


def _latest(tx: Tx) -> datetime | None:
    """The latest time that was stored. Only the small tables are read, since every run asks."""
    queries = (
        sa.select(run_log.c.started_at).order_by(run_log.c.id.desc()).limit(1),
        sa.select(sa.func.max(servers.c.last_request_at)),
        sa.select(sa.func.max(start.c.pass_started_at)),
    )
    return max(filter(None, map(tx.value, queries)), default=None)
