"""All of a run's dealings with one server, for as long as it holds the lease."""

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial

from crawler.extract.site.robots import Robots
from crawler.fetch.messages import Failed
from crawler.gateway import robotstxt
from crawler.gateway.throttle import ServerDown, Throttle, Turn
from crawler.policy import soft404
from crawler.policy.visit_results import AnyVisit, Banned
from crawler.schedule.backlog import Backlog
from crawler.schedule.queue import Job
from crawler.state.homes import Context
from crawler.visit.visitor import Visitor, unrequested
from crawler.work.lease import Leave
from crawler.work.plan import Plan
from crawler.work.writer import Writer
from webbase import urls
from webbase.records import Reason, utcnow

_ALLOW_ALL = Robots(b"")
_SMALL_BATCH, _LARGE_BATCH = 20, 500
_VISIT_SECONDS = 0.001
"""For about this long each visit under way keeps the workers busy."""
_COMPANY_SECONDS = 0.1
"""A lane that must wait anyway lets its results wait for those of other lanes."""


class Lane:
    """Takes one server's jobs in order, and starts a visit for each as its turn comes."""

    def __init__(
        self,
        backlog: Backlog,
        throttle: Throttle,
        *,
        visitor: Visitor,
        writer: Writer,
        plan: Plan,
        context: Context,
        given_up: dict[str, Failed],
        on_error: Callable[[BaseException], None],
        contain: Callable[[str, Exception], Failed],
    ) -> None:
        self.backlog, self.throttle, self.pace = backlog, throttle, throttle.pace
        self._visitor, self._writer, self._plan, self._context = visitor, writer, plan, context
        self._given_up = given_up
        """The origins that get no more requests in this run. It outlasts the lane."""
        self._on_error, self._contain = on_error, contain
        self._changed = throttle.changed
        self._robots: dict[str, robotstxt.Known] = {}
        self._homes: set[int] = set()
        """Those that had a job since they were last walked."""
        self.visits: dict[asyncio.Task[None], Turn] = {}
        self._is_shuffled = self._is_skipping = False

    async def run(self) -> None:
        """Returns when nothing is due here."""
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
        known = self._robots.get(origin)
        next_turn = partial(self.throttle.take, job, known.robots if known else _ALLOW_ALL)
        in_browser = partial(self._visitor.renderer.log_in, job) if job.rules.render_mode else None
        await self._visitor.logins.enter(job, next_turn, in_browser)
        robots = await self._robots_for(job)
        if robots is None:
            return
        if origin in self._given_up:
            self._is_skipping = True
            await self._skip(job, self._given_up[origin])
        elif robots.ban(url, job.rules.robot):
            await self._skip(job, Banned())
        else:
            if job.rules.render_mode:
                await self._await_rendering(job)
            await self._probe()
            try:
                turn = await self.throttle.take(job, robots)
            except ServerDown:
                self._given_up[origin] = self.pace.last_word
                self.backlog.jobs.appendleft(job)
            else:
                await self._begin(job, turn)

    async def _await_rendering(self, job: Job) -> None:
        """A rendered page takes further turns, which new visits must not crowd out."""
        most = 1 if self.throttle.is_slow else job.rules.connections
        await self._changed.until(lambda: len(self.visits) < most)
        self._visitor.renderer.check(job)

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
            visit = await self._visitor.visit(job, turn)
        except Leave:
            # The job stays due, for whoever has the server next.
            self.backlog.open.discard(job.key)
            return
        except ServerDown:
            visit = unrequested(job, self.pace.last_word)
        except Exception as error:
            visit = unrequested(job, self._contain(job.row.url, error))
        self._submit(visit, job)

    def _ended(self, task: asyncio.Task[None]) -> None:
        # A task that is cancelled before it starts has not ended its turn.
        self.visits.pop(task).end()
        self._changed.announce()
        if not task.cancelled() and (error := task.exception()):
            self._on_error(error)

    async def _skip(self, job: Job, result: Banned | Failed) -> None:
        await self._writer.until_room()
        self.backlog.open.add(job.key)
        self._submit(unrequested(job, result), job)

    async def _robots_for(self, job: Job) -> Robots | None:
        """The rules for a job. None if they have changed, and the queue is to be read again."""
        origin = urls.origin(job.row.url)
        known = self._robots.get(origin)
        if known and known.good_until > utcnow():
            return known.robots
        obeys = self._context.obeys_robots(job.row.url)
        if not obeys or origin in self._given_up or origin.startswith("gopher:"):
            return _ALLOW_ALL
        known, before = await self._writer.read(robotstxt.stored, origin, self._plan)
        if known:
            self._robots[origin] = known
            return known.robots
        visit = await self._visitor.robots(job, await self.throttle.take_for_robots(job))
        if visit.body is None:
            await self._record(visit)
            self._given_up[origin] = Failed(Reason.ROBOTS_UNREACHABLE, visit.detail)
            return _ALLOW_ALL
        robots = Robots(visit.body)
        self._robots[origin] = robotstxt.Known(robots, utcnow() + robotstxt.MAX_AGE)
        if visit.body == before:
            self._submit(visit)
            return robots
        await self._record(visit)
        self.backlog.restart()
        return robots if self.backlog.is_fixed else None

    async def _probe(self, least_level: int = 1) -> None:
        """Learn a site's not-found page before any more of its pages are asked for."""
        while job := self._visitor.probes.take(self.pace.server.id, least_level):
            url = soft404.probe_url(job.home.start.base)
            known = self._robots.get(urls.origin(url))
            robots = known.robots if known else _ALLOW_ALL
            if not robots.ban(url, job.rules.robot):
                with contextlib.suppress(ServerDown):
                    turn = await self.throttle.take(job, robots)
                    self._submit(await self._visitor.probe(job, url, turn))

    def _submit(self, visit: AnyVisit, job: Job | None = None) -> None:
        self._writer.submit(self.pace, visit, partial(self._recorded, job))

    async def _record(self, visit: AnyVisit | None) -> None:
        """Submit it, and wait until it is written."""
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
        elif not self.backlog.open:
            self._changed.announce()
