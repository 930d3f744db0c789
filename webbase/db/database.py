"""Connections, the write lock, and retrying what is likely to pass."""

import contextlib
import logging
import re
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from webbase.db import file_locks, sqlite_diagnostics
from webbase.db.base_location import Address
from webbase.db.transaction import Tx
from webbase.errors import UsageError, WebbaseError
from webbase.sleep import sleep

log = logging.getLogger("webbase.webbase")
P = ParamSpec("P")
T = TypeVar("T")

IDLE_SECONDS = 30
"""MySQL drops a silent connection after this long, which frees a frozen process's locks."""
OUTAGE_SECONDS = 120
LOCK_SECONDS = 3600
_READER_SECONDS = 15

_LOCKED = {1205, 1213}
_FULL = {1021, 1114}
_OUT_OF_MEMORY = {5, 1037, 1038, 1041}
_AWAY = {0, 1040, 1053, 1152, 1158, 1159, 1160, 1161, 1317, 1927, 2002, 2003, 2006, 2013, 4031}


class DatabaseError(WebbaseError):
    """A failure that the database reported, with MySQL's error number if there is one."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class Database:
    """Runs work from any thread. The work is a function, so that it can be tried again."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.max_packet = 10**9
        self.hurry = threading.Event()
        """Set when the process must stop: nothing waits for the database any longer."""
        self._reached = False
        self._local = threading.local()
        self.engine = self.make_engine(address.url)

    def make_engine(self, url: sa.URL) -> sa.Engine:
        options: dict[str, Any] = {
            "isolation_level": "AUTOCOMMIT",
            "pool_reset_on_return": None,
            "skip_autocommit_rollback": True,
            "max_overflow": -1,
            "hide_parameters": True,
        }
        if self.address.is_mysql:
            engine = _mysql_engine(url, pool_recycle=IDLE_SECONDS * 2 // 3, **options)
        else:
            sqlite_diagnostics.check_library()
            arguments = {"timeout": 1, "check_same_thread": False}
            engine = sa.create_engine(url, connect_args=arguments, **options)
        sa.event.listen(engine, "connect", self._prepare)
        return engine

    def _prepare(self, connection: Any, _: object) -> None:
        cursor = connection.cursor()
        if self.address.is_mysql:
            cursor.execute(
                f"SET wait_timeout = {IDLE_SECONDS}, innodb_lock_wait_timeout = 2,"
                " lock_wait_timeout = 2, time_zone = '+00:00',"
                # Otherwise a long IN list on a column that is mostly NULL reads the whole index.
                " eq_range_index_dive_limit = 0"
            )
            cursor.execute("SELECT @@max_allowed_packet")
            self.max_packet = cursor.fetchone()[0]
        else:
            cursor.execute("PRAGMA synchronous = FULL")
            cursor.execute("PRAGMA secure_delete = ON")
            cursor.execute("PRAGMA cache_size = -16000")
        cursor.close()
        log.debug("connected to %s", self.address)

    @property
    def batch_bytes(self) -> int:
        return min(self.address.net_buffer, self.max_packet - 1024)

    def close(self) -> None:
        self.engine.dispose()

    def read(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run queries, each of which sees all that is committed."""
        return self._retry(lambda tx: work(tx, *args, **kwargs), write=False)

    def write(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run one transaction as the only writer. Within another it becomes part of that."""
        return self._retry(lambda tx: work(tx, *args, **kwargs), write=True)

    def rehearse(self, work: Callable[[Tx], T]) -> T:
        """Like `write`, but all of it is rolled back."""
        return self._retry(work, write=True, keep=False)

    def scrub(self) -> None:
        """Rid SQLite's files of deleted rows, which linger in its log and in half-empty pages."""

        def empty_log(tx: Tx) -> None:
            deadline = time.monotonic() + _READER_SECONDS
            while tx.connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                if time.monotonic() >= deadline:
                    raise WebbaseError(
                        f"{self.address}: erased text stays in the log while another program"
                        " keeps a transaction open; close that program and run again"
                    )
                sleep(0.1)

        if not self.address.is_mysql:
            with self.turn_to_write():
                self.read(lambda tx: tx.connection.exec_driver_sql("VACUUM").close())
                self.read(empty_log)

    def _retry(self, work: Callable[[Tx], T], write: bool, keep: bool = True) -> T:
        outer: Tx | None = getattr(self._local, "tx", None)
        if outer is not None:
            return work(outer)
        deadlines: dict[float, float] = {}
        while True:
            try:
                return self._attempt(work, write, keep)
            except DBAPIError as error:
                # Time spent on waiting for a lock does not count against an outage.
                patience = 0 if self.hurry.is_set() else self._patience(error)
                deadline = deadlines.setdefault(patience, time.monotonic() + patience)
                if time.monotonic() >= deadline:
                    raise self.explain(error, patience) from error
                log.debug("trying again after: %s", self.explain(error))
                sleep(0.1)

    def turn_to_write(self) -> contextlib.AbstractContextManager[object]:
        """SQLite's own lock says neither who holds it nor whether they are frozen. This one does.

        MySQL needs none, since it drops the connection of a frozen process.
        """
        if self.address.is_mysql:
            return contextlib.nullcontext()
        return file_locks.Lock(self.address.runs_folder / "writer", self.hurry.is_set)

    def _attempt(self, work: Callable[[Tx], T], write: bool, keep: bool) -> T:
        turn = self.turn_to_write() if write else contextlib.nullcontext()
        with turn, self.engine.connect() as connection:
            self._reached = True
            tx = Tx(connection, self.batch_bytes)
            if not write:
                return work(tx)
            self._local.tx, committed = tx, False
            try:
                tx.lock()
                result = work(tx)
                if keep:
                    tx.commit()
                    committed = True
            finally:
                self._local.tx = None
                if not committed:
                    _roll_back(tx)
        for action in tx.after_commit if committed else ():
            action()
        return result

    def _patience(self, error: DBAPIError) -> float:
        if not self.address.is_mysql:
            return LOCK_SECONDS if "is locked" in str(error.orig) else 0
        code = _code(error)
        if code in _LOCKED:
            return LOCK_SECONDS
        away = code in _AWAY or error.connection_invalidated
        return OUTAGE_SECONDS if away and self._reached else 0

    def explain(self, error: DBAPIError, tried_seconds: float = 0) -> DatabaseError:
        message = f"{self.address}: {cause(error)}"
        if not self.address.is_mysql:
            message += sqlite_diagnostics.advice(error.orig, Path(str(self.address.url.database)))
        elif _is_disk_full(error):
            message += "; make room on the server's disk"
        elif _code(error) in _LOCKED:
            message += "; SHOW PROCESSLIST names the sessions that may hold the lock"
        if tried_seconds:
            message += f"; gave up after {tried_seconds:.0f} s"
        return DatabaseError(message, _code(error))


def _mysql_engine(url: sa.URL, **options: Any) -> sa.Engine:
    from webbase.db.mysql import tls, watched_connection

    settings = tls.settings_among(url.query)

    def connect(_dialect: object, _record: object, _args: object, arguments: dict[str, Any]) -> Any:
        try:
            return watched_connection.connect(arguments, settings)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise UsageError(f"-db: {error}") from None

    try:
        engine = sa.create_engine(url.difference_update_query(settings), **options)
    except ValueError as error:
        raise UsageError(f"-db: {error}") from None
    sa.event.listen(engine, "do_connect", connect)
    return engine


def _roll_back(tx: Tx) -> None:
    for action in tx.after_rollback:
        action()
    if tx.writing and not tx.connection.invalidated:
        try:
            tx.connection.exec_driver_sql("ROLLBACK")
        except DBAPIError:
            with contextlib.suppress(DBAPIError):
                tx.connection.invalidate()


def _code(error: DBAPIError) -> int | None:
    first = error.orig.args[0] if error.orig and error.orig.args else None
    return first if isinstance(first, int) else None


def _is_disk_full(error: DBAPIError) -> bool:
    """MySQL passes on the system's error 28 inside many errors of its own."""
    return _code(error) in _FULL or bool(re.search(r"(?i)err(or|no|code):? 28\b", cause(error)))


def is_shortage(error: DBAPIError) -> bool:
    """Whether disk or memory ran out, which is no fault of the statement."""
    return (
        _is_disk_full(error)
        or _code(error) in _OUT_OF_MEMORY
        or sqlite_diagnostics.failed_io(error.orig)
    )


def cause(error: DBAPIError) -> str:
    """The driver's own words, on one line."""
    words = error.orig.args[-1] if error.orig and error.orig.args else ""
    return " ".join(str(words or "the connection was lost").split())
