"""Decides how a server is reached, and connects to it that way."""

import asyncio
import socket
import ssl
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import aiohappyeyeballs

from crawler.fetch.connection import Connection
from crawler.fetch.endpoint import Endpoint
from crawler.fetch.failure import FetchError, connection_failure, describe
from crawler.fetch.guard import Guard, pointed_at
from crawler.fetch.head import read_head
from crawler.fetch.hosts import HostSettings
from crawler.fetch.messages import Request
from crawler.fetch.names import Names, Resolver
from crawler.fetch.proxies import Proxy, ProxyEnvironment
from crawler.fetch.tls import Tls

_NEXT_ADDRESS_SECONDS = 0.25


class Route(NamedTuple):
    """A way to a server that the guard has passed. Only equal routes share connections."""

    endpoint: Endpoint
    addresses: tuple[str, ...]
    """Those of the proxy, if there is one."""
    proxy: Proxy | None = None


class Dialer:
    def __init__(self, hosts: HostSettings, resolver: Resolver | None = None) -> None:
        self._hosts = hosts
        self._names = Names(resolver)
        self._guard = Guard(self._names)
        self._environment = ProxyEnvironment()
        self._proxy_for = lru_cache(maxsize=4096)(self._choose_proxy)
        self._contexts: dict[Tls, ssl.SSLContext] = {}
        self._scratch = memoryview(bytearray(128 << 10))

    async def address(self, endpoint: Endpoint, timeout: float) -> str | None:
        if self._proxy_for(endpoint):
            return None
        return next(iter(await self._names.find(endpoint.host, timeout)), None)

    async def route(self, endpoint: Endpoint, request: Request) -> Route:
        trusted = pointed_at(endpoint, request) or self._hosts.find(endpoint) is not None
        if proxy := self._proxy_for(endpoint):
            # The proxy looks the name up for itself, and may know names that we do not.
            if not trusted and (found := await self._names.find(endpoint.host, request.timeout)):
                await self._guard.permitted(endpoint, found, request)
            addresses = await self._names.require(proxy.endpoint.host, request.timeout)
            return Route(endpoint, addresses, proxy)
        addresses = await self._names.require(endpoint.host, request.timeout)
        if trusted:
            self._guard.note(endpoint, addresses)
            return Route(endpoint, addresses)
        return Route(endpoint, await self._guard.permitted(endpoint, addresses, request))

    async def connect(self, route: Route, timeout: float) -> Connection:
        endpoint, addresses, proxy = route
        peer = proxy.endpoint if proxy else endpoint
        try:
            async with asyncio.timeout(timeout):
                connection = await open_connection(addresses, peer.port, self._scratch)
        except OSError as error:
            cause = "proxy" if proxy else "connect"
            raise connection_failure(error, cause, peer.host_and_port) from None
        try:
            if proxy and peer.scheme == "https":
                await self._secure(connection, peer, timeout)
            if proxy and endpoint.scheme != "http":
                await _tunnel(connection, proxy, endpoint, timeout)
            if endpoint.scheme == "https":
                await self._secure(connection, endpoint, timeout)
        except BaseException:
            connection.close()
            raise
        return connection

    async def aclose(self) -> None:
        await self._names.aclose()

    def _choose_proxy(self, endpoint: Endpoint) -> Proxy | None:
        host = self._hosts.find(endpoint)
        if host and (host.proxy or host.direct):
            return host.proxy
        return self._environment.proxy_for(endpoint)

    async def _secure(self, connection: Connection, peer: Endpoint, timeout: float) -> None:
        host = self._hosts.find(peer)
        tls = host.tls if host else Tls()
        if tls not in self._contexts:
            try:
                self._contexts[tls] = tls.context()
            except OSError as error:
                detail = f"cannot use the ca, cert or key of {peer.host}: {describe(error)}"
                raise FetchError("tls", detail, server_down=True) from None
        try:
            async with asyncio.timeout(timeout):
                await connection.start_tls(self._contexts[tls], peer.host.rstrip("."), timeout + 1)
        except OSError as error:
            raise connection_failure(error, "tls", peer.host_and_port) from None


async def open_connection(addresses: Sequence[str], port: int, scratch: memoryview) -> Connection:
    """Connect to whichever address answers first. Raises OSError."""
    candidates: list[aiohappyeyeballs.AddrInfoType] = [
        (socket.AF_INET6, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port, 0, 0))
        if ":" in address
        else (socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port))
        for address in addresses
    ]
    connected = await aiohappyeyeballs.start_connection(
        candidates, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS
    )
    loop = asyncio.get_running_loop()
    _, connection = await loop.create_connection(lambda: Connection(scratch), sock=connected)
    return connection


async def _tunnel(connection: Connection, proxy: Proxy, to: Endpoint, timeout: float) -> None:
    lines = f"CONNECT {to.host_and_port} HTTP/1.1\r\nHost: {to.host_and_port}\r\n"
    connection.send(lines.encode() + proxy.header_line + b"\r\n", timeout)
    code = (await read_head(connection)).code
    if not 200 <= code < 300:
        raise proxy_refusal(proxy, code)


def proxy_refusal(proxy: Proxy, code: int) -> FetchError:
    detail = f"the proxy {proxy.endpoint.host_and_port} answered {code}"
    return FetchError("proxy", detail, server_down=True)
