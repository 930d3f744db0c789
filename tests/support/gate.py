"""A site behind a login form, which can lose its sessions and show that in any way."""

import threading
from urllib.parse import parse_qs

from tests.support.replies import text
from tests.support.servers import Reply, hub, page, redirect

PASSWORD = "sesame-77"
FORM = """<form action="/search"><input name="q"></form>
<form method="post"><input type="hidden" name="token" value="t1">
<input name="who"><input type="password" name="secret">"""
NOTICE = page("members only", "/enter", title="Please log in")


class Gate:
    def __init__(self, site, count):
        self.site, self.pages, self.public = site, hub(count), set()
        self.wall = NOTICE
        """What a stranger gets: a reply, or a function of the request."""
        self.missing = Reply("", 404)
        """What a member gets where there is no page."""
        self.refusal = FORM
        self.lifetime = None
        """The number of requests that a session lasts."""
        self.sessions, self.logins, self.attempts = {}, 0, 0
        self._lock = threading.Lock()
        site["/robots.txt"], site["/enter"], site.fallback = text(""), self._enter, self._answer

    def config(self, password=PASSWORD, host=None):
        return f"""
            [hosts."{host or self.site.host}".login_form]
            url = "{self.site.url("/enter")}"
            user = "staff"
            password = "{password}"
        """

    def is_member(self, request):
        return _session_of(request) in self.sessions

    def _answer(self, request):
        with self._lock:
            if "logout" in request.path or request.path == "/bye":
                self.sessions.clear()
            if is_member := self.is_member(request):
                session = _session_of(request)
                self.sessions[session] += 1
                if self.sessions[session] == self.lifetime:
                    del self.sessions[session]
        is_shown = is_member or request.path in self.public
        reply = self.pages.get(request.path, self.missing) if is_shown else self.wall
        return reply(request) if callable(reply) else reply

    def _enter(self, request):
        if request.method == "GET":
            return FORM
        self.attempts += 1
        sent = parse_qs(request.body.decode())
        if sent != {"token": ["t1"], "who": ["staff"], "secret": [PASSWORD]}:
            return self.refusal
        self.logins += 1
        session = f"{self.site.port}-{self.logins}"
        self.sessions[session] = 0
        return redirect("/", 303, **{"Set-Cookie": f"s={session}; Path=/"})


def _session_of(request):
    pairs = (pair.partition("=") for pair in request.headers.get("cookie", "").split("; "))
    return next((value for name, _, value in pairs if name == "s"), None)
