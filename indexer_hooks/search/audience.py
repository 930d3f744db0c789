"""What one search may see: the pages within its filters, less those kept from the public."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from indexer_hooks.engines.base import Engine
from indexer_hooks.engines.fields import WITHHELD_LABEL
from indexer_hooks.engines.query_plan import AllOf, Labels, Pages, plan, restricted
from indexer_hooks.feed import sync
from indexer_hooks.hook import Document
from indexer_hooks.search.query import Query
from webbase.db.transaction import Tx, chunks
from webbase.records import Index, Withheld
from webbase.registry import indexes
from webbase.registry.indexes import Entry


@dataclass(frozen=True)
class Audience:
    filters: Query
    is_public: bool

    def admits(self, entry: Entry) -> bool:
        """As the base has the page now."""
        if self.is_public and entry.withheld == Withheld.EVERYTHING:
            return False
        return not self.filters.clauses or self.filters.admits(sync.document(entry))

    def lost(self, tx: Tx, index: Index) -> list[str]:
        """The URLs that it must not see, though an index that lags may not know that yet."""
        if not (self.is_public or self.filters.clauses):
            return []
        rows = indexes.unheard(tx, index, only_hidden=not self.filters.clauses)
        return [row.url for row in rows if self._has_lost(row)]

    def _has_lost(self, row: Any) -> bool:
        if not row.is_indexed or (self.is_public and row.is_withheld):
            return True
        labelled = Document(
            url=row.url,
            revision=0,
            title="",
            text="",
            content_type=row.content_type or "",
            tags=tuple(row.tags.splitlines()),
            changed_at=datetime.min,
            language=json.loads(row.metadata or "{}").get("language"),
        )
        return not self.filters.admits(labelled)

    def scope(self, engine: Engine, lost: list[str]) -> AllOf | None:
        """The pages of the index that it sees. None stands for all."""
        if not (self.is_public or self.filters.clauses):
            return None
        scope = plan(self.filters)
        if self.is_public:
            scope = AllOf(scope.required, (*scope.excluded, Labels((WITHHELD_LABEL,))))
        # A search asks the engine many times, and most of the lost were never in its scope.
        stale = tuple(
            url
            for chunk in chunks(lost, 1000)
            for url, _ in engine.rank(restricted(Pages(tuple(chunk)), scope), len(chunk), 0).hits
        )
        return AllOf(scope.required, (*scope.excluded, Pages(stale))) if stale else scope
