"""Idle connections. Unlike httpcore's pool, it finds one among many servers cheaply."""

import asyncio
import os

from crawler.fetch.http.httpcore_connection import Transport
from crawler.fetch.network.dialer import Route

MAX_IDLE = 512
MAX_IDLE_SECONDS = 30.0


class Pool:
    """Keeps idle connections for a while, and closes the oldest when there are too many."""

    def __init__(self) -> None:
        descriptors = os.sysconf("SC_OPEN_MAX")
        self._capacity = min(MAX_IDLE, descriptors // 4) if descriptors > 0 else MAX_IDLE
        self._oldest_first: dict[Transport, asyncio.TimerHandle] = {}

    def take(self, route: Route) -> Transport | None:
        for transport in reversed(self._oldest_first):
            if transport.route == route and transport.is_reusable:
                self._oldest_first.pop(transport).cancel()
                return transport
        return None

    def keep(self, transport: Transport) -> None:
        loop = asyncio.get_running_loop()
        self._oldest_first[transport] = loop.call_later(MAX_IDLE_SECONDS, self._drop, transport)
        if not transport.is_reusable:
            self._drop(transport)
        elif len(self._oldest_first) > self._capacity:
            self._drop(next(iter(self._oldest_first)))

    def close(self) -> None:
        self._capacity = 0
        for transport in list(self._oldest_first):
            self._drop(transport)

    def _drop(self, transport: Transport) -> None:
        self._oldest_first.pop(transport).cancel()
        transport.connection.close()
