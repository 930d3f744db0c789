"""Starting the crawl loop from plain code. It is imported only once there is something to ask."""

from collections.abc import Awaitable, Callable
from functools import partial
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
    from crawler.work.crawl_state import CrawlState

Crawl = Callable[[Session, Plan, Presence, Progress, Callable[[], None]], Outcome]
"""Does a run's requests. It calls the last argument now and then, from the calling thread."""


def locally(observer: "Observer | None" = None) -> Crawl:
    """Crawl in this process."""

    async def work(crawl: "CrawlState") -> None:
        from crawler.schedule import scheduler

        await scheduler.run(crawl, observer)

    return partial(_in_loop, work)


def check_links(
    session: Session, plan: Plan, presence: Presence, progress: Progress
) -> list[Cause]:
    """Do the work of `-check_links`, if there is any."""
    if not (due := checks.due(session, plan.selection, plan.started_at)):
        return []
    from crawler.schedule.link_checker import LinkChecker

    progress.stage = "checking links"
    outcome = _in_loop(lambda crawl: LinkChecker(crawl).run(due), session, plan, presence, progress)
    return list(outcome.findings.causes.values())


def _in_loop(
    work: Callable[["CrawlState"], Awaitable[None]],
    session: Session,
    plan: Plan,
    presence: Presence,
    progress: Progress,
    tick: Callable[[], None] = lambda: None,
) -> Outcome:
    """Do the work in an event loop, while this thread checks that it makes progress."""
    from crawler.work.crawl_state import CrawlState

    watchdog = Watchdog()

    async def run() -> Outcome:
        crawl = CrawlState(session, plan, presence, progress, watchdog)
        try:
            await work(crawl)
        finally:
            await crawl.workers.close()
        return crawl.outcome

    def watch() -> None:
        watchdog.check()
        tick()

    return in_background(run(), watch, session.db.hurry.set)
