"""What passes between the browser and the crawler, which makes all of its requests."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from crawler.login.repeatable_request import Call
from crawler.login.token_placeholders import Headers
from crawler.render.deadline import PageClock
from webbase import WebbaseError


@dataclass(frozen=True)
class Reply:
    """What the browser is given for a request."""

    code: int
    headers: Headers = ()
    body: bytes = field(default=b"", repr=False)


Respond = Callable[[Call, PageClock], Awaitable[Reply | None]]
"""Answers a page's request. The page sees None as a failure of the network."""


class BrowserStorage(NamedTuple):
    """What a login has left in the browser, for the pages of its origin. It is a secret."""

    origin: str
    local: dict[str, str]
    session: dict[str, str]
    cookies: str
    """Those that scripts may read, as in a `Cookie` header."""

    def by_store(self) -> dict[str, dict[str, str]]:
        pairs = (pair.partition("=") for pair in self.cookies.split("; "))
        cookies = {name: value for name, _, value in pairs}
        return {"local": self.local, "session": self.session, "cookie": cookies}


@dataclass(frozen=True)
class Order:
    """A page to build."""

    url: str
    document: Reply | None
    """The page as it was served. If None, `respond` is asked for it and for each later page."""
    agent: str
    seconds: float
    respond: Respond
    stored: BrowserStorage | None = field(default=None, repr=False)


class NoBrowser(WebbaseError):
    """The browser is not installed, or does not start. No page is to blame."""


class PageFailed(Exception):
    """One page could not be built. The browser may still build others."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause, self.detail = cause, detail
