"""The one way to ask a server for something."""

import asyncio
import datetime
import logging
from typing import TYPE_CHECKING

from crawler.fetch import gopher
from crawler.fetch.daytime import daytime
from crawler.fetch.failure import FetchError
from crawler.fetch.host_settings import HostSettings
from crawler.fetch.messages import Answer, Failed, FetchResult, LoginForm, Refused, Request
from crawler.fetch.network.dialer import Dialer
from crawler.fetch.network.dns import Resolver
from crawler.fetch.network.endpoint import endpoint_of
from webbase import urls

if TYPE_CHECKING:
    from crawler.fetch.http.client import HttpClient

log = logging.getLogger("webbase.webtools")

_ADDRESS_SECONDS = 10


class Fetcher:
    """Holds connections, addresses and cookies. It belongs to the event loop that first uses it."""

    def __init__(
        self,
        hosts: HostSettings | None = None,
        *,
        cookies: bool = True,
        resolver: Resolver | None = None,
    ) -> None:
        self._hosts, self._cookies = hosts or HostSettings(), cookies
        self._dialer = Dialer(self._hosts, resolver)
        self._http: HttpClient | None = None

    async def fetch(self, request: Request) -> FetchResult:
        """Make one request, and follow no redirect. Whatever the server does is a result."""
        result: FetchResult
        try:
            result = await self._exchange(request)
        except FetchError as error:
            result = error.failed
        except (OSError, ValueError) as error:
            # Its text could quote a header, and so a secret.
            result = Failed("error", f"unexpected {type(error).__name__}")
        if log.isEnabledFor(logging.DEBUG):
            # A login's redirects carry tickets in their queries, and may echo the password.
            shown = request.url.partition("?")[0] if request.login else request.url
            log.debug("%s %s: %s", request.method, shown, _summary(result))
        return result

    def without_secrets(self) -> "Fetcher":
        """Another fetcher behind the same guard, which has no credentials and keeps no cookies."""
        other = Fetcher(self._hosts.without_secrets(), cookies=False)
        other._dialer.guard = self._dialer.guard  # It has learnt which hosts are public.
        return other

    async def refusal(self, request: Request) -> Failed | None:
        """Why a request would not even be sent: its host is unknown, or the guard forbids it."""
        try:
            await self._dialer.route(endpoint_of(request.url), request)
        except FetchError as error:
            return error.failed
        return None

    def keep_cookies(self, request: Request, cookies: list[str]) -> None:
        """Take these as if the answer to an earlier request had set them."""
        if self._http:
            self._http.keep_cookies(request, cookies)

    def forget_session(self, login: LoginForm) -> None:
        if self._http:
            self._http.jars.pop(login, None)

    async def address(self, url: str) -> str | None:
        """The first IP address of a URL's host. None if it is unknown, or behind a proxy."""
        if not urls.is_fetchable(url):
            return None
        try:
            return await self._dialer.address(endpoint_of(url), _ADDRESS_SECONDS)
        except FetchError:
            return None

    async def time_of_day(self, request: Request) -> datetime.time | None:
        """What the daytime port of a request's host says, if the guard lets us ask."""
        try:
            route = await self._dialer.route(endpoint_of(request.url), request)
        except FetchError:
            return None
        return None if route.proxy else await daytime(route.addresses)

    async def is_reachable(self, request: Request) -> bool:
        """Whether a Gopher server accepts a connection. One that the guard refuses is not tried."""
        try:
            route = await self._dialer.route(endpoint_of(request.url), request)
            (await gopher.connect(route, self._dialer, request.timeout)).close()
        except (FetchError, ValueError):
            return False
        return True

    async def aclose(self) -> None:
        if self._http:
            self._http.close()
            self._http = None
        await self._dialer.dns.aclose()
        await asyncio.sleep(0)  # sockets are closed on the loop's next turn

    async def _exchange(self, request: Request) -> Answer | Refused:
        if not urls.is_fetchable(request.url):
            raise FetchError("scheme", "only http, https and gopher URLs are fetched")
        route = await self._dialer.route(endpoint_of(request.url), request)
        if route.endpoint.scheme == "gopher":
            return await gopher.fetch(request, route, self._dialer)
        if self._http is None:
            # httpcore is slow to import, and a run with nothing due has no use for it.
            from crawler.fetch.http.client import HttpClient

            self._http = HttpClient(self._dialer, self._hosts, cookies=self._cookies)
        return await self._http.fetch(request, route)


def _summary(result: FetchResult) -> str:
    match result:
        case Answer():
            return f"{result.code}, {result.content_type or 'no type'}, {len(result.body)} bytes"
        case Refused():
            return f"{result.code}, {result.content_type or 'no type'}, refused by {result.reason}"
        case Failed():
            return f"failed ({result.cause}): {result.detail}"
