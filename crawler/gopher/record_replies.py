"""Fills the report from the replies that the crawl asks for."""

import asyncio
from dataclasses import replace
from urllib.parse import unquote_to_bytes

from crawler.extract.detect.encoding import decode
from crawler.extract.gophermap import parse_menu
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Failed, Refused, Request
from crawler.fetch.network.endpoint import endpoint_of
from crawler.gateway.middleware_base import Exchange, RequestMiddleware
from crawler.gopher.findings import Report
from crawler.policy.scope import trap
from webbase import urls

_KINDS = {"1": "menu", "0": "text", "h": "text", "9": "binary", "5": "binary"}
_KINDS |= {"I": "image", "g": "image"}
_CHECKS_AT_ONCE = 32


def selector_of(url: str) -> str:
    return unquote_to_bytes(urls.split(url)[2][2:]).decode(errors="backslashreplace")


def _kind(url: str) -> str:
    return _KINDS[urls.split(url)[2][1:2] or "1"]


class GopherMiddleware(RequestMiddleware):
    """Puts the crawl's limits on each request, and notes each reply in the report."""

    def __init__(self, root: str, max_file_size: int, download_timeout: float, keep: bool) -> None:
        self._root, self._keep = root, keep
        self._max_file_size, self._download_timeout = max_file_size, download_timeout
        self._report = Report()
        self._items = {root: False}
        """Each URL that a menu lists on this server, and whether it was requested."""
        self._checks = asyncio.Semaphore(_CHECKS_AT_ONCE)
        self.files: list[str] = []
        """The URLs of the files that came whole. With `keep` the cache holds them."""

    def is_foreign(self, url: str) -> bool:
        # To the crawl `www.` makes no difference, but here it is another server.
        return not url.startswith(self._root)

    async def exchange(self, request: Request, fetcher: Fetcher) -> Exchange:
        url, kind = request.url, _kind(request.url)
        if kind != "menu":
            request = replace(request, size_limit=self._max_file_size)
        result = await fetcher.fetch(replace(request, total_seconds=self._download_timeout))
        self._items[url] = True
        if isinstance(result, Failed):
            self._report.errors[selector_of(url)] = result.cause
            # While the server takes connections, bad items are no reason to skip the others.
            return Exchange(result, tells_of_server=result.cause in ("dns", "connect", "proxy"))
        if isinstance(result, Refused) or result.code != 200:
            cause = "too_large" if isinstance(result, Refused) else "not_found"
            self._report.errors[selector_of(url)] = cause
            return Exchange(result)
        if kind == "menu":
            await self._read_menu(result.body, fetcher, request)
            return Exchange(result)
        self._measure(kind, result.body)
        self.files.append(url)
        # Only menus lead on, and a file is cached only if it is to be saved.
        return Exchange(result if self._keep else replace(result, body=b""), leads_to=())

    def _measure(self, kind: str, body: bytes) -> None:
        sizes, size = self._report.sizes, len(body)
        if kind == "text" and (kind not in sizes or size < sizes[kind][0]):
            self._report.smallest_text = decode(body, None).text
        smallest, largest = sizes.get(kind, (size, size))
        sizes[kind] = min(smallest, size), max(largest, size)

    async def _read_menu(self, body: bytes, fetcher: Fetcher, request: Request) -> None:
        menu = await asyncio.to_thread(parse_menu, body)
        self._report.malformed += menu.malformed
        known, others = self._report.external_servers, {}
        for item in menu.items:
            if item.url is None or item.is_web_link:
                continue
            if self.is_foreign(item.url):
                if (server := endpoint_of(item.url).host_and_port) not in known:
                    others[server] = item.url
            elif item.requested:
                self._items.setdefault(item.url, False)

        async def is_up(url: str) -> bool:
            check = replace(request, url=url, named_by_user=(self._root,))
            async with self._checks:
                return await fetcher.is_reachable(check)

        states = await asyncio.gather(*map(is_up, others.values()))
        known.update(zip(others, states, strict=True))

    def finish(self) -> Report:
        report = self._report
        # URLs of two types, such as text and HTML, may share a selector.
        for kind, selector in dict.fromkeys((_kind(url), selector_of(url)) for url in self._items):
            report.selectors_of(kind).append(selector)
        for url, was_requested in self._items.items():
            if not was_requested:
                report.errors[selector_of(url)] = "trap" if trap(url, 0) else "not_requested"
        return report
