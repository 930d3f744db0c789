"""Ends a run that has stopped getting anywhere."""

import contextlib
from collections.abc import Iterator
from time import monotonic

from webbase import WebbaseError

PATIENCE = 300.0
"""Seconds that a run may stand still beyond the waits that it has announced."""


class Watchdog:
    """The crawl announces its waits here. Another thread checks, since the loop may be stuck."""

    def __init__(self) -> None:
        self._watched = 0.0
        """Seconds, without those in which the whole process was suspended."""
        self._checked_at = monotonic()
        self._deadline = PATIENCE
        self._excuses = 0

    def allow(self, seconds: float = 0) -> None:
        """The run has got further, and may now wait this long."""
        self._deadline = max(self._deadline, self._watched + seconds + PATIENCE)

    @contextlib.contextmanager
    def excused(self) -> Iterator[None]:
        """For work that has a bound of its own. Its time is not counted."""
        self._excuses += 1
        try:
            yield
        finally:
            self._excuses -= 1

    def check(self) -> None:
        now = monotonic()
        if not self._excuses:
            self._watched += min(now - self._checked_at, 1)
        self._checked_at = now
        if self._watched > self._deadline:
            raise WebbaseError(
                f"the run made no progress for {PATIENCE:g} s and ended itself;"
                " the next run goes on from here"
            )
