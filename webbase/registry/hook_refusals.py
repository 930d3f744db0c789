"""The pages that a hook did not take. Its cursor has passed them, and they are still owed to it."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from webbase.db.schema import refusals, urls
from webbase.db.transaction import KEYS, Tx


class Refusal(NamedTuple):
    url: str
    cause: str


def of_hook(tx: Tx, index_id: int) -> list[Refusal]:
    """Those that have waited longest for another try come first."""
    query = sa.select(urls.c.url, refusals.c.cause).where(
        refusals.c.index_id == index_id, urls.c.id == refusals.c.url_id
    )
    return list(map(Refusal._make, tx.rows(query.order_by(refusals.c.tried_at, urls.c.id))))


def add(tx: Tx, index_id: int, url_id: int, cause: str) -> None:
    clear(tx, index_id, [url_id])
    tx.add(refusals, index_id=index_id, url_id=url_id, tried_at=tx.now, cause=cause)


def clear(tx: Tx, index_id: int, url_ids: Iterable[int]) -> None:
    own = refusals.delete().where(refusals.c.index_id == index_id)
    tx.among(own.where(refusals.c.url_id.in_(KEYS)), url_ids)


def clear_all(tx: Tx, index_id: int) -> None:
    tx.run(refusals.delete().where(refusals.c.index_id == index_id))
