"""The pace of servers that the run has not leased, such as the CDN of a rendered page."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from time import monotonic

from crawler.fetch.messages import Answer, Failed, FetchResult, Request, Send
from crawler.work.watchdog import Watchdog
from webbase import urls
from webbase.records import Reason

_DELAY = 1.02
"""A second, and a margin for the network."""
_LONGEST_DELAY = 60
"""A server that asks for a longer wait is left alone, and its requests fail."""
_FAILURES_IN_A_ROW = 3

Waiting = Callable[[], AbstractContextManager[None]]
"""Entered for as long as a request waits for its turn."""


@dataclass
class _OtherServer:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    free_at: float = 0
    failures: int = 0


class OtherServers:
    """Lets each such server have one request at a time, with a delay after it."""

    def __init__(self, watchdog: Watchdog, *, is_polite: bool) -> None:
        self._watchdog, self._is_polite = watchdog, is_polite
        self._servers: defaultdict[str, _OtherServer] = defaultdict(_OtherServer)

    async def ask(
        self, request: Request, send: Send, crawl_delay: float | None, waiting: Waiting
    ) -> FetchResult:
        server = self._servers[urls.server(request.url)]
        delay = max(_DELAY, crawl_delay or 0) if self._is_polite else 0
        with waiting():
            await server.lock.acquire()
        try:
            rest = server.free_at - monotonic()
            if server.failures >= _FAILURES_IN_A_ROW or rest > _LONGEST_DELAY:
                detail = "its server keeps failing, or asks for a long wait"
                return Failed(Reason.SERVER_DOWN, detail)
            self._watchdog.allow(max(rest, 0) + request.whole_seconds)
            with waiting():
                await asyncio.sleep(rest)
            server.free_at = monotonic() + delay
            answer = await send(request)
            # Counted from the answer, since connecting can take longer than the delay.
            retry_after = answer.retry_after if isinstance(answer, Answer) else None
            server.free_at = monotonic() + max(delay, retry_after or 0)
            is_down = isinstance(answer, Failed) and answer.server_down
            server.failures = server.failures + 1 if is_down else 0
            return answer
        finally:
            server.lock.release()
