"""URLs without end: which further pages of a calendar, or of filters that combine, to leave out.

URLs that differ only in numbers, in their query or in filters have one *pattern*. Its pages are
judged in the order of level and URL, so the result does not depend on the order of the requests.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple, Self
from urllib.parse import unquote

from crawler.policy.traps import filters
from webbase import urls

PATIENCE = 30
"""So many pages in a row may lead further and bring nothing new."""
_FEWEST_PAIRS = 10
_MOST_REMEMBERED = 500_000
_LONGEST_TEXT = 50_000
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"[^\W_]+")
_YEAR = re.compile(r"\b[12]\d{3}\b")
_DATE = re.compile(
    r"(?<![\da-z])(?:1[89]|2\d)\d\d(?:(?:[-/._]|-?w|&\w+=)\d\d?|[01]\d(?:[0-3]\d)?)(?!\d)"
    r"|(?<!\d)\d\d?(?:[-/.]|&\w+=)(?:1[89]|2\d)\d\d(?!\d)|\byear=\d",
    re.IGNORECASE,
)


class Entry(NamedTuple):
    """A URL of a pattern, and what is known of its page."""

    url_id: int
    url: str
    parent_id: int | None
    text: str | None
    """None unless it has loaded."""
    leads_further: bool
    """Whether it links to a deeper URL of its pattern."""
    other_pages: frozenset[int]
    """The deeper pages of other patterns that it links to."""
    is_filtered: bool = False
    """Whether its path adds only a filter to its parent's."""


def pattern_of(url: str, known: Collection[str] = ()) -> str:
    """What a URL shares with others of its kind, with `*` for the rest.

    A URL alone does not show that it is among filters, so such a pattern must be `known`.
    """
    origin, path = urls.origin(url), urls.split(url)[2].partition("?")[0]
    if _DATE.search(unquote(urls.split(url)[2])):
        # The months, weeks and days of a calendar link to each other, and so end together.
        return f"{origin}/*DATE*"
    for pattern in sorted(each for each in known if each.endswith(filters.SUFFIX)):
        if url.startswith(pattern.removesuffix(filters.SUFFIX)):
            return pattern
    return origin + _NUMBER.sub("*", path) + ("?*" if "?" in url else "")


class _Form(NamedTuple):
    """Tells apart the kinds of page within a pattern, such as those that one script serves."""

    path: str
    parameters: frozenset[str]

    @classmethod
    def of(cls, entry: Entry) -> Self:
        path, _, query = urls.split(entry.url)[2].partition("?")
        names = (parameter.partition("=")[0] for parameter in re.split("[&;]", query))
        return cls("*" if entry.is_filtered else _NUMBER.sub("*", path), frozenset(names))


class _Seen:
    """What the pages of a pattern have brought so far."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._pairs: set[tuple[str, str]] = set()
        self._pages: set[int] = set()

    def add(self, text: str, other_pages: frozenset[int]) -> bool:
        """Whether a page brings something new. Another date or number alone is nothing new."""
        if len(self._pairs) > _MOST_REMEMBERED:
            self._words, self._pairs = set(), set()
        lines = _YEAR.sub("0", text[:_LONGEST_TEXT].lower()).splitlines()
        split = [_WORD.findall(line) for line in lines]
        words = {word for line in split for word in line if not word[0].isdigit()} - self._words
        pairs = {pair for line in split for pair in pairwise(line)} - self._pairs
        pages = other_pages - self._pages
        self._words |= words
        self._pairs |= pairs
        self._pages |= pages
        return bool(words or pages) or len(pairs) >= _FEWEST_PAIRS


def count_repeats(texts: Iterable[str]) -> int:
    """How many of these texts bring nothing that the earlier ones lack."""
    seen = _Seen()
    return sum(not seen.add(text, frozenset()) for text in texts)


def beyond_the_end(entries: Iterable[Entry]) -> set[int]:
    """The ids of the URLs that come after the pattern has long stopped bringing anything new.

    `entries` are in the order of level and URL. Pages are counted by their form. Those that a page
    with nothing new leads to are also counted by their path alone, since filters combine into
    many forms.
    """
    seen, runs = _Seen(), Counter[_Form | str]()
    counted_by: dict[int | None, list[_Form | str]] = {}
    barren: set[int] = set()
    beyond: set[int] = set()
    for entry in entries:
        form = _Form.of(entry)
        counts = counted_by[entry.url_id] = [form]
        if entry.parent_id in barren:
            counts.append(form.path)
        is_inner = entry.parent_id in counted_by
        if entry.parent_id in beyond or (is_inner and max(runs[key] for key in counts) >= PATIENCE):
            beyond.add(entry.url_id)
        elif entry.text is None:
            continue
        elif seen.add(entry.text, entry.other_pages):
            # A list is worth following for the pages that it leads to.
            for key in (*counts, *counted_by.get(entry.parent_id, ())):
                if runs[key] < PATIENCE:
                    runs[key] = 0
        else:
            barren.add(entry.url_id)
            runs.update(counts if is_inner and entry.leads_further else ())
    return beyond
