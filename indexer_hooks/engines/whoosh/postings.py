"""Posting lists read a block at a time, which is several times cheaper than stepping a matcher."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

Posting = tuple[int, float, bytes | None]
"""A document's number in its segment, the word's frequency there, and its encoded positions."""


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
