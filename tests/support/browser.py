"""A running `-serve`, a plain client for it, and Chromium."""

import base64
import contextlib
import http.client
import json
import time
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from lxml import html

from tests.support.mariadb import program

_OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*",
)


@contextlib.contextmanager
def chromium():
    path = program("chromium", "the web pages are tested in it")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_OFFLINE)
        yield browser
        browser.close()


@dataclass
class Answer:
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)

    def texts(self, selector):
        found = html.fromstring(self.text).cssselect(selector)
        return [" ".join(each.text_content().split()) for each in found]

    def links(self, selector):
        """The targets of links to the server itself, as paths."""
        found = html.fromstring(self.text).cssselect(selector)
        return ["/" + each.get("href").lstrip("./") for each in found]


class Web:
    """`-serve` on a free port. The shell that started it ends it."""

    def __init__(self, crawler, *options, address=0, password=""):
        env = {"WEBBASE_DASHBOARD_PASSWORD": password}
        words = (*crawler.command, "-json", "-serve", address, *options)
        self.process = crawler.shell.start(*words, env=env)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.url = json.loads(line)["url"].rstrip("/").replace("0.0.0.0", "127.0.0.1")

    def get(self, path, code=200, method="GET", headers=None, **query):
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=30)
        with contextlib.closing(connection):
            target = f"{path}?{urlencode(query)}" if query else path
            connection.request(method, target, headers=headers or {})
            response = connection.getresponse()
            answer = Answer(response.headers, response.read().decode())
        assert response.status == code, f"{target}: {answer.text}"
        return answer


def basic(password):
    return {"Authorization": "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()}


def eventually(check):
    """Repeat assertions until they hold: the counts are renewed in the background."""
    deadline = time.monotonic() + 30
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
