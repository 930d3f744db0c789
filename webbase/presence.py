"""Proof that a process is alive. A lease is void as soon as its holder's proof is gone."""

import contextlib
import os
import threading
import time
from pathlib import Path
from typing import Self

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from webbase import locks
from webbase.db import IDLE_SECONDS, Database
from webbase.tx import Tx

PING_SECONDS = 2


class Presence:
    """A named lock on MySQL, kept by a connection of its own; a file lock on SQLite."""

    def __init__(self, db: Database) -> None:
        self.token = os.urandom(16).hex()
        self.lapses = 0
        """How often the lock was lost and taken again. Leases may have gone meanwhile."""
        self._db = db
        self._folder = Path(f"{db.address.url.database}-runs")
        self._stack = contextlib.ExitStack()
        self._connection: sa.Connection | None = None
        self._proved_at = 0.0
        self._done = threading.Event()

    def __enter__(self) -> Self:
        if self._db.address.is_mysql:
            try:
                self._ping()
            except DBAPIError as error:
                raise self._db.explain(error) from error
            keeper = threading.Thread(target=self._keep, name="webbase-presence", daemon=True)
            keeper.start()
            self._stack.callback(keeper.join, 1)
        else:
            self._stack.enter_context(locks.locked(self._folder / self.token))
            self._stack.callback((self._folder / self.token).unlink, missing_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._stack.close()

    @property
    def certain(self) -> bool:
        """Whether others still count us as alive. Nothing may be sent while this is false."""
        if not self._db.address.is_mysql:
            return True
        return time.monotonic() - self._proved_at < IDLE_SECONDS / 2

    def is_alive(self, tx: Tx, token: str) -> bool:
        if token == self.token:
            return True
        if tx.is_mysql:
            return not tx.value(sa.select(sa.func.is_free_lock(f"webbase-{token}")))
        if locks.is_locked(self._folder / token):
            return True
        (self._folder / token).unlink(missing_ok=True)
        return False

    def _keep(self) -> None:
        while not self._done.wait(PING_SECONDS if self._connection else 0.2):
            try:
                self._ping()
            except DBAPIError:
                self._proved_at = 0
                self.lapses += 1
                self._hang_up()
        self._hang_up()

    def _ping(self) -> None:
        asked_at = time.monotonic()
        if self._connection is not None:
            self._connection.execute(sa.select(1))
        else:
            self._connection = self._db.engine.connect()
            lock = sa.func.get_lock(f"webbase-{self.token}", 1)
            if not self._connection.execute(sa.select(lock)).scalar():
                self._hang_up()
                return
        self._proved_at = asked_at

    def _hang_up(self) -> None:
        if self._connection is not None:
            self._connection.invalidate()
            self._connection.close()
            self._connection = None
