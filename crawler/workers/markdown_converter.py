"""Making Markdown in a worker process, for callers that have no event loop."""

import asyncio
import logging
import threading

from crawler.workers.pool import MEMORY, Workers
from crawler.workers.tasks import SECONDS, MakeMarkdown, ReaderFailure
from webbase.base import Base
from webbase.page_content import Content

log = logging.getLogger("webbase.hooks")


class Converter:
    """Keeps a pool of workers between pages, on an event loop and a thread of its own."""

    def __init__(self, base: Base, memory: int = MEMORY) -> None:
        self._workers = Workers(base, memory=memory)
        self._turn = threading.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def convert(self, task: MakeMarkdown) -> tuple[Content, list[str]] | None:
        """The task's result, or None if the page is beyond the limits of a worker."""
        with self._turn:
            result = asyncio.run_coroutine_threadsafe(self._workers.perform(task), self._loop)
            try:
                return result.result(2 * SECONDS)
            except (ReaderFailure, TimeoutError):
                self._end_workers()  # A frozen one would hold up the next page too.
            finally:
                result.cancel()
        log.warning("%s could not be converted, so its Markdown is made from its text", task.url)
        return None

    def close(self) -> None:
        self._end_workers()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _end_workers(self) -> None:
        asyncio.run_coroutine_threadsafe(self._workers.close(), self._loop).result()
