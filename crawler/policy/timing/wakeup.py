"""When a process that stays should begin its next run, and when a long run should give way."""

from collections.abc import Callable
from datetime import datetime, timedelta

HOUR = timedelta(hours=1)
"""A run begins at least this often, since runs also complete passes and retry hooks and mail."""
_FIRST_PAUSE = timedelta(seconds=5)
_LEAST_TURN = timedelta(minutes=5)
"""Longer than a slow download, which would otherwise be broken off in every run."""


class Wakeup:
    """What falls due wakes it at once. What a run had to leave is tried after a growing pause."""

    def __init__(self, own_days: float | None = None, budget: int | None = None) -> None:
        """`own_days` is the shortest delay given for the runs, which no stored due date shows."""
        self._longest = HOUR if own_days is None else min(HOUR, timedelta(days=own_days))
        self._budget, self._is_spent = budget, False
        self._pause = _FIRST_PAUSE
        self._is_rung = True
        self.began = self._ended = datetime(1970, 1, 1)

    def ring(self) -> None:
        """Ask for a run, whatever is due."""
        self._is_rung = True

    def begin(self, now: datetime) -> None:
        self.began, self._is_rung = now, False

    def end(self, now: datetime, requests: int) -> None:
        self._ended = now
        self._is_spent = self._budget is not None and requests >= self._budget
        self._pause = _FIRST_PAUSE if requests else min(2 * self._pause, HOUR)

    def is_time(self, now: datetime, first: datetime | None, first_new: datetime | None) -> bool:
        """`first` is the earliest due date, and `first_new` the earliest after `began`."""
        rested = now - self._ended
        if self._is_rung or rested < timedelta(0):
            return True
        if self._is_spent:
            return rested >= HOUR
        if rested >= self._longest or (first_new is not None and first_new <= now):
            return True
        if first is None or first > now:
            self._pause = _FIRST_PAUSE
            return False
        return rested >= self._pause

    def interrupts(self, now: datetime, fell_due: Callable[[datetime], bool]) -> bool:
        """Whether the run under way should end, so that the next can begin."""
        age = now - self.began
        return age >= _LEAST_TURN and (age >= self._longest or fell_due(self.began))
