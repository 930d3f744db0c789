"""Whoosh as an engine."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from whoosh.index import TOC

from indexer_hooks.engines.base import Matches, TooMuchWork
from indexer_hooks.engines.folder_engine import FolderEngine
from indexer_hooks.engines.query_plan import Node
from indexer_hooks.engines.whoosh.checksummed_storage import NAME, Storage, schema
from indexer_hooks.engines.whoosh.snapshot import Snapshot
from indexer_hooks.engines.whoosh.writer import WhooshWriter
from indexer_hooks.index_size_options import Tuning

RATION = 2_000_000
"""The postings that a rationed search may read, which is about a second's work."""


class WhooshEngine(FolderEngine):
    """An index in Whoosh's files. A `WhooshWriter` changes it, and a `Snapshot` searches it."""

    def __init__(self, location: Path, tuning: Tuning, *, create: bool) -> None:
        super().__init__(location, create=create)
        self._storage = Storage(self._location)
        self._tuning = tuning
        self._snapshot: Snapshot | None = None
        self._allowance = math.inf
        with self._named_errors():
            if create:
                TOC.create(self._storage, schema(), NAME)
            self._storage.check_all(contents=False)

    def _begin(self) -> WhooshWriter:
        return WhooshWriter(self._storage, self._tuning)

    def _open(self) -> Snapshot:
        return self._storage.at_latest(lambda: Snapshot(self._storage))

    def _latest(self) -> Snapshot:
        stamp = self._storage.at_latest(self._storage.stamp)
        if self._snapshot is None or self._snapshot.stamp != stamp:
            self._release()
            self._snapshot = self._open()
        return self._snapshot

    def _revisions(self) -> Iterator[tuple[str, int]]:
        with closing(self._open()) as snapshot:
            yield from snapshot.revisions()

    def _verify(self) -> None:
        self._storage.check_all(contents=True)
        self._open().close()

    def ration(self, is_rationed: bool) -> None:
        self._allowance = RATION if is_rationed else math.inf

    def _afforded(self, nodes: Sequence[Node]) -> Snapshot:
        """The latest snapshot, if the ration covers what these nodes will cost to evaluate."""
        snapshot = self._latest()
        if self._allowance < math.inf:
            self._allowance -= sum(map(snapshot.cost, nodes))
            if self._allowance < 0:
                raise TooMuchWork
        return snapshot

    def _search(self, node: Node, limit: int, offset: int) -> Matches:
        return self._afforded([node]).search(node, limit, offset)

    def _count(self, nodes: Sequence[Node]) -> list[int]:
        return list(map(self._afforded(nodes).count, nodes))

    def _vocabulary(self, field: str, prefix: str) -> dict[str, int]:
        return self._latest().vocabulary(field, prefix)

    def _neighbours(self, word: str) -> Iterator[str]:
        return self._latest().words(word[0])

    def _release(self) -> None:
        snapshot, self._snapshot = self._snapshot, None
        if snapshot is not None:
            snapshot.close()
