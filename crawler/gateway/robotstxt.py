"""Reading robots.txt by RFC 9309."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from crawler.extract.site.robots import Robots
from crawler.fetch.messages import Answer, Failed, FetchResult, Request
from crawler.policy.visit_results import RobotsVisit, is_transient
from crawler.schedule.queue import Job
from crawler.work.plan import Plan
from webbase import urls
from webbase.db.transaction import Tx
from webbase.records import utcnow
from webbase.registry import servers

log = logging.getLogger("webbase.robots")

MAX_AGE = timedelta(days=1)
_MAX_BYTES = 512 << 10
_MAX_REDIRECTS = 5


class Known(NamedTuple):
    robots: Robots
    good_until: datetime


def stored(tx: Tx, origin: str, plan: Plan) -> tuple[Known | None, bytes]:
    """Our copy if it is young enough, and its bytes in any case."""
    file = servers.robots_of(tx, [origin]).get(origin)
    if file is None or file.read_at is None:
        return None, b""
    if file.read_at + MAX_AGE < utcnow() or (
        plan.options.noheuristics and file.read_at < plan.started_at
    ):
        return None, file.body
    log.debug("%s/robots.txt was read at %s", origin, file.read_at)
    return Known(Robots(file.body), file.read_at + MAX_AGE), file.body


async def read(
    job: Job, ask: Callable[[Request], Awaitable[FetchResult]], origin: str | None = None
) -> RobotsVisit:
    origin = origin or urls.origin(job.row.url)
    url: str | None = f"{origin}/robots.txt"
    for _ in range(_MAX_REDIRECTS + 1):
        if url is None or not url.startswith("http"):
            break
        answer = await ask(replace(job.request(url), size_limit=_MAX_BYTES + 1, truncate=True))
        status = answer.cause if isinstance(answer, Failed) else str(answer.code)
        log.debug("%s: %s", url, status)
        if isinstance(answer, Failed):
            return RobotsVisit(origin, status, None, answer.detail)
        if answer.is_challenge:
            return RobotsVisit(
                origin, status, None, f"it answered {status}, a bot check's challenge"
            )
        if is_transient(answer.code) and answer.code != 408:
            return RobotsVisit(origin, status, None, f"robots.txt answered {status}")
        if not isinstance(answer, Answer) or answer.code >= 400:
            break
        if answer.code < 300:
            return RobotsVisit(origin, status, answer.body)
        url = answer.location
    return RobotsVisit(origin, status, b"")
