"""HTTP Digest authentication, which httpx works out."""

import re
from collections.abc import Awaitable, Callable, Generator
from dataclasses import replace

import httpx

from crawler.fetch.failure import FetchError
from crawler.fetch.messages import Answer, Refused, Request

Send = Callable[[Request], Awaitable[Answer | Refused]]

_BEFORE_DIGEST = re.compile(r", *(?=digest )", re.IGNORECASE)


class Digest:
    """One server's login. It remembers the last challenge, which spares most requests a second."""

    def __init__(self, user: str, password: str) -> None:
        self._login = user, password
        self._auth = httpx.DigestAuth(user, password)

    async def ask(self, request: Request, send: Send) -> Answer | Refused:
        answer = await send(_authorized(request, next(_flow(self._auth, request))))
        for challenge in _challenges(answer):
            # httpx holds on to a challenge that it cannot meet, so each gets a fresh start.
            auth = httpx.DigestAuth(*self._login)
            flow = _flow(auth, request)
            head = [(b"www-authenticate", challenge.encode("latin-1"))]
            try:
                signed = flow.send(httpx.Response(401, headers=head, request=next(flow)))
            except (httpx.ProtocolError, LookupError, ValueError, NotImplementedError):
                continue
            self._auth = auth
            return await send(_authorized(request, signed))
        return answer


def _flow(auth: httpx.Auth, request: Request) -> Generator[httpx.Request, httpx.Response, None]:
    try:
        return auth.auth_flow(httpx.Request(request.method, request.url))
    except httpx.InvalidURL:
        raise FetchError("bad_url", "the URL is not valid") from None


def _challenges(answer: Answer | Refused) -> list[str]:
    """The Digest challenges of a 401, in the server's order of preference."""
    if answer.code != 401:
        return []
    lines = answer.header_values("www-authenticate")
    offers = (offer for line in lines for offer in _BEFORE_DIGEST.split(line))
    return [offer for offer in offers if offer.lower().startswith("digest ")]


def _authorized(request: Request, signed: httpx.Request) -> Request:
    if "authorization" not in signed.headers:
        return request
    headers = {**request.headers, "Authorization": signed.headers["authorization"]}
    return replace(request, headers=headers)
