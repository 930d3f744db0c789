"""Starting the crawl loop from plain code. It is imported only once there is something to ask."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from crawler.loop.plan import Outcome, Plan, Progress
from crawler.state.session import Session
from crawler.waiting import in_background
from webbase.presence import Presence

if TYPE_CHECKING:
    from crawler.loop.scheduler import MakeFetcher

Crawl = Callable[[Session, Plan, Presence, Progress, Callable[[], None]], Outcome]
"""Does a run's requests. It calls the last argument now and then, from the calling thread."""


def locally(make_fetcher: "MakeFetcher | None" = None) -> Crawl:
    """Crawl in this process."""

    def work(
        session: Session,
        plan: Plan,
        presence: Presence,
        progress: Progress,
        tick: Callable[[], None],
    ) -> Outcome:
        from crawler.loop.scheduler import crawl

        coroutine = crawl(session, plan, presence, progress, make_fetcher)
        return in_background(coroutine, tick, session.db.hurry.set)

    return work
