"""Host names to addresses, with a cache."""

import asyncio
import contextlib
import ipaddress
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future

from crawler.fetch.failure import FetchError

Resolver = Callable[[str], Awaitable[Sequence[str]]]
"""Gives a host name's IP addresses, best first, or raises OSError."""

_KEEP_SECONDS = 300
_KEEP_FAILURE_SECONDS = 5
_MAX_NAMES = 20_000
_MAX_LOOKUPS = 64


async def system_resolver(host: str) -> Sequence[str]:
    # A lookup cannot be interrupted, and one in the loop's own executor would hold up the exit.
    found: Future[list[str]] = Future()

    def look_up() -> None:
        if found.set_running_or_notify_cancel():
            try:
                records = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
                found.set_result([str(record[4][0]) for record in records])
            except Exception as error:
                found.set_exception(error)

    threading.Thread(target=look_up, name="webbase-dns", daemon=True).start()
    return await asyncio.wrap_future(found)


def is_address(host: str) -> bool:
    with contextlib.suppress(ValueError):
        ipaddress.ip_address(host)
        return True
    return False


class DnsCache:
    """Looks each host name up once at a time, and remembers the answer for a while."""

    def __init__(self, resolver: Resolver | None = None) -> None:
        self._resolver = resolver or system_resolver
        self._known: dict[str, tuple[float, tuple[str, ...]]] = {}
        self._lookups: dict[str, asyncio.Task[tuple[str, ...]]] = {}
        self._turns = asyncio.Semaphore(_MAX_LOOKUPS)

    async def find(self, host: str, timeout: float) -> tuple[str, ...]:
        """The addresses of a host; none if they cannot be had in time."""
        known = self._known.get(host)
        if known and known[0] > time.monotonic():
            return known[1]
        if is_address(host):
            return self._remember(host, (host,))
        if host not in self._lookups:
            self._lookups[host] = asyncio.create_task(self._look_up(host))
        try:
            async with asyncio.timeout(timeout):
                return await asyncio.shield(self._lookups[host])
        except TimeoutError:
            return ()

    async def require(self, host: str, timeout: float) -> tuple[str, ...]:
        if addresses := await self.find(host, timeout):
            return addresses
        raise FetchError("dns", f"no address found for {host}", server_down=True)

    async def aclose(self) -> None:
        lookups = list(self._lookups.values())
        for lookup in lookups:
            lookup.cancel()
        await asyncio.gather(*lookups, return_exceptions=True)

    async def _look_up(self, host: str) -> tuple[str, ...]:
        try:
            async with self._turns:
                addresses = tuple(dict.fromkeys(await self._resolver(host)))
        except (OSError, ValueError):
            addresses = ()
        finally:
            del self._lookups[host]
        return self._remember(host, addresses)

    def _remember(self, host: str, addresses: tuple[str, ...]) -> tuple[str, ...]:
        self._known.pop(host, None)
        if len(self._known) >= _MAX_NAMES:
            del self._known[next(iter(self._known))]
        seconds = _KEEP_SECONDS if addresses else _KEEP_FAILURE_SECONDS
        self._known[host] = time.monotonic() + seconds, addresses
        return addresses
