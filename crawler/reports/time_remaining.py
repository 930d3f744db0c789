"""What a run has left, and about how long that will take.

It is read from the base, so it holds for the workers of a cluster too.
"""

from collections import deque
from math import inf
from typing import NamedTuple

from crawler.policy.options.names_in_advice import advised
from crawler.policy.timing import due_dates
from crawler.state.home_scopes import Homes
from crawler.work.plan_and_progress import Plan
from webbase.db.transaction import Tx
from webbase.records import utcnow
from webbase.registry import servers, starts
from webbase.reports import run_progress

MOST_SITES = 8


class SiteOutlook(NamedTuple):
    """The pages that a run has done and has left on one server."""

    name: str
    done: int
    left: int
    seconds: float | None
    """None until its speed is known."""


class Outlook(NamedTuple):
    """The pages that a run has left, and the time that they will take."""

    sites: list[SiteOutlook]
    """The busy servers that have the most left."""
    other_sites: int
    left: int
    seconds: float | None
    is_limited: bool = False
    """Whether `-budget` or `-max_time` may end the run before its sites are done."""


class ServerQueue(NamedTuple):
    """The pages that wait for one server, and the delay that holds them up."""

    server: str
    pages: int
    delay: float
    remedy: str

    @property
    def seconds(self) -> float:
        return self.pages * self.delay


def longest_queue(tx: Tx, homes: Homes, plan: Plan) -> ServerQueue | None:
    """Of the servers with the most left, the slowest. It needs no measured speed."""
    if plan.only is not None or plan.options.norobot_exclusion:
        return None
    horizon = max(tx.now, plan.started_at + due_dates.GRACE)
    left = run_progress.left(tx, horizon, plan.started_at, plan.selection).most_common(MOST_SITES)
    named, queues = servers.load(tx, dict(left)), []
    for key, pages in left:
        for home in homes.load(tx, starts.on_server(tx, key)).values():
            is_selected = plan.selection is None or home.id in plan.selection
            if is_selected and (delay := home.rules.delay.default):
                allowed = min(plan.options.budget or pages, (plan.options.max_time or inf) / delay)
                remedy = advised(home.start.sites_file, "robot_delay", 2 if delay > 2 else 0)
                queues.append(ServerQueue(named[key].name, int(min(pages, allowed)), delay, remedy))
    return max(queues, key=lambda queue: queue.seconds, default=None)


class Speed:
    """How fast a count has grown over its last steps."""

    def __init__(self) -> None:
        self._steps: deque[tuple[float, int]] = deque(maxlen=60)

    def note(self, at: float, count: int) -> None:
        # Time before the first answer went on starting up and on robots.txt.
        if count and not (self._steps and self._steps[-1][1] == count):
            self._steps.append((at, count))

    def seconds_for(self, more: int) -> float | None:
        if not self._steps:
            return None
        (began, first), (ended, last) = self._steps[0], self._steps[-1]
        return more * (ended - began) / (last - first) if last > first else None


class Forecaster:
    """Looks at one run again and again, and learns its speed from that."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._overall = Speed()
        self._speeds: dict[int, Speed] = {}

    def look(self, tx: Tx, requests: int) -> Outlook:
        """`requests` are those that the run has made so far."""
        plan, now = self.plan, utcnow()
        elapsed = (now - plan.started_at).total_seconds()
        self._overall.note(elapsed, requests)
        if plan.only is not None:
            named_left = max(0, len(plan.only) - requests)
            return Outlook([], 0, named_left, self._overall.seconds_for(named_left))
        horizon = max(now, plan.started_at + due_dates.GRACE)
        left = run_progress.left(tx, horizon, plan.started_at, plan.selection)
        names = run_progress.leased(tx)
        shown = [key for key, _ in left.most_common() if key in names][:MOST_SITES]
        done = run_progress.done(tx, shown, plan.started_at)
        sites = []
        for key in sorted(shown, key=names.__getitem__):
            speed = self._speeds.setdefault(key, Speed())
            speed.note(elapsed, done[key])
            sites.append(
                SiteOutlook(names[key], done[key], left[key], speed.seconds_for(left[key]))
            )
        total, seconds = self._in_all(sites, left.total(), requests)
        if seconds is not None and plan.options.max_time is not None:
            seconds = min(seconds, max(0, plan.options.max_time - elapsed))
        is_limited = plan.options.budget is not None or plan.options.max_time is not None
        return Outlook(sites, len(left) - len(sites), total, seconds, is_limited)

    def _in_all(
        self, sites: list[SiteOutlook], due: int, requests: int
    ) -> tuple[int, float | None]:
        """The pages that the run will still request, and the seconds that this takes."""
        budget = self.plan.options.budget
        if budget is not None and budget - requests < due:
            allowed = max(0, budget - requests)
            return allowed, self._overall.seconds_for(allowed)
        # Servers are crawled side by side, so the slowest decides, unless many await their turn.
        estimates = [self._overall.seconds_for(due), *(site.seconds for site in sites)]
        return due, max((each for each in estimates if each is not None), default=None)
