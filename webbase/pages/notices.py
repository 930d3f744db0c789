"""The notices that pages are held against, and those that an operator has accepted."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import sqlalchemy as sa

from webbase.db.schema import accepted_notices, notices
from webbase.db.transaction import KEYS, Tx


class Held(NamedTuple):
    """The answer that a page gave in place of its text."""

    url_id: int
    server_id: int
    gist: str
    title: str
    cache_file: str
    labels: str
    """JSON: what else is needed to take the answer in, should it be approved."""


def save(tx: Tx, rows: Iterable[Held]) -> None:
    tx.insert(notices, rows, replace=True)


def load(tx: Tx, url_ids: Collection[int]) -> list[Held]:
    query = sa.select(notices).where(notices.c.url_id.in_(KEYS))
    return list(map(Held._make, tx.among(query, url_ids)))


def scan(tx: Tx, after: int, limit: int = 500) -> list[Held]:
    query = sa.select(notices).where(notices.c.url_id > after).order_by(notices.c.url_id)
    return list(map(Held._make, tx.rows(query.limit(limit))))


def delete(tx: Tx, url_ids: Collection[int]) -> None:
    tx.among(notices.delete().where(notices.c.url_id.in_(KEYS)), url_ids)


def files(tx: Tx) -> set[str]:
    return set(tx.column(sa.select(notices.c.cache_file)))


def held_on(tx: Tx, server_id: int) -> list[str]:
    return tx.column(sa.select(notices.c.gist).where(notices.c.server_id == server_id).distinct())


def accepted_on(tx: Tx, server_id: int) -> list[str]:
    own = accepted_notices.c.server_id == server_id
    return tx.column(sa.select(accepted_notices.c.gist).where(own))


def accept(tx: Tx, server_id: int, gist: str) -> None:
    if gist not in accepted_on(tx, server_id):
        tx.add(accepted_notices, server_id=server_id, gist=gist)


def gists(tx: Tx) -> list[str]:
    """Those of all notices, held or accepted."""
    return tx.column(sa.union(sa.select(notices.c.gist), sa.select(accepted_notices.c.gist)))


def forget(tx: Tx, doomed: Collection[str]) -> list[Held]:
    """Delete the notices with these gists, and return those that pages were held against."""
    held = tx.among(sa.select(notices).where(notices.c.gist.in_(KEYS)), doomed)
    for table in (notices, accepted_notices):
        tx.among(table.delete().where(table.c.gist.in_(KEYS)), doomed)
    return list(map(Held._make, held))
