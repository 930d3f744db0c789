"""A run's connections: how many are in use, and how many the lanes could use."""

import asyncio
from collections import Counter
from weakref import WeakValueDictionary

from crawler.async_helpers import Signal


class Slots:
    """Limits the connections in all and to each IP address, and adds up those that are wanted."""

    def __init__(self, total: int) -> None:
        self._free = asyncio.Semaphore(total)
        self._used: Counter[str] = Counter()
        self._freed: WeakValueDictionary[str, Signal] = WeakValueDictionary()
        """Each signal lives for as long as someone waits on it."""
        self._wanted: dict[int, int] = {}
        self.demand = 0
        """The connections that lanes could use now. While they are few, more servers are leased."""
        self.demand_fell = Signal()

    def want(self, server_id: int, connections: int) -> None:
        """Note how many connections a server's lane could use now."""
        before = self._wanted.pop(server_id, 0)
        if connections:
            self._wanted[server_id] = connections
        self.demand += connections - before
        if connections < before:
            self.demand_fell.announce()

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
