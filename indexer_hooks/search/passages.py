"""The passage of a page that best shows why it matched.

A hit's snippet and link, and the place where its cached text opens, all come from `best_passage`.
"""

import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice
from os.path import commonprefix
from typing import NamedTuple

from indexer_hooks.search.query_types import QueryIntent, Word, Wording
from indexer_hooks.text import analysis, hidden_words, languages, word_locator
from webbase.merge_ranges import merged
from webbase.page_content import Content, Heading

_SNIPPET_LENGTH = 200
_LONGEST_RUN = 180
"""Matches within so many characters fit in one snippet."""
_MOST_IN_A_RUN = 16
_LEAD = 50
_MOST_SEARCHED = 2_000_000
_MOST_SUMMARY = 1000
_MOST_MENTIONS = 1600
"""How many mentions of one word are looked for in a page."""
_MOST_MATCHES = 40
"""How many mentions of one word in a section are tried for the snippet."""
_LEAST_PREFIX = 2
_LONGEST_PREFIX = 6
_LEAST_GROUPED = 4
_ENTRY = 7
"""The level of a section that starts at an anchor, and has no heading."""
_IN_HEADING = 0.75
_TYPICAL_SECTION = 1500
_UNSHADED = re.compile(r"[+#\x80-\U0010ffff].{0,2}")
_BLANK = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_SPACE = re.compile(r"\s")

_Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class ShownPassage:
    """The part of a page that a hit shows, and where it stands in the page."""

    snippet: str
    """One line of plain text, with `…` where the page goes on."""
    highlights: tuple[_Span, ...]
    heading: str | None = None
    anchor: str | None = None
    offset: int | None = None
    """Where its longest match starts in the page's text, if the text has a match."""


class _Mentions(NamedTuple):
    """Where a text meets one concept, in order."""

    spans: list[_Span]
    weight: float

    def between(self, start: int, end: int) -> list[_Span]:
        return self.spans[bisect_left(self.spans, (start, 0)) : bisect_left(self.spans, (end, 0))]


class _Match(NamedTuple):
    start: int
    end: int
    concept: int
    weight: float


def best_passage(content: Content, intent: QueryIntent, nearest: int = 0) -> ShownPassage:
    """Choose the best section of the page, and in that the richest run of matches.

    A page with none of the query's words shows the passage at `nearest`, if meaning found one.
    """
    if intent.is_exact:
        # Its hits show no heading beside the snippet, and it does not look in descriptions.
        content = Content(text=content.text)
    text = content.text[:_MOST_SEARCHED]
    language = languages.stemmer_for(content.metadata.language, text)
    is_subject = not intent.is_exact and _names_subject(content, language, intent)
    # Such a hit opens at the top, so its snippet is from there.
    searched = text[: _next_space(text, _MOST_SUMMARY)] if is_subject else text
    mentions = _SearchedText(searched, language).mentions(intent)
    if not mentions:
        # It was found by its title, by its description, or else by what it sets aside.
        summary = content.metadata.description or text[:_MOST_SUMMARY]
        if not _SearchedText(f"{content.title}\n{summary}", language).mentions(intent):
            aside = content.aside[:_MOST_SEARCHED]
            summary = aside if _SearchedText(aside, language).mentions(intent) else summary
        run = _richest_run(_SearchedText(summary, language).mentions(intent), 0, len(summary))
        if not run and not is_subject and 0 < nearest < len(text):
            return _passage_at(content, text, nearest, language, intent)
        return ShownPassage(*_snippet(summary, 0, len(summary), run, language, intent))
    sections = _sections(content, text)
    number = _best_section(text, sections, mentions)
    section = sections[number]
    end = sections[number + 1].offset if number + 1 < len(sections) else len(text)
    above = next(each for each in reversed(sections[: number + 1]) if each.level != _ENTRY)
    heading = text[above.offset : _body_start(text, above)].strip() or None
    # The heading is shown beside the snippet, so the snippet need not repeat it.
    start = _body_start(text, section) if section is above else section.offset
    run = _richest_run(mentions, start, end)
    shown = run or _richest_run(mentions, section.offset, start)
    longest = max(shown, key=lambda match: match.end - match.start)
    if not run and not text[start:end].strip():
        end = len(text)
    if not run and heading and (heading not in content.title or start == end):
        start = section.offset
    snippet, highlights = _snippet(text, start, end, run, language, intent)
    anchor = None if is_subject else _anchor(content, shown[0].start)
    return ShownPassage(snippet, highlights, heading, anchor, longest.start)


def _passage_at(
    content: Content, text: str, offset: int, language: str, intent: QueryIntent
) -> ShownPassage:
    before = (each for each in reversed(content.outline) if each.offset <= offset)
    above = next(before, Heading(0, 0, None))
    body = _body_start(text, above)
    snippet, highlights = _snippet(text, max(offset, body), len(text), [], language, intent)
    heading = text[above.offset : body].strip() or None
    return ShownPassage(snippet, highlights, heading, _anchor(content, offset), offset)


def marks(text: str, language: str | None, intent: QueryIntent) -> list[_Span]:
    """Every place where the text meets a concept, in order and apart."""
    mentions = _SearchedText(text, languages.stemmer_for(language, text), len(text)).mentions(
        intent
    )
    return merged(span for each in mentions for span in each.spans)


def _richest_run(mentions: list[_Mentions], start: int, end: int) -> list[_Match]:
    """The first run of matches in this stretch that fits in a snippet and has the most weight."""
    firsts = [each.between(start, end)[:_MOST_MATCHES] for each in mentions]
    rarest = min(filter(None, firsts), key=len, default=[])
    matches: list[_Match] = []
    for concept, each in enumerate(mentions):
        spans = set(firsts[concept])
        # A common word may have used up its share before the text comes to the rarest one.
        for at, _ in rarest:
            spans.update(each.between(max(at - _LONGEST_RUN, start), min(at + _LONGEST_RUN, end)))
        matches += (_Match(left, right, concept, each.weight) for left, right in spans)
    matches.sort()

    def run_from(index: int) -> list[_Match]:
        first, *following = matches[index : index + _MOST_IN_A_RUN]
        by_concept = {first.concept: first}
        for match in following:
            if match.end > first.start + _LONGEST_RUN:
                break
            by_concept.setdefault(match.concept, match)
        return list(by_concept.values())

    runs = map(run_from, range(len(matches)))
    return max(runs, key=lambda run: sum(match.weight for match in run), default=[])


def _snippet(
    text: str, start: int, end: int, run: list[_Match], language: str, intent: QueryIntent
) -> tuple[str, tuple[_Span, ...]]:
    """One line around the run, or else from `start`, and the matches in that line."""
    at = run[0].start if run else start
    run_length = max((match.end for match in run), default=at) - at
    left = _next_space(text, at - _SNIPPET_LENGTH) if at - _SNIPPET_LENGTH > start else start
    right = min(_next_space(text, at + 2 * _SNIPPET_LENGTH), end)
    before = _one_line(text[left:at]).lstrip()
    line = (before + _one_line(text[at:right])).strip()
    begin, stop = _window(line, len(before), min(len(before) + run_length, len(line)))
    prefix = "… " if begin or left > start else ""
    suffix = " …" if stop < len(line) or right < end else ""
    shift = len(prefix) - begin
    highlights = tuple(
        (max(first, begin) + shift, min(last, stop) + shift)
        for first, last in marks(line, language, intent)
        if first < stop and last > begin
    )
    return prefix + line[begin:stop] + suffix, highlights


def _window(line: str, first: int, last: int) -> _Span:
    """A snippet's length of the line around `first` to `last`, cut at spaces if some are near."""
    lead = max(0, min(_LEAD, (_SNIPPET_LENGTH - (last - first)) // 2))
    start = max(0, min(first - lead, len(line) - _SNIPPET_LENGTH))
    end = min(len(line), start + _SNIPPET_LENGTH)
    if start and (space := line.find(" ", start - 1, min(first, start + _LEAD))) >= 0:
        start = space + 1
    if end < len(line) and (space := line.rfind(" ", max(last, end - _LEAD), end + 1)) > 0:
        end = space
    return start, end


def _next_space(text: str, offset: int) -> int:
    space = _SPACE.search(text, offset, offset + _LEAD)
    return space.start() if space else offset


def _one_line(text: str) -> str:
    return unicodedata.normalize("NFC", _BLANK.sub(" ", text))


def _body_start(text: str, section: Heading) -> int:
    if not section.level:
        return section.offset
    line_end = text.find("\n", section.offset)
    return len(text) if line_end < 0 else line_end + 1


def _names_subject(content: Content, language: str, intent: QueryIntent) -> bool:
    """Whether the title has all that the query asks for."""
    chief = tuple(concept for concept in intent.concepts if not concept.is_minor)
    met = _SearchedText(content.title, language).mentions(
        replace(intent, concepts=chief, compounds=())
    )
    return bool(chief) and len(met) == len(chief)


def _sections(content: Content, text: str) -> list[Heading]:
    """A short line with an anchor, such as a function's in a reference, starts one too."""
    entries = (
        Heading(offset, _ENTRY, name)
        for offset, name in content.anchors
        if text.find("\n", offset, offset + _SNIPPET_LENGTH) >= 0
    )
    by_offset = {each.offset: each for each in (Heading(0, 0, None), *entries, *content.outline)}
    return sorted(each for each in by_offset.values() if each.offset < len(text))


def _anchor(content: Content, offset: int) -> str | None:
    """The nearest anchor at or before the offset."""
    headings = ((each.offset, each.anchor) for each in content.outline if each.anchor)
    before = [place for place in (*headings, *content.anchors) if place[0] <= offset]
    _, name = max(before, default=(0, None))
    return name


def _best_section(text: str, outline: list[Heading], mentions: list[_Mentions]) -> int:
    """The best section's number. Rare concepts count most, repeats ever less, a heading extra."""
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


class _SearchedText:
    """A text in which the query's concepts are looked for."""

    def __init__(self, text: str, language: str, most: int = _MOST_MENTIONS) -> None:
        self._text, self._language, self._most = text, language, most
        self._shadow = word_locator.shadow(text)

    @cached_property
    def _numbers(self) -> list[tuple[str, int, int]]:
        return list(hidden_words.grouped_numbers(self._text))

    def mentions(self, intent: QueryIntent) -> list[_Mentions]:
        found = []
        commonest = max((concept.pages for concept in intent.concepts), default=1)
        for concept in intent.concepts:
            if concept.prefix is not None:
                spans = self._starting_with(concept.prefix)
            else:
                spans = [span for wording in concept.wordings for span in self._wording(wording)]
            if part := concept.parts.get(self._language):
                spans += self._containing(part)
            weight = 1 + math.log(commonest / concept.pages) / 2
            found.append(_Mentions(sorted(dict.fromkeys(spans)), weight))
        found += (_Mentions(self._phrase(words), len(words)) for words in intent.compounds)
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
            for start, end in self._proposed(word_locator.starting_with(prefix))
            if analysis.normalize(self._text[start:end]).startswith(prefix)
        ]

    def _containing(self, part: str) -> list[_Span]:
        return [
            (start, end)
            for start, end in self._proposed(word_locator.containing(part, analysis.MAX_WORD))
            if part in analysis.normalize(self._text[start:end])
        ]

    def _forms(self, word: Word) -> list[_Span]:
        stem = word.stems.get(self._language)
        if stem is None and word.stems:
            return []  # It is a stop word here.
        if word.text.isdigit() and len(word.text) >= _LEAST_GROUPED:
            grouped = [(at, end) for digits, at, end in self._numbers if digits == word.text]
            return self._phrase((word.text,)) + grouped
        if stem is None or word.text.endswith(("+", "#")):
            return self._phrase((word.text,))
        if self._language in languages.WITH_PREFIXES:
            # A prefix may change the stem's first letter, as `menulis` does that of `tulis`.
            spans = self._proposed(word_locator.containing(stem[1:] or stem, _LONGEST_PREFIX))
        else:
            prefix = _start_of_forms(word.text, stem)
            spans = self._proposed(word_locator.starting_with(prefix))
            spans += map(re.Match.span, islice(_hump(prefix).finditer(self._text), self._most))
        text, language = self._text, self._language
        return [
            (start, start + length)
            for start, end in spans
            if (length := _form_length(text[start:end], word.text, stem, language))
        ]

    def _phrase(self, words: tuple[str, ...]) -> list[_Span]:
        found = []
        for start, end in self._proposed(word_locator.phrase(words)):
            # Neither the signs of `c++` nor a last letter's accents are in the shadow.
            tail = _UNSHADED.match(self._text, end)
            if length := _length_of(words, self._text[start : tail.end() if tail else end]):
                found.append((start, start + length))
        return found


@lru_cache(maxsize=256)
def _start_of_forms(word: str, stem: str) -> str:
    # A stem's last letter may be the stemmer's own, as in `librari` and `cheval`.
    shared = commonprefix([word, stem])  # noqa: RUF071  (these are no paths)
    return shared[: max(len(shared) - 1, _LEAST_PREFIX)] or word


@lru_cache(maxsize=256)
def _hump(prefix: str) -> re.Pattern[str]:
    """Finds the parts of camelCase names, other than their first, that may start so."""
    first, rest = map(re.escape, (prefix[0].upper(), prefix[1:]))
    return re.compile(rf"{first}(?<=[^\W_].)(?:{rest}[a-z]*|{rest.upper()}[A-Z]*(?![a-z]))")


@lru_cache(maxsize=4096)
def _form_length(written: str, word: str, stem: str, language: str) -> int:
    """The length of the text or of its first camelCase part if that is a form of the word, or 0."""
    candidates = (written, hidden_words.humps(written)[0])
    return next((len(each) for each in candidates if _is_form(each, word, stem, language)), 0)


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
