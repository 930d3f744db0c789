"""What a rendered page asks of servers other than its own, such as a CDN."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from time import monotonic

from crawler.extract.site.robots import Robots
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Answer, Failed, FetchResult, Request
from crawler.gateway import robotstxt
from crawler.schedule.queue import Job
from crawler.state.homes import Context
from crawler.work.watchdog import Watchdog
from webbase import urls
from webbase.records import Reason

_DELAY = 1.02
"""A second, and a margin for the network."""
_LONGEST_DELAY = 60
"""A server that asks for a longer wait is left alone, and its files fail."""
_FAILURES_IN_A_ROW = 3


@dataclass
class _Server:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    free_at: float = 0
    failures: int = 0


class OtherServers:
    """They are asked as a stranger would ask, so that no page reads what we have the keys to."""

    def __init__(self, fetcher: Fetcher, context: Context, watchdog: Watchdog) -> None:
        self._fetcher, self._context, self._watchdog = fetcher.without_secrets(), context, watchdog
        self._servers: defaultdict[str, _Server] = defaultdict(_Server)
        self._robots: dict[str, Robots | Failed] = {}

    async def rules(self, job: Job, url: str) -> Robots | Failed:
        """Its robots.txt, or why this job may ask nothing there."""
        if refusal := await self._fetcher.refusal(job.request(url)):
            return refusal
        if not self._context.obeys_robots(url):
            return Robots(b"")
        origin = urls.origin(url)
        if origin not in self._robots:
            async with self._servers[urls.server(url)].lock:
                if origin not in self._robots:
                    self._robots[origin] = await self._read_robots(job, origin)
        return self._robots[origin]

    async def fetch(
        self, job: Job, request: Request, waiting: Callable[[], AbstractContextManager[None]]
    ) -> FetchResult:
        server = self._servers[urls.server(request.url)]
        with waiting():
            await server.lock.acquire()
        try:
            rest = server.free_at - monotonic()
            if server.failures >= _FAILURES_IN_A_ROW or rest > _LONGEST_DELAY:
                return Failed(
                    Reason.SERVER_DOWN, "its server keeps failing, or asks for a long wait"
                )
            self._watchdog.allow(max(rest, 0) + request.whole_seconds)
            with waiting():
                await asyncio.sleep(rest)
            server.free_at = monotonic() + self._delay(job, request.url)
            answer = await self._fetcher.fetch(request)
            # Counted from the answer, since connecting can take longer than the delay.
            retry_after = answer.retry_after if isinstance(answer, Answer) else None
            server.free_at = monotonic() + max(self._delay(job, request.url), retry_after or 0)
            is_down = isinstance(answer, Failed) and answer.server_down
            server.failures = server.failures + 1 if is_down else 0
        finally:
            server.lock.release()
        if self._is_withheld(request, answer):
            return Failed(
                "not_shared", "its host is under [hosts], and allows this site no reading"
            )
        return answer

    async def close(self) -> None:
        await self._fetcher.aclose()

    async def _read_robots(self, job: Job, origin: str) -> Robots | Failed:
        self._watchdog.allow(30 * job.rules.timeout)
        visit = await robotstxt.read(job, self._fetcher.fetch, origin)
        return (
            Failed(Reason.ROBOTS_UNREACHABLE, visit.detail)
            if visit.body is None
            else Robots(visit.body)
        )

    def _delay(self, job: Job, url: str) -> float:
        if not self._context.obeys:
            return 0
        robots = self._robots.get(urls.origin(url))
        asked = robots.crawl_delay(job.rules.robot) if isinstance(robots, Robots) else None
        return max(_DELAY, asked or 0)

    def _is_withheld(self, request: Request, answer: FetchResult) -> bool:
        """A host of the config file may be an intranet that trusts our address. So there a page
        gets only the data that a browser would give it."""
        hosts, origin = self._context.config.hosts, request.headers.get("origin")
        if not (origin and hosts and hosts.of_url(request.url) and isinstance(answer, Answer)):
            return False
        return bool(answer.body) and answer.header("access-control-allow-origin") not in (
            "*",
            origin,
        )
