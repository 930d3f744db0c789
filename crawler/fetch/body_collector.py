"""Collects a body, and says as early as possible when its type or size is not wanted."""

from collections.abc import Sequence

from crawler.extract.detect import sniff
from crawler.fetch.failure import FetchError
from crawler.fetch.http.decompression import Decoder
from crawler.fetch.messages import Request
from webbase.records import Reason

_MAX_CODINGS = 3
_CODING_OVERHEAD = 4096


class Unwanted(Exception):
    """The body is of a type or a size that the request does not take."""

    def __init__(self, reason: str, content_type: str | None) -> None:
        self.reason, self.content_type = reason, content_type


class BodyCollector:
    """Takes a body piece by piece. Every step may raise `Unwanted` or `FetchError`."""

    def __init__(
        self,
        request: Request,
        declared_type: str | None,
        length: int | None = None,
        codings: Sequence[str] = (),
    ) -> None:
        self._request, self._declared = request, declared_type
        self._type = declared_type
        self._pieces: list[bytes] = []
        self._size = 0
        self.full = False
        """Whether a body that is to be truncated has reached the limit."""
        self._judged = sniff.is_trusted(declared_type)
        if self._judged:
            self._judge(b"")
        if not codings and (length or 0) > request.size_limit and not request.truncate:
            raise Unwanted(Reason.SIZE, declared_type)
        if len(codings) > _MAX_CODINGS:
            raise FetchError("bad_encoding", f"the body is compressed {len(codings)} times")
        cap = request.size_limit + _CODING_OVERHEAD
        self._decoders = [Decoder(coding, cap) for coding in reversed(codings)]

    def feed(self, data: bytes, *, last: bool = False) -> None:
        overflow = False
        for decoder in self._decoders:
            data = decoder.feed(data, last=last and not overflow)
            overflow |= decoder.full
        self._pieces.append(data)
        self._size += len(data)
        self.full = overflow or self._size > self._request.size_limit
        if not self._judged and (self._size >= sniff.SAMPLE_BYTES or self.full):
            self._judge(b"".join(self._pieces)[: sniff.SAMPLE_BYTES])
        if self.full and not self._request.truncate:
            raise Unwanted(Reason.SIZE, self._type)

    def finish(self) -> tuple[bytes, str]:
        """The body and its type."""
        if self._decoders and not self.full:
            self.feed(b"", last=True)
        body = b"".join(self._pieces)
        kind = sniff.sniff(self._declared, body)
        if self._request.accepts and not self._request.accepts(kind):
            raise Unwanted(Reason.TYPE, kind)
        return body[: self._request.size_limit], kind

    def _judge(self, sample: bytes) -> None:
        kinds = sniff.possible_types(self._declared, sample)
        self._type, self._judged = kinds[0], True
        if self._request.accepts and not any(map(self._request.accepts, kinds)):
            raise Unwanted(Reason.TYPE, self._type)
