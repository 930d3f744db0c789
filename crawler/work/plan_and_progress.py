"""The records of a run: what it is to do, what it has done so far, and its outcome."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from crawler.policy.attention import Findings
from crawler.settings.run_options import RunOptions
from webbase.db.schema import ANSWERS
from webbase.records import utcnow

if TYPE_CHECKING:
    from crawler.state.session import Session
    from webbase.db.liveness import Presence


@dataclass(frozen=True)
class Plan:
    """Which pages a run is to ask for, and under which options."""

    started_at: datetime
    options: RunOptions = field(default_factory=RunOptions)
    selection: frozenset[int] | None = None
    """The home pages to work on. None is all."""
    resume: bool = False
    """Leave alone what an open pass has already tried."""
    only: tuple[int, ...] | None = None
    """These pages and no others."""
    standby: bool = False
    """Stay until the servers of other processes are done too, to take over should one die."""

    @property
    def forced_since(self) -> datetime | None:
        return self.started_at if self.options.noheuristics else None

    def seconds_left(self) -> float:
        """What is left of `-max_time`. Without that option it is infinite."""
        limit = math.inf if self.options.max_time is None else self.options.max_time
        return limit - (utcnow() - self.started_at).total_seconds()

    def with_options(self, **changed: Any) -> Self:
        return replace(self, options=replace(self.options, **changed))


class Wait(NamedTuple):
    """Why no request goes to a server just now, as the progress line shows it."""

    server: str
    until: float | None
    """When the wait ends, on the monotonic clock."""
    why: str


@dataclass
class Progress:
    """Written by the run, and read by whoever shows it."""

    stage: str = "starting"
    counts: Counter[str] = field(default_factory=Counter)
    under_way: int = 0
    waits: dict[int, Wait] = field(default_factory=dict)
    plan: Plan | None = None
    """The plan of the crawl that is under way, if there is one."""
    should_give_way: Callable[[], bool] = lambda: False
    """Asked each second of a crawl. True ends it in good order, as `-max_time` does."""

    def describe(self) -> str:
        shown = ("requests", *ANSWERS, "indexed")
        counts = [f"{self.counts[name]:,} {name}" for name in shown if self.counts[name]]
        parts = [self.stage, ", ".join(counts)]
        if waits := list(self.waits.values()):
            first = min(waits, key=lambda wait: wait.until or float("inf"))
            time = f" {max(1, math.ceil(first.until - monotonic()))} s" if first.until else ""
            others = f" and {len(waits) - 1} more" if len(waits) > 1 else ""
            parts.append(f"waiting{time} for {first.server}{others} ({first.why})")
        elif self.under_way:
            parts.append(f"waiting for {self.under_way} to answer (see -timeout)")
        return "; ".join(filter(None, parts))


@dataclass(frozen=True)
class ActiveRun:
    """What each stage of a run is given."""

    session: "Session"
    plan: Plan
    presence: "Presence"
    progress: Progress
    tick: Callable[[], None] = lambda: None
    """Called several times a second while a crawl is under way, outside its event loop."""


@dataclass
class Outcome:
    """What the crawl leaves for the end of the run to deal with."""

    findings: Findings = field(default_factory=Findings)
    busy: set[int] = field(default_factory=set)
    """Servers left to other runs."""
    postponed: dict[str, datetime] = field(default_factory=dict)
    """Servers that asked to be left alone until then."""
    locked_out: set[int] = field(default_factory=set)
    """Servers whose login or browser failed, or that met a bug."""
    cut_short: str | None = None
    """The option that stopped it."""

    def absorb(self, other: "Outcome") -> None:
        """Add the outcome of another process of the same run."""
        self.findings.absorb(other.findings)
        self.busy |= other.busy
        self.postponed |= other.postponed
        self.locked_out |= other.locked_out
        self.cut_short = self.cut_short or other.cut_short

    def work_left(self, requests: int) -> Iterator[str]:
        """Why servers were left alone, in words."""
        if self.busy:
            whose = f"{len(self.busy)} servers are" if requests else "all the work is"
            yield f"{whose} in the hands of other runs"
        for server, until in list(self.postponed.items())[:3]:
            yield f"{server} asked to be left alone until {until:%Y-%m-%d %H:%M} UTC"

    @property
    def did_everything(self) -> bool:
        return not (self.busy or self.postponed or self.locked_out or self.cut_short)
