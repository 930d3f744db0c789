"""The HTML that a site's hash routes share, which is asked for once in a run."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from weakref import WeakValueDictionary

from crawler.extract.detect import mime_types
from crawler.fetch.messages import Answer, Request
from crawler.gateway.middleware_base import Exchange
from crawler.gateway.throttle import Turn
from webbase import urls
from webbase.cache import Cache, file_name
from webbase.records import Page

_MOST_BYTES = 16 << 20


class RouteDocuments:
    """Keeps the latest answers that hold HTML, a 304 with the body that it stands for."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._answers: dict[tuple[str, str], Answer] = {}
        self._bytes = 0
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def ask(
        self,
        page: Page,
        request: Request,
        turn: Turn,
        send: Callable[[Request, Turn], Awaitable[Exchange]],
    ) -> Exchange:
        """What the page's own request would bring."""
        url = urls.document(page.url)
        lock, key = self._locks.setdefault(url, asyncio.Lock()), (url, request.agent)
        if lock.locked() or key in self._answers:
            turn.give_back_unused()
        async with lock:
            if kept := self._answers.get(key):
                return Exchange(_for_page(kept, page, request))
            if turn.is_over:
                turn = await turn.next()
            exchange = await send(replace(request, url=url), turn)
            if not isinstance(answer := exchange.answer, Answer):
                return exchange
            if answer.location:
                # As in a browser, the route goes along.
                route = page.url.removeprefix(url)
                return Exchange(replace(answer, location=answer.location + route))
            if whole := await self._whole(page, answer):
                self._keep(key, whole)
            return exchange

    async def _whole(self, page: Page, answer: Answer) -> Answer | None:
        if answer.code == 304 and page.cache_file and page.content_type in mime_types.HTML:
            body = await asyncio.to_thread(self._cache.load, page.cache_file)
            return None if body is None else as_stored(page, answer, body)
        is_html = answer.content_type in mime_types.HTML and not answer.is_challenge
        return answer if answer.code == 200 and is_html else None

    def _keep(self, key: tuple[str, str], answer: Answer) -> None:
        self._answers[key] = answer
        self._bytes += len(answer.body)
        while self._bytes > _MOST_BYTES:
            self._bytes -= len(self._answers.pop(next(iter(self._answers))).body)


def as_stored(page: Page, not_modified: Answer, body: bytes) -> Answer:
    """A 304, filled in from the page's copy."""
    return replace(
        not_modified,
        body=body,
        content_type=page.content_type,
        charset=page.charset,
        etag=page.etag,
        last_modified=page.last_modified,
    )


def _for_page(answer: Answer, page: Page, request: Request) -> Answer:
    """Another page's 304 holds for this one only if its copy is the same."""
    is_conditional = request.etag or request.last_modified
    is_held = answer.code == 304 and page.cache_file == file_name(page.url, answer.body)
    if is_conditional and is_held:
        return answer
    return replace(answer, code=200)
