"""One HTTP request, from our message to httpx and back."""

import re
from functools import lru_cache

import httpx

from crawler.fetch import fields
from crawler.fetch.codings import ACCEPT_ENCODING, CODINGS
from crawler.fetch.cookies import CookieJar
from crawler.fetch.dialer import Dialer, Route
from crawler.fetch.endpoint import Endpoint
from crawler.fetch.failure import FetchError
from crawler.fetch.framing import declared_length
from crawler.fetch.head import Head, is_field
from crawler.fetch.hosts import HostSettings
from crawler.fetch.intake import Intake, Unwanted
from crawler.fetch.messages import Answer, Refused, Request
from crawler.fetch.transport import Transport
from webbase import urls

_TARGET = re.compile(r"/[!-~]*")
_NO_CONTENT = httpx.ByteStream(b"")


class _NoCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        """Keep none. httpx's jar is slow even for a response that sets no cookie."""


class _Client(httpx.AsyncClient):
    cookies = _NoCookies()  # type: ignore[override]


class Http:
    def __init__(self, dialer: Dialer, hosts: HostSettings, *, cookies: bool) -> None:
        self._hosts = hosts
        self._jar = CookieJar() if cookies else None
        self._client = _Client(transport=Transport(dialer), trust_env=False)

    async def fetch(self, request: Request, route: Route) -> Answer | Refused:
        endpoint, target = route.endpoint, urls.split(request.url)[2] or "/"
        if not _TARGET.fullmatch(target):
            raise FetchError("bad_url", "the URL holds a character that must be escaped")
        outgoing = httpx.Request(
            request.method,
            _origin(endpoint),
            headers=self._headers(request, endpoint, target),
            stream=_NO_CONTENT,
            # httpx would parse the URL again, and escape it by rules other than WHATWG's.
            extensions={
                "target": target.encode(),
                "route": route,
                "on_send": request.on_send,
                "timeout": {"read": request.timeout},
            },
        )
        response = await self._client.send(outgoing, stream=True)
        head: Head = response.extensions["head"]
        content_type, charset = fields.media_type(head)
        set_cookies, body = head.every("set-cookie"), b""
        try:
            if self._jar:
                for set_cookie in set_cookies:
                    self._jar.receive(endpoint, target, set_cookie)
            if head.code < 300 and head.code != 204 and outgoing.method != "HEAD":
                body, content_type = await _read_body(request, response, head, content_type)
        except Unwanted as unwanted:
            banner = fields.banner(head)
            return Refused(unwanted.reason, head.code, unwanted.content_type, banner, head.fields)
        finally:
            await response.aclose()
        return Answer(
            code=head.code,
            body=body,
            content_type=content_type,
            charset=charset,
            etag=fields.validator(head.first("etag")),
            last_modified=fields.validator(head.first("last-modified")),
            location=fields.location(head, request.url),
            retry_after=fields.retry_after(head),
            banner=fields.banner(head),
            robots_tags=head.every("x-robots-tag"),
            set_cookies=set_cookies,
            headers=head.fields,
        )

    async def aclose(self) -> None:
        await self._client.aclose()

    def _headers(self, request: Request, endpoint: Endpoint, target: str) -> dict[bytes, bytes]:
        headers = {
            b"Host": endpoint.authority.encode(),
            b"User-Agent": _agent(request.agent),
            b"Accept": b"*/*",
            b"Accept-Encoding": ACCEPT_ENCODING.encode(),
        }
        if etag := fields.validator(request.etag):
            headers[b"If-None-Match"] = etag.encode("latin-1")
        if last_modified := fields.validator(request.last_modified):
            headers[b"If-Modified-Since"] = last_modified.encode("latin-1")
        for name, value in request.headers.items():
            headers[name.title().encode()] = _value(name, value)
        received = self._jar.cookies_for(endpoint, target) if self._jar else []
        cookies = [f"{name}={value}".encode("latin-1") for name, value in received]
        if host := self._hosts.find(endpoint):
            headers |= {name.encode(): value.encode() for name, value in host.headers.items()}
            # A server that renews a configured cookie expects the new value.
            renewed = dict(received)
            cookies += [f"{n}={v}".encode() for n, v in host.cookies.items() if n not in renewed]
        if cookies:
            headers[b"Cookie"] = b"; ".join(filter(None, [headers.get(b"Cookie"), *cookies]))
        return headers


async def _read_body(
    request: Request, response: httpx.Response, head: Head, declared_type: str | None
) -> tuple[bytes, str]:
    if fields.is_fragment(head):
        raise FetchError("cut_off", "the server sent only a part of the body")
    labels = head.words("content-encoding") + head.words("transfer-encoding")
    codings = [label for label in labels if label in CODINGS]
    intake = Intake(request, declared_type, declared_length(head), codings)
    async for piece in response.aiter_raw():
        intake.feed(piece)
        if intake.full:
            break
    return intake.finish()


@lru_cache(maxsize=4096)
def _origin(endpoint: Endpoint) -> httpx.URL:
    try:
        return httpx.URL(f"{endpoint.scheme}://{endpoint.authority}")
    except httpx.InvalidURL:
        raise FetchError("bad_url", "the host name is not valid") from None


@lru_cache(maxsize=64)
def _agent(agent: str) -> bytes:
    return _value("User-Agent", agent)


def _value(name: str, value: str) -> bytes:
    if not is_field(name, value):
        raise FetchError("bad_request", "a request header holds a character that HTTP forbids")
    return value.encode(errors="replace")
