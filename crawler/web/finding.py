"""Searching with filters, a page's indexed text, and marking a query's words."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from fastapi import HTTPException

from crawler.web.parameters import stored_url
from crawler.web.source import Source
from indexer_hooks import analysis, query
from indexer_hooks.search import SearchResult
from webbase import dashboard, indexes, texts

PART_LENGTH = 100_000
_NOT_IN_A_FILTER = re.compile(r"""[^\w.:/*+\[\]-]""")

Pieces = list[tuple[str, bool]]
"""A text in pieces, each marked or not. Templates escape them, so no markup is built here."""


def search(
    source: Source, words: str, site: str, kind: str, limit: int, offset: int
) -> SearchResult:
    parsed = query.parse(words)
    text, filters = parsed.text, {"site": site.strip(), "type": kind.strip()}
    # Filters go first, since a quote that is left open would swallow them.
    prefix = "".join(
        f"{name}:{_NOT_IN_A_FILTER.sub('_', value)} " for name, value in filters.items() if value
    )
    if prefix and parsed.clauses:
        start, end = parsed.clauses[0][0].span
        # A query's first OR is a word, and must not become an alternative to the filter.
        if text[start:end] == "OR":
            text = f"{text[:start]}or{text[end:]}"
    result = source.searcher.search(prefix + text, limit, offset)
    if result.suggestion:
        result = replace(result, suggestion=result.suggestion.removeprefix(prefix))
    if source.offer.search_only:
        # An index that lags still holds pages that have left.
        kept = source.db.read(indexes.revisions_of, [hit.url for hit in result.hits])
        hits = [hit for hit in result.hits if hit.url in kept]
        result = replace(result, hits=hits, total=result.total - len(result.hits) + len(hits))
    return result


@dataclass(frozen=True)
class IndexedText:
    url: str
    title: str
    content_type: str
    at: datetime
    text: str
    part: int
    parts: int


def indexed_text(source: Source, address: str, part: int) -> IndexedText:
    url = stored_url(address)
    # The same words whatever the cause, which is not the public's business.
    if (row := source.db.read(dashboard.indexed_text, url)) is None:
        raise HTTPException(404, "this page is not in the index")
    whole = texts.content(row)
    parts = max(1, -(-len(whole) // PART_LENGTH))
    if part > parts:
        raise HTTPException(404, f"this text ends with part {parts}")
    text = whole[_break(whole, (part - 1) * PART_LENGTH) : _break(whole, part * PART_LENGTH)]
    return IndexedText(url, row.title, row.content_type, row.at, text, part, parts)


def _break(text: str, offset: int) -> int:
    """The start of a line near the offset, if there is one."""
    if not 0 < offset < len(text):
        return offset
    return text.rfind("\n", offset - 2000, offset) + 1 or offset


def cut(text: str, spans: Iterable[tuple[int, int]]) -> Pieces:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            pieces += [(text[done:start], False), (text[start:end], True)]
            done = end
    return [piece for piece in (*pieces, (text[done:], False)) if piece[0]]


def marked(text: str, parsed: query.Query) -> Pieces:
    """The text with the words and phrases that the query looks for marked."""
    phrases: dict[str, set[tuple[str, ...]]] = {}
    for term in parsed.sought:
        phrases.setdefault(term.words[0], set()).add(term.words)
    text = unicodedata.normalize("NFC", text)
    located = list(analysis.locate(text)) if phrases else []
    words = tuple(word for word, _, _ in located)
    spans = (
        (start, located[index + len(phrase) - 1][2])
        for index, (word, start, _) in enumerate(located)
        for phrase in phrases.get(word, ())
        if words[index : index + len(phrase)] == phrase
    )
    return cut(text, spans)
