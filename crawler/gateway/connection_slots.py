"""A run's connections: how many are in use, and how many the lanes could use."""

import asyncio
from collections import Counter
from weakref import WeakValueDictionary

from crawler.waiting import Signal


class Slots:
    """Limits the connections in all, and those to each IP address."""

    def __init__(self, total: int) -> None:
        self._free = asyncio.Semaphore(total)
        self._used: Counter[str] = Counter()
        self._freed: WeakValueDictionary[str, Signal] = WeakValueDictionary()
        """Each signal lives for as long as someone waits on it."""

    async def take(self, address: str, most: int) -> None:
        if self._used[address] >= most:
            signal = self._freed.setdefault(address, Signal())
            await signal.until(lambda: self._used[address] < most)
        self._used[address] += 1
        try:
            await self._free.acquire()
        except BaseException:
            self._leave(address)
            raise

    def give_back(self, address: str) -> None:
        self._free.release()
        self._leave(address)

    def _leave(self, address: str) -> None:
        self._used[address] -= 1
        if signal := self._freed.get(address):
            signal.announce()
        if not self._used[address]:
            del self._used[address]


class Demand:
    """The connections that the lanes could use now. While they are few, more servers are leased."""

    def __init__(self, lowered: Signal) -> None:
        self.total = 0
        self._by_server: dict[int, int] = {}
        self._lowered = lowered

    def set(self, server_id: int, connections: int) -> None:
        before = self._by_server.pop(server_id, 0)
        if connections:
            self._by_server[server_id] = connections
        self.total += connections - before
        if connections < before:
            self._lowered.announce()
