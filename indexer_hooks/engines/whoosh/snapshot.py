"""One commit of a Whoosh index, open for searching."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, lru_cache

from whoosh.index import TOC
from whoosh.reading import SegmentReader

from indexer_hooks.engines.base import Matches
from indexer_hooks.engines.fields import EXACT, STEMMED
from indexer_hooks.engines.query_plan import Labels, Node, Pages, Prefix, Words, parts
from indexer_hooks.engines.whoosh.scoring import Evaluation, Segment
from indexer_hooks.engines.whoosh.storage import NAME, Storage

# What other steps cost, counted in postings read.
_LOOK_UP = 50
_COMPLETION = 400
_DECODING = 4
_POSITIONS_PER_POSTING = 3


class Snapshot:
    """Searches the segments of one commit, whatever is committed later."""

    def __init__(self, storage: Storage) -> None:
        self.stamp = storage.stamp()
        toc = TOC.read(storage, NAME, gen=self.stamp[0])
        self._segments: list[Segment] = []
        with ExitStack() as files:
            for segment in toc.segments:
                reader = files.enter_context(SegmentReader(storage, toc.schema, segment))
                # Whoosh opens columns at first use, when a merge may have deleted them.
                try:
                    for field in EXACT + STEMMED:
                        reader.doc_field_length(0, field)
                    reader.stored_fields(0)
                finally:
                    # It takes a missing file for a column that was never written.
                    storage.check(segment, contents=False)
                self._segments.append(Segment(reader))
            self.close = files.pop_all().close
        self._readers = [segment.reader for segment in self._segments]
        self._count = sum(reader.doc_count_all() for reader in self._readers)
        self.vocabulary = lru_cache(8)(self._vocabulary)

    def revisions(self) -> Iterator[tuple[str, int]]:
        for reader in self._readers:
            for _, stored in reader.iter_docs():
                yield stored["url"], stored["revision"]

    def words(self, prefix: str) -> Iterator[str]:
        for reader in self._readers:
            yield from map(bytes.decode, reader.expand_prefix("text", prefix))

    def _vocabulary(self, field: str, prefix: str) -> dict[str, int]:
        pages = Counter[str]()
        for reader in self._readers:
            for word, info in reader.iter_prefix(field, prefix):
                pages[word.decode()] += info.doc_frequency()
        return pages

    def search(self, node: Node, limit: int, offset: int) -> Matches:
        total = 0
        best: list[tuple[float, int, int]] = []
        statistics = cache(self._statistics)
        for index, segment in enumerate(self._segments):
            scores = segment.alive(Evaluation(segment, statistics).scores(node, None))
            found = [(-score, index, doc) for doc, score in scores.items()]
            total += len(found)
            best = heapq.nsmallest(min(offset + limit, total), best + found)
        hits = [
            (self._readers[index].stored_fields(doc)["url"], -score)
            for score, index, doc in best[offset:]
        ]
        return Matches(total, hits)

    def count(self, node: Node) -> int:
        return sum(
            len(segment.alive(Evaluation(segment, None).scores(node, None)))
            for segment in self._segments
        )

    def cost(self, node: Node) -> int:
        """About the most postings that evaluating it reads."""
        match node:
            case Words(field, (word,)):
                return _LOOK_UP + self._frequency(field, word)
            case Words(field, words):
                return _LOOK_UP * len(words) + self._phrase_cost(field, words)
            case Prefix(start):
                words_listed = self.vocabulary("text", start)
                return _COMPLETION * len(words_listed) + sum(words_listed.values())
            case Labels(values) | Pages(values):
                return _LOOK_UP * len(values)
        # A negation alone goes through every page.
        return sum(map(self.cost, parts(node))) or self._count

    def _phrase_cost(self, field: str, words: tuple[str, ...]) -> int:
        pages = {word: self._frequency(field, word) for word in words}
        if not (rarest := min(pages.values())):
            return 0
        cost: float = sum(pages.values())
        for word in words:
            positions = sum(reader.frequency(field, word) for reader in self._readers)
            cost += rarest * (_DECODING + positions / pages[word] / _POSITIONS_PER_POSTING)
        return int(cost)

    def _frequency(self, field: str, word: str) -> int:
        return sum(segment.frequency(field, word) for segment in self._segments)

    def _statistics(self, words: Words) -> tuple[float, float]:
        rarity = 0.0
        for word in words.words:
            pages = self._frequency(words.field, word)
            rarity += math.log(1 + (self._count - pages + 0.5) / (pages + 0.5))
        length = sum(reader.field_length(words.field) for reader in self._readers)
        return rarity * words.weight, length / self._count
