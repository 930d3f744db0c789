"""A run says when something is wrong, and only then."""

import pytest

from tests.support.documents import pdf
from tests.support.servers import Reply, hub, page, redirect


def test_a_202_does_not_replace_robots_txt(crawler, serve):
    site = serve(hub(2) | {"/robots.txt": Reply("User-agent: *\nDisallow: /p0", type="text/plain")})
    crawler.crawl(site.url())
    site["/robots.txt"] = Reply(b"", 202, headers={"x-amzn-waf-action": "challenge"})
    crawler.refresh(code=3)
    assert "/p0" not in site.asked()


@pytest.mark.parametrize("words", ["", "<noscript>Turn scripts on to see this app.</noscript>"])
def test_a_site_that_gives_nothing_to_index_is_no_quiet_success(crawler, serve, words):
    site = serve({"/": f'<title>Docs</title>{words}<div></div><script src="app.js"></script>'})
    run = crawler.run("-robot_delay", 0, "-depth", -1, "-quiet", site.url(), code=3)
    assert "script" in run.stderr.lower()


def test_a_site_that_fails_behind_its_home_page_asks_for_a_look(crawler, serve):
    site = serve(hub(20))
    crawler.crawl(site.url())
    site.pages |= {f"/p{n}": Reply("broken", 500) for n in range(20)}
    crawler.refresh(code=3)
    assert len(crawler.indexed()) == 21


def test_pages_that_always_fail_raise_no_alarm_night_after_night(crawler, serve):
    site = serve(hub(100) | {f"/p{n}": Reply("broken", 500) for n in range(0, 96, 8)})
    crawler.crawl(site.url())
    assert crawler.update("-timeout_delay", 0)["timeout"] == 12


def test_the_answers_of_a_summary_add_up(crawler, serve):
    site = serve({"/": page("home", "a", "b", "c", "d"), "/a": redirect("/"), "/b": Reply("", 403)})
    site["/c"] = Reply(b"\x89PNG\r\n\x1a\n", type="image/png")
    summary = crawler.crawl(site.url())
    kinds = ["loaded", "not_modified", "not_found", "timeout", "redirected", "denied", "excluded"]
    assert sum(summary[kind] for kind in kinds) == summary["requests"] == 5


def test_a_broken_reader_costs_no_document(crawler, serve, tmp_path):
    site = serve({"/": page("home", "a.pdf")})
    site["/a.pdf"] = Reply(pdf("walrus first"), type="application/pdf")
    crawler.crawl(site.url())
    site["/a.pdf"] = Reply(pdf("walrus second"), type="application/pdf")
    (tmp_path / "pypdfium2.py").write_text("raise ImportError('half an upgrade')")
    run = crawler.run("-update", "-noheuristics", env={"PYTHONPATH": str(tmp_path)}, code=3)
    assert "half an upgrade" in run.stderr
    assert crawler.search("walrus") == site.urls("/a.pdf")
    crawler.refresh()
    assert crawler.search("second") == site.urls("/a.pdf")


@pytest.mark.parametrize("option", ["-filter", "-noindex"])
def test_a_slow_filter_ends_the_run_and_is_named_with_its_url(crawler, serve, option):
    path, slow = f"/news/{'a' * 60}.html.pdf", r"/\/(a|aa)+\.html$/"
    site = serve({"/": page("home", path), path: page("news")})
    run = crawler.run("-depth", -1, "-robot_delay", 0, option, slow, site.url(), code=1)
    assert f"{option} {slow}" in run.stderr
    assert site.url(path) in run.stderr
    crawler.run("-set", "-unset", option[1:], site.url())
    crawler.update()
    assert crawler.indexed() == site.urls("/", path)
