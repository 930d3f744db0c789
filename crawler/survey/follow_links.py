"""Shapes the requests of a survey, and shows their answers to the tally."""

import asyncio
import string
import threading
from dataclasses import replace
from urllib.parse import quote

from crawler.extract.detect.mime_types import HTML
from crawler.extract.site.robots import Robots
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.http.header_parsing import joined
from crawler.fetch.messages import Answer, Failed, FetchResult, Refused, Request
from crawler.gateway.middleware_base import Exchange, RequestMiddleware
from crawler.policy.visit_results import is_transient
from crawler.survey import link_quirks, results
from crawler.survey.settings import SurveySettings
from crawler.survey.tally import Tally

_NO_HEAD = (405, 501)
_BUSY = (429, 503)


class SurveyMiddleware(RequestMiddleware):
    """Adds the caller's headers to each request, and chooses the links that are followed."""

    def __init__(
        self,
        settings: SurveySettings,
        tally: Tally,
        found: results.Results,
        request: results.Request,
    ) -> None:
        self.keeps_cookies = settings.reuse_cookies
        self._settings, self._tally, self._found, self._request = settings, tally, found, request
        self._spelling = {"netloc": settings.netloc_bug, "dots": not settings.normalize_uri}
        self._delay = settings.delay
        # The veto comes from the database's thread, and the two callbacks must not overlap.
        self._lock = threading.Lock()

    def veto(self, url: str) -> bool:
        with self._lock:
            return self._tally.refuses(url)

    async def exchange(self, request: Request, fetcher: Fetcher) -> Exchange:
        # robots.txt may redirect to a stranger, and the caller's headers may be secrets.
        if self._tally.is_on_site(request.url):
            request = replace(request, headers=dict(self._request.headers))
        if request.truncate:
            return Exchange(await self._fetch_robots(request, fetcher))
        with self._lock:
            self._tally.queued.discard(request.url)
        head = None
        if self._settings.do_head:
            head = await self._ask(replace(request, method="HEAD"), fetcher)
            if not _calls_for_get(head):
                return await asyncio.to_thread(self._take, request.url, head, None)
            await asyncio.sleep(self._delay)
        result = await self._ask(request, fetcher)
        return await asyncio.to_thread(self._take, request.url, result, head)

    async def _fetch_robots(self, request: Request, fetcher: Fetcher) -> FetchResult:
        result = await fetcher.fetch(request)
        if self._settings.do_head and isinstance(result, Answer):
            # The crawl takes a HEAD and its GET for one request, so their pause is ours to keep.
            self._delay = max(self._delay, Robots(result.body).crawl_delay(request.agent) or 0)
        return result

    async def _ask(self, request: Request, fetcher: Fetcher) -> FetchResult:
        self._request.url, self._request.method = request.url, request.method
        return await fetcher.fetch(request)

    def _take(self, url: str, result: FetchResult, head: FetchResult | None) -> Exchange:
        """Count a page's answer, and choose what it leads to."""
        found, tally = self._found, self._tally
        with self._lock:
            if self._settings.save_cookies:
                answers = [each for each in (head, result) if isinstance(each, Answer)]
                found.cookies.update({value for each in answers for value in each.set_cookies})
            if isinstance(result, Failed):
                tally.failed(url, f"{result.cause}: {result.detail}")
                return Exchange(result)
            tally.answered(url, result.code)
            if result.banner:
                found.server_tags[result.banner] += 1
            if isinstance(result, Refused):
                found.response = results.Response(url, result.code, {}, result.content_type, b"")
                if result.content_type in HTML:
                    tally.failed(url, "too large to be parsed")
                return Exchange(result)
            found.response = response = _response(url, result)
            if is_transient(result.code) and result.code not in _BUSY:
                # The crawl would soon give the server up, but here an error page is a finding.
                return Exchange(result, tells_of_server=False)
            if 300 <= result.code < 400:
                return Exchange(replace(result, location=self._move(url, result)))
            is_page = result.code < 300 and result.content_type in HTML
            is_page &= self._request.method == "GET"
            targets = self._parse(response, result) if is_page else []
        # A survey keeps no copy.
        return Exchange(replace(result, body=b""), leads_to=tuple(targets))

    def _move(self, url: str, answer: Answer) -> str | None:
        if answer.location is None:
            return None
        sent = answer.header("location") or ""
        escaped = quote(sent, safe=string.punctuation + " ", encoding="latin-1")
        written = link_quirks.resolve(escaped, url, **self._spelling) or answer.location
        return self._tally.link(url, written, self._settings.follow_moves)

    def _parse(self, response: results.Response, answer: Answer) -> list[str]:
        url, charset = response.url, answer.charset
        if self._settings.source_callback:
            self._settings.source_callback(self._request, response)
        body: object = response.body
        if isinstance(body, str):
            body, charset = body.encode(errors="replace"), "utf-8"
        if not isinstance(body, bytes | bytearray):
            raise TypeError(f"response.body must be bytes or str, not {type(body).__name__}")
        content_type = answer.content_type or HTML[0]
        links = link_quirks.links(url, bytes(body), content_type, charset, **self._spelling)
        return self._tally.page(url, links)


def _calls_for_get(head: FetchResult) -> bool:
    if not isinstance(head, Answer):
        return False
    return head.code in _NO_HEAD or (head.code < 300 and head.content_type in (*HTML, None))


def _response(url: str, answer: Answer) -> results.Response:
    headers = {name.lower(): joined(answer, name) for name, _ in answer.headers}
    return results.Response(url, answer.code, headers, answer.content_type, answer.body)
