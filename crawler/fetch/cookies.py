"""A bounded cookie jar, by RFC 6265."""

import logging
import math
import re
import time
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from crawler.fetch.endpoint import Endpoint
from crawler.fetch.fields import timestamp
from crawler.fetch.names import is_address

log = logging.getLogger("webbase.cookies")

MAX_COOKIE_BYTES = 4096
MAX_PER_DOMAIN = 50
MAX_COOKIES = 10_000

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_MAX_AGE = re.compile(r"-?[0-9]+")


@dataclass(frozen=True, slots=True)
class _Cookie:
    name: str
    value: str = field(repr=False)
    domain: str
    host_only: bool
    path: str
    secure: bool
    expiry: float

    def goes_to(self, endpoint: Endpoint, path: str) -> bool:
        return (
            (not self.host_only or self.domain == endpoint.host)
            and (not self.secure or endpoint.scheme == "https")
            and (path == self.path or path.startswith(self.path.removesuffix("/") + "/"))
        )


class CookieJar:
    def __init__(self) -> None:
        # The domain that set a cookie last comes last, and its cookies are in order of creation.
        self._domains: dict[str, dict[tuple[str, str], _Cookie]] = {}
        self._count = 0

    def cookies_for(self, endpoint: Endpoint, target: str) -> list[tuple[str, str]]:
        if not self._count:
            return []
        path, now = target.partition("?")[0], time.time()
        found = [
            cookie
            for domain in _domains_of(endpoint.host)
            for cookie in self._domains.get(domain, {}).values()
            if cookie.expiry > now and cookie.goes_to(endpoint, path)
        ]
        found.sort(key=lambda cookie: -len(cookie.path))
        if found and log.isEnabledFor(logging.DEBUG):
            log.debug("sending %s to %s", [cookie.name for cookie in found], endpoint.host)
        return [(cookie.name, cookie.value) for cookie in found]

    def receive(self, endpoint: Endpoint, target: str, set_cookie: str) -> None:
        cookie = _parse(set_cookie, endpoint.host, target.partition("?")[0])
        if cookie is None:
            log.debug("ignored a cookie from %s", endpoint.host)
            return
        log.debug("%s set %r for %s", endpoint.host, cookie.name, cookie.domain)
        cookies = self._domains.pop(cookie.domain, {})
        self._count -= len(cookies)
        cookies[cookie.name, cookie.path] = cookie
        now = time.time()
        live = [item for item in cookies.items() if item[1].expiry > now][-MAX_PER_DOMAIN:]
        if live:
            self._domains[cookie.domain] = dict(live)
            self._count += len(live)
        while self._count > MAX_COOKIES:
            self._count -= len(self._domains.pop(next(iter(self._domains))))


def _domains_of(host: str) -> list[str]:
    labels = host.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def _parse(set_cookie: str, host: str, request_path: str) -> _Cookie | None:
    if len(set_cookie) > MAX_COOKIE_BYTES or _CONTROL.search(set_cookie):
        return None
    pair, *parts = set_cookie.split(";")
    name, equals, value = (text.strip(" \t") for text in pair.partition("="))
    if not name or not equals:
        return None
    attributes = {
        key.strip().lower(): text.strip() for key, _, text in (p.partition("=") for p in parts)
    }
    domain = attributes.get("domain", "").removeprefix(".").lower()
    if domain and not _may_share(host, domain):
        if domain != host:
            return None
        domain = ""
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = request_path.rpartition("/")[0] or "/"
    secure = "secure" in attributes
    return _Cookie(name, value, domain or host, not domain, path, secure, _expiry(attributes))


def _expiry(attributes: dict[str, str]) -> float:
    if _MAX_AGE.fullmatch(attributes.get("max-age", "")):
        return time.time() + float(attributes["max-age"])
    expires = timestamp(attributes.get("expires", ""))
    return math.inf if expires is None else expires


def _may_share(host: str, domain: str) -> bool:
    """Whether a host may set a cookie for all hosts of a domain."""
    if is_address(host) or domain not in _domains_of(host):
        return False
    return bool(_public_suffixes().is_private(domain))


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
