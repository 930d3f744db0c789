"""A page that shows whether we are logged in, since a stranger is shown something else."""

import json
from dataclasses import dataclass
from typing import NamedTuple, Self

from crawler.fetch.messages import Answer, Failed, FetchResult, LoginForm, Refused, Request, Send
from crawler.login.forms import MAX_PAGE_BYTES
from crawler.login.page_signs import Look, could_be_notice, look_of
from crawler.login.tokens import Headers, redacted, shows_token, without_tokens
from crawler.policy.visit_results import is_transient

_LONGEST_TEXT = 60_000
"""Of a question that can be stored."""


class NoAnswer(Exception):
    """The server is in trouble, which says nothing about the session."""


class Question(NamedTuple):
    """A request that can be repeated: for a page, or for the data of a rendered page."""

    url: str
    method: str = "GET"
    headers: Headers = ()
    body: bytes | None = None

    @classmethod
    def of(cls, request: Request) -> Self:
        return cls(request.url, request.method, tuple(request.headers.items()), request.body)

    @classmethod
    def from_text(cls, text: str) -> Self:
        if not text.startswith("["):
            return cls(text)
        url, method, headers, body = json.loads(text)
        return cls(url, method, tuple(map(tuple, headers)), body.encode("latin-1") or None)

    @property
    def text(self) -> str:
        if self == Question(self.url):
            return self.url
        body = (self.body or b"").decode("latin-1")
        return json.dumps([self.url, self.method, self.headers, body])

    @property
    def can_be_stored(self) -> bool:
        has_token = shows_token(self.headers) or redacted(self.url) != self.url
        return not has_token and len(self.text) <= _LONGEST_TEXT


@dataclass(frozen=True, slots=True)
class Witness:
    """A request whose answer differs for a member and a stranger, and how each looks."""

    question: Question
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

    async def look(self, question: Question, *, as_stranger: bool = False) -> Look:
        url = question.url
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
            method=question.method,
            headers=dict(without_tokens(question.headers) if as_stranger else question.headers),
            body=question.body,
        )
        answer = await self._send(request)
        if isinstance(answer, Failed):
            raise NoAnswer(f"{url} gave no answer ({answer.cause})")
        if is_outage(answer):
            raise NoAnswer(f"{url} answered {answer.code}")
        return self.look_of(url, answer)

    def look_of(self, url: str, answer: Answer | Refused) -> Look:
        return look_of(url, answer, self._login)

    async def witness(self, question: Question, member: Look | None = None) -> Witness | None:
        """The page as a witness, if it can be one. `member` is its look, if that is at hand."""
        if not question.can_be_stored:
            return None
        member = member or await self.look(question)
        if member.signs.code != 200 or member.is_wall:
            return None
        stranger = await self.look(question, as_stranger=True)
        if stranger.resembles(member):
            return None
        # A page that says something else each time, such as a quote of the day, proves nothing.
        is_same_kind = stranger.signs._replace(title="") == member.signs._replace(title="")
        if is_same_kind and not stranger.resembles(await self.look(question, as_stranger=True)):
            return None
        return Witness(question, member, stranger)
