"""Proof that a process is alive. A lease is void as soon as its holder's proof is gone."""

import contextlib
import os
import threading
import time
from pathlib import Path
from typing import Self

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from webbase.db import file_locks
from webbase.db.database import IDLE_SECONDS, Database
from webbase.db.transaction import Tx

PING_SECONDS = 2
_RETRY_SECONDS = 0.2


class Presence:
    """A named lock on MySQL, kept by a connection of its own; a file lock on SQLite.

    Either counts for nothing once its process has been frozen for 30 s.
    """

    def __init__(self, db: Database) -> None:
        self.token = os.urandom(16).hex()
        self.lapses = 0
        """How often the proof was in doubt and came back. Leases may have gone meanwhile."""
        self._db = db
        self._stack = contextlib.ExitStack()
        self._connection: sa.Connection | None = None
        self._file_lock: file_locks.Lock | None = None
        self._proved_at = float("-inf")
        self._done = threading.Event()

    def __enter__(self) -> Self:
        if not self._db.address.is_mysql:
            self._file_lock = self._stack.enter_context(file_locks.Lock(self._file(self.token)))
            self._stack.callback(self._file(self.token).unlink, missing_ok=True)
        try:
            self._proved_at = self._prove()
        except DBAPIError as error:
            raise self._db.explain(error) from error
        keeper = threading.Thread(target=self._keep, name="webbase-presence", daemon=True)
        keeper.start()
        self._stack.callback(keeper.join, 1)
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._stack.close()

    @property
    def certain(self) -> bool:
        """Whether others still count us as alive. Nothing may be sent while this is false."""
        lasts = IDLE_SECONDS if self._db.address.is_mysql else file_locks.FROZEN_SECONDS
        return time.monotonic() - self._proved_at < lasts / 2

    def is_alive(self, tx: Tx, token: str) -> bool:
        if token == self.token:
            return True
        if tx.is_mysql:
            return not tx.value(sa.select(sa.func.is_free_lock(f"webbase-{token}")))
        if file_locks.is_locked(self._file(token)):
            return not file_locks.is_frozen(self._file(token))
        self._file(token).unlink(missing_ok=True)
        return False

    def _file(self, token: str) -> Path:
        return self._db.address.runs_folder / token

    def _keep(self) -> None:
        while not self._done.wait(PING_SECONDS if self.certain else _RETRY_SECONDS):
            try:
                proved_at = self._prove()
            except DBAPIError:
                self._proved_at = float("-inf")
                self._hang_up()
            else:
                if not self.certain:
                    self.lapses += 1
                self._proved_at = proved_at
        self._hang_up()

    def _prove(self) -> float:
        """The latest moment at which others are sure to have counted us as alive."""
        if self._file_lock is not None:
            return self._file_lock.beaten_at
        asked_at = time.monotonic()
        if self._connection is not None:
            self._connection.execute(sa.select(1))
            return asked_at
        self._connection = self._db.engine.connect()
        lock = sa.func.get_lock(f"webbase-{self.token}", 1)
        if self._connection.execute(sa.select(lock)).scalar():
            return asked_at
        # The server has not noticed yet that our last connection is gone.
        self._hang_up()
        return float("-inf")

    def _hang_up(self) -> None:
        if self._connection is not None:
            self._connection.invalidate()
            self._connection.close()
            self._connection = None
