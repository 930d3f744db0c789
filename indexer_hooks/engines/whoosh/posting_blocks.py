"""Posting lists in Whoosh's W3 format, read and written a block at a time.

Whoosh's matcher and postings writer take several calls for each posting, which is most of what
indexing and searching would cost.
"""

import pickle
import struct
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import sub
from typing import Any

from whoosh.codec.whoosh3 import WHOOSH3_HEADER_MAGIC, W3TermInfo

Posting = tuple[int, float, bytes | None]
"""A document's number in its segment, the word's frequency there, and its encoded positions."""

_WORTH_COMPRESSING = 200
# Whoosh writes protocol 2, in which each bytes object costs a call to an encoder. It reads any.
_PROTOCOL = 4
_pack_field = struct.Struct("!H").pack
_pack_length = struct.Struct("!i").pack
_pack_extent = struct.Struct("!qi").pack
_pack_statistics = W3TermInfo._struct.pack


def postings(reader: Any, field: str, word: bytes) -> Iterable[Posting]:
    """A word's postings in one segment, those of deleted documents included."""
    if (field, word) not in reader._terms:
        return ()
    return read(reader._terms.matcher(field, word, reader.schema[field].format))


def read(matcher: Any) -> Iterator[Posting]:
    return chain.from_iterable(_blocks(matcher))


def _blocks(matcher: Any) -> Iterator[Iterator[Posting]]:
    while matcher.is_active():
        matcher._read_ids()
        matcher._read_weights()
        matcher._read_values()
        yield zip(matcher._ids, matcher._weights, matcher._values, strict=True)
        matcher._next_block()


def write(
    fieldwriter: Any, words: Iterable[tuple[bytes, list[Any]]], lengths: bytearray | None
) -> None:
    """Write one field's words with their flat postings. A field of keys has no `lengths`."""
    size, level = fieldwriter._codec._blocklimit, fieldwriter._codec._compression
    field = _pack_field(fieldwriter._fieldid)
    file = fieldwriter._postfile.file
    offset = file.tell()
    for word, flat in words:
        numbers, counts, values = flat[::3], flat[1::3], flat[2::3]
        sizes = bytes(map(lengths.__getitem__, numbers)) if lengths else b"\0"
        # Whoosh takes a block's extremes only as bounds, so those of the whole list will do.
        shortest, longest, most = min(sizes), max(sizes), max(counts)
        parts = [WHOOSH3_HEADER_MAGIC]
        for start in range(0, len(numbers), size):
            end = start + size
            block = numbers[start:end]
            gaps = block[0], *map(sub, block[1:], block)
            data = pickle.dumps(
                (
                    gaps,
                    counts[start:end] if most > 1 else None,
                    values[start:end] if values[0] else None,
                ),
                _PROTOCOL,
            )
            compression = level if len(data) > _WORTH_COMPRESSING else 0
            if compression:
                data = zlib.compress(data, compression)
            head = pickle.dumps((len(block), block[-1], most, compression, shortest, longest), 2)
            length = len(head) + len(data)
            parts += _pack_length(length if end < len(numbers) else -length), head, data
        written = file.write(b"".join(parts))
        statistics = _pack_statistics(
            False, sum(counts), len(numbers), shortest, longest, most, numbers[0], numbers[-1]
        )
        fieldwriter._tindex.add(field + word, statistics + _pack_extent(offset, written))
        offset += written
