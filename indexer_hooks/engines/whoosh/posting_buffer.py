"""Postings on their way into a segment.

Whoosh's own pool sorts, and spills, one tuple for each word of each page. This one groups them
by word as they come, so it only sorts the vocabulary.
"""

import heapq
import marshal
import pickle
import struct
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import itemgetter, sub
from pathlib import Path
from typing import IO, Any

PostingList = tuple[tuple[str, bytes], list[Any]]
"""A field and a word, with its postings laid flat: document, frequency, positions, document…"""

_POSTING_BYTES = 75
_COUNT_BYTES = 30
_WORD_BYTES = 200
_MOST_RUNS = 64
_pack_count = struct.Struct("!I").pack


class PostingBuffer:
    """Holds the postings of a new segment, and spills them to disk past a limit in bytes."""

    def __init__(self, limit: int, folder: Path) -> None:
        self._limit = limit
        self._folder = folder
        self._fields: defaultdict[str, defaultdict[bytes, list[Any]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self._size = 0
        self._runs: list[IO[bytes]] = []

    def add_keys(self, field: str, document: int, keys: Iterable[str]) -> None:
        for key in keys:
            self._fields[field][key.encode()] += document, 1, b""
            self._size += _POSTING_BYTES + len(key)

    def add_words(self, field: str, document: int, words: list[bytes]) -> None:
        """Add postings as `whoosh.formats.Positions` encodes them: a count and pickled gaps."""
        places = defaultdict(list)
        for place, word in enumerate(words):
            places[word].append(place)
        postings = self._fields[field]
        for word, found in places.items():
            count = len(found)
            if count > 1:
                found[1:] = map(sub, found[1:], found)
            postings[word] += document, count, _pack_count(count) + pickle.dumps(found, 2)
        self._size += _POSTING_BYTES * len(places) + 2 * len(words)

    def add_counts(self, field: str, document: int, words: list[bytes]) -> None:
        postings, counts = self._fields[field], Counter(words)
        for word, count in counts.items():
            postings[word] += document, count, b""
        self._size += _COUNT_BYTES * len(counts)

    def spill_if_full(self) -> None:
        if self._size + _WORD_BYTES * sum(map(len, self._fields.values())) < self._limit:
            return
        crowded = len(self._runs) >= _MOST_RUNS
        # With no name, the file goes when the process does.
        run = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        try:
            entries = self.entries() if crowded else self._held()
            while batch := list(islice(entries, 128)):
                pickle.dump(marshal.dumps(batch), run)
        except BaseException:
            run.close()
            raise
        if crowded:
            self.cleanup()
        self._runs.append(run)
        self._fields.clear()
        self._size = 0

    def entries(self) -> Iterator[PostingList]:
        return merged([*map(_read, self._runs), self._held()])

    def cleanup(self) -> None:
        while self._runs:
            self._runs.pop().close()

    def _held(self) -> Iterator[PostingList]:
        for field, postings in sorted(self._fields.items()):
            for word in sorted(postings):
                yield (field, word), postings[word]


def _read(run: IO[bytes]) -> Iterator[PostingList]:
    end = run.seek(0, 2)
    run.seek(0)
    while run.tell() < end:
        yield from marshal.loads(pickle.load(run))


def merged(sources: Iterable[Iterator[PostingList]]) -> Iterator[PostingList]:
    """One sorted stream from several, each of which has later documents than the one before."""
    key = itemgetter(0)
    for term, entries in groupby(heapq.merge(*sources, key=key), key):
        postings: list[Any] = []
        for _, more in entries:
            postings += more
        yield term, postings
