"""The section of a page that best meets the wishes, and the snippet that shows it."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, islice
from os.path import commonprefix
from typing import NamedTuple

from indexer_hooks.search import snippets
from indexer_hooks.search.query_intent import Wishes, Word, Wording
from indexer_hooks.search.snippets import Place, Snippet
from indexer_hooks.text import analysis, fast_scan, languages
from webbase.content import Content, Heading

_MOST_SEARCHED = 2_000_000
_MOST_SUMMARY = 1000
_MOST_MENTIONS = 1600
"""Of one word in one page."""
_MOST_PLACES = 40
"""Of one word in one section, among which a snippet is chosen."""
_LEAST_PREFIX = 2
_IN_HEADING = 0.75
_TYPICAL_SECTION = 1500
_UNSHADED = re.compile(r"[+#\x80-\U0010ffff].{0,2}")

_Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Passage:
    snippet: Snippet
    heading: str | None
    anchor: str | None


class _Mentions(NamedTuple):
    """Where a text meets one wish, in order."""

    spans: list[_Span]
    weight: float


def passage(content: Content, wishes: Wishes) -> Passage:
    text = content.text[:_MOST_SEARCHED]
    language = languages.stemmer_for(content.metadata.language, text)
    mark = _marker(language, wishes)
    mentions = _Text(text, language, _MOST_MENTIONS).mentions(wishes)
    if not mentions:
        # It was found by its title or description.
        summary = content.metadata.description or text[:_MOST_SUMMARY]
        places = _places(_Text(summary, language, _MOST_MENTIONS).mentions(wishes), 0, len(summary))
        return Passage(snippets.around(summary, 0, len(summary), places, mark), None, None)
    outline = [each for each in content.outline if each.offset < len(text)]
    if not outline or outline[0].offset:
        outline.insert(0, Heading(0, 0, None))
    number = _best_section(text, outline, mentions)
    section = outline[number]
    end = outline[number + 1].offset if number + 1 < len(outline) else len(text)
    # The heading is shown beside the snippet, so the snippet need not repeat it.
    start = _body_start(text, section)
    heading = text[section.offset : start].strip() or None
    places = _places(mentions, start, end)
    if not places and not text[start:end].strip():
        end = len(text)
    if not places and heading and (heading not in content.title or start == end):
        start = section.offset
    found = snippets.around(text, start, end, places, mark)
    return Passage(found, heading, _anchor(outline, number))


def marks(text: str, language: str | None, wishes: Wishes) -> list[tuple[int, int]]:
    return _marker(languages.stemmer_for(language, text), wishes)(text)


def _marker(language: str, wishes: Wishes) -> snippets.Marker:
    def mark(text: str) -> list[tuple[int, int]]:
        mentions = _Text(text, language, len(text)).mentions(wishes)
        return snippets.merged(span for each in mentions for span in each.spans)

    return mark


def _places(mentions: list[_Mentions], start: int, end: int) -> list[Place]:
    """The first mentions of each wish in a stretch, in order."""
    places: list[Place] = []
    for wish, (spans, weight) in enumerate(mentions):
        inside = spans[bisect_left(spans, (start, 0)) : bisect_left(spans, (end, 0))]
        places += (Place(left, right, wish, weight) for left, right in inside[:_MOST_PLACES])
    return sorted(places)


def _body_start(text: str, section: Heading) -> int:
    if not section.level:
        return section.offset
    line_end = text.find("\n", section.offset)
    return len(text) if line_end < 0 else line_end + 1


def _anchor(outline: list[Heading], number: int) -> str | None:
    """The section's own, or that of the nearest section that it is part of."""
    level = outline[number].level + 1
    for section in reversed(outline[: number + 1]):
        if section.level < level:
            if section.anchor:
                return section.anchor
            level = section.level
    return None


def _best_section(text: str, outline: list[Heading], mentions: list[_Mentions]) -> int:
    """As pages are ranked: rare wishes count most, repeats ever less, and a heading extra."""
    starts = [section.offset for section in outline]
    ends = [*starts[1:], len(text)]
    scores: defaultdict[int, float] = defaultdict(float)
    for spans, weight in mentions:
        first = 0
        while first < len(spans):
            offset, _ = spans[first]
            number = bisect_right(starts, offset) - 1
            count = bisect_left(spans, (ends[number], 0), first) - first
            damping = 0.6 + 0.2 * math.sqrt((ends[number] - starts[number]) / _TYPICAL_SECTION)
            scores[number] += weight * count / (count + damping)
            if offset < _body_start(text, outline[number]):
                scores[number] += weight * _IN_HEADING
            first += count
    return max(sorted(scores), key=scores.__getitem__)


class _Text:
    """A text in which wishes are looked for."""

    def __init__(self, text: str, language: str, most: int) -> None:
        self._text, self._language, self._most = text, language, most
        self._shadow = fast_scan.shadow(text)

    def mentions(self, wishes: Wishes) -> list[_Mentions]:
        found = []
        commonest = max((wish.pages for wish in wishes.each), default=1)
        for wish in wishes.each:
            if wish.prefix is not None:
                spans = self._starting_with(wish.prefix)
            else:
                spans = [span for wording in wish.wordings for span in self._wording(wording)]
            weight = 1 + math.log(commonest / wish.pages) / 2
            found.append(_Mentions(sorted(dict.fromkeys(spans)), weight))
        found += (_Mentions(self._phrase(words), len(words)) for words in wishes.compounds)
        return [each for each in found if each.spans]

    def _wording(self, wording: Wording) -> list[_Span]:
        if wording.is_phrase:
            return self._phrase(tuple(word.text for word in wording.words))
        return [span for word in wording.words for span in self._forms(word)]

    def _proposed(self, pattern: re.Pattern[bytes]) -> list[_Span]:
        return list(map(re.Match.span, islice(pattern.finditer(self._shadow), self._most)))

    def _starting_with(self, prefix: str) -> list[_Span]:
        return [
            (start, end)
            for start, end in self._proposed(fast_scan.starting_with(prefix))
            if analysis.normalize(self._text[start:end]).startswith(prefix)
        ]

    def _forms(self, word: Word) -> list[_Span]:
        stem = word.stems.get(self._language)
        if stem is None and word.stems:
            return []  # It is a stop word here.
        if stem is None or word.text.endswith(("+", "#")):
            return self._phrase((word.text,))
        if self._language in languages.WITH_PREFIXES:
            # A prefix may change the stem's first letter, as `menulis` does that of `tulis`.
            spans = self._proposed(fast_scan.containing(stem[1:] or stem))
        else:
            # A stem's last letter may be the stemmer's own, as in `librari` and `cheval`.
            shared = commonprefix([word.text, stem])  # noqa: RUF071  (these are no paths)
            prefix = shared[: max(len(shared) - 1, _LEAST_PREFIX)] or word.text
            spans = self._proposed(fast_scan.starting_with(prefix))
        written = [self._text[start:end] for start, end in spans]
        forms = {each for each in set(written) if _is_form(each, word.text, stem, self._language)}
        return list(compress(spans, map(forms.__contains__, written)))

    def _phrase(self, words: tuple[str, ...]) -> list[_Span]:
        found = []
        for start, end in self._proposed(fast_scan.phrase(words)):
            # Neither the signs of `c++` nor a last letter's accents are in the shadow.
            tail = _UNSHADED.match(self._text, end)
            if length := _length_of(words, self._text[start : tail.end() if tail else end]):
                found.append((start, start + length))
        return found


@lru_cache(maxsize=4096)
def _is_form(written: str, word: str, stem: str, language: str) -> bool:
    folded = analysis.normalize(written).strip()
    accented = {folded: written.lower()}
    return folded == word or languages.stems([folded], language, accented)[folded] == stem


@lru_cache(maxsize=1024)
def _length_of(words: tuple[str, ...], written: str) -> int | None:
    """How many characters these words take, if the text starts with them."""
    located = list(analysis.locate(written))[: len(words)]
    if tuple(word for word, _, _ in located) != words:
        return None
    _, _, end = located[-1]
    return end
