"""Starting the crawl loop from plain code. It is imported only once there is something to ask."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from crawler.async_helpers import in_background
from crawler.policy.attention import Cause
from crawler.state.links import checks
from crawler.work.plan_and_progress import ActiveRun, Outcome
from crawler.work.watchdog import Watchdog

if TYPE_CHECKING:
    from crawler.gateway.middleware_base import RequestMiddleware
    from crawler.work.in_process_state import CrawlState

Crawl = Callable[[ActiveRun], Outcome]
"""Does a run's requests. It calls the run's `tick` now and then, from the calling thread."""


def locally(middleware: "RequestMiddleware | None" = None) -> Crawl:
    """Crawl in this process."""

    async def work(crawl: "CrawlState") -> None:
        from crawler.schedule import scheduler

        await scheduler.run(crawl, middleware)

    return partial(_in_loop, work)


def check_links(run: ActiveRun) -> list[Cause]:
    """Do the work of `-check_links`, if there is any."""
    if not (due := checks.due(run.session, run.plan.selection, run.plan.started_at)):
        return []
    from crawler.schedule.link_checker import LinkChecker

    run.progress.stage = "checking links"
    outcome = _in_loop(lambda crawl: LinkChecker(crawl).run(due), run)
    return list(outcome.findings.causes.values())


def _in_loop(work: Callable[["CrawlState"], Awaitable[None]], run: ActiveRun) -> Outcome:
    """Do the work in an event loop, while this thread checks that it makes progress."""
    from crawler.work.in_process_state import CrawlState

    watchdog = Watchdog()

    async def to_the_end() -> Outcome:
        crawl = CrawlState(run.session, run.plan, run.presence, run.progress, watchdog)
        try:
            await work(crawl)
        finally:
            await crawl.workers.close()
        return crawl.outcome

    def watch() -> None:
        watchdog.check()
        run.tick()

    return in_background(to_the_end(), watch, run.session.db.hurry.set)
