"""One visit, from a job and its turn to what is to be written down."""

import asyncio
from collections.abc import Sized
from dataclasses import replace
from typing import NamedTuple

from crawler.fetch.messages import Answer, Failed, Refused, Request
from crawler.gateway.gateway import Gateway
from crawler.gateway.middleware_base import Exchange
from crawler.gateway.throttle import Throttle, Turn
from crawler.policy.timing import validators
from crawler.policy.timing.validators import Validators
from crawler.policy.visit_results import (
    Banned,
    Body,
    Entries,
    ProbeVisit,
    Redirect,
    Rendered,
    Result,
    SitemapVisit,
    Trouble,
    Unchanged,
    Visit,
    is_refusal,
    is_transient,
)
from crawler.visit import status_codes
from crawler.visit.soft404_probe_queue import Probes
from crawler.work.in_process_state import CrawlState
from crawler.work.pending_job import Job
from crawler.workers.tasks import ReadBody, ReaderFailure, Reread
from webbase.records import Lastmod, Page, Reason, Sitemap, utcnow

_SITEMAP_BYTES = 50 << 20


class Fetched(NamedTuple):
    """A page's body or its 304, with what is needed to read it."""

    page: Page
    job: Job
    turn: Turn
    answer: Answer
    was_conditional: bool
    links: tuple[str, ...] | None
    """See `Exchange.leads_to`."""


def unrequested(job: Job, why: Banned | Failed) -> Visit | SitemapVisit:
    """What is recorded of a job for which no request was made."""
    row = job.row
    if isinstance(row, Page):
        return Visit(row.url_id, row.server_id, utcnow(), why, requested=False)
    if isinstance(why, Failed):
        return SitemapVisit(row.url_id, why.cause, None)
    return SitemapVisit(row.url_id, "robots", {})


class Visitor:
    """Does the visits of a run. Each ends its turn with the answer, and reads the body after.

    A feature that loads pages in another way overrides the public methods.
    """

    def __init__(self, crawl: CrawlState, gateway: Gateway, probes: Probes) -> None:
        self._crawl, self._gateway, self._probes = crawl, gateway, probes
        self._workers, self._cache = crawl.workers, crawl.session.base.cache

    async def log_in(self, job: Job, throttle: Throttle) -> None:
        await self._gateway.log_in(job, throttle)

    async def until_ready(self, job: Job, throttle: Throttle, visits: Sized) -> None:
        """Wait until the job may begin beside the visits that are under way on its server."""

    async def close(self) -> None:
        """Free what the visits have used."""

    async def visit(self, job: Job, turn: Turn) -> Visit | SitemapVisit:
        if isinstance(job.row, Sitemap):
            return await self._sitemap(job.row, job, turn)
        return await self._page(job.row, job, turn)

    async def fetch_page(self, page: Page, job: Job, request: Request, turn: Turn) -> Exchange:
        return await self._gateway.fetch(job, request, turn)

    async def read_page(self, fetched: Fetched) -> tuple[Result, Rendered | None]:
        if fetched.answer.code == 200:
            self._probes.note_body(fetched.job)
        return await self._read(fetched), None

    async def not_found_page(
        self, job: Job, turn: Turn, task: ReadBody, answer: Answer
    ) -> str | None:
        """The template of the page that a made-up URL brought. Raises `ReaderFailure`."""
        return await self._workers.perform(task.as_probe())

    async def _page(self, page: Page, job: Job, turn: Turn) -> Visit:
        known = await self._validators(page, job)
        if not any(known):
            self._workers.warm()
        request = replace(
            job.request(page.url),
            accepts=job.rules.accepts,
            etag=known.etag,
            last_modified=known.last_modified,
        )
        exchange = await self.fetch_page(page, job, request, turn)
        answer, at = exchange.answer, utcnow()
        self._crawl.page_requests += 1
        rendered = Rendered(mode) if (mode := job.rules.render_mode) else None
        result: Result | None = status_codes.without_page(page.url, answer, job.rules)
        if not isinstance(answer, Answer):
            return Visit(page.url_id, page.server_id, at, result or answer, rendered=rendered)
        if result is None:
            fetched = Fetched(page, job, turn, answer, any(known), exchange.leads_to)
            result, rendered = await self.read_page(fetched)
        visit = Visit(page.url_id, page.server_id, at, result, rendered=rendered)
        again = self._to_retry(job, result.target, answer) if isinstance(result, Redirect) else None
        return replace(visit, again=again, cookie_names=status_codes.cookie_names(answer))

    def _to_retry(self, job: Job, target: str, redirect: Answer) -> int | None:
        return self._gateway.cookie_redirects.to_retry(job.row, target, bool(redirect.set_cookies))

    def _has_lost_credentials(self, page: Page) -> bool:
        """Whether a private page is now asked for with no credentials.

        It then needs whole answers, since a 304 does not show what a stranger gets.
        """
        return page.private and not self._crawl.session.context.config.has_credentials(page.url)

    async def _validators(self, page: Page, job: Job) -> Validators:
        if self._crawl.plan.options.reload or not (page.is_document and page.cache_file):
            return Validators()
        if page.render != job.rules.render_mode or self._has_lost_credentials(page):
            return Validators()
        if self._cache.is_remote:
            has_copy = await asyncio.to_thread(self._cache.holds, page.cache_file)
        else:
            has_copy = self._cache.holds(page.cache_file)
        return validators.of_page(page, utcnow()) if has_copy else Validators()

    async def _read(self, fetched: Fetched, built: bytes | None = None) -> Result:
        """Read the answer's body, or in its place the HTML that was built from it."""
        try:
            if fetched.answer.code != 304 or built:
                return await self._body(fetched, built)
            if not fetched.was_conditional:
                return Trouble(304, "unasked_304")
            return await self._unchanged(fetched.page, fetched.job, fetched.answer)
        except ReaderFailure as failure:
            return Failed(Reason.READER, str(failure))

    async def _unchanged(self, page: Page, job: Job, answer: Answer) -> Unchanged:
        marks = status_codes.header_marks(answer, job.rules.robot) if answer.robots_tags else None
        recipe = job.home.recipe
        if page.recipe == recipe.number(page.content_type):
            return Unchanged(header_marks=marks)
        reading = await self._workers.perform(Reread.of(page, recipe))
        return Unchanged(reading, copy_lost=reading is None, header_marks=marks)

    async def _body(self, fetched: Fetched, built: bytes | None) -> Body:
        page, job, answer, links = fetched.page, fetched.job, fetched.answer, fetched.links
        task = replace(_task(page.url, job, answer), links=links, built=built)
        if answer.code == 304:
            task = replace(task, headers=page.headers)
        is_read_alike = page.is_document and page.recipe == task.recipe.number(page.content_type)
        is_read_alike &= page.render == job.rules.render_mode and not built
        labels = (task.content_type, task.charset, task.headers)
        if is_read_alike and labels == (page.content_type, page.charset, page.headers):
            task = replace(task, known_file=page.cache_file)
        return Body(
            code=200 if answer.code == 304 else answer.code,
            content_type=task.content_type,
            charset=answer.charset,
            etag=answer.etag,
            last_modified=answer.last_modified,
            header_marks=status_codes.header_marks(answer, job.rules.robot) if links is None else 0,
            headers=task.headers,
            reading=await self._workers.perform(task),
        )

    async def _sitemap(self, row: Sitemap, job: Job, turn: Turn) -> SitemapVisit:
        from crawler.extract.site.sitemap import parse_sitemap

        reload = self._crawl.plan.options.reload
        known = Validators() if reload else validators.of_sitemap(row, utcnow())
        request = replace(
            job.request(row.url),
            size_limit=_SITEMAP_BYTES,
            etag=known.etag,
            last_modified=known.last_modified,
        )
        answer = (await self._gateway.fetch(job, request, turn)).answer
        if isinstance(answer, Failed | Refused):
            cause = answer.cause if isinstance(answer, Failed) else "too_big"
            return SitemapVisit(row.url_id, cause, None)
        if answer.is_challenge:
            return SitemapVisit(row.url_id, "challenge", None)
        if is_transient(answer.code) or is_refusal(answer.code) or answer.code == 304:
            return SitemapVisit(row.url_id, str(answer.code), None)
        if answer.location:
            again = self._to_retry(job, answer.location, answer)
            moved: Entries | None = {(True, answer.location): None}
            if answer.location == row.url:
                moved = None
            return SitemapVisit(row.url_id, str(answer.code), moved, again=again)
        if answer.code >= 300:
            return SitemapVisit(row.url_id, str(answer.code), {})
        found = await asyncio.to_thread(parse_sitemap, row.url, answer.body)
        entries: Entries = {
            (False, entry.url): Lastmod(entry.lastmod, entry.is_day) if entry.lastmod else None
            for entry in found.pages
        }
        entries |= {(True, entry.url): None for entry in found.sitemaps}
        if found.problem and not entries:
            return SitemapVisit(row.url_id, found.problem, None)
        status = found.problem or str(answer.code)
        return SitemapVisit(row.url_id, status, entries, answer.etag, answer.last_modified)

    async def probe(self, job: Job, url: str, turn: Turn) -> ProbeVisit:
        """Ask for a made-up URL, to learn what the site sends for a page that it lacks."""
        answer = (await self._gateway.fetch(job, job.request(url), turn)).answer
        as_before = ProbeVisit(job.home.id, job.home.start.soft_404)
        if isinstance(answer, Failed) or is_transient(answer.code) or answer.is_challenge:
            return as_before
        if not isinstance(answer, Answer) or answer.code != 200:
            return ProbeVisit(job.home.id, None)
        try:
            template = await self.not_found_page(job, turn, _task(url, job, answer), answer)
        except ReaderFailure:
            return as_before
        return ProbeVisit(job.home.id, template)


def _task(url: str, job: Job, answer: Answer) -> ReadBody:
    return ReadBody(
        url=url,
        content_type=(answer.content_type or "text/plain")[:255],
        charset=answer.charset,
        recipe=job.home.recipe,
        body=answer.body,
        headers=status_codes.headers_to_keep(answer),
    )
