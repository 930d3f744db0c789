"""Asks whether outside links and embedded files answer, once a run's own work is done."""

import asyncio
import contextlib
import math
from collections import defaultdict
from dataclasses import replace
from time import monotonic

from crawler.fetch.messages import Answer, Failed
from crawler.gateway.gateway import Gateway
from crawler.gateway.middleware_base import RequestMiddleware
from crawler.gateway.throttle import ServerDown, Throttle
from crawler.policy.options.stored_options import Rules, shared
from crawler.state.links import checks
from crawler.state.links.checks import Link
from crawler.work.in_process_state import CrawlState
from crawler.work.lease_check import Leave
from crawler.work.pending_job import Job
from webbase import urls
from webbase.db.transaction import Tx
from webbase.pages import link_checks, members
from webbase.records import Page, Reason, Server, utcnow
from webbase.registry import servers

_LONGEST_CHECK = 600.0
"""The seconds that one run spends on links at most."""
_LONGEST_TIMEOUT = 10
_MOST_LANES = 200
_PATIENCE = 15
"""The seconds by which a server may fall behind before its links are left to the next run."""
_ANSWER_SECONDS = 1
"""A server that answers within this time does not fall behind."""
_LEAST_OUTSIDE_DELAY = 1
"""A `-robot_delay` of 0 is meant for the user's own servers."""


class LinkChecker:
    """Leases each server as a crawl does, and asks it for one link at a time."""

    def __init__(self, crawl: CrawlState) -> None:
        self._crawl, self._session, self._writer = crawl, crawl.session, crawl.writer
        self._gateway = Gateway(crawl, RequestMiddleware())
        budget, spent = crawl.plan.options.budget, crawl.progress.counts["requests"]
        self._links_left = math.inf if budget is None else budget - spent
        self._room = asyncio.Semaphore(_MOST_LANES)
        self._throttles: dict[int, Throttle] = {}
        self._unreadable: dict[str, checks.LinkAnswer] = {}
        """For each origin whose robots.txt could not be read, what its links are recorded as."""
        self._left: set[str] = set()
        """The servers that get no more requests in this run."""
        self._is_online = any(crawl.progress.counts[name] for name in ("loaded", "not_modified"))
        """Whether some server has answered in this run."""
        self._unreached: list[tuple[Link, checks.LinkAnswer]] = []
        """Links that found no server, while it may be our own network that is down."""

    async def run(self, due: list[Link]) -> None:
        """Check within what is left of `-budget` and `-max_time`. The other links stay due."""
        seconds = min(_LONGEST_CHECK, self._crawl.plan.seconds_left())
        writing = asyncio.create_task(self._writer.run(lambda _: None))
        tasks = [asyncio.create_task(self._rounds(due)), asyncio.create_task(self._look_around())]
        try:
            done, _ = await asyncio.wait(
                [writing, *tasks], timeout=seconds, return_when="FIRST_COMPLETED"
            )
            for finished in done:
                finished.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await self._gateway.close()
            self._writer.finish()
            with contextlib.closing(self._writer):
                await writing

    async def _look_around(self) -> None:
        """Give up the servers that other runs ask for, and end if the service has other work."""
        while not await self._writer.call(self._crawl.progress.should_give_way):
            await asyncio.sleep(1)
            for server_id in await self._writer.read(servers.asked_for, self._crawl.presence):
                if throttle := self._throttles.get(server_id):
                    throttle.give_way()

    async def _rounds(self, due: list[Link]) -> None:
        """The target of a redirect is a link of the next round, so it too is asked for once."""
        plan = self._crawl.plan
        while self._links_left > 0:
            by_server = defaultdict[str, list[Link]](list)
            for link in due:
                by_server[urls.server(link.url)].append(link)
            lanes = [self._lane(*each) for each in by_server.items() if each[0] not in self._left]
            if not lanes:
                return
            await asyncio.gather(*lanes)
            unreached = {urls.server(link.url) for link, _ in self._unreached}
            if len(unreached) > 1:
                # One server may well be gone. With several and no answer at all, they stay due.
                return
            await self._record_unreached()
            due = await self._writer.call(
                checks.due, self._session, plan.selection, plan.started_at
            )

    async def _lane(self, name: str, links: list[Link]) -> None:
        async with self._room:
            leased = await self._writer.write(self._lease, name)
            if leased is None:
                self._left.add(name)
                return
            server, crawled_under = leased
            throttle = self._throttles[server.id] = self._gateway.throttle(server)
            released = asyncio.Event()
            try:
                await self._check_all(links, crawled_under, throttle)
            except (Leave, ServerDown, TimeoutError):
                self._left.add(name)
            except Exception as error:
                self._crawl.contain(name, error)
                self._left.add(name)
            finally:
                self._throttles.pop(server.id).end()
                self._writer.submit(throttle.pace, None, lambda _: released.set())
            self._writer.hurry()
            await released.wait()

    def _lease(self, tx: Tx, name: str) -> tuple[Server, list[Rules]] | None:
        """The server, and the rules of the home pages that crawl it. None if another run has it."""
        server_id = servers.assign(tx, [name])[name]
        homes = self._session.homes.load(tx, members.starts_on_server(tx, server_id))
        taken = servers.lease(tx, [server_id], self._crawl.presence, insist=False)
        return (taken[0], [home.rules for home in homes.values()]) if taken else None

    async def _check_all(
        self, links: list[Link], crawled_under: list[Rules], throttle: Throttle
    ) -> None:
        stored = await self._writer.read(link_checks.load, [link.url_id for link in links])
        deadline = monotonic() + _PATIENCE
        for link in links:
            if stored.get(link.url_id) != link.last:
                # Another run has checked it meanwhile.
                continue
            page = Page(link.url_id, throttle.pace.server.id, utcnow(), url=link.url)
            job = Job(page, _rules(link, crawled_under), link.home, level=2)
            deadline += job.rules.delay.default + _ANSWER_SECONDS
            answer = await self._refusal(job, throttle, is_crawled=bool(crawled_under))
            answer = answer or await self._ask(link, job, throttle, deadline)
            self._is_online |= answer.http_code is not None
            if answer.found_no_server and not (link.last and link.last.is_dead):
                self._unreached.append((link, answer))
            else:
                await self._record(link, answer)
            if self._is_online:
                await self._record_unreached()

    async def _record_unreached(self) -> None:
        while self._unreached:
            await self._record(*self._unreached.pop())

    async def _record(self, link: Link, answer: checks.LinkAnswer) -> None:
        await self._writer.write(checks.record, self._session.homes, link, answer)

    async def _refusal(
        self, job: Job, throttle: Throttle, is_crawled: bool
    ) -> checks.LinkAnswer | None:
        """Why robots.txt keeps us from a link: it forbids it, or cannot be read."""
        origin, gateway = urls.origin(job.row.url), self._gateway
        if origin not in self._unreadable and (
            download := await gateway.refresh_robots(job, throttle, as_stranger=not is_crawled)
        ):
            self._writer.submit(throttle.pace, download.visit)
            if download.visit.body is None:
                status = download.visit.status
                reason = Reason.ROBOTS_UNREACHABLE if status.isdecimal() else status
                self._unreadable[origin] = checks.LinkAnswer(None, reason)
        if origin in self._unreadable:
            return self._unreadable[origin]
        refusal = await gateway.refusal(job, job.row.url)
        return checks.LinkAnswer(None, refusal.cause) if refusal else None

    async def _ask(
        self, link: Link, job: Job, throttle: Throttle, deadline: float
    ) -> checks.LinkAnswer:
        if self._links_left <= 0 or monotonic() > deadline:
            raise Leave
        self._links_left -= 1
        async with asyncio.timeout(deadline - monotonic()):
            turn = await throttle.take(job)
        # Only the site's own images and files get its credentials, since a link may act.
        is_own = link.is_embedded and urls.origin(link.url) == urls.origin(link.home.start.base)
        answer = await self._gateway.fetch_head(job.request(link.url), turn, as_stranger=not is_own)
        if isinstance(answer, Failed):
            return checks.LinkAnswer(None, answer.cause)
        if answer.is_challenge:
            return checks.LinkAnswer(None, Reason.CHALLENGE)
        if isinstance(answer, Answer) and 300 <= answer.code < 400 and answer.location:
            return checks.LinkAnswer(answer.code, location=urls.document(answer.location))
        return checks.LinkAnswer(answer.code)


def _rules(link: Link, crawled_under: list[Rules]) -> Rules:
    """A server that is crawled keeps the longest delay that a home page gives it."""
    rules = link.home.rules
    if crawled_under:
        rules = shared([rules, *crawled_under])
    else:
        # With the brake off, an outside server's robots.txt is never held for approval.
        delay = max(rules.delay.default, _LEAST_OUTSIDE_DELAY)
        rules = replace(rules, robot_delay=delay, max_removal=100)
    return replace(rules, timeout=min(rules.timeout, _LONGEST_TIMEOUT))
