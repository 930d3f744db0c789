"""Cookies, in one jar for each site, under the limits that a long crawl needs.

Only those of a login or a home page are kept. A crawler follows every link, so with any others one
`?lang=cy` would decide what all later pages say. Those of a redirect go along its chain.
"""

import logging
import re
from collections.abc import Container, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from crawler.fetch.http.header_parsing import CONTROL
from crawler.fetch.messages import Answer, Refused, Request
from crawler.fetch.network.dns import is_address
from crawler.fetch.network.endpoint import endpoint_of
from webbase import urls

if TYPE_CHECKING:
    from crawler.fetch.http.site_cookies import SiteCookies

log = logging.getLogger("webbase.cookies")

MAX_COOKIE_BYTES = 4096
MAX_HEADER_BYTES = 6000
"""nginx and Apache refuse a header line of over 8 KiB, and Tomcat a whole head of that size."""
_MOST_IN_AN_ANSWER = 500
MAX_COOKIES = 10_000
_MAX_REDIRECTS = 10_000
_MAX_HOPS = 10
_MAX_CHAINS = 1000
_MOST_IN_A_CHAIN = 20


class _Cookie(NamedTuple):
    url: str
    """The URL that set the cookie."""
    name: str
    value: str
    attributes: list[str]


class CookieJar:
    """Decides which of the cookies that servers set are kept, and which a request carries."""

    def __init__(self) -> None:
        self._sites: dict[str, SiteCookies] = {}
        """The site that set a cookie last comes last."""
        self._count = 0
        self._redirects: dict[str, str] = {}
        self._chains: dict[str, list[_Cookie]] = {}
        """The cookies that were set on the way to each target of a redirect."""

    def cookies_for(self, request: Request, configured: Mapping[str, str]) -> list[tuple[str, str]]:
        """Names and values to send. If they are too many, the oldest ordinary ones stay behind."""
        site = self._sites.get(_site_of(request.url)) if self._sites else None
        sources = site.sources if site else {}
        spare = [n for n, each in sources.items() if not each.is_login and n not in configured]
        barred = {n for n in spare if not (request.keeps_cookies or sources[n].opens_gate)}
        of_chain = self._of_chain(request.url)
        barred.update(name for name, _ in of_chain)
        spare += [name for name, _ in of_chain]
        kept = site.for_url(request.url) if site else []
        found = [(name, value) for name, value in kept if name not in barred] + of_chain
        # A server that renews a configured cookie expects the new value.
        found += [(name, value) for name, value in configured.items() if name not in dict(found)]
        for oldest in spare:
            if sum(len(f"{name}={value}; ") for name, value in found) <= MAX_HEADER_BYTES:
                break
            found = [(name, value) for name, value in found if name != oldest]
        if found:
            log.debug("sending %s to %s", list(dict(found)), endpoint_of(request.url).host)
        return found

    def receive(
        self, request: Request, answer: Answer | Refused, configured: Container[str]
    ) -> None:
        passing = []
        for cookie in _set_by(request.url, answer):
            is_of_home_page = request.is_for_home_page and request.keeps_cookies
            if request.login or is_of_home_page or self._is_renewal(cookie, configured):
                self._keep(cookie, is_login=request.login is not None)
            else:
                passing.append(cookie)
        if isinstance(answer, Answer) and answer.location:
            self._pass_on(request.url, answer.location, passing)

    def _is_renewal(self, cookie: _Cookie, configured: Container[str]) -> bool:
        """Any page may renew a session. A value that the URL spells out is a link's choice."""
        site = self._sites.get(_site_of(cookie.url))
        source = site.sources.get(cookie.name) if site else None
        is_ours = cookie.name in configured or (source is not None and source.is_login)
        words = re.split("[/?&;=]", urls.split(cookie.url)[2])
        return is_ours and not (cookie.value and cookie.value in words)

    def _pass_on(self, url: str, target: str, cookies: list[_Cookie]) -> None:
        """A chain that comes back to its start is a gate, which every page may have to pass."""
        self._redirects[url] = target
        cookies = [*self._chains.get(url, ()), *cookies][-_MOST_IN_A_CHAIN:]
        if self._is_in_circle(url):
            self._chains.pop(url, None)
            for cookie in cookies:
                self._keep(cookie, opens_gate=True)
        elif cookies:
            self._chains[target] = cookies
        for known, most in ((self._redirects, _MAX_REDIRECTS), (self._chains, _MAX_CHAINS)):
            if len(known) > most:
                del known[next(iter(known))]

    def _is_in_circle(self, start: str) -> bool:
        url = start
        for _ in range(_MAX_HOPS):
            url = self._redirects.get(url, "")
            if url == start:
                return True
        return False

    def _of_chain(self, url: str) -> list[tuple[str, str]]:
        if url not in self._chains:
            return []
        site = _new_site()
        for cookie in self._chains[url]:
            if _site_of(cookie.url) == _site_of(url):
                site.take(*cookie)
        return site.for_url(url)

    def _keep(self, cookie: _Cookie, *, is_login: bool = False, opens_gate: bool = False) -> None:
        key = _site_of(cookie.url)
        known = self._sites.pop(key, None)
        self._count -= known.size if known else 0
        site = self._sites[key] = known or _new_site()
        source = site.take(*cookie)
        source.is_login |= is_login
        source.opens_gate |= opens_gate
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


def _set_by(url: str, answer: Answer | Refused) -> Iterator[_Cookie]:
    for text in answer.header_values("set-cookie")[-_MOST_IN_AN_ANSWER:]:
        pair, *attributes = (part.strip(" \t") for part in text.split(";"))
        name, equals, value = (part.strip(" \t") for part in pair.partition("="))
        if name and equals and len(text) <= MAX_COOKIE_BYTES and not CONTROL.search(text):
            log.debug("%s set %r", endpoint_of(url).host, name)
            yield _Cookie(url, name, value, attributes)


def _new_site() -> "SiteCookies":
    # httpx is slow to import, and many sites set no cookie.
    from crawler.fetch.http.site_cookies import SiteCookies

    return SiteCookies()


def _site_of(url: str) -> str:
    """The widest domain for which a URL's host may set a cookie."""
    host = endpoint_of(url).host
    return host if is_address(host) else _public_suffixes().privatesuffix(host) or host


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
