"""httpx's transport, httpcore, on one connection: HTTP/1.1 or HTTP/2, direct or by proxy."""

import contextlib
import logging
from collections.abc import AsyncIterator
from typing import Any

import h2.exceptions
import httpcore
import socksio

from crawler.fetch.failure import FetchError
from crawler.fetch.http.response_repair import GRACE_SECONDS, Backend
from crawler.fetch.messages import Request
from crawler.fetch.network.connection import Connection
from crawler.fetch.network.dialer import Dialer, Route
from webbase import urls

# At DEBUG these log every header, cookies and passwords included.
logging.getLogger("httpcore").setLevel(logging.INFO)
logging.getLogger("hpack").setLevel(logging.INFO)

_MAX_DISCARDED = 64 << 10
_PROTOCOL_ERRORS = (httpcore.ProtocolError, httpcore.ConnectionNotAvailable, h2.exceptions.H2Error)


class Transport:
    """One HTTP connection, which carries one request at a time, under HTTP/2 too.

    httpcore cannot cancel a stream, so only hanging up stops a body that we do not want.
    """

    @classmethod
    async def open(cls, route: Route, dialer: Dialer, timeout: float, http2: bool) -> "Transport":
        connection = await dialer.connect(route, timeout)
        try:
            return cls(connection, route, dialer, http2)
        except BaseException:
            connection.close()
            raise

    def __init__(self, connection: Connection, route: Route, dialer: Dialer, http2: bool) -> None:
        self.connection, self.route = connection, route
        self.is_http2 = self.has_head = False
        self._backend = Backend(connection)
        endpoint, proxy = route.endpoint, route.proxy
        # httpcore writes the host into CONNECT as it is, where an IPv6 address needs brackets.
        self._host = endpoint.host if proxy and proxy.is_socks else endpoint.host_in_url
        pool = httpcore.AsyncConnectionPool(
            ssl_context=dialer.tls_context(endpoint),
            proxy=_proxy_of(route, dialer),
            http2=http2,
            network_backend=self._backend,
        )
        self._http = pool.create_connection(self._url("/").origin)

    @property
    def is_reusable(self) -> bool:
        # Bytes that nobody asked for would be taken for the next response.
        return not (self.connection.is_closed or self.connection.unread)

    @contextlib.asynccontextmanager
    async def exchange(
        self, request: Request, headers: dict[bytes, bytes]
    ) -> AsyncIterator[httpcore.Response]:
        """A response whose body is yet to be read. Any failure closes the connection."""

        async def trace(event: str, info: dict[str, Any]) -> None:
            if event.endswith(".receive_response_headers.started"):
                self.is_http2 = event.startswith("http2")
                self.connection.answered = False
                self.connection.limit(request.timeout, request.whole_seconds)
                if not self.is_http2:
                    self._backend.expect_http1()
                if request.on_send and info["request"].method != b"CONNECT":
                    request.on_send()

        self.has_head = False
        self.connection.limit(request.timeout, request.whole_seconds)
        outgoing = httpcore.Request(
            request.method,
            self._url(urls.split(request.url)[2] or "/"),
            headers=list(headers.items()),
            content=request.body,
            extensions={"trace": trace, "timeout": {"connect": request.timeout}},
        )
        try:
            response = await self._http.handle_async_request(outgoing)
            self.has_head = True
            yield response
            await response.aclose()
        except BaseException as error:
            self.connection.close()
            raise self._failure(error) from None

    async def discard_body(self, response: httpcore.Response) -> None:
        """Skip a body that is short and prompt, so that the connection can be used again."""
        self.connection.limit(GRACE_SECONDS, GRACE_SECONDS)
        size = 0
        try:
            async for piece in response.aiter_stream():
                size += len(piece)
                if size > _MAX_DISCARDED:
                    self.connection.close()
                    break
        except (FetchError, *_PROTOCOL_ERRORS):
            self.connection.close()

    def _url(self, target: str) -> httpcore.URL:
        """The target goes out as stored: httpx's URL would escape it by rules not WHATWG's."""
        endpoint = self.route.endpoint
        port = None if endpoint.authority == endpoint.host_in_url else endpoint.port
        return httpcore.URL(scheme=endpoint.scheme, host=self._host, port=port, target=target)

    def _failure(self, error: BaseException) -> BaseException:
        """The words of h11 and h2 are left out, since they can quote a header."""
        if self.route.proxy and isinstance(error, httpcore.ProxyError | socksio.SOCKSError):
            return self.route.proxy.refusal(str(error).strip())
        if not isinstance(error, _PROTOCOL_ERRORS):
            return error
        if self.is_http2:
            return FetchError("http2", "the exchange over HTTP/2 broke off")
        if isinstance(error, httpcore.LocalProtocolError):
            return FetchError("bad_request", "the request is not valid HTTP")
        if self.has_head:
            return FetchError("cut_off", "the end of the body never came")
        return FetchError("bad_response", "the headers cannot be read")


def _proxy_of(route: Route, dialer: Dialer) -> httpcore.Proxy | None:
    if route.proxy is None:
        return None
    peer = route.proxy.endpoint
    url = f"{peer.scheme}://{peer.host_and_port}"
    return httpcore.Proxy(url, auth=route.proxy.login, ssl_context=dialer.tls_context(peer))


async def open_tunnel(connection: Connection, route: Route, dialer: Dialer, timeout: float) -> None:
    """Have an HTTP proxy pass a connection on to a Gopher server."""
    proxy, backend, target = _proxy_of(route, dialer), Backend(connection), route.endpoint
    assert proxy and route.proxy
    if route.proxy.is_socks:
        raise route.proxy.refusal("Gopher needs an http or https proxy")
    backend.expect_http1()
    connection.limit(timeout, timeout)
    http = httpcore.AsyncHTTPConnection(
        proxy.url.origin, proxy.ssl_context, network_backend=backend
    )
    request = httpcore.Request(
        "CONNECT",
        proxy.url,
        headers=[(b"Host", target.host_and_port.encode()), *proxy.headers],
        extensions={"target": target.host_and_port.encode(), "timeout": {"connect": timeout}},
    )
    status = (await http.handle_async_request(request)).status
    if status >= 300:
        raise route.proxy.refusal(str(status))
