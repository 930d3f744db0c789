"""A visitor's search: its filters, the scope that binds it, and the marking of its words."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from crawler.reports.differences import Piece
from crawler.web.data_source import DataSource
from indexer_hooks import SearchResult

_NOT_IN_A_FILTER = re.compile(r'[\s"“”„«»「」]')
"""What would end a filter's value, and let the rest pass for a query."""


@dataclass(frozen=True)
class SearchRequest:
    """What a visitor entered in the search form."""

    words: str
    site: str = ""
    type: str = ""
    is_exact: bool = False

    @property
    def filters(self) -> str:
        chosen = {"site": self.site.strip(), "type": self.type.strip()}
        return " ".join(
            f"{name}:{_NOT_IN_A_FILTER.sub('_', value)}" for name, value in chosen.items() if value
        )


def answer(
    source: DataSource, question: SearchRequest, limit: int, offset: int = 0
) -> SearchResult:
    ask = source.searcher.search if question.is_exact else source.searcher.find
    # The filters stay out of the visitor's text, where an OR or an open quote would undo them.
    scope = f"{question.filters} {source.options.scope}".strip()
    words = question.words if question.words.strip() else question.filters
    return ask(words, limit, offset, scope=scope, public=source.options.is_public)


def pieces(text: str, spans: Iterable[tuple[int, int]]) -> list[Piece]:
    """The spans are in order and apart. Templates escape the pieces: no markup is built here."""
    found, done = [], 0
    for start, end in spans:
        found += [Piece(text[done:start], False), Piece(text[start:end], True)]
        done = end
    return [*found, Piece(text[done:], False)]
