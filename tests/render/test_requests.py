"""Which pages get a browser, and the rules that their own requests keep."""

from itertools import pairwise

import pytest

from tests.support.apps import SHELL, app, data
from tests.support.servers import Reply, page, redirect


@pytest.fixture
def mysql_socket():
    """Nothing here depends on the database."""


def showing(source):
    """A page whose text is what this asynchronous expression gives."""
    return f"""<title>App</title><body><script>
        const get = (...how) => fetch(...how).then(answer => answer.text(), () => "refused");
        (async () => document.body.append("leaf " + await ({source})))()</script>"""


def text(body, **more):
    return Reply(body, type="text/plain", **more)


def test_pages_that_need_no_browser_get_none(crawler, serve):
    words = "this page is served with all of its text in the markup " * 10
    site = serve({"/": page(f'{words}<script src="/count.js"></script>')})
    assert crawler.crawl(site.url(), "-render", "auto")["rendered"] == 0
    assert crawler.crawl(site.url(), "-render", "always")["rendered"] == 1


def test_a_site_is_told_what_it_lacks_and_then_loses_nothing(crawler, serve):
    site = serve(app() | {"/missing": SHELL})
    site.fallback = lambda request: Reply(SHELL, 404 if "data" in request.path else 200)
    site["/data/b"] = data("beta", "/missing")
    options = ("-robot_delay", 0, "-depth", -1, site.url())
    assert "-render auto" in crawler.run(*options, code=3).stderr
    run = crawler.run("-render", "auto", "-browser", "/no/chromium", *options, code=3)
    assert "install Chromium" in run.stderr and "give -render" not in run.stderr
    crawler.update()
    assert crawler.indexed() == site.urls("/", "/a", "/b")
    assert crawler.row(site.url("/missing"))["reason"] == "soft_404"


def test_a_pages_own_requests_obey_robots_txt_and_carry_our_name(crawler, serve):
    site = serve(app() | {"/robots.txt": text("User-agent: *\nDisallow: /data/b")})
    site["/data/"] = redirect("/data/home")
    site["/data/home"] = data("home", "/a", "/b")
    crawler.crawl(site.url(), "-render", "auto", "-agent", "citybot", "-robot_delay", 0.3)
    visits = site.visits()
    assert "/data/b" not in [request.path for request in visits]
    assert {request.headers["user-agent"] for request in visits} == {"citybot"}
    assert min(later.time - first.time for first, later in pairwise(visits)) > 0.25
    assert crawler.search("alpha") == site.urls("/a")
    assert "/data/b: robots" in crawler.run("-explain", site.url("/b")).stdout.decode()


def test_a_script_that_never_ends_costs_one_page(crawler, serve):
    site = serve(app() | {"/a": "<title>Stuck</title><script>for (;;);</script>"})
    crawler.crawl(site.url(), "-render", "always", "-timeout", 2)
    assert crawler.search("beta") == site.urls("/b")
    assert crawler.row(site.url("/a"))["reason"] == "render_timeout"


def test_post_needs_leave_and_stays_on_the_server(crawler, serve):
    other, post = serve({}), '{method: "POST", body: "query"}'
    asking = f'Promise.all([get("/api", {post}), get("{other.url()}", {post})])'
    site = serve({"/": showing(asking), "/api": lambda request: text(request.body + b"one")})
    crawler.crawl(site.url(), "-render", "auto")
    assert site.asked() == ["/"]
    crawler.crawl(site.url(), "-render_post")
    assert crawler.search("queryone") == site.urls("/")
    site["/api"] = lambda request: text(request.body + b"two")
    crawler.refresh()
    assert crawler.search("querytwo") == site.urls("/")
    assert other.log == []


def test_another_server_is_asked_as_a_stranger_and_slowly(crawler, serve):
    shared = text("open", headers={"Access-Control-Allow-Origin": "*"})
    other = serve({"/open": shared, "/inner": text("secret"), "/down.js": Reply("", 503)})
    other["/robots.txt"] = text("User-agent: *\nDisallow: /banned")
    asked = [other.url(path) for path in ("/open", "/inner", "/banned")]
    markup = showing(f"Promise.all({asked}.map(url => get(url)))")
    site = serve({"/": f'{markup}<script src="{other.url("/down.js")}"></script>'})
    crawler.configure(f"""
        [hosts."{other.host}"]
        user = "staff"
        password = "sesame"
        cookies = {{ session = "1" }}
    """)
    crawler.crawl(site.url(), "-render", "auto")
    assert "open,refused,refused" in crawler.text(site.url())
    assert not any({"authorization", "cookie"} & request.headers.keys() for request in other.log)
    visits = other.visits()
    assert sorted(request.path for request in visits) == ["/down.js", "/inner", "/open"]
    assert min(later.time - first.time for first, later in pairwise(visits)) >= 1

    assert crawler.refresh()["not_modified"] == 1
    other["/open"] = Reply("", 503)
    assert crawler.refresh(code=(0, 3))["timeout"] == 1
    assert crawler.search("open") == site.urls("/")
