"""The network as httpcore sees it: only checked addresses, and only well-formed responses."""

import asyncio
import contextlib
import re
import ssl
import sys
from typing import Any, Self

import httpcore

from crawler.fetch.failure import FetchError, connection_failure
from crawler.fetch.http.head_repair import MAX_HEAD_BYTES, read_head
from crawler.fetch.network.connection import Connection

GRACE_SECONDS = 0.2
"""How long bytes are awaited whose only use is to keep the connection."""

_CHUNK_SIZE = re.compile(rb"\s*([0-9A-Fa-f]{1,16})\s*(?:;.*)?", re.DOTALL)


class Backend(httpcore.AsyncNetworkBackend, httpcore.AsyncNetworkStream):
    """One connection that the dialer made, so that httpcore never looks up or dials a name."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._awaits_head = self._is_chunked = False
        self._left = sys.maxsize
        """Of the body or its current chunk. What a server sends beyond that never reaches h11."""

    def expect_http1(self) -> None:
        """Mend the next response. HTTP/2 and SOCKS pass as they are."""
        self._awaits_head = True

    async def connect_tcp(self, *args: Any, **options: Any) -> Self:
        return self

    async def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> Self:
        connection, name = self._connection, (server_hostname or "").strip("[].")
        connection.unread.clear()  # what came in the clear must not pass for the server's
        try:
            secured = await asyncio.get_running_loop().start_tls(
                connection.transport,
                connection,
                ssl_context,
                server_hostname=name,
                ssl_handshake_timeout=timeout,
            )
            if secured is None:
                raise ConnectionResetError
        except OSError as error:
            raise connection_failure(error, "tls", name) from None
        connection.transport = secured
        self._is_chunked, self._left = False, sys.maxsize  # forget a proxy's answer to CONNECT
        return self

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._awaits_head:
            head = await read_head(self._connection)
            self._awaits_head, self._is_chunked = False, head.is_chunked
            self._left = 0 if head.is_chunked else head.length or sys.maxsize
            return head.mended
        if self._is_chunked and not self._left:
            return await self._start_chunk()
        data = await self._connection.read(min(max_bytes, self._left))
        self._left -= len(data)
        return data + b"\r\n" if self._is_chunked and not self._left else data

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._connection.write(buffer)

    async def aclose(self) -> None:
        self._connection.close()

    def get_extra_info(self, info: str) -> Any:
        return self._connection.transport.get_extra_info(info)

    async def _start_chunk(self) -> bytes:
        """A chunk's size line. Servers end it with a bare LF, or leave off the last line ends."""
        while (line := await self._read_line()).isspace():
            pass
        size = _CHUNK_SIZE.fullmatch(line)
        if not line.endswith(b"\n") and line.strip() != b"0":
            raise FetchError("cut_off", "the body ended before its last chunk")
        if size is None:
            raise FetchError("bad_response", "a chunk has no valid size")
        self._left = int(size[1], 16)
        if self._left:
            return b"%x\r\n" % self._left
        self._connection.limit(GRACE_SECONDS, GRACE_SECONDS)
        with contextlib.suppress(FetchError):
            while (await self._read_line()).strip():  # trailers
                pass
            return b"0\r\n\r\n"
        self._connection.close()
        return b"0\r\n\r\n"

    async def _read_line(self) -> bytes:
        unread = self._connection.unread
        while b"\n" not in unread and await self._connection.receive():
            if len(unread) > MAX_HEAD_BYTES and b"\n" not in unread:
                raise FetchError("bad_response", "a chunk's size line has no end")
        return await self._connection.read(unread.find(b"\n") + 1 or len(unread))
