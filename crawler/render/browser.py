"""Chromium: started when a page needs it, again after a crash, and cut off from the network."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator

import psutil
from playwright import async_api
from playwright.async_api import Error

from crawler.fetch.messages import LoginForm
from crawler.login.attempt import Built
from crawler.render.messages import BrowserStorage, NoBrowser, Order, PageFailed
from crawler.render.tab import Tab

log = logging.getLogger("webbase.crawl")

_MOST_TABS = 6
_PAGES_FOR_A_TAB = 200
"""A tab is replaced after so many pages, which frees whatever they have leaked."""
_MOST_TAB_BYTES = 1 << 30
_WEIGHING_SECONDS = 0.25
_START_SECONDS = 60
_STOP_SECONDS = 5
_FLAGS = (
    # WebSockets, shared workers and prerendering get past `Interceptor`. They find no address, not
    # even a numeric one, and no proxy that would find it for them.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    # WebRTC looks up no address. The shell and the full browser each know one of these.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--block-new-web-contents",
    "--disable-gpu",
    # Each saves a process, and neither of those has a sandbox.
    "--no-unsandboxed-zygote",
    "--enable-features=NetworkServiceInProcess2",
    # Nobody looks at a page, so it is drawn with few pixels.
    "--force-device-scale-factor=0.25",
)
_ENVIRONMENT = ("PATH", "HOME", "TMPDIR", "LANG", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_PATH")
"""All that the browser inherits. Other variables may hold passwords."""


class Browser:
    """Chromium and its tabs. It exits when its pipe closes, and so with this process."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._playwright: async_api.Playwright | None = None
        self._drivers: set[psutil.Process] = set()
        self._chromium: async_api.Browser | None = None
        self._lost: async_api.Browser | None = None
        self._scales: asyncio.Task[None] | None = None
        self._is_sandboxed = os.geteuid() != 0
        self._starting = asyncio.Lock()
        self._room = asyncio.Semaphore(_MOST_TABS)
        self._idle: list[Tab] = []
        self._in_use = 0

    async def build(self, order: Order) -> bytes:
        """The page's HTML once its scripts have run. Raises `PageFailed` or `NoBrowser`."""
        try:
            return await self._build(order)
        except _BrowserLost:
            log.debug("the browser crashed while it built %s", order.url)
        # Another page, or something outside, may have been the cause.
        try:
            return await self._build(order)
        except _BrowserLost:
            raise PageFailed("render_crashed", "the browser crashed on it twice") from None

    async def log_in(self, order: Order, form: LoginForm) -> tuple[Built, BrowserStorage]:
        """Fill in the form, with no second try. Raises `PageFailed` or `NoBrowser`."""
        # It needs no room, since the pages that have all of it may be waiting for this login.
        async with self._tab(order) as tab:
            return await tab.log_in(order, form)

    async def close(self) -> None:
        chromium, playwright = self._chromium, self._playwright
        self._chromium = self._playwright = None
        self._idle.clear()
        if self._scales:
            self._scales.cancel()
        # If the driver has died, Playwright raises a bare Exception.
        with contextlib.suppress(Exception):
            if chromium:
                await asyncio.wait_for(chromium.close(), _STOP_SECONDS)
        with contextlib.suppress(Exception):
            if playwright:
                await asyncio.wait_for(playwright.stop(), _STOP_SECONDS)
        # A frozen driver would outlive the run, and it shares our standard error.
        while self._drivers:
            _kill_with_descendants(self._drivers.pop())

    @contextlib.asynccontextmanager
    async def _tab(self, order: Order) -> AsyncIterator[Tab]:
        """A tab of the caller's own. It is closed afterwards, unless it was made ready for more."""
        chromium = await self._running()
        self._in_use += 1
        tab = None
        try:
            tab = await self._take_idle(order) or await _open(chromium, order)
            yield tab
        except Exception as error:
            if not await _is_alive(chromium):
                self._lost = chromium
                raise _BrowserLost from None
            if isinstance(error, Error):
                raise PageFailed("render_failed", _first_line(error)) from None
            raise
        finally:
            self._in_use -= 1
            if tab and tab not in self._idle:
                await tab.close()

    async def _build(self, order: Order) -> bytes:
        async with self._room, self._tab(order) as tab:
            markup = await tab.build(order)
            if tab.pages_built < _PAGES_FOR_A_TAB and await tab.clear(order.url):
                self._idle.append(tab)
            return markup

    async def _take_idle(self, order: Order) -> Tab | None:
        while self._idle:
            tab = self._idle.pop()
            if tab.suits(order):
                return tab
            await tab.close()
        return None

    async def _running(self) -> async_api.Browser:
        async with self._starting:
            if self._chromium is None or self._chromium is self._lost:
                await self.close()
                self._chromium = await self._start()
                self._scales = asyncio.create_task(self._weigh_tabs(self._chromium))
            return self._chromium

    async def _start(self) -> async_api.Browser:
        # Playwright does not say which process is its driver, and the caller may have its own.
        others = _running_drivers()
        try:
            # The launch has a limit of its own, but the driver is the one that keeps it.
            async with asyncio.timeout(_START_SECONDS + _STOP_SECONDS):
                try:
                    self._playwright = await async_api.async_playwright().start()
                finally:
                    self._drivers = _running_drivers() - others
                return await self._launch(self._playwright)
        except TimeoutError:
            raise NoBrowser(f"{self._path} did not start: Playwright gave no answer") from None

    async def _launch(self, playwright: async_api.Playwright) -> async_api.Browser:
        log.debug("starting %s", self._path)
        try:
            return await playwright.chromium.launch(
                executable_path=self._path,
                args=_FLAGS,
                env={name: os.environ[name] for name in _ENVIRONMENT if name in os.environ},
                chromium_sandbox=self._is_sandboxed,
                timeout=_START_SECONDS * 1000,
                # These reach a whole process group, and the crawler decides when to stop.
                handle_sigint=False,
                handle_sigterm=False,
                handle_sighup=False,
            )
        except Error as error:
            # Playwright puts these words in place of Chromium's several complaints.
            if not (self._is_sandboxed and "sandboxing failed" in error.message):
                raise NoBrowser(f"{self._path} did not start: {_first_line(error)}") from None
        log.warning("Chromium's sandbox cannot start on this system, so pages are built without it")
        self._is_sandboxed = False
        return await self._launch(playwright)

    async def _weigh_tabs(self, chromium: async_api.Browser) -> None:
        """End a tab that takes too much memory. V8's own limit leaves out buffers and the DOM."""
        with contextlib.suppress(Exception):  # the browser is gone
            session = await chromium.new_browser_cdp_session()
            while True:
                await asyncio.sleep(_WEIGHING_SECONDS)
                if not self._in_use:
                    continue
                for process in (await session.send("SystemInfo.getProcessInfo"))["processInfo"]:
                    if process["type"] == "renderer":
                        _end_if_too_big(process["id"])


class _BrowserLost(PageFailed):
    def __init__(self) -> None:
        super().__init__("render_crashed", "the browser crashed")


async def _open(chromium: async_api.Browser, order: Order) -> Tab:
    try:
        return await asyncio.wait_for(Tab.open(chromium, order), _START_SECONDS)
    except TimeoutError:
        raise PageFailed("render_failed", "the browser opened no tab for it") from None


async def _is_alive(chromium: async_api.Browser) -> bool:
    """Ask the browser itself, since a tab learns of a crash before Playwright's object does."""
    try:
        async with asyncio.timeout(_STOP_SECONDS):
            await (await chromium.new_browser_cdp_session()).detach()
    except Exception:
        return False
    return True


def _running_drivers() -> set[psutil.Process]:
    drivers = set()
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):  # it has ended
            if "run-driver" in child.cmdline():
                drivers.add(child)
    return drivers


def _kill_with_descendants(root: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):  # it has ended
        for process in [*root.children(recursive=True), root]:
            with contextlib.suppress(psutil.Error):
                process.kill()


def _end_if_too_big(process_id: int) -> None:
    with contextlib.suppress(psutil.Error):  # it has ended
        process = psutil.Process(process_id)
        if process.memory_info().rss > _MOST_TAB_BYTES:
            process.kill()


def _first_line(error: Error) -> str:
    return error.message.partition("\n")[0]
