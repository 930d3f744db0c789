"""Keeping the vectors in step with the base.

The cursor feeds `PassageHook`, which lists and erases passages. That is quick and needs no model,
so it is done whenever the index is fed. `embed` does the slow part afterwards.
"""

from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from time import monotonic

import numpy as np

from indexer_hooks.engines.base import IndexUnreadable
from indexer_hooks.feed import sync
from indexer_hooks.hook import Document, Hook
from indexer_hooks.meaning import model
from indexer_hooks.meaning.model import Model, NoModel, Vector
from indexer_hooks.meaning.passages import passages
from indexer_hooks.meaning.store import Record, Store
from indexer_hooks.text import languages
from webbase.base import Base
from webbase.pages import links
from webbase.records import Index
from webbase.registry import indexes

_SAVE_SECONDS = 10


class PassageHook(Hook):
    """Lists the passages of each page in the store."""

    def __init__(self, base: Base, folder: Path) -> None:
        self._base, self._folder = base, folder
        self._uncommitted: dict[str, list[Record]] = {}

    def put(self, document: Document) -> None:
        self._uncommitted[document.url] = [
            Record(revision=document.revision, digest=digest, offset=passage.offset)
            for digest, passage in passages(document).items()
        ]

    def delete(self, url: str) -> None:
        self._uncommitted[url] = []

    def commit(self) -> None:
        pages = {
            url_id: [record._replace(url_id=url_id) for record in self._uncommitted[url]]
            for url, url_id in self._base.db.read(links.find, list(self._uncommitted)).items()
        }
        Store(self._folder).replace(pages)
        self._uncommitted.clear()

    def revisions(self) -> Iterator[tuple[str, int]]:
        """Raises `IndexUnreadable` if the vectors or the copy of the model are damaged."""
        store = Store(self._folder)
        store.verify()
        if model.is_in(self._folder):
            try:
                Model(self._folder)
            except NoModel as error:
                raise IndexUnreadable("the copy of the model is damaged") from error
        used = store.records[store.records["url_id"] != 0]
        held = np.unique(used[["url_id", "revision"]]).tolist()
        names = self._base.db.read(links.names, {url_id for url_id, _ in held})
        if any(url_id not in names for url_id, _ in held):
            raise IndexUnreadable("the vectors are of pages that the base never had")
        return ((names[url_id], revision) for url_id, revision in held)


def embed(
    base: Base, index: Index, folder: Path, deadline: float, show: Callable[[int, int], None]
) -> int:
    """Make the vectors that are missing, until the deadline. Returns how many are left."""
    store = Store(folder)
    pending = store.pending()
    if monotonic() >= deadline or (model.is_in(folder) and not pending):
        return len(pending)
    embedder = Model(folder, threads=0) if model.is_in(folder) else model.fetch(index.name, folder)
    made: list[tuple[int, Record, Vector | None]] = []

    def save() -> None:
        with sync.holding(base, index) as current:
            if current is not None:
                # The lock is not held while the model runs, so a page may have been erased since.
                latest = Store(folder)
                vectors = {row: vector for row, was, vector in made if latest.record(row) == was}
                latest.fill(vectors, embedder.dimensions)
        made.clear()

    done, saved_at = 0, monotonic()
    for done, each in enumerate(_vectors(base, store, pending, embedder), 1):
        made.append(each)
        show(done, len(pending))
        if monotonic() >= deadline:
            break
        if monotonic() - saved_at > _SAVE_SECONDS:
            save()
            saved_at = monotonic()
    save()
    return len(pending) - done if monotonic() >= deadline else 0


def _vectors(
    base: Base, store: Store, rows: list[int], embedder: Model
) -> Iterator[tuple[int, Record, Vector | None]]:
    """Each row, its record and its vector, which is None in a language unknown to the model."""
    records = ((row, store.record(row)) for row in rows)
    for (url_id, revision), own in groupby(records, lambda each: each[1][:2]):
        entries = base.db.read(indexes.indexed_entries, url_id - 1, 1)
        # The cursor has yet to reach a page that has changed or left since it was listed.
        if not entries or (entries[0].url_id, entries[0].revision) != (url_id, revision):
            continue
        page = sync.document(entries[0])
        language = page.language or languages.stemmer_for(None, page.text)
        texts = passages(page) if embedder.knows_language(language) else {}
        for row, record in own:
            passage = texts.get(record.digest)
            yield row, record, embedder.embed(passage.text) if passage else None
