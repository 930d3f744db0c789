"""The engines and hooks that are fed from the base, and what there is to feed them."""

import os
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from webbase.db.conditions import IS_INDEXED
from webbase.db.schema import fetches, indexes, refusals, texts, urls
from webbase.db.transaction import KEYS, Tx, through
from webbase.records import Index, IndexEntry, Withheld
from webbase.urls import digest


def _entries(version: Any) -> sa.Select[*tuple[Any, ...]]:
    joined = fetches.join(urls, urls.c.id == fetches.c.url_id).outerjoin(
        texts, (texts.c.url_id == fetches.c.url_id) & (texts.c.version == version)
    )
    own = (fetches.c.url_id, urls.c.url, fetches.c.revision, fetches.c.tags, fetches.c.withheld)
    said = texts.c["title", "content_type", "at", "packed", "outline", "metadata", "aside"]
    return sa.select(*own, *said).select_from(joined)


_ENTRIES = _entries(fetches.c.indexed_version)

# Every search runs these, and building a statement takes longer than running it.
_INDEXES = indexes.select().order_by(indexes.c.id)
_LAST_KNOWN = _entries(sa.func.coalesce(fetches.c.indexed_version, fetches.c.version)).where(
    urls.c.hash.in_(KEYS)
)
_TEXTLESS = _LAST_KNOWN.with_only_columns(
    *(
        sa.null() if column.name in ("packed", "outline", "aside") else column
        for column in _LAST_KNOWN.selected_columns
    )
).where(texts.c.packed.is_not(None))
_REVISIONS = sa.select(urls.c.url, urls.c.id, fetches.c.revision).where(
    urls.c.hash.in_(KEYS), fetches.c.url_id == urls.c.id, IS_INDEXED
)


def everyone(tx: Tx) -> list[Index]:
    return list(map(Index._make, tx.rows(_INDEXES)))


def of_kind(tx: Tx, kind: str) -> Index | None:
    return next((index for index in everyone(tx) if index.kind == kind), None)


def new_location() -> str:
    return os.urandom(6).hex()


def add(tx: Tx, kind: str, name: str, location: str = "") -> Index:
    values: dict[str, Any] = {"kind": kind, "name": name, "location": location}
    values |= {"first_revision": tx.last_revision, "synced_revision": 0}
    return Index(tx.add(indexes, **values), **values)


def update(tx: Tx, index_id: int, /, **values: Any) -> None:
    tx.run(indexes.update().where(indexes.c.id == index_id).values(**values))


def mark_residue(tx: Tx) -> None:
    """Have the engine's index replaced, since deleting a page leaves its words in the files."""
    built = indexes.c.kind.in_(["engine", "building"])
    tx.run(indexes.update().where(built).values(has_residue=True))


def delete(tx: Tx, index_id: int) -> None:
    tx.run(indexes.delete().where(indexes.c.id == index_id))


def entries_after(tx: Tx, revision: int, limit: int) -> list[IndexEntry]:
    query = _ENTRIES.where(fetches.c.revision > revision).order_by(fetches.c.revision)
    query = through(query, fetches, "fetches_revision")
    return list(map(IndexEntry._make, tx.rows(query.limit(limit))))


def entries_for(tx: Tx, url: str) -> list[IndexEntry]:
    """The one entry of this URL, if the base has the page."""
    return list(map(IndexEntry._make, tx.rows(_ENTRIES.where(urls.c.hash == digest(url)))))


def indexed_entries(tx: Tx, after: int, limit: int = 200) -> list[IndexEntry]:
    query = _ENTRIES.where(fetches.c.url_id > after, IS_INDEXED).order_by(fetches.c.url_id)
    return list(map(IndexEntry._make, tx.rows(query.limit(limit))))


def has_entries_after(tx: Tx, revision: int) -> bool:
    query = sa.select(fetches.c.revision).where(fetches.c.revision > revision)
    return bool(tx.rows(query.limit(1)))


def lags(tx: Tx) -> bool:
    engine = of_kind(tx, "engine")
    return engine is not None and has_entries_after(tx, engine.synced_revision)


def unheard(tx: Tx, index: Index, only_hidden: bool) -> list[Any]:
    """The pages whose last change the index may lack, with what filters judge them by.

    `only_hidden` limits them to those that have left it, or that the public must not find.
    """
    return tx.rows(_unheard(only_hidden), {"cursor": index.synced_revision})


@cache
def _unheard(only_hidden: bool) -> sa.Executable:
    is_withheld = fetches.c.withheld == Withheld.EVERYTHING.value
    query = _ENTRIES.with_only_columns(
        urls.c.url,
        fetches.c.tags,
        texts.c.content_type,
        texts.c.metadata,
        IS_INDEXED.label("is_indexed"),
        is_withheld.label("is_withheld"),
    ).where(fetches.c.revision > sa.bindparam("cursor"))
    if only_hidden:
        query = query.where(~IS_INDEXED | is_withheld)
    return through(query, fetches, "fetches_revision")


def count_indexed(tx: Tx) -> int:
    return tx.count(IS_INDEXED)


def entries_of(tx: Tx, addresses: Iterable[str]) -> dict[str, IndexEntry]:
    """The entries of hits. A page that a lagging index still holds comes with its last text."""
    rows = tx.among(_LAST_KNOWN, map(digest, addresses))
    return {row.url: IndexEntry._make(row) for row in rows}


def textless_entries_of(tx: Tx, addresses: Iterable[str]) -> list[IndexEntry]:
    """The entries of many hits, without their texts. A page whose text was erased is left out."""
    return list(map(IndexEntry._make, tx.among(_TEXTLESS, map(digest, addresses))))


def revisions_of(tx: Tx, addresses: Iterable[str]) -> dict[str, tuple[int, int]]:
    """The id and revision of those URLs that belong in the index."""
    rows = tx.among(_REVISIONS, map(digest, addresses))
    return {row.url: (row.id, row.revision) for row in rows}


def indexed_ids(tx: Tx, after: int, limit: int = 5000) -> list[int]:
    query = sa.select(fetches.c.url_id).where(fetches.c.url_id > after, IS_INDEXED)
    return tx.column(query.order_by(fetches.c.url_id).limit(limit))


def revise(tx: Tx, url_ids: Collection[int]) -> None:
    """Give pages a new revision, so that they are delivered again."""
    statement = fetches.update().where(fetches.c.url_id == sa.bindparam("key"))
    if values := [{"key": key, "revision": tx.next_revision()} for key in url_ids]:
        tx.connection.execute(statement, values)


class RefusedPage(NamedTuple):
    """A page that a hook did not take, and why. The cursor has passed it, but it is owed."""

    url: str
    cause: str


def refusals_of(tx: Tx, index_id: int) -> list[RefusedPage]:
    """A hook's refusals, with those that have waited longest for another try first."""
    query = sa.select(urls.c.url, refusals.c.cause).where(
        refusals.c.index_id == index_id, urls.c.id == refusals.c.url_id
    )
    return list(map(RefusedPage._make, tx.rows(query.order_by(refusals.c.tried_at, urls.c.id))))


def add_refusal(tx: Tx, index_id: int, url_id: int, cause: str) -> None:
    tx.insert(refusals, [(index_id, url_id, tx.now, cause)], replace=True)


def clear_refusals(tx: Tx, index_id: int, url_ids: Iterable[int]) -> None:
    tx.delete(refusals.c.url_id, url_ids, refusals.c.index_id == index_id)


def clear_all_refusals(tx: Tx, index_id: int) -> None:
    tx.run(refusals.delete().where(refusals.c.index_id == index_id))
