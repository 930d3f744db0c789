"""The answers that are kept beside their pages, and the notices that an operator has accepted."""

from collections.abc import Collection

import sqlalchemy as sa

from webbase.db.schema import accepted_notices, doubts, start
from webbase.db.transaction import KEYS, Tx
from webbase.records import Doubt
from webbase.registry import starts
from webbase.registry.starts import Selection


def save(tx: Tx, row: Doubt) -> None:
    tx.insert(doubts, [row], replace=True)


def load(tx: Tx, url_ids: Collection[int]) -> dict[int, Doubt]:
    query = sa.select(doubts).where(doubts.c.url_id.in_(KEYS))
    return {row.url_id: Doubt._make(row) for row in tx.among(query, url_ids)}


def scan(tx: Tx, after: int, limit: int = 500) -> list[Doubt]:
    query = sa.select(doubts).where(doubts.c.url_id > after).order_by(doubts.c.url_id)
    return list(map(Doubt._make, tx.rows(query.limit(limit))))


def delete(tx: Tx, url_id: int) -> None:
    tx.run(doubts.delete().where(doubts.c.url_id == url_id))


def files(tx: Tx, url_ids: Collection[int] | None = None) -> set[str]:
    query = sa.select(doubts.c.cache_file, doubts.c.built_file)
    rows = tx.within(query, doubts.c.url_id.in_(KEYS), url_ids)
    return {name for row in rows for name in row if name}


def gists_on(tx: Tx, server_id: int, kind: str) -> list[str]:
    own = doubts.c.server_id == server_id, doubts.c.kind == kind
    return tx.column(sa.select(doubts.c.gist).where(*own).distinct())


def accepted_on(tx: Tx, server_id: int) -> list[str]:
    own = accepted_notices.c.server_id == server_id
    return tx.column(sa.select(accepted_notices.c.gist).where(own))


def accept(tx: Tx, server_id: int, gist: str) -> None:
    if gist not in accepted_on(tx, server_id):
        tx.add(accepted_notices, server_id=server_id, gist=gist)


def gists(tx: Tx) -> list[str]:
    """The gists of all answers in doubt, and of the accepted notices."""
    return tx.column(sa.union(sa.select(doubts.c.gist), sa.select(accepted_notices.c.gist)))


def forget(tx: Tx, doomed: Collection[str]) -> list[Doubt]:
    """Delete all that has one of these gists, and return the answers that were in doubt."""
    found = tx.among(sa.select(doubts).where(doubts.c.gist.in_(KEYS)), doomed)
    for table in (doubts, accepted_notices):
        tx.delete(table.c.gist, doomed)
    return list(map(Doubt._make, found))


def alarmed_homes(tx: Tx, selection: Selection) -> list[int]:
    """The home pages with a cause for holding pages that is not the brake's."""
    return starts.ids(tx, selection, start.c.held_cause.is_not(None), start.c.held_limit.is_(None))


def homes_with_404(tx: Tx, selection: Selection) -> list[int]:
    """The home pages whose not-found page is in doubt."""
    return starts.ids(tx, selection, start.c.doubted_404s.is_not(None))


def first_crawls(tx: Tx, selection: Selection) -> list[int]:
    """The home pages whose first pass is not complete."""
    return starts.ids(tx, selection, start.c.crawled_at.is_(None))
