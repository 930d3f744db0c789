"""The requests of rendered pages. The crawler makes them, under its rules and once in a run."""

import asyncio
import json
import re
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from crawler.fetch.messages import Answer, Failed, FetchResult, Refused, Request
from crawler.gateway.gateway import Gateway
from crawler.gateway.other_servers import Waiting
from crawler.gateway.throttle import Turn
from crawler.login.repeatable_request import Call
from crawler.login.token_placeholders import redacted, shows_token
from crawler.policy.timing import validators
from crawler.policy.visit_results import is_transient
from crawler.work.in_process_state import CrawlState
from crawler.work.pending_job import Job
from webbase import urls
from webbase.pages import render_inputs
from webbase.records import Read, Reason, Status

_SHOWN_HEADERS = re.compile(r"content-(type|range)|link|x-.*(total|count|pag).*", re.IGNORECASE)
"""Those that say what the data is, and how it is paged. Others may hold a session's secrets."""
_MOST_SHOWN, _LONGEST_SHOWN = 8, 1000
_LARGEST_POST = 1 << 20
_NOT_SHARED = Failed("not_shared", "its host is under [hosts], and allows this site no reading")

TOO_LARGE = "too_large"
"""The answer to a request that was not stored whole, and so cannot be repeated."""


class Asker(NamedTuple):
    """The visit on whose behalf a file is asked for."""

    job: Job
    turn: Turn
    waiting: Waiting = nullcontext


@dataclass
class _File:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    read: Read | None = None


class PageRequests:
    """Remembers the answers of a run. Their bodies are in the cache."""

    def __init__(self, crawl: CrawlState, gateway: Gateway) -> None:
        self._crawl, self._gateway = crawl, gateway
        self._cache, self._hosts = crawl.session.base.cache, crawl.hosts
        self._files: defaultdict[tuple[Call, str, bool], _File] = defaultdict(_File)

    async def get(
        self, asker: Asker, call: Call, before: Read | None, *, wants_body: bool
    ) -> tuple[Read, bytes]:
        """What a request brings now, and its body. `before` makes the request conditional."""
        if refusal := await self._refusal(asker, call):
            return refusal, b""
        file = self._files[call, asker.job.rules.agent, asker.job.owns(call.url)]
        with asker.waiting():
            await file.lock.acquire()
        try:
            body = None
            if file.read is None:
                file.read, body = await self._fetch(asker, call, before)
            if body is None and wants_body and file.read.cache_file:
                body = await asyncio.to_thread(self._cache.load, file.read.cache_file)
                if body is None:
                    file.read, body = await self._fetch(asker, call, None)
            return file.read, body or b""
        finally:
            file.lock.release()

    async def _refusal(self, asker: Asker, call: Call) -> Read | None:
        """Why the request is not made. It depends on the page, so it is not remembered."""
        job, url, is_own = asker.job, call.url, asker.job.owns(call.url)

        def refused(word: str, detail: str) -> Read:
            return self._unanswered(asker, call)._replace(answer=word, detail=detail[:255])

        if _is_too_large(call):
            return Read(redacted(url)[:255], answer=TOO_LARGE, detail="the request is too large")
        if call.method != "GET" and not (call.method == "POST" and is_own):
            return refused("method", "only GET is sent, and POST to a page's own server")
        if call.method == "POST" and not job.rules.render_post:
            return refused("method", "POST needs -render_post")
        if await self._crawl.writer.read(self._crawl.session.homes.is_taken_down, url):
            return refused("takedown", "it was taken down")
        with asker.waiting():
            refusal = await self._gateway.refusal(job, url)
        if refusal is None:
            return None
        is_lasting = refusal.cause in ("private_address", "scheme", Reason.ROBOTS)
        return refused(refusal.cause if is_lasting else Status.TIMEOUT, refusal.detail)

    async def _fetch(
        self, asker: Asker, call: Call, before: Read | None
    ) -> tuple[Read, bytes | None]:
        """Make the request, and cache what it brings. The body is None after a 304."""
        request = call.request(asker.job.request(call.url))
        may_be_conditional = call.method == "GET" and not self._crawl.plan.options.reload
        if before and before.cache_file and may_be_conditional:
            request = replace(request, etag=before.etag, last_modified=before.last_modified)
        answer = await self._send(asker, request)
        is_conditional = request.etag or request.last_modified
        if before and is_conditional and isinstance(answer, Answer) and answer.code == 304:
            return before, None
        read = _answered(self._unanswered(asker, call), answer)
        if read.code == 401 and read.sent_headers is None:
            read = read._replace(
                answer=Status.TIMEOUT, detail="the login's token is no longer accepted"
            )
        if read.code is None or not (isinstance(answer, Answer) and answer.body):
            return read, b""
        name = render_inputs.file_for(read.url, answer.body)
        await asyncio.to_thread(self._cache.store, name, answer.body)
        return read._replace(cache_file=name, body_hash=urls.digest(answer.body)), answer.body

    async def _send(self, asker: Asker, request: Request) -> FetchResult:
        job, host = asker.job, self._hosts.of_url(request.url)
        if not job.owns(request.url):
            # As a stranger, so that no page reads what we have the keys to.
            answer = await self._gateway.fetch_as_stranger(job, request, asker.waiting)
            return _NOT_SHARED if host and _is_withheld(request, answer) else answer
        with asker.waiting():
            turn = await asker.turn.next()
        # Confirming or renewing a session takes further turns.
        with asker.waiting() if host and host.login_form else nullcontext():
            # The browser follows every redirect, so that each is judged.
            return (await self._gateway.fetch(job, request, turn, follow_signed=False)).answer

    def _unanswered(self, asker: Asker, call: Call) -> Read:
        """A request's record. One that shows a token lacks it, and so cannot be repeated."""
        host, url = self._hosts.of_url(asker.job.row.url), redacted(call.url)
        # A page behind a login may have got its token from anywhere.
        if host and host.has_credentials and (url != call.url or shows_token(call.headers)):
            return Read(url, call.method, None, call.body)
        return Read(call.url, call.method, json.dumps(call.headers), call.body)


def _is_withheld(request: Request, answer: FetchResult) -> bool:
    """Whether CORS hides the answer. A host under [hosts] may be an intranet that trusts us."""
    origin = request.headers.get("origin")
    if not (origin and isinstance(answer, Answer) and answer.body):
        return False
    return answer.header("access-control-allow-origin") not in ("*", origin)


def _is_too_large(call: Call) -> bool:
    """Whether it is more than can be stored, to be repeated."""
    longest = max(len(call.url), len(json.dumps(call.headers)))
    is_long_post = len(call.body or b"") > _LARGEST_POST
    return longest > urls.MAX_BYTES or len(call.method) > 16 or is_long_post


def _answered(read: Read, answer: FetchResult) -> Read:
    if isinstance(answer, Failed):
        word = answer.cause if answer.cause in ("private_address", "not_shared") else Status.TIMEOUT
        return read._replace(answer=word, detail=(answer.detail or answer.cause)[:255])
    if answer.is_challenge:
        return read._replace(detail="a bot check answered")
    if isinstance(answer, Refused):
        return read._replace(answer="size", detail="it is larger than -size_limit")
    if is_transient(answer.code) or answer.code == 304:
        return read._replace(detail=f"it answered {answer.code}")
    shown = [
        (name.lower(), text)
        for name, text in answer.headers
        if len(name + text) <= _LONGEST_SHOWN and _SHOWN_HEADERS.fullmatch(name)
    ]
    shown = shown[:_MOST_SHOWN]
    if answer.location and len(answer.location) <= urls.MAX_BYTES:
        shown.append(("location", answer.location))
    return read._replace(
        answer=str(answer.code),
        headers=json.dumps(sorted(shown)),
        etag=answer.etag,
        last_modified=validators.believable(answer.last_modified),
    )
