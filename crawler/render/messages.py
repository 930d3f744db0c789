"""What passes between the browser and the crawler, which makes all of its requests."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from crawler.render.clock import PageClock
from webbase import WebbaseError

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Call:
    """A request of a page's, for a script or for data."""

    url: str
    method: str = "GET"
    headers: Headers = ()
    """Those that the page chose, with names in lower case."""
    body: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Reply:
    code: int
    headers: Headers = ()
    body: bytes = field(default=b"", repr=False)


Respond = Callable[[Call, PageClock], Awaitable[Reply | None]]
"""Answers a page's request. The page sees None as a failure of the network."""


@dataclass(frozen=True)
class Order:
    """A page to build."""

    url: str
    document: Reply
    agent: str
    seconds: float
    respond: Respond


class NoBrowser(WebbaseError):
    """The browser is not installed, or does not start. No page is to blame."""


class PageFailed(Exception):
    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause, self.detail = cause, detail
