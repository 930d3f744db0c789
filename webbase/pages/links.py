"""URLs by id, and the links between them."""

from collections import Counter
from collections.abc import Collection, Iterable

import sqlalchemy as sa

from webbase.db.conditions import IS_KEPT
from webbase.db.schema import edges, fetches, listings, members, urls
from webbase.db.transaction import KEYS, Tx
from webbase.records import LinkKind
from webbase.urls import digest

_BY_HASH = sa.select(urls.c.hash, urls.c.id).where(urls.c.hash.in_(KEYS))
_BY_ID = sa.select(urls.c.id, urls.c.url).where(urls.c.id.in_(KEYS))
_FROM = sa.select(edges).where(edges.c.source_id.in_(KEYS))


def find(tx: Tx, addresses: Iterable[str]) -> dict[str, int]:
    """The ids of those URLs that have one."""
    hashed = {digest(url): url for url in addresses}
    return {hashed[key]: url_id for key, url_id in tx.among(_BY_HASH, hashed)}


def names(tx: Tx, ids: Iterable[int]) -> dict[int, str]:
    return dict(tx.among(_BY_ID, ids))


class UrlIds:
    """Gives URLs their ids, and remembers the recent ones: pages share most of their links."""

    SIZE = 20_000

    def __init__(self) -> None:
        self._known: dict[str, int] = {}
        self._generation = -1

    def assign(self, tx: Tx, addresses: Collection[str]) -> dict[str, int]:
        known = self._known
        if tx.generation != self._generation or len(known) > self.SIZE:
            self._generation = tx.generation
            known.clear()
        if unknown := [url for url in addresses if url not in known]:
            tx.after_rollback.append(known.clear)
            known.update(find(tx, unknown))
            new = sorted({url for url in unknown if url not in known})
            known.update(zip(new, tx.next_url_ids(len(new)), strict=True))
            tx.insert(urls, [(known[url], digest(url), url) for url in new])
        return {url: known[url] for url in addresses}


def leaving(tx: Tx, source_ids: Iterable[int]) -> list[tuple[int, int, int]]:
    """The source, target and kind of each link on these pages."""
    return tx.among(_FROM, source_ids)


def replace(tx: Tx, emptied: Iterable[int], rows: Iterable[tuple[int, int, int]]) -> None:
    tx.delete(edges.c.source_id, emptied)
    tx.insert(edges, rows)


def arriving(tx: Tx, target_id: int) -> list[tuple[int, str, int | None]]:
    """The id, URL and link kind of what names a URL. The kind is None for a sitemap."""
    linking = sa.select(urls.c.id, urls.c.url, edges.c.kind).where(
        edges.c.target_id == target_id, urls.c.id == edges.c.source_id
    )
    listing = sa.select(urls.c.id, urls.c.url, sa.null()).where(
        listings.c.target_id == target_id, urls.c.id == listings.c.sitemap_id
    )
    return tx.rows(linking) + tx.rows(listing)


def sources(tx: Tx, target_id: int, limit: int) -> tuple[list[str], int]:
    """The first pages and sitemaps found that name a URL, and how many do so in all."""
    first, count = [], 0
    for source, target in (
        edges.c["source_id", "target_id"],
        listings.c["sitemap_id", "target_id"],
    ):
        naming = sa.select(source).where(target == target_id).distinct()
        first += tx.column(naming.order_by(source).limit(limit))
        count += tx.value(sa.select(sa.func.count(source.distinct())).where(target == target_id))
    return sorted(names(tx, first[:limit]).values()), count


def typical_sources(tx: Tx, target_id: int) -> list[tuple[int, int | None]]:
    """The id and link kind of what names a URL: one page for each home page, level and kind.

    All sitemaps that list the URL are given too, with the kind None.
    """
    linking = sa.select(sa.func.min(edges.c.source_id), edges.c.kind).where(
        edges.c.target_id == target_id, members.c.url_id == edges.c.source_id, IS_KEPT
    )
    groups = (members.c.start_id, members.c.level, edges.c.kind)
    listing = sa.select(listings.c.sitemap_id, sa.null()).where(listings.c.target_id == target_id)
    return tx.rows(linking.group_by(*groups).order_by(*groups).limit(1000)) + tx.rows(listing)


def reaching(tx: Tx, target_ids: Iterable[int]) -> list[tuple[int, int]]:
    """The source and target of each link or redirect to these URLs."""
    query = sa.select(edges.c.source_id, edges.c.target_id).where(
        edges.c.target_id.in_(KEYS), edges.c.kind <= LinkKind.REDIRECT.value
    )
    return tx.among(query, target_ids)


def unfollowed(tx: Tx, start_id: int, limit: int) -> list[str]:
    """Some of the URLs that a home page's pages link to, and that no home page has taken."""
    query = sa.select(edges.c.target_id).where(
        members.c.start_id == start_id,
        members.c.reason.is_(None),
        edges.c.source_id == members.c.url_id,
        edges.c.kind == LinkKind.LINK.value,
        ~sa.exists().where(fetches.c.url_id == edges.c.target_id),
    )
    return list(names(tx, tx.column(query.distinct().limit(limit))).values())


def labelled_delete(tx: Tx, target_ids: Iterable[int]) -> set[int]:
    """Those of the URLs to which every link is labelled with a word for deleting."""
    labelled = sa.select(edges.c.target_id).where(
        edges.c.target_id.in_(KEYS), edges.c.kind == LinkKind.DELETE.value
    )
    balance = Counter(target_id for (target_id,) in tx.among(labelled, target_ids))
    linked = sa.select(edges.c.target_id).where(
        edges.c.target_id.in_(KEYS), edges.c.kind == LinkKind.LINK.value
    )
    balance.subtract(target_id for (target_id,) in tx.among(linked, list(balance)))
    return {target_id for target_id, count in balance.items() if count >= 0}


def marks(tx: Tx, source_ids: Iterable[int], mask: int) -> set[int]:
    """Those of the pages that carry one of these marks."""
    query = sa.select(fetches.c.url_id, fetches.c.marks).where(fetches.c.url_id.in_(KEYS))
    return {url_id for url_id, value in tx.among(query, source_ids) if value & mask}
