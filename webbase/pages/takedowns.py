"""The URLs and texts that are kept out, and the files that a takedown has yet to erase.

A takedown is named by the URL that it was asked for. A URL is kept out with all its twins.
"""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from webbase.db import schema
from webbase.db.schema import erasures, fetches, takedowns
from webbase.db.transaction import Tx
from webbase.records import Reason
from webbase.urls import digest, place

_DISTINCTIVE_CHARACTERS = 100


def everything(tx: Tx) -> dict[str, str]:
    """Each URL, and the one whose takedown brought it here."""
    return dict(tx.rows(sa.select(takedowns.c.url, takedowns.c.asked_for)))


def asked_for(tx: Tx, url: str) -> str | None:
    """The takedown that keeps this URL out, if there is one."""
    query = sa.select(takedowns.c.asked_for).where(takedowns.c.place_hash == digest(place(url)))
    return next(iter(tx.column(query)), None)


def add(tx: Tx, addresses: Iterable[str], asked: str) -> None:
    """A URL that is kept out already stays with its own takedown."""
    rows = {digest(place(url)): (url, asked, tx.now) for url in addresses if not asked_for(tx, url)}
    tx.insert(takedowns, [(key, *rest) for key, rest in rows.items()])
    tx.invalidate()


def lift(tx: Tx, asked: Collection[str]) -> list[str]:
    """End these takedowns, and return the URLs that they kept out."""
    lifted = [url for url, by in everything(tx).items() if by in asked]
    for table in (takedowns, schema.banned_texts):
        tx.delete(table.c.asked_for, asked)
    tx.invalidate()
    return lifted


def fingerprint(title: str, text: str) -> bytes | None:
    """What all copies of a text share, whatever their layout. None if the text is empty.

    A print copy often has another title, so the title counts only beside a text that is short
    enough for unrelated pages to share, such as "Back to the gallery".
    """
    letters = "".join(text.split())
    if not letters:
        return None
    return digest(letters if len(letters) >= _DISTINCTIVE_CHARACTERS else f"{title}\n{letters}")


def ban_text(tx: Tx, text_fingerprint: bytes, asked: str) -> None:
    tx.insert(schema.banned_texts, [(text_fingerprint, asked)], replace=True)
    tx.invalidate()


def banned_texts(tx: Tx) -> dict[bytes | None, str]:
    """Each fingerprint, and the takedown that banned it."""
    return dict(tx.rows(sa.select(schema.banned_texts)))


def bans_text(tx: Tx, asked: str) -> bool:
    query = sa.select(schema.banned_texts).where(schema.banned_texts.c.asked_for == asked)
    return bool(tx.rows(query.limit(1)))


def refused_for_text(tx: Tx) -> list[int]:
    """The pages that are excluded for their last answer, and not for their URL."""
    refused = fetches.c.reason == Reason.TAKEDOWN, fetches.c.detail.is_not(None)
    return tx.column(sa.select(fetches.c.url_id).where(*refused))


def erase_later(tx: Tx, file_prefixes: Iterable[str]) -> None:
    tx.insert(erasures, [(each,) for each in set(file_prefixes)], replace=True)


def files_to_erase(tx: Tx) -> list[str]:
    """How the names of the cache files start that an unfinished takedown has yet to erase."""
    return tx.column(sa.select(erasures))


def forget_erased_files(tx: Tx) -> None:
    tx.run(erasures.delete())
