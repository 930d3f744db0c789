"""The requests of one page. Each is stopped in the browser and answered from outside.

This speaks Chromium's own protocol, since Playwright's routes do not see where a redirect leads.
"""

import asyncio
import contextlib
from base64 import b64decode, b64encode
from dataclasses import replace
from typing import Any

from playwright.async_api import CDPSession, Error

from crawler.async_helpers import Signal
from crawler.login.repeatable_request import Call
from crawler.login.token_placeholders import Headers
from crawler.render.deadline import PageClock
from crawler.render.messages import Order, Reply

_SCRIPTS_AND_DATA = ("Script", "XHR", "Fetch")
_EMPTY_SHEET = Reply(200, (("content-type", "text/css"),))
_EMPTY_FRAME = Reply(200, (("content-type", "text/html"),))
_EMPTY_IMAGE = Reply(
    200,
    (("content-type", "image/gif"),),
    b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"),
)
"""One clear pixel. A page may show its text only once an image has loaded."""
_STAY = Reply(204)
"""The one answer to a navigation that leaves the old page in place."""
_BROWSERS_OWN = ("user-agent", "referer", "cookie", "accept-language", "accept-encoding", "range")
_ABOUT_CACHING = ("cache-control", "pragma", "if-none-match", "if-modified-since")


class Interceptor:
    """Answers each request of a page: with a stand-in, a refusal, or the crawler's reply."""

    def __init__(self, session: CDPSession, frame_id: str, order: Order, clock: PageClock) -> None:
        self._session, self._frame_id, self._order, self._clock = session, frame_id, order, clock
        self._is_served = False
        self.pending: set[asyncio.Task[None]] = set()
        self.count = 0
        """How many requests the page has made so far."""
        self.changed = Signal()
        self.target: str | None = None
        """Where a script tried to take the browser."""
        self.error: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Gets what `respond` raises."""

    def take(self, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._answer(event))
        self.count += 1
        self.pending.add(task)
        task.add_done_callback(self._ended)
        self.changed.announce()

    def close(self) -> None:
        self.error.cancel()
        for task in self.pending:
            task.cancel()

    def _ended(self, task: asyncio.Task[None]) -> None:
        self.pending.discard(task)
        self.changed.announce()
        if not task.cancelled() and (error := task.exception()) and not self.error.done():
            self.error.set_exception(error)

    async def _answer(self, event: dict[str, Any]) -> None:
        reply, which = await self._reply(event), {"requestId": event["requestId"]}
        # The page may have withdrawn the request, or be gone.
        with contextlib.suppress(Error):
            if reply is None:
                await self._session.send("Fetch.failRequest", which | {"errorReason": "Failed"})
            else:
                await self._session.send("Fetch.fulfillRequest", which | _encode(reply, event))

    async def _reply(self, event: dict[str, Any]) -> Reply | None:
        kind, request = event["resourceType"], event["request"]
        if kind == "Document" and event["frameId"] != self._frame_id:
            return _EMPTY_FRAME
        if kind == "Document" and self._order.document:
            return self._navigate(request, self._order.document)
        # Only a login needs style sheets, to tell which of its fields are shown.
        if kind == "Stylesheet" and self._order.document:
            return _EMPTY_SHEET
        if kind == "Image":
            return _EMPTY_IMAGE
        if request["method"] == "OPTIONS":
            return Reply(204)
        if kind not in ("Document", "Stylesheet") and not _can_shape_the_page(kind, request):
            return None
        call = _call(request)
        if self._order.document is None:
            call = replace(call, headers=call.headers + await self._as_browser(request))
        return await self._order.respond(call, self._clock)

    async def _as_browser(self, request: dict[str, Any]) -> Headers:
        """A login depends on the cookies that its scripts set, and may check the referrer."""
        found = await self._session.send("Network.getCookies", {"urls": [request["url"]]})
        cookies = "; ".join(f"{each['name']}={each['value']}" for each in found["cookies"])
        headers = {"cookie": cookies, "referer": _headers(request).get("referer", "")}
        return tuple((name, value) for name, value in headers.items() if value)

    def _navigate(self, request: dict[str, Any], document: Reply) -> Reply:
        if not self._is_served:
            self._is_served = True
            return document
        target = request["url"] + request.get("urlFragment", "")
        if request["method"] == "GET" and target != self._order.url:
            self.target = target
        return _STAY


def _headers(request: dict[str, Any]) -> dict[str, str]:
    return {name.lower(): value for name, value in request["headers"].items()}


def _can_shape_the_page(kind: str, request: dict[str, Any]) -> bool:
    """Scripts and data can. Media, fonts, beacons, prefetches and endless streams are refused."""
    headers = _headers(request)
    accept = headers.get("accept", "*/*")
    if "sec-purpose" in headers or accept == "text/event-stream":
        return False
    # A worker's script has no type of its own.
    return kind in _SCRIPTS_AND_DATA or (kind == "Other" and accept == "*/*")


def _call(request: dict[str, Any]) -> Call:
    chosen = {
        name: value
        for name, value in _headers(request).items()
        if name not in _BROWSERS_OWN + _ABOUT_CACHING and not name.startswith("sec-")
    }
    if chosen.get("accept") == "*/*":
        del chosen["accept"]
    parts = [b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ())]
    body = b"".join(parts) if parts else None
    return Call(request["url"], request["method"], tuple(sorted(chosen.items())), body)


def _encode(reply: Reply, event: dict[str, Any]) -> dict[str, Any]:
    # What a page may read is the crawler's decision, so the browser is to raise no objection.
    asked = _headers(event["request"])
    consent = {
        "access-control-allow-origin": asked.get("origin", "*"),
        "access-control-allow-credentials": "true",
        "access-control-allow-headers": asked.get("access-control-request-headers", "*"),
        "access-control-expose-headers": ",".join(name for name, _ in reply.headers),
    }
    headers = [*reply.headers, *consent.items()]
    return {
        "responseCode": reply.code,
        # Chromium refuses a code that it has no phrase for.
        "responsePhrase": "OK" if reply.code == 200 else "-",
        "responseHeaders": [{"name": name, "value": value} for name, value in headers],
        "body": b64encode(reply.body).decode(),
    }
