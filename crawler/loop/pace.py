"""When the next request to a server may start, and how many may be under way."""

import asyncio
from collections import Counter
from datetime import datetime, timedelta
from time import monotonic
from weakref import WeakValueDictionary

from crawler.fetch.messages import Answer, Failed, FetchResult
from crawler.loop.visitor import is_passing
from crawler.policy.rules import Rules
from crawler.waiting import Signal
from webbase.records import Server, utcnow

LONGEST_RETRY_WAIT = 300
_SHAKY, _DEAD = 8, 30
"""Strikes in a row. An error page is one, and no answer at all is three."""
_SHAKY_PAUSE = 0.1
_MARGIN = 0.02
"""So that the delay also holds by the server's clock, whatever the network does to it."""


class Slots:
    """A run's connections, in all and to each IP address."""

    def __init__(self, total: int) -> None:
        self._free = asyncio.Semaphore(total)
        self._used: Counter[str] = Counter()
        self._freed: WeakValueDictionary[str, Signal] = WeakValueDictionary()
        """Each signal lives for as long as someone waits on it."""

    async def take(self, address: str, most: int) -> None:
        if self._used[address] >= most:
            signal = self._freed.setdefault(address, Signal())
            await signal.until(lambda: self._used[address] < most)
        self._used[address] += 1
        try:
            await self._free.acquire()
        except BaseException:
            self._leave(address)
            raise

    def give_back(self, address: str) -> None:
        self._free.release()
        self._leave(address)

    def _leave(self, address: str) -> None:
        self._used[address] -= 1
        if signal := self._freed.get(address):
            signal.announce()
        if not self._used[address]:
            del self._used[address]


class Pace:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._sent = self._retry = float("-inf")
        if server.last_request_at:
            self._sent = min(_to_monotonic(server.last_request_at), monotonic())
        if server.retry_at:
            self._retry = _to_monotonic(server.retry_at)
        self._last_delay = 0.0
        self._strikes = 0
        self.clock_offset: timedelta | None = None
        """Of the server's time of day from ours, if it has told us."""

    @property
    def server(self) -> Server:
        """The row as it should be stored."""
        return self._server

    @property
    def is_shaky(self) -> bool:
        return self._strikes >= _SHAKY

    @property
    def is_dead(self) -> bool:
        return self._strikes >= _DEAD

    @property
    def retry_wait(self) -> float:
        return self._retry - monotonic()

    def delay(self, rules: Rules, crawl_delay: float | None) -> tuple[float, float]:
        """The seconds between requests now, and the seconds for which none may be sent."""
        delay, pause, offset = rules.delay.default, 0.0, self.clock_offset
        if rules.delay_offset is not None:
            offset = timedelta(hours=rules.delay_offset)
        if rules.delay.has_ranges and offset is not None:
            clock = (datetime.now() + offset).time()
            delay, pause = rules.delay.at(clock), rules.delay.pause(clock)
        return max(delay, crawl_delay or 0), pause

    def wait(self, delay: float) -> float:
        """Seconds until the next turn. A page with a longer delay is followed by that too."""
        delay = max(delay, self._last_delay, _SHAKY_PAUSE * self.is_shaky)
        return self._sent + delay + _MARGIN - monotonic() if delay else 0

    def begin(self, delay: float) -> None:
        self._last_delay = delay
        self.sent()

    def sent(self) -> None:
        self._sent = monotonic()
        self._server = self._server._replace(last_request_at=utcnow())

    def learn(self, result: FetchResult) -> None:
        if isinstance(result, Failed):
            self._strikes += 3 * result.server_down
            return
        self._strikes = self._strikes + 1 if is_passing(result.code) else 0
        if result.banner and result.banner != self._server.banner:
            self._server = self._server._replace(banner=result.banner[:255])
        if isinstance(result, Answer) and result.retry_after and result.code >= 300:
            self._retry = max(self._retry, monotonic() + result.retry_after)
            retry_at = utcnow() + timedelta(seconds=self.retry_wait)
            self._server = self._server._replace(retry_at=retry_at)


def _to_monotonic(moment: datetime) -> float:
    return monotonic() + (moment - utcnow()).total_seconds()
