"""Reading robots.txt by RFC 9309, and what follows when it has changed."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from crawler.extract.robots import Robots
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Answer, Failed, FetchResult
from crawler.loop.plan import Plan
from crawler.loop.queue import Job
from crawler.loop.visitor import is_passing, request_for
from webbase import members, servers, starts, urls
from webbase.records import RobotsFile, utcnow
from webbase.tx import Tx

log = logging.getLogger("webbase.robots")

MAX_AGE = timedelta(days=1)
_MAX_BYTES = 512 << 10
_MAX_REDIRECTS = 5


class RobotsVisit(NamedTuple):
    origin: str
    status: str
    body: bytes | None
    """None if it could not be read, which postpones everything else there."""
    detail: str = ""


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
    fetcher: Fetcher, origin: str, job: Job, learn: Callable[[FetchResult], None]
) -> RobotsVisit:
    url: str | None = f"{origin}/robots.txt"
    for _ in range(_MAX_REDIRECTS + 1):
        if url is None or not url.startswith("http"):
            break
        request = replace(request_for(url, job), size_limit=_MAX_BYTES + 1, truncate=True)
        answer = await fetcher.fetch(request)
        if urls.server(url) == urls.server(origin):
            learn(answer)
        status = answer.cause if isinstance(answer, Failed) else str(answer.code)
        log.debug("%s: %s", url, status)
        if isinstance(answer, Failed):
            return RobotsVisit(origin, status, None, answer.detail)
        if is_passing(answer.code) and answer.code != 408:
            return RobotsVisit(origin, status, None, f"robots.txt answered {status}")
        if not isinstance(answer, Answer) or answer.code >= 400:
            break
        if answer.code < 300:
            return RobotsVisit(origin, status, answer.body)
        url = answer.location
    return RobotsVisit(origin, status, b"")


def record(tx: Tx, server_id: int, visit: RobotsVisit) -> list[int]:
    """Store it. Returns the home pages that must be walked, if its rules have changed."""
    old = servers.robots_of(tx, [visit.origin]).get(visit.origin)
    old = old or RobotsFile(visit.origin, server_id, "", b"", None)
    file = old._replace(status=visit.status)
    if visit.body is not None:
        file = file._replace(body=visit.body, read_at=tx.now)
    servers.save_robots(tx, file)
    if file.body == old.body:
        return []
    tx.invalidate()
    affected = members.starts_on_server(tx, server_id)
    starts.edited(tx, affected)
    return affected
