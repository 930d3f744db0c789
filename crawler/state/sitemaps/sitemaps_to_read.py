"""Which sitemaps and feeds a home page reads."""

from crawler.policy.scope import is_sitemap
from crawler.state.home_scopes import Home, Homes
from webbase import urls
from webbase.db.transaction import Tx
from webbase.pages import links, pages, sitemaps
from webbase.records import NOFOLLOW, LinkKind, Reason, Sitemap, Source
from webbase.registry import servers

MAX_NESTING = 6
MAX_SITEMAPS = 50_000
MAX_FEEDS = 10


def subscribe(tx: Tx, homes: Homes, home: Home) -> tuple[list[int], set[int]]:
    """Work out a home page's sitemaps. Returns them, and the servers of those that are new."""
    found: dict[int, Source] = {}
    for source, addresses in _roots(tx, homes, home).items():
        roots = set(homes.url_ids.assign(tx, list(filter(is_usable, addresses))).values())
        found = dict.fromkeys(with_nested(tx, roots), source) | found
    new = links.names(tx, found.keys() - sitemaps.load(tx, found).keys())
    server_ids = servers.assign(tx, {urls.server(url) for url in new.values()})
    sitemaps.save(tx, [Sitemap(k, server_ids[urls.server(url)], tx.now) for k, url in new.items()])
    sitemaps.subscribe(tx, home.id, found)
    return sorted(found), set(server_ids.values())


def _roots(tx: Tx, homes: Homes, home: Home) -> dict[Source, list[str]]:
    if home.rules.depth == 0 or home.rules.nositemaps:
        return {}
    return {
        Source.NAMED: named(tx, homes, home),
        Source.GUESSED: _guesses(tx, homes, home),
        Source.FEED: _feeds(tx, homes, home),
    }


def named(tx: Tx, homes: Homes, home: Home) -> list[str]:
    """The sitemaps of robots.txt and of `-sitemap`, and the home page if it is one."""
    *_, page = pages.redirect_chain(tx, home.start.url_id)
    itself = [page.url] if is_sitemap(page) else []
    robots = homes.robots(tx, home.start.base)
    in_robots = (urls.normalize(url, home.start.base) for url in robots.sitemaps) if robots else ()
    return sorted({*filter(None, in_robots), *home.rules.sitemap, *itself})


def _guesses(tx: Tx, homes: Homes, home: Home) -> list[str]:
    robots, url = homes.robots(tx, home.start.base), f"{urls.origin(home.start.base)}/sitemap.xml"
    if robots and robots.sitemaps:
        return []
    is_banned = robots and homes.context.obeys_robots(url) and robots.ban(url, home.rules.robot)
    return [] if is_banned or _is_unwanted(home, url) else [url]


def _feeds(tx: Tx, homes: Homes, home: Home) -> list[str]:
    *_, page = pages.redirect_chain(tx, home.start.url_id)
    if page.marks & NOFOLLOW and homes.context.obeys_robots(page.url):
        return []
    ids = [target for _, target, kind in links.leaving(tx, [page.url_id]) if kind == LinkKind.FEED]
    wanted = [url for url in links.names(tx, ids).values() if not _is_unwanted(home, url)]
    # A site's main feed has a shorter URL than those of its comments and categories.
    return sorted(wanted, key=lambda url: (len(url), url))[:MAX_FEEDS]


def _is_unwanted(home: Home, url: str) -> bool:
    """A sitemap may lie outside the base URL, but not where the user or the table says no."""
    refusal = home.scope.refusal(url, 2, 0)
    return bool(refusal and refusal.reason == Reason.DISALLOW) or bool(home.scope.action(url, 2, 0))


def with_nested(tx: Tx, roots: set[int]) -> set[int]:
    """These sitemaps, and those that they list or redirect to."""
    found, layer = set(roots), roots
    for _ in range(MAX_NESTING):
        further = sorted(set(sitemaps.listed(tx, layer, is_sitemap=True)) - found)
        layer = set(further[: max(0, MAX_SITEMAPS - len(found))])
        found |= layer
    return found


def is_usable(url: str) -> bool:
    return url.startswith("http") and len(url) <= urls.MAX_BYTES and len(urls.server(url)) <= 260
