"""Mends HTTP/1 responses on their way to httpcore, so that it takes what a browser would."""

import asyncio
import contextlib
import re
import ssl
import sys
from typing import Any, NamedTuple, Self

import httpcore

from crawler.fetch.failure import FetchError, connection_failure
from crawler.fetch.http.header_parsing import TOKEN
from crawler.fetch.network.connection import Connection

GRACE_SECONDS = 0.2
"""How long bytes are awaited whose only use is to keep the connection."""

_MAX_HEAD_BYTES = 256 << 10
_MAX_INTERIM = 20

_START = re.compile(rb"[\s\0]*(?:\xef\xbb\xbf)?HTTP/", re.IGNORECASE)
_END = re.compile(rb"\n\r?\n")
_STATUS = re.compile(r"([0-9](?:\.[0-9])?)[ \t]+([1-9][0-9][0-9])(?![0-9])[^\n]*\n?[ \t]*")
_FOLD_OR_ODD_SPACE = re.compile(r"\r?\n[ \t]+|[\0\r\v\f]")
_FIELD = re.compile(rf"^({TOKEN})[ \t]*:(.*)", re.MULTILINE)
_CHUNK_SIZE = re.compile(rb"\s*([0-9A-Fa-f]{1,16})\s*(?:;.*)?", re.DOTALL)


class Backend(httpcore.AsyncNetworkBackend, httpcore.AsyncNetworkStream):
    """One connection that the dialer made, so that httpcore never looks up or dials a name."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._awaits_head = self._is_chunked = False
        self._left = sys.maxsize
        """The bytes left of the body or its chunk. What a server sends beyond never reaches h11."""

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
            head = await _read_head(self._connection)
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
            if len(unread) > _MAX_HEAD_BYTES and b"\n" not in unread:
                raise FetchError("bad_response", "a chunk's size line has no end")
        return await self._connection.read(unread.find(b"\n") + 1 or len(unread))


class _Head(NamedTuple):
    code: int
    mended: bytes
    is_chunked: bool
    length: int | None


async def _read_head(connection: Connection) -> _Head:
    """The head of the final response. What follows it stays in the connection."""
    for _ in range(_MAX_INTERIM):
        head = await _read_one(connection)
        if head.code >= 200:
            return head
    raise FetchError("bad_response", "interim responses without end")


async def _read_one(connection: Connection) -> _Head:
    data, searched = connection.unread, 0
    while True:
        start = _START.match(data)
        if start is None:
            if len(data.lstrip(b"\0\t\n\r ")) >= 8 or len(data) > 1024:
                raise FetchError("not_http", "the reply is not HTTP")
        elif end := _END.search(data, max(start.end(), searched), _MAX_HEAD_BYTES):
            return _mend((await connection.read(end.end()))[start.end() :])
        elif len(data) > _MAX_HEAD_BYTES:
            raise FetchError("bad_response", f"headers of over {_MAX_HEAD_BYTES >> 10} KiB")
        searched = len(data) - 2
        if not await connection.receive():
            break
    if not connection.answered:
        raise FetchError("closed", "the server closed without answering", server_down=True)
    # Only a success has a body that matters, so any other answer can do without the blank line.
    if start and data.endswith(b"\n") and (head := _mend(data[start.end() :])).code >= 300:
        return head
    raise FetchError("cut_off", "the response ended within its headers")


def _mend(raw: bytes | bytearray) -> _Head:
    text = raw.decode("latin-1")
    status = _STATUS.match(text)
    if status is None:
        raise FetchError("bad_response", "the status line has no code")
    code = int(status[2])
    lines = [f"HTTP/1.1 {code}" if status[1] == "1.1" else f"HTTP/1.0 {code}"]
    framing: dict[str, list[str]] = {"content-length": [], "transfer-encoding": []}
    for name, value in _FIELD.findall(_FOLD_OR_ODD_SPACE.sub(" ", text[status.end() :])):
        if name.lower() in framing:
            framing[name.lower()] += value.lower().replace(",", " ").split()
        else:
            lines.append(f"{name}:{value}")
    codings = framing["transfer-encoding"]
    # h11 knows no transfer coding but chunks. The others are undone like those of the content.
    lines += [f"Content-Encoding: {coding}" for coding in codings if coding != "chunked"]
    lengths = {int(word) for word in framing["content-length"] if re.fullmatch("[0-9]{1,19}", word)}
    length = None
    if "chunked" in codings:
        lines.append("Transfer-Encoding: chunked")
    elif len(lengths) == 1:
        length = lengths.pop()
        lines.append(f"Content-Length: {length}")
    elif lengths and code < 300:
        raise FetchError("bad_response", "Content-Length has several different values")
    mended = "\r\n".join(lines) + "\r\n\r\n"
    return _Head(code, mended.encode("latin-1"), "chunked" in codings, length)
