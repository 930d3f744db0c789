"""Building a page in the browser, and checking whether the files that it read have changed."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from crawler.extract.detect.encoding import declared_in_html, decode
from crawler.fetch.messages import Answer, Failed, LoginForm, Send
from crawler.gateway.gateway import Gateway
from crawler.gateway.throttle import Turn
from crawler.login.attempt import Built, LoginFailed
from crawler.login.gateway import LoginGateway
from crawler.login.repeatable_request import Call
from crawler.login.token_placeholders import Tokens
from crawler.policy.attention import Cause
from crawler.render.deadline import PageClock
from crawler.render.find_browser import find_browser
from crawler.render.login_responder import LoginResponder
from crawler.render.messages import BrowserStorage, NoBrowser, Order, PageFailed, Reply
from crawler.render.page_requests import TOO_LARGE, Asker, PageRequests
from crawler.work.in_process_state import CrawlState
from crawler.work.lease_check import Leave
from crawler.work.pending_job import Job
from webbase import urls
from webbase.records import Read, Status

if TYPE_CHECKING:
    from crawler.render.browser import Browser

_TABS_FOR_A_SERVER = 2
_MOST_READS = 1000


class BuiltPage(NamedTuple):
    """A page's HTML once its scripts have run, and the requests that they made."""

    markup: bytes
    reads: tuple[Read, ...]


class Renderer:
    """Drives the browser. If that is missing, it locks the server out and raises `Leave`."""

    def __init__(self, crawl: CrawlState, gateway: Gateway) -> None:
        self._crawl, self._gateway, self._files = crawl, gateway, PageRequests(crawl, gateway)
        self._tokens = gateway.tokens if isinstance(gateway, LoginGateway) else Tokens()
        self._stored: dict[str, BrowserStorage] = {}
        """What each origin's login has left in the browser."""
        self._browser: Browser | None = None
        self._tabs = defaultdict[int, asyncio.Semaphore](
            lambda: asyncio.Semaphore(_TABS_FOR_A_SERVER)
        )

    async def recheck(
        self, job: Job, turn: Turn, reads: Sequence[Read]
    ) -> list[Read] | Failed | None:
        """Ask again for what a page read. None if anything has changed."""
        asker, current, failure = Asker(job, turn), [], None
        for before in reads:
            if before.sent_headers is None or not self._tokens.can_fill(before.url, before.sent):
                return None
            now = before
            if before.answer != TOO_LARGE:
                call = Call.of_read(before)
                now, _ = await self._files.get(asker, call, before, wants_body=False)
            if now.answer == Status.TIMEOUT:
                # Go on, since a script that has changed may no longer need this file.
                failure = failure or _failure(job, now, before)
            elif _outcome(now) != _outcome(before):
                return None
            current.append(now)
        return failure or current

    async def build(
        self, job: Job, turn: Turn, url: str, served: Answer, earlier: Sequence[Read] = ()
    ) -> BuiltPage | Failed:
        """Run a page's scripts. `earlier` is what the page read for its stored text."""
        before = {Call.of_read(read): read for read in earlier if read.sent_headers}
        loaded = {read.url: read for read in earlier if read.has_loaded}
        reads: dict[Call, Read] = {}

        async def respond(call: Call, clock: PageClock) -> Reply | None:
            if len(reads) >= _MOST_READS:
                return None
            asker = Asker(job, turn, clock.paused)
            if job.owns(call.url):
                call = replace(call, headers=self._tokens.hidden(call.url, call.headers))
            read, body = await self._files.get(asker, call, before.get(call), wants_body=True)
            reads[call] = read
            if failure := _failure(job, read, loaded.get(read.url)):
                raise PageFailed(failure.cause, failure.detail)
            if read.code is None:
                return None
            return Reply(read.code, tuple(map(tuple, json.loads(read.headers))), body)

        seconds, stored = 5 * job.rules.timeout, self._stored.get(urls.origin(url))
        order = Order(url, _document(served), job.rules.agent, seconds, respond, stored)
        try:
            async with self._tabs[job.row.server_id]:
                # A crash of the browser gives the page a second try.
                self._crawl.watchdog.allow(2 * seconds)
                markup = await self._find_browser().build(order)
        except PageFailed as failure:
            return Failed(failure.cause, failure.detail)
        except NoBrowser as lack:
            self._stop(job, lack)
        return BuiltPage(markup, tuple(sorted(reads.values(), key=lambda read: read.url)))

    async def log_in(self, job: Job, form: LoginForm, send: Send) -> Built:
        """Log in by a form that scripts build. Raises `LoginFailed`."""
        responder = LoginResponder(
            form, job.request(form.url), send, self._gateway, self._crawl.hosts
        )
        order = Order(form.url, None, job.rules.agent, 5 * job.rules.timeout, responder.respond)
        self._crawl.watchdog.allow(order.seconds)
        try:
            shown, stored = await self._find_browser().log_in(order, form)
        except PageFailed as failure:
            # Playwright's messages may quote what was to be typed.
            is_ours = failure.cause != "render_failed"
            raise LoginFailed(failure.detail if is_ours else "the browser failed on it") from None
        except NoBrowser as lack:
            self._stop(job, lack)
        responder.keep_cookies(shown.url, stored.cookies)
        self._stored[stored.origin] = stored
        self._tokens.learn(stored.origin, stored.by_store())
        return shown

    def _stop(self, job: Job, lack: NoBrowser) -> NoReturn:
        message = f"{lack}. The pages of {job.home.start.url} stay as they are, and stay due"
        self._crawl.lock_out(job.row.server_id, Cause("browser", job.home.id, message))
        raise Leave from None

    def _find_browser(self) -> "Browser":
        """The browser, which is made when a page first needs it. Raises `NoBrowser`."""
        if self._browser is None:
            path = find_browser(self._crawl.plan.options.browser)
            from crawler.render.browser import Browser

            self._browser = Browser(path)
        return self._browser

    async def close(self) -> None:
        if self._browser:
            await self._browser.close()


def _document(served: Answer) -> Reply:
    """Decoded here, so that a page has the same letters with and without the browser."""
    markup = decode(served.body, served.charset, declared_in_html).text.encode(errors="replace")
    return Reply(200, (("content-type", f"{served.content_type}; charset=utf-8"),), markup)


def _outcome(read: Read) -> tuple[str, str, bytes | None]:
    # A 404 is a 404, whatever it is labelled.
    return read.answer, read.headers if read.has_loaded else "", read.body_hash


def _failure(job: Job, now: Read, before: Read | None) -> Failed | None:
    """A page built without a file that it needs would replace good text with an error."""
    is_needed = job.owns(now.url) or (before is not None and before.has_loaded)
    if now.answer == Status.TIMEOUT and is_needed:
        return Failed("file_failed", f"it needs {now.url[:150]}: {now.detail}")
    return None
