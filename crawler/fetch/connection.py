"""A connection that is read under two time limits: for silence, and for the whole response."""

import asyncio
import ssl
from typing import cast

from crawler.fetch.failure import FetchError, describe

WHOLE_RESPONSE = 5
"""A whole response gets this many times the limit for silence."""


class Connection(asyncio.BufferedProtocol):
    """There is no flow control: its one reader empties it on every turn of the event loop."""

    _transport: asyncio.Transport

    def __init__(self, scratch: memoryview) -> None:
        self._scratch = scratch
        self._loop = asyncio.get_running_loop()
        self._unread = b""
        self._waiter: asyncio.Future[None] | None = None
        self._alarm: asyncio.TimerHandle | None = None
        self._silence = self._whole = self._deadline = self._expiry = 0.0
        self._error: Exception | None = None
        self._closed = False
        self.idle = False
        self.answered = False
        """Whether any byte has come since the last `send`."""

    @property
    def reusable(self) -> bool:
        return not (self._closed or self._unread)

    def send(self, data: bytes, timeout: float) -> None:
        """Send a request, and start the clock for its response."""
        self.answered = False
        self.limit(timeout, WHOLE_RESPONSE * timeout)
        if not self._closed:
            self._transport.write(data)

    def limit(self, silence: float, whole: float) -> None:
        self._silence, self._whole = silence, whole
        self._deadline = self._loop.time() + whole

    async def read(self) -> bytes:
        """The next bytes, or none once the server has closed the connection in good order."""
        if not self._unread and not self._closed:
            now = self._loop.time()
            if now >= self._deadline:
                raise self._lateness()
            self._expiry = min(now + self._silence, self._deadline)
            self._set_alarm()
            self._waiter = self._loop.create_future()
            try:
                await self._waiter
            finally:
                self._waiter = None
        data, self._unread = self._unread, b""
        if not data and self._error:
            cause = "tls" if isinstance(self._error, ssl.SSLError) else "closed"
            if self.answered:
                raise FetchError("cut_off", describe(self._error))
            raise FetchError(cause, describe(self._error), server_down=True)
        return data

    def put_back(self, data: bytes) -> None:
        self._unread = data + self._unread

    async def start_tls(self, context: ssl.SSLContext, host: str, timeout: float) -> None:
        transport = await self._loop.start_tls(
            self._transport, self, context, server_hostname=host, ssl_handshake_timeout=timeout
        )
        if transport is None:
            raise ConnectionResetError
        self._transport = transport

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            # An orderly TLS shutdown would wait for the server.
            self._transport.abort()
        self._clear_alarm()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._scratch

    def buffer_updated(self, nbytes: int) -> None:
        if self.idle:
            self.close()
            return
        self._unread += self._scratch[:nbytes]
        self.answered = True
        self._wake()

    def eof_received(self) -> None:
        self.close()
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._closed:
            self._closed, self._error = True, exc
        self._clear_alarm()
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _set_alarm(self) -> None:
        # An alarm that is too early is left to ring: that is cheaper than a timer for each read.
        if self._alarm is None or self._alarm.when() > self._expiry:
            self._clear_alarm()
            self._alarm = self._loop.call_at(self._expiry, self._ring, self._expiry)

    def _clear_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
            self._alarm = None

    def _ring(self, set_for: float) -> None:
        self._alarm = None
        if self._waiter is None or self._waiter.done():
            return
        if set_for < self._expiry:
            self._set_alarm()
        elif self._expiry >= self._deadline:
            self._waiter.set_exception(self._lateness())
        else:
            detail = f"nothing came for {self._silence:g} s"
            self._waiter.set_exception(FetchError("silence", detail, server_down=not self.answered))

    def _lateness(self) -> FetchError:
        return FetchError("too_slow", f"not complete after {self._whole:g} s")
