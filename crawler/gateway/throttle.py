"""Whose turn it is: the waiting that comes before each request to a server."""

from collections.abc import Callable
from time import monotonic
from typing import NamedTuple, Self

from crawler.async_helpers import Signal
from crawler.fetch.fetcher import Fetcher
from crawler.gateway.connection_slots import Slots
from crawler.gateway.middleware_base import RequestMiddleware
from crawler.gateway.pace import LONGEST_RETRY_WAIT, Pace
from crawler.gateway.robots_store import RobotsStore
from crawler.work.in_process_state import CrawlState
from crawler.work.lease_check import Lease, Leave
from crawler.work.pending_job import Job
from crawler.work.plan_and_progress import Wait
from webbase.records import Server

_LONGEST_SLEEP = 60
"""After so long a wait is worked out again, since the server's time of day may change it."""


class ServerDown(Exception):
    """The server has failed so often in a row that it gets no more turns."""


class _Rest(NamedTuple):
    seconds: float
    why: str


class Turn:
    """The right to send one request now. It holds a connection until it is ended."""

    def __init__(self, throttle: "Throttle", job: Job, address: str) -> None:
        self.pace, self.lease = throttle.pace, throttle.lease
        self._throttle, self._job, self._address = throttle, job, address
        self.is_over = False

    def end(self) -> None:
        if not self.is_over:
            self.is_over = True
            self._throttle.give_back(self._address)

    def give_back_unused(self) -> None:
        if not self.is_over:
            self.pace.take_back()
            self.end()

    async def next(self) -> "Turn":
        """End this turn and wait for another, for a visit that takes more than one request."""
        self.end()
        return await self._throttle.take(self._job)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()


class Throttle:
    """Gives the turns of one server, within its delay and the run's connections."""

    def __init__(
        self,
        server: Server,
        crawl: CrawlState,
        slots: Slots,
        robots: RobotsStore,
        fetcher: Fetcher,
        middleware: RequestMiddleware,
    ) -> None:
        self.pace, self.lease = Pace(server), Lease(server.id, crawl.presence, crawl.writer)
        self._id, self._name, self._crawl = server.id, server.name, crawl
        self._slots, self._robots, self._fetcher, self._middleware = (
            slots,
            robots,
            fetcher,
            middleware,
        )
        self._has_asked_time = False
        self._open_turns = 0
        self.is_slow = True
        """Whether the last turn came with a delay."""
        self.changed = Signal()

    def end(self) -> None:
        self._crawl.progress.waits.pop(self._id, None)
        self._slots.want(self._id, 0)

    def give_way(self) -> None:
        self.lease.is_lost = True
        self.changed.announce()

    async def take(self, job: Job) -> Turn:
        """Wait until a request may start. Raises `ServerDown`, or `Leave`."""
        pace, rules = self.pace, job.rules
        is_polite, is_sleepy = self._crawl.session.context.obeys, self._crawl.plan.options.sleepy
        needs_time = is_polite and rules.delay.has_ranges and rules.delay_offset is None
        if needs_time and not self._has_asked_time:
            self._has_asked_time = True
            request = job.request(job.row.url)
            pace.clock_offset = await self._middleware.clock_offset(request, self._fetcher)
        crawl_delay = self._robots.rules(job.row.url).crawl_delay(rules.robot)

        def delay() -> float:
            return pace.delay(rules, crawl_delay) if is_polite else 0

        def connections() -> int:
            return 1 if delay() or pace.is_shaky or is_sleepy else rules.connections

        def has_connection() -> bool:
            return self._open_turns < connections()

        def rest() -> _Rest | None:
            seconds = max(pace.pause(rules) if is_polite else 0, pace.wait(delay()))
            if seconds <= 0:
                return None
            if delay() == crawl_delay:
                return _Rest(seconds, "its Crawl-delay")
            return _Rest(seconds, f"-robot_delay {rules.robot_delay}")

        self.is_slow = bool(delay())
        while True:
            self._slots.want(self._id, connections())
            await self.changed.until(has_connection)
            if pace.is_dead:
                raise ServerDown
            await self._rest(rest, then_wanted=connections())
            # Earlier answers must not pile up unrecorded or unread.
            await self._crawl.writer.until_room()
            await self._crawl.workers.until_room()
            address = await self._slot(job)
            # Much may have happened while we waited for the slot.
            if pace.retry_wait <= 0 and has_connection() and self.lease.is_certain and not rest():
                pace.begin(delay())
                return self._turn(job, address)
            self._slots.give_back(address)

    async def take_for_robots(self, job: Job) -> Turn:
        """A turn that waits for no delay, since robots.txt is what tells the delay."""
        await self._rest(lambda: None, then_wanted=job.rules.connections)
        return self._turn(job, await self._slot(job))

    def give_back(self, address: str) -> None:
        """Free the connection of a turn that has ended."""
        self._open_turns -= 1
        self._crawl.progress.under_way -= 1
        self._slots.give_back(address)
        self._crawl.watchdog.allow()
        self.changed.announce()

    async def _rest(self, needed: Callable[[], _Rest | None], then_wanted: int) -> None:
        while True:
            await self.lease.confirm()
            retry_wait = self.pace.retry_wait
            if retry_wait > LONGEST_RETRY_WAIT:
                raise Leave(self.pace.server.retry_at)
            rest = _Rest(retry_wait, "its Retry-After") if retry_wait > 0 else needed()
            if rest is None:
                break
            until = monotonic() + rest.seconds
            self._crawl.progress.waits[self._id] = Wait(self._name, until, rest.why)
            self._slots.want(self._id, 0)
            seconds = min(rest.seconds, _LONGEST_SLEEP)
            self._crawl.watchdog.allow(seconds)
            await self.changed.until(lambda: self.lease.is_lost, seconds)
        self._crawl.progress.waits.pop(self._id, None)
        self._slots.want(self._id, then_wanted)

    async def _slot(self, job: Job) -> str:
        address = await self._fetcher.address(job.row.url) or self._name
        await self._slots.take(address, job.rules.connections)
        return address

    def _turn(self, job: Job, address: str) -> Turn:
        self._open_turns += 1
        self._crawl.progress.under_way += 1
        # A response may take five timeouts, and robots.txt may be behind five redirects.
        self._crawl.watchdog.allow(30 * job.rules.timeout)
        return Turn(self, job, address)
