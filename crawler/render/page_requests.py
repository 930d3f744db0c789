"""The requests of rendered pages. The crawler makes them, under its rules and once in a run."""

import asyncio
import json
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from crawler.extract.site.robots import Robots
from crawler.fetch.host_settings import HostSettings
from crawler.fetch.messages import Answer, Failed, FetchResult, Refused, Request
from crawler.gateway import robotstxt
from crawler.gateway.throttle import Turn
from crawler.login.tokens import redacted, shows_token
from crawler.policy.timing import validators
from crawler.policy.visit_results import is_transient
from crawler.render.messages import Call, Reply
from crawler.render.other_servers import OtherServers
from crawler.schedule.queue import Job
from crawler.state.session import Session
from crawler.work.plan import Plan
from crawler.work.writer import Writer
from webbase import urls
from webbase.pages import render_inputs
from webbase.records import TIMEOUT, Read

_SHOWN_HEADERS = re.compile(r"content-(type|range)|link|x-.*(total|count|pag).*", re.IGNORECASE)
"""Those that say what the data is, and how it is paged. Others may hold a session's secrets."""
_MOST_SHOWN, _LONGEST_SHOWN = 8, 1000
_LARGEST_POST = 1 << 20

TOO_LARGE = "too_large"
"""The answer to a request that was not stored whole, and so cannot be repeated."""

Ask = Callable[[Job, Request, Turn], Awaitable[FetchResult]]


class Asker(NamedTuple):
    """The visit on whose behalf a file is asked for."""

    job: Job
    turn: Turn
    waiting: Callable[[], AbstractContextManager[None]] = nullcontext
    """Entered for as long as a request waits for its turn."""

    def owns(self, url: str) -> bool:
        return urls.origin(url) == urls.origin(self.job.row.url)


@dataclass
class _File:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    read: Read | None = None


def call_of(read: Read) -> Call:
    return Call(read.url, read.method, read.sent, read.sent_body)


class PageFiles:
    """Remembers the answers of a run. Their bodies are in the cache."""

    def __init__(
        self, session: Session, plan: Plan, *, ask: Ask, others: OtherServers, writer: Writer
    ) -> None:
        self._session, self._plan, self._cache = session, plan, session.base.cache
        self._ask, self._others, self._writer = ask, others, writer
        self._files: defaultdict[tuple[Call, str, bool], _File] = defaultdict(_File)
        self._hosts = session.context.config.hosts or HostSettings()
        self._robots: dict[str, Robots] = {}

    async def check(self, asker: Asker, call: Call, before: Read | None) -> Read:
        """What a request brings now. `before` makes it conditional."""
        read, _ = await self._get(asker, call, before, wants_body=False)
        return read

    async def load(
        self, asker: Asker, call: Call, before: Read | None
    ) -> tuple[Read, Reply | None]:
        """The same, with what the page is to be given."""
        read, body = await self._get(asker, call, before, wants_body=True)
        if read.code is None:
            return read, None
        return read, Reply(read.code, tuple(map(tuple, json.loads(read.headers))), body)

    async def close(self) -> None:
        await self._others.close()

    async def _get(
        self, asker: Asker, call: Call, before: Read | None, wants_body: bool
    ) -> tuple[Read, bytes]:
        if refusal := await self._refusal(asker, call):
            return refusal, b""
        file = self._files[call, asker.job.rules.agent, asker.owns(call.url)]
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
        job, url, is_own = asker.job, call.url, asker.owns(call.url)

        def refused(word: str, detail: str) -> Read:
            return self._unanswered(asker, call)._replace(answer=word, detail=detail[:255])

        if _is_too_large(call):
            return Read(redacted(url)[:255], answer=TOO_LARGE, detail="the request is too large")
        if call.method != "GET" and not (call.method == "POST" and is_own):
            return refused("method", "only GET is sent, and POST to a page's own server")
        if call.method == "POST" and not job.rules.render_post:
            return refused("method", "POST needs -render_post")
        if await self._writer.read(self._session.homes.is_taken_down, url):
            return refused("takedown", "it was taken down")
        if is_own:
            robots: Robots | Failed = await self._own_robots(urls.origin(url))
        else:
            with asker.waiting():
                robots = await self._others.rules(job, url)
        if isinstance(robots, Failed):
            is_ours = robots.cause in ("private_address", "scheme")
            return refused(robots.cause if is_ours else TIMEOUT, robots.detail)
        if self._session.context.obeys_robots(url) and (line := robots.ban(url, job.rules.robot)):
            return refused("robots", f"robots.txt forbids it in {line}")
        return None

    async def _own_robots(self, origin: str) -> Robots:
        """The lane has brought it up to date before the visit began."""
        if origin not in self._robots:
            _, body = await self._writer.read(robotstxt.stored, origin, self._plan)
            self._robots[origin] = Robots(body)
        return self._robots[origin]

    async def _fetch(
        self, asker: Asker, call: Call, before: Read | None
    ) -> tuple[Read, bytes | None]:
        """The body is None after a 304."""
        job = asker.job
        headers = {"accept": "*/*", **dict(call.headers)}
        request = replace(
            job.request(call.url), method=call.method, headers=headers, body=call.body
        )
        if before and before.cache_file and call.method == "GET" and not self._plan.options.reload:
            request = replace(request, etag=before.etag, last_modified=before.last_modified)
        if asker.owns(call.url):
            with asker.waiting():
                turn = await asker.turn.next()
            # Confirming or renewing a session takes further turns.
            host = self._hosts.of_url(call.url)
            with asker.waiting() if host and host.login_form else nullcontext():
                answer = await self._ask(job, request, turn)
        else:
            answer = await self._others.fetch(job, request, asker.waiting)
        is_conditional = request.etag or request.last_modified
        if before and is_conditional and isinstance(answer, Answer) and answer.code == 304:
            return before, None
        read = _answered(self._unanswered(asker, call), answer)
        if read.code == 401 and read.sent_headers is None:
            read = read._replace(answer=TIMEOUT, detail="the login's token is no longer accepted")
        if read.code is None or not (isinstance(answer, Answer) and answer.body):
            return read, b""
        name = render_inputs.file_for(read.url, answer.body)
        await asyncio.to_thread(self._cache.store, name, answer.body)
        return read._replace(cache_file=name, body_hash=urls.digest(answer.body)), answer.body

    def _unanswered(self, asker: Asker, call: Call) -> Read:
        """One that shows a token is kept without it, and so cannot be repeated."""
        host, url = self._hosts.of_url(asker.job.row.url), redacted(call.url)
        # A page behind a login may have got its token from anywhere.
        if host and host.has_credentials and (url != call.url or shows_token(call.headers)):
            return Read(url, call.method, None, call.body)
        return Read(call.url, call.method, json.dumps(call.headers), call.body)


def _is_too_large(call: Call) -> bool:
    """Whether it is more than can be stored, to be repeated."""
    longest = max(len(call.url), len(json.dumps(call.headers)))
    return (
        longest > urls.MAX_BYTES or len(call.method) > 16 or len(call.body or b"") > _LARGEST_POST
    )


def _answered(read: Read, answer: FetchResult) -> Read:
    if isinstance(answer, Failed):
        word = answer.cause if answer.cause in ("private_address", "not_shared") else TIMEOUT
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
