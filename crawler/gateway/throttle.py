"""Whose turn it is: the waiting that comes before each request to a server."""

from collections.abc import Awaitable, Callable
from datetime import datetime, time
from time import monotonic
from typing import NamedTuple, Protocol, Self

from crawler.extract.site.robots import Robots
from crawler.gateway.connection_slots import Demand, Slots
from crawler.gateway.pace import LONGEST_RETRY_WAIT, Pace
from crawler.schedule.queue import Job
from crawler.waiting import Signal
from crawler.work.lease import Lease, Leave
from crawler.work.plan import Progress, Wait
from crawler.work.watchdog import Watchdog

_LONGEST_SLEEP = 60
"""Then the wait is worked out again, since the server's time of day may have changed it."""


class Surroundings(Protocol):
    """What a throttle must ask before it gives a turn."""

    async def address(self, url: str) -> str | None: ...
    async def time_of_day(self, job: Job) -> time | None: ...
    async def until_room(self) -> None: ...


class ServerDown(Exception):
    """The server has failed so often in a row that it gets no more turns."""


class _Rest(NamedTuple):
    seconds: float
    why: str


class Turn:
    """The right to send one request now. It holds a connection until it is ended."""

    def __init__(
        self,
        throttle: "Throttle",
        give_back: Callable[[], None],
        another: Callable[[], Awaitable["Turn"]],
    ) -> None:
        self.pace, self.lease = throttle.pace, throttle.lease
        self._give_back, self._another = give_back, another
        self.is_over = False

    def end(self) -> None:
        if not self.is_over:
            self.is_over = True
            self._give_back()

    def give_back_unused(self) -> None:
        if not self.is_over:
            self.pace.take_back()
            self.end()

    async def next(self) -> "Turn":
        """End this turn and wait for another, for a visit that takes more than one request."""
        self.end()
        return await self._another()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()


class Throttle:
    """Gives the turns of one server, within its delay and the run's connections."""

    def __init__(
        self,
        pace: Pace,
        lease: Lease,
        *,
        slots: Slots,
        demand: Demand,
        surroundings: Surroundings,
        progress: Progress,
        watchdog: Watchdog,
        is_polite: bool,
        one_at_a_time: bool,
    ) -> None:
        self.pace, self.lease = pace, lease
        self._slots, self._demand, self._surroundings = slots, demand, surroundings
        self._progress, self._watchdog = progress, watchdog
        self._is_polite, self._one_at_a_time = is_polite, one_at_a_time
        self._id, self._name = pace.server.id, pace.server.name
        self._has_asked_time = False
        self._open_turns = 0
        self.is_slow = True
        """Whether the last turn came with a delay."""
        self.changed = Signal()

    def end(self) -> None:
        self._progress.waits.pop(self._id, None)
        self._demand.set(self._id, 0)

    def give_way(self) -> None:
        self.lease.is_lost = True
        self.changed.announce()

    async def take(self, job: Job, robots: Robots) -> Turn:
        """Wait until a request may start. Raises `ServerDown`, or `Leave`."""
        pace, rules = self.pace, job.rules
        if self._is_polite and rules.delay.has_ranges and rules.delay_offset is None:
            await self._ask_time(job)
        crawl_delay = robots.crawl_delay(rules.robot)

        def delay() -> float:
            return pace.delay(rules, crawl_delay) if self._is_polite else 0

        def connections() -> int:
            return 1 if delay() or pace.is_shaky or self._one_at_a_time else rules.connections

        def has_connection() -> bool:
            return self._open_turns < connections()

        def rest() -> _Rest | None:
            seconds = max(pace.pause(rules) if self._is_polite else 0, pace.wait(delay()))
            if seconds <= 0:
                return None
            if delay() == crawl_delay:
                return _Rest(seconds, "its Crawl-delay")
            return _Rest(seconds, f"-robot_delay {rules.robot_delay}")

        self.is_slow = bool(delay())
        while True:
            self._demand.set(self._id, connections())
            await self.changed.until(has_connection)
            if pace.is_dead:
                raise ServerDown
            await self._rest(rest, then_wanted=connections())
            await self._surroundings.until_room()
            address = await self._slot(job)
            # Much may have happened while we waited for the slot.
            if pace.retry_wait <= 0 and has_connection() and self.lease.is_certain and not rest():
                pace.begin(delay())
                return self._turn(job, address, lambda: self.take(job, robots))
            self._slots.give_back(address)

    async def take_for_robots(self, job: Job) -> Turn:
        """A turn that waits for no delay, since robots.txt is what tells the delay."""
        await self._rest(lambda: None, then_wanted=job.rules.connections)
        return self._turn(job, await self._slot(job), lambda: self.take_for_robots(job))

    async def _rest(self, needed: Callable[[], _Rest | None], then_wanted: int) -> None:
        while True:
            await self.lease.confirm()
            retry_wait = self.pace.retry_wait
            if retry_wait > LONGEST_RETRY_WAIT:
                raise Leave(self.pace.server.retry_at)
            rest = _Rest(retry_wait, "its Retry-After") if retry_wait > 0 else needed()
            if rest is None:
                break
            self._progress.waits[self._id] = Wait(self._name, monotonic() + rest.seconds, rest.why)
            self._demand.set(self._id, 0)
            seconds = min(rest.seconds, _LONGEST_SLEEP)
            self._watchdog.allow(seconds)
            await self.changed.until(lambda: self.lease.is_lost, seconds)
        self._progress.waits.pop(self._id, None)
        self._demand.set(self._id, then_wanted)

    async def _ask_time(self, job: Job) -> None:
        if not self._has_asked_time:
            self._has_asked_time = True
            if clock := await self._surroundings.time_of_day(job):
                self.pace.clock_offset = datetime.combine(datetime.now(), clock) - datetime.now()

    async def _slot(self, job: Job) -> str:
        address = await self._surroundings.address(job.row.url) or self._name
        await self._slots.take(address, job.rules.connections)
        return address

    def _turn(self, job: Job, address: str, another: Callable[[], Awaitable[Turn]]) -> Turn:
        def give_back() -> None:
            self._open_turns -= 1
            self._progress.under_way -= 1
            self._slots.give_back(address)
            self._watchdog.allow()
            self.changed.announce()

        self._open_turns += 1
        self._progress.under_way += 1
        # A response may take five timeouts, and robots.txt may be behind five redirects.
        self._watchdog.allow(30 * job.rules.timeout)
        return Turn(self, give_back, another)
