"""Redirects that lead back to their start once they have set a cookie."""

from typing import NamedTuple

from webbase.records import Page, Sitemap

_REMEMBERED = 10_000
_LONGEST_CIRCLE = 10


class _Hop(NamedTuple):
    url_id: int
    target: str
    sets_cookie: bool


class CookieGates:
    """Remembers a run's redirects, to tell such a gate from an endless circle."""

    def __init__(self) -> None:
        self._hops: dict[str, _Hop] = {}
        self._retried: set[int] = set()

    def opened(self, row: Page | Sitemap, target: str, sets_cookie: bool) -> int | None:
        """The row to ask once more, if this redirect closes a circle that set a cookie."""
        hops = self._hops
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
        if ids & self._retried or not any(hop.sets_cookie for hop in circle.values()):
            return None
        self._retried |= ids
        return hops[target].url_id
