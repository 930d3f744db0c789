"""URLs without end: which further pages of a calendar, or of filters that combine, to leave out.

URLs that differ only in numbers, in their query or in filters have one *pattern*. Its pages are
judged in the order of level and URL, so the result does not depend on the order of the requests.
The patterns of one family are judged together: see `interlinked_patterns.py`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple, Self
from urllib.parse import unquote

from crawler.policy.traps import filters, tokens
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


class Target(NamedTuple):
    """A page of another pattern that lies deeper than the page which links to it."""

    url: str
    may_be_a_page: bool = True
    """False once it has turned out to be missing, unwanted or a duplicate."""
    is_of_the_family: bool = False
    text: str | None = None
    """None unless it has loaded. It is needed only within the family, or if the URL has a query."""


class Entry(NamedTuple):
    """A URL of a family of patterns, and what is known of its page."""

    url_id: int
    url: str
    parent_id: int | None
    text: str | None
    """None unless it has loaded."""
    further_ids: Collection[int]
    """The deeper URLs of its family that it links to."""
    targets: Collection[Target]
    is_filtered: bool = False
    """Whether its path adds only a filter to its parent's."""


def pattern_of(url: str, known_filters: Iterable[str] = ()) -> str:
    """What a URL shares with others of its kind, with `*` for the rest.

    A URL alone does not show that it is among filters, so those patterns must be given, sorted.
    """
    origin, path = urls.origin(url), urls.split(url)[2].partition("?")[0]
    if _DATE.search(unquote(urls.split(url)[2])):
        # The months, weeks and days of a calendar link to each other, and so end together.
        return f"{origin}/*DATE*"
    for pattern in known_filters:
        if url.startswith(pattern.removesuffix(filters.SUFFIX)):
            return pattern
    return origin + _with_gaps(path) + ("?*" if "?" in url else "")


def _with_gaps(path: str) -> str:
    """The path with `*` for each number, and for each name that looks random."""
    return _NUMBER.sub("*", tokens.without_random_names(path))


class _UrlForm(NamedTuple):
    """Tells apart the kinds of page within a pattern, such as those that one script serves."""

    path: str
    parameters: frozenset[str]

    @classmethod
    def of(cls, entry: Entry) -> Self:
        path, _, query = urls.split(entry.url)[2].partition("?")
        names = (parameter.partition("=")[0] for parameter in re.split("[&;]", query))
        return cls("*" if entry.is_filtered else _with_gaps(path), frozenset(names))


class _SeenTexts:
    """What some texts have said so far."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._pairs: set[tuple[str, str]] = set()

    def add(self, text: str) -> bool:
        """Whether a text brings something new. Another date or number alone is nothing new."""
        if len(self._pairs) > _MOST_REMEMBERED:
            self._words, self._pairs = set(), set()
        lines = _YEAR.sub("0", text[:_LONGEST_TEXT].lower()).splitlines()
        split = [_WORD.findall(line) for line in lines]
        words = {word for line in split for word in line if not word[0].isdigit()} - self._words
        pairs = {pair for line in split for pair in pairwise(line)} - self._pairs
        self._words |= words
        self._pairs |= pairs
        return bool(words) or len(pairs) >= _FEWEST_PAIRS


class _Seen:
    """What the pages of a pattern have said, and led to, so far."""

    def __init__(self) -> None:
        self._texts, self._texts_of_targets = _SeenTexts(), _SeenTexts()
        self._targets: set[str] = set()
        self._words_in_targets: set[str] = set()

    def add(self, text: str, targets: Iterable[Target]) -> bool:
        """Whether a page brings new text, or leads to a further page."""
        fresh = sorted(target for target in targets if target.url not in self._targets)
        further = [target for target in fresh if self._is_further_page(target)]
        self._targets.update(target.url for target in fresh)
        self._words_in_targets.update(*(_words_in(target.url) for target in fresh))
        return self._texts.add(text) or bool(further)

    def _is_further_page(self, target: Target) -> bool:
        if target.text is not None and self._texts_of_targets.add(target.text):
            return True
        if target.is_of_the_family or not target.may_be_a_page:
            return False
        # Each choice of filters may have its own export, whose query only repeats that choice.
        return "?" not in target.url or not _words_in(target.url) <= self._words_in_targets


def _words_in(url: str) -> set[str]:
    return set(_WORD.findall(unquote(url)))


def count_repeats(texts: Iterable[str]) -> int:
    """How many of these texts bring nothing that the earlier ones lack."""
    seen = _SeenTexts()
    return sum(not seen.add(text) for text in texts)


def beyond_the_end(entries: Iterable[Entry]) -> set[int]:
    """The ids of the URLs that come after the family has long stopped bringing anything new.

    `entries` are in the order of level and URL.
    """
    review = _Review()
    for entry in entries:
        review.judge(entry)
    return review.beyond


class _Review:
    """Counts the *barren* pages in a row, which are those that bring nothing new.

    Pages are counted by their form. Those that a barren page leads to are also counted by their
    path alone, since filters combine into many forms. A chain that changes its path at every step,
    as named months do, is counted by its length.
    """

    def __init__(self) -> None:
        self.beyond: set[int] = set()
        self._seen, self._runs = _Seen(), Counter[_UrlForm | str]()
        self._barren: set[int] = set()
        self._paths: dict[int | None, str] = {}
        """By URL id: the path of its form."""
        self._counted_by: dict[int | None, list[_UrlForm | str]] = {}
        """By URL id: the keys of `_runs` under which it counts."""
        self._chains: dict[int | None, int | None] = {}
        """The parent of each barren page that has another path than that parent."""
        self._first_sources: dict[int, int] = {}
        self._paths_with_news = defaultdict[int, set[str]](set)
        """By URL id: the paths of the pages that bring news and link to that URL."""

    def judge(self, entry: Entry) -> None:
        key, form = entry.url_id, _UrlForm.of(entry)
        parent_id = self._parent_of(entry, form)
        counts = self._counted_by[key] = [form, form.path] if parent_id in self._barren else [form]
        self._paths[key] = form.path
        longest_run = max(self._length_of_chain(parent_id), *(self._runs[each] for each in counts))
        if parent_id in self.beyond or (parent_id is not None and longest_run >= PATIENCE):
            self.beyond.add(key)
        elif entry.text is not None:
            for further_id in entry.further_ids:
                self._first_sources.setdefault(further_id, key)
            if self._seen.add(entry.text, entry.targets):
                self._count_news(entry, parent_id)
            else:
                self._count_barren(entry, parent_id)

    def _parent_of(self, entry: Entry, form: _UrlForm) -> int | None:
        """The page of the family that led to an entry. None if the site's own content does."""
        is_in_family = entry.parent_id in self._paths
        if not is_in_family or self._paths_with_news.pop(entry.url_id, set()) - {form.path}:
            return None
        # Which of several pages is stored as its parent depends on the order of the requests.
        return self._first_sources.get(entry.url_id, entry.parent_id)

    def _count_news(self, entry: Entry, parent_id: int | None) -> None:
        for further_id in entry.further_ids:
            self._paths_with_news[further_id].add(self._paths[entry.url_id])
        # A list is worth following for the pages that it leads to.
        self._chains.pop(parent_id, None)
        for each in (*self._counted_by[entry.url_id], *self._counted_by.get(parent_id, ())):
            if self._runs[each] < PATIENCE:
                self._runs[each] = 0

    def _count_barren(self, entry: Entry, parent_id: int | None) -> None:
        self._barren.add(entry.url_id)
        if parent_id is not None and entry.further_ids:
            self._runs.update(self._counted_by[entry.url_id])
            if self._paths[entry.url_id] != self._paths[parent_id]:
                self._chains[entry.url_id] = parent_id

    def _length_of_chain(self, last_id: int | None) -> int:
        length = 0
        while last_id in self._chains:
            length, last_id = length + 1, self._chains[last_id]
        return length
