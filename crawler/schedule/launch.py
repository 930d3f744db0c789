"""Starting the crawl loop from plain code. It is imported only once there is something to ask."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from crawler.policy.attention import Cause
from crawler.state.links import checks
from crawler.state.session import Session
from crawler.waiting import in_background
from crawler.work.plan import Outcome, Plan, Progress
from crawler.work.watchdog import Watchdog
from webbase.db.liveness import Presence

if TYPE_CHECKING:
    from crawler.gateway.observer import Observer

Crawl = Callable[[Session, Plan, Presence, Progress, Callable[[], None]], Outcome]
"""Does a run's requests. It calls the last argument now and then, from the calling thread."""


def locally(observer: "Observer | None" = None) -> Crawl:
    """Crawl in this process."""

    def work(
        session: Session,
        plan: Plan,
        presence: Presence,
        progress: Progress,
        tick: Callable[[], None],
    ) -> Outcome:
        from crawler.schedule.scheduler import crawl

        watchdog = Watchdog()

        def watch() -> None:
            watchdog.check()
            tick()

        coroutine = crawl(session, plan, presence, progress, watchdog, observer)
        return in_background(coroutine, watch, session.db.hurry.set)

    return work


def check_links(
    session: Session, plan: Plan, presence: Presence, progress: Progress
) -> list[Cause]:
    """Do the work of `-check_links`, if there is any."""
    if not (due := checks.due(session, plan.selection, plan.started_at)):
        return []
    from crawler.schedule import link_checker

    progress.stage, watchdog = "checking links", Watchdog()
    coroutine = link_checker.check_links(session, plan, presence, progress, watchdog, due)
    outcome = in_background(coroutine, watchdog.check, session.db.hurry.set)
    return list(outcome.findings.causes.values())
