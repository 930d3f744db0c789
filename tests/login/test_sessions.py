"""Whole crawls of sites behind a form."""

from itertools import pairwise

import pytest

from tests.support.gate import NOTICE, PASSWORD, Gate
from tests.support.servers import Reply, Site, page, redirect

WALLS = {
    "notice": NOTICE,
    "404": Reply("no such page", 404),
    "redirect": lambda request: redirect(f"/enter?next={request.path}"),
    "teaser": lambda request: page(f"members read more about {request.path}"),
    "other notice once expired": lambda request: (
        page("members must start again") if "cookie" in request.headers else Reply("", 403)
    ),
}
UNCLEAR_REFUSALS = {
    "bare words": page("wrong password"),
    "back to the start": redirect("/", **{"Set-Cookie": "flash=wrong"}),
}


@pytest.fixture
def gate(crawler, serve):
    gate = Gate(serve({}), 8)
    crawler.configure(gate.config())
    return gate


def edit_all(gate):
    gate.pages |= {f"/p{n}": page(f"fresh word{n}") for n in range(8)}


def test_a_login_form_is_filled_in_for_every_run(crawler, gate):
    gate.pages["/p0"] = page("word0", "/account?action=logout")
    run = crawler.run("-robot_delay", 0, "-depth", -1, "-babil_crawl", gate.site.url())
    assert [request.path for request in gate.site.log[:2]] == ["/enter", "/enter"]
    assert len(crawler.indexed()) == 9 and gate.sessions
    assert PASSWORD not in run.stderr
    gate.sessions.clear()
    summary = crawler.refresh()
    assert (summary["not_modified"], summary["requests"], gate.logins) == (9, 9, 2)
    stored = [path.read_bytes() for path in crawler.dir.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in stored)


@pytest.mark.parametrize("wall", WALLS)
def test_sessions_that_keep_ending_cost_no_page(crawler, gate, wall):
    gate.wall, gate.lifetime = WALLS[wall], 5
    crawler.crawl(gate.site.url())
    assert crawler.indexed() == gate.site.urls(*gate.pages)
    edit_all(gate)
    del gate.pages["/p7"]
    summary = crawler.refresh()
    assert (summary["changed"], summary["removed"], summary["timeout"]) == (7, 1, 0)
    assert len(crawler.search("fresh")) == 7 and not crawler.search("members")
    assert gate.logins > 2


def test_a_private_page_behind_a_public_home_page_shows_the_session(crawler, gate):
    gate.wall, gate.public = WALLS["404"], {"/"}
    crawler.crawl(gate.site.url(), "-connections", 1)
    assert gate.logins == 1
    edit_all(gate)
    gate.lifetime = 6
    assert crawler.refresh()["changed"] == 8


def test_any_private_page_may_be_deleted(crawler, gate):
    gate.wall, gate.public = WALLS["404"], {"/"}
    crawler.crawl(gate.site.url(), "-connections", 1)
    (row,) = crawler.sql("SELECT witness FROM logins")
    del gate.pages[row["witness"].removeprefix(gate.site.url(""))]
    assert (crawler.refresh()["removed"], gate.logins) == (1, 2)


def test_pages_with_a_link_to_log_out_need_no_check(crawler, gate):
    gate.pages = {
        path: f'{html}<a href="/logout?t={path}">x</a>' for path, html in gate.pages.items()
    }
    crawler.crawl(gate.site.url(), "-noprobe", "-connections", 1)
    # The landing, the page itself, and the stranger's look at it. A missing sitemap is checked.
    assert gate.site.asked().count("/") <= 4


def test_a_page_that_ends_the_session_costs_only_itself(crawler, gate):
    gate.pages["/p0"] = page("word0", "/bye")
    crawler.crawl(gate.site.url())
    assert crawler.indexed() == gate.site.urls(*gate.pages)
    assert crawler.row(gate.site.url("/bye"))["reason"] == "login"


def test_a_refused_login_is_tried_once_and_removes_nothing(crawler, gate, serve):
    public = serve({"/": page("open")})
    crawler.crawl(gate.site.url())
    crawler.crawl(public.url())
    crawler.configure(gate.config("outdated"))
    gate.site.log, public["/"] = [], page("renewed")
    run = crawler.run("-update", "-noheuristics", code=3)
    assert "login" in run.stderr.lower() and "outdated" not in run.stderr
    assert [(r.method, r.path) for r in gate.site.log] == [("GET", "/enter"), ("POST", "/enter")]
    assert crawler.search("word3") == gate.site.urls("/p3")
    assert not crawler.search("members") and crawler.search("renewed")
    crawler.configure(gate.config())
    assert crawler.update()["not_modified"] == 9


def test_a_password_that_is_changed_in_mid_run_is_tried_once(crawler, gate):
    crawler.crawl(gate.site.url())
    edit_all(gate)

    def lock_out(request):
        gate.sessions.clear()
        gate.site["/enter"] = lambda request: Reply("", 403) if request.body else form(request)
        return NOTICE

    form, gate.pages["/p4"], gate.site.log = gate.site.pages["/enter"], lock_out, []
    assert crawler.refresh(code=3)["removed"] == 0
    assert [request.method for request in gate.site.log].count("POST") == 2
    assert gate.site.log[-1].method == "POST"
    assert len(crawler.indexed()) == 9 and not crawler.search("members")


@pytest.mark.parametrize("refusal", UNCLEAR_REFUSALS)
def test_a_refusal_that_shows_no_form_is_known_by_the_pages(crawler, gate, refusal):
    gate.refusal = UNCLEAR_REFUSALS[refusal]
    crawler.configure(gate.config("mistyped"))
    crawler.crawl(gate.site.url(), code=3)
    assert not crawler.indexed()
    crawler.configure(gate.config())
    crawler.update()
    crawler.configure(gate.config("outdated"))
    crawler.refresh(code=3)
    assert gate.attempts == 3
    assert len(crawler.indexed()) == 9 and not crawler.search("members")


def test_the_password_may_come_from_the_environment(crawler, gate):
    crawler.configure(gate.config("WIKI_PASSWORD").replace("password =", "password_env ="))
    assert (
        "$WIKI_PASSWORD is not set"
        in crawler.run("-robot_delay", 0, gate.site.url(), code=3).stderr
    )
    assert not gate.site.log
    assert crawler.update(env={"WIKI_PASSWORD": PASSWORD})["loaded"] == 1


def test_two_logins_on_one_address_keep_their_cookies_apart(crawler, gate):
    second = Gate(Site({}, gate.site.host), 8)
    try:
        gates = (gate, second)
        crawler.configure("".join(g.config(host=f"{g.site.host}:{g.site.port}") for g in gates))
        crawler.run("-robot_delay", 0, "-depth", -1, "-nocookies", *(g.site.url() for g in gates))
    finally:
        second.site.stop()
    assert (len(crawler.indexed()), gate.logins, second.logins) == (18, 1, 1)


def test_a_login_and_its_checks_keep_the_delay(crawler, serve):
    gate = Gate(serve({}), 2)
    crawler.configure(gate.config())
    crawler.crawl(gate.site.url(), "-robot_delay", 0.2)
    times = [request.time for request in gate.site.log if request.path != "/robots.txt"]
    assert len(crawler.indexed()) == 3
    assert min(later - earlier for earlier, later in pairwise(times)) > 0.1


def test_a_site_that_has_a_login_is_not_told_to_give_one(crawler, gate):
    gate.pages["/"] = page("home", head='<meta name="robots" content="noindex">')
    run = crawler.run("-robot_delay", 0, "-depth", -1, gate.site.url(), code=3)
    assert "even with the login" in run.stderr


def test_a_sitemap_that_is_forbidden_to_all_is_no_refused_login(crawler, gate):
    gate.site["/sitemap.xml"] = Reply("", 403)
    gate.pages["/"] = Reply(gate.pages["/"], pause=0.5)
    crawler.crawl(gate.site.url())
    assert len(crawler.indexed()) == 9


def test_a_login_that_opens_no_page_is_no_quiet_success(crawler, gate):
    gate.refusal, gate.wall, gate.public = (
        UNCLEAR_REFUSALS["back to the start"],
        WALLS["404"],
        {"/"},
    )
    # The pause lets the answer for /sitemap.xml come first.
    gate.pages["/"] = Reply(page("home", "/enter", "/p0"), pause=0.5)
    crawler.configure(gate.config("mistyped"))
    run = crawler.run("-robot_delay", 0, "-depth", -1, gate.site.url(), code=3)
    assert "stranger" in run.stderr and gate.attempts == 1
