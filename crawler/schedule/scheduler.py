"""The crawl loop: lease servers that have something due, and run a lane for each."""

import asyncio
import logging
import math
import os
import traceback
from collections import deque
from time import monotonic

from crawler.fetch.fetcher import Fetcher
from crawler.fetch.host_settings import HostSettings
from crawler.fetch.messages import Failed
from crawler.gateway.connection_slots import Demand, Slots
from crawler.gateway.observer import Observer
from crawler.gateway.pace import Pace
from crawler.gateway.signed_downloads import SignedDownloads
from crawler.gateway.throttle import Throttle
from crawler.login.gateway import Logins
from crawler.policy.attention import Cause, crashed
from crawler.render.other_servers import OtherServers
from crawler.render.page_requests import Ask, PageFiles
from crawler.render.renderer import Renderer
from crawler.schedule.backlog import Backlog
from crawler.schedule.lane import Lane
from crawler.schedule.queue import Job, Queue
from crawler.state.recorder import Recorded
from crawler.state.session import Session
from crawler.visit.visitor import Visitor
from crawler.waiting import Signal
from crawler.work.lease import Lease, Leave
from crawler.work.plan import Outcome, Plan, Progress, Wait
from crawler.work.watchdog import Watchdog
from crawler.work.writer import Writer
from crawler.workers.pool import Workers
from webbase import WebbaseError
from webbase.db.liveness import Presence
from webbase.records import Reason, Server, utcnow
from webbase.registry import servers

log = logging.getLogger("webbase.crawl")

_MOST_LANES = 2000
_MOST_PLANNED = 20_000
_LOOK_SECONDS = 1.0
_READING_SECONDS = 2.5
"""How long bodies that have arrived may take to be read once the run must stop."""
_FIRST_DEMAND = 8
"""The connections that a new lane is expected to use, until its rules are known."""
_FATAL = (WebbaseError, OSError, MemoryError)
"""The base or the machine has failed, so no other page would fare better."""


async def crawl(
    session: Session,
    plan: Plan,
    presence: Presence,
    progress: Progress,
    watchdog: Watchdog,
    observer: Observer | None = None,
) -> Outcome:
    """Request and record all that is due. If cancelled, it saves every answer received first."""
    observer = observer or Observer()
    fetcher = Fetcher(session.context.config.hosts, cookies=observer.keeps_cookies)
    workers = Workers(session.base)
    if (descriptors := os.sysconf("SC_OPEN_MAX")) > 0:
        # A quarter of them may be idle connections, and the database and the workers need some.
        plan = plan.with_options(
            max_connections=min(plan.options.max_connections, descriptors // 4)
        )
    try:
        return await Scheduler(
            session,
            plan,
            presence,
            progress,
            watchdog=watchdog,
            fetcher=fetcher,
            observer=observer,
            workers=workers,
        ).run()
    finally:
        await workers.close()
        await fetcher.aclose()


class Scheduler:
    """Builds the parts of one crawl, and decides which servers have a lane."""

    def __init__(
        self,
        session: Session,
        plan: Plan,
        presence: Presence,
        progress: Progress,
        *,
        watchdog: Watchdog,
        fetcher: Fetcher,
        observer: Observer,
        workers: Workers,
    ) -> None:
        self._session, self._plan, self._presence = session, plan, presence
        self._progress, self._watchdog = progress, watchdog
        self._writer = Writer(session, plan, presence, watchdog, self._recorded)
        self._queue = Queue(session, plan)
        self._logins = Logins(session, fetcher, self._writer, self._lock_out)

        def make_renderer(ask: Ask) -> Renderer:
            others = OtherServers(fetcher, session.context, watchdog)
            files = PageFiles(session, plan, ask=ask, others=others, writer=self._writer)
            return Renderer(
                files,
                fetcher=fetcher,
                hosts=session.context.config.hosts or HostSettings(),
                tokens=self._logins.tokens,
                program=plan.options.browser,
                watchdog=watchdog,
                on_failure=self._lock_out,
            )

        self._visitor = Visitor(
            plan,
            logins=self._logins,
            fetcher=fetcher,
            observer=observer,
            workers=workers,
            writer=self._writer,
            cache=session.base.cache,
            downloads=SignedDownloads(plan, session.context, fetcher, self._writer),
            make_renderer=make_renderer,
        )
        self._changed = Signal()
        """Announced when a lane ends or needs fewer connections."""
        self._slots = Slots(1 if plan.options.sleepy else plan.options.max_connections)
        self._demand = Demand(lowered=self._changed)
        self._given_up: dict[str, Failed] = {}
        self._outcome = Outcome()
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._lanes: dict[int, Lane] = {}
        self._lane_tasks: set[asyncio.Task[None]] = set()
        self._todo: deque[int] = deque()
        self._queued: set[int] = set()
        self._awaited: set[int] = set()
        """Servers that we wait for while another process has them."""
        self._postponed: set[int] = set()
        self._fixed: dict[int, list[Job]] | None = None
        """By server, if the jobs were chosen beforehand."""
        self._batches = 0
        self._runs_callbacks = type(observer) is not Observer
        """If so, as in a survey, an exception may be the calling program's and must reach it."""

    def _fail(self, error: BaseException) -> None:
        if not self._failure.done():
            self._failure.set_exception(error)

    def _contain(self, url: str, error: Exception) -> Failed:
        """Note a bug that one page or server has met. What concerns the whole run is raised."""
        if isinstance(error, _FATAL) or self._runs_callbacks:
            raise error
        # Its text could quote a header, and so a secret.
        place = traceback.extract_tb(error.__traceback__)[-1]
        detail = f"{type(error).__name__} in {os.path.basename(place.filename)}:{place.lineno}"
        self._outcome.findings.note(crashed(url, detail))
        return Failed(Reason.CRASH, detail)

    def _lock_out(self, server_id: int, cause: Cause) -> None:
        self._postponed.add(server_id)
        self._outcome.locked_out.add(server_id)
        self._outcome.findings.note(cause)

    async def run(self) -> Outcome:
        writing, working = (
            asyncio.create_task(self._writer.run()),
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
                self._writer.close()
                self._failure.cancel()
                await self._visitor.renderer.close()
        if self._outcome.did_everything:
            for cause in self._logins.doubts():
                self._outcome.findings.note(cause)
        return self._outcome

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
            self._writer.submit(lane.pace, None, lambda _: None)
        self._writer.finish()
        await writing

    async def _work(self) -> None:
        writer, plan = self._writer, self._plan
        await writer.read(writer.notice_rule_change)
        if plan.only is not None:
            return await self._drain(jobs=await writer.read(self._queue.named))
        while True:
            before = (self._batches, len(self._postponed), set(self._outcome.busy))
            await writer.walk(plan.selection)
            due = [
                key for key in await writer.read(self._queue.servers) if key not in self._postponed
            ]
            self._outcome.busy.intersection_update(due)
            if plan.options.budget is None:
                await self._drain(due)
            elif not await self._spend(
                plan.options.budget, [k for k in due if k not in self._outcome.busy]
            ):
                return None
            if not due or before == (self._batches, len(self._postponed), self._outcome.busy):
                return None

    async def _spend(self, budget: int, due: list[int]) -> bool:
        """One round of a run with a budget. Returns whether any of it was left."""
        left = min(budget - self._visitor.page_requests, _MOST_PLANNED)
        jobs = await self._writer.read(self._queue.most_useful, due, max(left, 1))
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
        if server_id not in self._queued and server_id not in self._postponed:
            self._queued.add(server_id)
            self._todo.append(server_id)

    def _room(self) -> int:
        """How many more servers to lease: only as many as we have connections for."""
        if self._plan.options.sleepy:
            return 1 - len(self._lanes)
        free = self._plan.options.max_connections - self._demand.total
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
        lease = self._session.db.write
        taken = await self._writer.call(
            lambda: lease(servers.lease, wanted, self._presence, insist)
        )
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
            lane = self._lanes[server.id] = self._new_lane(server)
            task = asyncio.create_task(self._follow(lane))
            self._lane_tasks.add(task)
            task.add_done_callback(self._lane_tasks.discard)

    def _new_lane(self, server: Server) -> Lane:
        options, context = self._plan.options, self._session.context
        self._demand.set(server.id, min(_FIRST_DEMAND, options.max_connections))
        fixed = None if self._fixed is None else self._fixed[server.id]
        ranks = options.max_time is not None
        throttle = Throttle(
            Pace(server),
            Lease(server.id, self._presence, self._writer),
            slots=self._slots,
            demand=self._demand,
            surroundings=self._visitor,
            progress=self._progress,
            watchdog=self._watchdog,
            is_polite=context.obeys,
            one_at_a_time=options.sleepy,
        )
        return Lane(
            Backlog(server.id, fixed, self._queue, self._writer, ranks=ranks),
            throttle,
            visitor=self._visitor,
            writer=self._writer,
            plan=self._plan,
            context=context,
            given_up=self._given_up,
            on_error=self._fail,
            contain=self._contain,
        )

    async def _look_around(self) -> None:
        await self._writer.read(self._writer.notice_rule_change)
        for server_id in await self._writer.read(servers.asked_for, self._presence):
            if lane := self._lanes.get(server_id):
                lane.throttle.give_way()
        for server_id in self._awaited:
            # Its holder has a watchdog of its own, and loses the lease if it is frozen.
            self._watchdog.allow()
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
                    self._postponed.add(server.id)
                elif self._fixed is None:
                    self._awaited.add(server.id)
            except Exception as error:
                self._contain(server.name, error)
                self._postponed.add(server.id)
                self._outcome.locked_out.add(server.id)
            await lane.close()
            self._logins.forget(server.id)
            if server.id in self._postponed:
                self._awaited.discard(server.id)
            del self._lanes[server.id]
            self._queued.discard(server.id)
            if again and lane.backlog.may_have_more:
                self._enqueue(server.id)
            self._changed.announce()
        except Exception as error:
            self._fail(error)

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
