"""A crawl gives away no secret, deletes nothing, and outlasts a bug that one site meets."""

import re

import pytest
import trustme

from crawler.gateway.robots_store import RobotsStore
from crawler.visit.visitor import Visitor
from tests.support import fetching
from tests.support.servers import Reply, page, redirect

bench = fetching.bench

SECRETS = {"token": "hunter2", "cookies": "sso=hunter2", "headers": {"X-Key": "hunter2"}}


@pytest.mark.parametrize(
    ("home", "names_port", "sent"),
    [
        ("https://127.0.0.1/", False, False),
        ("http://site.test/", False, False),
        ("https://127.0.0.1/", True, True),
        ("http://127.0.0.1:1/", False, True),
    ],
)
def test_secrets_go_unencrypted_only_by_choice(bench, home, names_port, sent):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(bench.folder / "ca.pem")
    welcome = Reply(page("home"), headers={"Set-Cookie": "session=hunter2"})
    secure = bench.serve({"/": welcome}, fetching.TlsSite, authority=authority)
    plain = bench.serve({"/": page("plain")})
    tables = {"127.0.0.1": SECRETS | {"ca": "ca.pem"}}
    fetch = bench.client(tables | ({f"127.0.0.1:{plain.port}": {}} if names_port else {}))
    for site in (secure, plain):
        assert fetch(site.url(), named_by_user=(home,), home_pages=(home,)).code == 200
    assert str(plain.log[0].headers).count("hunter2") == (4 if sent else 0)


def test_the_password_of_an_https_site_goes_to_no_http_form(crawler, serve):
    plain = serve(
        {"/login": '<form method="post"><input name="u"><input type="password" name="p">'}
    )
    form = f'url = "{plain.url("/login")}", user = "me", password = "hunter2"'
    crawler.configure(f'[hosts."{plain.host}"]\nlogin_form = {{ {form} }}')
    crawler.crawl(plain.url().replace("http:", "https:"), code=3)
    assert plain.log == []


def test_a_link_that_switches_language_switches_no_other_page(crawler, serve):
    site = serve(
        {
            "/": Reply(page("home", "/?lang=cy"), headers={"Set-Cookie": "lang=en"}),
            "/?lang=cy": Reply(page("hafan", "/fees"), headers={"Set-Cookie": "lang=cy"}),
            "/fees": page("fees"),
        }
    )
    crawler.crawl(site.url())
    last = site.visits()[-1]
    assert (last.path, last.headers["cookie"]) == ("/fees", "lang=en")


DELETING = {
    "/notes/12/delete": "Go",
    "/notes.php?delete=12": "Go",
    "/n/1/x": "[ Löschen ]",
    "/n/2/x": '<img alt="Remove">',
}
HARMLESS = {"/how-to-delete": "Delete your account", "/search?q=delete": "More", "/n/3": "Note 3"}


@pytest.mark.parametrize(
    ("table", "options", "also"),
    [
        ("robots = true", [], list(DELETING)),
        ('token = "t"', [], []),
        (
            'token = "t"',
            ["-allow", "/n/", "-allow", "/n/1/x", "-allow", "/notes/*/delete"],
            ["/n/1/x", "/notes/12/delete"],
        ),
    ],
)
def test_with_credentials_no_link_that_deletes_is_requested(crawler, serve, table, options, also):
    labels = [*DELETING.items(), *HARMLESS.items(), ("/n/3", "Delete")]
    home = "".join(f'<p><a href="{path}">{label}</a>' for path, label in labels)
    site = serve({"/": home, **dict.fromkeys([*DELETING, *HARMLESS], redirect("/"))})
    crawler.configure(f'[hosts."{site.host}"]\n{table}')
    crawler.crawl(site.url(), *options)
    assert set(site.asked()) == {"/", *HARMLESS, *also}


@pytest.mark.parametrize(
    ("offers", "code"),
    [
        (["algorithm=SHA-512-256"], 401),
        (['qop="auth-int"'], 401),
        (["algorithm=SHA-512-256", "algorithm=SHA-256", "algorithm=MD5"], 200),
    ],
)
@pytest.mark.parametrize("separator", ["\r\nWWW-Authenticate: ", ", "])
def test_digest_meets_the_first_challenge_that_it_can(bench, offers, code, separator):
    def answer(request):
        if re.search(r"algorithm=SHA-256\b", request.headers.get("authorization", "")):
            return page("secret")
        lines = [f'Digest realm="r", nonce="n", {offer}' for offer in offers]
        return Reply("no", 401, headers={"WWW-Authenticate": separator.join(lines)})

    site = bench.serve({"/": answer})
    fetch = bench.client({"127.0.0.1": {"user": "me", "password": "p", "digest": True}})
    assert [fetch(site.url()).code for _ in range(2)] == [code, code]


@pytest.mark.parametrize(("part", "step"), [(Visitor, "visit"), (RobotsStore, "download")])
def test_a_bug_that_one_site_meets_starves_no_other(crawler, serve, monkeypatch, part, step):
    bad, good = serve({"/": page("bad")}), serve({"/": page("home", "/a"), "/a": page("a")})
    original = getattr(part, step)

    async def faulty(self, job, *rest):
        if job.row.url == bad.url():
            raise KeyError("hunter2")
        return await original(self, job, *rest)

    monkeypatch.setattr(part, step, faulty)
    with crawler.library() as library:
        for site in (bad, good):
            library.add(site.url(), robot_delay=0, depth=-1)
        summary = library.update()
    assert good.asked() == ["/", "/a"] and summary.needs_a_look
    assert "KeyError" in str(summary.problems) and "hunter2" not in str(summary.problems)
