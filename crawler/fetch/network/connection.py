"""A connection that is read under two time limits: for silence, and for the whole response."""

import asyncio
import contextlib
import ssl
from typing import cast

from crawler.fetch.failure import FetchError, describe

_MAX_UNREAD = 1 << 20


class Connection(asyncio.Protocol):
    """Buffers what a socket receives, and raises `FetchError` when a time limit passes."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self._loop, self._news = asyncio.get_running_loop(), asyncio.Event()
        self._error: Exception | None = None
        self.unread = bytearray()
        self.is_closed = False
        self.answered = False
        """Whether any byte has come since the last request."""
        self.limit(0, 0)

    def limit(self, silence: float, whole: float) -> None:
        """Start the clock for a response."""
        self._silence, self._whole, self._deadline = silence, whole, self._loop.time() + whole

    def write(self, data: bytes) -> None:
        if not self.is_closed:
            self.transport.write(data)

    async def read(self, most: int = _MAX_UNREAD) -> bytes:
        """The next bytes, or none once the server has closed the connection in good order."""
        if self._loop.time() >= self._deadline:
            raise self._lateness()
        if not self.unread:
            await self.receive()
        data = bytes(self.unread[:most])
        del self.unread[:most]
        return data

    async def receive(self) -> bool:
        """Wait for `unread` to grow. False if the server has closed the connection instead."""
        known = len(self.unread)
        if not self.is_closed:
            self._news.clear()
            self.transport.resume_reading()
            expiry = min(self._loop.time() + self._silence, self._deadline)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(expiry):
                    await self._news.wait()
            # On a busy machine the bytes and the alarm can come together. The bytes count.
            if not self._news.is_set():
                if expiry == self._deadline:
                    raise self._lateness()
                detail = f"nothing came for {self._silence:g} s"
                raise FetchError("silence", detail, server_down=not self.answered)
        if len(self.unread) == known and self._error:
            if self.answered:
                raise FetchError("cut_off", describe(self._error))
            cause = "tls" if isinstance(self._error, ssl.SSLError) else "closed"
            raise FetchError(cause, describe(self._error), server_down=True)
        return len(self.unread) > known

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            self.transport.abort()  # an orderly TLS shutdown would wait for the server
        self._news.set()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.unread += data
        self.answered = True
        if len(self.unread) > _MAX_UNREAD:
            self.transport.pause_reading()
        self._news.set()

    def eof_received(self) -> None:
        self.close()

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.is_closed:
            self.is_closed, self._error = True, exc
        self._news.set()

    def _lateness(self) -> FetchError:
        return FetchError("too_slow", f"not complete after {self._whole:g} s")
