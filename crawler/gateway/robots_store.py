"""The robots.txt of every origin that a crawl asks, read by RFC 9309."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple
from weakref import WeakValueDictionary

from crawler.extract.site.robots import MAX_BYTES, Robots, parse_robots
from crawler.fetch.messages import Answer, Failed, Send
from crawler.policy import doubt
from crawler.policy.visit_results import RobotsVisit, is_transient
from crawler.work.in_process_state import CrawlState
from crawler.work.pending_job import Job
from webbase import urls
from webbase.records import Reason, RobotsFile, utcnow
from webbase.registry import servers

log = logging.getLogger("webbase.robots")

_MAX_AGE = timedelta(days=1)
_MAX_REDIRECTS = 5
_ALLOW_ALL = Robots(b"")


class _KnownRules(NamedTuple):
    rules: Robots | Failed
    stored_until: datetime = datetime.min
    """When the base's copy expires. It is known only while the run holds the server."""


class RobotsDownload(NamedTuple):
    """A robots.txt that the caller must record."""

    visit: RobotsVisit
    has_changed: bool


class RobotsStore:
    """Looks for a robots.txt in memory, then in the base, and then asks the server."""

    def __init__(self, crawl: CrawlState) -> None:
        self._crawl = crawl
        self._copies: dict[str, _KnownRules] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def rules(self, url: str) -> Robots:
        """The rules that are in memory. Where there are none, all is allowed."""
        copy = self._copies.get(urls.origin(url))
        return copy.rules if copy and isinstance(copy.rules, Robots) else _ALLOW_ALL

    def forget(self, origin: str) -> None:
        """Drop a copy from memory, since another run may now change the stored one."""
        self._copies.pop(origin, None)

    async def refresh(
        self, job: Job, download: Callable[[], Awaitable[RobotsVisit]]
    ) -> RobotsDownload | None:
        """Bring the rules of a leased server up to date. None if that took no request."""
        origin = urls.origin(job.row.url)
        copy = self._copies.get(origin)
        if (copy and copy.stored_until > utcnow()) or not self._applies(job.row.url):
            return None
        copy, stored = await self._load(origin)
        if copy:
            self._copies[origin] = copy
            return None
        visit = _judged(await download(), stored, job)
        if visit.body is not None:
            self._copies[origin] = _KnownRules(parse_robots(visit.body), utcnow() + _MAX_AGE)
        return RobotsDownload(visit, visit.body != (stored.body if stored else b""))

    async def refusal(self, job: Job, url: str, send: Send) -> Failed | None:
        """Why robots.txt keeps a job from a URL on any server: it forbids it, or is unreachable."""
        if not self._applies(url):
            return None
        origin = urls.origin(url)
        async with self._locks.setdefault(urls.server(url), asyncio.Lock()):
            copy, stored = self._copies.get(origin), None
            if copy is None:
                copy, stored = await self._load(origin)
            if copy is None:
                # It is not stored, since only the run that holds a server may write about it.
                visit = _judged(await self.download(job, origin, send), stored, job)
                failure = Failed(Reason.ROBOTS_UNREACHABLE, visit.detail)
                copy = _KnownRules(failure if visit.body is None else parse_robots(visit.body))
            rules = self._copies.setdefault(origin, _KnownRules(copy.rules)).rules
        if isinstance(rules, Failed):
            return rules
        line = rules.ban(url, job.rules.robot)
        return Failed(Reason.ROBOTS, f"robots.txt forbids it in {line}") if line else None

    async def download(self, job: Job, origin: str, send: Send) -> RobotsVisit:
        """Ask for an origin's robots.txt. A file that is missing allows everything."""
        self._crawl.watchdog.allow(30 * job.rules.timeout)
        url: str | None = f"{origin}/robots.txt"
        for _ in range(_MAX_REDIRECTS + 1):
            if url is None or not url.startswith("http"):
                break
            answer = await send(replace(job.request(url), size_limit=MAX_BYTES + 1, truncate=True))
            status = answer.cause if isinstance(answer, Failed) else str(answer.code)
            log.debug("%s: %s", url, status)
            if isinstance(answer, Failed):
                return RobotsVisit(origin, status, None, answer.detail)
            if answer.is_challenge:
                detail = f"it answered {status}, a bot check's challenge"
                return RobotsVisit(origin, status, None, detail)
            if is_transient(answer.code) and answer.code != 408:
                return RobotsVisit(origin, status, None, f"robots.txt answered {status}")
            if not isinstance(answer, Answer) or answer.code >= 400:
                break
            if answer.code < 300:
                return RobotsVisit(origin, status, answer.body)
            url = answer.location
        return RobotsVisit(origin, status, b"")

    def _applies(self, url: str) -> bool:
        return not url.startswith("gopher:") and self._crawl.session.context.obeys_robots(url)

    async def _load(self, origin: str) -> tuple[_KnownRules | None, RobotsFile | None]:
        """The base's copy if it is young enough, and its row in any case."""
        file = (await self._crawl.writer.read(servers.robots_of, [origin])).get(origin)
        if file is None or file.read_at is None:
            return None, file
        expiry = file.read_at + (doubt.FIRST_RETRY if file.doubted_at else _MAX_AGE)
        forced_since = self._crawl.plan.forced_since
        if expiry < utcnow() or (forced_since and file.read_at < forced_since):
            return None, file
        log.debug("%s/robots.txt was read at %s", origin, file.read_at)
        return _KnownRules(parse_robots(file.body), expiry), file


def _judged(visit: RobotsVisit, stored: RobotsFile | None, job: Job) -> RobotsVisit:
    """The visit as it counts: while its answer is in doubt, the stored rules stand."""
    if stored and doubt.applies(job.rules) and doubt.doubts_robots(stored.body, visit):
        since = stored.doubted_at or utcnow()
        if not doubt.has_stood(since, utcnow()):
            return visit._replace(body=stored.body, doubted_at=since)
    return visit
