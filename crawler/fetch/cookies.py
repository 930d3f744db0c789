"""Cookies, in one jar for each site, under the limits that a long crawl needs."""

import logging
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from crawler.fetch.endpoint import endpoint_of
from crawler.fetch.head import CONTROL
from crawler.fetch.messages import Answer, Refused, Request
from crawler.fetch.names import is_address

if TYPE_CHECKING:
    from crawler.fetch.site_cookies import SiteCookies, Source

log = logging.getLogger("webbase.cookies")

MAX_COOKIE_BYTES = 4096
MAX_HEADER_BYTES = 6000
"""nginx and Apache refuse a header line of over 8 KiB, and Tomcat a whole head of that size."""
_MOST_IN_AN_ANSWER = 500
MAX_COOKIES = 10_000
_MAX_REDIRECTS = 10_000
_MAX_CHAIN = 10


class CookieJar:
    def __init__(self) -> None:
        self._sites: dict[str, SiteCookies] = {}
        """The site that set a cookie last comes last."""
        self._count = 0
        self._redirects: dict[str, str] = {}

    def cookies_for(self, request: Request, configured: Mapping[str, str]) -> list[tuple[str, str]]:
        """Names and values to send. If they are too many, the oldest ordinary ones stay behind."""
        site = self._sites.get(_site_of(request.url)) if self._sites else None
        if site is None:
            return list(configured.items())
        found = site.for_url(request.url)
        # A server that renews a configured cookie expects the new value.
        found += [(name, value) for name, value in configured.items() if name not in dict(found)]
        spare = [n for n, each in site.sources.items() if not each.is_login and n not in configured]
        barred = {name for name in spare if not self._allows(request, site.sources[name])}
        found = [(name, value) for name, value in found if name not in barred]
        for oldest in spare:
            if sum(len(f"{name}={value}; ") for name, value in found) <= MAX_HEADER_BYTES:
                break
            found = [(name, value) for name, value in found if name != oldest]
        log.debug("sending %s to %s", [name for name, _ in found], endpoint_of(request.url).host)
        return found

    def receive(self, request: Request, answer: Answer | Refused) -> None:
        location = answer.location if isinstance(answer, Answer) else None
        if location and not request.keeps_cookies:
            self._redirects[request.url] = location
            if len(self._redirects) > _MAX_REDIRECTS:
                del self._redirects[next(iter(self._redirects))]
        texts = [text for name, text in answer.headers if name.lower() == "set-cookie"]
        if not texts:
            return
        # httpx is slow to import, and many sites set no cookie.
        from crawler.fetch.site_cookies import SiteCookies

        key = _site_of(request.url)
        known = self._sites.pop(key, None)
        self._count -= known.size if known else 0
        site = self._sites[key] = known or SiteCookies()
        for text in texts[-_MOST_IN_AN_ANSWER:]:
            pair, *attributes = (part.strip(" \t") for part in text.split(";"))
            name, equals, value = (part.strip(" \t") for part in pair.partition("="))
            if not (name and equals) or len(text) > MAX_COOKIE_BYTES or CONTROL.search(text):
                continue
            log.debug("%s set %r", endpoint_of(request.url).host, name)
            source = site.take(request.url, name, value, attributes)
            source.is_login |= request.login is not None
            if location:
                source.redirecting_url = request.url
        site.trim()
        self._count += site.size
        if self._count > MAX_COOKIES:
            self._make_room()

    def _make_room(self) -> None:
        for key, site in list(self._sites.items()):
            if self._count <= MAX_COOKIES:
                break
            if not any(source.is_login for source in site.sources.values()):
                self._count -= self._sites.pop(key).size

    def _allows(self, request: Request, source: "Source") -> bool:
        """Without `keeps_cookies`, a redirect's cookie goes along its chain and no further.

        A chain that comes back to its start is a gate, though, which every page may have to pass.
        """
        if request.keeps_cookies:
            return True
        url = source.redirecting_url
        for _ in range(_MAX_CHAIN):
            if url not in self._redirects:
                break
            url = self._redirects[url]
            if url in (request.url, source.redirecting_url):
                return True
        return False


def _site_of(url: str) -> str:
    """The widest domain for which a URL's host may set a cookie."""
    host = endpoint_of(url).host
    return host if is_address(host) else _public_suffixes().privatesuffix(host) or host


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
