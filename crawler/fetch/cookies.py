"""httpx's cookies, in one jar for each site, under the limits that a long crawl needs."""

import logging
import re
import string
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from http import cookiejar
from typing import Any
from urllib.parse import quote, unquote

import httpx

from crawler.fetch.endpoint import endpoint_of
from crawler.fetch.head import CONTROL
from crawler.fetch.messages import Answer, Refused, Request
from crawler.fetch.names import is_address

log = logging.getLogger("webbase.cookies")
# The jar drops a cookie whose date it cannot read, and would also print a traceback.
warnings.filterwarnings("ignore", "http.cookiejar bug")

MAX_COOKIE_BYTES = 4096
MAX_HEADER_BYTES = 6000
"""nginx and Apache refuse a header line of over 8 KiB, and Tomcat a whole head of that size."""
MAX_NAMES_PER_SITE = 50
MAX_PER_SITE = 500
MAX_COOKIES = 10_000
_MAX_REDIRECTS = 10_000
_MAX_CHAIN = 10

# Browsers pass over any other attribute, where the jar might refuse the whole cookie.
_ATTRIBUTE = re.compile(r"secure|max-age *= *-?\d+|path *= */.*|(?:domain|expires) *=.+", re.I)
_UNESCAPED = " " + string.punctuation.replace("%", "")


class _Policy(cookiejar.DefaultCookiePolicy):
    def set_ok(self, cookie: cookiejar.Cookie, request: Any) -> bool:
        if cookie.domain == f".{request.host}" and "." not in request.host:
            # The jar files a name without dots under `.local`, and would never send this one.
            cookie.domain, cookie.domain_specified = f"{request.host}.local", False
        return super().set_ok(cookie, request)


@dataclass(slots=True)
class _Source:
    """How the cookies of one name came to be set."""

    is_login: bool = False
    redirecting_url: str = ""


class _Site:
    def __init__(self) -> None:
        self.cookies = httpx.Cookies()
        self.sources: dict[str, _Source] = {}
        """By name, the least recently set first."""
        self.trim()

    def trim(self) -> None:
        kept = list(self.cookies.jar)
        for name in [name for name, source in self.sources.items() if not source.is_login]:
            if len(self.sources) <= MAX_NAMES_PER_SITE and len(kept) <= MAX_PER_SITE:
                break
            del self.sources[name]
            kept = [cookie for cookie in kept if unquote(cookie.name, "latin-1") != name]
        # A new jar, since an old one searches every path that it has ever held.
        policy = _Policy(strict_ns_domain=_Policy.DomainStrictNonDomain)
        self.cookies.jar = cookiejar.CookieJar(policy)
        self.size = max(len(kept), 1)  # an empty jar takes room too
        for cookie in kept:
            self.cookies.jar.set_cookie(cookie)


class CookieJar:
    def __init__(self) -> None:
        self._sites: dict[str, _Site] = {}
        """The site that set a cookie last comes last."""
        self._count = 0
        self._redirects: dict[str, str] = {}

    def cookies_for(self, request: Request, configured: Mapping[str, str]) -> list[tuple[str, str]]:
        """Names and values to send. If they are too many, the oldest ordinary ones stay behind."""
        site = self._sites.get(_site_of(request.url)) if self._sites else None
        if site is None:
            return list(configured.items())
        outgoing = _as_httpx(request.url)
        site.cookies.set_cookie_header(outgoing)
        header = unquote(outgoing.headers.get("cookie", ""), "latin-1")
        found = re.findall(r"([^=]+)=([^;]*)(?:; )?", header)
        # A server that renews a configured cookie expects the new value.
        found += [(name, value) for name, value in configured.items() if name not in dict(found)]
        spare = [n for n, each in site.sources.items() if not each.is_login and n not in configured]
        barred = {name for name in spare if not self._allows(request, site.sources[name])}
        found = [(name, value) for name, value in found if name not in barred]
        for oldest in spare:
            if sum(len(f"{name}={value}; ") for name, value in found) <= MAX_HEADER_BYTES:
                break
            found = [(name, value) for name, value in found if name != oldest]
        log.debug("sending %s to %s", [name for name, _ in found], outgoing.url.host)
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
        key, asked = _site_of(request.url), _as_httpx(request.url)
        known = self._sites.pop(key, None)
        self._count -= known.size if known else 0
        site = self._sites[key] = known or _Site()
        for text in texts[-MAX_PER_SITE:]:
            pair, *attributes = (part.strip(" \t") for part in text.split(";"))
            name, equals, value = (part.strip(" \t") for part in pair.partition("="))
            if not (name and equals) or len(text) > MAX_COOKIE_BYTES or CONTROL.search(text):
                continue
            log.debug("%s set %r", asked.url.host, name)
            # The jar holds ASCII text, and a value must go back byte for byte.
            parts = [quote(f"{name}={value}", _UNESCAPED, "latin-1")]
            for attribute in filter(_ATTRIBUTE.fullmatch, attributes):
                parts.append(quote(attribute, _UNESCAPED + "%", "latin-1"))
            headers = {"Set-Cookie": "; ".join(parts)}
            site.cookies.extract_cookies(httpx.Response(200, headers=headers, request=asked))
            source = site.sources[name] = site.sources.pop(name, _Source())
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

    def _allows(self, request: Request, source: _Source) -> bool:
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


def _as_httpx(url: str) -> httpx.Request:
    endpoint = endpoint_of(url)
    without_port = url.partition("?")[0].replace(endpoint.authority, endpoint.host_in_url, 1)
    return httpx.Request("GET", without_port)


def _site_of(url: str) -> str:
    """The widest domain for which a URL's host may set a cookie."""
    host = endpoint_of(url).host
    return host if is_address(host) else _public_suffixes().privatesuffix(host) or host


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
