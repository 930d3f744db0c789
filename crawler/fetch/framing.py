"""Where the body of a response ends: after a length, after its last chunk, or with the stream."""

import re
from collections.abc import AsyncIterator

from crawler.fetch.connection import Connection
from crawler.fetch.failure import FetchError
from crawler.fetch.head import Head

_CHUNK_SIZE = re.compile(rb"[ \t]*([0-9A-Fa-f]{1,16})[ \t]*(?:;.*)?\r?")
_MAX_LINE = 64 << 10
_GRACE_SECONDS = 0.2
"""How long bytes are awaited whose only use is to keep the connection."""


def is_chunked(head: Head) -> bool:
    return "chunked" in head.words("transfer-encoding")


def declared_length(head: Head) -> int | None:
    if is_chunked(head):
        return None
    words = head.words("content-length")
    lengths = {int(word) for word in words if word.isascii() and word.isdigit() and len(word) < 20}
    if len(lengths) > 1:
        raise FetchError("bad_response", "Content-Length has several different values")
    return lengths.pop() if lengths else None


class Frame:
    """One body on a connection."""

    def __init__(self, connection: Connection, head: Head, method: str) -> None:
        self._connection, self._head = connection, head
        self.ended = method == "HEAD" or head.code in (204, 304)
        """Whether the connection stands at the start of the next response."""

    async def pieces(self) -> AsyncIterator[bytes]:
        if self.ended:
            return
        read = self._connection.read
        if is_chunked(self._head):
            chunks = _Chunks()
            while not chunks.complete:
                if piece := chunks.feed(await read() or chunks.end_of_stream()):
                    yield piece
            await self._skip_trailers(chunks.rest)
        elif (left := declared_length(self._head)) is not None:
            while left:
                data = await read()
                if not data:
                    raise FetchError("cut_off", f"the last {left} bytes of the body never came")
                self._connection.put_back(data[left:])
                piece = data[:left]
                left -= len(piece)
                yield piece
            self.ended = True
        else:
            while piece := await read():
                yield piece

    async def discard(self, most: int) -> None:
        """Skip a body that is short and prompt, so that the connection can be used again."""
        self._connection.limit(_GRACE_SECONDS, _GRACE_SECONDS)
        try:
            length = declared_length(self._head)
            if is_chunked(self._head) or (length is not None and length <= most):
                async for piece in self.pieces():
                    most -= len(piece)
                    if most < 0:
                        return
        except FetchError:
            return

    async def _skip_trailers(self, data: bytes) -> None:
        self._connection.limit(_GRACE_SECONDS, _GRACE_SECONDS)
        try:
            while not (end := re.search(rb"(?:\A|\n)\r?\n", data)):
                more = await self._connection.read()
                if not more or len(data) > _MAX_LINE:
                    return
                data += more
        except FetchError:
            return
        self._connection.put_back(data[end.end() :])
        self.ended = True


class _Chunks:
    def __init__(self) -> None:
        self._left = 0
        self.rest = b""
        self.complete = False

    def feed(self, data: bytes) -> bytes:
        data, at, pieces = self.rest + data, 0, []
        while at < len(data) and not self.complete:
            if self._left:
                piece = data[at : at + self._left]
                pieces.append(piece)
                at += len(piece)
                self._left -= len(piece)
                continue
            end = data.find(b"\n", at)
            if end < 0:
                if len(data) - at > _MAX_LINE:
                    raise FetchError("bad_response", "a chunk's size line has no end")
                break
            line, at = data[at:end], end + 1
            if size := _CHUNK_SIZE.fullmatch(line):
                self._left = int(size[1], 16)
                self.complete = not self._left
            elif line.strip():
                raise FetchError("bad_response", "a chunk has no valid size")
        self.rest = data[at:]
        return b"".join(pieces)

    def end_of_stream(self) -> bytes:
        """The line end that a last chunk lacks."""
        if self.rest.strip() == b"0":
            return b"\n"
        raise FetchError("cut_off", "the body ended before its last chunk")
