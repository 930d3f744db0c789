"""Idle connections, bounded in number and in age."""

import asyncio
import os
import time
from collections.abc import Hashable

from crawler.fetch.connection import Connection

MAX_IDLE = 512
MAX_IDLE_SECONDS = 30.0


class Pool:
    def __init__(self) -> None:
        descriptors = os.sysconf("SC_OPEN_MAX")
        self._capacity = min(MAX_IDLE, descriptors // 4) if descriptors > 0 else MAX_IDLE
        self._by_route: dict[Hashable, list[Connection]] = {}
        self._oldest_first: dict[Connection, tuple[Hashable, float]] = {}
        self._sweeper: asyncio.TimerHandle | None = None

    def take(self, route: Hashable) -> Connection | None:
        while connections := self._by_route.get(route):
            connection = connections[-1]
            self._forget(connection)
            if connection.reusable:
                connection.idle = False
                return connection
        return None

    def keep(self, route: Hashable, connection: Connection) -> None:
        if not connection.reusable:
            connection.close()
            return
        connection.idle = True
        self._by_route.setdefault(route, []).append(connection)
        self._oldest_first[connection] = route, time.monotonic() + MAX_IDLE_SECONDS
        if self._sweeper is None or len(self._oldest_first) > self._capacity:
            self._sweep()

    def close(self) -> None:
        self._capacity = 0
        self._sweep()

    def _sweep(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
            self._sweeper = None
        while self._oldest_first:
            connection, (_, expiry) = next(iter(self._oldest_first.items()))
            left = expiry - time.monotonic()
            if left > 0 and len(self._oldest_first) <= self._capacity:
                self._sweeper = asyncio.get_running_loop().call_later(left, self._sweep)
                return
            self._forget(connection)
            connection.close()

    def _forget(self, connection: Connection) -> None:
        route, _ = self._oldest_first.pop(connection)
        connections = self._by_route[route]
        connections.remove(connection)
        if not connections:
            del self._by_route[route]
