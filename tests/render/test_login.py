"""Login forms that scripts build."""

import json

import pytest

from tests.support.apps import app, data, script
from tests.support.servers import Reply

PASSWORD = "sesame-77"
_FIELDS = '<input placeholder="Search"><input id="who"><input id="secret" type="password">'
_SEND = """const send = () => fetch("/session", {method: "POST", body: who.value + secret.value})
    .then(answer => answer.ok ? answer.text() : Promise.reject())"""
FORMS = {
    "cookie": f"""document.body.innerHTML = '<form id="f">{_FIELDS}<button>Enter</button></form>'
        f.onsubmit = event => {{ event.preventDefault(); send().then(() => location = "/") }}""",
    "script's cookie": f"""const root = document.body.attachShadow({{mode: "open"}})
        root.innerHTML = '{_FIELDS}<button>Show</button><button id="go">Go</button>'
        const [who, secret, go] = root.querySelectorAll("[id]")
        const keep = key => {{ document.cookie = "s=" + key; location = "/" }}
        go.onclick = () => send().then(keep)""",
    "token": """document.body.innerHTML = '<input id="who"><button id="go">Next</button>'
        go.onclick = () => {
          who.insertAdjacentHTML("afterend", '<input id="secret" type="password">')
          const keep = key => { localStorage.user = JSON.stringify({key}); location = "/" }
          go.onclick = () => send().then(keep)
        }""",
}
_WITH_TOKEN = """const plainFetch = fetch
    const authorization = "Bearer " + JSON.parse(localStorage.user ?? "{}").key
    window.fetch = url => plainFetch(url, {headers: {authorization}});
"""


@pytest.fixture
def mysql_socket():
    """Nothing here depends on the database."""


class PrivateApp:
    """Anyone gets its HTML and scripts, and only a member its data."""

    def __init__(self, serve, kind, prelude=""):
        self.kind, self.tries, self.key = kind, 0, None
        self.ends_session_at = None
        pages = app()
        self.data = {path: pages.pop(path) for path in list(pages) if path.startswith("/data")}
        if kind == "token":
            pages["/app.js"] = script(prelude + _WITH_TOKEN + pages["/app.js"].body)
        pages["/enter"] = f"<title>Enter</title><body><script>{_SEND}\n{FORMS[kind]}</script>"
        self.site = serve(pages | {"/session": self.enter} | dict.fromkeys(self.data, self.answer))

    def config(self, password):
        return f"""
            [hosts."{self.site.host}".login_form]
            url = "{self.site.url("/enter")}"
            user = "staff"
            password = {json.dumps(password)}
        """

    def enter(self, request):
        self.tries += 1
        if request.body.decode() != "staff" + PASSWORD:
            return Reply("", 401)
        self.key = f"key-{self.tries}-of-staff"
        headers = {"Set-Cookie": f"s={self.key}; HttpOnly"} if self.kind == "cookie" else {}
        return Reply(self.key, type="text/plain", headers=headers)

    def answer(self, request):
        shown = (request.headers.get("cookie"), request.headers.get("authorization"))
        is_member = f"s={self.key}" in shown or f"Bearer {self.key}" in shown
        if request.path == self.ends_session_at:
            self.ends_session_at = self.key = None
            is_member = False
        return self.data.get(request.path, Reply("", 404)) if is_member else Reply("", 404)


@pytest.mark.parametrize("kind", FORMS)
def test_a_form_that_a_script_builds_is_filled_in(crawler, serve, kind):
    private = PrivateApp(serve, kind)
    site = private.site
    crawler.configure(private.config(PASSWORD))
    crawler.crawl(site.url(), "-render", "auto")
    assert (crawler.search("alpha"), private.tries) == (site.urls("/a"), 1)
    files = [path for path in crawler.dir.glob("webbase.sqlite3*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files)
    assert private.key.encode() not in stored and PASSWORD.encode() not in stored


def test_a_token_in_a_url_is_not_stored(crawler, serve):
    prelude = 'fetch("/me?access_token=" + JSON.parse(localStorage.user ?? "{}").key);'
    private = PrivateApp(serve, "token", prelude)
    crawler.configure(private.config(PASSWORD))
    crawler.crawl(private.site.url(), "-render", "auto")
    assert crawler.search("alpha") == private.site.urls("/a")
    stored = {row["url"] for row in crawler.sql("SELECT url FROM page_reads")}
    assert {url for url in stored if "/me" in url} == private.site.urls("/me?access_token=")


def test_a_token_is_renewed_and_costs_no_rendering(crawler, serve):
    private = PrivateApp(serve, "token")
    crawler.configure(private.config(PASSWORD))
    crawler.crawl(private.site.url(), "-render", "auto")
    private.ends_session_at = "/data/a"
    private.data["/data/b"] = data("gamma")
    summary = crawler.refresh()
    assert (summary["rendered"], summary["changed"], private.tries) == (1, 1, 3)
    assert crawler.search("alpha") | crawler.search("gamma") == private.site.urls("/a", "/b")


def test_a_refused_password_is_sent_once_and_costs_no_text(crawler, serve):
    private = PrivateApp(serve, "cookie")
    crawler.configure(private.config(PASSWORD))
    crawler.crawl(private.site.url(), "-render", "auto")
    assert crawler.refresh()["rendered"] == 0
    crawler.configure(private.config("outdated"))
    run = crawler.run("-update", "-noheuristics", code=3)
    assert "refused" in run.stderr and "outdated" not in run.stderr
    assert (crawler.search("alpha"), private.tries) == (private.site.urls("/a"), 3)
