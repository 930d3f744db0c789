"""Sitemaps, what they list, and which home pages read them."""

from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sa

from webbase.db.schema import listings, members, sitemaps, start_sitemaps, urls
from webbase.db.transaction import KEYS, Tx, through
from webbase.records import Lastmod, Sitemap, Source

Listing = Mapping[tuple[bool, int], Lastmod | None]
"""The `lastmod` of each entry, by whether it is a further sitemap and by its id."""

_SELECT = sa.select(sitemaps, urls.c.url).where(urls.c.id == sitemaps.c.url_id)
_PAGES_OF = sa.and_(listings.c.sitemap_id.in_(KEYS), listings.c.is_sitemap == sa.false())
_OF_SERVER = _SELECT.where(sitemaps.c.server_id == sa.bindparam("server"))


def load(tx: Tx, ids: Iterable[int]) -> dict[int, Sitemap]:
    rows = tx.among(_SELECT.where(sitemaps.c.url_id.in_(KEYS)), ids)
    return {row.url_id: Sitemap._make(row) for row in rows}


def on_server(tx: Tx, server_id: int) -> list[Sitemap]:
    return list(map(Sitemap._make, tx.rows(_OF_SERVER, {"server": server_id})))


def save(tx: Tx, rows: Iterable[Sitemap]) -> None:
    tx.save(sitemaps, rows)


def of_starts(tx: Tx, start_ids: Iterable[int]) -> set[int]:
    query = sa.select(start_sitemaps.c.sitemap_id).where(start_sitemaps.c.start_id.in_(KEYS))
    return {sitemap_id for (sitemap_id,) in tx.among(query, start_ids)}


def readers(tx: Tx, sitemap_ids: Iterable[int]) -> dict[int, list[int]]:
    """The home pages of each sitemap, the oldest first."""
    query = sa.select(start_sitemaps.c.start_id, start_sitemaps.c.sitemap_id)
    query = query.where(start_sitemaps.c.sitemap_id.in_(KEYS))
    found: dict[int, list[int]] = {}
    for start_id, sitemap_id in sorted(map(tuple, tx.among(query, sitemap_ids))):
        found.setdefault(sitemap_id, []).append(start_id)
    return found


def subscribe(tx: Tx, start_id: int, sources: Mapping[int, Source]) -> None:
    """Make these the home page's sitemaps, and forget those that nobody reads any longer."""
    query = sa.select(start_sitemaps.c.sitemap_id, start_sitemaps.c.source)
    before = dict(tx.rows(query.where(start_sitemaps.c.start_id == start_id)))
    fresh = [
        (start_id, key, each.value) for key, each in sources.items() if before.get(key) != each
    ]
    tx.insert(start_sitemaps, fresh, replace=True)
    dropped = before.keys() - sources.keys()
    tx.delete(start_sitemaps.c.sitemap_id, dropped, start_sitemaps.c.start_id == start_id)
    unread = dropped - readers(tx, dropped).keys()
    tx.delete(listings.c.sitemap_id, unread)
    tx.delete(sitemaps.c.url_id, unread)


def is_only_guessed(tx: Tx, sitemap_id: int) -> bool:
    query = sa.select(start_sitemaps.c.source).where(start_sitemaps.c.sitemap_id == sitemap_id)
    return set(tx.column(query)) == {Source.GUESSED}


def listed(tx: Tx, sitemap_ids: Collection[int], is_sitemap: bool) -> list[int]:
    query = sa.select(listings.c.target_id).where(
        listings.c.sitemap_id.in_(KEYS), listings.c.is_sitemap == is_sitemap
    )
    return [target_id for (target_id,) in tx.among(query, sitemap_ids)]


def listed_for(tx: Tx, start_id: int, url_ids: Iterable[int]) -> set[int]:
    """Those of the pages that a sitemap of this home page lists. Feeds do not count."""
    query = sa.select(listings.c.target_id).where(
        listings.c.target_id.in_(KEYS),
        listings.c.is_sitemap == sa.false(),
        start_sitemaps.c.sitemap_id == listings.c.sitemap_id,
        start_sitemaps.c.start_id == start_id,
        start_sitemaps.c.source != Source.FEED.value,
    )
    rows = tx.among(through(query, listings, "listings_target"), url_ids)
    return {target_id for (target_id,) in rows}


def some_pages(tx: Tx, sitemap_ids: Collection[int], limit: int) -> list[str]:
    query = sa.select(urls.c.url).where(_PAGES_OF, urls.c.id == listings.c.target_id)
    return [url for (url,) in tx.among(query.limit(limit), sitemap_ids)][:limit]


def lists_a_member(tx: Tx, sitemap_ids: Collection[int], start_id: int) -> bool:
    query = sa.select(listings.c.target_id).where(
        _PAGES_OF, members.c.start_id == start_id, members.c.url_id == listings.c.target_id
    )
    return bool(tx.among(query.limit(1), sitemap_ids))


def days_of(tx: Tx, url_ids: Iterable[int]) -> dict[int, Lastmod]:
    """For each of these pages, the latest date without a time that a sitemap gives it."""
    query = sa.select(listings.c.target_id, listings.c.lastmod).where(
        listings.c.target_id.in_(KEYS), listings.c.is_day == sa.true()
    )
    rows = tx.among(through(query, listings, "listings_target"), url_ids)
    return {url_id: Lastmod(at, is_day=True) for url_id, at in sorted(map(tuple, rows))}


def replace_listing(tx: Tx, sitemap_id: int, listing: Listing) -> Listing:
    """Store what a sitemap lists now, and return what it listed before."""
    ours = listings.c.sitemap_id == sitemap_id
    before = {
        (row.is_sitemap, row.target_id): row.lastmod and Lastmod(row.lastmod, row.is_day)
        for row in tx.rows(listings.select().where(ours))
    }
    for flag in (False, True):
        gone = [target for kind, target in before.keys() - listing.keys() if kind == flag]
        tx.delete(listings.c.target_id, gone, ours, listings.c.is_sitemap == flag)
    fresh = [
        (sitemap_id, *key, lastmod and lastmod.at, bool(lastmod and lastmod.is_day))
        for key, lastmod in listing.items()
        if key not in before or before[key] != lastmod
    ]
    tx.insert(listings, fresh, replace=True)
    return before
