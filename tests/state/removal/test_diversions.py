"""Redirects that the site did not mean take no page away."""

import uuid

import pytest

from tests.support.clocks import run_at
from tests.support.servers import Reply, hub, page, redirect

CHECK = page("We are checking that you are human.", title="One moment")


def refresh_to(target):
    return page("", head=f'<meta http-equiv="refresh" content="0;url={target}">')


def diverted(crawler, serve, answer):
    site = serve(hub(5))
    crawler.crawl(site.url())
    site.pages = {"/robots.txt": Reply("", 404)}
    site.fallback = lambda request: CHECK if "/check" in request.path else answer(request.path)
    return site


@pytest.mark.parametrize(
    "answer",
    [
        lambda path: refresh_to(f"/check?from={path}"),
        lambda path: Reply("", headers={"Refresh": "0;url=/check"}),
        lambda path: redirect(f"/check/{uuid.uuid4().hex}"),
    ],
    ids=["meta refresh", "Refresh header", "a token in the path"],
)
def test_a_site_that_sends_everybody_to_one_place_keeps_its_pages(crawler, serve, answer):
    site = diverted(crawler, serve, answer)
    assert crawler.refresh(code=3)["held"] == 6
    assert crawler.search("word3") == site.urls("/p3") and crawler.search("human") == set()
    site.pages, site.fallback = hub(5), Reply("", 404)
    crawler.refresh()
    assert crawler.changes("changed") == crawler.changes("removed") == set()


@pytest.mark.parametrize(
    "answer",
    [
        lambda path: redirect(f"{path.rstrip('/')}/check"),
        lambda path: redirect(f"/check{path}", 307),
        lambda path: refresh_to(f"/check{path}"),
    ],
    ids=["below each page", "above each page", "meta refresh"],
)
def test_a_small_site_that_sends_each_page_to_its_own_check_is_braked(crawler, serve, answer):
    site = diverted(crawler, serve, answer)
    assert crawler.refresh(code=3)["held"] == 6
    assert crawler.search("word3") == site.urls("/p3")
    site.pages, site.fallback = hub(5), Reply("", 404)
    assert crawler.refresh()["held"] == 0
    assert crawler.search("word3") == site.urls("/p3") and crawler.search("human") == set()


def test_a_small_site_that_moves_by_temporary_redirects_is_followed(crawler, serve):
    site = serve(hub(5))
    crawler.crawl(site.url())
    moved = {f"/en{path}": reply for path, reply in hub(5).items()}
    site.pages = moved | {path: redirect(f"/en{path}") for path in hub(5)}
    assert crawler.refresh()["held"] == 0
    assert crawler.search("word3") == site.urls("/en/p3")


@pytest.mark.parametrize("way", ["-approve", "a day"])
def test_a_meta_refresh_of_a_whole_site_is_taken_in_the_end(crawler, serve, way):
    site = diverted(crawler, serve, lambda path: refresh_to("/check"))
    crawler.refresh(code=3)
    if way == "-approve":
        crawler.run("-approve")
    else:
        run_at(crawler, "+25h", "-update")
    # Made-up URLs lead there too, so it is the site's "not found" once the probe has been answered.
    assert crawler.status(site.url("/p3")) in ("redirected", "not_found")


@pytest.mark.parametrize("answer", [redirect("/p3"), redirect("/p3", 301), Reply("", 302)])
def test_a_redirect_that_leads_nowhere_is_in_doubt_for_a_day(crawler, serve, answer):
    site = serve(hub(5))
    crawler.crawl(site.url())
    site["/p3"] = answer
    for _ in range(2):
        assert crawler.refresh()["held"] == 1
    assert crawler.search("word3") == site.urls("/p3")
    run_at(crawler, "+25h", "-update")
    assert crawler.search("word3") == set()


def test_the_meta_refresh_of_one_page_counts_at_once(crawler, serve):
    site = serve(hub(5))
    crawler.crawl(site.url())
    site["/p3"] = refresh_to("/p4")
    assert crawler.refresh()["removed"] == 1


@pytest.mark.parametrize("home", [redirect("/start"), refresh_to("/start")])
def test_a_home_page_that_redirects_as_it_always_did_costs_no_other_request(crawler, serve, home):
    site = serve(hub(5) | {"/": home, "/start": hub(5)["/"]})
    crawler.crawl(site.url())
    crawler.sql("UPDATE fetches SET due_at = first_seen_at WHERE redirect_id IS NOT NULL")
    crawler.sql("UPDATE fetches SET scheduled = 0 WHERE redirect_id IS NOT NULL")
    assert crawler.update()["requests"] == 1
