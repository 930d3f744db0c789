"""All of a run's dealings with one server, for as long as it holds the lease."""

import asyncio
import random
from collections import deque
from collections.abc import Awaitable
from functools import partial

from crawler.extract.robots import Robots
from crawler.fetch.messages import Answer, Failed, FetchResult, Request
from crawler.loop import robotstxt
from crawler.loop.queue import Job, key_of
from crawler.loop.throttle import Shared, Turns
from crawler.loop.visitor import probe_url, request_for
from crawler.loop.writer import Item
from crawler.policy.visits import Banned, Visit
from crawler.state.reachability import walk_dirty
from crawler.state.sitemaps import SitemapVisit
from webbase import starts, urls
from webbase.frontier import Cursor
from webbase.records import Page, Server, utcnow

_ALLOW_ALL = Robots(b"")
_VISIT_SECONDS = 0.001
"""For about this long each visit under way keeps the workers busy."""
_COMPANY_SECONDS = 0.1
"""A lane that must wait anyway lets its results wait for those of other lanes."""


class Lane:
    def __init__(self, shared: Shared, server: Server, fixed: list[Job] | None) -> None:
        self._shared, self._id, self.turns = shared, server.id, Turns(shared, server)
        self.pace, self.changed = self.turns.pace, self.turns.changed
        self._jobs = deque(fixed or ())
        self._is_fixed = fixed is not None
        self._cursor: Cursor | None = None
        self.more = not self._is_fixed
        """Whether the base may hold jobs that we have not seen."""
        self._robots: dict[str, robotstxt.Known] = {}
        self._open: set[int] = set()
        """Jobs taken and not yet recorded."""
        self._homes: set[int] = set()
        self.tasks: set[asyncio.Task[None]] = set()
        self._is_shuffled = self._is_skipping = False
        self._upheavals = shared.scribe.upheavals

    async def run(self) -> None:
        """Returns when nothing is due here."""
        try:
            if self._is_fixed:
                still_due, chosen = self._shared.queue.still_due, list(self._jobs)
                self._jobs = deque(await self._shared.scribe.read(still_due, self._id, chosen))
            while job := await self._next():
                await self._dispatch(job)
            late = self._shared.to_probe.get(self._id, {})
            # With no more pages to come, only pages already loaded can gain by the probe.
            for job in [job for job in late.values() if job.level > 1]:
                await self._probe(job)
        finally:
            self.turns.end()

    async def close(self) -> None:
        """Wait for what is under way, and give the lease back."""
        await self.changed.until(lambda: not self.tasks)
        await self._record(None)

    async def _next(self) -> Job | None:
        shared, checked = self._shared, False
        while not self._jobs:
            if self.more:
                await self._refill()
            elif self._open:
                await self._await_links()
            elif checked or self._is_fixed:
                return None
            else:
                # Nothing of ours is under way, so no walk is overtaken and a fresh look is final.
                homes, self._homes = self._homes, set()
                if homes and (dirty := await shared.scribe.read(starts.dirty, homes)):
                    await shared.scribe.call(walk_dirty, shared.session, dirty)
                self._restart()
                checked = True
        if self.pace.is_shaky and not self._is_shuffled:
            # Perhaps only one part of the site is failing: try a fair sample of the rest.
            self._jobs = deque(random.sample(self._jobs, len(self._jobs)))
        self._is_shuffled = self.pace.is_shaky
        return self._jobs.popleft()

    async def _await_links(self) -> None:
        """Wait until the base may have more jobs, or nothing is open."""

        def is_over() -> bool:
            if len(self.tasks) < len(self._open) and not self.more:
                rest = min(self.pace.wait(0), _COMPANY_SECONDS)
                self._shared.scribe.hurry(max(rest, len(self.tasks) * _VISIT_SECONDS))
            return self.more or not self._open

        await self.changed.until(is_over)

    async def _is_still_due(self, job: Job) -> bool:
        """Drop the jobs in hand that another command has excluded while we waited."""
        scribe = self._shared.scribe
        if self._upheavals == scribe.upheavals:
            return True
        self._upheavals, in_hand = scribe.upheavals, [job, *self._jobs]
        current = await scribe.read(self._shared.queue.still_due, self._id, in_hand)
        self._jobs = deque(each for each in current if key_of(each) != key_of(job))
        return len(self._jobs) < len(current)

    def _restart(self) -> None:
        """Drop the jobs in hand, which changed rules may have outdated."""
        if not self._is_fixed:
            self._jobs.clear()
            self._cursor, self.more = None, True

    async def _refill(self) -> None:
        shared, skip, self.more = self._shared, frozenset(self._open), False
        if shared.plan.options.max_time is not None:
            best = await shared.scribe.read(shared.queue.most_useful, [self._id], 5000, skip)
            self._jobs += best
            return
        size = 20 if self.turns.is_slow and not self._is_skipping else 500
        batch = await shared.scribe.read(shared.queue.take, self._id, self._cursor, size, skip)
        self._jobs += batch.jobs
        self._cursor, self.more = batch.cursor, self.more or batch.more

    async def _dispatch(self, job: Job) -> None:
        shared, url = self._shared, job.row.url
        self._homes.add(job.home.id)
        robots = await self._robots_for(job)
        if robots is None:
            return None
        failure = shared.dead.get(urls.origin(url))
        if failure is None and robots.ban(url, job.rules.robot):
            return await self._skip(job, Banned())
        if failure is None:
            if self._id in shared.to_probe:
                for loaded in list(shared.to_probe[self._id].values()):
                    await self._probe(loaded)
            address = await self.turns.take(job, robots)
            if address is not None:
                return await self._begin(job, address)
            failure = Failed("server_down", "not requested, since the server kept failing")
            shared.dead[urls.origin(url)] = failure
        self._is_skipping = True
        return await self._skip(job, failure)

    async def _begin(self, job: Job, address: str) -> None:
        is_due = False
        try:
            is_due = await self._is_still_due(job)
        finally:
            if not is_due:
                self.turns.free(address)
        if is_due:
            self._open.add(key_of(job))
            self._shared.requests += isinstance(job.row, Page)
            self._start(self._visit(job, address))

    async def _skip(self, job: Job, result: Banned | Failed) -> None:
        row, scribe = job.row, self._shared.scribe
        await scribe.drained.until(lambda: scribe.has_room)
        self._open.add(key_of(job))
        item: Item
        if isinstance(row, Page):
            item = Visit(row.url_id, row.server_id, utcnow(), result, requested=False)
        elif isinstance(result, Failed):
            item = SitemapVisit(row.url_id, result.cause, None)
        else:
            item = SitemapVisit(row.url_id, "robots", {})
        scribe.submit(self.pace, item, partial(self._recorded, key_of(job)))

    async def _robots_for(self, job: Job) -> Robots | None:
        """The rules for a job. None if they have changed, and the queue is to be read again."""
        shared, origin = self._shared, urls.origin(job.row.url)
        known = self._robots.get(origin)
        if known and known.good_until > utcnow():
            return known.robots
        obeys = shared.session.context.obeys_robots(job.row.url)
        if not obeys or origin in shared.dead or origin.startswith("gopher:"):
            return _ALLOW_ALL
        known, before = await shared.scribe.read(robotstxt.stored, origin, shared.plan)
        if known is None:
            await self.turns.rest()
            if not isinstance(job.row, Page) or not job.row.cache_file:
                shared.workers.warm()
            address = await self.turns.slot(job)
            try:
                visit = await robotstxt.read(shared.visitor.fetcher, origin, job, self.pace.learn)
            finally:
                self.turns.free(address)
            if visit.body is None:
                await self._record(visit)
                shared.dead[origin] = Failed("robots_unreachable", visit.detail)
                return _ALLOW_ALL
            known = robotstxt.Known(Robots(visit.body), utcnow() + robotstxt.MAX_AGE)
            if visit.body == before:
                shared.scribe.submit(self.pace, visit, partial(self._recorded, 0))
            else:
                await self._record(visit)
                if not self._is_fixed:
                    self._robots[origin] = known
                    self._restart()
                    return None
        self._robots[origin] = known
        return known.robots

    def _start(self, work: Awaitable[None]) -> None:
        task = asyncio.ensure_future(work)
        self.tasks.add(task)
        self.turns.fetching.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self.tasks.discard(task)
        self.turns.fetching.discard(task)
        self.changed.announce()
        if not task.cancelled() and (error := task.exception()):
            self._shared.fail(error)

    async def _fetch(self, request: Request) -> FetchResult:
        answer = await self._shared.visitor.fetcher.fetch(request)
        self.pace.learn(answer)
        return answer

    async def _visit(self, job: Job, address: str) -> None:
        shared, row = self._shared, job.row
        try:
            request = await shared.visitor.prepare(job, self.pace.sent)
            if not self.turns.is_ours():
                # A remote cache can take long to answer. The job stays due.
                self._open.discard(key_of(job))
                shared.requests -= isinstance(row, Page)
                return
            answer = await self._fetch(request)
        finally:
            self.turns.free(address)
            self.turns.fetching.discard(asyncio.current_task())
            self.changed.announce()
        item: Item
        if isinstance(row, Page):
            if isinstance(answer, Answer) and answer.code == 200 and self._needs_probe(job):
                shared.to_probe.setdefault(self._id, {})[job.home.id] = job
            item = await shared.visitor.page(row, job, request, answer)
        else:
            item = await shared.visitor.sitemap(row, answer)
        shared.scribe.submit(self.pace, item, partial(self._recorded, key_of(job)))

    def _needs_probe(self, job: Job) -> bool:
        start = job.home.start
        if job.home.id in self._shared.probed or not job.home.rules.depth or self._shared.plan.only:
            return False
        if job.home.rules.noprobe:
            return False
        if start.probed_at and start.pass_started_at and start.probed_at >= start.pass_started_at:
            return False
        return start.base.startswith("http") and urls.origin(start.base) == urls.origin(job.row.url)

    async def _probe(self, loaded: Job) -> None:
        """Learn the site's not-found page before any more of its pages are asked for."""
        shared, home = self._shared, loaded.home
        shared.probed.add(home.id)
        shared.to_probe[self._id].pop(home.id)
        if not shared.to_probe[self._id]:
            del shared.to_probe[self._id]
        url, known = probe_url(home), self._robots.get(urls.origin(home.start.base))
        robots = known.robots if known else _ALLOW_ALL
        if robots.ban(url, loaded.rules.robot) or not (
            address := await self.turns.take(loaded, robots)
        ):
            return
        try:
            answer = await self._fetch(request_for(url, loaded, self.pace.sent))
        finally:
            self.turns.free(address)
        visit = await shared.visitor.probe(home, url, answer)
        shared.scribe.submit(self.pace, visit, partial(self._recorded, 0))

    async def _record(self, item: Item) -> None:
        done = asyncio.Event()

        def recorded(ours: bool) -> None:
            self._recorded(0, ours)
            done.set()

        self._shared.scribe.submit(self.pace, item, recorded)
        self._shared.scribe.hurry()
        await done.wait()

    def _recorded(self, key: int, ours: bool) -> None:
        self._open.discard(key)
        self.turns.must_leave |= not ours
        if not self._open or not ours:
            self.changed.announce()
