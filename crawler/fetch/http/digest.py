"""HTTP Digest authentication, which httpx works out."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

import httpx

from crawler.fetch.http.site_cookies import httpx_request
from crawler.fetch.messages import Answer, Refused, Request

Send = Callable[[Request], Awaitable[Answer | Refused]]

_BEFORE_DIGEST = re.compile(r", *(?=digest )", re.IGNORECASE)


class DigestLogin:
    """One server's login. It remembers the last challenge, which spares most requests a second."""

    def __init__(self, user: str, password: str) -> None:
        self._login = user, password
        self._auth = httpx.DigestAuth(user, password)

    async def ask(self, request: Request, send: Send) -> Answer | Refused:
        flow = self._auth.auth_flow(httpx_request(request.method, request.url))
        answer = await send(_authorized(request, next(flow)))
        for challenge in _challenges(answer):
            # httpx holds on to a challenge that it cannot meet, so each gets a fresh start.
            auth = httpx.DigestAuth(*self._login)
            flow = auth.auth_flow(httpx_request(request.method, request.url))
            head = [(b"www-authenticate", challenge.encode("latin-1"))]
            try:
                signed = flow.send(httpx.Response(401, headers=head, request=next(flow)))
            except (httpx.ProtocolError, LookupError, ValueError, NotImplementedError):
                continue
            self._auth = auth
            return await send(_authorized(request, signed))
        return answer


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
