import asyncio
import subprocess
import sys
import tempfile

import pytest

from crawler.survey import Survey
from tests.support.servers import Raw, Reply, hub, page, redirect
from webbase import UsageError


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def surveyed(site, path="/", **settings):
    survey = Survey(site.url(path), **settings)
    survey.crawl()
    return survey


def track(survey, site):
    return {url.removeprefix(site.url("")): code for url, code in survey.track.items()}


def test_the_whole_host_is_surveyed_and_only_good_html_is_parsed(serve):
    other = serve({})
    links = ["/up", "/plain", "/broken", "/i.PNG", "/away", "mailto:a@b.test", other.url("/x")]
    site = serve({"/d/": page('<script src="s.js"></script><form></form>', *links)})
    site["/up"] = Reply(page("up", "/next", head='<meta name="robots" content="nofollow">'))
    site["/next"] = page("next", "/too-deep")
    site["/plain"] = Reply('<a href="/hidden">', type="text/plain")
    site["/broken"] = Reply(page("oops", "/hidden"), 500)
    site["/away"] = redirect(other.url())
    survey = surveyed(site, "/d/", depth=3)
    codes = {"/d/": 200, "/d/s.js": 404, "/up": 200, "/next": 200, "/plain": 200}
    assert track(survey, site) == codes | {"/broken": 500, "/away": 302}
    assert (survey.parsed_page_count, survey.forms) == (3, {site.url("/d/"): 1})
    assert not (
        survey.offsites or survey.non_http or survey.referrers or survey.errors or other.log
    )
    assert (survey.response.url, survey.response.code) == (site.url("/next"), 200)


def test_robots_txt_is_obeyed_under_the_callers_user_agent(serve):
    site = serve(hub(2) | {"/robots.txt": "User-agent: audit\nDisallow: /p1"})
    survey = Survey(site.url(), save_skipped=True)
    survey.request.headers |= {"User-Agent": "Audit/2", "X-Team": "blue"}
    survey.crawl()
    assert track(survey, site) == {"/": 200, "/p0": 200, "/p1": "?"}
    sent = [(r.path, r.headers["user-agent"], r.headers["x-team"]) for r in site.log]
    assert sent == [(path, "Audit/2", "blue") for path in ("/robots.txt", "/", "/p0")]
    survey.start = site.url("/p1")
    survey.crawl()
    assert survey.track == {} and "robots.txt forbids" in survey.errors[0]


def test_the_callers_headers_stay_on_the_surveyed_server(serve):
    other = serve({})
    site = serve({"/": page("home"), "/robots.txt": redirect(other.url("/robots.txt"))})
    survey = Survey(site.url())
    survey.request.headers["Authorization"] = "Bearer sesame"
    survey.crawl()
    assert ["authorization" in request.headers for request in other.log] == [False]


def test_settings_can_be_changed_and_outlive_a_reset(serve):
    site = serve({"/": page("home", "/m", "/a.gif", "/b.php"), "/m": redirect("/target")})
    survey = Survey(site.url(), follow_moves=0)
    survey.config["skip_ext"] = ".php"
    survey.reset()
    survey.crawl()
    assert track(survey, site) == {"/": 200, "/m": 302, "/a.gif": 404}


def test_queries_count_only_with_use_params(serve):
    site = serve({"/?s=1": page("home", "/a?x=1&utm_y=2", "/a?x=2"), "/a?x=2": page("two")})
    survey = surveyed(site, "/?s=1", use_params=True, params_double_record=True)
    assert site.asked() == ["/?s=1", "/a?x=1&utm_y=2", "/a?x=2"]
    assert set(track(survey, site)) == {"/", "/?s=1", "/a", "/a?x=1&utm_y=2", "/a?x=2"}
    site["/"] = redirect("/b?x=3")
    assert track(surveyed(site, "/?s=1"), site) == {"/": 302, "/b": 404}


@pytest.mark.parametrize(("reuse", "sent"), [(True, "k=v"), (False, None)])
def test_cookies_go_back_unless_reuse_is_off(serve, reuse, sent):
    site = serve({"/": Reply(page("home", "/a"), headers={"Set-Cookie": "k=v; Path=/"})})
    survey = surveyed(site, reuse_cookies=reuse, save_cookies=True)
    assert survey.cookies == {"k=v; Path=/": 1}
    assert site.visits()[-1].headers.get("cookie") == sent


def test_source_callback_may_replace_the_body(serve):
    site, seen = serve(hub(1)), []

    def edit(request, response):
        seen.append((request.url, response.headers["content-type"]))
        response.body = response.body.decode().replace("/p0", "/other")

    assert track(surveyed(site, source_callback=edit), site) == {"/": 200, "/other": 404}
    assert seen == [(site.url(), "text/html; charset=utf-8")]


def test_callback_is_asked_once_about_each_url(serve):
    site, asked = serve(hub(2) | {"/p0": page("zero", "/p1", "/")}), []
    survey = surveyed(site, depth=5, callback=lambda url: asked.append(url) or url.endswith("1"))
    assert sorted(asked) == [site.url("/p0"), site.url("/p1")]
    assert track(survey, site) == {"/": 200, "/p0": 200}


@pytest.mark.parametrize("name", ["callback", "source_callback"])
def test_a_callbacks_exception_reaches_the_caller(serve, tmp_path, monkeypatch, name):
    def fail(*_):
        raise FileNotFoundError("mine")

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="mine"):
        surveyed(serve(hub(1)), **{name: fail})
    assert list(tmp_path.iterdir()) == []


def test_without_netloc_bug_two_slashes_start_a_path(serve):
    other = serve({})
    name = f"{other.host}:{other.port}"
    site = serve({"/": page("home", f"//{name}/b", "/m"), "/m": redirect(f"//{name}/c")})
    assert set(surveyed(site, save_offsites=True).offsites) == other.urls("/b", "/c")
    survey = surveyed(site, netloc_bug=False, save_offsites=True)
    assert set(track(survey, site)) == {"/", "/m", f"/{name}/b", f"/{name}/c"}
    assert not survey.offsites


def test_without_normalize_uri_the_keys_keep_their_dots(serve):
    site = serve({"/d/": page("home", "../a", "/x/./../a", "b..c"), "/a": page("alpha")})
    survey = surveyed(site, "/d/", normalize_uri=False)
    assert track(survey, site) == {"/d/": 200, "/d/../a": 200, "/x/./../a": 200, "/d/b..c": 404}
    assert site.asked() == ["/a", "/d/", "/d/b..c"]


def test_overflow_of_url_limit_is_noted(serve):
    survey = surveyed(serve(hub(5)), url_limit=2)
    assert len(survey.track) == 3
    assert ["url_limit" in error for error in survey.errors] == [True] * 3


def test_do_head_gets_only_html(serve):
    site = serve({"/": page("home", "/text", "/gone", "/old"), "/text": Reply(type="text/plain")})
    site["/old"] = lambda request: Reply(page("old"), 501 if request.method == "HEAD" else 200)
    survey = surveyed(site, do_head=True)
    assert track(survey, site) == {"/": 200, "/text": 200, "/gone": 404, "/old": 200}
    visits = site.visits()
    assert [r.path for r in visits if r.method == "GET"] == ["/", "/old"]
    assert len(visits) == 6 and survey.parsed_page_count == 2


def test_a_delay_holds_back_the_next_request(serve, shell):
    site = serve(hub(1))
    script = f"from crawler.survey import Survey; Survey({site.url()!r}, delay=600).crawl()"
    process = shell.start(sys.executable, "-c", script, env={"TMPDIR": str(shell.cwd)})
    site.wait_for(2)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(1.5)
    assert site.asked() == ["/"]


def test_failures_are_listed_in_errors(serve):
    site = serve(hub(2) | {"/p0": Raw([b"rubbish, and more of it"]), "/p1": Reply(pause=3)})
    survey = surveyed(site, timeout=0.5, save_skipped=True)
    assert track(survey, site) == {"/": 200}
    assert sorted(error.split(": ")[1] for error in survey.errors) == ["not_http", "silence"]
    site.stop()
    survey.crawl()
    assert survey.track == {} and [site.url() in error for error in survey.errors] == [True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"save_cookie": True}, "did you mean save_cookies"),
        ({"url_limit": 0}, "url_limit: expected"),
        ({"depth": 0}, "depth: expected"),
        ({"callback": "skip"}, "callback: expected"),
        ({"do_head": "no"}, "do_head: expected"),
        ({"skip_ext": 5}, "skip_ext: expected"),
        ({"start": "gopher://127.0.0.1/"}, "start: expected an http"),
    ],
)
def test_a_wrong_setting_is_named(arguments, message):
    with pytest.raises(UsageError, match=message):
        Survey(**{"start": "http://127.0.0.1/"} | arguments)


def test_a_survey_needs_no_set_up_and_leaves_nothing(serve, tmp_path, monkeypatch):
    scratch = tmp_path / "odd?name"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for name in ("WEBBASE_DB", "WEBBASE_DIR", "WEBBASE_CONFIG", "MIFLUZ_CONFIG", "HOME"):
        monkeypatch.setenv(name, str(tmp_path / "missing"))

    async def inside_a_loop():
        return surveyed(serve(hub(1)))

    assert len(asyncio.run(inside_a_loop()).track) == 2
    assert list(tmp_path.rglob("*")) == [scratch]


def test_error_pages_do_not_end_a_survey(serve):
    site = serve(hub(40) | {f"/p{n}": Reply(status=500) for n in range(40)})
    survey = Survey(site.url())
    survey.crawl()
    assert list(survey.track.values()) == [200] + [500] * 40 and not survey.errors
