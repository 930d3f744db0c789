"""Counts for reports."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from webbase.schema import fetches, members
from webbase.tx import Tx

_JOINED = members.join(fetches, fetches.c.url_id == members.c.url_id)
_KEPT = sa.or_(members.c.reason.is_(None), members.c.deferred == 1)


def by_status(tx: Tx) -> list[Any]:
    """For each home page and status: `pages`, `indexed`, `due`, `held` and `next_due`."""

    def count(condition: Any) -> Any:
        return sa.func.count(sa.case((condition, 1)))

    query = sa.select(
        members.c.start_id,
        fetches.c.status,
        sa.func.count().label("pages"),
        sa.func.count(fetches.c.indexed_version).label("indexed"),
        count(fetches.c.due_at <= tx.now).label("due"),
        count(fetches.c.removal == "held").label("held"),
        sa.func.min(fetches.c.due_at).label("next_due"),
    )
    query = query.select_from(_JOINED).where(sa.or_(_KEPT, fetches.c.status == "excluded"))
    return tx.rows(query.group_by(members.c.start_id, fetches.c.status))


def copies(tx: Tx, one_in: dict[int, int]) -> Iterator[tuple[int, bytes, datetime]]:
    """The home page, history and last confirmation of copies. Large home pages are sampled."""
    query = sa.select(members.c.start_id, fetches.c.history, fetches.c.confirmed_at)
    query = query.select_from(_JOINED).where(_KEPT, fetches.c.confirmed_at.is_not(None))
    yield from tx.rows(query.where(members.c.start_id.not_in(list(one_in))))
    for start_id, step in one_in.items():
        yield from tx.rows(
            query.where(members.c.start_id == start_id, members.c.url_id % step == 0)
        )
