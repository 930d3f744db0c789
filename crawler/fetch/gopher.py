"""One Gopher request (RFC 1436, with URLs by RFC 4266)."""

import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import replace
from urllib.parse import unquote_to_bytes

from crawler.extract.detect import sniff
from crawler.extract.detect.mime_types import GOPHER_MENU
from crawler.fetch.body_collector import BodyCollector, Unwanted
from crawler.fetch.failure import FetchError
from crawler.fetch.messages import Answer, Refused, Request
from crawler.fetch.network.connection import Connection
from crawler.fetch.network.dialer import Dialer, Route
from webbase import urls
from webbase.records import Reason

_TYPES = {b"1": GOPHER_MENU, b"0": "text/plain", b"h": "text/html"} | dict.fromkeys(
    (b"9", b"5", b"I", b"g"), sniff.BINARY
)
_MAX_ERROR_BYTES = 8192
# Some servers explain an error in further lines, but none of those is a link.
_ERROR = re.compile(
    rb"3[^\t\r\n]*\t[^\t\r\n]*\t[^\t\r\n]++(?:\t *+[0-9]*+ *+(?:\t[^\r\n]*+)?)?"
    rb"(?:\r?\n[i3][^\t\r\n]*\t[^\r\n]*+)*+\s*+\.?\s*+"
)
_MENU_LINE = re.compile(
    rb"\Ai[^\0-\x1f]*\t|^[!-~][^\t\n\0]*\t[^\0-\x1f]*\t[\w.:\[\]()-]+(?:\t|\r?$)", re.MULTILINE
)
_LAST_LINE = re.compile(rb"(?:\A|(?<=\n))\.(?:\r?\n)?\Z")
_STUFFING = re.compile(rb"^\.(?=\.)", re.MULTILINE)
_LAST_LINE_BYTES = 3


async def fetch(request: Request, route: Route, dialer: Dialer) -> Answer | Refused:
    """Send the URL's selector, and read the reply."""
    path = unquote_to_bytes(urls.split(request.url)[2][1:]) or b"1"
    declared, selector = _TYPES.get(path[:1]), path[1:]
    if b"\r" in selector or b"\n" in selector:
        raise FetchError("bad_selector", "the selector holds a line break")
    if declared is None or selector.startswith(b"URL:"):
        return Refused(Reason.TYPE, 200)
    connection = await connect(route, dialer, request.timeout)
    try:
        connection.answered = False
        connection.limit(request.timeout, request.whole_seconds)
        connection.write(selector + b"\r\n")
        async with aclosing(_pieces(connection, is_text=declared != sniff.BINARY)) as reply:
            return await _read_reply(request, reply, declared)
    except Unwanted as unwanted:
        return Refused(unwanted.reason, 200, unwanted.content_type)
    finally:
        connection.close()


async def connect(route: Route, dialer: Dialer, timeout: float) -> Connection:
    """Connect to a Gopher server, through a tunnel if the route has a proxy."""
    connection = await dialer.connect(route, timeout)
    if route.proxy:
        from crawler.fetch.http.httpcore_connection import open_tunnel

        try:
            await open_tunnel(connection, route, dialer, timeout)
        except BaseException:
            connection.close()
            raise
    return connection


async def _pieces(connection: Connection, *, is_text: bool) -> AsyncGenerator[bytes, None]:
    tail = b"\n"
    try:
        while data := await connection.read():
            tail = (tail + data[-4:])[-4:]
            yield data
    except FetchError:
        # A text that has its closing line is whole, even if the server then fails to hang up.
        if not (is_text and tail.endswith((b"\n.\r\n", b"\n.\n"))):
            raise


async def _read_reply(request: Request, reply: AsyncIterator[bytes], declared: str) -> Answer:
    data = await anext(reply, b"")
    while data.startswith(b"3") and len(data) <= _MAX_ERROR_BYTES:
        more = await anext(reply, b"")
        if not more:
            if _ERROR.fullmatch(data):
                return Answer(404)
            break
        data += more
    room = _LAST_LINE_BYTES if declared.startswith("text/") else 0
    collector = BodyCollector(replace(request, size_limit=request.size_limit + room), declared)
    while data:
        collector.feed(data)
        data = b"" if collector.full else await anext(reply, b"")
    body, kind = collector.finish()
    if declared == GOPHER_MENU:
        _check_menu(body)
    elif kind == declared == "text/plain":
        body = _STUFFING.sub(b"", _without_last_line(body))
    elif kind == declared == "text/html" and len(text := _without_last_line(body)) < len(body):
        body = _STUFFING.sub(b"", text)
    if len(body) > request.size_limit and not request.truncate:
        raise Unwanted(Reason.SIZE, kind)
    return Answer(200, body[: request.size_limit], kind)


def _without_last_line(text: bytes) -> bytes:
    last = _LAST_LINE.search(text, max(len(text) - _LAST_LINE_BYTES, 0))
    return text[: last.start()] if last else text


def _check_menu(body: bytes) -> None:
    if not body:
        raise FetchError("closed", "the server closed without answering", server_down=True)
    if _without_last_line(body).strip() and not _MENU_LINE.search(body):
        raise FetchError("not_gopher", "the reply holds no menu line")
