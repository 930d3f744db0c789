"""SQL that users write: `-sql` and `-where_start`. None of it can change anything.

It runs as one statement on a read-only connection. That leaves the writing of other files, which
`_sends_rows` and `_confine_sqlite` rule out through the database's own parser.
"""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from webbase.db.database import Database, cause, is_shortage
from webbase.errors import UsageError

_SQLITE_NOISE = r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?\*/"""
_MYSQL_NOISE = (
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|(?:--(?=\s)|#)[^\n]*|/\*(?!M?!).*?\*/"""
)
_QUERY = re.compile(r"[\s(]*(SELECT|WITH|VALUES)\b", re.IGNORECASE)
_DESCRIPTION = re.compile(
    r"(?:\s|(?:--|#)[^\n]*|/\*.*?\*/)*+((?:EXPLAIN|SHOW|DESCRIBE|DESC)\b.*)", re.I | re.DOTALL
)
"""A statement that tells of tables or of a query's plan, after any comments."""


def _bare(db: Database, sql: str) -> str:
    """Without strings, quoted names and comments."""
    return re.sub(_MYSQL_NOISE if db.address.is_mysql else _SQLITE_NOISE, " ", sql, flags=re.DOTALL)


@contextlib.contextmanager
def _abandonable(driver: Any) -> Iterator[Callable[[Callable[[], Any]], Any]]:
    """Gives a way to call the driver, such that a signal or a closed pipe ends the query."""
    if not hasattr(driver, "interrupt"):
        try:
            yield lambda work: work()
        finally:
            # PyMySQL's finalizers would read the remaining rows from the closed connection.
            if unread := getattr(driver, "_result", None):
                unread.unbuffered_active = False
        return
    from concurrent.futures import ThreadPoolExecutor

    # A thread handles no signal while it is inside SQLite.
    with ThreadPoolExecutor(1) as thread:
        try:
            yield lambda work: thread.submit(work).result()
        finally:
            driver.interrupt()


def _confine_sqlite(connection: sa.Connection) -> None:
    """Another file can only be written by attaching it."""
    import sqlite3

    connection.exec_driver_sql("PRAGMA query_only = ON")
    driver: Any = connection.connection.driver_connection
    driver.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)


def _confine_mysql(connection: sa.Connection) -> None:
    connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
    connection.exec_driver_sql("SET net_write_timeout = 3600")


def _sends_rows(connection: sa.Connection, sql: str) -> bool:
    """With INTO, however it is spelled, the rows go elsewhere, and MySQL announces no columns."""
    import pymysql

    driver: Any = connection.connection.driver_connection
    try:
        return bool(driver.count_columns(sql))
    except pymysql.Error as error:
        raise DBAPIError(None, None, error, connection_invalidated=not driver.open) from error


@contextlib.contextmanager
def select(
    db: Database, sql: str, option: str = "-sql"
) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
    """The column names and a stream of the rows."""
    refusal = UsageError(f"{option} takes one query that only reads")
    if description := _DESCRIPTION.match(sql):
        # Without its comments, so that the database sees the same first word as we do.
        sql = description[1]
    elif not _QUERY.match(_bare(db, sql)):
        raise refusal
    try:
        connection = db.engine.connect()
    except DBAPIError as error:
        raise db.explain(error) from error
    try:
        if db.address.is_mysql:
            _confine_mysql(connection)
            if not description and not _sends_rows(connection, sql):
                raise refusal
        else:
            _confine_sqlite(connection)
        how = {"no_parameters": True, "stream_results": db.address.is_mysql}
        with _abandonable(connection.connection.driver_connection) as call:
            result = call(lambda: connection.exec_driver_sql(sql, execution_options=how))
            batches = iter(lambda: call(lambda: result.fetchmany(1000)), [])
            yield list(result.keys()), chain.from_iterable(batches)
    except DBAPIError as error:
        if error.connection_invalidated or is_shortage(error):
            raise db.explain(error) from error
        raise UsageError(f"{option}: {cause(error)}") from error
    finally:
        connection.invalidate()
        connection.close()


def where_start(db: Database, condition: str) -> list[int]:
    depth = 0
    for character in _bare(db, condition):
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
        if depth < 0 or character == ";":
            break
    else:
        sql = f"SELECT id FROM start WHERE ({condition}\n) ORDER BY id"
        with select(db, sql, "-where_start") as (_, rows):
            return [start_id for (start_id,) in rows]
    raise UsageError("-where_start takes one condition, such as \"tag = 'law'\"")
