"""A transaction, and the ways to run a statement in it."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar

import sqlalchemy as sa

from webbase.db import bulk_insert
from webbase.db.schema import meta
from webbase.records import utcnow

T = TypeVar("T")
Query = TypeVar("Query", bound=sa.Select[*tuple[Any, ...]])

KEYS: sa.BindParameter[Any] = sa.bindparam("keys", expanding=True)
"""Stands for the list in `column.in_(KEYS)`, which `Tx.among` fills a chunk at a time."""

_META = sa.select(meta.c.generation, meta.c.last_revision, meta.c.last_url_id)
_LOCK = _META.with_for_update()


def through(query: Query, table: sa.Table, index: str) -> Query:
    """Name the index: where a column is mostly NULL or all alike, MySQL's statistics mislead it."""
    return query.with_hint(table, f"FORCE INDEX ({index})", "mysql")


def chunks(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


@dataclass
class _Counters:
    """The columns of `meta` that a transaction advances in memory, and writes as it commits."""

    generation: int
    last_revision: int
    last_url_id: int


class Tx:
    """A connection for one piece of work. After `lock` it is a transaction, and the only writer."""

    def __init__(self, connection: sa.Connection, batch_bytes: int) -> None:
        self.connection = connection
        self.is_mysql = connection.dialect.name == "mysql"
        self.now = utcnow()
        self.writing = False
        self.after_commit: list[Callable[[], None]] = []
        self.after_rollback: list[Callable[[], None]] = []
        self._batch_bytes = batch_bytes
        # From 1,000 values on, MariaDB turns a list into a temporary table.
        self._chunk = max(1, min(900, batch_bytes // 64))
        self._stored: _Counters | None = None
        self._advanced: _Counters | None = None

    def lock(self) -> None:
        """Become the one writer."""
        self.connection.exec_driver_sql("BEGIN" if self.is_mysql else "BEGIN IMMEDIATE")
        self.writing = True
        self._load(_LOCK)
        self.now = utcnow()

    def commit(self) -> None:
        if self._advanced != self._stored:
            self.run(meta.update(), vars(self._advanced))
        self.connection.exec_driver_sql("COMMIT")

    def _load(self, statement: sa.Executable) -> _Counters:
        self._stored = _Counters(**self.connection.execute(statement).one()._asdict())
        self._advanced = copy(self._stored)
        return self._advanced

    @property
    def _counters(self) -> _Counters:
        return self._advanced or self._load(_META)

    @property
    def generation(self) -> int:
        """Changes whenever something that processes keep in memory does."""
        return self._counters.generation

    def invalidate(self) -> None:
        # From the clock, so that a number from a rolled back transaction never comes again.
        self._counters.generation = max(self.generation + 1, time.time_ns() // 1000)

    @property
    def last_revision(self) -> int:
        return self._counters.last_revision

    def next_revision(self) -> int:
        """Follows the clock, so that revisions still grow after a restore from a backup."""
        self._counters.last_revision = max(self.last_revision + 1, time.time_ns() // 1000)
        return self.last_revision

    def next_url_ids(self, count: int) -> range:
        first = self._counters.last_url_id + 1
        self._counters.last_url_id += count
        return range(first, first + count)

    def run(self, statement: sa.Executable, values: Mapping[str, Any] | None = None) -> int:
        return self.connection.execute(statement, values).rowcount

    def add(self, table: sa.Table, **values: Any) -> int:
        """Insert one row and return its new id."""
        return self.connection.execute(table.insert(), values).lastrowid

    def rows(self, statement: sa.Executable, values: Mapping[str, Any] | None = None) -> list[Any]:
        return list(self.connection.execute(statement, values).all())

    def column(self, statement: sa.Executable) -> list[Any]:
        return list(self.connection.execute(statement).scalars())

    def value(self, statement: sa.Executable) -> Any:
        return self.connection.execute(statement).scalar()

    def count(self, *conditions: Any) -> int:
        return int(self.value(sa.select(sa.func.count()).where(*conditions)))

    def delete(self, column: sa.Column[Any], keys: Iterable[Any], *conditions: Any) -> None:
        """Delete the rows that have one of the keys in this column, and meet the conditions."""
        self.among(column.table.delete().where(*conditions, column.in_(KEYS)), keys)

    def among(self, statement: sa.Executable, keys: Iterable[Any], **values: Any) -> list[Any]:
        """Run a statement that uses `KEYS`, and return the rows if it has any."""
        rows: list[Any] = []
        for chunk in chunks(keys, self._chunk):
            result = self.connection.execute(statement, {"keys": chunk, **values})
            if result.returns_rows:
                rows += result.all()
        return rows

    def within(self, statement: Any, condition: Any, keys: Iterable[Any] | None) -> list[Any]:
        """Run a statement, narrowed by a `condition` that uses `KEYS` unless `keys` is None."""
        if keys is not None:
            return self.among(statement.where(condition), keys)
        result = self.connection.execute(statement)
        return list(result) if result.returns_rows else []

    def save(self, table: sa.Table, records: Iterable[object]) -> None:
        """Insert or replace a row for each record, from its fields that are named as columns."""
        self.insert(table, map(attrgetter(*table.columns.keys()), records), replace=True)

    def insert(self, table: sa.Table, rows: Iterable[Sequence[Any]], replace: bool = False) -> None:
        """Insert whole rows, given in the order of the columns."""
        if not (rows := list(rows)):
            return
        if self.is_mysql:
            bulk_insert.into_mysql(self.connection, table, rows, replace, self._batch_bytes)
        else:
            bulk_insert.into_sqlite(self.connection, table, rows, replace)
