"""What a search returns."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from indexer_hooks.search.query_types import QueryIntent
    from webbase.page_content import Content

_EXACT_KEYS = ("url", "title", "snippet", "score")


@dataclass(frozen=True)
class Hit:
    """One page that a search found, with the passage that shows why."""

    url: str
    title: str
    snippet: str
    score: float
    highlights: tuple[tuple[int, int], ...] = ()
    """Where in the snippet the query's words start and end, in code points."""
    content_type: str = ""
    changed_at: datetime | None = None
    link: str = ""
    """The URL, and in `find` the anchor of the section that the snippet comes from."""
    section: str | None = None
    """That section's heading."""
    language: str | None = None
    variants: tuple[str, ...] = ()
    """In `find`, the URLs of the page's other versions, translations and formats."""


@dataclass(frozen=True)
class SearchResult:
    """One page of hits, and the number of them all."""

    total: int
    hits: list[Hit]
    suggestion: str | None = None
    """Only in `search`: a respelling of the query that has hits, if this one has none."""
    searched_for: str | None = None
    """Only in `find`: the query, with unknown words completed, split, joined or respelled."""
    _intent: "QueryIntent | None" = field(default=None, repr=False, compare=False)

    def marks(self, text: str, language: str | None = None) -> list[tuple[int, int]]:
        """Where any text has what was searched for: starts and ends, in order and apart."""
        from indexer_hooks.search.passages import marks

        return marks(text, language, self._intent) if self._intent else []

    def offset_of_passage(self, content: "Content") -> int | None:
        """Where the passage that a hit on this page shows stands in the page's text."""
        from indexer_hooks.search.passages import best_passage

        return best_passage(content, self._intent).offset if self._intent else None

    def as_json(self) -> dict[str, object]:
        if self.searched_for is not None:
            hits = [asdict(hit) for hit in self.hits]
            return {"total": self.total, "hits": hits, "searched_for": self.searched_for}
        hits = [{name: getattr(hit, name) for name in _EXACT_KEYS} for hit in self.hits]
        suggestion = {"suggestion": self.suggestion} if self.suggestion else {}
        return {"total": self.total, "hits": hits, **suggestion}
