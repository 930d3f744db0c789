"""Searching: the engine finds the URLs, and the base supplies their titles and texts."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from indexer_hooks import query, snippets, sync
from indexer_hooks.catalog import engine_of, named_failures
from indexer_hooks.engines.base import Engine, IndexUnreadable
from webbase import WebbaseError, indexes
from webbase.base import Base

T = TypeVar("T")


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    snippet: str
    score: float
    highlights: tuple[tuple[int, int], ...] = ()
    """Where in the snippet the query's words start and end."""
    content_type: str = ""
    changed_at: datetime | None = None


@dataclass(frozen=True)
class SearchResult:
    total: int
    hits: list[Hit]
    suggestion: str | None = None
    """A respelling of the query that has hits, if this one has none."""

    def as_json(self) -> dict[str, object]:
        names = ("url", "title", "snippet", "score")
        hits = [{name: getattr(hit, name) for name in names} for hit in self.hits]
        suggestion = {"suggestion": self.suggestion} if self.suggestion else {}
        return {"total": self.total, "hits": hits, **suggestion}


class Searcher:
    """Keeps the live index open, and follows a rebuild's swap. Threads may share it."""

    def __init__(self, base: Base) -> None:
        self._base, self._mutex = base, threading.Lock()
        self._open: tuple[int, Engine] | None = None

    def search(self, text: str, limit: int = 10, offset: int = 0) -> SearchResult:
        parsed = query.parse(text)
        matches = self._ask(lambda engine: engine.search(parsed, limit, offset))
        entries = self._base.db.read(indexes.entries_of, [url for url, _ in matches.hits])
        hits = []
        for url, score in matches.hits:
            # A takedown erases the text, and counts before the index has heard of it.
            if (entry := entries.get(url)) and entry.packed is not None:
                cut = snippets.snippet(sync.document(entry).text, parsed)
                hit = Hit(
                    url, entry.title, cut.text, score, cut.highlights, entry.content_type, entry.at
                )
                hits.append(hit)
        suggestion = None
        if not matches.total and not self._base.db.read(indexes.lags):
            suggestion = self._ask(lambda engine: engine.suggest(parsed))
        return SearchResult(matches.total - len(matches.hits) + len(hits), hits, suggestion)

    def _ask(self, question: Callable[[Engine], T]) -> T:
        with self._mutex:
            while index := self._base.db.read(indexes.of_kind, "engine"):
                try:
                    with named_failures(index):
                        if self._open is None or self._open[0] != index.id:
                            self._let_go()
                            self._open = (index.id, engine_of(self._base, index))
                        return question(self._open[1])
                except IndexUnreadable:
                    self._let_go()
                    now = self._base.db.read(indexes.of_kind, "engine")
                    if now is not None and now.id == index.id:
                        raise
        raise WebbaseError("the base has no index; crawler -rebuild -index whoosh makes one")

    def close(self) -> None:
        """Does not wait for a search under way, whose server may never answer."""
        if self._mutex.acquire(blocking=False):
            try:
                self._let_go()
            finally:
                self._mutex.release()

    def _let_go(self) -> None:
        if self._open is not None:
            engine, self._open = self._open[1], None
            engine.close()
