"""A login's session, which lets no answer pass that may have been meant for a stranger.

Sites show a lost session as a 404, or as a 200 with a notice or with less text, so the answer
itself tells nothing. It counts once the witness, asked for afterwards, still shows the session.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass

from crawler.async_helpers import Signal
from crawler.fetch.messages import Answer, Failed, FetchResult, LoginForm, Request
from crawler.gateway.throttle import Turn
from crawler.login.attempt import REFUSED, InBrowser, LoginAttempt, LoginFailed, LoginResult
from crawler.login.page_signs import Look, could_be_notice, look_of
from crawler.login.repeatable_request import Call
from crawler.login.session_check import NoAnswer, Viewer, Witness, is_outage
from webbase.cache import file_name
from webbase.records import Page, Sitemap

log = logging.getLogger("webbase.crawl")

_TRIES_FOR_A_PAGE = 2
_MOST_FRUITLESS_LOGINS = 8


@dataclass
class VisitSender:
    """Sends the requests of one visit, each in a turn of its own."""

    send_in_turn: Callable[[Request, Turn], Awaitable[FetchResult]]
    next_turn: Callable[[], Awaitable[Turn]]
    in_hand: Turn | None = None

    async def send(self, request: Request) -> FetchResult:
        in_hand, self.in_hand = self.in_hand, None
        with in_hand or await self.next_turn() as turn:
            return await self.send_in_turn(request, turn)

    def step_aside(self) -> None:
        """Give up the turn in hand, which the visit that we wait for may need."""
        if self.in_hand:
            self.in_hand.end()
            self.in_hand = None


class LoginSession:
    """Keeps one form logged in. Once it has raised `LoginFailed`, it does for the whole run."""

    def __init__(
        self,
        login: LoginForm,
        *,
        candidates: Sequence[Call],
        can_ask: Callable[[Call], bool],
        forget_cookies: Callable[[], None],
        in_browser: InBrowser | None = None,
    ) -> None:
        self.login = login
        self._candidates = candidates
        """The witness of an earlier run, and then other stored pages. Empty if there was none."""
        self._can_ask, self._forget_cookies, self._in_browser = can_ask, forget_cookies, in_browser
        self.witness: Witness | None = None
        self._is_open = self._is_still_offered = False
        self._failure: str | None = None
        self._unproven: LoginResult | None = None
        """A login whose first page has yet to be seen."""
        self._lock, self._queued = asyncio.Lock(), 0
        self._under_way, self._answered = 0, Signal()
        self._logins = self._fruitless_logins = 0
        self._checks = self._last_passed_check = 0

    @property
    def is_in_vain(self) -> bool:
        """Whether the site still offers its login, and no page has ever shown that we made it."""
        return self._is_still_offered and self.witness is None and self._failure is None

    async def open(self, model: Request, sender: VisitSender) -> None:
        """Log in, unless that is done. It waits while a visit checks or renews the session."""
        async with self._alone(sender):
            if not self._is_open:
                await self._log_in(model, sender)

    async def fetch(
        self, request: Request, sender: VisitSender, row: Page | Sitemap
    ) -> FetchResult:
        """The answer that a member gets. `row` is what the visit is for."""
        if self._queued or self._failure or not self._is_open:
            await self.open(request, sender)
        logins = self._logins
        self._under_way += 1
        try:
            answer = await sender.send(request)
        finally:
            self._under_way -= 1
            self._answered.announce()
        if self._is_beyond_doubt(request.url, answer, row):
            self._fruitless_logins = 0
            return answer
        checks = self._checks
        async with self._alone(sender):
            if logins == self._logins and self._last_passed_check > checks:
                return answer
            if not self._is_open:
                await self._log_in(request, sender)  # the last one was cut short by a lost lease
            for _ in range(_TRIES_FOR_A_PAGE):
                if logins != self._logins:
                    answer = await sender.send(request)
                try:
                    if await self._is_for_member(request, answer, sender, row):
                        self._fruitless_logins = 0
                        return answer
                except NoAnswer as trouble:
                    return Failed("login", f"the session could not be confirmed: {trouble}")
                log.debug("the session at %s has ended", self.login.url)
                await self._log_in(request, sender)
        return Failed("login", "the session ends whenever this page is requested")

    @contextlib.asynccontextmanager
    async def _alone(self, sender: VisitSender) -> AsyncIterator[None]:
        sender.step_aside()
        self._queued += 1
        try:
            async with self._lock:
                if self._failure:
                    raise LoginFailed(self._failure)
                try:
                    yield
                except LoginFailed as failure:
                    self._failure = str(failure)
                    raise
        finally:
            self._queued -= 1

    def _is_beyond_doubt(self, url: str, answer: FetchResult, row: Page | Sitemap) -> bool:
        if isinstance(answer, Failed) or is_outage(answer) or answer.code == 304:
            return True
        if self.witness is None or answer.code >= 300:
            return False
        if not could_be_notice(answer.content_type):
            return True
        if not isinstance(answer, Answer):
            return False
        stored = row.cache_file if isinstance(row, Page) and row.is_document else None
        is_known = stored == file_name(url, answer.body)
        return is_known or self.witness.has_exit(look_of(url, answer, self.login))

    async def _is_for_member(
        self, request: Request, answer: FetchResult, sender: VisitSender, row: Page | Sitemap
    ) -> bool:
        url, viewer = request.url, Viewer(self.login, request, sender.send)
        if isinstance(answer, Failed) or self._is_beyond_doubt(url, answer, row):
            return True
        if self.witness:
            return await self._check(self.witness, viewer)
        # Until there is a witness each page is tried as one, so all that we have stored is public.
        look = look_of(url, answer, self.login)
        if isinstance(answer, Answer):
            call = Call(url, request.method, tuple(request.headers.items()), request.body)
            self.witness = await viewer.witness(call, look)
        # A sitemap proves nothing, since members too may be told that it is missing or forbidden.
        if isinstance(row, Page):
            entered, self._unproven = self._unproven, None
            if entered and self.witness is None:
                await self._prove(entered, look, viewer)
        return True

    async def _prove(self, entered: LoginResult, first_page: Look, viewer: Viewer) -> None:
        """The first page looks as it does to a stranger. Either it is public, or we are one."""
        if entered.landing and self._can_ask(Call(entered.landing)):
            self.witness = await viewer.witness(Call(entered.landing))
        if self.witness:
            return
        self._is_still_offered = first_page.signs.leads_to_login
        # A few sites keep their cookie at a login, but those at least redirect.
        seems_ignored = self._is_still_offered or entered.landing is None
        is_shut = first_page.is_wall or first_page.is_notice
        if is_shut or (seems_ignored and not entered.has_new_cookie):
            raise LoginFailed(REFUSED)

    async def _check(self, witness: Witness, viewer: Viewer) -> bool:
        """Ask for the witness. A check that passes vouches for every answer before it."""
        self._checks += 1
        if not witness.confirms(await viewer.look(witness.call)):
            return False
        self._last_passed_check = self._checks
        return True

    async def _log_in(self, model: Request, sender: VisitSender) -> None:
        if self._fruitless_logins >= _MOST_FRUITLESS_LOGINS:
            raise LoginFailed("its sessions end before a page can be read")
        self._is_open = False
        # A late answer to the old session could set a cookie over the new one's.
        await self._answered.until(lambda: not self._under_way)
        self._logins += 1
        self._fruitless_logins += 1
        self._forget_cookies()
        log.debug("logging in at %s", self.login.url)
        entered = await LoginAttempt(self.login, model, sender.send).make(self._in_browser)
        # The stored witness cannot be asked for once the site keeps its token in another place.
        if self.witness is None and not (self._candidates and self._can_ask(self._candidates[0])):
            self._unproven = entered
        else:
            viewer = Viewer(self.login, model, sender.send)
            try:
                self.witness = await self._find_witness(entered, viewer)
            except NoAnswer as trouble:
                raise LoginFailed(f"it could not be confirmed: {trouble}") from None
        self._is_open = True

    async def _find_witness(self, entered: LoginResult, viewer: Viewer) -> Witness:
        """Keep the witness that we had. If that was removed or made public, find another."""
        if self.witness and await self._check(self.witness, viewer):
            return self.witness
        former = [self.witness.call] if self.witness else []
        landing = [Call(entered.landing)] if entered.landing else []
        for call in dict.fromkeys([*former, *self._candidates, *landing]):
            if self._can_ask(call) and (witness := await viewer.witness(call)):
                return witness
        raise LoginFailed(
            "the pages look as they do to a stranger; check user and password,"
            " or remove login_form if the site is public now"
        )
