"""The gateway of a crawl that has credentials: it logs in, and keeps each session alive."""

import random
from dataclasses import replace
from functools import partial
from typing import NoReturn
from weakref import WeakKeyDictionary

from crawler.fetch.messages import FetchResult, LoginForm, Request
from crawler.gateway.gateway import Gateway
from crawler.gateway.middleware_base import Exchange, RequestMiddleware
from crawler.gateway.throttle import ServerDown, Throttle, Turn
from crawler.login.attempt import InBrowser, LoginFailed
from crawler.login.confirm_logged_in import LoginSession, VisitSender
from crawler.login.repeatable_request import Call
from crawler.login.token_placeholders import Tokens
from crawler.policy.attention import Cause, login_failed, login_in_vain
from crawler.work.in_process_state import CrawlState
from crawler.work.lease_check import Lease, Leave
from crawler.work.pending_job import Job
from webbase import urls
from webbase.registry import login_status

_PAGES_TO_DRAW_FROM = 2000
_SPARE_WITNESSES = 10


class LoginGateway(Gateway):
    """Asks as a member where a host has a login form. A failed login locks the server out."""

    def __init__(self, crawl: CrawlState, middleware: RequestMiddleware) -> None:
        super().__init__(crawl, middleware)
        self._hosts, self._writer = crawl.hosts, crawl.writer
        self.tokens = Tokens()
        self._sessions: dict[LoginForm, LoginSession] = {}
        self._first_homes: dict[LoginForm, int] = {}
        self._stored: WeakKeyDictionary[Lease, login_status.Login] = WeakKeyDictionary()
        """Read again for each lease, since another process's login may have failed meanwhile."""

    async def log_in(
        self, job: Job, throttle: Throttle, in_browser: InBrowser | None = None
    ) -> None:
        """Open the session that a job needs. Raises `Leave` if that fails."""
        host, lease = self._hosts.of_url(job.row.url), throttle.lease
        if host is None or not host.has_credentials:
            return
        if lease not in self._stored:
            self._stored[lease] = await self._writer.write(login_status.enrol, job.row.server_id)
        request = job.request(job.row.url)
        if (form := self._form_for(request)) is None:
            return
        # The form of a site that is itself unencrypted may be on another host.
        is_safe = self._hosts.may_carry_secrets(job.request(form.url))
        if request.url.startswith("https:") and not is_safe:
            why = "the password would go unencrypted; give it an https url"
            await self._fail(job, lease, form, why)
        stored = self._stored[lease]
        if stored.failure and stored.failed_run == self._crawl.session.run_id:
            await self._fail(job, lease, form, stored.failure)
        if form not in self._sessions:
            self._sessions.setdefault(form, await self._new_session(job, form, stored, in_browser))
        self._first_homes.setdefault(form, job.home.id)
        sender = VisitSender(self._send_with_tokens, partial(throttle.take, job))
        try:
            await self._sessions[form].open(request, sender)
        except LoginFailed as failure:
            await self._fail(job, lease, form, str(failure))
        except ServerDown:
            await self._fail(job, lease, form, "the server kept failing")

    async def _exchange(self, job: Job, request: Request, turn: Turn) -> Exchange:
        """The answer that a member gets, however often the session ends."""
        if (form := self._form_for(request)) is None:
            return await super()._exchange(job, request, turn)
        lease, session = turn.lease, self._sessions[form]
        try:
            with turn:
                sender = VisitSender(self._send_with_tokens, turn.next, turn)
                answer = await session.fetch(request, sender, job.row)
        except LoginFailed as failure:
            await self._fail(job, lease, form, str(failure))
        if session.witness:
            witness = session.witness.call.text
            await self._save(lease, self._stored[lease]._replace(witness=witness))
        return Exchange(answer)

    async def _send_with_tokens(self, request: Request, turn: Turn) -> FetchResult:
        request = replace(request, headers=self.tokens.filled(request.url, request.headers))
        # A front's middleware would log these requests, and their URLs may hold secrets.
        return (await self._send(request, turn, RequestMiddleware())).answer

    def _form_for(self, request: Request) -> LoginForm | None:
        host = self._hosts.for_request(request)
        return host.login_form if host and request.url.startswith("http") else None

    def doubts(self) -> list[Cause]:
        """Once all is visited: the logins that may have been refused without a word."""
        return [
            login_in_vain(self._first_homes[form], form.url)
            for form, session in self._sessions.items()
            if session.is_in_vain
        ]

    async def _new_session(
        self, job: Job, form: LoginForm, stored: login_status.Login, in_browser: InBrowser | None
    ) -> LoginSession:
        def can_ask(call: Call) -> bool:
            is_covered = self._form_for(job.request(call.url)) is form
            return is_covered and self.tokens.can_fill(call.url, call.headers)

        candidates = []
        if stored.witness:
            spares = await self._spare_witnesses(stored.server_id)
            candidates = [Call.from_text(stored.witness), *spares]
        return LoginSession(
            form,
            candidates=candidates,
            can_ask=can_ask,
            forget_cookies=partial(self._fetcher.forget_session, form),
            in_browser=in_browser,
        )

    async def _spare_witnesses(self, server_id: int) -> list[Call]:
        """A random sample of stored pages, so that a later run finds the few private ones."""
        pages = await self._writer.read(login_status.indexed_pages, server_id, _PAGES_TO_DRAW_FROM)
        files = await self._writer.read(login_status.data_files, server_id, _PAGES_TO_DRAW_FROM)
        of_pages = {Call(urls.document(url)) for url in pages}
        of_files = {Call.of_read(read) for read in files}
        return [
            call
            for kind in (of_files, of_pages)
            for call in random.sample(list(kind), min(len(kind), _SPARE_WITNESSES))
        ]

    async def _fail(self, job: Job, lease: Lease, form: LoginForm, why: str) -> NoReturn:
        self._crawl.lock_out(job.row.server_id, login_failed(job.home.id, form.url, why))
        # The other workers of a cluster read this, and do not try the password again.
        failed = self._stored[lease]._replace(failed_run=self._crawl.session.run_id, failure=why)
        await self._save(lease, failed)
        raise Leave

    async def _save(self, lease: Lease, login: login_status.Login) -> None:
        if login != self._stored[lease]:
            self._stored[lease] = login
            await self._writer.write(login_status.save, login)
