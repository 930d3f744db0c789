"""How much is asked of whom."""

import time

import pytest

from tests.support.servers import Reply, hub, page, redirect


def test_a_failing_server_costs_a_handful_of_requests_and_loses_nothing(crawler, serve):
    site = serve(hub(150))
    crawler.crawl(site.url())
    site.visits()
    site.pages = dict.fromkeys(site.pages, Reply("never", pause=30))
    summary = crawler.refresh("-timeout", 0.3, code=3)
    assert summary["timeout"] == summary["requests"] == len(site.visits()) < 20
    assert len(crawler.sql("SELECT url FROM pages WHERE status = 'timeout'")) == 151
    assert len(crawler.indexed()) == 151


def test_one_failing_section_does_not_cost_the_rest(crawler, serve):
    site = serve(hub(100))
    site.pages |= {path: Reply("broken", 500) for path in sorted(site.pages)[1:41]}
    assert crawler.crawl(site.url())["added"] == 61


def test_a_long_retry_after_is_left_to_a_later_run(crawler, serve):
    site = serve(hub(3) | {"/p0": Reply("later", 429, headers={"Retry-After": "3600"})})
    result = crawler.run("-robot_delay", 0, "-depth", -1, "-connections", 1, site.url())
    assert b"left alone until" in result.stdout
    site.log.clear()
    crawler.refresh()
    assert site.log == []
    assert crawler.sql("SELECT status FROM start") == [{"status": "exploring"}]


def test_crawl_delay_counts_when_it_is_longer(crawler, serve):
    site = serve(hub(1) | {"/robots.txt": Reply("User-agent: *\nCrawl-delay: 0.5", type=None)})
    crawler.crawl(site.url(), "-noprobe")
    first, second = site.visits()
    assert second.time - first.time > 0.45


def test_a_limit_requests_no_more_than_its_places(crawler, serve):
    site = serve({"/": page("home", "z", "dead", "moved"), "/moved": redirect("/y")})
    site.pages |= {f"/{n}": page(n, *(f"/{n}{m}" for m in range(5))) for n in "yz"}
    site.pages |= {f"/{n}{m}": page(f"{n}{m}") for n in "yz" for m in range(5)}
    result = crawler.run("-robot_delay", 0, "-depth", 5, site.url())
    assert site.asked() == ["/", "/dead", "/moved", "/y", "/y0", "/y1", "/z"]
    assert b"-depth -1" in result.stdout and b"-depth -1" in crawler.run("-status").stdout


def test_an_endless_calendar_cannot_crowd_out_real_pages(crawler, serve):
    site = serve({"/": page("home", "cal?0", "real"), "/real": page("real", "deep")})
    site.pages |= {f"/cal?{n}": page(f"day{n}", f"cal?{n + 1}") for n in range(100)}
    site["/deep"] = page("treasure")
    crawler.crawl(site.url(), "-budget", 6)
    assert crawler.search("treasure") == site.urls("/deep")


def test_a_budget_is_shared_between_home_pages(crawler, serve):
    big, small = serve(hub(30)), serve(hub(5))
    crawler.run("-robot_delay", 0, "-depth", -1, big.url(), small.url())
    big.visits(), small.visits()
    assert crawler.refresh("-budget", 8)["requests"] == 8
    assert len(big.visits()) == len(small.visits()) == 4


@pytest.mark.parametrize("option", ["-noheuristics", "-reload"])
def test_a_url_is_asked_for_anew_although_a_budget_left_its_pass_open(crawler, serve, option):
    site = serve(hub(3))
    crawler.crawl(site.url(), "-budget", 3)
    site.visits()
    crawler.run(option, site.url())
    assert site.asked() == ["/", "/p0", "/p1", "/p2"]


def test_max_time_ends_a_run_that_the_next_one_finishes(crawler, serve):
    site = serve(hub(3))
    crawler.run("-robot_delay", 600, "-depth", -1, "-max_time", 3, site.url())
    assert site.asked() == ["/"]
    crawler.update("-robot_delay", 0, "-max_time", 40)
    assert site.asked() == ["/p0", "/p1", "/p2"]
    assert crawler.sql("SELECT status FROM start") == [{"status": "explored"}]


def test_a_longer_delay_for_one_run_holds_a_due_page_back(crawler, serve):
    site = serve(hub(1))
    crawler.crawl(site.url(), "-loaded_delay", 0)
    assert crawler.update("-loaded_delay", 5)["requests"] == 0
    assert crawler.update()["requests"] == 2


def test_a_page_that_leaves_a_sitemap_is_an_orphan_but_not_in_an_outage(crawler, serve):
    site = serve({"/": page("home"), "/a": page("alpha"), "/b": page("beta")})
    site["/map"] = Reply(f"{site.url('/a')}\n{site.url('/b')}", type="text/plain")
    crawler.crawl(site.url(), "-sitemap", site.url("/map"), "-sitemap_delay", 0.00001)
    site["/map"] = Reply("busy", 503)
    site.visits()
    time.sleep(1)
    assert crawler.update()["requests"] == 0
    assert site.asked() == ["/map"] and len(crawler.indexed()) == 3
    site["/map"] = Reply(site.url("/a"), type="text/plain")
    crawler.update("-sitemap_delay", 0)
    assert crawler.indexed() == site.urls("/", "/a")


def test_limits_cost_one_url_each(crawler, serve):
    chain = {f"/r{n}": redirect(f"/r{n + 1}") for n in range(30)}
    deep, long = "/" + "/".join(map(str, range(31))), "/" + "x" * 8200
    many = page("many", *(f"http://elsewhere.test/{n}" for n in range(50_100)))
    site = serve({"/": page("home", "r0", deep, long, "many"), "/many": many, **chain})
    limited = ["sh", "-c", 'ulimit -d 1000000; exec "$@"', "sh", *crawler.command]
    crawler.shell.run(*limited, "-robot_delay", 0, "-depth", -1, "-ignore_css", "a", site.url())
    assert site.asked() == sorted(["/", "/many", *list(chain)[:11]])
    for path in ("/r11", deep, long):
        assert crawler.json("-explain", site.url(path))["reason"] == "trap"
    assert crawler.row(site.url("/many"))["reason"] == "too_many_links"
    assert "1,000" in crawler.run("-search", "a " * 600, code=2).stderr


def test_a_slow_crawl_drops_the_pages_that_another_command_excludes(crawler, serve):
    site = serve(hub(8))
    running = crawler.start("-depth", -1, "-robot_delay", 1, "-noprobe", site.url())
    site.wait_for(2)
    crawler.run("-set", "-disallow", "/p7", site.url())
    # The link to it may not be recorded yet, and then it is kept out as an unknown URL.
    crawler.run("-takedown", site.url("/p6"), code=(0, 3))
    assert running.wait(30) == 0
    assert site.asked() == ["/", *(f"/p{n}" for n in range(6))]


def test_a_low_limit_on_open_files_costs_no_page(crawler, serve):
    sites = [serve(hub(10)) for _ in range(12)]
    for site in sites:
        site.pages |= {f"/p{n}": Reply(page(f"word{n}"), pause=0.1) for n in range(10)}
    command = [*crawler.command, "-robot_delay", 0, "-depth", -1, *(site.url() for site in sites)]
    crawler.shell.run("sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", *command)
    assert len(crawler.indexed()) == 132
