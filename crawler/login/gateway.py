"""The login sessions of a run: their turns, and what the base keeps of them."""

import random
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import NoReturn

from crawler.fetch.fetcher import Fetcher
from crawler.fetch.host_settings import HostSettings
from crawler.fetch.messages import Answer, FetchResult, LoginForm, Request
from crawler.gateway.throttle import ServerDown, Turn
from crawler.login.attempt import InBrowser, LoginFailed
from crawler.login.session import LoginSession
from crawler.login.session_check import Question
from crawler.login.tokens import Tokens
from crawler.policy.attention import Cause, login_failed, login_in_vain
from crawler.schedule.queue import Job
from crawler.state.session import Session
from crawler.work.lease import Leave
from crawler.work.writer import Writer
from webbase import urls
from webbase.cache import file_name
from webbase.records import Page
from webbase.registry import logins

_PAGES_TO_DRAW_FROM = 2000
_SPARE_WITNESSES = 10


class _PacedLine:
    """Sends each request in a turn of its own."""

    def __init__(
        self,
        fetcher: Fetcher,
        tokens: Tokens,
        next_turn: Callable[[], Awaitable[Turn]],
        turn: Turn | None = None,
    ) -> None:
        self._tokens = tokens
        self._fetcher, self._next_turn, self._in_hand = fetcher, next_turn, turn

    async def send(self, request: Request) -> FetchResult:
        in_hand, self._in_hand = self._in_hand, None
        with in_hand or await self._next_turn() as turn:
            if not turn.lease.is_certain:
                raise Leave
            headers = self._tokens.filled(request.url, request.headers)
            request = replace(request, headers=headers, on_send=turn.pace.sent)
            answer = await self._fetcher.fetch(request)
            turn.pace.learn(answer)
        return answer

    def step_aside(self) -> None:
        if self._in_hand:
            self._in_hand.end()
            self._in_hand = None


class Logins:
    """A failed login is told to `on_failure` with the server's id, and then raises `Leave`."""

    def __init__(
        self,
        session: Session,
        fetcher: Fetcher,
        writer: Writer,
        on_failure: Callable[[int, Cause], None],
    ) -> None:
        self._hosts = session.context.config.hosts or HostSettings()
        self.has_credentials = session.context.config.has_credentials
        self._db, self._run_id = session.db, session.run_id
        self._fetcher, self._writer, self._on_failure = fetcher, writer, on_failure
        self.tokens = Tokens()
        self._sessions: dict[LoginForm, LoginSession] = {}
        self._first_homes: dict[LoginForm, int] = {}
        self._stored: dict[int, logins.Login] = {}

    def form_for(self, request: Request) -> LoginForm | None:
        host = self._hosts.for_request(request)
        return host.login_form if host and request.url.startswith("http") else None

    def forget(self, server_id: int) -> None:
        """Another process may have the server next, and its login may fail."""
        self._stored.pop(server_id, None)

    async def enter(
        self,
        job: Job,
        next_turn: Callable[[], Awaitable[Turn]],
        in_browser: InBrowser | None = None,
    ) -> None:
        """What must come before any request for a job."""
        host, server_id = self._hosts.of_url(job.row.url), job.row.server_id
        if host is None or not host.has_credentials:
            return
        if server_id not in self._stored:
            stored = await self._writer.call(self._db.write, logins.enrol, server_id)
            self._stored[server_id] = stored
        request = job.request(job.row.url)
        if (form := self.form_for(request)) is None:
            return
        # The form of a site that is itself unencrypted may be on another host.
        if request.url.startswith("https:") and not self._hosts.may_carry_secrets(
            job.request(form.url)
        ):
            await self._fail(job, form, "the password would go unencrypted; give it an https url")
        stored = self._stored[server_id]
        if stored.failure and stored.failed_run == self._run_id:
            await self._fail(job, form, stored.failure)
        if form not in self._sessions:
            self._sessions.setdefault(form, await self._new_session(job, form, stored, in_browser))
        self._first_homes.setdefault(form, job.home.id)
        line = _PacedLine(self._fetcher, self.tokens, next_turn)
        try:
            await self._sessions[form].open(request, line)
        except LoginFailed as failure:
            await self._fail(job, form, str(failure))
        except ServerDown:
            await self._fail(job, form, "the server kept failing")

    async def fetch(self, form: LoginForm, job: Job, request: Request, turn: Turn) -> FetchResult:
        """The answer that a member gets, however often the session ends."""

        def is_known(answer: Answer) -> bool:
            stored = row.cache_file if isinstance(row, Page) and row.is_document else None
            return stored == file_name(request.url, answer.body)

        row, session = job.row, self._sessions[form]
        try:
            with turn:
                line = _PacedLine(self._fetcher, self.tokens, turn.next, turn)
                answer = await session.fetch(request, line, is_known, is_page=isinstance(row, Page))
        except LoginFailed as failure:
            await self._fail(job, form, str(failure))
        if session.witness:
            witness = session.witness.question.text
            await self._save(self._stored[row.server_id]._replace(witness=witness))
        return answer

    def doubts(self) -> list[Cause]:
        """Once all is visited: the logins that may have been refused without a word."""
        return [
            login_in_vain(self._first_homes[form], form.url)
            for form, session in self._sessions.items()
            if session.is_in_vain
        ]

    async def _new_session(
        self, job: Job, form: LoginForm, stored: logins.Login, in_browser: InBrowser | None
    ) -> LoginSession:
        def can_ask(question: Question) -> bool:
            is_covered = self.form_for(job.request(question.url)) is form
            return is_covered and self.tokens.can_fill(question.url, question.headers)

        candidates = []
        if stored.witness:
            spares = await self._spare_witnesses(stored.server_id)
            candidates = [Question.from_text(stored.witness), *spares]
        return LoginSession(
            form,
            candidates=candidates,
            can_ask=can_ask,
            forget_cookies=partial(self._fetcher.forget_session, form),
            in_browser=in_browser,
        )

    async def _spare_witnesses(self, server_id: int) -> list[Question]:
        """Drawn by chance, so that where few pages are private a later run finds one."""
        pages = await self._writer.read(logins.indexed_pages, server_id, _PAGES_TO_DRAW_FROM)
        files = await self._writer.read(logins.data_files, server_id, _PAGES_TO_DRAW_FROM)
        of_pages = {Question(urls.document(url)) for url in pages}
        of_files = {Question(read.url, read.method, read.sent, read.sent_body) for read in files}
        return [
            question
            for kind in (of_files, of_pages)
            for question in random.sample(list(kind), min(len(kind), _SPARE_WITNESSES))
        ]

    async def _fail(self, job: Job, form: LoginForm, why: str) -> NoReturn:
        server_id = job.row.server_id
        self._on_failure(server_id, login_failed(job.home.id, form.url, why))
        # The other workers of a cluster read this, and do not try the password again.
        await self._save(self._stored[server_id]._replace(failed_run=self._run_id, failure=why))
        raise Leave

    async def _save(self, login: logins.Login) -> None:
        if login != self._stored[login.server_id]:
            self._stored[login.server_id] = login
            await self._writer.call(self._db.write, logins.save, login)
