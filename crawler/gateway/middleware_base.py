"""How a front takes part in the requests of a crawl."""

from datetime import datetime, timedelta
from typing import NamedTuple

from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import FetchResult, Request


class Exchange(NamedTuple):
    """The answer to a request, and what the middleware makes of it."""

    answer: FetchResult
    leads_to: tuple[str, ...] | None = None
    """The URLs to follow, if the middleware has chosen them. The body is then only cached."""
    tells_of_server: bool = True
    """Whether an error counts toward giving the server up."""


class RequestMiddleware:
    """Makes each request. The survey, the Gopher report and the mirror each extend it."""

    keeps_cookies = True

    async def exchange(self, request: Request, fetcher: Fetcher) -> Exchange:
        return Exchange(await fetcher.fetch(request))

    async def clock_offset(self, request: Request, fetcher: Fetcher) -> timedelta | None:
        """How far a server's time of day is ahead of ours. None if it does not tell."""
        told, now = await fetcher.time_of_day(request), datetime.now()
        return None if told is None else datetime.combine(now, told) - now
