"""The section of a page that best meets the wishes, and the snippet that shows it."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from os.path import commonprefix

from indexer_hooks import analysis, languages, snippets
from indexer_hooks.finding import shadow
from indexer_hooks.finding.wishes import Wishes, Word, Wording
from indexer_hooks.snippets import Place, Snippet
from webbase.content import Content, Heading

_MOST_SEARCHED = 2_000_000
_MOST_PLACES = 400
"""Of one word in one page."""
_LEAST_PREFIX = 2
_IN_HEADING = 1.5
_TYPICAL_SECTION = 1500
_PHRASE_BONUS = 1.0
_LONGEST_GAP = 3


@dataclass(frozen=True, slots=True)
class Passage:
    snippet: Snippet
    heading: str | None
    anchor: str | None


def passage(content: Content, wishes: Wishes) -> Passage:
    text = content.text[:_MOST_SEARCHED]
    language = languages.stemmer_for(content.metadata.language, text)
    places = _Text(text, language, _MOST_PLACES).places(wishes)
    if not places:
        # It was found by its title or description.
        summary = content.metadata.description or text
        return Passage(_snippet(summary, 0, len(summary), language, wishes), None, None)
    outline = [each for each in content.outline if each.offset < len(text)]
    if not outline or outline[0].offset:
        outline.insert(0, Heading(0, 0, None))
    number = _best_section(text, outline, places)
    section = outline[number]
    end = outline[number + 1].offset if number + 1 < len(outline) else len(text)
    heading = text[section.offset : _body_start(text, section)].strip() or None
    # The heading is shown beside the snippet, so the snippet need not repeat it.
    start = _body_start(text, section)
    inside = [place for place in places if start <= place.start < end]
    if not inside and not text[start:end].strip():
        end = len(text)
    found = snippets.around(text, start, end, inside, _marker(language, wishes))
    if not found.highlights:
        found = snippets.around(text, section.offset, end, [], _marker(language, wishes))
    return Passage(found, heading, _anchor(outline, number))


def marks(text: str, language: str | None, wishes: Wishes) -> list[tuple[int, int]]:
    return _marker(languages.stemmer_for(language, text), wishes)(text)


def _marker(language: str, wishes: Wishes) -> snippets.Marker:
    def mark(text: str) -> list[tuple[int, int]]:
        places = _Text(text, language, len(text)).places(wishes)
        return snippets.merged((place.start, place.end) for place in places)

    return mark


def _snippet(text: str, start: int, end: int, language: str, wishes: Wishes) -> Snippet:
    places = _Text(text[:end], language, _MOST_PLACES).places(wishes)
    return snippets.around(text, start, end, places, _marker(language, wishes))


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


def _best_section(text: str, outline: list[Heading], places: list[Place]) -> int:
    """As pages are ranked: rare wishes count most, repeats ever less, and a heading extra."""
    starts = [section.offset for section in outline]
    counts: defaultdict[int, Counter[tuple[int, float]]] = defaultdict(Counter)
    headed: defaultdict[int, set[tuple[int, float]]] = defaultdict(set)
    bodies = [_body_start(text, section) for section in outline]
    for place in places:
        number = bisect_right(starts, place.start) - 1
        counts[number][place.wish, place.weight] += 1
        if place.start < bodies[number]:
            headed[number].add((place.wish, place.weight))
    ends = [*starts[1:], len(text)]

    def score(number: int) -> float:
        damping = 0.6 + 0.2 * math.sqrt((ends[number] - starts[number]) / _TYPICAL_SECTION)
        in_text = sum(w * n / (n + damping) for (_, w), n in counts[number].items())
        return in_text + _IN_HEADING * sum(w for _, w in headed[number]) / 2

    return max(sorted(counts), key=score)


class _Text:
    """A text in which wishes are looked for."""

    def __init__(self, text: str, language: str, most: int) -> None:
        self._text, self._language, self._most = text, language, most
        self._shadow = shadow.shadow(text)

    def places(self, wishes: Wishes) -> list[Place]:
        found: list[Place] = []
        commonest = max((wish.pages for wish in wishes.each), default=1)
        for number, wish in enumerate(wishes.each):
            weight = 1 + math.log(commonest / wish.pages) / 2
            if wish.prefix is not None:
                spans = set(self._starting_with(wish.prefix))
            else:
                spans = {span for wording in wish.wordings for span in self._wording(wording)}
            found += (Place(start, end, number, weight) for start, end in spans)
        for number, words in enumerate(wishes.compounds, len(wishes.each)):
            weight = _PHRASE_BONUS * len(words)
            found += (Place(start, end, number, weight) for start, end in self._phrase(words))
        return sorted(found)

    def _wording(self, wording: Wording) -> Iterator[tuple[int, int]]:
        if wording.is_phrase:
            yield from self._phrase(tuple(word.text for word in wording.words))
        else:
            for word in wording.words:
                yield from self._forms(word)

    def _starting_with(self, prefix: str) -> Iterator[tuple[int, int]]:
        for match in islice(shadow.starting_with(prefix).finditer(self._shadow), self._most):
            if analysis.normalize(self._text[match.start() : match.end()]).startswith(prefix):
                yield match.span()

    def _forms(self, word: Word) -> Iterator[tuple[int, int]]:
        stem = word.stems.get(self._language)
        if stem is None or not word.text.isalnum():
            if stem is not None or not word.stems:
                yield from self._phrase((word.text,))
            return
        # A stem's last letter may be the stemmer's own, as in `librari` and `cheval`.
        shared = commonprefix([word.text, stem])  # noqa: RUF071  (these are no paths)
        prefix = shared[: max(len(shared) - 1, _LEAST_PREFIX)] or word.text
        is_form: dict[str, bool] = {}
        for match in islice(shadow.starting_with(prefix).finditer(self._shadow), 4 * self._most):
            written = self._text[match.start() : match.end()]
            if written not in is_form:
                is_form[written] = self._is_form(written, word.text, stem)
            if is_form[written]:
                yield match.span()

    def _is_form(self, written: str, word: str, stem: str) -> bool:
        folded = analysis.normalize(written).strip()
        if folded == word:
            return True
        accented = {folded: written.lower()}
        return languages.stems([folded], self._language, accented)[folded] == stem

    def _phrase(self, words: tuple[str, ...]) -> Iterator[tuple[int, int]]:
        ends: dict[str, int | None] = {}
        pattern = shadow.phrase(words)
        for match in islice(pattern.finditer(self._shadow), self._most):
            # The signs of `c++` are in no shadow.
            written = self._text[match.start() : match.end() + _LONGEST_GAP]
            if written not in ends:
                located = list(analysis.locate(written))[: len(words)]
                is_same = tuple(word for word, _, _ in located) == words
                ends[written] = located[-1][2] if is_same else None
            if (end := ends[written]) is not None:
                yield match.start(), match.start() + end
