"""All of a run's dealings with one server, for as long as it holds the lease."""

import asyncio
import contextlib
from functools import partial

from crawler.fetch.messages import Failed
from crawler.gateway.throttle import ServerDown, Turn
from crawler.policy import soft404
from crawler.policy.traps import pattern_cutoff
from crawler.policy.visit_results import AnyVisit, Banned
from crawler.schedule.lane_buffer import Backlog
from crawler.schedule.login_and_render import Plugins
from crawler.visit.visitor import unrequested
from crawler.work.in_process_state import CrawlState
from crawler.work.lease_check import Leave
from crawler.work.pending_job import Job
from webbase import urls
from webbase.records import Reason, Server

_SMALL_BATCH, _LARGE_BATCH = 20, 500
_MOST_UNJUDGED = 100
_VISIT_SECONDS = 0.001
"""For about this long each visit under way keeps the workers busy."""
_COMPANY_SECONDS = 0.1
"""A lane that must wait anyway lets its results wait for those of other lanes."""


class Lane:
    """Takes one server's jobs in order, and starts a visit for each as its turn comes."""

    def __init__(
        self, server: Server, backlog: Backlog, crawl: CrawlState, plugins: Plugins
    ) -> None:
        self.backlog, self.throttle = backlog, plugins.gateway.throttle(server)
        self.pace, self._changed = self.throttle.pace, self.throttle.changed
        self._crawl, self._writer, self._given_up = crawl, crawl.writer, crawl.given_up
        self._plugins, self._gateway = plugins, plugins.gateway
        self._origins: set[str] = set()
        self._homes: set[int] = set()
        """The home pages that had a job since they were last walked."""
        self.visits: dict[asyncio.Task[None], Turn] = {}
        self._is_shuffled = self._is_skipping = False

    async def run(self) -> None:
        """Start visits until nothing is due on this server."""
        try:
            if self.backlog.is_fixed:
                await self.backlog.drop_done()
            while job := await self._next():
                await self._dispatch(job)
            # With no more pages to come, only pages already loaded can gain by the probe.
            await self._probe(least_level=2)
        finally:
            self.throttle.end()

    async def close(self) -> None:
        """Wait for what is under way, and give the lease back."""
        await self._changed.until(lambda: not self.visits)
        # A visit that took a further turn has announced a demand of its own.
        self.throttle.end()
        await self._record(None)
        for origin in self._origins:
            self._gateway.robots.forget(origin)

    def wake(self) -> None:
        """Something has become due here."""
        self.backlog.may_have_more = True
        self._changed.announce()

    async def _next(self) -> Job | None:
        backlog, is_final = self.backlog, False
        while not backlog.jobs:
            if self.throttle.lease.is_lost:
                raise Leave
            if backlog.may_have_more:
                is_slow = self.throttle.is_slow and not self._is_skipping
                await backlog.refill(_SMALL_BATCH if is_slow else _LARGE_BATCH)
            elif backlog.open:
                await self._changed.until(self._may_go_on)
            elif is_final or backlog.is_fixed:
                return None
            else:
                # Nothing of ours is under way, so no walk is overtaken and a fresh look is final.
                homes, self._homes = self._homes, set()
                if homes:
                    await self._writer.walk(homes)
                backlog.restart()
                is_final = True
        if self.pace.is_shaky and not self._is_shuffled:
            # Perhaps only one part of the site is failing: try a fair sample of the rest.
            backlog.shuffle()
        self._is_shuffled = self.pace.is_shaky
        return backlog.jobs.popleft()

    def _may_go_on(self) -> bool:
        """Whether the base may have more jobs, or nothing is open. If not, hurry the writer."""
        backlog = self.backlog
        if backlog.may_have_more or not backlog.open:
            return True
        if len(self.visits) < len(backlog.open):
            rest = min(self.pace.wait(0), _COMPANY_SECONDS)
            self._writer.hurry(max(rest, len(self.visits) * _VISIT_SECONDS))
        return False

    async def _dispatch(self, job: Job) -> None:
        url, origin = job.row.url, urls.origin(job.row.url)
        self._homes.add(job.home.id)
        self._origins.add(origin)
        visitor = self._plugins.visitor(job)
        await visitor.log_in(job, self.throttle)
        if origin not in self._given_up and not await self._refresh_robots(job):
            return
        if origin in self._given_up:
            self._is_skipping = True
            await self._skip(job, self._given_up[origin])
        elif self._gateway.robots.rules(url).ban(url, job.rules.robot):
            await self._skip(job, Banned())
        else:
            await visitor.until_ready(job, self.throttle, self.visits)
            await self._until_judged(job)
            await self._probe()
            try:
                turn = await self.throttle.take(job)
            except ServerDown:
                self._given_up[origin] = self.pace.last_word
                self.backlog.jobs.appendleft(job)
            else:
                await self._begin(job, turn)

    async def _until_judged(self, job: Job) -> None:
        """A fast server must not get far into URLs without end before their pages are recorded."""
        is_suspect = job.row.checked_at is None and "*" in pattern_cutoff.pattern_of(job.row.url)
        if is_suspect and job.level > 3 and len(self.backlog.open) >= _MOST_UNJUDGED:
            self._writer.hurry()
            await self._changed.until(lambda: len(self.backlog.open) < _MOST_UNJUDGED)

    async def _begin(self, job: Job, turn: Turn) -> None:
        with contextlib.ExitStack() as unless_begun:
            unless_begun.enter_context(turn)
            if not await self.backlog.is_still_due(job):
                return
            unless_begun.pop_all()
        self.backlog.open.add(job.key)
        task = asyncio.create_task(self._visit(job, turn))
        self.visits[task] = turn
        task.add_done_callback(self._ended)

    async def _visit(self, job: Job, turn: Turn) -> None:
        try:
            visit = await self._plugins.visitor(job).visit(job, turn)
        except Leave:
            # The job stays due, for whoever has the server next.
            self.backlog.open.discard(job.key)
            return
        except ServerDown:
            visit = unrequested(job, self.pace.last_word)
        except Exception as error:
            visit = unrequested(job, self._crawl.contain(job.row.url, error))
        self._submit(visit, job)

    def _ended(self, task: asyncio.Task[None]) -> None:
        # A task that is cancelled before it starts has not ended its turn.
        self.visits.pop(task).end()
        self._changed.announce()
        if not task.cancelled() and (error := task.exception()):
            self._crawl.fail(error)

    async def _skip(self, job: Job, result: Banned | Failed) -> None:
        await self._writer.until_room()
        self.backlog.open.add(job.key)
        self._submit(unrequested(job, result), job)

    async def _refresh_robots(self, job: Job) -> bool:
        """Whether to go on with the job. If robots.txt has changed, the queue is read again."""
        download = await self._gateway.refresh_robots(job, self.throttle)
        if download is None:
            return True
        visit = download.visit
        if visit.body is None:
            await self._record(visit)
            self._given_up[visit.origin] = Failed(Reason.ROBOTS_UNREACHABLE, visit.detail)
        elif download.has_changed:
            await self._record(visit)
            self.backlog.restart()
            return self.backlog.is_fixed
        else:
            self._submit(visit)
        return True

    async def _probe(self, least_level: int = 1) -> None:
        """Learn a site's not-found page before any more of its pages are asked for."""
        while job := self._plugins.probes.take(self.pace.server.id, least_level):
            url = soft404.probe_url(job.home.start.base)
            if not self._gateway.robots.rules(url).ban(url, job.rules.robot):
                with contextlib.suppress(ServerDown):
                    turn = await self.throttle.take(job)
                    self._submit(await self._plugins.visitor(job).probe(job, url, turn))

    def _submit(self, visit: AnyVisit, job: Job | None = None) -> None:
        self._writer.submit(self.pace, visit, partial(self._recorded, job))

    async def _record(self, visit: AnyVisit | None) -> None:
        """Submit a visit, and wait until it is written. None gives the lease back."""
        done = asyncio.Event()

        def recorded(is_ours: bool) -> None:
            self._recorded(None, is_ours)
            done.set()

        self._writer.submit(self.pace, visit, recorded)
        self._writer.hurry()
        await done.wait()

    def _recorded(self, job: Job | None, is_ours: bool) -> None:
        if job:
            self.backlog.open.discard(job.key)
        if not is_ours:
            self.throttle.give_way()
        elif len(self.backlog.open) in (0, _MOST_UNJUDGED - 1):
            self._changed.announce()
