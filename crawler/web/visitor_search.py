"""A visitor's search: its filters, the scope that binds it, and the marking of its words."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from fastapi import Request

from crawler.extract.detect.language import primary_tag
from crawler.reports.differences import Piece
from crawler.web.data_source import DataSource
from indexer_hooks import SearchResult

_NOT_IN_A_FILTER = re.compile(r'[\s"“”„«»「」]')
"""What would end a filter's value, and let the rest pass for a query."""
_ACCEPTED = re.compile(r"([^,;]+)(?:;\s*q=([01](?:\.\d*)?))?[^,]*")
_MOST_LANGUAGES = 10


@dataclass(frozen=True)
class SearchRequest:
    """What a visitor entered in the search form."""

    words: str
    site: str = ""
    type: str = ""
    is_exact: bool = False
    languages: tuple[str, ...] = ()
    as_typed: bool = False
    is_brief: bool = False

    @property
    def filters(self) -> str:
        chosen = {"site": self.site.strip(), "type": self.type.strip()}
        return " ".join(
            f"{name}:{_NOT_IN_A_FILTER.sub('_', value)}" for name, value in chosen.items() if value
        )


def preferred_languages(request: Request, lang: str) -> tuple[str, ...]:
    """The primary tags of `lang`, or else of the browser's languages, the best first."""
    entries = _ACCEPTED.findall(lang.strip() or request.headers.get("accept-language", ""))
    weighted = [(primary_tag(tag), float(weight or 1)) for tag, weight in entries[:_MOST_LANGUAGES]]
    weighted.sort(key=lambda entry: -entry[1])
    return tuple(dict.fromkeys(tag for tag, weight in weighted if tag and weight))


def answer(
    source: DataSource, question: SearchRequest, limit: int, offset: int = 0
) -> SearchResult:
    # The filters stay out of the visitor's text, where an OR or an open quote would undo them.
    scope = f"{question.filters} {source.options.scope}".strip()
    words = question.words if question.words.strip() else question.filters
    public = source.options.is_public
    if question.is_exact:
        return source.searcher.search(words, limit, offset, scope=scope, public=public)
    return source.searcher.find(
        words,
        limit,
        offset,
        scope=scope,
        public=public,
        preferred=question.languages,
        as_typed=question.as_typed,
        brief=question.is_brief,
    )


def counted_answer(
    source: DataSource, question: SearchRequest, limit: int, offset: int
) -> SearchResult:
    """Answer, and count the query, unless it is half typed or asks for a later page of hits."""
    result = answer(source, question, limit, offset)
    if source.options.search_log and not offset and not question.is_brief:
        source.options.search_log.count(question.words, result.total)
    return result


def pieces(text: str, spans: Iterable[tuple[int, int]]) -> list[Piece]:
    """Cut a text into plain and marked pieces, at spans that are in order and do not overlap."""
    # Templates escape the pieces, so no markup is built here.
    found, done = [], 0
    for start, end in spans:
        found += [Piece(text[done:start], False), Piece(text[start:end], True)]
        done = end
    return [*found, Piece(text[done:], False)]
