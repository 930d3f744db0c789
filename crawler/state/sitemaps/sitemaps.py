"""When sitemaps are due, and what follows from reading one."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from crawler.policy.options.stored_options import Rules
from crawler.policy.timing import lastmod
from crawler.policy.visit_results import SitemapVisit
from crawler.state.home_scopes import Home, Homes
from crawler.state.links import admission
from crawler.state.page_ledger import Ledger
from crawler.state.sitemaps.entries_by_folder import ByFolder
from crawler.state.sitemaps.sitemaps_to_read import is_usable
from webbase import urls
from webbase.db.transaction import Tx
from webbase.pages import sitemaps
from webbase.pages.sitemaps import Listing
from webbase.records import Member, Sitemap, Status

_LIKE_A_SITEMAP = re.compile(r"[^?]*(sitemap|\.xml)", re.IGNORECASE)
_MISSES = re.compile(r"40[0-7]|410|not_a_sitemap").fullmatch
_ABSENT = "absent"
"""The status of a guessed sitemap that was never there, or has been missing twice in a row."""


def delay(row: Sitemap, several: Iterable[Rules]) -> timedelta:
    """The time from one request for a sitemap to the next."""
    is_absent = row.status == _ABSENT
    return timedelta(min(r.not_found_delay if is_absent else r.sitemap_delay for r in several))


def in_order(tx: Tx, sitemap_ids: Collection[int]) -> list[Sitemap]:
    return sorted(sitemaps.load(tx, sitemap_ids).values(), key=lambda row: row.url_id)


def any_unread(tx: Tx, home: Home, sitemap_ids: Collection[int]) -> bool:
    """Whether the places of `-depth` should wait for a sitemap. Another server may never answer."""
    if home.rules.depth <= 0:
        return False
    rows = sitemaps.load(tx, sitemap_ids).values()
    return any(row.checked_at is None and row.server_id == home.start.server_id for row in rows)


def make_due(
    tx: Tx, start_ids: Collection[int], run_start: datetime, also_absent: bool = False
) -> set[int]:
    """Make these home pages' sitemaps due, unless this run read them. Returns their servers."""
    theirs = sitemaps.load(tx, sitemaps.of_starts(tx, start_ids)).values()
    unread = [row for row in theirs if row.checked_at and row.checked_at < run_start]
    unread = [row for row in unread if also_absent or row.status != _ABSENT]
    sitemaps.save(
        tx, [row._replace(due_at=min(row.due_at, run_start), visited_at=None) for row in unread]
    )
    return {row.server_id for row in unread}


def reschedule(tx: Tx, homes: Homes, sitemap_ids: Collection[int]) -> None:
    readers, rows = sitemaps.readers(tx, sitemap_ids), []
    for row in sitemaps.load(tx, readers).values():
        if row.visited_at:
            rules = (home.stored for home in homes.load(tx, readers[row.url_id]).values())
            rows.append(row._replace(due_at=row.visited_at + delay(row, rules)))
    sitemaps.save(tx, rows)


def record(ledger: Ledger, visit: SitemapVisit, run_start: datetime) -> set[int]:
    """Store a sitemap's answer. Returns the home pages whose set of sitemaps it changes."""
    tx, key = ledger.tx, visit.url_id
    row = sitemaps.load(tx, [key]).get(key)
    if row is None:
        return set()
    readers = ledger.homes.load(tx, sitemaps.readers(tx, [key]).get(key, ()))
    if row.checked_at is None:
        ledger.dirty.update(home.id for home in readers.values() if home.rules.depth > 0)
    is_false_lead = _is_false_lead(tx, row, visit)
    is_missing = is_false_lead or bool(_MISSES(visit.status) and not visit.entries)
    was_missing = row.status in (Status.NEW, _ABSENT, visit.status)
    is_absent = is_missing and was_missing and sitemaps.is_only_guessed(tx, key)
    status = _ABSENT if is_absent and not visit.again else visit.status
    row = row._replace(status=status, checked_at=tx.now, visited_at=run_start)
    if visit.entries is not None:
        row = row._replace(etag=visit.etag, last_modified=visit.last_modified)
    sitemaps.save(tx, [row])
    reschedule(tx, ledger.homes, [key])
    if visit.again and (again := sitemaps.load(tx, [visit.again]).get(visit.again)):
        sitemaps.save(tx, [again._replace(due_at=run_start, checked_at=None, visited_at=None)])
        ledger.woken.add(again.server_id)
    if visit.entries is None:
        return set()
    clean = readers[min(readers)].rules.recipe.clean
    given = {} if is_false_lead else visit.entries
    entries = {
        (is_sitemap, url if is_sitemap else clean(url)): date
        for (is_sitemap, url), date in given.items()
        if (is_usable(url) if is_sitemap else len(url) <= urls.MAX_BYTES)
    }
    ids = ledger.homes.url_ids.assign(tx, {url for _, url in entries})
    listing = {(is_sitemap, ids[url]): date for (is_sitemap, url), date in entries.items()}
    before = sitemaps.replace_listing(tx, key, listing)
    added = [target for is_sitemap, target in listing.keys() - before.keys() if not is_sitemap]
    nested = any(is_sitemap for is_sitemap, _ in listing.keys() ^ before.keys())
    names = {url_id: url for url, url_id in ids.items()}
    by_folder = ByFolder({target: names[target] for target in added})
    for home in readers.values():
        own = by_folder.open_to(home.scope)
        if nested or before.keys() - listing.keys() or (own and home.rules.depth > 0):
            ledger.dirty.add(home.id)
            ledger.homes.bookmarks.pop(home.id, None)
        if own and home.rules.depth < 0:
            ledger.relinked_homes.add(home.id)
            offers = {target: Member(home.id, target, 2, 0, key) for target in own}
            admission.spread(ledger, home, offers, names)
    _heed_dates(ledger, listing, before, run_start)
    return set(readers) if nested else set()


def date_new_pages(ledger: Ledger, url_ids: Collection[int]) -> None:
    """Heed the sitemaps' dates of pages that `-depth` admitted after the sitemap was recorded."""
    new = [
        url_id
        for url_id in url_ids
        if ledger.pages[url_id].checked_at is None
        and any(home.rules.depth > 0 for _, home in ledger.keepers(url_id))
    ]
    for url_id, day in sitemaps.days_of(ledger.tx, new).items():
        ledger.put(lastmod.with_recheck(ledger.pages[url_id], day, ledger.tx.now))


def _is_false_lead(tx: Tx, row: Sitemap, visit: SitemapVisit) -> bool:
    """Whether a guess was redirected, as any unknown URL may be, to the home page or a login."""
    if not (visit.status.startswith("3") and visit.entries):
        return False
    ((_, target),) = visit.entries
    is_like_a_sitemap = _LIKE_A_SITEMAP.match(urls.split(target)[2])
    return not is_like_a_sitemap and sitemaps.is_only_guessed(tx, row.url_id)


def _heed_dates(ledger: Ledger, listing: Listing, before: Listing, run_start: datetime) -> None:
    moved = {
        url_id: date
        for (is_sitemap, url_id), date in listing.items()
        if date and not is_sitemap and before.get((False, url_id)) != date
    }
    for old in ledger.existing(moved):
        earlier = before.get((False, old.url_id))
        page = lastmod.told(old, moved[old.url_id], earlier, run_start, ledger.tx.now)
        if page != old:
            ledger.put(page)
