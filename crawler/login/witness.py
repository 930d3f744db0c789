"""A page that shows whether we are logged in, since a stranger is shown something else."""

from dataclasses import dataclass

from crawler.fetch.messages import Answer, Failed, FetchResult, LoginForm, Refused, Request
from crawler.login.entry import Send
from crawler.login.forms import MAX_PAGE_BYTES
from crawler.login.looks import Look, could_be_notice, look_of
from crawler.policy.visits import is_transient


class NoAnswer(Exception):
    """The server is in trouble, which says nothing about the session."""


@dataclass(frozen=True, slots=True)
class Witness:
    url: str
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

    async def look(self, url: str, *, as_stranger: bool = False) -> Look:
        request = Request(
            url,
            self._model.agent,
            self._model.timeout,
            size_limit=MAX_PAGE_BYTES,
            truncate=True,
            accepts=could_be_notice,
            named_by_user=self._model.named_by_user,
            keeps_cookies=self._model.keeps_cookies,
            is_anonymous=as_stranger,
        )
        answer = await self._send(request)
        if isinstance(answer, Failed):
            raise NoAnswer(f"{url} gave no answer ({answer.cause})")
        if is_outage(answer):
            raise NoAnswer(f"{url} answered {answer.code}")
        return self.look_of(url, answer)

    def look_of(self, url: str, answer: Answer | Refused) -> Look:
        return look_of(url, answer, self._login)

    async def witness(self, url: str, member: Look | None = None) -> Witness | None:
        """The page as a witness, if it can be one. `member` is its look, if that is at hand."""
        member = member or await self.look(url)
        if member.signs.code != 200 or member.is_wall:
            return None
        stranger = await self.look(url, as_stranger=True)
        if stranger.resembles(member):
            return None
        # A page that says something else each time, such as a quote of the day, proves nothing.
        is_same_kind = stranger.signs._replace(title="") == member.signs._replace(title="")
        if is_same_kind and not stranger.resembles(await self.look(url, as_stranger=True)):
            return None
        return Witness(url, member, stranger)
