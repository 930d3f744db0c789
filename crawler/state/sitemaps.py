"""Which sitemaps a home page reads, and what follows from reading one."""

from collections.abc import Collection
from datetime import datetime, timedelta

from crawler.policy import decide
from crawler.policy.visits import SitemapVisit
from crawler.state import admission
from crawler.state.homes import Home, Homes
from crawler.state.ledger import Ledger
from webbase import links, servers, sitemaps, urls
from webbase.records import Member, Sitemap
from webbase.tx import Tx

MAX_NESTING = 6
MAX_SITEMAPS = 50_000


def pages_of(tx: Tx, sitemap_id: int) -> list[int]:
    return sitemaps.listed(tx, [sitemap_id], is_sitemap=False)


def subscribe(tx: Tx, homes: Homes, home: Home) -> tuple[list[int], set[int]]:
    """Work out a home page's sitemaps. Returns them, and the servers of those that are new."""
    named: set[str | None] = set()
    if home.rules.depth and not home.rules.nositemaps:
        robots = homes.robots(tx, home.start.base)
        named = {
            urls.normalize(url, home.start.base) for url in (robots.sitemaps if robots else ())
        }
        named.update(home.rules.sitemap)
    layer = set(
        homes.url_ids.assign(tx, [url for url in named if url and _is_usable(url)]).values()
    )
    found = set(layer)
    for _ in range(MAX_NESTING):
        further = sorted(set(sitemaps.listed(tx, layer, is_sitemap=True)) - found)
        layer = set(further[: max(0, MAX_SITEMAPS - len(found))])
        found |= layer
    new = links.names(tx, found - sitemaps.load(tx, found).keys())
    server_ids = servers.assign(tx, {urls.server(url) for url in new.values()})
    sitemaps.save(tx, [Sitemap(k, server_ids[urls.server(url)], tx.now) for k, url in new.items()])
    sitemaps.subscribe(tx, home.id, found)
    return sorted(found), set(server_ids.values())


def _is_usable(url: str) -> bool:
    return url.startswith("http") and len(url) <= urls.MAX_BYTES and len(urls.server(url)) <= 260


def make_due(tx: Tx, start_ids: Collection[int], run_start: datetime) -> set[int]:
    """Make these home pages' sitemaps due, unless this run read them. Returns their servers."""
    theirs = sitemaps.load(tx, sitemaps.of_starts(tx, start_ids)).values()
    unread = [row for row in theirs if row.checked_at and row.checked_at < run_start]
    sitemaps.save(
        tx, [row._replace(due_at=min(row.due_at, run_start), visited_at=None) for row in unread]
    )
    return {row.server_id for row in unread}


def reschedule(tx: Tx, homes: Homes, sitemap_ids: Collection[int]) -> None:
    readers, rows = sitemaps.readers(tx, sitemap_ids), []
    for row in sitemaps.load(tx, readers).values():
        if row.visited_at:
            days = min(h.stored.sitemap_delay for h in homes.load(tx, readers[row.url_id]).values())
            rows.append(row._replace(due_at=row.visited_at + timedelta(days=days)))
    sitemaps.save(tx, rows)


def record(ledger: Ledger, visit: SitemapVisit, run_start: datetime) -> set[int]:
    """Store a sitemap's answer. Returns the home pages whose set of sitemaps it changes."""
    tx, key = ledger.tx, visit.url_id
    row = sitemaps.load(tx, [key]).get(key)
    if row is None:
        return set()
    row = row._replace(status=visit.status, checked_at=tx.now, visited_at=run_start)
    if visit.entries is not None:
        row = row._replace(etag=visit.etag, last_modified=visit.last_modified)
    sitemaps.save(tx, [row])
    reschedule(tx, ledger.homes, [key])
    if visit.again and (gated := sitemaps.load(tx, [visit.again]).get(visit.again)):
        sitemaps.save(tx, [gated._replace(due_at=run_start, checked_at=None, visited_at=None)])
        ledger.woken.add(gated.server_id)
    if visit.entries is None:
        return set()
    readers = ledger.homes.load(tx, sitemaps.readers(tx, [key])[key])
    clean = readers[min(readers)].rules.recipe.clean
    entries = {
        (is_sitemap, url if is_sitemap else clean(url)): lastmod
        for (is_sitemap, url), lastmod in visit.entries.items()
        if (_is_usable(url) if is_sitemap else len(url) <= urls.MAX_BYTES)
    }
    ids = ledger.homes.url_ids.assign(tx, {url for _, url in entries})
    listing = {(is_sitemap, ids[url]): lastmod for (is_sitemap, url), lastmod in entries.items()}
    before = sitemaps.replace_listing(tx, key, listing)
    added = [target for is_sitemap, target in listing.keys() - before.keys() if not is_sitemap]
    nested = any(is_sitemap for is_sitemap, _ in listing.keys() ^ before.keys())
    names = {url_id: url for url, url_id in ids.items()}
    for home in readers.values():
        if nested or before.keys() - listing.keys() or (added and home.rules.depth > 0):
            ledger.dirty.add(home.id)
        if added and home.rules.depth < 0:
            ledger.relinked_homes.add(home.id)
            offers = {target: Member(home.id, target, 2, 0, key) for target in sorted(added)}
            admission.spread(ledger, home, offers, names)
    newer = {k[1]: at for k, at in listing.items() if at and not k[0] and before.get(k) != at}
    ledger.load(newer)
    for url_id, lastmod in newer.items():
        page = ledger.pages.get(url_id)
        # A date in the future is no reason to ask again for what this very run has checked.
        changed_by = lastmod if lastmod <= tx.now else run_start
        if page and page.due_at and page.checked_at and page.checked_at < changed_by:
            ledger.put(decide.due_now(page, tx.now))
    return set(readers) if nested else set()
