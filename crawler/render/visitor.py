"""What `-render` adds to a visit: which pages are built, and when they need not be built again."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Protocol

from crawler.extract.detect import mime_types
from crawler.fetch.messages import Answer, Failed
from crawler.gateway.throttle import Turn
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
from crawler.render.route_documents import as_stored
from crawler.schedule.queue import Job
from crawler.work.writer import Writer
from crawler.workers.pool import Workers
from crawler.workers.tasks import ReaderFailure, Task
from webbase import urls
from webbase.cache import Cache
from webbase.pages import links, render_inputs
from webbase.records import Page, Read, Reason


class ReadAnswer(Protocol):
    """Reads an answer's body, or in its place the HTML that was built from it."""

    def __call__(self, answer: Answer, built: bytes | None = None) -> Awaitable[Result]: ...


class Rendering:
    def __init__(
        self,
        renderer: Renderer,
        *,
        note_body: Callable[[Job], None],
        workers: Workers,
        writer: Writer,
        cache: Cache,
    ) -> None:
        self._renderer, self._note_body = renderer, note_body
        self._workers, self._writer, self._cache = workers, writer, cache
        self._probing = defaultdict[int, asyncio.Lock](asyncio.Lock)
        self._probed: set[int] = set()
        """The home pages whose page for an unknown route was looked at in this run."""

    async def read(
        self, page: Page, job: Job, answer: Answer, turn: Turn, read: ReadAnswer
    ) -> tuple[Result, Rendered]:
        """What a body or a 304 means for a page."""
        mode, earlier = job.rules.render_mode, list[Read]()
        if page.render == mode:
            earlier = await self._writer.read(render_inputs.of_page, page.url_id)
        if earlier and (answer.code == 304 or urls.digest(answer.body) == earlier[0].body_hash):
            files = await self._renderer.recheck(job, turn, earlier[1:])
            if isinstance(files, Failed):
                return files, Rendered(mode)
            if files is not None and (result := await self._as_before(page, answer, read)):
                return result, Rendered(mode, (earlier[0], *files))
        else:
            result = await read(answer)
            if not _wants_browser(page.url, job, answer, reading_of(result)):
                if reading_of(result):
                    self._note_body(job)
                return result, Rendered(mode)
        return await self._build(page, job, answer, turn, read, earlier[1:])

    async def template(self, job: Job, turn: Turn, task: Task, answer: Answer) -> str | None:
        """The not-found page, from the answer to a made-up URL. Raises `ReaderFailure`."""
        served = await self._workers.read(task)
        if served:
            await asyncio.to_thread(self._cache.delete, served.cache_file)
        if not _wants_browser(task.url, job, answer, served):
            return await self._workers.template(task)
        built = await self._renderer.build(job, turn, task.url, answer)
        if isinstance(built, Failed):
            return job.home.start.soft_404
        return await self._workers.template(task._replace(built=built.markup))

    async def _as_before(self, page: Page, answer: Answer, read: ReadAnswer) -> Result | None:
        """The result of a page none of whose files has changed. None if it is not known."""
        if page.reason == Reason.SOFT_404:
            return Gone(answer.code, page.reason)
        if page.redirect_id:
            names = await self._writer.read(links.names, [page.redirect_id])
            return Redirect(answer.code, names[page.redirect_id])
        if not (page.is_document and page.built_file):
            return None
        if not await asyncio.to_thread(self._cache.holds, page.built_file):
            return None
        result = await read(answer)
        # A body that is read anew, as for a changed header, is read as it was served.
        return result if isinstance(result, Unchanged) or reading_of(result) is None else None

    async def _build(
        self,
        page: Page,
        job: Job,
        answer: Answer,
        turn: Turn,
        read: ReadAnswer,
        earlier: list[Read],
    ) -> tuple[Result, Rendered]:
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
            self._note_body(job)
        own = Read(urls.document(page.url), answer="200", body_hash=urls.digest(answer.body))
        return await read(answer, built.markup), Rendered(mode, (own, *built.reads), was_built=True)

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
            task = Task(url, "text/html", "utf-8", home.stored.recipe, b"", built=built.markup)
            with contextlib.suppress(ReaderFailure):
                visit = ProbeVisit(home.id, await self._workers.template(task), is_route=True)
                self._writer.submit(turn.pace, visit, lambda _: None)


def _wants_browser(url: str, job: Job, answer: Answer, served: Reading | None) -> bool:
    """`served` is None for a body that was judged before, and did not."""
    if answer.content_type not in mime_types.HTML or served is None or served.refresh_to:
        return False
    return job.rules.render == "always" or served.needs_scripts or urls.is_route(url)
