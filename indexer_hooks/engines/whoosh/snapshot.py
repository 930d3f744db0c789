"""Searching one commit of a Whoosh index.

Whoosh's own phrase query ranks by the separate words, and an exact total rules out its
shortcuts. So the plan is evaluated here, over Whoosh's postings and with its BM25.
"""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from functools import cache, lru_cache
from typing import Any

from whoosh.index import TOC
from whoosh.reading import SegmentReader
from whoosh.scoring import bm25

from indexer_hooks.engines.base import Matches
from indexer_hooks.engines.fields import EXACT, STEMMED
from indexer_hooks.engines.query_plan import (
    AllOf,
    AnyOf,
    BestOf,
    Demoted,
    Flat,
    Infix,
    Labels,
    Node,
    Pages,
    Prefix,
    Words,
    parts,
)
from indexer_hooks.engines.whoosh.checksummed_storage import NAME, Storage
from indexer_hooks.engines.whoosh.posting_blocks import postings

_B = 0.75
_K1 = 1.2
# What other steps cost, counted in postings read.
_LOOK_UP = 50
_COMPLETION = 400
_DECODING = 4
_POSITIONS_PER_POSTING = 3

Scores = dict[int, float]
Statistics = Callable[[Words], tuple[float, float]]
"""A phrase's weighted rarity in the whole index, and its field's mean length."""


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
            scores = segment.matches(node, statistics)
            found = [(-score, index, doc) for doc, score in scores.items()]
            total += len(found)
            best = heapq.nsmallest(min(offset + limit, total), best + found)
        hits = [
            (self._readers[index].stored_fields(doc)["url"], -score)
            for score, index, doc in best[offset:]
        ]
        return Matches(total, hits)

    def count(self, node: Node) -> int:
        return sum(len(segment.matches(node, None)) for segment in self._segments)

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


class Segment:
    """A segment's reader, and what is worth keeping from one search to the next."""

    def __init__(self, reader: Any) -> None:
        self.reader = reader
        self.frequency: Callable[[str, str], int] = lru_cache(4096)(reader.doc_frequency)
        self.length: Callable[[int, str], int] = lru_cache(65536)(reader.doc_field_length)
        self.labelled = lru_cache(32)(self._labelled)
        self.starting_with = lru_cache(8)(self._starting_with)
        self.containing = lru_cache(32)(self._containing)
        self._words = cache(lambda field: [word.decode() for word in reader.lexicon(field)])

    def _labelled(self, label: str) -> frozenset[int]:
        return frozenset(self.having("labels", label))

    def _starting_with(self, start: str) -> frozenset[int]:
        words = list(self.reader.expand_prefix("text", start))
        return frozenset(doc for word in words for doc, _, _ in postings(self.reader, "text", word))

    def _containing(self, field: str, part: str) -> frozenset[int]:
        words = (word for word in self._words(field) if part in word)
        return frozenset(doc for word in words for doc in self.having(field, word))

    def having(self, field: str, word: str) -> list[int]:
        if not self.frequency(field, word):
            return []
        return [doc for doc, _, _ in postings(self.reader, field, word.encode())]

    def matches(self, node: Node, statistics: Statistics | None) -> Scores:
        """The scores of the documents that match and are not deleted."""
        scores = Evaluation(self, statistics).scores(node, None)
        if not self.reader.has_deletions():
            return scores
        is_deleted = self.reader.segment().is_deleted
        return {doc: score for doc, score in scores.items() if not is_deleted(doc)}


class Evaluation:
    """Scores the documents of one segment that match a plan.

    `within` holds the only documents that still matter. Without statistics, all score 0.
    """

    def __init__(self, segment: Segment, statistics: Statistics | None) -> None:
        self._segment, self._reader = segment, segment.reader
        self._statistics = statistics

    def scores(self, node: Node, within: Collection[int] | None) -> Scores:
        if within is not None and not within:
            return {}
        scores: Scores = {}
        match node:
            case Words():
                return self._words(node, within)
            case AllOf():
                return self._all(node, within)
            case Pages(urls):
                docs = (doc for url in urls for doc in self._segment.having("url", url))
                return _unscored(docs, within)
            case Prefix(start):
                return _unscored(self._segment.starting_with(start), within)
            case Infix(field, part):
                return _unscored(self._segment.containing(field, part), within)
            case Labels(values):
                for value in values:
                    labelled = self._segment.labelled(value)
                    scores |= _unscored(labelled if within is None else within, labelled)
            case AnyOf(options):
                for option in options:
                    _add(scores, self.scores(option, within))
            case BestOf(options):
                for option in options:
                    for doc, score in self.scores(option, within).items():
                        scores[doc] = max(score, scores.get(doc, 0))
            case Flat(inner, score):
                return dict.fromkeys(Evaluation(self._segment, None).scores(inner, within), score)
            case Demoted(inner, label, factor):
                scores = self.scores(inner, within)
                for doc in scores.keys() & self._segment.labelled(label):
                    scores[doc] *= factor
        return scores

    def _all(self, node: AllOf, within: Collection[int] | None) -> Scores:
        scores: Scores = {}
        for part in sorted(node.required, key=self._most_matches):
            found = self.scores(part, within)
            within = scores = {doc: score + scores.get(doc, 0) for doc, score in found.items()}
        if not node.required:
            everything = range(self._reader.doc_count_all())
            scores = dict.fromkeys(everything if within is None else within, 0.0)
        for part in node.excluded:
            for doc in self.scores(part, scores):
                del scores[doc]
        for part in node.preferred:
            _add(scores, self.scores(part, scores))
        return scores

    def _most_matches(self, node: Node) -> int:
        everything: int = self._reader.doc_count_all()
        match node:
            case Words(field, words):
                return min(self._segment.frequency(field, word) for word in words)
            case Labels(values):
                return sum(self._segment.frequency("labels", value) for value in values)
            case Pages(urls):
                return len(urls)
            case AnyOf(options) | BestOf(options):
                return sum(map(self._most_matches, options))
            case AllOf(required):
                return min(map(self._most_matches, required), default=everything)
        return everything

    def _words(self, node: Words, within: Collection[int] | None) -> Scores:
        if not self._most_matches(node):
            return {}
        if len(node.words) == 1:
            found = postings(self._reader, node.field, node.words[0].encode())
            counts = {doc: count for doc, count, _ in found if within is None or doc in within}
        else:
            counts = self._phrase(node, within)
        if self._statistics is None or not counts:
            return dict.fromkeys(counts, 0.0)
        rarity, mean = self._statistics(node)
        length = self._segment.length
        return {
            doc: bm25(rarity, count, length(doc, node.field), mean, _B, _K1)
            for doc, count in counts.items()
        }

    def _phrase(self, node: Words, within: Collection[int] | None) -> dict[int, float]:
        reader, field = self._reader, node.field
        rarest_first = sorted(
            enumerate(node.words), key=lambda w: self._segment.frequency(field, w[1])
        )
        encoded = {}
        for word in dict.fromkeys(word for _, word in rarest_first):
            found = postings(reader, field, word.encode())
            within = encoded[word] = {
                doc: value for doc, _, value in found if within is None or doc in within
            }
            if not within:
                return {}
        decode = reader.schema[field].format.decode_positions
        counts: dict[int, float] = {}
        for doc in within or ():
            starts: set[int] = set()
            for shift, word in rarest_first:
                here = {place - shift for place in decode(encoded[word][doc])}
                starts = starts & here if starts else here
                if not starts:
                    break
            else:
                counts[doc] = len(starts)
        return counts


def _add(scores: Scores, more: Scores) -> None:
    for doc, score in more.items():
        scores[doc] = scores.get(doc, 0) + score


def _unscored(docs: Iterable[int], within: Collection[int] | None) -> Scores:
    return {doc: 0.0 for doc in docs if within is None or doc in within}
