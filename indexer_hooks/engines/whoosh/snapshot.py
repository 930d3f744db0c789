"""One commit of a Whoosh index, open for searching.

Whoosh's own phrase query ranks by the separate words, and an exact total rules out its
shortcuts. So the plan is evaluated here, over Whoosh's postings and with its BM25.
"""

import heapq
import math
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import cache
from typing import Any

from whoosh.index import TOC
from whoosh.reading import SegmentReader
from whoosh.scoring import bm25

from indexer_hooks.engines.base import Matches
from indexer_hooks.engines.plan import AllOf, AnyOf, Label, Node, Words
from indexer_hooks.engines.whoosh.postings import postings
from indexer_hooks.engines.whoosh.storage import NAME, SCORED, Storage

_B = 0.75
_K1 = 1.2

Scores = dict[int, float]


class Snapshot:
    def __init__(self, storage: Storage) -> None:
        self.stamp = storage.stamp()
        toc = TOC.read(storage, NAME, gen=self.stamp[0])
        self._readers: list[Any] = []
        with ExitStack() as files:
            for segment in toc.segments:
                reader = files.enter_context(SegmentReader(storage, toc.schema, segment))
                # Whoosh opens columns at first use, when a merge may have deleted them.
                for field in SCORED:
                    reader.doc_field_length(0, field)
                storage.check(segment, contents=False)
                reader.stored_fields(0)
                self._readers.append(reader)
            self.close = files.pop_all().close
        self._count = sum(reader.doc_count_all() for reader in self._readers)

    def revisions(self) -> Iterator[tuple[str, int]]:
        for reader in self._readers:
            for _, stored in reader.iter_docs():
                yield stored["url"], stored["revision"]

    def words(self, prefix: str) -> Iterator[str]:
        for reader in self._readers:
            yield from map(bytes.decode, reader.expand_prefix("text", prefix))

    def search(self, node: Node, limit: int, offset: int) -> Matches:
        total = 0
        best: list[tuple[float, int, int]] = []
        statistics = cache(self._statistics)
        for index, reader in enumerate(self._readers):
            scores = _Evaluation(reader, statistics).scores(node, None)
            deleted = reader.segment().is_deleted
            found = [(-score, index, doc) for doc, score in scores.items() if not deleted(doc)]
            total += len(found)
            best = heapq.nsmallest(min(offset + limit, total), best + found)
        hits = [
            (self._readers[index].stored_fields(doc)["url"], -score)
            for score, index, doc in best[offset:]
        ]
        return Matches(total, hits)

    def _statistics(self, words: Words) -> tuple[float, float]:
        """The phrase's weighted rarity, and its field's mean length."""
        rarity = 0.0
        for word in words.words:
            pages = sum(reader.doc_frequency(words.field, word) for reader in self._readers)
            rarity += math.log(1 + (self._count - pages + 0.5) / (pages + 0.5))
        length = sum(reader.field_length(words.field) for reader in self._readers)
        return rarity * words.weight, length / self._count


class _Evaluation:
    """A plan's scores in one segment. `within` holds the only documents that still matter."""

    def __init__(self, reader: Any, statistics: Any) -> None:
        self._reader = reader
        self._statistics = statistics

    def scores(self, node: Node, within: Collection[int] | None) -> Scores:
        if within is not None and not within:
            return {}
        match node:
            case Words():
                return self._words(node, within)
            case Label(value):
                found = postings(self._reader, "labels", value.encode())
                return {doc: 0.0 for doc, _, _ in found if within is None or doc in within}
            case AnyOf(options):
                scores: Scores = {}
                for option in options:
                    _add(scores, self.scores(option, within))
                return scores
            case AllOf():
                return self._all(node, within)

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
        match node:
            case Words(field, words):
                return int(min(self._reader.doc_frequency(field, word) for word in words))
            case Label(value):
                return int(self._reader.doc_frequency("labels", value))
            case AnyOf(options):
                return sum(map(self._most_matches, options))
            case AllOf(required):
                everything: int = self._reader.doc_count_all()
                return min(map(self._most_matches, required), default=everything)

    def _words(self, node: Words, within: Collection[int] | None) -> Scores:
        if len(node.words) == 1:
            found = postings(self._reader, node.field, node.words[0].encode())
            counts = {doc: count for doc, count, _ in found if within is None or doc in within}
        else:
            counts = self._phrase(node, within)
        if not counts:
            return {}
        rarity, mean = self._statistics(node)
        length = self._reader._perdoc.doc_field_length
        return {
            doc: bm25(rarity, count, length(doc, node.field), mean, _B, _K1)
            for doc, count in counts.items()
        }

    def _phrase(self, node: Words, within: Collection[int] | None) -> dict[int, float]:
        reader, field = self._reader, node.field
        rarest_first = sorted(
            enumerate(node.words), key=lambda w: reader.doc_frequency(field, w[1])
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
