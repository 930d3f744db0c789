"""What gromit adds to each request, and what it notes of each answer."""

import asyncio
import datetime as dt
import re
import time
from dataclasses import dataclass, field, replace
from typing import TextIO

from crawler.extract.detect.mime_types import HTML
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Answer, Failed, FetchResult, Refused, Request
from crawler.gateway.middleware_base import Exchange, RequestMiddleware
from crawler.mirror.settings import MirrorSettings
from crawler.policy.visit_results import is_transient
from crawler.reports.safe_output import printable
from crawler.workspace import Workspace
from webbase import WebbaseError, urls
from webbase.cache import file_name
from webbase.db.transaction import Tx
from webbase.pages import pages
from webbase.records import utcnow
from webbase.registry import servers
from webbase.reports.cached_pages import CachedBody

_REFRESH = re.compile(rb"""=\s*+["']?\s*+refresh""", re.I)
_AT_ONCE = re.compile(rb"""content\s*+=\s*+["']?\s*+(?=[01.])0*+1?(?![0-9])""", re.I)


class GaveUp(WebbaseError):
    """There were `--max_consec_errors` errors in a row."""


@dataclass
class Memory:
    """What one command has learnt of servers. It outlasts the settings of its URLs."""

    clocks: dict[str, dt.timedelta | None] = field(default_factory=dict)
    """By host: how far its time of day is ahead of ours. None if it told none."""
    asked_at: dict[str, dt.datetime] = field(default_factory=dict)
    """By server: a time no earlier than the last page request."""

    def tell(self, tx: Tx) -> None:
        """Have the delay hold in a state that did not see these requests, as under another -to."""
        for server in servers.load(tx, servers.assign(tx, self.asked_at).values()).values():
            asked_at = self.asked_at[server.name]
            if server.last_request_at is None or server.last_request_at < asked_at:
                servers.save(tx, [server._replace(last_request_at=asked_at)])


class MirrorMiddleware(RequestMiddleware):
    """Applies gromit's settings to the requests of one download, and logs each answer."""

    def __init__(self, settings: MirrorSettings, memory: Memory, workspace: Workspace) -> None:
        self._settings, self._memory, self._workspace = settings, memory, workspace
        self.log: TextIO | None = None
        self.last_error = ""
        self._errors_in_a_row = 0
        self._kept: dict[str, tuple[str, str, str | None]] = {}
        """The cache file, type and charset of each page that the engine may take for a redirect."""

    def note(self, line: str) -> None:
        if self.log:
            print(time.strftime("%Y-%m-%d %H:%M:%S"), printable(line), file=self.log, flush=True)

    def refreshing_pages(self) -> list[CachedBody]:
        """The pages that refresh at once: redirects to the engine, but files of their sites."""
        kept = self._kept.copy()
        found = self._workspace.base.db.read(pages.find, kept).values()
        moved = (page for page in found if page.redirect_id is not None)
        return [CachedBody(page.url_id, page.url, *kept[page.url], utcnow()) for page in moved]

    async def clock_offset(self, request: Request, fetcher: Fetcher) -> dt.timedelta | None:
        clocks, host = self._memory.clocks, urls.hostname(request.url)
        if host not in clocks:
            clocks[host] = await super().clock_offset(request, fetcher)
        return clocks[host]

    async def exchange(self, request: Request, fetcher: Fetcher) -> Exchange:
        settings, is_page = self._settings, not request.url.endswith("/robots.txt")
        self._check()
        if settings.sender:
            request = replace(request, headers={**request.headers, "From": settings.sender})
        if settings.force_cache:
            request = replace(request, etag=None, last_modified=None)
        result = await fetcher.fetch(request)
        if is_page:
            self._memory.asked_at[urls.server(request.url)] = utcnow()
        line = f"{request.url} {_describe(result)}"
        self.note(line)
        if isinstance(result, Failed) or is_transient(result.code):
            self._errors_in_a_row += 1
            self.last_error = line
            self._check()
        elif is_page:
            self._errors_in_a_row = 0
        if isinstance(result, Answer) and _may_refresh_at_once(result):
            await asyncio.to_thread(self._keep, request.url, result)
        return Exchange(result)

    def _keep(self, url: str, answer: Answer) -> None:
        # Under the URL's own name, the engine would delete it.
        name = file_name(f"refresh {url}", answer.body)
        self._workspace.base.cache.store(name, answer.body)
        self._kept[url] = name, answer.content_type or "", answer.charset

    def _check(self) -> None:
        most = self._settings.max_consec_errors
        if self._errors_in_a_row >= most:
            raise GaveUp(
                f"gave up after {most} errors in a row (--max_consec_errors);"
                f" the last was {self.last_error}"
            )


def _may_refresh_at_once(answer: Answer) -> bool:
    is_page = answer.code < 300 and answer.content_type in HTML
    return is_page and bool(_REFRESH.search(answer.body) and _AT_ONCE.search(answer.body))


def _describe(result: FetchResult) -> str:
    if isinstance(result, Failed):
        return f"failed ({result.cause}): {result.detail}"
    if isinstance(result, Refused):
        return f"{result.code}, skipped for its {result.reason}"
    return str(result.code)
