"""Following a temporary redirect to a signed URL, before that expires."""

import asyncio
from collections import defaultdict
from dataclasses import replace

from crawler.extract.site.robots import Robots
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Answer, Failed, FetchResult, Request
from crawler.gateway import robotstxt
from crawler.policy.signed_urls import is_signed
from crawler.schedule.queue import Job
from crawler.state.homes import Context
from crawler.work.plan import Plan
from crawler.work.writer import Writer
from webbase import urls

_TEMPORARY = (302, 303, 307)
_MOST_HOPS = 3


class SignedDownloads:
    """Makes its requests within the turn of the page that redirects, and so with no delay."""

    def __init__(self, plan: Plan, context: Context, fetcher: Fetcher, writer: Writer) -> None:
        self._plan, self._context, self._fetcher, self._writer = plan, context, fetcher, writer
        self._robots: dict[str, Robots | Failed] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def follow(self, job: Job, request: Request, answer: FetchResult) -> FetchResult:
        """The answer at the signed URL that this one leads to, or else this one."""
        for _ in range(_MOST_HOPS):
            target = _signed_target(job, answer)
            if target is None:
                break
            robots = await self._robots_for(job, target)
            if isinstance(robots, Failed):
                return robots
            if robots.ban(target, job.rules.robot):
                break
            answer = await self._fetcher.fetch(replace(request, url=target))
        return answer

    async def _robots_for(self, job: Job, url: str) -> Robots | Failed:
        if not self._context.obeys_robots(url):
            return Robots(b"")
        origin = urls.origin(url)
        async with self._locks[origin]:
            if origin not in self._robots:
                self._robots[origin] = await self._read_robots(job, origin)
        return self._robots[origin]

    async def _read_robots(self, job: Job, origin: str) -> Robots | Failed:
        known, _ = await self._writer.read(robotstxt.stored, origin, self._plan)
        if known:
            return known.robots
        # It is not stored, since only the run that holds a server may write about it.
        visit = await robotstxt.read(job, self._fetcher.fetch, origin)
        if visit.body is None:
            return Failed("robots_unreachable", f"{origin}: {visit.detail}")
        return Robots(visit.body)


def _signed_target(job: Job, answer: FetchResult) -> str | None:
    if not isinstance(answer, Answer) or answer.code not in _TEMPORARY:
        return None
    target, scope = answer.location, job.home.scope
    if not (target and target.startswith("http") and is_signed(target)):
        return None
    is_refused = scope.refusal(target, job.level, 1) or scope.action(target, job.level, 1)
    return None if is_refused else target
