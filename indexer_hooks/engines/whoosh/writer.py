"""One transaction on a Whoosh index."""

import math
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import groupby
from typing import Any

from whoosh.codec.whoosh3 import W3Codec
from whoosh.index import FileIndex
from whoosh.reading import SegmentReader
from whoosh.util.numeric import length_to_byte
from whoosh.writing import SegmentWriter

from indexer_hooks.engines.base import log
from indexer_hooks.engines.fields import EXACT, STEMMED, searchable
from indexer_hooks.engines.whoosh.checksummed_storage import NAME, Storage
from indexer_hooks.engines.whoosh.posting_blocks import postings, read, write
from indexer_hooks.engines.whoosh.posting_buffer import PostingBuffer, PostingList, merged
from indexer_hooks.hook import Document
from indexer_hooks.index_size_options import DEFAULT_PAGE_SIZE, Tuning

_LEAST_CACHE = 1_000_000
_BYTES_PER_POSTING = 32
_LEAST_BLOCK = 16
_FAN_IN = 8
_SMALLEST_TIER = 20_000
_LARGEST_MERGE = 30_000_000
_PAGE_COST = 50


class WhooshWriter(SegmentWriter):  # type: ignore[misc]
    """Whoosh's writer, fed words in bulk instead of token by token."""

    def __init__(self, storage: Storage, tuning: Tuning) -> None:
        page_size = DEFAULT_PAGE_SIZE if tuning.page_size is None else tuning.page_size
        codec = W3Codec(
            blocklimit=max(page_size // _BYTES_PER_POSTING, _LEAST_BLOCK),
            compression=0 if tuning.compress is False else 1,
        )
        self._held = ExitStack()
        # Whoosh's own locking would keep the lock for good if its constructor failed.
        lock = storage.lock(f"{NAME}_WRITELOCK")
        if not lock.acquire():
            raise BlockingIOError
        self._held.callback(lock.release)
        try:
            _sweep(storage)
            super().__init__(FileIndex(storage), _lk=False, codec=codec, compound=False)
            self._held.callback(self.fieldwriter._tindex.dbfile.file.close)
            self._held.callback(self.fieldwriter._postfile.file.close)
            self.pool = PostingBuffer(tuning.cache_within(_LEAST_CACHE, 1 << 40), storage.location)
            self._held.callback(self.pool.cleanup)
            self._readers = {
                segment: self._held.enter_context(SegmentReader(storage, self.schema, segment))
                for segment in self.segments
            }
        except BaseException:
            self._held.close()
            raise
        self._new: dict[str, int] = {}
        self._lengths = {field: bytearray() for field in EXACT + STEMMED}
        self._merged: list[Iterator[PostingList]] = []
        self._changed = False

    def put(self, document: Document) -> None:
        self.delete(document.url)
        number = self._new[document.url] = self.docnum
        self.pool.add_keys("url", number, [document.url])
        indexed = searchable(document)
        self.pool.add_keys("labels", number, indexed.labels)
        lengths = {}
        for field, value in indexed.words.items():
            words = value.encode().split()
            add = self.pool.add_words if field in EXACT else self.pool.add_counts
            add(field, number, words)
            lengths[field] = len(words)
        self._add_row({"url": document.url, "revision": document.revision}, lengths)
        self.pool.spill_if_full()

    def _add_row(self, stored: dict[str, Any], lengths: dict[str, int]) -> None:
        rows = self.perdocwriter
        rows.start_doc(self.docnum)
        for field, value in stored.items():
            rows.add_field(field, None, value, 0)
        for field, length in lengths.items():
            rows.add_field(field, None, None, length)
            self._lengths[field].append(length_to_byte(length))
        rows.finish_doc()
        self.docnum += 1
        self._added = self._changed = True

    def delete(self, url: str) -> None:
        if url in self._new:
            self.newsegment.delete_document(self._new.pop(url))
            return
        key = url.encode()
        for segment, reader in self._readers.items():
            for number, _, _ in postings(reader, "url", key):
                self._changed |= not segment.is_deleted(number)
                segment.delete_document(number)

    def finish(self) -> None:
        if self._changed:
            self.commit(mergetype=WhooshWriter._merge)
        else:
            self.cancel()
        self._held.close()

    def abandon(self) -> None:
        # Closing flushes, which fails again if the disk is full.
        with suppress(Exception):
            self.cancel()
        with suppress(Exception):
            _sweep(self.storage)
        with suppress(OSError):
            self._held.close()

    def _merge(self, segments: list[Any]) -> list[Any]:
        alive = [segment for segment in segments if segment.doc_count()]
        chosen = _to_merge(alive)
        for segment in chosen:
            log.debug("merging a segment of %d documents", segment.doc_count())
            # Otherwise damage would pass into the new segment, under a good checksum.
            self.storage.check(segment, contents=True)
            reader = self._readers[segment]
            numbers = {}
            for number, stored in reader.iter_docs():
                numbers[number] = self.docnum
                lengths = {
                    field: reader.doc_field_length(number, field) or 0 for field in self._lengths
                }
                self._add_row(stored, lengths)
            self._merged.append(_entries(reader, numbers))
        return [segment for segment in alive if segment not in chosen]

    def _flush_segment(self) -> None:
        self.perdocwriter.close()
        entries = self.pool.entries()
        if self._merged:
            entries = merged([entries, *self._merged])
        for field, group in groupby(entries, lambda entry: entry[0][0]):
            self.fieldwriter.start_field(field, self.schema[field])
            words = ((word, flat) for (_, word), flat in group)
            write(self.fieldwriter, words, self._lengths.get(field))
            self.fieldwriter.finish_field()
        self.fieldwriter.close()

    def _finalize_segment(self) -> Any:
        segment = super()._finalize_segment()
        self.storage.seal(segment)
        return segment


def _size(segment: Any) -> float:
    """Roughly the work of rewriting what is left of the segment, in words."""
    words = sum(segment._fieldlengths.values())
    return float(segment.doc_count() * (_PAGE_COST + words / segment.doc_count_all()))


def _to_merge(segments: list[Any]) -> list[Any]:
    """The segments that a commit rewrites.

    Segments merge only with others of their size, so a page is rewritten a few times in its life
    and a small update does not touch a large segment. A ceiling bounds the work of any one commit.
    """
    tiers = defaultdict(list)
    for segment in sorted(segments, key=_size):
        if _size(segment) <= _LARGEST_MERGE / _FAN_IN:
            tiers[int(math.log(max(_size(segment) / _SMALLEST_TIER, 1), _FAN_IN))].append(segment)
    for _, peers in sorted(tiers.items()):
        if len(peers) >= _FAN_IN:
            return peers[:_FAN_IN]
    wasteful = [segment for segment in segments if segment.deleted_count() > segment.doc_count()]
    return sorted(wasteful, key=_size)[:1]


def _entries(reader: Any, numbers: dict[int, int]) -> Iterator[PostingList]:
    terms = reader._terms
    for (field, word), info in terms.items():
        flat: list[Any] = []
        matcher = reader.codec().postings_reader(terms._postfile, info, reader.schema[field].format)
        for number, count, value in read(matcher):
            if number in numbers:
                flat += numbers[number], count, value
        if flat:
            yield (field, word), flat


def _sweep(storage: Storage) -> None:
    """Remove what an unfinished transaction left behind."""
    shutil.rmtree(storage.location / f"{NAME}.tmp", ignore_errors=True)
    wanted = {name for segment in FileIndex(storage)._segments() for name in segment.checksums}
    for pattern in (f"_{NAME}_*.toc.*", f"{NAME}_*.*"):
        for path in storage.location.glob(pattern):
            if path.name not in wanted:
                path.unlink()
