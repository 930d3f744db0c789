"""Undoes gzip, deflate, brotli and zstd, under a cap, whether or not the label is right."""

import zlib
from functools import partial

from crawler.extract.detect.sniff import SAMPLE_BYTES, is_binary, signature_type
from crawler.fetch.failure import FetchError

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")

_DAMAGED = "the compressed body is damaged"
_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZSTD_STEP = 128
"""zstandard has no cap on output, but this many bytes cannot grow to more than 4 MiB."""


class _Stream:
    """A body that is not compressed after all. Its subclasses each undo one coding."""

    ended = True
    errors: tuple[type[Exception], ...] = ()
    """What `_undo` raises for damaged data."""

    def inflate(self, data: bytes, room: int) -> bytes:
        """All that `data` holds, or `room` bytes or somewhat more, after which it is spent."""
        try:
            return self._undo(data, room)
        except self.errors:
            raise FetchError("bad_encoding", _DAMAGED) from None

    def _undo(self, data: bytes, room: int) -> bytes:
        return data


class _Zlib(_Stream):
    def __init__(self, window: int) -> None:
        self._window = window
        self._inner = zlib.decompressobj(window)
        self._after = b""
        self.ended, self.errors = False, (zlib.error,)

    def _undo(self, data: bytes, room: int) -> bytes:
        data, out = self._after + data, bytearray()
        while data and len(out) < room:
            if self.ended:
                # Another gzip member may follow. Anything else is litter, which browsers ignore.
                if not data.startswith(_GZIP_MAGIC):
                    break
                self._inner = zlib.decompressobj(self._window)
            out += self._inner.decompress(data, room - len(out))
            self.ended, data = self._inner.eof, self._inner.unused_data
        self._after = data[: len(_GZIP_MAGIC)]
        return bytes(out)


class _Brotli(_Stream):
    def __init__(self) -> None:
        import brotli

        self._inner = brotli.Decompressor()
        self.ended, self.errors = False, (brotli.error,)

    def _undo(self, data: bytes, room: int) -> bytes:
        out = bytearray()
        while len(out) < room and not self.ended:
            piece = self._inner.process(data, output_buffer_limit=min(room, 1 << 20))
            self.ended = self._inner.is_finished()
            if not piece and self._inner.can_accept_more_data():
                break
            out += piece
            data = b""
        return bytes(out)


class _Zstd(_Stream):
    def __init__(self) -> None:
        import zstandard

        self._frames = zstandard.ZstdDecompressor()
        self._inner = self._frames.decompressobj()
        self.ended, self.errors = False, (zstandard.ZstdError,)

    def _undo(self, data: bytes, room: int) -> bytes:
        out, at = bytearray(), 0
        while at < len(data) and len(out) < room:
            if self.ended:
                self._inner = self._frames.decompressobj()
            step = data[at : at + _ZSTD_STEP]
            out += self._inner.decompress(step)
            self.ended = self._inner.eof
            at += len(step) - len(self._inner.unused_data)
        return bytes(out)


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
    wrapped, raw = partial(_Zlib, zlib.MAX_WBITS), partial(_Zlib, -zlib.MAX_WBITS)
    for new_stream in (_Brotli, wrapped) if label == "br" else (wrapped, raw):
        trial = new_stream()
        try:
            overflows = len(trial.inflate(sample, 1 << 20)) >= 1 << 20
        except FetchError:
            continue
        # Text can pass for the start of such a stream, but hardly for a whole one.
        if trial.ended or overflows or not readable:
            return new_stream()
    if readable:
        return _Stream()
    raise FetchError("bad_encoding", _DAMAGED)
