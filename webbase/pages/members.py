"""Which home page keeps which URL."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from webbase.db.conditions import IS_KEPT, unindexed
from webbase.db.schema import fetches, members
from webbase.db.transaction import KEYS, Tx, through
from webbase.pages import pages
from webbase.records import HAS_TEXT, Member, Page

_OF_URLS = through(sa.select(members).where(members.c.url_id.in_(KEYS)), members, "members_url")
# MySQL would read all members of the home page to find these few.
_OF_START = _OF_URLS.where(unindexed(members.c.start_id) == sa.bindparam("start"))


def of_urls(tx: Tx, url_ids: Iterable[int]) -> dict[int, dict[int, Member]]:
    """The members that these URLs are, by URL and then by home page."""
    found: dict[int, dict[int, Member]] = {url_id: {} for url_id in url_ids}
    for member in map(Member._make, tx.among(_OF_URLS, found)):
        found[member.url_id][member.start_id] = member
    return found


def of_start(tx: Tx, start_id: int, url_ids: Iterable[int]) -> dict[int, Member]:
    found = map(Member._make, tx.among(_OF_START, url_ids, start=start_id))
    return {member.url_id: member for member in found}


def scan(tx: Tx, start_id: int, after: int, limit: int = 500) -> list[Member]:
    query = sa.select(members).where(members.c.start_id == start_id, members.c.url_id > after)
    return list(map(Member._make, tx.rows(query.order_by(members.c.url_id).limit(limit))))


def has_more_than(tx: Tx, start_id: int, count: int) -> bool:
    query = sa.select(members.c.url_id).where(members.c.start_id == start_id)
    return bool(tx.rows(query.offset(count).limit(1)))


def _kept(start_id: int) -> sa.Select[Any]:
    query = pages.SELECT.join(members, members.c.url_id == fetches.c.url_id)
    return query.where(members.c.start_id == start_id, IS_KEPT).order_by(members.c.url_id)


def kept_pages(tx: Tx, start_id: int, limit: int) -> list[Page]:
    """The first pages that a home page found."""
    return pages.from_rows(tx.rows(_kept(start_id).limit(limit)))


def count_documents(tx: Tx, start_id: int, checked_since: datetime) -> int:
    """How many of a home page's documents were asked for since then."""
    asked = _kept(start_id).where(fetches.c.is_document == 1, fetches.c.checked_at >= checked_since)
    return int(tx.value(asked.with_only_columns(sa.func.count()).order_by(None)))


def fit_pages(tx: Tx, start_id: int, limit: int) -> list[Page]:
    """Some of the pages that a home page keeps and that belong in the index."""
    query = _kept(start_id).where(
        fetches.c.text_key.is_not(None),
        fetches.c.duplicate_of.is_(None),
        fetches.c.marks.bitwise_and(HAS_TEXT) != 0,
    )
    return pages.from_rows(tx.rows(query.limit(limit)))


def read_by_others(tx: Tx, start_id: int, recipes: Collection[int]) -> list[int]:
    """The cached pages of a home page that were read by none of these recipes."""
    is_other = sa.func.coalesce(fetches.c.recipe, 0).not_in(recipes)
    query = _kept(start_id).where(fetches.c.cache_file.is_not(None), is_other)
    return tx.column(query.with_only_columns(fetches.c.url_id))


def url_ids(tx: Tx, start_ids: Collection[int], after: tuple[int, int]) -> list[tuple[int, int]]:
    """The next pairs of a home page's id and a URL's, for up to a few hundred home pages."""
    query = sa.select(members.c.start_id, members.c.url_id).order_by(*members.primary_key)
    last_start, last_url = after
    rest = query.where(members.c.start_id == last_start, members.c.url_id > last_url)
    later = query.where(members.c.start_id.in_([key for key in start_ids if key > last_start]))
    return tx.rows(rest.limit(1000)) or tx.rows(later.limit(1000))


def deferred(tx: Tx, start_id: int, limit: int = 500) -> list[Member]:
    query = sa.select(members).where(members.c.deferred == 1, members.c.start_id == start_id)
    query = through(query, members, "members_deferred")
    return list(map(Member._make, tx.rows(query.limit(limit))))


def starts_with_deferred(tx: Tx) -> list[int]:
    return tx.column(sa.select(members.c.start_id).where(members.c.deferred == 1).distinct())


def starts_on_server(tx: Tx, server_id: int) -> list[int]:
    query = sa.select(members.c.start_id).where(
        fetches.c.server_id == server_id, members.c.url_id == fetches.c.url_id
    )
    return tx.column(query.distinct())


def save(tx: Tx, rows: Iterable[Member]) -> None:
    tx.insert(members, rows, replace=True)


def delete(tx: Tx, start_id: int, url_ids: Iterable[int]) -> None:
    tx.delete(members.c.url_id, url_ids, unindexed(members.c.start_id) == start_id)
