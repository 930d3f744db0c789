"""A page that shows whether we are logged in, since a stranger is shown something else."""

from dataclasses import dataclass

from crawler.fetch.messages import Failed, FetchResult, LoginForm, Request, Send
from crawler.login.forms import MAX_PAGE_BYTES
from crawler.login.page_signs import Look, could_be_notice, look_of
from crawler.login.repeatable_request import Call
from crawler.login.token_placeholders import redacted, shows_token, without_tokens
from crawler.policy.visit_results import is_transient

_LONGEST_TEXT = 60_000
"""The most characters that a witness's call may take when it is stored."""


class NoAnswer(Exception):
    """The server is in trouble, which says nothing about the session."""


@dataclass(frozen=True, slots=True)
class Witness:
    """A request whose answer differs for a member and a stranger, and how each looks."""

    call: Call
    member: Look
    stranger: Look

    def has_exit(self, look: Look) -> bool:
        """Whether a page has a link to log out that only members are given."""
        exits = self.member.signs.exits - self.stranger.signs.exits
        return bool(exits & look.signs.exits) and not look.signs.asks_for_password

    def confirms(self, look: Look) -> bool:
        """Whether the witness, looking like this, was shown to a member."""
        return self.has_exit(look) or look.resembles(self.member)


def is_outage(answer: FetchResult) -> bool:
    return isinstance(answer, Failed) or is_transient(answer.code) or answer.is_challenge


class Viewer:
    """Looks at pages, as a member or as a stranger. Raises NoAnswer."""

    def __init__(self, login: LoginForm, model: Request, send: Send) -> None:
        self._login, self._model, self._send = login, model, send

    async def look(self, call: Call, *, as_stranger: bool = False) -> Look:
        url = call.url
        request = Request(
            url,
            self._model.agent,
            self._model.timeout,
            size_limit=MAX_PAGE_BYTES,
            truncate=True,
            accepts=could_be_notice,
            named_by_user=self._model.named_by_user,
            home_pages=self._model.home_pages,
            keeps_cookies=self._model.keeps_cookies,
            is_for_home_page=False,
            is_anonymous=as_stranger,
            method=call.method,
            headers=dict(without_tokens(call.headers) if as_stranger else call.headers),
            body=call.body,
        )
        answer = await self._send(request)
        if isinstance(answer, Failed):
            raise NoAnswer(f"{url} gave no answer ({answer.cause})")
        if is_outage(answer):
            raise NoAnswer(f"{url} answered {answer.code}")
        return look_of(url, answer, self._login)

    async def witness(self, call: Call, member: Look | None = None) -> Witness | None:
        """The page as a witness, if it can be one. `member` is its look, if that is at hand."""
        has_token = shows_token(call.headers) or redacted(call.url) != call.url
        if has_token or len(call.text) > _LONGEST_TEXT:
            return None
        member = member or await self.look(call)
        if member.signs.code != 200 or member.is_wall:
            return None
        stranger = await self.look(call, as_stranger=True)
        if stranger.resembles(member):
            return None
        # A page that says something else each time, such as a quote of the day, proves nothing.
        is_same_kind = stranger.signs._replace(title="") == member.signs._replace(title="")
        if is_same_kind and not stranger.resembles(await self.look(call, as_stranger=True)):
            return None
        return Witness(call, member, stranger)
