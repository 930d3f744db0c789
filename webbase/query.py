"""SQL that users write: `-sql` and `-where_start`. None of it can change anything."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from sqlalchemy.exc import DBAPIError

from webbase.db import Database, cause
from webbase.errors import UsageError

_SQLITE_NOISE = r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?\*/"""
_MYSQL_NOISE = (
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|(?:--(?=\s)|#)[^\n]*|/\*(?!M?!).*?\*/"""
)
_READS = re.compile(r"[\s(]*(SELECT|WITH|VALUES|EXPLAIN|SHOW|DESCRIBE|DESC)\b", re.IGNORECASE)
_WRITES = re.compile(r";|/\*M?!|\bINTO\b|\bFOR\s+UPDATE\b", re.IGNORECASE)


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


@contextlib.contextmanager
def select(
    db: Database, sql: str, option: str = "-sql"
) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
    """The column names and a stream of the rows."""
    bare = _bare(db, sql).rstrip().removesuffix(";")
    if not _READS.match(bare) or _WRITES.search(bare):
        raise UsageError(f"{option} takes one query that only reads")
    try:
        connection = db.engine.connect()
    except DBAPIError as error:
        raise db.explain(error) from error
    try:
        if db.address.is_mysql:
            connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
            connection.exec_driver_sql("SET net_write_timeout = 3600")
        else:
            connection.exec_driver_sql("PRAGMA query_only = ON")
        how = {"no_parameters": True, "stream_results": db.address.is_mysql}
        with _abandonable(connection.connection.driver_connection) as call:
            result = call(lambda: connection.exec_driver_sql(sql, execution_options=how))
            batches = iter(lambda: call(lambda: result.fetchmany(1000)), [])
            yield list(result.keys()), chain.from_iterable(batches)
    except DBAPIError as error:
        if error.connection_invalidated:
            raise db.explain(error) from error
        raise UsageError(f"{option}: {cause(error)}") from error
    finally:
        connection.invalidate()
        connection.close()


def where_start(db: Database, condition: str) -> list[int]:
    depth = 0
    for character in _bare(db, condition):
        depth += (character == "(") - (character == ")")
        if depth < 0 or character == ";":
            break
    else:
        sql = f"SELECT id FROM start WHERE ({condition}\n) ORDER BY id"
        with select(db, sql, "-where_start") as (_, rows):
            return [row[0] for row in rows]
    raise UsageError("-where_start takes one condition, such as \"tag = 'law'\"")
