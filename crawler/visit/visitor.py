"""One visit, from a job and its turn to what is to be written down."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from datetime import time
from functools import partial

from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Answer, Failed, FetchResult, Refused, Request
from crawler.gateway import robotstxt
from crawler.gateway.cookie_redirects import CookieGates
from crawler.gateway.observer import Exchange, Observer
from crawler.gateway.signed_downloads import SignedDownloads
from crawler.gateway.throttle import Turn
from crawler.login.gateway import Logins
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
    RobotsVisit,
    SitemapVisit,
    Trouble,
    Unchanged,
    Visit,
    is_transient,
)
from crawler.render.page_requests import Ask
from crawler.render.renderer import Renderer
from crawler.render.route_documents import Documents
from crawler.render.visitor import Rendering
from crawler.schedule.queue import Job
from crawler.visit import answers
from crawler.visit.soft404_probes import Probes
from crawler.work.lease import Leave
from crawler.work.plan import Plan
from crawler.work.writer import Writer
from crawler.workers.pool import Workers
from crawler.workers.tasks import ReaderFailure, Task, reread_task
from webbase import urls
from webbase.cache import Cache
from webbase.records import Lastmod, Page, Sitemap, utcnow

_SITEMAP_BYTES = 50 << 20


def unrequested(job: Job, why: Banned | Failed) -> Visit | SitemapVisit:
    row = job.row
    if isinstance(row, Page):
        return Visit(row.url_id, row.server_id, utcnow(), why, requested=False)
    if isinstance(why, Failed):
        return SitemapVisit(row.url_id, why.cause, None)
    return SitemapVisit(row.url_id, "robots", {})


class Visitor:
    """Does the visits of a run. Each ends its turn with the answer, and reads the body after."""

    def __init__(
        self,
        plan: Plan,
        *,
        logins: Logins,
        fetcher: Fetcher,
        observer: Observer,
        workers: Workers,
        writer: Writer,
        cache: Cache,
        downloads: SignedDownloads,
        make_renderer: Callable[[Ask], Renderer],
    ) -> None:
        self._plan, self._fetcher, self._observer = plan, fetcher, observer
        self._workers, self._writer, self._cache = workers, writer, cache
        self.logins = logins
        self._page_gates, self._sitemap_gates = CookieGates(), CookieGates()
        self._downloads = downloads
        self.probes = Probes()
        self.page_requests = 0
        self.renderer, self._documents = make_renderer(self._ask_for_file), Documents(cache)
        self._rendering = Rendering(
            self.renderer, note_body=self._note_body, workers=workers, writer=writer, cache=cache
        )

    async def address(self, url: str) -> str | None:
        return await self._fetcher.address(url)

    async def time_of_day(self, job: Job) -> time | None:
        return await self._observer.time_of_day(job.request(job.row.url), self._fetcher)

    async def until_room(self) -> None:
        """Wait while earlier answers pile up unread or unrecorded."""
        await self._writer.until_room()
        await self._workers.until_room()

    async def visit(self, job: Job, turn: Turn) -> Visit | SitemapVisit:
        if isinstance(job.row, Sitemap):
            return await self._sitemap(job.row, job, turn)
        return await self._page(job.row, job, turn)

    async def _ask(self, job: Job, request: Request, turn: Turn) -> Exchange:
        if form := self.logins.form_for(request):
            answer = await self.logins.fetch(form, job, request, turn)
            return Exchange(await self._downloads.follow(job, request, answer))
        with turn:
            exchange = await self._exchange(request, turn)
            answer = await self._downloads.follow(job, request, exchange.answer)
        return exchange._replace(answer=answer)

    async def _ask_for_file(self, job: Job, request: Request, turn: Turn) -> FetchResult:
        """For a rendered page. The browser follows every redirect, so that each is judged."""
        if form := self.logins.form_for(request):
            return await self.logins.fetch(form, job, request, turn)
        with turn:
            return (await self._exchange(request, turn)).answer

    async def _exchange(self, request: Request, turn: Turn) -> Exchange:
        if not turn.lease.is_certain:
            raise Leave
        request = replace(request, on_send=turn.pace.sent)
        exchange = await self._observer.exchange(request, self._fetcher)
        turn.pace.learn(exchange.answer, exchange.tells_of_server)
        return exchange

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
        mode = job.rules.render_mode
        if mode:
            exchange = await self._documents.ask(page, request, turn, partial(self._ask, job))
        else:
            exchange = await self._ask(job, request, turn)
        answer, at = exchange.answer, utcnow()
        self.page_requests += 1
        rendered = Rendered(mode) if mode else None
        result: Result | None = answers.without_page(page.url, answer, job.rules)
        if not isinstance(answer, Answer):
            return Visit(page.url_id, page.server_id, at, result or answer, rendered=rendered)
        read = partial(self._read, page, job, known, exchange.leads_to)
        if result is None and mode:
            result, rendered = await self._rendering.read(page, job, answer, turn, read)
        elif result is None:
            result = await read(answer)
        again = None
        if isinstance(result, Redirect):
            again = self._page_gates.opened(page, result.target, bool(answer.set_cookies))
        cookies = answers.cookie_names(answer)
        return Visit(
            page.url_id,
            page.server_id,
            at,
            result,
            again=again,
            cookie_names=cookies,
            rendered=rendered,
        )

    async def _validators(self, page: Page, job: Job) -> Validators:
        if self._plan.options.reload or not (page.is_document and page.cache_file):
            return Validators()
        if page.render != job.rules.render_mode:
            return Validators()
        if page.private and not self.logins.has_credentials(page.url):
            return Validators()  # Only a whole answer shows what a stranger gets.
        if self._cache.is_remote:
            has_copy = await asyncio.to_thread(self._cache.holds, page.cache_file)
        else:
            has_copy = self._cache.holds(page.cache_file)
        if not has_copy:
            return Validators()
        return validators.of_page(page, utcnow())

    async def _read(
        self,
        page: Page,
        job: Job,
        sent: Validators,
        links: tuple[str, ...] | None,
        answer: Answer,
        built: bytes | None = None,
    ) -> Result:
        # Under -render the probe may need the browser, so it waits until a page has changed.
        if answer.code == 200 and not job.rules.render_mode:
            self._note_body(job)
        try:
            if answer.code != 304 or built:
                return await self._body(page, job, answer, links, built)
            if not any(sent):
                return Trouble(answer.code, "unasked_304")
            return await self._unchanged(page, job, answer)
        except ReaderFailure as failure:
            return Failed("reader", str(failure))

    def _note_body(self, job: Job) -> None:
        if self._plan.only is None:
            self.probes.note_body(job)

    async def _unchanged(self, page: Page, job: Job, answer: Answer) -> Unchanged:
        marks = answers.header_marks(answer, job.rules.robot) if answer.robots_tags else None
        recipe = job.home.stored.recipe
        if page.recipe == recipe.number:
            return Unchanged(header_marks=marks)
        reading = await self._workers.read(reread_task(page, recipe))
        return Unchanged(reading, copy_lost=reading is None, header_marks=marks)

    async def _body(
        self,
        page: Page,
        job: Job,
        answer: Answer,
        links: tuple[str, ...] | None,
        built: bytes | None,
    ) -> Body:
        task = _task(page.url, job, answer)._replace(links=links, built=built)
        if answer.code == 304:
            task = task._replace(headers=page.headers)
        is_read_alike = page.is_document and page.recipe == task.recipe.number
        is_read_alike &= page.render == job.rules.render_mode and not built
        labels = (task.content_type, task.charset, task.headers)
        if is_read_alike and labels == (page.content_type, page.charset, page.headers):
            task = task._replace(known_file=page.cache_file)
        return Body(
            code=200 if answer.code == 304 else answer.code,
            content_type=task.content_type,
            charset=answer.charset,
            etag=answer.etag,
            last_modified=answer.last_modified,
            header_marks=answers.header_marks(answer, job.rules.robot) if links is None else 0,
            headers=task.headers,
            reading=await self._workers.read(task),
        )

    async def _sitemap(self, row: Sitemap, job: Job, turn: Turn) -> SitemapVisit:
        from crawler.extract.site.sitemap import parse_sitemap

        known = Validators() if self._plan.options.reload else validators.of_sitemap(row, utcnow())
        request = replace(
            job.request(row.url),
            size_limit=_SITEMAP_BYTES,
            etag=known.etag,
            last_modified=known.last_modified,
        )
        answer = (await self._ask(job, request, turn)).answer
        if isinstance(answer, Failed | Refused):
            cause = answer.cause if isinstance(answer, Failed) else "too_big"
            return SitemapVisit(row.url_id, cause, None)
        if answer.is_challenge:
            return SitemapVisit(row.url_id, "challenge", None)
        if is_transient(answer.code) or answer.code == 304:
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
        """Ask for a made-up URL."""
        answer = (await self._ask(job, job.request(url), turn)).answer
        as_before = ProbeVisit(job.home.id, job.home.start.soft_404)
        if isinstance(answer, Failed) or is_transient(answer.code) or answer.is_challenge:
            return as_before
        if not isinstance(answer, Answer) or answer.code != 200:
            return ProbeVisit(job.home.id, None)
        task = _task(url, job, answer)
        try:
            if job.rules.render_mode:
                return ProbeVisit(
                    job.home.id, await self._rendering.template(job, turn, task, answer)
                )
            return ProbeVisit(job.home.id, await self._workers.template(task))
        except ReaderFailure:
            return as_before

    async def robots(self, job: Job, turn: Turn) -> RobotsVisit:
        """Ask for the robots.txt of the job's origin. Its redirects share the one turn."""

        async def ask(request: Request) -> FetchResult:
            exchange = await self._observer.exchange(request, self._fetcher)
            if urls.server(request.url) == urls.server(job.row.url):
                turn.pace.learn(exchange.answer)
            return exchange.answer

        with turn:
            if not isinstance(job.row, Page) or not job.row.cache_file:
                self._workers.warm()
            return await robotstxt.read(job, ask)


def _task(url: str, job: Job, answer: Answer) -> Task:
    return Task(
        url=url,
        content_type=(answer.content_type or "text/plain")[:255],
        charset=answer.charset,
        recipe=job.home.stored.recipe,
        body=answer.body,
        headers=answers.headers_to_keep(answer),
    )
