"""Whose turn it is: the waiting that comes before each request to a server."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from time import monotonic

from crawler.extract.robots import Robots
from crawler.fetch.messages import Failed
from crawler.loop.pace import LONGEST_RETRY_WAIT, Pace, Slots
from crawler.loop.plan import Plan, Progress, Wait
from crawler.loop.queue import Job, Queue
from crawler.loop.visitor import Visitor, request_for
from crawler.loop.writer import Scribe
from crawler.state.session import Session
from crawler.waiting import Signal
from crawler.workers.pool import Workers
from webbase import servers
from webbase.presence import Presence
from webbase.records import Server


@dataclass
class Shared:
    """What the lanes of one run have in common."""

    session: Session
    plan: Plan
    presence: Presence
    progress: Progress
    queue: Queue
    scribe: Scribe
    visitor: Visitor
    workers: Workers
    slots: Slots
    fail: Callable[[BaseException], None]
    changed: Signal = field(default_factory=Signal)
    """Announced when a lane ends or needs fewer connections."""
    demand: int = 0
    """The connections that the lanes could use now."""
    requests: int = 0
    probed: set[int] = field(default_factory=set)
    to_probe: dict[int, dict[int, Job]] = field(default_factory=dict)
    """By server and home page: a job that loaded a body there."""
    dead: dict[str, Failed] = field(default_factory=dict)
    """The origins that were given up for this run."""


class Leave(Exception):
    """The lane must let go of its server with work left."""

    def __init__(self, until: datetime | None = None) -> None:
        self.until = until


class Turns:
    def __init__(self, shared: Shared, server: Server) -> None:
        self._shared, self.pace = shared, Pace(server)
        self._id, self._name = server.id, server.name
        self._lapses = shared.presence.lapses
        self._demand = 0
        self._asked_time = False
        self.is_slow = True
        """Whether the last turn came with a delay."""
        self.must_leave = False
        self.fetching: set[asyncio.Task[None]] = set()
        self.changed = Signal()
        self._want(min(8, shared.plan.options.max_connections))

    def end(self) -> None:
        self._shared.progress.waits.pop(self._id, None)
        self._want(0)

    def give_way(self) -> None:
        self.must_leave = True
        self.changed.announce()

    def _want(self, connections: int) -> None:
        self._shared.demand += connections - self._demand
        if connections < self._demand:
            self._shared.changed.announce()
        self._demand = connections

    async def take(self, job: Job, robots: Robots) -> str | None:
        """Wait until a request may start, and take a connection. None if the server is dead."""
        shared, pace, rules = self._shared, self.pace, job.rules
        is_polite = shared.session.context.obeys
        if is_polite and rules.delay.has_ranges and rules.delay_offset is None:
            await self._ask_time(job)
        crawl_delay = robots.crawl_delay(rules.robot)

        def delay() -> tuple[float, float]:
            return pace.delay(rules, crawl_delay) if is_polite else (0, 0)

        def most() -> int:
            return (
                1
                if delay()[0] or pace.is_shaky or shared.plan.options.sleepy
                else rules.connections
            )

        def wait() -> tuple[float, str] | None:
            between, pause = delay()
            why = (
                "its Crawl-delay" if between == crawl_delay else f"-robot_delay {rules.robot_delay}"
            )
            seconds = max(pause, pace.wait(between))
            return (seconds, why) if seconds > 0 else None

        self.is_slow = bool(delay()[0])
        while True:
            self._want(most())
            await self.changed.until(lambda: len(self.fetching) < most())
            if pace.is_dead:
                return None
            await self.rest(wait)
            await shared.scribe.drained.until(lambda: shared.scribe.has_room)
            await shared.workers.done.until(shared.workers.has_room)
            address = await self.slot(job)
            if pace.retry_wait <= 0 and len(self.fetching) < most() and self.is_ours():
                pace.begin(delay()[0])
                return address
            self.free(address)

    def is_ours(self) -> bool:
        presence = self._shared.presence
        return presence.certain and presence.lapses == self._lapses and not self.must_leave

    async def rest(self, wait: Callable[[], tuple[float, str] | None] = lambda: None) -> None:
        shared, demand = self._shared, self._demand
        while True:
            await self._confirm_lease()
            if self.pace.retry_wait > LONGEST_RETRY_WAIT:
                raise Leave(self.pace.server.retry_at)
            retry = self.pace.retry_wait
            if (rest := (retry, "its Retry-After") if retry > 0 else wait()) is None:
                shared.progress.waits.pop(self._id, None)
                return self._want(demand)
            shared.progress.waits[self._id] = Wait(self._name, monotonic() + rest[0], rest[1])
            self._want(0)
            await self.changed.until(lambda: self.must_leave, min(rest[0], 60))

    async def _confirm_lease(self) -> None:
        presence = self._shared.presence
        while not self.is_ours():
            if self.must_leave:
                raise Leave
            lapses = presence.lapses
            was_certain = presence.certain
            rows = await self._shared.scribe.read(servers.load, [self._id])
            self.must_leave = rows[self._id].holder != presence.token
            if was_certain:
                self._lapses = lapses
            else:
                await asyncio.sleep(0.1)

    async def _ask_time(self, job: Job) -> None:
        if not self._asked_time:
            self._asked_time = True
            request = request_for(job.row.url, job)
            if clock := await self._shared.visitor.fetcher.time_of_day(request):
                self.pace.clock_offset = datetime.combine(datetime.now(), clock) - datetime.now()

    async def slot(self, job: Job) -> str:
        shared = self._shared
        address = await shared.visitor.fetcher.address(job.row.url) or self._name
        await shared.slots.take(address, job.rules.connections)
        shared.progress.under_way += 1
        return address

    def free(self, address: str) -> None:
        self._shared.progress.under_way -= 1
        self._shared.slots.give_back(address)
