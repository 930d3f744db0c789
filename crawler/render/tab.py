"""One tab, which builds one page at a time and remembers nothing of the last."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files
from time import monotonic
from typing import Any, Self, TypeVar

from playwright.async_api import Browser, CDPSession, Error, Page, Request, ViewportSize

from crawler.fetch.messages import LoginForm
from crawler.login.attempt import Built
from crawler.render.deadline import PageClock
from crawler.render.interception import Interceptor
from crawler.render.login_form import fill_in
from crawler.render.messages import BrowserStorage, Order, PageFailed
from webbase import urls

T = TypeVar("T")

_QUIET = files(__package__).joinpath("quiet.js").read_text()
_MARKUP = files(__package__).joinpath("markup.js").read_text()
_SAVE = """({
  origin: location.origin, local: {...localStorage}, session: {...sessionStorage},
  cookies: document.cookie,
})"""
_RESTORE = """stored => {
  if (location.origin !== stored.origin) return;
  Object.assign(localStorage, stored.local);
  Object.assign(sessionStorage, stored.session);
  for (const pair of stored.cookies.split("; ")) document.cookie = `${pair}; path=/`;
}"""
_VIEWPORT = ViewportSize(width=1280, height=4000)
"""Tall, for what a page loads only once it is in view."""
_RESTLESS_SECONDS = 5
"""A page that never falls quiet is taken as it is after so long, not counting its requests."""
_LOOK_SECONDS = 1.2
_HOLD_AFTER_SECONDS = 0.25
_MOST_CHARACTERS = 32 << 20
_TIDYING_SECONDS = 5


class Tab:
    """A browser context with one page, for one User-Agent and one login."""

    def __init__(self, page: Page, session: CDPSession, frame_id: str, order: Order) -> None:
        self.page, self._made_for = page, (order.agent, order.stored)
        self.pages_built = 0
        self._session, self._frame_id = session, frame_id
        self._traffic: Interceptor | None = None
        self._arriving: set[Request] = set()
        """The scripts that the page has yet to receive in full."""
        self._crashed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        session.on("Fetch.requestPaused", self._paused)
        page.on("request", self._expect)
        page.on("requestfinished", lambda request: self._arriving.discard(request))
        page.on("requestfailed", lambda request: self._arriving.discard(request))
        page.on("crash", self._note_crash)
        page.on("popup", _close)

    @classmethod
    async def open(cls, browser: Browser, order: Order) -> Self:
        context = await browser.new_context(
            user_agent=order.agent,
            viewport=_VIEWPORT,
            device_scale_factor=0.25,
            accept_downloads=False,
            service_workers="block",
        )
        context.set_default_timeout(0)  # the page's clock bounds every step
        restoring = f"({_RESTORE})({json.dumps(order.stored._asdict())})" if order.stored else ""
        await context.add_init_script(_QUIET + restoring)
        page = await context.new_page()
        session = await context.new_cdp_session(page)
        await session.send("Fetch.enable")
        frames = await session.send("Page.getFrameTree")
        return cls(page, session, frames["frameTree"]["frame"]["id"], order)

    def suits(self, order: Order) -> bool:
        is_broken = self._crashed.done() or self.page.is_closed()
        return self._made_for == (order.agent, order.stored) and not is_broken

    async def build(self, order: Order) -> bytes:
        """The page's HTML in UTF-8, once its scripts have finished. Raises `PageFailed`."""
        self.pages_built += 1
        return await self._load(order, lambda traffic: self._markup(order.url, traffic.target))

    async def log_in(self, order: Order, form: LoginForm) -> tuple[Built, BrowserStorage]:
        """Open the form's page, fill it in and submit it. Raises `PageFailed`."""
        return await self._load(order, partial(self._log_in, order, form))

    async def _load(self, order: Order, then: Callable[[Interceptor], Awaitable[T]]) -> T:
        """Let the page load and settle, and `then` work on it, unless it crashes or is too slow."""

        async def work() -> T:
            await self.page.goto(order.url, wait_until="commit")
            await self._settle(order, traffic)
            return await then(traffic)

        clock = PageClock(order.seconds)
        traffic = self._traffic = Interceptor(self._session, self._frame_id, order, clock)
        building = asyncio.create_task(work())
        endings: list[asyncio.Future[Any]] = [building, traffic.error, self._crashed, clock.run_out]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if traffic.error.done():
                traffic.error.result()
            if self._crashed.done():
                raise PageFailed("render_crashed", "it crashed its tab, or took too much memory")
            if not building.done():
                detail = f"its scripts had not finished after {order.seconds:g} s (see -timeout)"
                raise PageFailed("render_timeout", detail)
            return building.result()
        finally:
            self._traffic = None
            clock.stop()
            traffic.close()
            building.cancel()
            await asyncio.gather(building, return_exceptions=True)

    async def clear(self, url: str) -> bool:
        """Forget the page, so that the next is built as on a first visit. False if that failed."""
        origin = urls.origin(url)
        try:
            async with asyncio.timeout(_TIDYING_SECONDS):
                # Without this, going to another route of the same document would load nothing.
                await self.page.goto("about:blank", wait_until="commit")
                stores = {"origin": origin, "storageTypes": "cookies,local_storage,indexeddb"}
                await self._session.send("Storage.clearDataForOrigin", stores)
        except (Error, TimeoutError):
            return False
        self._arriving.clear()
        return True

    async def close(self) -> None:
        with contextlib.suppress(Exception):  # which is all that a dead driver raises
            async with asyncio.timeout(_TIDYING_SECONDS):
                await self.page.context.close()

    async def _log_in(
        self, order: Order, form: LoginForm, traffic: Interceptor
    ) -> tuple[Built, BrowserStorage]:
        async def settle() -> int:
            await self._settle(order, traffic)
            return traffic.count

        await fill_in(self.page, form, settle)
        stored = BrowserStorage(**await self.page.evaluate(_SAVE))
        url = self.page.url
        return Built(url, (await self._markup(url, None)).decode()), stored

    async def _markup(self, url: str, target: str | None) -> bytes:
        arguments = {"url": url, "target": target, "limit": _MOST_CHARACTERS}
        markup = await self.page.evaluate(_MARKUP, arguments)
        if not isinstance(markup, str):
            raise PageFailed("render_too_big", "its scripts built more than 32 MB of HTML")
        return markup.encode()

    async def _settle(self, order: Order, traffic: Interceptor) -> None:
        """Wait until the network, the DOM and the timers are all quiet."""
        patience = min(_RESTLESS_SECONDS, order.seconds / 2)
        while True:
            await traffic.changed.until(lambda: not traffic.pending, _HOLD_AFTER_SECONDS)
            if traffic.pending:
                await self._tell("hold(true)")
                await traffic.changed.until(lambda: not traffic.pending)
            if patience <= 0:
                return
            count, began = traffic.count, monotonic()
            is_quiet = await self._look(traffic)
            if is_quiet and traffic.count == count and not self._arriving:
                return
            patience -= monotonic() - began

    async def _look(self, traffic: Interceptor) -> bool:
        """Whether the page falls quiet before it makes another request."""
        looking = asyncio.create_task(self._tell(f"quiet({_LOOK_SECONDS * 1000})"))
        looking.add_done_callback(lambda _: traffic.changed.announce())
        try:
            await traffic.changed.until(lambda: looking.done() or traffic.pending)
            return looking.done() and looking.result()
        finally:
            looking.cancel()

    async def _tell(self, call: str) -> bool:
        """Call a function of quiet.js. False if the browser has left the page meanwhile."""
        try:
            return bool(await self.page.evaluate(f"__webbase.{call}"))
        except Error as error:
            if "context was destroyed" not in error.message:
                raise
            return False

    def _paused(self, event: dict[str, Any]) -> None:
        # What a page asks for as it is left stays unanswered.
        if self._traffic:
            self._traffic.take(event)

    def _expect(self, request: Request) -> None:
        if request.resource_type == "script":
            self._arriving.add(request)

    def _note_crash(self, _: Page) -> None:
        if not self._crashed.done():
            self._crashed.set_result(None)


async def _close(window: Page) -> None:
    with contextlib.suppress(Error):
        await window.close()
