"""How a front takes part in the requests of a crawl."""

import datetime
from typing import NamedTuple

from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import FetchResult, Request


class Exchange(NamedTuple):
    """The answer to a request, and what the observer makes of it."""

    answer: FetchResult
    leads_to: tuple[str, ...] | None = None
    """The URLs to follow, if the observer has chosen them. The body is then only cached."""
    tells_of_server: bool = True
    """Whether an error counts toward giving the server up."""


class Observer:
    """Makes each request. The survey, the Gopher report and the mirror each extend it."""

    keeps_cookies = True

    async def exchange(self, request: Request, fetcher: Fetcher) -> Exchange:
        return Exchange(await fetcher.fetch(request))

    async def time_of_day(self, request: Request, fetcher: Fetcher) -> datetime.time | None:
        return await fetcher.time_of_day(request)
