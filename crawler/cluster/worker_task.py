"""What runs on a worker: the check that it can take part, and its share of the crawl.

Failures are returned and not raised, since Dask would log them along with the arguments.
"""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from time import monotonic, time
from typing import NamedTuple

from crawler.cluster import config_encryption
from crawler.schedule.run_event_loop import locally
from crawler.state.home_scopes import Context
from crawler.state.session import Session
from crawler.work.plan_and_progress import ActiveRun, Outcome, Plan, Progress
from webbase import WebbaseError, __version__
from webbase.base import Base
from webbase.cache import open_cache
from webbase.db.base_location import Address
from webbase.db.liveness import Presence
from webbase.errors import one_line

TOPIC = "webbase"
_REPORT_SECONDS = 0.25


@dataclass(frozen=True, repr=False)
class BaseLocation:
    """How a worker finds the base."""

    address: Address
    base_id: str
    version: str

    @contextlib.contextmanager
    def opened(self) -> Iterator[Base]:
        if self.version != __version__:
            raise WebbaseError(f"it has webbase {__version__}, and this is {self.version}")
        with contextlib.closing(Base(self.address)) as base:
            if base.id != self.base_id:
                raise WebbaseError(f"from there, {self.address} is another base")
            if base.cache_url:
                # Only the client has the data directory.
                base.named_directory = Path(os.devnull)
            base.cache = open_cache(base.named_directory, base.cache_url)
            yield base


@dataclass(frozen=True, repr=False)
class Assignment:
    """All that a worker needs to do its share of a run."""

    location: BaseLocation
    context: Context
    plan: Plan
    run_id: int | None
    token: str
    """The token for the worker's presence, so that the client can tell whether it is alive."""
    client_presence: str
    """The token of the client's presence. The worker stops when that is gone."""
    loggers: tuple[str, ...]


class WorkerReport(NamedTuple):
    """What a worker tells the client of its progress, several times a second."""

    token: str
    under_way: int
    waits: list[tuple[int, str, float, str]]
    """A server's id and name, the seconds left, and why."""
    lines: list[tuple[str, str]]


class _Cancelled(Exception):
    """The client has let go, or the worker is closing."""


def check_worker(sealed: bytes) -> float | str:
    """The worker's clock, or a text that says why it cannot take part."""
    try:
        location, trial_file = config_encryption.unseal(sealed)
        with location.opened() as base:
            if base.cache.load(trial_file) is not None:
                return time()
            if base.cache_url:
                return f"its AWS settings lead to another store than ours for {base.cache_url}"
            return (
                f"it does not share the cache in {base.named_directory}; mount that folder there"
                " under the same path, or use a base made with -create -cache s3://bucket/prefix"
            )
    except Exception as error:
        return one_line(error)


def crawl(sealed: bytes) -> Outcome | str | None:
    """The outcome, why it failed, or None if the client let go first."""
    from distributed import secede

    # The worker's thread is free meanwhile, for other runs among others.
    secede()  # type: ignore[no-untyped-call]
    try:
        assignment: Assignment = config_encryption.unseal(sealed)
        with assignment.location.opened() as base, _collecting(assignment.loggers) as records:
            return _crawl(assignment, base, records)
    except _Cancelled:
        return None
    except Exception as error:
        return str(error) if isinstance(error, WebbaseError) else one_line(error)


def _crawl(assignment: Assignment, base: Base, records: list[logging.LogRecord]) -> Outcome:
    from distributed import get_worker

    worker, progress, presence = get_worker(), Progress(), Presence(base.db)
    presence.token, reported_at = assignment.token, float("-inf")

    def report() -> None:
        now = monotonic()
        waits = [
            (key, wait.server, wait.until - now, wait.why)
            for key, wait in progress.waits.copy().items()
            if wait.until
        ]
        waits.sort(key=lambda wait: wait[2])
        said = [(record.name, record.getMessage()) for record in records.copy()]
        del records[: len(said)]
        news = WorkerReport(assignment.token, progress.under_way, waits[:100], said)
        worker.log_event(TOPIC, tuple(news))

    def tick() -> None:
        nonlocal reported_at
        if monotonic() - reported_at >= _REPORT_SECONDS:
            reported_at = monotonic()
            is_closing = worker.status.name not in ("running", "paused")
            if is_closing or not base.db.read(presence.is_alive, assignment.client_presence):
                raise _Cancelled
            report()

    with presence:
        tick()
        session = Session(base, assignment.context, assignment.run_id)
        session.forced_since = assignment.plan.forced_since
        outcome = locally()(ActiveRun(session, assignment.plan, presence, progress, tick))
        report()
        return outcome


@contextlib.contextmanager
def _collecting(names: tuple[str, ...]) -> Iterator[list[logging.LogRecord]]:
    """Collect the records of these loggers, which the client shows for `-verbose` and its kin."""
    handler = BufferingHandler(capacity=sys.maxsize)
    with contextlib.ExitStack() as stack:
        for logger in map(logging.getLogger, names):
            stack.callback(logger.setLevel, logger.level)
            stack.callback(logger.removeHandler, handler)
            logger.setLevel(logging.DEBUG)
            logger.addHandler(handler)
        yield handler.buffer
