"""Inserting many rows. Core and the drivers spend several times as long on each value as this."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from webbase.db.schema import Time

Rows = Sequence[Sequence[Any]]


@cache
def _statement(table: sa.Table, is_mysql: bool, replace: bool) -> tuple[str, str]:
    """What comes before the values, and what after."""
    names = ", ".join(f"`{column.name}`" for column in table.columns)
    head = f"INSERT INTO `{table.name}` ({names}) VALUES "
    if not replace:
        return head, ""
    rest = [column.name for column in table.columns if not column.primary_key]
    form = "`{0}` = VALUES(`{0}`)" if is_mysql else "`{0}` = excluded.`{0}`"
    changes = ", ".join(map(form.format, rest or [table.columns[0].name]))
    if is_mysql:
        return head, f" ON DUPLICATE KEY UPDATE {changes}"
    # SQLite before 3.35 must be told the key.
    key = ", ".join(f"`{column.name}`" for column in table.primary_key)
    return head, f" ON CONFLICT ({key}) DO UPDATE SET {changes}"


@cache
def _times(table: sa.Table) -> list[int]:
    return [n for n, column in enumerate(table.columns) if isinstance(column.type, Time)]


@cache
def _holds_only_numbers(table: sa.Table) -> bool:
    return all(isinstance(c.type, sa.Integer) and c.primary_key for c in table.columns)


def into_sqlite(connection: sa.Connection, table: sa.Table, rows: Rows, replace: bool) -> None:
    head, tail = _statement(table, False, replace)
    times = _times(table)

    def with_text_times(row: Sequence[Any]) -> tuple[Any, ...]:
        values = list(row)
        for position in times:
            if values[position] is not None:
                values[position] = values[position].isoformat(" ", "microseconds")
        return tuple(values)

    marks = ", ".join("?" * len(table.columns))
    values = [with_text_times(row) if times else tuple(row) for row in rows]
    connection.exec_driver_sql(f"{head}({marks}){tail}", values)


def into_mysql(
    connection: sa.Connection, table: sa.Table, rows: Rows, replace: bool, batch_bytes: int
) -> None:
    head, tail = _statement(table, True, replace)
    literals: Iterator[str]
    driver: Any = connection.connection.dbapi_connection
    if _holds_only_numbers(table):
        form = ",".join(["%d"] * len(table.columns))
        literals = (form % tuple(row) for row in rows)
    else:
        literals = _literals(rows, driver.escape)
    for values in _batches(literals, batch_bytes - len(head) - len(tail)):
        connection.exec_driver_sql(head + values + tail, execution_options={"no_parameters": True})


_PLAIN: dict[type, Callable[[Any], str]] = {
    int: str,
    bool: str,
    bytes: lambda value: f"x'{value.hex()}'",
    datetime: lambda value: f"'{value.isoformat(' ')}'",
}


def _literals(rows: Rows, escape: Callable[[Any], str]) -> Iterator[str]:
    """Text, and any type that is not plain, is left to the driver to escape."""
    spell = _PLAIN.get
    for row in rows:
        yield ",".join(["NULL" if v is None else spell(type(v), escape)(v) for v in row])


def _batches(literals: Iterator[str], most: int) -> Iterator[str]:
    batch: list[str] = []
    size = 0
    for literal in literals:
        length = 3 + (len(literal) if literal.isascii() else len(literal.encode()))
        if batch and size + length > most:
            yield f"({'),('.join(batch)})"
            batch, size = [], 0
        batch.append(literal)
        size += length
    yield f"({'),('.join(batch)})"
