"""`-check_links` finds dead outside links and missing files, and bothers no one."""

from itertools import pairwise

import pytest

from tests.support.browser import Web, eventually
from tests.support.clocks import run_at
from tests.support.servers import Reply, page, redirect


def broken(crawler):
    rows = crawler.sql("SELECT source_url, target_url, http_code FROM broken_links")
    return sorted(tuple(row.values()) for row in rows)


def test_a_link_that_redirects_to_a_dead_page_is_broken_where_it_stands(crawler, serve):
    other = serve({})
    site = serve({"/": page("home", "/old", other.url()), "/old": redirect("/older")})
    site["/older"] = redirect("/gone")
    crawler.crawl(site.url())
    assert broken(crawler) == [(site.url(), site.url("/old"), 404)]
    assert not other.log


@pytest.mark.slow
def test_dead_links_are_found_politely_and_checked_again_when_due(crawler, serve):
    other = serve({"/alive": page("elsewhere", "/further"), "/moved": redirect("/dead")})
    other["/refuses"] = Reply("no robots", 403)
    closed = serve({"/robots.txt": Reply("User-agent: *\nDisallow: /", type="text/plain")})
    vanished = serve({})
    vanished.stop()
    paths = ["/alive", "/dead", "/moved", "/refuses"]
    links = [*other.urls(*paths, "/logout", "/excluded"), closed.url("/x"), vanished.url()]
    site = serve({"/": page('home <img src="/lost.png">', "/a", *links)})
    site["/a"] = page("alpha", other.url("/alive"))
    crawler.crawl(site.url(), "-check_links", "-exclude", other.url("/excluded"))
    dead = {other.url("/dead"): 404, other.url("/moved"): 404, vanished.url(): None}
    lost = (site.url(), site.url("/lost.png"), 404)
    assert broken(crawler) == sorted([lost, *((site.url(), *each) for each in dead.items())])
    visits = other.visits()
    assert sorted(visit.path for visit in visits) == paths and not closed.visits()
    assert all(later.time - first.time >= 0.9 for first, later in pairwise(visits))
    assert {row["url"] for row in crawler.sql("SELECT url FROM pages")} == site.urls("/", "/a")

    web = Web(crawler)
    shown = eventually(lambda: web.get("/dashboard/broken", home=1)).texts(".rows a")
    assert set(shown) == {*dead, *site.urls("/", "/lost.png")}

    site["/lost.png"] = Reply(b"image", type="image/png")
    run_at(crawler, "+4d", "-update")
    assert other.asked() == ["/dead"] and len(broken(crawler)) == len(dead)
    crawler.run("-set", "-unset", "check_links", site.url())
    crawler.update()
    assert broken(crawler) == []


@pytest.mark.slow
def test_a_slow_server_is_left_to_the_next_run(crawler, serve):
    slow = serve({"/robots.txt": Reply("User-agent: *\nCrawl-delay: 3600", type="text/plain")})
    quick = serve({})
    site = serve({"/": page("home", *slow.urls("/a", "/b"), quick.url("/dead"))})
    crawler.crawl(site.url(), "-check_links")
    (asked,) = slow.asked()
    assert {target for _, target, _ in broken(crawler)} == {slow.url(asked), quick.url("/dead")}


def test_no_link_dies_in_a_run_that_reaches_no_server_at_all(crawler, serve):
    vanished = [serve({}), serve({})]
    for each in vanished:
        each.stop()
    site = serve({"/": page("home", *(each.url() for each in vanished))})
    crawler.crawl(site.url())
    crawler.run("-set", "-check_links", site.url())
    crawler.update()
    assert broken(crawler) == []
    run_at(crawler, "+8d", "-update")
    assert {target for _, target, _ in broken(crawler)} == {each.url() for each in vanished}


def test_only_the_sites_own_files_get_credentials(crawler, serve, tmp_path):
    other = serve({})
    site = serve({"/": page(f'home <img src="/a.png"> <img src="{other.url("/b.png")}">')})
    config = tmp_path / "config.toml"
    hosts = {site.host, other.host}
    config.write_text("".join(f'[hosts."{host}"]\ntoken = "sesame"\n' for host in hosts))
    crawler.crawl(site.url(), "-check_links", "-config", config)
    assert site.visits()[-1].headers["authorization"] == "Bearer sesame"
    assert [each.path for each in other.log] == ["/robots.txt", "/b.png"]
    assert not any("authorization" in each.headers for each in other.log)
