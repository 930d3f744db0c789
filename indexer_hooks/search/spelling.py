"""Did you mean: a query with its unknown words replaced by near ones that pages have."""

import unicodedata
from collections.abc import Callable, Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

from indexer_hooks.search.query import MAX_LENGTH, Query, parse
from indexer_hooks.text import analysis

_MOST_CORRECTIONS = 4
_MOST_CANDIDATES = 30

Count = Callable[[Query], int]
Neighbours = Callable[[str], Iterable[str]]


def suggest(query: Query, count: Count, neighbours: Neighbours) -> str | None:
    """A respelling of the query that has hits, if there is one.

    An engine's word list outlives deleted pages, so `neighbours` only proposes. A word is known
    when `count` finds a page with it.
    """
    sought = dict.fromkeys(word for term in query.sought for word in term.words)
    corrections: dict[str, str] = {}
    unknown = [word for word in sought if is_spellable(word) and not count(parse(word))]
    if len(unknown) > _MOST_CORRECTIONS:
        return None
    for word in unknown:
        if nearest := _nearest(word, count, neighbours):
            corrections[word] = nearest
    if not corrections:
        return None
    text = _respell(query, corrections)
    return text if len(text) <= MAX_LENGTH and count(parse(text)) else None


def is_spellable(word: str) -> bool:
    return 3 <= len(word) <= 40 and not word.isdigit() and not analysis.is_unspaced(word)


def near(word: str, candidates: Iterable[str], most_edits: int) -> dict[int, list[str]]:
    """The candidates that are one edit away, and those that are two."""
    found = process.extract(
        word,
        sorted(set(candidates)),
        scorer=OSA.distance,
        score_cutoff=most_edits,
        limit=_MOST_CANDIDATES,
    )
    return {n: [other for other, edits, _ in found if edits == n] for n in (1, 2)}


def _nearest(word: str, count: Count, neighbours: Neighbours) -> str | None:
    """The word with the fewest edits, and of those the one on the most pages."""
    for others in near(word, neighbours(word), 1 if len(word) < 6 else 2).values():
        pages = {other: count(parse(other)) for other in others}
        if any(pages.values()):
            return max(pages, key=pages.__getitem__)
    return None


def _respell(query: Query, corrections: dict[str, str]) -> str:
    text = query.text
    for term in reversed(query.sought):
        offset, stop = term.span
        for word, start, end in reversed(list(analysis.locate(query.text[offset:stop]))):
            if word in corrections:
                text = text[: offset + start] + corrections[word] + text[offset + end :]
    return unicodedata.normalize("NFC", text)
