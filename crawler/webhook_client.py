"""Posting JSON for the webhook, with the credentials, certificates and proxies of a crawl."""

from crawler.async_helpers import in_background
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.host_settings import HostSettings
from crawler.fetch.messages import Failed, FetchResult, Request
from webbase import WebbaseError, __version__

_ABOUT_THE_BODY = (400, 403, 413, 415, 422, 500)
"""The answers that one page may cause. A firewall in front of the receiver gives 403."""


def post_json(url: str, body: bytes, hosts: HostSettings | None) -> None:
    """Raises an error unless the answer is a 2xx: ConnectionError if the receiver seems down."""
    request = Request(
        url,
        agent=f"webbase/{__version__}",
        method="POST",
        headers={"Content-Type": "application/json"},
        body=body,
        accepts=lambda _: False,  # Only the status matters.
    )

    async def post() -> FetchResult:
        fetcher = Fetcher(hosts)
        try:
            return await fetcher.fetch(request)
        finally:
            await fetcher.aclose()

    result = in_background(post())
    if isinstance(result, Failed):
        raise ConnectionError(f"no answer came ({result.cause}): {result.detail}")
    if not 200 <= result.code < 300:
        kind = WebbaseError if result.code in _ABOUT_THE_BODY else ConnectionError
        raise kind(f"it answered {result.code}")
