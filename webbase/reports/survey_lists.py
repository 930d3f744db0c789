"""What the pages of a home page answered, and where they point."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from webbase.db.conditions import IS_KEPT
from webbase.db.schema import cookie_names, edges, fetches, members, servers, urls
from webbase.db.transaction import KEYS, Tx


class LastAnswer(NamedTuple):
    """What a page last answered, and the server that it is on."""

    url_id: int
    url: str
    server_id: int
    banner: str | None
    status: str
    reason: str | None
    detail: str | None
    http_code: int | None
    content_type: str | None
    is_document: bool


_ENTRIES = (
    sa.select(members.c.url_id, urls.c.url, fetches.c.server_id, servers.c.banner)
    .add_columns(
        *fetches.c["status", "reason", "detail", "http_code", "content_type", "is_document"]
    )
    .where(
        urls.c.id == members.c.url_id,
        fetches.c.url_id == members.c.url_id,
        servers.c.id == fetches.c.server_id,
        sa.or_(IS_KEPT, members.c.level == 1),
    )
    .order_by(members.c.url_id)
)
_LINKS = sa.select(edges.c.source_id, urls.c.url, edges.c.kind).where(
    edges.c.source_id.in_(KEYS), urls.c.id == edges.c.target_id
)
_COOKIES = sa.select(cookie_names.c.name).where(cookie_names.c.server_id.in_(KEYS))


def entries(tx: Tx, start_id: int, after: int, limit: int = 500) -> list[LastAnswer]:
    """The next pages that a home page keeps, and itself even if it is banned."""
    query = _ENTRIES.where(members.c.start_id == start_id, members.c.url_id > after)
    return list(map(LastAnswer._make, tx.rows(query.limit(limit))))


def links(tx: Tx, source_ids: Iterable[int]) -> list[tuple[int, str, int]]:
    """The source's id, the target's URL and the kind of each link on these pages."""
    return tx.among(_LINKS, source_ids)


def cookies(tx: Tx, server_ids: Iterable[int]) -> list[str]:
    """The names of the cookies that these servers have set."""
    return sorted({name for (name,) in tx.among(_COOKIES, server_ids)})
