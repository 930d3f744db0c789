"""The one way in which a crawl asks a server."""

from contextlib import nullcontext
from dataclasses import replace

from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Answer, Failed, FetchResult, Request
from crawler.gateway.connection_slots import Slots
from crawler.gateway.cookie_redirects import CookieRedirects
from crawler.gateway.middleware_base import Exchange, RequestMiddleware
from crawler.gateway.other_servers import OtherServers, Waiting
from crawler.gateway.robots_store import RobotsDownload, RobotsStore
from crawler.gateway.throttle import Throttle, Turn
from crawler.policy.attention import Cause
from crawler.policy.signed_urls import is_signed
from crawler.policy.visit_results import RobotsVisit
from crawler.work.in_process_state import CrawlState
from crawler.work.lease_check import Leave
from crawler.work.pending_job import Job
from webbase import urls
from webbase.records import Reason, Server

_TEMPORARY_REDIRECTS = (302, 303, 307)
_MOST_SIGNED_HOPS = 3


class Gateway:
    """Sends every request of a crawl, under its server's robots.txt and at its pace.

    A server that the run has leased is asked with `fetch`, in a turn from its `throttle`. Any
    other is asked with `fetch_as_stranger`. A subclass in `crawler.login` adds logging in.
    """

    def __init__(self, crawl: CrawlState, middleware: RequestMiddleware) -> None:
        self._crawl, self._middleware, options = crawl, middleware, crawl.plan.options
        self._fetcher = Fetcher(crawl.hosts, cookies=middleware.keeps_cookies)
        self._stranger = self._fetcher.without_secrets()
        self._other_servers = OtherServers(crawl.watchdog, is_polite=crawl.session.context.obeys)
        self.slots = Slots(1 if options.sleepy else options.max_connections)
        self.robots = RobotsStore(crawl)
        self.cookie_redirects = CookieRedirects()

    def throttle(self, server: Server) -> Throttle:
        """Begin to give out the turns of a server that has just been leased."""
        return Throttle(
            server, self._crawl, self.slots, self.robots, self._fetcher, self._middleware
        )

    async def log_in(self, job: Job, throttle: Throttle) -> None:
        """Do what must come before any request for a job. Without credentials that is nothing."""

    def doubts(self) -> list[Cause]:
        """What the user should check, once everything has been visited."""
        return []

    async def refresh_robots(
        self, job: Job, throttle: Throttle, *, as_stranger: bool = False
    ) -> RobotsDownload | None:
        """Bring the robots.txt of a job's origin up to date. Its redirects share one turn."""
        fetcher = self._stranger if as_stranger else self._fetcher

        async def send(request: Request) -> FetchResult:
            answer = (await self._middleware.exchange(request, fetcher)).answer
            if urls.server(request.url) == urls.server(job.row.url):
                throttle.pace.learn(answer)
            return answer

        async def download() -> RobotsVisit:
            with await throttle.take_for_robots(job):
                if not (job.has_copy or as_stranger):
                    self._crawl.workers.warm()
                return await self.robots.download(job, urls.origin(job.row.url), send)

        return await self.robots.refresh(job, download)

    async def refusal(self, job: Job, url: str) -> Failed | None:
        """Why a job may not ask for a URL, by the address guard or by robots.txt."""
        if not job.owns(url) and (refusal := await self._stranger.refusal(job.request(url))):
            return refusal
        return await self.robots.refusal(job, url, self._stranger.fetch)

    async def fetch(
        self, job: Job, request: Request, turn: Turn, *, follow_signed: bool = True
    ) -> Exchange:
        """Ask the job's own server, and end the turn. The caller has consulted robots.txt."""
        with turn:
            exchange = await self._exchange(job, request, turn)
            if not follow_signed:
                return exchange
            answer = await self._follow_signed(job, request, exchange.answer)
        return exchange._replace(answer=answer)

    async def fetch_as_stranger(
        self, job: Job, request: Request, waiting: Waiting = nullcontext
    ) -> FetchResult:
        """Ask any server, with no credentials or cookies, unless there is a `refusal`."""
        with waiting():
            if refusal := await self.refusal(job, request.url):
                return refusal
        crawl_delay = self.robots.rules(request.url).crawl_delay(job.rules.robot)
        return await self._other_servers.ask(request, self._stranger.fetch, crawl_delay, waiting)

    async def fetch_head(self, request: Request, turn: Turn, *, as_stranger: bool) -> FetchResult:
        """Ask a leased server for a URL's status alone, and end the turn.

        This is a GET that hangs up before the body, since many servers answer HEAD wrongly.
        """
        request = replace(request, accepts=lambda _: False, size_limit=0, on_send=turn.pace.sent)
        with turn:
            answer = await (self._stranger if as_stranger else self._fetcher).fetch(request)
            turn.pace.learn(answer)
        return answer

    def keep_cookies(self, request: Request, cookies: list[str]) -> None:
        """Take these cookies as if the answer to the request had set them."""
        self._fetcher.keep_cookies(request, cookies)

    async def close(self) -> None:
        await self._stranger.aclose()
        await self._fetcher.aclose()

    async def _exchange(self, job: Job, request: Request, turn: Turn) -> Exchange:
        return await self._send(request, turn, self._middleware)

    async def _send(self, request: Request, turn: Turn, middleware: RequestMiddleware) -> Exchange:
        """Make one request in a turn, and let the server's pace learn from the answer."""
        if not turn.lease.is_certain:
            raise Leave
        exchange = await middleware.exchange(
            replace(request, on_send=turn.pace.sent), self._fetcher
        )
        turn.pace.learn(exchange.answer, exchange.tells_of_server)
        return exchange

    async def _follow_signed(self, job: Job, request: Request, answer: FetchResult) -> FetchResult:
        """Follow a temporary redirect to a signed URL with no delay, before that expires."""
        for _ in range(_MOST_SIGNED_HOPS):
            if (target := _signed_target(job, answer)) is None:
                break
            if refusal := await self.robots.refusal(job, target, self._fetcher.fetch):
                if refusal.cause == Reason.ROBOTS:
                    break
                return replace(refusal, detail=f"{urls.origin(target)}: {refusal.detail}")
            answer = await self._fetcher.fetch(replace(request, url=target))
        return answer


def _signed_target(job: Job, answer: FetchResult) -> str | None:
    if not isinstance(answer, Answer) or answer.code not in _TEMPORARY_REDIRECTS:
        return None
    target, scope = answer.location, job.home.scope
    if not (target and target.startswith("http") and is_signed(target)):
        return None
    is_refused = scope.refusal(target, job.level, 1) or scope.action(target, job.level, 1)
    return None if is_refused else target
