"""Redirects that lead back to their start once they have set a cookie."""

from collections import defaultdict
from typing import NamedTuple

from webbase.records import Page, Sitemap

_REMEMBERED = 10_000
_LONGEST_CIRCLE = 10


class _Hop(NamedTuple):
    url_id: int
    target: str
    sets_cookie: bool


class CookieRedirects:
    """Remembers a run's redirects, to tell those that set a cookie from an endless circle."""

    def __init__(self) -> None:
        # A URL may be both a page and a sitemap, and has a row for each.
        self._hops: defaultdict[type, dict[str, _Hop]] = defaultdict(dict)
        self._retried: defaultdict[type, set[int]] = defaultdict(set)

    def to_retry(self, row: Page | Sitemap, target: str, sets_cookie: bool) -> int | None:
        """The row to ask once more, if this redirect closes a circle that set a cookie."""
        hops, retried = self._hops[type(row)], self._retried[type(row)]
        if len(hops) > _REMEMBERED:
            del hops[next(iter(hops))]
        hops[row.url] = _Hop(row.url_id, target, sets_cookie)
        circle: dict[str, _Hop] = {}
        url = target
        while url in hops and url not in circle and len(circle) <= _LONGEST_CIRCLE:
            circle[url] = hops[url]
            url = hops[url].target
        if url != target or row.url not in circle:
            return None
        ids = {hop.url_id for hop in circle.values()}
        if ids & retried or not any(hop.sets_cookie for hop in circle.values()):
            return None
        retried |= ids
        return hops[target].url_id
