"""Nothing goes stale in silence."""

import shlex
import time
from email.utils import formatdate, parsedate_to_datetime

import pytest

from tests.support.clocks import run_at
from tests.support.servers import Reply, hub, page


def dated(words, seconds):
    """A page whose only validator is this date."""
    date = formatdate(seconds, usegmt=True)

    def reply(request):
        since = request.headers.get("if-modified-since")
        same = since and parsedate_to_datetime(since) >= parsedate_to_datetime(date)
        return Reply(page(words), 304 if same else 200, headers={"Last-Modified": date}, etag=False)

    return reply


def test_one_run_under_a_wrong_clock_does_not_stop_the_refreshing(crawler, serve):
    site = serve(hub(3))
    crawler.crawl(site.url(), "-every", 1)
    run_at(crawler, "+365d", "-update")
    crawler.run("-status", "-max_age", 2, code=3)
    site["/p0"] = page("fresh")
    assert "clock" in crawler.run("-update").stderr
    assert crawler.search("fresh") == site.urls("/p0")
    assert crawler.days_until_due(site.url("/p0")) <= 1
    assert crawler.update()["requests"] == 0
    crawler.run("-status", "-max_age", 2)


def test_a_home_page_that_was_added_under_a_wrong_clock_is_crawled(crawler, serve):
    site = serve(hub(3))
    run_at(crawler, "+365d", "-depth", -1, "-robot_delay", 0, "-budget", 1, site.url())
    crawler.update()
    assert len(crawler.indexed()) == 4


def test_reload_gets_past_a_date_that_never_moves(crawler, serve):
    site = serve({"/": dated("draft", 1e9)})
    crawler.crawl(site.url())
    site["/"] = dated("final", 1e9)
    assert crawler.refresh()["not_modified"] == 1
    crawler.refresh("-reload")
    assert crawler.search("final") == site.urls("/")


def test_a_date_alone_is_believed_for_90_days(crawler, serve):
    site = serve({"/": dated("draft", 1e9)})
    crawler.crawl(site.url())
    site["/"] = dated("final", 1e9)
    run_at(crawler, "+91d", "-update")
    assert crawler.search("final") == site.urls("/")


def test_a_date_in_the_future_hides_no_edit(crawler, serve):
    site = serve({"/": dated("draft", time.time() + 365 * 86400)})
    crawler.crawl(site.url())
    site["/"] = dated("final", time.time())
    crawler.refresh()
    assert crawler.search("final") == site.urls("/")


def test_a_new_type_reaches_the_index(crawler, serve):
    site = serve({"/": Reply("walrus", type="text/plain", etag=False)})
    crawler.crawl(site.url())
    site["/"] = Reply("walrus", etag=False)
    crawler.refresh()
    assert crawler.search("walrus type:html") == site.urls("/")


def test_a_noindex_header_that_comes_with_a_304_counts_until_it_is_lifted(crawler, serve):
    site = serve(hub(3))
    crawler.crawl(site.url())
    site["/p0"] = Reply(page("word0"), headers={"X-Robots-Tag": "noindex"})
    crawler.refresh()
    assert crawler.search("word0") == set()
    site["/p0"] = page("word0")
    crawler.refresh()
    assert crawler.search("word0") == site.urls("/p0")


def test_a_304_that_omits_the_noindex_header_does_not_lift_it(crawler, serve):
    def answer(request):
        tag = {} if "if-none-match" in request.headers else {"X-Robots-Tag": "noindex"}
        return Reply(page("secret"), headers=tag)

    site = serve(hub(3) | {"/p0": answer})
    crawler.crawl(site.url())
    crawler.refresh()
    assert crawler.search("secret") == set()


@pytest.mark.parametrize("code", [404, 500])
def test_status_calls_no_page_fresh_that_is_gone_or_failing(crawler, serve, code):
    site = serve(hub(19))
    crawler.crawl(site.url())
    site.pages |= {f"/p{n}": Reply("no", code) for n in range(15)}
    crawler.refresh(code=3)
    (home,) = crawler.json("-status")["home_pages"]
    assert home["freshness"] == pytest.approx(0.25, abs=0.01)


def test_status_follows_a_home_page_that_fails_and_recovers(crawler, serve):
    site = serve(hub(1))
    crawler.crawl(site.url())
    for reply, is_failing in ((Reply("down", 500), True), (page("home", "p0"), False)):
        site["/"] = reply
        crawler.run("-refresh", site.url(), code=(0, 3))
        assert crawler.json("-status")["home_pages"][0]["failing"] is is_failing


def test_options_as_status_prints_them_can_be_pasted_back(crawler, serve):
    site = serve(hub(3))
    odd = ("-filter", r"!/\?|Special:/", "-tag=-quiet", "-agent", "Bob's $HOME `bot`", "-embeds")
    delays = ("-delay_offset", -2.5, "-loaded_delay", "30m")
    crawler.crawl(site.url(), *odd, "-ignore_css", 'a[href^="#"]', *delays)
    before = crawler.sql("SELECT options FROM start")
    lines = crawler.run("-status").stdout.decode().splitlines()
    (line,) = (line for line in lines if "-filter" in line)
    assert "-loaded_delay 30m" in line
    crawler.run("-set", *shlex.split(line[line.index("-") :]), site.url())
    assert crawler.sql("SELECT options FROM start") == before
