"""How often visitors asked each query, by day."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from webbase.db.schema import search_counts
from webbase.db.transaction import Tx

_c = search_counts.c


class QueryCount(NamedTuple):
    """The number of searches for one query, and the most hits that one of them had."""

    times: int = 0
    hits: int = 0

    def plus(self, other: "QueryCount") -> "QueryCount":
        return QueryCount(self.times + other.times, max(self.hits, other.hits))


Tallies = Mapping[tuple[date, str], QueryCount]
"""By day and query."""


def add(tx: Tx, tallies: Tallies) -> None:
    for (day, query), tally in tallies.items():
        same = (_c.day == day, _c.query == query)
        if stored := tx.rows(sa.select(_c.times, _c.hits).where(*same)):
            tx.run(
                search_counts.update().where(*same), tally.plus(QueryCount(*stored[0]))._asdict()
            )
        else:
            tx.run(search_counts.insert(), {"day": day, "query": query, **tally._asdict()})


def commonest(tx: Tx, since: date, most: int, only_missed: bool) -> list[tuple[str, int, int]]:
    """Each query, the times it was asked, and its hits on the last day that it was."""
    totals = (
        sa.select(_c.query, sa.func.sum(_c.times).label("times"), sa.func.max(_c.day).label("day"))
        .where(_c.day >= since)
        .group_by(_c.query)
        .subquery()
    )
    statement = (
        sa.select(_c.query, totals.c.times, _c.hits)
        .where(_c.day == totals.c.day, _c.query == totals.c.query)
        .order_by(totals.c.times.desc(), _c.query)
        .limit(most)
    )
    if only_missed:
        statement = statement.where(_c.hits == 0)
    return [(query, int(times), hits) for query, times, hits in tx.rows(statement)]


def prune(tx: Tx, last_day: date) -> int:
    return tx.run(search_counts.delete().where(_c.day <= last_day))
