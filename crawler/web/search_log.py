"""`-log_searches`: queries are counted in memory, so that no search waits for the write lock."""

import contextlib
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator
from datetime import date

from webbase import WebbaseError
from webbase.db.database import Database
from webbase.db.schema import LONGEST_QUERY
from webbase.records import utcnow
from webbase.registry import searches
from webbase.registry.searches import QueryCount

_PAUSE_SECONDS = 1
_LAST_WRITE_SECONDS = 5
_FAILURES_TO_WARN = 30
"""A crawl often holds the write lock for a while, which is no news."""
_MOST_WAITING = 10_000
_GAPS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def _folded(query: str) -> str:
    spaced = _GAPS.sub(" ", unicodedata.normalize("NFC", query.lower()))
    return spaced.strip()[:LONGEST_QUERY].rstrip()


class SearchLog:
    """The counts that are yet to be written. It is told a query and its hits, and nothing else."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[date, str], QueryCount] = {}
        self._mutex = threading.Lock()

    def count(self, query: str, hits: int) -> None:
        if folded := _folded(query):
            self._add({(utcnow().date(), folded): QueryCount(1, hits)})

    def _add(self, tallies: searches.Tallies) -> None:
        with self._mutex:
            for key, tally in tallies.items():
                if key in self._waiting or len(self._waiting) < _MOST_WAITING:
                    self._waiting[key] = tally.plus(self._waiting.get(key, QueryCount()))

    def _write(self, db: Database) -> WebbaseError | None:
        """What cannot be written now waits for the next try."""
        with self._mutex:
            tallies, self._waiting = self._waiting, {}
        try:
            if tallies:
                db.write(searches.add, tallies)
        except WebbaseError as error:
            self._add(tallies)
            return error
        return None

    @contextlib.contextmanager
    def writing(self, db: Database, warn: Callable[[str], None]) -> Iterator[None]:
        """Write the counts from another thread, and once more at the end."""
        ending = threading.Event()

        def run() -> None:
            failures = 0
            while not ending.wait(_PAUSE_SECONDS):
                error = self._write(db)
                failures = failures + 1 if error else 0
                if failures == _FAILURES_TO_WARN:
                    warn(f"-log_searches: the counts are kept in memory for now: {error}")
            if error := self._write(db):
                warn(f"-log_searches: the last counts are lost: {error}")

        thread = threading.Thread(target=run, name="webbase-searches", daemon=True)
        thread.start()
        try:
            yield
        finally:
            ending.set()
            thread.join(_LAST_WRITE_SECONDS)
