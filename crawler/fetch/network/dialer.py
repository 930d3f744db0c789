"""Decides how a server is reached, and connects to it that way."""

import asyncio
import socket
import ssl
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.request import getproxies_environment

import aiohappyeyeballs

from crawler.fetch.failure import FetchError, connection_failure, describe
from crawler.fetch.host_settings import HostSettings
from crawler.fetch.messages import Request
from crawler.fetch.network.address_guard import AddressGuard, pointed_at
from crawler.fetch.network.connection import Connection
from crawler.fetch.network.dns import DnsCache, Resolver
from crawler.fetch.network.endpoint import Endpoint
from crawler.fetch.network.proxies import Proxy, proxy_for
from crawler.fetch.network.tls import Tls

_NEXT_ADDRESS_SECONDS = 0.25


class Route(NamedTuple):
    """A way to a server that the guard has passed. Only equal routes share connections."""

    endpoint: Endpoint
    addresses: tuple[str, ...]
    """The addresses to dial, which are the proxy's if there is one."""
    proxy: Proxy | None = None


class Dialer:
    """Finds the route to a server, has the guard check it, and opens the connection."""

    def __init__(self, hosts: HostSettings, resolver: Resolver | None = None) -> None:
        self._hosts = hosts
        self.dns = DnsCache(resolver)
        self.guard = AddressGuard(self.dns)
        self._proxy_variables = getproxies_environment()
        self._proxy_for = lru_cache(maxsize=4096)(self._choose_proxy)
        self._context_for = lru_cache(maxsize=None)(Tls.context)

    async def address(self, endpoint: Endpoint, timeout: float) -> str | None:
        if self._proxy_for(endpoint):
            return None
        return next(iter(await self.dns.find(endpoint.host, timeout)), None)

    async def route(self, endpoint: Endpoint, request: Request) -> Route:
        trusted = pointed_at(endpoint, request) or self._hosts.find(endpoint) is not None
        if proxy := self._proxy_for(endpoint):
            # The proxy looks the name up for itself, and may know names that we do not.
            if not trusted and (found := await self.dns.find(endpoint.host, request.timeout)):
                await self.guard.permitted(endpoint, found, request)
            addresses = await self.dns.require(proxy.endpoint.host, request.timeout)
            return Route(endpoint, addresses, proxy)
        addresses = await self.dns.require(endpoint.host, request.timeout)
        if trusted:
            self.guard.note(endpoint, addresses)
            return Route(endpoint, addresses)
        return Route(endpoint, await self.guard.permitted(endpoint, addresses, request))

    async def connect(self, route: Route, timeout: float) -> Connection:
        """A plain connection to the route's server, or to its proxy."""
        peer = route.proxy.endpoint if route.proxy else route.endpoint
        try:
            async with asyncio.timeout(timeout):
                return await open_connection(route.addresses, peer.port)
        except OSError as error:
            cause = "proxy" if route.proxy else "connect"
            raise connection_failure(error, cause, peer.host_and_port) from None

    def tls_context(self, peer: Endpoint) -> ssl.SSLContext | None:
        if peer.scheme != "https":
            return None
        host = self._hosts.find(peer)
        try:
            return self._context_for(host.tls if host else Tls())
        except OSError as error:
            detail = f"cannot use the ca, cert or key of {peer.host}: {describe(error)}"
            raise FetchError("tls", detail, server_down=True) from None

    def _choose_proxy(self, endpoint: Endpoint) -> Proxy | None:
        host = self._hosts.find(endpoint)
        if host and (host.proxy or host.direct):
            return host.proxy
        return proxy_for(endpoint, self._proxy_variables)


async def open_connection(addresses: Sequence[str], port: int) -> Connection:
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
    _, connection = await asyncio.get_running_loop().create_connection(Connection, sock=connected)
    return connection
