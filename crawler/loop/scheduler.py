"""The crawl loop: lease servers that have something due, and run a lane for each."""

import asyncio
import logging
import os
from collections import deque
from collections.abc import Callable
from time import monotonic

from crawler.fetch.fetcher import Fetcher
from crawler.loop.lane import Lane
from crawler.loop.pace import Slots
from crawler.loop.plan import Outcome, Plan, Progress, Wait
from crawler.loop.queue import Job, Queue
from crawler.loop.throttle import Leave, Shared
from crawler.loop.visitor import Visitor
from crawler.loop.writer import Scribe
from crawler.state.reachability import walk_dirty
from crawler.state.recorder import Recorded
from crawler.state.session import Session
from crawler.workers.pool import Workers
from webbase import servers, starts
from webbase.presence import Presence
from webbase.records import utcnow

log = logging.getLogger("webbase.crawl")

_MOST_LANES = 2000
_MOST_PLANNED = 20_000
_LOOK_SECONDS = 1.0
_READING_SECONDS = 2.5
"""How long bodies that have arrived may take to be read once the run must stop."""

MakeFetcher = Callable[[], Fetcher]


async def crawl(
    session: Session,
    plan: Plan,
    presence: Presence,
    progress: Progress,
    make_fetcher: MakeFetcher | None = None,
) -> Outcome:
    """Request and record all that is due. If cancelled, it saves every answer received first."""
    fetcher = make_fetcher() if make_fetcher else Fetcher(session.context.config.hosts)
    workers = Workers(session.base)
    if (descriptors := os.sysconf("SC_OPEN_MAX")) > 0:
        # A quarter of them may be idle connections, and the database and the workers need some.
        plan = plan.with_options(
            max_connections=min(plan.options.max_connections, descriptors // 4)
        )
    try:
        return await _Engine(session, plan, presence, progress, fetcher, workers).run()
    finally:
        await workers.close()
        await fetcher.aclose()


class _Engine:
    def __init__(
        self,
        session: Session,
        plan: Plan,
        presence: Presence,
        progress: Progress,
        fetcher: Fetcher,
        workers: Workers,
    ) -> None:
        self._session, self._plan, self._presence = session, plan, presence
        self._scribe = Scribe(session, plan, presence, self._recorded)
        self._queue = Queue(session, plan)
        self._shared = Shared(
            *(session, plan, presence, progress, self._queue, self._scribe),
            *(Visitor(fetcher, workers, session.base.cache), workers),
            Slots(1 if plan.options.sleepy else plan.options.max_connections),
            self._fail,
        )
        self._outcome = Outcome()
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._lanes: dict[int, tuple[Lane, asyncio.Task[None]]] = {}
        self._todo: deque[int] = deque()
        self._queued: set[int] = set()
        self._awaited: set[int] = set()
        """Servers that we wait for while another process has them."""
        self._left: set[int] = set()
        self._fixed: dict[int, list[Job]] | None = None
        self._batches = 0

    def _fail(self, error: BaseException) -> None:
        if not self._failure.done():
            self._failure.set_exception(error)

    async def run(self) -> Outcome:
        writing, working = (
            asyncio.create_task(self._scribe.run()),
            asyncio.create_task(self._work()),
        )
        seconds = self._plan.options.max_time
        if seconds is not None:
            seconds -= (utcnow() - self._plan.started_at).total_seconds()
        waited = {writing, working, self._failure}
        try:
            done, _ = await asyncio.wait(waited, timeout=seconds, return_when="FIRST_COMPLETED")
            if not done:
                self._outcome.cut_short = "-max_time"
            for finished in done:
                finished.result()
        finally:
            working.cancel()
            await asyncio.wait([working])
            try:
                await self._wind_down(writing, patient=self._outcome.cut_short == "-max_time")
            finally:
                self._scribe.close()
                self._failure.cancel()
        return self._outcome

    async def _wind_down(self, writing: asyncio.Task[None], patient: bool) -> None:
        running = list(self._lanes.values())
        for _, task in running:
            task.cancel()
        await asyncio.gather(*(task for _, task in running), return_exceptions=True)
        if patient and (fetching := {task for lane, _ in running for task in lane.turns.fetching}):
            await asyncio.wait(fetching, timeout=1)
        for task in [task for lane, _ in running for task in lane.turns.fetching]:
            task.cancel()
        if reading := {task for lane, _ in running for task in lane.tasks}:
            self._scribe.hurry()
            _, late = await asyncio.wait(reading, timeout=_READING_SECONDS)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        for lane, _ in running:
            self._scribe.submit(lane.pace, None, lambda _: None)
        self._scribe.finish()
        await writing

    async def _work(self) -> None:
        scribe, plan = self._scribe, self._plan
        await scribe.read(scribe.notice_upheaval)
        if plan.only is not None:
            return await self._drain(jobs=await scribe.read(self._queue.named))
        while True:
            before = (self._batches, len(self._left), set(self._outcome.busy))
            dirty = await scribe.read(starts.dirty, plan.selection)
            await scribe.call(walk_dirty, self._session, dirty)
            due = [key for key in await scribe.read(self._queue.servers) if key not in self._left]
            self._outcome.busy.intersection_update(due)
            if plan.options.budget is None:
                await self._drain(due)
            elif not await self._spend(
                plan.options.budget, [k for k in due if k not in self._outcome.busy]
            ):
                return None
            if not due or before == (self._batches, len(self._left), self._outcome.busy):
                return None

    async def _spend(self, budget: int, due: list[int]) -> bool:
        """One round of a run with a budget. Returns whether any of it was left."""
        left = min(budget - self._shared.requests, _MOST_PLANNED)
        jobs = await self._scribe.read(self._queue.most_useful, due, max(left, 1))
        if left <= 0:
            self._outcome.cut_short = "-budget" if jobs else None
            return False
        await self._drain(jobs=jobs)
        return True

    async def _drain(self, due: list[int] | None = None, jobs: list[Job] | None = None) -> None:
        """Work until the servers have nothing due, or until these very jobs are done."""
        if jobs is not None:
            self._fixed = {}
            for job in jobs:
                self._fixed.setdefault(job.row.server_id, []).append(job)
        for server_id in due or self._fixed or ():
            self._enqueue(server_id)
        looked_at, shared = monotonic(), self._shared
        while self._todo or self._lanes or self._awaited:
            if self._todo and (room := self._room()):
                await self._lease([self._todo.popleft() for _ in range(min(room, len(self._todo)))])
            else:
                await shared.changed.until(
                    lambda: (self._todo and self._room()) or not (self._lanes or self._awaited),
                    _LOOK_SECONDS,
                )
            if monotonic() - looked_at >= _LOOK_SECONDS:
                looked_at = monotonic()
                await self._look_around()

    def _enqueue(self, server_id: int) -> None:
        if server_id not in self._queued and server_id not in self._left:
            self._queued.add(server_id)
            self._todo.append(server_id)

    def _room(self) -> int:
        """How many more servers to lease: only as many as we have connections for."""
        if self._plan.options.sleepy:
            return 1 - len(self._lanes)
        free = self._plan.options.max_connections - self._shared.demand
        return max(0, min(-(-free // 8), _MOST_LANES - len(self._lanes)))

    async def _lease(self, wanted: list[int]) -> None:
        insist = self._plan.only is not None
        if self._fixed is None:
            done = set(wanted).difference(await self._scribe.read(self._queue.with_work, wanted))
            for known in (self._queued, self._awaited, self._outcome.busy):
                known -= done
            for server_id in done:
                self._shared.progress.waits.pop(server_id, None)
            if not (wanted := [key for key in wanted if key not in done]):
                return
        lease = self._session.db.write
        taken = await self._scribe.call(
            lambda: lease(servers.lease, wanted, self._presence, insist)
        )
        refused = set(wanted) - {server.id for server in taken}
        self._queued -= refused
        self._awaited |= refused if insist or self._plan.standby else set()
        self._outcome.busy |= refused - self._awaited
        for server_id in refused & self._awaited:
            self._shared.progress.waits[server_id] = Wait("a server", None, "another run has it")
        for server in taken:
            log.debug("leased %s", server.name)
            self._awaited.discard(server.id)
            self._outcome.busy.discard(server.id)
            lane = Lane(
                self._shared, server, None if self._fixed is None else self._fixed[server.id]
            )
            self._lanes[server.id] = (lane, asyncio.create_task(self._follow(lane)))

    async def _look_around(self) -> None:
        await self._scribe.read(self._scribe.notice_upheaval)
        for server_id in await self._scribe.read(servers.asked_for, self._presence):
            if running := self._lanes.get(server_id):
                running[0].turns.give_way()
        for server_id in self._awaited:
            self._enqueue(server_id)

    async def _follow(self, lane: Lane) -> None:
        server, again = lane.pace.server, False
        try:
            try:
                await lane.run()
                again = True
            except Leave as leave:
                if leave.until:
                    self._outcome.postponed[server.name] = leave.until
                    self._left.add(server.id)
                elif self._fixed is None:
                    self._awaited.add(server.id)
            await lane.close()
            del self._lanes[server.id]
            self._queued.discard(server.id)
            if again and lane.more:
                self._enqueue(server.id)
            self._shared.changed.announce()
        except Exception as error:
            self._fail(error)

    def _recorded(self, recorded: Recorded) -> None:
        self._batches += recorded.progressed
        self._shared.progress.counts.update(recorded.counts)
        self._outcome.home_pages |= recorded.home_pages
        if self._fixed is not None:
            return
        for server_id in recorded.woken:
            if running := self._lanes.get(server_id):
                running[0].more = True
                running[0].changed.announce()
            elif server_id not in self._outcome.busy:
                self._enqueue(server_id)
        self._shared.changed.announce()
