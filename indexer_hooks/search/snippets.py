"""The passage of a page that best shows why it matched."""

import heapq
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from indexer_hooks.search.query import Query
from indexer_hooks.text import analysis

LENGTH = 200
_LEAD = 50
_STRETCH = 1200
_FINALISTS = 3
_MOST_IN_A_RUN = 16
_MAX_SEARCHED = 2_000_000
_BLANK = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_SPACE = re.compile(r"\s")

_Phrase = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Snippet:
    text: str
    """One line of plain text, with `…` where the page goes on."""
    highlights: tuple[tuple[int, int], ...]
    """The start and end in `text` of each match, in order and apart."""


class Place(NamedTuple):
    """Where a text meets one of the things that were searched for."""

    start: int
    end: int
    wish: int
    weight: float


Marker = Callable[[str], list[tuple[int, int]]]


class _Hit(NamedTuple):
    start: int
    end: int
    phrase: _Phrase


def snippet(text: str, query: Query) -> Snippet:
    """The passage with the most of the query's terms, or else the text's beginning."""
    phrases = list(dict.fromkeys(term.words for term in query.sought))
    best = None
    for start, end in _promising(text, phrases):
        stretch = _one_line(text[start:end]).strip()
        hits = _hits(stretch, phrases)
        merit, anchor = _densest(hits)
        if best is None or merit > best[0]:
            spans = [(hit.start, hit.end) for hit in hits]
            best = merit, _cut(stretch, spans, anchor, before=start > 0, after=end < len(text))
    return best[1] if best else Snippet("", ())


def around(text: str, start: int, end: int, places: list[Place], mark: Marker) -> Snippet:
    """The passage between `start` and `end` with the best of these places, or else the first."""
    first, last = _richest(places) if places else (start, start)
    left = _boundary(text, first - LENGTH) if first - LENGTH > start else start
    right = min(_boundary(text, first + 2 * LENGTH), end)
    lead = _one_line(text[left:first]).lstrip()
    stretch = (lead + _one_line(text[first:right])).strip()
    anchor = len(lead), min(len(lead) + last - first, len(stretch))
    return _cut(stretch, mark(stretch), anchor, before=left > start, after=right < end)


def merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The spans in order, with those that touch made one."""
    found: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1]:
            earlier_start, earlier_end = found.pop()
            start, end = earlier_start, max(end, earlier_end)
        found.append((start, end))
    return found


def _one_line(text: str) -> str:
    return unicodedata.normalize("NFC", _BLANK.sub(" ", text))


def _richest(places: list[Place]) -> tuple[int, int]:
    """The extent of the first run of places that fits in a snippet and has the most weight."""
    best, extent = 0.0, (0, 0)
    for index, first in enumerate(places):
        weights, last = {first.wish: first.weight}, first.end
        for place in places[index + 1 : index + _MOST_IN_A_RUN]:
            if place.end > first.start + LENGTH - 20:
                break
            if place.wish not in weights:
                weights[place.wish], last = place.weight, max(last, place.end)
        if (weight := sum(weights.values())) > best:
            best, extent = weight, (first.start, last)
    return extent


def _stretches(text: str) -> Iterator[tuple[int, int]]:
    """Pieces that overlap by more than a snippet, so that each passage is whole in one."""
    for offset in range(0, min(len(text), _MAX_SEARCHED), _STRETCH - 2 * LENGTH):
        end = _boundary(text, offset + _STRETCH)
        yield _boundary(text, offset) if offset else 0, end
        if end >= len(text):
            return


def _boundary(text: str, offset: int) -> int:
    space = _SPACE.search(text, offset, offset + _LEAD)
    return space.start() if space else offset


def _promising(text: str, phrases: list[_Phrase]) -> list[tuple[int, int]]:
    """The few stretches that are worth the cost of locating every word."""
    # Each word has spaces of its own, so that repeats next to each other all count.
    needles = [f" {'  '.join(phrase)} " for phrase in phrases]

    def promise(span: tuple[int, int]) -> tuple[int, int]:
        haystack = f" {'  '.join(analysis.words(text[span[0] : span[1]]))} " if needles else ""
        counts = [haystack.count(needle) for needle in needles]
        return sum(map(bool, counts)), sum(min(count, 3) for count in counts)

    return sorted(heapq.nlargest(_FINALISTS, _stretches(text), key=promise))


def _hits(stretch: str, phrases: list[_Phrase]) -> list[_Hit]:
    located = list(analysis.locate(stretch))
    words = tuple(word for word, _, _ in located)
    return [
        _Hit(start, located[index + len(phrase) - 1][2], phrase)
        for index, (word, start, _) in enumerate(located)
        for phrase in phrases
        if word == phrase[0] and words[index : index + len(phrase)] == phrase
    ]


def _densest(hits: list[_Hit]) -> tuple[tuple[int, int], tuple[int, int]]:
    """The merit and extent of the best run of hits that fits in a snippet."""
    best = (0, 0), (0, 0)
    for index, first in enumerate(hits):
        following = hits[index + 1 : index + LENGTH]
        run = [first, *(hit for hit in following if hit.end <= first.start + LENGTH - 20)]
        merit = len({hit.phrase for hit in run}), min(len(run), 5)
        if merit > best[0]:
            best = merit, (first.start, max(hit.end for hit in run))
    return best


def _cut(
    stretch: str,
    spans: list[tuple[int, int]],
    anchor: tuple[int, int],
    *,
    before: bool,
    after: bool,
) -> Snippet:
    first, last = anchor
    lead = max(0, min(_LEAD, (LENGTH - (last - first)) // 2))
    start = max(0, min(first - lead, len(stretch) - LENGTH))
    end = min(len(stretch), start + LENGTH)
    if start and (space := stretch.find(" ", start - 1, min(first, start + _LEAD))) >= 0:
        start = space + 1
    if end < len(stretch) and (space := stretch.rfind(" ", max(last, end - _LEAD), end + 1)) > 0:
        end = space
    prefix = "… " if start or before else ""
    suffix = " …" if end < len(stretch) or after else ""
    shift = len(prefix) - start
    marks = merged(
        (max(left, start) + shift, min(right, end) + shift)
        for left, right in spans
        if left < end and right > start
    )
    return Snippet(prefix + stretch[start:end] + suffix, tuple(marks))
