"""One request, from a job to what is to be written down."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from crawler.extract.robots import header_directives
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Answer, Failed, FetchResult, Refused, Request
from crawler.loop.queue import Job
from crawler.policy import soft404
from crawler.policy.visits import Body, Gone, Redirect, Result, Trouble, Unchanged, Visit
from crawler.state.homes import Home
from crawler.state.sitemaps import Entries, SitemapVisit
from crawler.workers.pool import Workers
from crawler.workers.tasks import Task
from webbase import urls
from webbase.cache import Cache
from webbase.records import HEADER_NOFOLLOW, HEADER_NOINDEX, Page, Sitemap, utcnow

_SITEMAP_BYTES = 50 << 20
_REDIRECTS_REMEMBERED = 10_000


class ProbeVisit(NamedTuple):
    start_id: int
    template: str | None


def is_passing(code: int) -> bool:
    return code in (408, 429) or not 200 <= code < 500


def probe_url(home: Home) -> str:
    return f"{home.start.base}{soft404.PROBE}{os.urandom(6).hex()}"


def request_for(url: str, job: Job, on_send: Callable[[], None] | None = None) -> Request:
    rules = job.rules
    return Request(
        url,
        rules.agent,
        rules.timeout,
        rules.size_limit,
        named_by_user=(job.home.start.url, *rules.include, *rules.sitemap),
        on_send=on_send,
    )


class _Gates:
    """Redirects that lead back to their start once they have set a cookie."""

    def __init__(self) -> None:
        self._redirects: dict[str, tuple[int, str, bool]] = {}
        """Of this run: the row's id, its target, and whether it set a cookie."""
        self._retried: set[int] = set()

    def opened(self, row: Page | Sitemap, target: str, has_cookie: bool) -> int | None:
        """The row to ask once more, if this redirect closes a circle that set a cookie."""
        redirects = self._redirects
        if len(redirects) > _REDIRECTS_REMEMBERED:
            del redirects[next(iter(redirects))]
        redirects[row.url] = (row.url_id, target, has_cookie)
        circle: list[str] = []
        url = target
        while url in redirects and url not in circle and len(circle) <= 10:
            circle.append(url)
            url = redirects[url][1]
        if url != target or row.url not in circle or not any(redirects[u][2] for u in circle):
            return None
        ids = {redirects[url][0] for url in circle}
        if ids & self._retried:
            return None
        self._retried |= ids
        return redirects[target][0]


class Visitor:
    def __init__(self, fetcher: Fetcher, workers: Workers, cache: Cache) -> None:
        self.fetcher, self._workers, self._cache = fetcher, workers, cache
        self._page_gates, self._sitemap_gates = _Gates(), _Gates()

    async def prepare(self, job: Job, on_send: Callable[[], None]) -> Request:
        row, request = job.row, request_for(job.row.url, job, on_send)
        if isinstance(row, Sitemap):
            validators = {"etag": row.etag, "last_modified": row.last_modified}
            return replace(request, size_limit=_SITEMAP_BYTES, **validators)  # type: ignore[arg-type]
        if row.is_document and row.cache_file and await self._holds(row.cache_file):
            etag, last_modified = row.etag, row.last_modified
        else:
            etag = last_modified = None
            self._workers.warm()
        return replace(request, accepts=job.rules.accepts, etag=etag, last_modified=last_modified)

    async def _holds(self, name: str) -> bool:
        if self._cache.is_remote:
            return await asyncio.to_thread(self._cache.holds, name)
        return self._cache.holds(name)

    async def page(self, page: Page, job: Job, request: Request, answer: FetchResult) -> Visit:
        at, again, cookies = utcnow(), None, tuple[str, ...]()
        result: Result
        if isinstance(answer, Answer):
            result = await self._judge(page, job, request, answer)
            cookies = tuple(
                each.partition("=")[0].strip()[:255]
                for each in answer.set_cookies[:20]
                if "=" in each
            )
            if isinstance(result, Redirect):
                again = self._page_gates.opened(page, result.target, bool(answer.set_cookies))
        else:
            result = answer
        return Visit(page.url_id, page.server_id, at, result, again=again, cookie_names=cookies)

    async def _judge(self, page: Page, job: Job, request: Request, answer: Answer) -> Result:
        code, recipe = answer.code, job.rules.recipe
        if is_passing(code):
            return Trouble(code)
        if code == 304:
            if not (request.etag or request.last_modified):
                return Trouble(code, "unasked_304")
            if page.recipe == job.home.stored.recipe.number:
                return Unchanged()
            reading = await self._workers.perform(reread_task(page, job.home))
            return Unchanged(reading, copy_lost=reading is None)
        if code >= 400:
            return Gone(code)
        if code >= 300:
            if answer.location is None or len(answer.location) > 2 * urls.MAX_BYTES:
                return Gone(code, "no_location")
            target = recipe.clean(answer.location)
            # A server that keeps its session in the URL would otherwise be a loop.
            is_loop = target == page.url and not answer.set_cookies
            return Redirect(code, answer.location if is_loop else target)
        content_type, recipe = (answer.content_type or "text/plain")[:255], job.home.stored.recipe
        read_as = (True, recipe.number, content_type, answer.charset)
        is_current = read_as == (page.is_document, page.recipe, page.content_type, page.charset)
        known = page.cache_file if is_current else None
        task = Task(page.url, content_type, answer.charset, recipe, answer.body, known)
        reading = await self._workers.perform(task)
        noindex, nofollow = header_directives(answer.robots_tags, job.rules.robot)
        marks = HEADER_NOINDEX * noindex | HEADER_NOFOLLOW * nofollow
        return Body(
            code, content_type, answer.charset, answer.etag, answer.last_modified, marks, reading
        )

    async def sitemap(self, row: Sitemap, answer: FetchResult) -> SitemapVisit:
        from crawler.extract.sitemap import parse_sitemap

        if isinstance(answer, Failed | Refused):
            cause = answer.cause if isinstance(answer, Failed) else "too_big"
            return SitemapVisit(row.url_id, cause, None)
        if is_passing(answer.code) or answer.code == 304:
            return SitemapVisit(row.url_id, str(answer.code), None)
        if answer.location:
            again = self._sitemap_gates.opened(row, answer.location, bool(answer.set_cookies))
            moved: Entries | None = {(True, answer.location): None}
            if answer.location == row.url:
                moved = None
            return SitemapVisit(row.url_id, str(answer.code), moved, again=again)
        if answer.code >= 300:
            return SitemapVisit(row.url_id, str(answer.code), {})
        found = await asyncio.to_thread(parse_sitemap, row.url, answer.body)
        entries: Entries = {(False, entry.url): entry.lastmod for entry in found.pages}
        entries |= {(True, entry.url): None for entry in found.sitemaps}
        if found.problem and not entries:
            return SitemapVisit(row.url_id, found.problem, None)
        status = found.problem or str(answer.code)
        return SitemapVisit(row.url_id, status, entries, answer.etag, answer.last_modified)

    async def probe(self, home: Home, url: str, answer: FetchResult) -> ProbeVisit:
        if isinstance(answer, Failed) or is_passing(answer.code):
            return ProbeVisit(home.id, home.start.soft_404)
        if not isinstance(answer, Answer) or answer.code != 200:
            return ProbeVisit(home.id, None)
        content_type, recipe = answer.content_type or "text/plain", home.stored.recipe
        task = Task(url, content_type, answer.charset, recipe, answer.body, is_probe=True)
        return ProbeVisit(home.id, await self._workers.perform(task))


def reread_task(page: Page, home: Home) -> Task:
    content_type = page.content_type or "text/plain"
    return Task(page.url, content_type, page.charset, home.stored.recipe, None, page.cache_file)
