"""One HTTP request, from our message to httpcore and back."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import httpcore

from crawler.fetch.body_collector import BodyCollector, Unwanted
from crawler.fetch.failure import FetchError
from crawler.fetch.host_settings import HostSettings
from crawler.fetch.http import header_parsing as fields
from crawler.fetch.http.cookie_policy import CookieJar
from crawler.fetch.http.decompression import ACCEPT_ENCODING, CODINGS
from crawler.fetch.http.httpcore_connection import Transport
from crawler.fetch.http.pool import Pool
from crawler.fetch.messages import Answer, LoginForm, Refused, Request
from crawler.fetch.network.dialer import Dialer, Route
from crawler.fetch.network.endpoint import Endpoint
from webbase import urls

if TYPE_CHECKING:
    from crawler.fetch.http.digest import DigestLogin

_ACCEPT = b"text/html,application/xhtml+xml,*/*;q=0.8"
_TARGET = re.compile(r"[!-~]*")
# What a connection shows that the server closed, or littered, while it was idle. Under HTTP/2
# it may also be retired by a GOAWAY, after which h2 reads not even the last response.
_SIGNS_OF_STALENESS = ("closed", "tls", "not_http", "http2")


class HttpClient:
    """Sends HTTP requests with their headers and cookies, over connections that it reuses."""

    def __init__(self, dialer: Dialer, hosts: HostSettings, *, cookies: bool) -> None:
        self._dialer, self._hosts, self._takes_cookies = dialer, hosts, cookies
        self._pool = Pool()
        self.jars: defaultdict[LoginForm | None, CookieJar] = defaultdict(CookieJar)
        self._unencrypted_jar = CookieJar()
        """Requests that may carry no secret use this jar, since a session's cookie is one."""
        self._digests: dict[Endpoint, DigestLogin] = {}
        self._without_http2: set[Endpoint] = set()

    async def fetch(self, request: Request, route: Route) -> Answer | Refused:
        if not _TARGET.fullmatch(urls.split(request.url)[2]):
            raise FetchError("bad_url", "the URL holds a character that must be escaped")
        host = self._hosts.for_request(request)
        if host and host.digest:
            from crawler.fetch.http.digest import DigestLogin  # httpx is slow to import.

            digest = self._digests.setdefault(route.endpoint, DigestLogin(*host.digest))
            return await digest.ask(request, lambda signed: self._ask(signed, route))
        return await self._ask(request, route)

    def keep_cookies(self, request: Request, cookies: list[str]) -> None:
        headers = tuple(("set-cookie", cookie) for cookie in cookies)
        self.jars[request.login].receive(request, Answer(200, headers=headers), {})

    def close(self) -> None:
        self._pool.close()

    async def _ask(self, request: Request, route: Route) -> Answer | Refused:
        """Ask once more where it was the connection that failed, rather than the server."""
        headers = self._headers(request, route.endpoint)
        # A POST must not be sent twice, so it gets the surest way: a new HTTP/1.1 connection.
        may_repeat = request.method in ("GET", "HEAD")
        transport = self._pool.take(route) if may_repeat else None
        while True:
            is_reused = transport is not None
            if transport is None:
                http2 = may_repeat and route.endpoint not in self._without_http2
                transport = await Transport.open(route, self._dialer, request.timeout, http2)
            try:
                answer = await self._exchange(transport, request, headers)
                # With a 408 the server's idle timer ran out while the request was on its way.
                if not (is_reused and answer.code == 408):
                    return answer
            except FetchError as error:
                if error.failed.cause == "http2" and not is_reused and http2:
                    self._without_http2.add(route.endpoint)
                elif not (is_reused and error.failed.cause in _SIGNS_OF_STALENESS):
                    raise
            transport = None

    async def _exchange(
        self, transport: Transport, request: Request, headers: dict[bytes, bytes]
    ) -> Answer | Refused:
        result: Answer | Refused
        async with transport.exchange(request, headers) as response:
            result = fields.answer(response.status, response.headers, request.url)
            if result.code == 407 and transport.route.proxy:
                raise transport.route.proxy.refusal("407")
            if result.code >= 300 or result.code == 204 or request.method == "HEAD":
                await transport.discard_body(response)
            else:
                result = await _with_body(result, request, transport, response)
        self._pool.keep(transport)
        if self._takes_cookies:
            host = self._hosts.for_request(request)
            self._jar(request).receive(request, result, host.cookies if host else {})
        return result

    def _jar(self, request: Request) -> CookieJar:
        if request.is_anonymous:
            return CookieJar()
        if self._hosts.withholds_secrets(request):
            return self._unencrypted_jar
        host = self._hosts.of_url(request.url)
        return self.jars[request.login or (host.login_form if host else None)]

    def _headers(self, request: Request, endpoint: Endpoint) -> dict[bytes, bytes]:
        headers = {
            b"Host": endpoint.authority.encode(),
            b"Accept": _ACCEPT,
            b"Accept-Encoding": ACCEPT_ENCODING.encode(),
        }
        if etag := fields.validator(request.etag):
            headers[b"If-None-Match"] = fields.etag_forms(etag).encode("latin-1")
        if last_modified := fields.validator(request.last_modified):
            headers[b"If-Modified-Since"] = last_modified.encode("latin-1")
        host = self._hosts.for_request(request)
        given = {"User-Agent": request.agent, **request.headers, **(host.headers if host else {})}
        for name, value in given.items():
            if not fields.is_field(name, value):
                raise FetchError("bad_request", "a header holds a character that HTTP forbids")
            headers[name.title().encode()] = value.strip().encode(errors="replace")
        if request.body is not None:
            headers[b"Content-Length"] = b"%d" % len(request.body)
        if cookies := self._jar(request).cookies_for(request, host.cookies if host else {}):
            pairs = [f"{name}={value}".encode("latin-1") for name, value in cookies]
            headers[b"Cookie"] = b"; ".join(filter(None, [headers.get(b"Cookie"), *pairs]))
        return headers


async def _with_body(
    answer: Answer, request: Request, transport: Transport, response: httpcore.Response
) -> Answer | Refused:
    if answer.code == 206 and not fields.is_whole_range(fields.joined(answer, "content-range")):
        raise FetchError("cut_off", "the server sent only a part of the body")
    labels = fields.joined(answer, "content-encoding").lower().replace(",", " ").split()
    length = fields.joined(answer, "content-length")
    try:
        codings = [label for label in labels if label in CODINGS]
        size = int(length) if length.isdecimal() else None
        collector = BodyCollector(request, answer.content_type, size, codings)
        async for piece in response.aiter_stream():
            collector.feed(piece)
            if collector.full:
                transport.connection.close()
                break
        body, content_type = collector.finish()
    except Unwanted as why:
        transport.connection.close()
        return Refused(why.reason, answer.code, why.content_type, answer.banner, answer.headers)
    return replace(answer, body=body, content_type=content_type)
