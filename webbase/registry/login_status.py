"""The servers that were asked with credentials, and what is known of their logins."""

from typing import NamedTuple

import sqlalchemy as sa

from webbase.db.conditions import IS_INDEXED
from webbase.db.schema import fetches, logins, page_reads, urls
from webbase.db.transaction import Tx
from webbase.records import Read


class Login(NamedTuple):
    """What is known of the login on one server."""

    server_id: int
    witness: str | None = None
    """The URL of a page that looked different to a stranger, or a script's request as JSON."""
    failed_run: int | None = None
    failure: str | None = None


def enrol(tx: Tx, server_id: int) -> Login:
    """The server's row, which is made if there is none."""
    if rows := tx.rows(sa.select(logins).where(logins.c.server_id == server_id)):
        return Login._make(rows[0])
    save(tx, Login(server_id))
    return Login(server_id)


def is_enrolled(tx: Tx, server_id: int) -> bool:
    return bool(tx.rows(sa.select(logins.c.server_id).where(logins.c.server_id == server_id)))


def save(tx: Tx, login: Login) -> None:
    tx.insert(logins, [login], replace=True)


def indexed_pages(tx: Tx, server_id: int, most: int) -> list[str]:
    query = sa.select(urls.c.url).join(fetches, fetches.c.url_id == urls.c.id)
    query = query.where(fetches.c.server_id == server_id, IS_INDEXED)
    return tx.column(query.limit(most))


def data_files(tx: Tx, server_id: int, most: int) -> list[Read]:
    """What the server's rendered pages read, without their scripts."""
    query = sa.select(*page_reads.c[Read._fields]).where(
        page_reads.c.url_id == fetches.c.url_id,
        fetches.c.server_id == server_id,
        page_reads.c.position > 0,
        page_reads.c.answer == "200",
        page_reads.c.sent_headers.is_not(None),
        page_reads.c.headers.not_like("%javascript%"),
    )
    return list(map(Read._make, tx.rows(query.limit(most))))
