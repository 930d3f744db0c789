"""The crawl loop: lease servers that have something due, and run a lane for each."""

import asyncio
import contextlib
import logging
import math
import os
from collections import deque
from collections.abc import Iterable
from time import monotonic

from crawler.gateway.middleware_base import RequestMiddleware
from crawler.schedule.due_jobs import Queue
from crawler.schedule.lane import Lane
from crawler.schedule.lane_buffer import Backlog
from crawler.schedule.login_and_render import Plugins
from crawler.state.recorder import Recorded
from crawler.work.in_process_state import CrawlState
from crawler.work.lease_check import Leave
from crawler.work.pending_job import Job
from crawler.work.plan_and_progress import Wait
from webbase.registry import servers

log = logging.getLogger("webbase.crawl")

_MOST_LANES = 2000
_MOST_PLANNED = 20_000
_LOOK_SECONDS = 1.0
_READING_SECONDS = 2.5
"""How long bodies that have arrived may take to be read once the run must stop."""
_FIRST_DEMAND = 8
"""The connections that a new lane is expected to use, until its rules are known."""


async def run(crawl: CrawlState, middleware: RequestMiddleware | None) -> None:
    """Request and record all that is due. If cancelled, it saves every answer received first."""
    if (descriptors := os.sysconf("SC_OPEN_MAX")) > 0:
        # A quarter of them may be idle connections, and the database and the workers need some.
        most = min(crawl.plan.options.max_connections, descriptors // 4)
        crawl.plan = crawl.plan.with_options(max_connections=most)
    crawl.runs_callbacks = middleware is not None
    async with contextlib.aclosing(Plugins(crawl, middleware or RequestMiddleware())) as plugins:
        await Scheduler(crawl, plugins).run()


class Scheduler:
    """Decides which servers have a lane, and when the crawl is over."""

    def __init__(self, crawl: CrawlState, plugins: Plugins) -> None:
        self._crawl, self._plugins, self._slots = crawl, plugins, plugins.gateway.slots
        self._plan, self._presence, self._progress = crawl.plan, crawl.presence, crawl.progress
        self._writer, self._outcome, self._set_aside = crawl.writer, crawl.outcome, crawl.set_aside
        self._queue = Queue(crawl.session, crawl.plan)
        self._changed = self._slots.demand_fell
        """Also announced when a lane ends, or a server has new work."""
        self._lanes: dict[int, Lane] = {}
        self._lane_tasks: set[asyncio.Task[None]] = set()
        self._todo: deque[int] = deque()
        self._queued: set[int] = set()
        self._awaited: set[int] = set()
        """Servers that we wait for while another process has them."""
        self._fixed: dict[int, list[Job]] | None = None
        """The jobs of each server, if they were chosen beforehand."""
        self._batches = 0
        self._gave_way = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        writing = asyncio.create_task(self._writer.run(self._recorded))
        working = asyncio.create_task(self._work())
        seconds = self._plan.seconds_left()
        waited = {writing, working, self._crawl.failure, self._gave_way}
        try:
            done, _ = await asyncio.wait(waited, timeout=seconds, return_when="FIRST_COMPLETED")
            if not done:
                self._outcome.cut_short = "-max_time"
            elif self._gave_way in done:
                self._outcome.cut_short = "-forever, which has other work"
            for finished in done:
                finished.result()
        finally:
            working.cancel()
            await asyncio.wait([working])
            try:
                await self._wind_down(writing, patient=self._outcome.cut_short is not None)
                if self._outcome.cut_short:
                    await self._writer.review_traps()
            finally:
                self._writer.close()
                self._crawl.failure.cancel()
        if self._outcome.did_everything:
            for cause in self._plugins.gateway.doubts():
                self._outcome.findings.note(cause)

    async def _wind_down(self, writing: asyncio.Task[None], patient: bool) -> None:
        lanes = list(self._lanes.values())
        for task in self._lane_tasks:
            task.cancel()
        await asyncio.gather(*self._lane_tasks, return_exceptions=True)

        def fetching() -> list[asyncio.Task[None]]:
            return [
                task for lane in lanes for task, turn in lane.visits.items() if not turn.is_over
            ]

        if patient and fetching():
            await asyncio.wait(fetching(), timeout=1)
        for task in fetching():
            task.cancel()
        if reading := {task for lane in lanes for task in lane.visits}:
            self._writer.hurry()
            _, late = await asyncio.wait(reading, timeout=_READING_SECONDS)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        for lane in lanes:
            self._writer.submit(lane.pace, None)
        self._writer.finish()
        await writing

    async def _work(self) -> None:
        writer, plan = self._writer, self._plan
        await writer.read(writer.notice_rule_change)
        if plan.only is not None:
            return await self._drain_jobs(await writer.read(self._queue.named))
        while True:
            before = (self._batches, len(self._set_aside), set(self._outcome.busy))
            await writer.walk(plan.selection)
            due = await writer.read(self._queue.servers)
            due = [key for key in due if key not in self._set_aside]
            self._outcome.busy.intersection_update(due)
            if plan.options.budget is None:
                await self._drain(due)
            else:
                free = [key for key in due if key not in self._outcome.busy]
                await self._spend(plan.options.budget, free)
                if self._outcome.cut_short:
                    return None
            is_idle = before == (self._batches, len(self._set_aside), self._outcome.busy)
            if (is_idle or not due) and not await writer.review_traps():
                return None

    async def _spend(self, budget: int, due: list[int]) -> None:
        """Do the most useful jobs that the rest of the budget allows."""
        left = min(budget - self._crawl.page_requests, _MOST_PLANNED)
        jobs = await self._writer.read(self._queue.most_useful, due, max(left, 1))
        if left > 0:
            await self._drain_jobs(jobs)
        elif jobs:
            self._outcome.cut_short = "-budget"

    async def _drain_jobs(self, jobs: list[Job]) -> None:
        """Work until these jobs are done, and take no others."""
        self._fixed = {}
        for job in jobs:
            self._fixed.setdefault(job.row.server_id, []).append(job)
        await self._drain(self._fixed)

    async def _drain(self, server_ids: Iterable[int]) -> None:
        """Work until these servers have nothing due."""
        for server_id in server_ids:
            self._enqueue(server_id)
        looked_at = monotonic()
        while self._todo or self._lanes or self._awaited:
            if self._todo and (room := self._room()):
                await self._lease([self._todo.popleft() for _ in range(min(room, len(self._todo)))])
            else:
                await self._changed.until(
                    lambda: (self._todo and self._room()) or not (self._lanes or self._awaited),
                    _LOOK_SECONDS,
                )
            if monotonic() - looked_at >= _LOOK_SECONDS:
                looked_at = monotonic()
                await self._look_around()

    def _enqueue(self, server_id: int) -> None:
        if server_id not in self._queued and server_id not in self._set_aside:
            self._queued.add(server_id)
            self._todo.append(server_id)

    def _room(self) -> int:
        """How many more servers to lease: only as many as we have connections for."""
        if self._plan.options.sleepy:
            return 1 - len(self._lanes)
        free = self._plan.options.max_connections - self._slots.demand
        return max(0, min(math.ceil(free / _FIRST_DEMAND), _MOST_LANES - len(self._lanes)))

    async def _lease(self, wanted: list[int]) -> None:
        insist = self._plan.only is not None
        if self._fixed is None:
            done = set(wanted).difference(await self._writer.read(self._queue.with_work, wanted))
            for known in (self._queued, self._awaited, self._outcome.busy):
                known -= done
            for server_id in done:
                self._progress.waits.pop(server_id, None)
            if not (wanted := [key for key in wanted if key not in done]):
                return
        taken = await self._writer.write(servers.lease, wanted, self._presence, insist)
        refused = set(wanted) - {server.id for server in taken}
        self._queued -= refused
        self._awaited |= refused if insist or self._plan.standby else set()
        self._outcome.busy |= refused - self._awaited
        for server_id in refused & self._awaited:
            self._progress.waits[server_id] = Wait("a server", None, "another run has it")
        for server in taken:
            log.debug("leased %s", server.name)
            self._awaited.discard(server.id)
            self._outcome.busy.discard(server.id)
            self._slots.want(server.id, min(_FIRST_DEMAND, self._plan.options.max_connections))
            fixed = None if self._fixed is None else self._fixed[server.id]
            backlog = Backlog(server.id, fixed, self._queue, self._crawl)
            lane = self._lanes[server.id] = Lane(server, backlog, self._crawl, self._plugins)
            task = asyncio.create_task(self._follow(lane))
            self._lane_tasks.add(task)
            task.add_done_callback(self._lane_tasks.discard)

    async def _look_around(self) -> None:
        if not self._gave_way.done() and await self._writer.call(self._progress.should_give_way):
            self._gave_way.set_result(None)
        await self._writer.read(self._writer.notice_rule_change)
        for server_id in await self._writer.read(servers.asked_for, self._presence):
            if lane := self._lanes.get(server_id):
                lane.throttle.give_way()
        for server_id in self._awaited:
            # Its holder has a watchdog of its own, and loses the lease if it is frozen.
            self._crawl.watchdog.allow()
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
                    self._set_aside.add(server.id)
                elif self._fixed is None:
                    self._awaited.add(server.id)
            except Exception as error:
                self._crawl.contain(server.name, error)
                self._set_aside.add(server.id)
                self._outcome.locked_out.add(server.id)
            await lane.close()
            if server.id in self._set_aside:
                self._awaited.discard(server.id)
            del self._lanes[server.id]
            self._queued.discard(server.id)
            if again and lane.backlog.may_have_more:
                self._enqueue(server.id)
            self._changed.announce()
        except Exception as error:
            self._crawl.fail(error)

    def _recorded(self, recorded: Recorded) -> None:
        if recorded.progressed:
            self._batches += 1
        self._progress.counts.update(recorded.counts)
        self._outcome.findings.absorb(recorded.findings)
        if self._fixed is not None:
            return
        for server_id in recorded.woken:
            if lane := self._lanes.get(server_id):
                lane.wake()
            elif server_id not in self._outcome.busy:
                self._enqueue(server_id)
        self._changed.announce()
