"""The pages that a site's layout is learnt from, and those that the learning bears on."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from webbase.db.schema import events, fetches, members, start, urls
from webbase.db.transaction import KEYS, Tx
from webbase.pages import pages
from webbase.records import HAS_TEXT, Page

_LARGE_BODY, _LARGEST_BODY = 100_000, 2 << 20


def _admitted_by(start_id: int) -> tuple[Any, ...]:
    is_member = members.c.start_id == start_id, members.c.url_id == fetches.c.url_id
    return *is_member, members.c.reason.is_(None)


def _readable(start_id: int, types: Collection[str]) -> sa.Select[Any]:
    return pages.SELECT.where(
        *_admitted_by(start_id),
        fetches.c.content_type.in_(sorted(types)),
        fetches.c.cache_file.is_not(None),
        fetches.c.text_key.is_not(None),
        fetches.c.marks.bitwise_and(HAS_TEXT) != 0,
    )


def sites_on(tx: Tx, server_ids: Collection[int]) -> set[int]:
    """The home pages on these servers that follow links."""
    query = sa.select(start.c.id).where(start.c.server_id.in_(KEYS), start.c.depth != 0)
    return {row.id for row in tx.among(query, server_ids)}


def new_sites_on(tx: Tx, server_id: int) -> list[int]:
    """The home pages that are in their first pass, and have a page on this server."""
    has_page = sa.exists().where(
        members.c.start_id == start.c.id,
        members.c.url_id == fetches.c.url_id,
        fetches.c.server_id == server_id,
    )
    is_new = start.c.crawled_at.is_(None), start.c.layout.is_(None), start.c.depth != 0
    return tx.column(sa.select(start.c.id).where(*is_new, has_page))


def count_pages(tx: Tx, start_id: int) -> int:
    return tx.count(members.c.start_id == start_id, members.c.reason.is_(None))


def front_page(tx: Tx, start_id: int, types: Collection[str]) -> Page | None:
    """The home page, or if that is not for the index, the nearest page that is."""
    query = _readable(start_id, types).where(fetches.c.duplicate_of.is_(None))
    nearest = query.order_by(members.c.level, sa.func.length(urls.c.url), urls.c.hash)
    return next(iter(pages.from_rows(tx.rows(nearest.limit(1)))), None)


def sample(tx: Tx, start_id: int, types: Collection[str], size: int, private: bool) -> list[Page]:
    """Pages chosen by the hash of their URL, so that the order of the crawl plays no part.

    Large ones come last, since they take long to read and show the same layout.
    """
    query = _readable(start_id, types).where(fetches.c.size <= _LARGEST_BODY)
    if not private:
        query = query.where(fetches.c.private == 0)
    is_large = fetches.c.size > _LARGE_BODY
    return pages.from_rows(tx.rows(query.order_by(is_large, urls.c.hash).limit(size)))


def read_otherwise(tx: Tx, start_id: int, recipe: int, since: datetime) -> list[int]:
    """The pages that were checked since then, and read by another recipe."""
    query = sa.select(fetches.c.url_id).where(
        *_admitted_by(start_id), fetches.c.checked_at >= since, fetches.c.recipe != recipe
    )
    return tx.column(query.order_by(fetches.c.url_id))


def changed_in(tx: Tx, start_id: int, run_id: int) -> list[int]:
    """The pages that changed in this run, those nearest to the home page first."""
    query = sa.select(events.c.url_id).where(
        events.c.run_id == run_id,
        events.c.kind == "changed",
        members.c.url_id == events.c.url_id,
        members.c.start_id == start_id,
    )
    return tx.column(query.order_by(members.c.level, members.c.url_id))
