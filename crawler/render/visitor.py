"""What `-render` adds to a visit: which pages are built, and when they need not be built again."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Sized
from functools import partial

from crawler.extract.detect import mime_types
from crawler.fetch.messages import Answer, Failed, Request
from crawler.gateway.gateway import Gateway
from crawler.gateway.middleware_base import Exchange
from crawler.gateway.throttle import Throttle, Turn
from crawler.login.gateway import LoginGateway
from crawler.policy import soft404
from crawler.policy.visit_results import (
    Gone,
    ProbeVisit,
    Reading,
    Redirect,
    Rendered,
    Result,
    Unchanged,
    reading_of,
)
from crawler.render.renderer import Renderer
from crawler.render.route_documents import RouteDocuments, as_stored
from crawler.visit.soft404_probe_queue import Probes
from crawler.visit.visitor import Fetched, Visitor
from crawler.work.in_process_state import CrawlState
from crawler.work.lease_check import Leave
from crawler.work.pending_job import Job
from crawler.workers.tasks import Probe, ReadBody, ReaderFailure
from webbase import urls
from webbase.pages import links, render_inputs
from webbase.records import Page, Read, Reason


class RenderingVisitor(Visitor):
    """Visits the jobs that `-render` applies to."""

    def __init__(self, crawl: CrawlState, gateway: Gateway, probes: Probes) -> None:
        super().__init__(crawl, gateway, probes)
        self._writer = crawl.writer
        self._renderer, self._documents = Renderer(crawl, gateway), RouteDocuments(self._cache)
        self._probing = defaultdict[int, asyncio.Lock](asyncio.Lock)
        self._probed: set[int] = set()
        """The home pages whose page for an unknown route was looked at in this run."""

    async def log_in(self, job: Job, throttle: Throttle) -> None:
        if isinstance(self._gateway, LoginGateway):
            await self._gateway.log_in(job, throttle, partial(self._renderer.log_in, job))

    async def until_ready(self, job: Job, throttle: Throttle, visits: Sized) -> None:
        """A rendered page takes further turns, which new visits must not crowd out."""
        most = 1 if throttle.is_slow else job.rules.connections
        await throttle.changed.until(lambda: len(visits) < most)
        # One of those visits may have needed the browser in vain.
        if job.row.server_id in self._crawl.outcome.locked_out:
            raise Leave

    async def close(self) -> None:
        await self._renderer.close()

    async def fetch_page(self, page: Page, job: Job, request: Request, turn: Turn) -> Exchange:
        return await self._documents.ask(page, request, turn, partial(self._gateway.fetch, job))

    async def read_page(self, fetched: Fetched) -> tuple[Result, Rendered]:
        """Build the page, unless it needs no browser or nothing that it read has changed."""
        page, job, turn, answer = fetched.page, fetched.job, fetched.turn, fetched.answer
        mode, earlier = job.rules.render_mode, list[Read]()
        if page.render == mode:
            earlier = await self._writer.read(render_inputs.of_page, page.url_id)
        if self._has_lost_credentials(page):
            earlier = [read._replace(etag=None, last_modified=None) for read in earlier]
        if earlier and (answer.code == 304 or urls.digest(answer.body) == earlier[0].body_hash):
            files = await self._renderer.recheck(job, turn, earlier[1:])
            if isinstance(files, Failed):
                return files, Rendered(mode)
            if files is not None and (result := await self._as_before(fetched)):
                return result, Rendered(mode, (earlier[0], *files))
        else:
            result = await self._read(fetched)
            if not _wants_browser(page.url, job, answer, reading_of(result)):
                # The probe may need the browser, so it waits until a page has changed.
                if reading_of(result):
                    self._probes.note_body(job)
                return result, Rendered(mode)
        return await self._build(fetched, earlier[1:])

    async def not_found_page(
        self, job: Job, turn: Turn, task: ReadBody, answer: Answer
    ) -> str | None:
        served = await self._workers.perform(task)
        if served:
            await asyncio.to_thread(self._cache.delete, served.cache_file)
        if not _wants_browser(task.url, job, answer, served):
            return await self._workers.perform(task.as_probe())
        built = await self._renderer.build(job, turn, task.url, answer)
        if isinstance(built, Failed):
            return job.home.start.soft_404
        return await self._workers.perform(Probe.of_built(task.url, task.recipe, built.markup))

    async def _as_before(self, fetched: Fetched) -> Result | None:
        """The result of a page none of whose files has changed. None if it is not known."""
        page, answer = fetched.page, fetched.answer
        if page.reason == Reason.SOFT_404:
            return Gone(answer.code, page.reason)
        if page.redirect_id:
            names = await self._writer.read(links.names, [page.redirect_id])
            return Redirect(answer.code, names[page.redirect_id])
        if not (page.is_document and page.built_file):
            return None
        if not await asyncio.to_thread(self._cache.holds, page.built_file):
            return None
        result = await self._read(fetched)
        # A body that is read anew, as for a changed header, is read as it was served.
        return result if isinstance(result, Unchanged) or reading_of(result) is None else None

    async def _build(self, fetched: Fetched, earlier: list[Read]) -> tuple[Result, Rendered]:
        page, job, turn, answer = fetched.page, fetched.job, fetched.turn, fetched.answer
        mode = job.rules.render_mode
        if answer.code == 304:
            body = await asyncio.to_thread(self._cache.load, page.cache_file or "")
            if body is None:
                return Unchanged(copy_lost=True), Rendered(mode)
            answer = as_stored(page, answer, body)
        built = await self._renderer.build(job, turn, page.url, answer, earlier)
        if isinstance(built, Failed):
            return built, Rendered(mode)
        if urls.is_route(page.url):
            await self._probe_routes(job, turn, answer)
        else:
            self._probes.note_body(job)
        own = Read(urls.document(page.url), answer="200", body_hash=urls.digest(answer.body))
        rendered = Rendered(mode, (own, *built.reads), was_built=True)
        return await self._read(fetched._replace(answer=answer), built.markup), rendered

    async def _probe_routes(self, job: Job, turn: Turn, answer: Answer) -> None:
        """Learn what an unknown route shows, before any route of this run is recorded."""
        home = job.home
        async with self._probing[home.id]:
            if home.id in self._probed or home.rules.noprobe:
                return
            self._probed.add(home.id)
            document, _, route = job.row.url.partition("#")
            url = soft404.probe_url(f"{document}#{route.partition('/')[0]}/")
            built = await self._renderer.build(job, turn, url, answer)
            if isinstance(built, Failed):
                return
            probe = Probe.of_built(url, home.recipe, built.markup)
            with contextlib.suppress(ReaderFailure):
                visit = ProbeVisit(home.id, await self._workers.perform(probe), is_route=True)
                self._writer.submit(turn.pace, visit)


def _wants_browser(url: str, job: Job, answer: Answer, served: Reading | None) -> bool:
    """Whether a page must be built. `served` is None for a body that did not need it before."""
    if answer.content_type not in mime_types.HTML or served is None or served.refresh_to:
        return False
    return job.rules.render == "always" or served.needs_scripts or urls.is_route(url)
