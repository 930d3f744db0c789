"""The time that a page has left."""

import asyncio
import contextlib
from collections.abc import Iterator


class PageClock:
    """Runs down, except while one of the page's requests waits for its turn."""

    def __init__(self, seconds: float) -> None:
        self._left = seconds
        self._waiting = 0
        self._timer: asyncio.TimerHandle | None = None
        self._loop = asyncio.get_running_loop()
        self.run_out: asyncio.Future[None] = self._loop.create_future()
        self._run()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._waiting += 1
        self._halt()
        try:
            yield
        finally:
            self._waiting -= 1
            if not self._waiting:
                self._run()

    def stop(self) -> None:
        self._halt()
        self.run_out.cancel()

    def _run(self) -> None:
        if not self.run_out.done():
            self._timer = self._loop.call_later(self._left, self.run_out.set_result, None)

    def _halt(self) -> None:
        if self._timer:
            self._left = self._timer.when() - self._loop.time()
            self._timer.cancel()
            self._timer = None
