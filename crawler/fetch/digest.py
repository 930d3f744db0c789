"""HTTP Digest authentication, which httpx works out."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

import httpx

from crawler.fetch.failure import FetchError
from crawler.fetch.messages import Answer, Refused, Request

Send = Callable[[Request], Awaitable[Answer | Refused]]


class Digest:
    """One server's login. It remembers the last challenge, which spares most requests a second."""

    def __init__(self, user: str, password: str) -> None:
        self._auth = httpx.DigestAuth(user, password)

    async def ask(self, request: Request, send: Send) -> Answer | Refused:
        try:
            flow = self._auth.auth_flow(httpx.Request(request.method, request.url))
        except httpx.InvalidURL:
            raise FetchError("bad_url", "the URL is not valid") from None
        signed = next(flow)
        answer = await send(_authorized(request, signed))
        head = [(name.encode(), value.encode("latin-1")) for name, value in answer.headers]
        try:
            signed = flow.send(httpx.Response(answer.code, headers=head, request=signed))
        except (StopIteration, httpx.ProtocolError, LookupError, ValueError, NotImplementedError):
            return answer  # it is no challenge, or none that httpx can meet
        return await send(_authorized(request, signed))


def _authorized(request: Request, signed: httpx.Request) -> Request:
    if "authorization" not in signed.headers:
        return request
    headers = {**request.headers, "Authorization": signed.headers["authorization"]}
    return replace(request, headers=headers)
