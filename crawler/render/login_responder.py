"""A login in the browser. The crawler makes its requests, and keeps its cookies."""

from dataclasses import replace

from crawler.fetch.host_settings import HostSettings
from crawler.fetch.messages import Answer, LoginForm, Request, Send
from crawler.gateway.gateway import Gateway
from crawler.login.repeatable_request import Call
from crawler.render.deadline import PageClock
from crawler.render.messages import Reply
from webbase import urls

_MOST_REQUESTS = 300
_SHOWN_HEADERS = ("content-type", "location", "set-cookie")


class LoginResponder:
    """Answers the browser while it logs in."""

    def __init__(
        self, form: LoginForm, model: Request, send: Send, gateway: Gateway, hosts: HostSettings
    ) -> None:
        self._form, self._model, self._send = form, model, send
        self._gateway, self._hosts = gateway, hosts
        self._requests = 0
        self._known_cookies: set[str] = set()
        """The cookies that the crawler already has, each as `name=value`."""

    async def respond(self, call: Call, clock: PageClock) -> Reply | None:
        self._requests += 1
        host = self._hosts.of_url(call.url)
        has_other_secrets = host and host.has_credentials and host.login_form is not self._form
        if has_other_secrets or self._requests > _MOST_REQUESTS:
            return None
        headers = dict(call.headers)
        self.keep_cookies(call.url, headers.pop("cookie", ""))
        request = replace(call, headers=tuple(headers.items())).request(self._model)
        with clock.paused():
            answer = await self._send(request)
        if not isinstance(answer, Answer):
            return None
        self._known_cookies.update(text.partition(";")[0].strip() for text in answer.set_cookies)
        shown = (
            (name, value)
            for name, value in answer.headers
            if name.lower() in _SHOWN_HEADERS or name.lower().endswith(("token", "authorization"))
        )
        return Reply(answer.code, tuple(shown), answer.body)

    def keep_cookies(self, url: str, header: str) -> None:
        """Give the crawler those of the browser's cookies that a script has set."""
        fresh = {pair.strip() for pair in header.split(";") if "=" in pair} - self._known_cookies
        if fresh and urls.hostname(url) == urls.hostname(self._form.url):
            self._known_cookies |= fresh
            request = replace(self._model, url=url, login=self._form)
            self._gateway.keep_cookies(request, [f"{pair}; Path=/" for pair in sorted(fresh)])
