"""The index, and the hooks that feed it or anything else with the base's pages."""

from indexer_hooks.hook import Document, Hook, Section
from indexer_hooks.search.results import Hit, SearchResult

__all__ = ["Document", "Hit", "Hook", "SearchResult", "Section"]
