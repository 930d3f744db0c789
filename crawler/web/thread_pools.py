"""Threads that limit how long a request waits, and how often the whole base is counted."""

import asyncio
import functools
import threading
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar

from indexer_hooks.engines.query import MAX_LENGTH
from indexer_hooks.text import analysis
from webbase import WebbaseError
from webbase.db.database import DatabaseError

P = ParamSpec("P")
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

ANSWER_SECONDS = 8
_REST = 20
"""A slow count is kept for this many times what it took, which leaves the base to the crawl."""
_BRIEF_SECONDS = 0.5
_KEPT = 64
_LIGHT_WORDS = 12
_LIGHT_HITS = 50


class Busy(WebbaseError):
    """No answer in time. The message is fit for the public."""


class RequestPool:
    """Threads for one kind of request, so that a slow kind holds up no other.

    A request that finds the queue full is refused at once.
    """

    def __init__(self, threads: int, queue: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "webbase-web")
        self._places = threading.Semaphore(threads + queue)

    def __call__(self, route: Callable[P, T]) -> Callable[P, Awaitable[T]]:
        def attempt(*args: P.args, **kwargs: P.kwargs) -> T:
            try:
                return route(*args, **kwargs)
            except DatabaseError:
                # After a restart of the database the first try only finds a dead connection.
                return route(*args, **kwargs)

        @functools.wraps(route)
        async def answer(*args: P.args, **kwargs: P.kwargs) -> T:
            if not self._places.acquire(blocking=False):
                raise Busy("too many requests like this one are waiting")
            work = self._pool.submit(attempt, *args, **kwargs)
            # Work that has begun cannot be stopped, and keeps its place after we give up on it.
            work.add_done_callback(lambda _: self._places.release())
            try:
                return await asyncio.wait_for(asyncio.wrap_future(work), ANSWER_SECONDS)
            except TimeoutError:
                raise Busy(f"no answer came from the base within {ANSWER_SECONDS} s") from None

        return answer


reporting, reading, checking = (
    RequestPool(4, queue=60),
    RequestPool(2, queue=20),
    RequestPool(1, queue=20),
)
_light, _heavy = RequestPool(4, queue=60), RequestPool(2, queue=6)


def searching(route: Callable[P, T]) -> Callable[P, Awaitable[T]]:
    """Costly searches have a pool of their own, so that they cannot keep the usual ones waiting."""
    light, heavy = _light(route), _heavy(route)

    @functools.wraps(route)
    async def answer(*args: P.args, **kwargs: P.kwargs) -> T:
        return await (heavy if _is_heavy(kwargs) else light)(*args, **kwargs)

    return answer


def _is_heavy(parameters: Mapping[str, Any]) -> bool:
    text = parameters["q"]
    return (
        len(analysis.words(text[:MAX_LENGTH])) > _LIGHT_WORDS
        or "*" in text
        or parameters.get("limit", 0) > _LIGHT_HITS
    )


@dataclass
class _Slot(Generic[T]):
    value: T | None = None
    cost: float = 0
    good_until: float = 0
    work: Future[T] | None = None


class SharedResults(Generic[K, T]):
    """Keeps results whose cost grows with the base, for all visitors. One is made at a time."""

    def __init__(self, make: Callable[[K], T]) -> None:
        self._make, self._mutex = make, threading.Lock()
        self._pool = ThreadPoolExecutor(1, "webbase-count")
        self._slots: OrderedDict[K, _Slot[T]] = OrderedDict()

    def get(self, key: K, seconds: float = 3) -> T:
        """Give the last result while a slow one is made. With none, wait `seconds` at most."""
        with self._mutex:
            slot = self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
            if len(self._slots) > _KEPT and (dropped := self._slots.popitem(last=False)[1].work):
                dropped.cancel()
            if slot.value is not None and time.monotonic() < slot.good_until:
                return slot.value
            if slot.work is None or slot.work.done():
                slot.work = self._pool.submit(self._renew, key, slot)
            work = slot.work
        if slot.value is not None:
            seconds = _BRIEF_SECONDS if slot.cost < _BRIEF_SECONDS else 0
        if wait([work], seconds).done and not work.cancelled():
            return work.result()
        if slot.value is None:
            raise Busy("the pages of the base are still being counted")
        return slot.value

    def _renew(self, key: K, slot: _Slot[T]) -> T:
        began = time.monotonic()
        value = self._make(key)
        slot.cost = time.monotonic() - began
        # A small base can afford to be current. The cap is for a count that sat out an outage.
        rest = min(slot.cost * _REST * min(1, slot.cost / _BRIEF_SECONDS), 600)
        slot.value, slot.good_until = value, time.monotonic() + rest
        return value
