"""The httpx transport: HTTP/1.1 over pooled connections.

A request carries the extensions `route`, `target`, `timeout` and `on_send`. A response carries its
`head` as an extension and has no httpx headers, which keeps httpx from acting on `Location`.
"""

from collections.abc import AsyncIterator, Callable

import httpx

from crawler.fetch.connection import Connection
from crawler.fetch.dialer import Dialer, Route, proxy_refusal
from crawler.fetch.failure import FetchError
from crawler.fetch.framing import Frame
from crawler.fetch.head import Head, read_head
from crawler.fetch.pool import Pool

_MAX_DISCARDED = 64 << 10
# What a connection shows that the server closed, or littered, while it was idle.
_SIGNS_OF_STALENESS = ("closed", "tls", "not_http")


class Transport(httpx.AsyncBaseTransport):
    def __init__(self, dialer: Dialer) -> None:
        self._dialer = dialer
        self._pool = Pool()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        route: Route = request.extensions["route"]
        timeout: float = request.extensions["timeout"]["read"]
        message, on_send = _serialize(request, route), request.extensions["on_send"]
        connection, head = self._pool.take(route), None
        if connection:
            try:
                head = await _exchange(connection, message, timeout, on_send)
            except FetchError as error:
                if error.failed.cause not in _SIGNS_OF_STALENESS:
                    raise
        if connection is None or head is None:
            connection = await self._dialer.connect(route, timeout)
            head = await _exchange(connection, message, timeout, on_send)
        frame = Frame(connection, head, request.method)
        body = _Body(frame, connection, self._pool if _keeps_alive(head) else None, route)
        if head.code >= 300:
            try:
                if not frame.ended and _keeps_alive(head):
                    await frame.discard(_MAX_DISCARDED)
            finally:
                await body.aclose()
            if head.code == 407 and route.proxy:
                raise proxy_refusal(route.proxy, head.code)
        return httpx.Response(head.code, stream=body, extensions={"head": head})

    async def aclose(self) -> None:
        self._pool.close()


class _Body(httpx.AsyncByteStream):
    def __init__(self, frame: Frame, connection: Connection, pool: Pool | None, route: Route):
        self._frame, self._pool, self._route = frame, pool, route
        self._connection: Connection | None = connection

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._frame.pieces()

    async def aclose(self) -> None:
        connection, self._connection = self._connection, None
        if connection and self._pool and self._frame.ended:
            self._pool.keep(self._route, connection)
        elif connection:
            connection.close()


async def _exchange(
    connection: Connection, message: bytes, timeout: float, on_send: Callable[[], None] | None
) -> Head:
    try:
        connection.send(message, timeout)
        if on_send:
            on_send()
        return await read_head(connection)
    except BaseException:
        connection.close()
        raise


def _serialize(request: httpx.Request, route: Route) -> bytes:
    target, for_proxy = request.extensions["target"], b""
    if route.proxy and route.endpoint.scheme == "http":
        target = b"http://" + route.endpoint.authority.encode() + target
        for_proxy = route.proxy.header_line
    fields = b"\r\n".join(map(b": ".join, request.headers.raw))
    return b"%b %b HTTP/1.1\r\n%b\r\n%b\r\n" % (request.method.encode(), target, fields, for_proxy)


def _keeps_alive(head: Head) -> bool:
    words = head.words("connection")
    return "close" not in words and (head.version == "1.1" or "keep-alive" in words)
