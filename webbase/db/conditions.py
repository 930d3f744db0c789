"""The conditions that many queries share, so that all mean the same by them."""

from typing import Any

import sqlalchemy as sa

from webbase.db.schema import fetches, members
from webbase.records import HEALTHY, Removal

IS_KEPT = members.c.reason.is_(None) | (members.c.deferred == 1)
"""The home page admits the URL, or its exclusion waits for a complete pass. See `Member.keeps`."""
IS_INDEXED = fetches.c.indexed_version.is_not(None)
IS_HELD = fetches.c.removal == Removal.HELD.value
IS_HEALTHY = fetches.c.status.in_([status.value for status in HEALTHY])


def count_where(condition: Any) -> Any:
    return sa.func.count(sa.case((condition, 1)))


def is_unchecked(table: sa.Table, since: Any) -> Any:
    return table.c.checked_at.is_(None) | (table.c.checked_at < since)


def is_waiting(table: sa.Table, horizon: Any, since: Any) -> Any:
    """The page or sitemap is due by `horizon`, and was not checked `since`."""
    return (table.c.due_at <= horizon) & is_unchecked(table, since)


def unindexed(column: Any) -> Any:
    """The same number, written as a sum so that no planner uses the column's index."""
    return column + sa.literal_column("0", sa.Integer)
