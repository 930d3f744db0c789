"""Telling the page that was edited from the lists that quote it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TypeVar

from crawler.reports.differences import Difference

P = TypeVar("P")

_SEPARATOR = re.compile(r" (?:[-–—|·»]|::) ")
_LINES_OF_ENTRY = 6
"""A list quotes a page within so many lines of its name."""
_MOST_EDITS, _LONGEST_NAME = 10, 300


def names_in(line: str) -> set[str]:
    """A title or an entry, and its parts, since one of them may be the site's name or a date."""
    return {line, *_SEPARATOR.split(line)} if len(line) <= _LONGEST_NAME else set()


def names_at_edits(text: str, difference: Difference) -> set[str]:
    """The names that stand in or just above the edits of a page. Its title is the first line."""
    edited = {line.text for line in difference.lines if line.kind == "new"}
    lines = text.splitlines()[1:]
    places = [at for at, line in enumerate(lines) if line in edited][:_MOST_EDITS]
    near = (line for at in places for line in lines[max(at - _LINES_OF_ENTRY, 0) : at + 1])
    return {name for line in near for name in names_in(line)}


def quoting(pages: Mapping[P, tuple[str, set[str]]]) -> Iterator[P]:
    """Of pages with their titles and names at edits, those that quote another.

    A post may name its category in return, but the post is named more often.
    """
    shared = Counter(name for title, _ in pages.values() for name in names_in(title))
    owners = {name: page for page, (title, _) in pages.items() for name in names_in(title)}
    named = {
        page: {owners[name] for name in names if shared[name] == 1} - {page}
        for page, (_, names) in pages.items()
    }
    times_named = Counter(other for others in named.values() for other in others)
    for page, others in named.items():
        if any(times_named[other] > times_named[page] for other in others):
            yield page
