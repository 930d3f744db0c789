"""How much a run has done and has left on each server, for showing its progress."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from webbase.db.conditions import is_waiting, unindexed
from webbase.db.schema import fetches, members, servers
from webbase.db.transaction import KEYS, Tx, through
from webbase.registry.starts import Selection


def left(tx: Tx, horizon: datetime, since: datetime, selection: Selection) -> Counter[int]:
    """The pages that are due by `horizon` and were not checked `since`, by server."""
    # Both planners would read the whole index by server to spare a sort.
    server = unindexed(fetches.c.server_id)
    query = sa.select(server, sa.func.count()).where(is_waiting(fetches, horizon, since))
    query = through(query.group_by(server), fetches, "fetches_due")
    chosen = sa.exists().where(members.c.url_id == fetches.c.url_id, members.c.start_id.in_(KEYS))
    counts = Counter[int]()
    for server_id, count in tx.within(query, chosen, selection):
        counts[server_id] += count
    return counts


def done(tx: Tx, server_ids: Collection[int], since: datetime) -> Counter[int]:
    """The pages of these servers that were checked `since`."""
    query = sa.select(fetches.c.server_id, sa.func.count()).where(
        fetches.c.server_id.in_(KEYS), fetches.c.checked_at >= since
    )
    return Counter(dict(tx.among(query.group_by(fetches.c.server_id), server_ids)))


def leased(tx: Tx) -> dict[int, str]:
    """The names of the servers that some process is at work on."""
    query = sa.select(servers.c.id, servers.c.name).where(servers.c.holder.is_not(None))
    return dict(tx.rows(query))
