"""What all parts of one process's crawl share."""

import asyncio
import os
import traceback
from dataclasses import dataclass, field

from crawler.fetch.host_settings import HostSettings
from crawler.fetch.messages import Failed
from crawler.policy.attention import Cause, crashed
from crawler.state.session import Session
from crawler.work.plan_and_progress import Outcome, Plan, Progress
from crawler.work.watchdog import Watchdog
from crawler.work.writer import Writer
from crawler.workers.pool import Workers
from webbase import WebbaseError
from webbase.db.liveness import Presence
from webbase.records import Reason

_FATAL = (WebbaseError, OSError, MemoryError)
"""The base or the machine has failed, so no other page would fare better."""


@dataclass
class CrawlState:
    """The plan of a crawl, the helpers that carry it out, and what has gone wrong so far."""

    session: Session
    plan: Plan
    presence: Presence
    progress: Progress
    watchdog: Watchdog
    runs_callbacks: bool = False
    """Whether the crawl runs the caller's code, as a survey does. Any exception then ends it."""
    outcome: Outcome = field(default_factory=Outcome)
    given_up: dict[str, Failed] = field(default_factory=dict)
    """The origins that get no more requests in this run, and the result of their jobs."""
    set_aside: set[int] = field(default_factory=set)
    """The servers that this run leases no more."""
    page_requests: int = 0
    failure: asyncio.Future[None] = field(default_factory=asyncio.Future)
    """Gets the error that ends the crawl."""

    def __post_init__(self) -> None:
        self.writer = Writer(self.session, self.plan, self.presence, self.watchdog)
        self.workers = Workers(self.session.base)
        self.hosts = self.session.context.config.hosts or HostSettings()

    def fail(self, error: BaseException) -> None:
        """End the whole crawl with this error."""
        if not self.failure.done():
            self.failure.set_exception(error)

    def contain(self, url: str, error: Exception) -> Failed:
        """Note a bug that one page or server has met. What concerns the whole run is raised."""
        if isinstance(error, _FATAL) or self.runs_callbacks:
            raise error
        # Its text could quote a header, and so a secret.
        place = traceback.extract_tb(error.__traceback__)[-1]
        detail = f"{type(error).__name__} in {os.path.basename(place.filename)}:{place.lineno}"
        self.outcome.findings.note(crashed(url, detail))
        return Failed(Reason.CRASH, detail)

    def lock_out(self, server_id: int, cause: Cause) -> None:
        """Leave a server's pages as they are for the rest of the run, and report why."""
        self.set_aside.add(server_id)
        self.outcome.locked_out.add(server_id)
        self.outcome.findings.note(cause)
