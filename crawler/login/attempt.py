"""One attempt to log in: get the form, send it once, and see where that leads."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, unquote_plus

from crawler.fetch.messages import Answer, Failed, FetchResult, LoginForm, Refused, Request, Send
from crawler.login import forms
from crawler.login.page_signs import look_of
from crawler.policy.visit_results import is_transient
from webbase import urls

_MAX_REDIRECTS = 10
_REPEATING_REDIRECTS = (307, 308)
REFUSED = "it was refused; check user and password"


class LoginFailed(Exception):
    """A login has failed. The message never quotes the server, which may echo the password."""


class Built(NamedTuple):
    """The page that a browser shows once it has sent the form."""

    url: str
    html: str


InBrowser = Callable[[LoginForm, Send], Awaitable[Built]]
"""Opens the form's page, types and submits once, making each request through `Send`."""


class LoginResult(NamedTuple):
    """What came of a login that was not refused."""

    landing: str | None
    """The page that the login led to, if it can be asked for again."""
    has_new_cookie: bool


class _Shown(NamedTuple):
    request: Request
    answer: Answer | Refused


class LoginAttempt:
    """Logs in once. Its requests take their agent, timeout and trusted URLs from `model`."""

    def __init__(self, login: LoginForm, model: Request, send: Send) -> None:
        self._login, self._send = login, send
        self._model = Request(
            login.url,
            model.agent,
            model.timeout,
            size_limit=forms.MAX_PAGE_BYTES,
            truncate=True,
            named_by_user=(*model.named_by_user, login.url) if model.named_by_user else (),
            home_pages=model.home_pages,
            login=login,
        )
        self._has_posted = self._has_new_cookie = False
        self._fault: str | None = None
        """What became of the password that a browser sent, if that was no success."""

    async def make(self, in_browser: InBrowser | None) -> LoginResult:
        """Find the form and submit it. Raises `LoginFailed`."""
        login = self._login
        if not login.password:
            raise LoginFailed(f"${login.password_env} is not set")
        document = self._document(await self._follow(self._model))
        form = forms.password_form(document)
        if form is None and (first_step := forms.user_form(document)):
            document = self._document(await self._submit(first_step, document))
            form = forms.password_form(document)
            self._has_posted = self._has_new_cookie = False
        if in_browser and not (form and form.is_posted):
            built = await in_browser(login, self._send_for_browser)
            if self._fault:
                raise LoginFailed(self._fault)
            page = Answer(200, built.html.encode(errors="replace"), "text/html", "utf-8")
            return self._judge(_Shown(replace(self._model, url=built.url.partition("#")[0]), page))
        if form is None:
            raise LoginFailed("it has no form with a password; if a script builds one, use -render")
        return self._judge(await self._submit(form, document))

    def _document(self, shown: _Shown) -> forms.FormPage:
        if isinstance(shown.answer, Refused) or shown.answer.code != 200:
            raise LoginFailed(f"its page answered {shown.answer.code}")
        return forms.parse(shown.request.url, shown.answer)

    async def _submit(self, form: forms.Form, document: forms.FormPage) -> _Shown:
        """Submit a form, always by POST, since a URL ends up in logs."""
        submission = form.filled(self._login)
        if submission.url is None or not self._is_own(submission.url):
            where = urls.origin(submission.url) if submission.url else "a script"
            raise LoginFailed(_goes_elsewhere(where))
        headers = {
            "Content-Type": submission.content_type,
            "Origin": urls.origin(document.url),
            "Referer": document.url,
        }
        post = replace(self._model, method="POST", headers=headers, body=submission.body)
        return await self._follow(replace(post, url=submission.url))

    async def _follow(self, request: Request) -> _Shown:
        for _ in range(_MAX_REDIRECTS):
            answer = await self._guarded(request)
            if isinstance(answer, Failed):
                raise LoginFailed(f"no answer came ({answer.cause}): {answer.detail}")
            if answer.is_challenge:
                raise LoginFailed("a bot check is in the way")
            if isinstance(answer, Refused) or answer.location is None:
                return _Shown(request, answer)
            repeated = request if answer.code in _REPEATING_REDIRECTS else self._model
            request = replace(repeated, url=answer.location)
        raise LoginFailed("its redirects do not end")

    async def _send_for_browser(self, request: Request) -> FetchResult:
        named = self._model.named_by_user
        address, _, query = request.url.partition("?")
        if not request.body and any(value == self._login.password for _, value in parse_qsl(query)):
            # A form that names no method. It is posted, as it would be without a browser.
            headers = {**request.headers, "content-type": "application/x-www-form-urlencoded"}
            body = query.encode()
            request = replace(request, url=address, method="POST", headers=headers, body=body)
        has_password = self._has_password((request.body or b"").decode(errors="replace"))
        if has_password and self._fault:
            return Failed("login", "a password is tried once")
        answer = await self._guarded(replace(request, login=self._login, named_by_user=named))
        if has_password and not self._is_own(request.url):
            self._fault = _goes_elsewhere(urls.origin(request.url))
        elif has_password and isinstance(answer, Failed):
            self._fault = f"no answer came ({answer.cause}): {answer.detail}"
        elif has_password and not isinstance(answer, Failed) and answer.code >= 400:
            self._fault = _refusal(answer.code)
        return answer

    async def _guarded(self, request: Request) -> FetchResult:
        """Every request of a login passes here. Other hosts only get a GET with no password."""
        is_get = request.method in ("GET", "HEAD") and not request.body
        carries_password = any(map(self._has_password, (request.url, *request.headers.values())))
        if not self._is_own(request.url) and (carries_password or not is_get):
            return Failed("login", "the password would have gone to another host than url's")
        self._has_posted |= not is_get
        answer = await self._send(request)
        if self._has_posted and isinstance(answer, Answer) and answer.set_cookies:
            self._has_new_cookie = True
        return answer

    def _judge(self, shown: _Shown) -> LoginResult:
        url, code = shown.request.url, shown.answer.code
        is_redirected = shown.request.method == "GET"
        if code >= 400 and not is_redirected:
            raise LoginFailed(_refusal(code))
        # The page that a login leads to may be one that this account has no right to.
        if code == 401 or (code < 400 and look_of(url, shown.answer, self._login).is_wall):
            raise LoginFailed(REFUSED)
        can_be_repeated = is_redirected and not self._has_password(url)
        return LoginResult(url if can_be_repeated else None, self._has_new_cookie)

    def _is_own(self, url: str) -> bool:
        """Whether it is on the form's origin, or on the same host with encryption added."""
        own = self._login.url
        is_upgrade = own.startswith("http:") and url.startswith("https:")
        return urls.origin(url) == urls.origin(own) or (
            is_upgrade and urls.hostname(url) == urls.hostname(own)
        )

    def _has_password(self, text: str) -> bool:
        password = self._login.password
        in_json = json.dumps(password, ensure_ascii=False).removeprefix('"').removesuffix('"')
        readings = (text, unquote(text), unquote_plus(text))
        return in_json in text or any(password in each for each in readings)


def _refusal(code: int) -> str:
    return f"it answered {code}" if is_transient(code) else f"{REFUSED} (it answered {code})"


def _goes_elsewhere(where: str) -> str:
    return f"its form goes to {where}, and the password is only for url's host"
