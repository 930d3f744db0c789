"""Undoes gzip, deflate, brotli and zstd, under a cap, whether or not the label is right."""

import zlib
from collections.abc import Callable
from typing import Protocol

from crawler.extract.detect.sniff import SAMPLE_BYTES, is_binary, signature_type
from crawler.fetch.failure import FetchError

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")

_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZSTD_STEP = 128
"""zstandard has no cap on output, but this many bytes cannot grow to more than 4 MiB."""


class _Stream(Protocol):
    @property
    def ended(self) -> bool: ...

    def inflate(self, data: bytes, room: int) -> bytes:
        """All that `data` holds, or `room` bytes or somewhat more, after which it is spent."""


def _damage() -> FetchError:
    return FetchError("bad_encoding", "the compressed body is damaged")


class _Plain:
    ended = True

    def inflate(self, data: bytes, room: int) -> bytes:
        return data


class _Zlib:
    def __init__(self, window: int) -> None:
        self._window = window
        self._inner = zlib.decompressobj(window)
        self._after = b""
        self.ended = False

    def inflate(self, data: bytes, room: int) -> bytes:
        data, out = self._after + data, bytearray()
        while data and len(out) < room:
            if self.ended:
                # Another gzip member may follow. Anything else is litter, which browsers ignore.
                if not data.startswith(_GZIP_MAGIC):
                    break
                self._inner = zlib.decompressobj(self._window)
            try:
                out += self._inner.decompress(data, room - len(out))
            except zlib.error:
                raise _damage() from None
            self.ended, data = self._inner.eof, self._inner.unused_data
        self._after = data[: len(_GZIP_MAGIC)]
        return bytes(out)


class _Brotli:
    def __init__(self) -> None:
        import brotli

        self._inner, self._error = brotli.Decompressor(), brotli.error

    @property
    def ended(self) -> bool:
        return bool(self._inner.is_finished())

    def inflate(self, data: bytes, room: int) -> bytes:
        out = bytearray()
        try:
            while len(out) < room and not self.ended:
                piece = self._inner.process(data, output_buffer_limit=min(room, 1 << 20))
                if not piece and self._inner.can_accept_more_data():
                    break
                out += piece
                data = b""
        except self._error:
            raise _damage() from None
        return bytes(out)


class _Zstd:
    def __init__(self) -> None:
        import zstandard

        self._frames, self._error = zstandard.ZstdDecompressor(), zstandard.ZstdError
        self._inner = self._frames.decompressobj()
        self.ended = False

    def inflate(self, data: bytes, room: int) -> bytes:
        out, at = bytearray(), 0
        while at < len(data) and len(out) < room:
            if self.ended:
                self._inner = self._frames.decompressobj()
            step = data[at : at + _ZSTD_STEP]
            try:
                out += self._inner.decompress(step)
            except self._error:
                raise _damage() from None
            self.ended = self._inner.eof
            at += len(step) - len(self._inner.unused_data)
        return bytes(out)


_WITHOUT_MAGIC: dict[str, Callable[[], _Stream]] = {
    "zlib": lambda: _Zlib(zlib.MAX_WBITS),
    "deflate": lambda: _Zlib(-zlib.MAX_WBITS),
    "br": _Brotli,
}


class Decoder:
    """One coding of a body. It gives up, and is `full`, once it has put out over `cap` bytes."""

    def __init__(self, label: str, cap: int) -> None:
        self._label, self._room = label, cap + 1
        self._sample = b""
        self._stream: _Stream | None = None

    @property
    def full(self) -> bool:
        return self._room <= 0

    def feed(self, data: bytes, *, last: bool) -> bytes:
        if self._stream is None:
            data = self._sample = self._sample + data
            if len(data) < SAMPLE_BYTES and not last:
                return b""
            self._stream = _recognize(self._label, data[:SAMPLE_BYTES])
        out = self._stream.inflate(data, self._room)
        self._room -= len(out)
        if last and not self.full and not self._stream.ended:
            raise FetchError("cut_off", "the compressed body has no end")
        return out


def _recognize(label: str, sample: bytes) -> _Stream:
    if sample.startswith(_GZIP_MAGIC):
        return _Zlib(16 + zlib.MAX_WBITS)
    if sample.startswith(_ZSTD_MAGIC):
        return _Zstd()
    readable = not is_binary(sample) or signature_type(sample) is not None
    for name in ("br", "zlib") if label == "br" else ("zlib", "deflate"):
        trial = _WITHOUT_MAGIC[name]()
        try:
            overflows = len(trial.inflate(sample, 1 << 20)) >= 1 << 20
        except FetchError:
            continue
        # Text can pass for the start of such a stream, but hardly for a whole one.
        if trial.ended or overflows or not readable:
            return _WITHOUT_MAGIC[name]()
    if readable:
        return _Plain()
    raise _damage()
