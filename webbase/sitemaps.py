"""Sitemaps, what they list, and which home pages read them."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

import sqlalchemy as sa

from webbase.records import Sitemap
from webbase.schema import listings, sitemaps, start_sitemaps, urls
from webbase.tx import KEYS, Tx, through

Listing = Mapping[tuple[bool, int], datetime | None]
"""The `lastmod` of each entry, by whether it is a further sitemap and by its id."""

_SELECT = sa.select(sitemaps, urls.c.url).where(urls.c.id == sitemaps.c.url_id)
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
    query = sa.select(start_sitemaps).where(start_sitemaps.c.sitemap_id.in_(KEYS))
    found: dict[int, list[int]] = {}
    for start_id, sitemap_id in sorted(map(tuple, tx.among(query, sitemap_ids))):
        found.setdefault(sitemap_id, []).append(start_id)
    return found


def subscribe(tx: Tx, start_id: int, sitemap_ids: set[int]) -> None:
    """Make these the home page's sitemaps, and forget those that nobody reads any longer."""
    before = of_starts(tx, [start_id])
    tx.insert(start_sitemaps, [(start_id, sitemap_id) for sitemap_id in sitemap_ids - before])
    dropped = before - sitemap_ids
    ours = start_sitemaps.delete().where(start_sitemaps.c.start_id == start_id)
    tx.among(ours.where(start_sitemaps.c.sitemap_id.in_(KEYS)), dropped)
    unread = dropped - readers(tx, dropped).keys()
    tx.among(listings.delete().where(listings.c.sitemap_id.in_(KEYS)), unread)
    tx.among(sitemaps.delete().where(sitemaps.c.url_id.in_(KEYS)), unread)


def listed(tx: Tx, sitemap_ids: Collection[int], is_sitemap: bool) -> list[int]:
    query = sa.select(listings.c.target_id).where(
        listings.c.sitemap_id.in_(KEYS), listings.c.is_sitemap == is_sitemap
    )
    return [target_id for (target_id,) in tx.among(query, sitemap_ids)]


def listed_for(tx: Tx, start_id: int, url_ids: Iterable[int]) -> set[int]:
    """Those of the pages that a sitemap of this home page lists."""
    query = sa.select(listings.c.target_id).where(
        listings.c.target_id.in_(KEYS),
        listings.c.is_sitemap == sa.false(),
        start_sitemaps.c.sitemap_id == listings.c.sitemap_id,
        start_sitemaps.c.start_id == start_id,
    )
    rows = tx.among(through(query, listings, "listings_target"), url_ids)
    return {target_id for (target_id,) in rows}


def replace_listing(tx: Tx, sitemap_id: int, listing: Listing) -> Listing:
    """Store what a sitemap lists now, and return what it listed before."""
    ours = listings.c.sitemap_id == sitemap_id
    rows = tx.rows(listings.select().where(ours))
    before = {(row.is_sitemap, row.target_id): row.lastmod for row in rows}
    for flag in (False, True):
        statement = listings.delete().where(ours, listings.c.is_sitemap == flag)
        gone = [target for kind, target in before.keys() - listing.keys() if kind == flag]
        tx.among(statement.where(listings.c.target_id.in_(KEYS)), gone)
    fresh = [(sitemap_id, *key, at) for key, at in listing.items() if before.get(key, 0) != at]
    tx.insert(listings, fresh, replace=True)
    return before
