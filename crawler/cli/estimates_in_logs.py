"""How long a crawl will take, for output that goes to a pipe or a log and so has no display."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from crawler.reports.safe_output import counted, duration
from crawler.reports.time_remaining import longest_queue
from crawler.state.session import Session
from crawler.work.plan_and_progress import Progress
from webbase import WebbaseError

_WORTH_A_WORD_SECONDS = 120
_LONGEST_PAUSE_SECONDS = 600


@contextlib.contextmanager
def announcing(session: Session, progress: Progress, say: Callable[[str], None]) -> Iterator[None]:
    """Say so once the crawl turns out to be long, and again whenever the estimate has doubled."""
    ended = threading.Event()

    def keep_looking() -> None:
        pause, threshold = 1.0, float(_WORTH_A_WORD_SECONDS)
        while not ended.wait(pause):
            if (plan := progress.plan) is None:
                continue
            pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS)
            # The run itself reports a database that fails.
            with contextlib.suppress(WebbaseError):
                queue = session.db.read(longest_queue, session.homes, plan)
                if queue and queue.seconds >= threshold:
                    threshold = 2 * queue.seconds
                    say(
                        f"{queue.server}: {counted(queue.pages, 'page')} to go, which takes at"
                        f" least {duration(queue.seconds)} with {queue.delay:g} s between requests;"
                        f" for a server of your own, {queue.remedy} is faster"
                    )

    # Never waited for, since the database may be away.
    threading.Thread(target=keep_looking, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
