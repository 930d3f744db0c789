"""Waiting: coroutines for each other, and a plain caller for an event loop."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")


class Signal:
    """Lets coroutines wait for a condition that others announce may have changed."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def announce(self) -> None:
        self._event.set()
        self._event.clear()

    async def once(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        if condition():
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await self._event.wait()


def in_background(
    work: Coroutine[Any, Any, T],
    tick: Callable[[], None] = lambda: None,
    on_stop: Callable[[], None] = lambda: None,
) -> T:
    """Run a coroutine on a loop and a thread of its own, so that the caller may be in another.

    `tick` is called meanwhile. If it raises, or a signal does, the work is cancelled and awaited.
    """
    result: Future[T] = Future()
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def run() -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: loop):
                value = loop.run_until_complete(task)
            result.set_result(value)
        except BaseException as error:
            # This need not be the task's own error, since a SystemExit in any task ends the loop.
            result.set_exception(error)

    threading.Thread(target=run, name="webbase-loop", daemon=True).start()
    try:
        while not wait([result], 0.1).done:
            tick()
    except BaseException:
        on_stop()
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(task.cancel)
        wait([result], 4)
        raise
    return result.result()
