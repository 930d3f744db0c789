"""Cutting a page into the passages that each get a vector."""

import hashlib
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from indexer_hooks.hook import Document
from indexer_hooks.text.list_pages import is_listing

_WORDS = 100
_FEWEST_WORDS = 30
"""A shorter section shares its passage with the next."""
_MOST_PASSAGES = 1000
# Where a script has no spaces, a run of letters counts as several words.
_WORD = re.compile(r"[^\s\u0e00-\ud7ff]{1,40}|\S{1,2}")


class Passage(NamedTuple):
    """About a hundred words of a page."""

    offset: int
    """Where it starts in the page's text."""
    text: str
    """Its words, after the page's title and the heading that they stand under."""


def passages(page: Document) -> dict[int, Passage]:
    """A page's passages, by digest. A list has only its first, as the rest is about other pages."""
    starts = islice(_starts(page), 2 if is_listing(page) else _MOST_PASSAGES + 1)
    found: dict[int, Passage] = {}
    for (start, heading), (end, _) in pairwise(starts):
        text = f"{page.title}\n{heading}\n{page.text[start:end].strip()}"
        digest = int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])
        found.setdefault(digest, Passage(start, text))
    return found


def _starts(page: Document) -> Iterator[tuple[int, str]]:
    """Each passage's offset and the heading above it, and then the end of the text.

    Passages start at headings and lines where they can, so that an edit changes few of them.
    """
    headings, heading, words = set(page.headings), "", 0
    yield 0, ""
    for line in re.finditer(".+", page.text):
        is_heading = line[0] in headings
        for place, word in enumerate(_WORD.finditer(line[0])):
            most = _WORDS * 1.3 if place else _FEWEST_WORDS if is_heading else _WORDS * 0.8
            if words >= most:
                yield line.start() + word.start(), "" if is_heading else heading
                words = 0
            words += 1
        if is_heading:
            heading = line[0]
    yield len(page.text), ""
