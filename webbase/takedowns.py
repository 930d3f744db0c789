"""URLs that are kept out, each with all its twins."""

from collections.abc import Iterable

import sqlalchemy as sa

from webbase.schema import takedowns
from webbase.tx import KEYS, Tx
from webbase.urls import digest, place


def everything(tx: Tx) -> dict[str, str]:
    """Each URL, and the one whose takedown brought it here."""
    return dict(tx.rows(sa.select(takedowns.c.url, takedowns.c.asked_for)))


def add(tx: Tx, addresses: Iterable[str], asked_for: str) -> None:
    rows = {digest(place(url)): (url, asked_for, tx.now) for url in addresses}
    tx.insert(takedowns, [(key, *rest) for key, rest in rows.items()], replace=True)
    tx.invalidate()


def lift(tx: Tx, addresses: Iterable[str]) -> None:
    keys = {digest(place(url)) for url in addresses}
    tx.among(takedowns.delete().where(takedowns.c.place_hash.in_(KEYS)), keys)
    tx.invalidate()
