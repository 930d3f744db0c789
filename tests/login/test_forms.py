"""One login, through forms of many shapes."""

import email
import logging
from functools import partial
from urllib.parse import parse_qsl, urlencode

import pytest

from crawler.fetch.messages import Request
from crawler.login.attempt import Built, LoginAttempt, LoginFailed
from crawler.settings.login_form_table import parse_login_form
from tests.support import fetching
from tests.support.servers import Reply, page, redirect
from webbase import UsageError

bench = fetching.bench

FIELDS = '<input name="u"><input type="password" name="p">'
TYPED = {"u": "mé", "p": "s3 &ü"}
LOGIN = {"url": "http://a.test/", "user": "mé", "password": "s3 &ü"}


def form(inside=FIELDS, attributes=""):
    return f'<form method="post" action="/in" {attributes}>{inside}</form>'


def log_in(bench, site, in_browser=None, **table):
    table = LOGIN | {"url": site.url("/form")} | table
    client = bench.client()
    entry = LoginAttempt(
        parse_login_form("a", table), Request(site.url(), "t"), client.fetcher.fetch
    )
    return client.run(entry.make(in_browser))


def posted(site):
    (post,) = (request for request in site.log if request.method == "POST")
    return post


@pytest.mark.parametrize(
    ("html", "more"),
    [
        (form(), {}),
        (form('<input name="q">') + form(), {}),
        (form(FIELDS + '<input type="password" name="again">') + form(), {}),
        (form('<input name="n"><input name="m"><input type=password name="x">') + form(), {}),
        (form("<input name=n><input type=password name=x autocomplete=new-password>") + form(), {}),
        (form('<input type="EMAIL" name="u"><input TYPE="Password" name="p">'), {}),
        (form('<input name="firm" value="a">' + FIELDS), {"firm": "a"}),
        (form(FIELDS + '<input name="code">'), {"code": ""}),
        (form('<p style="display: none"><input name="email"></p>' + FIELDS), {"email": ""}),
        (form('<input type="password" name="decoy" hidden>' + FIELDS), {"decoy": ""}),
        (form(attributes='style="display:none"'), {}),
        (form(FIELDS + '<input type="hidden" name="t" value="a&amp;b+\\">'), {"t": "a&b+\\"}),
        (
            form(FIELDS + "<input type=checkbox name=a checked><input type=checkbox name=b>"),
            {"a": "on"},
        ),
        (form(FIELDS + "<select name=d><option>a<option selected value=2>b</select>"), {"d": "2"}),
        (form(FIELDS + '<input name="off" value="1" disabled>'), {}),
        (
            form(FIELDS + "<button name=cancel>No</button><button name=go value=1>In</button>"),
            {"go": "1"},
        ),
        (form(FIELDS + "<input type=image name=go>"), {"go.x": "1", "go.y": "1"}),
        (f'<form method=post action=/x>{FIELDS}<button formaction="/in">In</button></form>', {}),
        (f'<base href="/a/b"><form method="POST" action="../in">{FIELDS}</form>', {}),
        (f'<form action="/in">{FIELDS}</form>', {}),
        (form("", 'id="f"') + "<input form=f name=u><input form=f type=password name=p>", {}),
        (f"<table><form method=post action=/in><tr><td>{FIELDS}</td></tr></form></table>", {}),
    ],
)
def test_a_form_is_sent_as_a_browser_would_send_it(bench, html, more):
    site = bench.serve({"/form": html, "/in": page("welcome")})
    log_in(bench, site)
    post = posted(site)
    assert post.path == "/in"
    assert dict(parse_qsl(post.body.decode(), keep_blank_values=True)) == TYPED | more
    assert (post.headers["origin"], post.headers["referer"]) == (site.url(""), site.url("/form"))


def test_fields_of_the_config_file_replace_and_add(bench):
    html = form(f'{FIELDS}<select name="domain"><option>local</select>')
    site = bench.serve({"/form": html, "/in": page("welcome")})
    log_in(bench, site, fields={"domain": "corp", "stay": 1})
    assert dict(parse_qsl(posted(site).body.decode())) == TYPED | {"domain": "corp", "stay": "1"}


def test_a_form_is_sent_in_the_encoding_of_its_page(bench):
    old = Reply(f"<p>é{form()}".encode("latin-1"), type="text/html; charset=iso-8859-1")
    site = bench.serve({"/form": old, "/in": page("welcome")})
    log_in(bench, site)
    assert dict(parse_qsl(posted(site).body.decode(), encoding="latin-1")) == TYPED


def test_a_multipart_form(bench):
    html = form(attributes='enctype="multipart/form-data"')
    site = bench.serve({"/form": html, "/in": page("welcome")})
    log_in(bench, site)
    post = posted(site)
    head = f"Content-Type: {post.headers['content-type']}\n\n".encode()
    parts = email.message_from_bytes(head + post.body).get_payload()
    names = [part.get_param("name", header="content-disposition") for part in parts]
    values = [part.get_payload(decode=True).decode() for part in parts]
    assert dict(zip(names, values, strict=True)) == TYPED


def test_the_user_is_asked_for_first_and_the_password_on_the_next_page(bench):
    first = '<form method="post" action="/who"><input type="email" name="u"></form>'
    second = form('<input type="hidden" name="t" value="1"><input type="password" name="p">')
    step = redirect("/second", **{"Set-Cookie": "flow=7"})
    site = bench.serve({"/form": first, "/who": step, "/second": second, "/in": redirect("/home")})
    site["/home"] = page("welcome")
    assert log_in(bench, site).landing == site.url("/home")
    who, secret = (request for request in site.log if request.method == "POST")
    assert dict(parse_qsl(who.body.decode())) == {"u": "mé"}
    assert dict(parse_qsl(secret.body.decode())) == {"t": "1", "p": "s3 &ü"}
    assert secret.headers["cookie"] == "flow=7"


@pytest.mark.parametrize(
    "answer",
    [form(), redirect("/form"), Reply("no", 401), Reply("no", 403), Reply("no", 422)],
)
def test_a_refusal_is_known_and_not_tried_again(bench, answer):
    site = bench.serve({"/form": form(), "/in": answer})
    with pytest.raises(LoginFailed, match="refused"):
        log_in(bench, site)
    assert posted(site)


def test_a_page_for_changing_the_password_is_no_refusal(bench):
    change = form("<input type=password name=old><input type=password name=new>")
    site = bench.serve({"/form": form(), "/in": redirect("/me"), "/me": change})
    assert log_in(bench, site).landing == site.url("/me")


@pytest.mark.parametrize("way", ["action", "redirected form", "307", "echo"])
def test_the_password_goes_to_no_other_host(bench, way):
    other = bench.serve({"/form": form(), "/in": page("thanks")})
    pages = {
        "action": {"/form": form().replace("/in", other.url("/in"))},
        "redirected form": {"/form": redirect(other.url("/form"))},
        "307": {"/form": form(), "/in": redirect(other.url("/in"), 307)},
        "echo": {"/form": form(), "/in": lambda r: redirect(other.url(f"/in?{r.body.decode()}"))},
    }
    with pytest.raises(LoginFailed, match="password"):
        log_in(bench, bench.serve(pages[way]))
    assert {(request.method, request.path) for request in other.log} <= {("GET", "/form")}


def test_a_password_that_the_server_echoes_is_neither_logged_nor_kept(bench, caplog):
    caplog.set_level(logging.DEBUG)
    site = bench.serve({"/form": form(), "/in": redirect("/home?p=hunter2")})
    site.fallback = page("welcome")
    assert log_in(bench, site, password="hunter2").landing is None
    assert "/home" in caplog.text and "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ('<div id="app"></div>', "-render"),
        ("", "no form"),
        (Reply(bytes(range(256)), type="image/png"), "no form"),
        (Reply("", 404), "404"),
        (redirect("/form"), "do not end"),
    ],
)
def test_a_page_without_a_form_is_named(bench, reply, words):
    with pytest.raises(LoginFailed, match=words):
        log_in(bench, bench.serve({"/form": reply}))


def test_a_browser_fills_in_a_form_that_is_not_in_the_html_and_is_kept_to_its_host(bench):
    other, site = bench.serve({}), bench.serve({"/form": '<div id="app"></div>', "/api": "ok"})

    async def in_browser(server, login, send):
        await send(Request(server.url("/api"), "t", method="POST", body=login.password.encode()))
        return Built(site.url("/#/home"), page("welcome"))

    assert log_in(bench, site, partial(in_browser, site)).landing == site.url()
    assert posted(site).path == "/api"
    with pytest.raises(LoginFailed, match="its form goes to"):
        log_in(bench, site, partial(in_browser, other))
    assert not other.log


def test_a_browser_puts_no_password_in_a_url(bench):
    site = bench.serve({"/form": f"<form>{FIELDS}</form>", "/in": "ok"})

    async def in_browser(login, send):
        url = site.url(f"/in?{urlencode(TYPED)}")
        await send(Request(url, "t"))
        return Built(url, page("welcome"))

    assert log_in(bench, site, in_browser).landing is None
    assert (posted(site).path, dict(parse_qsl(posted(site).body.decode()))) == ("/in", TYPED)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"url": None}, "needs url"),
        ({"url": "/login"}, "whole address"),
        ({"user": 7}, "user must be text"),
        ({"password": None}, "either password or password_env"),
        ({"password_env": "X"}, "either password or password_env"),
        ({"password": None, "password_env": "$hunter2"}, "name of a variable"),
        ({"pasword": "hunter2"}, "unknown key 'pasword'"),
        ({"fields": ["hunter2"]}, "fields must be a table"),
    ],
)
def test_a_bad_table_is_named_without_its_values(change, words):
    table = {key: value for key, value in (LOGIN | change).items() if value is not None}
    with pytest.raises(UsageError, match=words) as error:
        parse_login_form("a.test", table)
    assert "a.test" in str(error.value) and "hunter2" not in str(error.value)
