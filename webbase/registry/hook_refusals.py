"""The pages that a hook did not take. Its cursor has passed them, and they are still owed to it."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from webbase.db.schema import refusals, urls
from webbase.db.transaction import KEYS, Tx


class Refusal(NamedTuple):
    """A page that a hook did not take, and why."""

    url: str
    cause: str


def of_hook(tx: Tx, index_id: int) -> list[Refusal]:
    """A hook's refusals, with those that have waited longest for another try first."""
    query = sa.select(urls.c.url, refusals.c.cause).where(
        refusals.c.index_id == index_id, urls.c.id == refusals.c.url_id
    )
    return list(map(Refusal._make, tx.rows(query.order_by(refusals.c.tried_at, urls.c.id))))


def add(tx: Tx, index_id: int, url_id: int, cause: str) -> None:
    tx.insert(refusals, [(index_id, url_id, tx.now, cause)], replace=True)


def clear(tx: Tx, index_id: int, url_ids: Iterable[int]) -> None:
    own = refusals.delete().where(refusals.c.index_id == index_id)
    tx.among(own.where(refusals.c.url_id.in_(KEYS)), url_ids)


def clear_all(tx: Tx, index_id: int) -> None:
    tx.run(refusals.delete().where(refusals.c.index_id == index_id))
