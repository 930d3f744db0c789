"""The cookies of one site, in httpx's jar."""

import re
import string
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from http import cookiejar
from typing import Any
from urllib.parse import quote, unquote

import httpx

from crawler.fetch.failure import FetchError
from crawler.fetch.network.endpoint import endpoint_of

# The jar drops a cookie whose date it cannot read, and would also print a traceback.
warnings.filterwarnings("ignore", "http.cookiejar bug")

MAX_NAMES = 50
MAX_COOKIES = 500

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
class Provenance:
    """How the cookies of one name came to be set."""

    is_login: bool = False
    opens_gate: bool = False


class SiteCookies:
    """Stores one site's cookies, and remembers how each name came to be set."""

    def __init__(self) -> None:
        self._cookies = httpx.Cookies()
        self.sources: dict[str, Provenance] = {}
        """How each name came to be set. The one that was set longest ago comes first."""
        self.trim()

    def for_url(self, url: str) -> list[tuple[str, str]]:
        outgoing = _as_httpx(url)
        self._cookies.set_cookie_header(outgoing)
        header = unquote(outgoing.headers.get("cookie", ""), "latin-1")
        return re.findall(r"([^=]+)=([^;]*)(?:; )?", header)

    def take(self, url: str, name: str, value: str, attributes: Iterable[str]) -> Provenance:
        """Keep a cookie that this URL has set. Returns what is known of those of its name."""
        # The jar holds ASCII text, and a value must go back byte for byte.
        parts = [quote(f"{name}={value}", _UNESCAPED, "latin-1")]
        for attribute in filter(_ATTRIBUTE.fullmatch, attributes):
            parts.append(quote(attribute, _UNESCAPED + "%", "latin-1"))
        headers = {"Set-Cookie": "; ".join(parts)}
        self._cookies.extract_cookies(httpx.Response(200, headers=headers, request=_as_httpx(url)))
        source = self.sources[name] = self.sources.pop(name, Provenance())
        return source

    def trim(self) -> None:
        kept = list(self._cookies.jar)
        for name in [name for name, source in self.sources.items() if not source.is_login]:
            if len(self.sources) <= MAX_NAMES and len(kept) <= MAX_COOKIES:
                break
            del self.sources[name]
            kept = [cookie for cookie in kept if unquote(cookie.name, "latin-1") != name]
        # A new jar, since an old one searches every path that it has ever held.
        policy = _Policy(strict_ns_domain=_Policy.DomainStrictNonDomain)
        self._cookies.jar = cookiejar.CookieJar(policy)
        self.size = max(len(kept), 1)  # an empty jar takes room too
        for cookie in kept:
            self._cookies.jar.set_cookie(cookie)


def _as_httpx(url: str) -> httpx.Request:
    endpoint = endpoint_of(url)
    without_port = url.partition("?")[0].replace(endpoint.authority, endpoint.host_in_url, 1)
    return httpx_request("GET", without_port)


def httpx_request(method: str, url: str) -> httpx.Request:
    try:
        return httpx.Request(method, url)
    except httpx.InvalidURL:
        raise FetchError("bad_url", "the URL is not valid") from None
