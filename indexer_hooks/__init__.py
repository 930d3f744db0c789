"""The index, and the hooks that feed it or anything else with the base's pages."""

from indexer_hooks.hook import Document, Hook, Section

__all__ = ["Document", "Hook", "Section"]
