"""No request is wasted on links that act, and the user hears of what still is."""

import pytest

from tests.support.replies import text, urlset
from tests.support.servers import Reply, hub, page

NOINDEX = '<meta name="robots" content="noindex">'


def test_links_that_act_are_not_requested(crawler, serve):
    acts = ["/wp-login.php?action=logout&_wpnonce=1", "/post/?replytocom=4", "/logout"]
    acts += ["/index.php?title=Fees&action=edit", "/pub/?C=M;O=A"]
    shows = ["/index.php?title=Fees", "/help/how-to-logout", "/law?action=view&id=3"]
    shows += ["/about/history", "/print", "/administration/"]
    site = serve({path: page(f"word{n}") for n, path in enumerate(shows + acts)})
    site["/"] = page("home", *(path.replace("&", "&amp;") for path in acts + shows))
    crawler.crawl(site.url())
    assert site.asked() == sorted(["/", *shows])
    explained = crawler.json("-explain", site.url(acts[1]))
    assert explained["reason"] == "action" and "WordPress: reply" in explained["why"]
    crawler.crawl(site.url(), "-all_links")
    assert acts[1] in site.asked()
    crawler.run("-set", "-unset", "all_links", "-max_removal", 100, site.url())
    assert crawler.row(site.url(acts[1]))["reason"] == "action"
    assert crawler.indexed() == site.urls("/", *shows)


def test_an_action_is_loaded_as_a_home_page_and_while_a_sitemap_lists_it(crawler, serve):
    home, listed = "/?action=history", "/a?print=1"
    site = serve({home: page("home", listed, "/b?print=1"), listed: page("alpha")})
    site["/robots.txt"], site["/map"] = text("Sitemap: /map"), urlset(site.url(listed))
    crawler.crawl(site.url(home))
    assert site.asked() == [home, listed, "/map"]
    site["/map"] = urlset()
    crawler.refresh()
    assert crawler.row(site.url(listed))["reason"] == "action"


def test_noindex_follows_a_page_without_indexing_it(crawler, serve):
    site = serve({"/": page("home", "tag/x"), "/tag/x": page("list", "/a"), "/a": page("alpha")})
    crawler.crawl(site.url(), "-noindex", r"/\/tag\//")
    assert crawler.indexed() == site.urls("/", "/a")
    assert "-noindex" in crawler.json("-explain", site.url("/tag/x"))["why"]
    site.visits()
    crawler.run("-set", "-noindex", "/a$/", site.url())
    assert crawler.indexed() == site.urls("/", "/tag/x") and site.asked() == []


def test_a_sorted_list_is_followed_unless_its_plain_form_is_reached(crawler, serve):
    site = serve({"/a": page("alpha", "/a?sort=name", "/a?format=txt")})
    site["/b?sort=date"] = page("beta", "/b?sort=name", "/c?sort=date")
    site["/c?sort=date"], site["/c"] = page("gamma", "/c"), page("gamma unsorted")
    site["/"] = page("home", "/a?sort=date", "/a", "/b?sort=date")
    crawler.crawl(site.url())
    assert site.asked() == ["/", "/a", "/b?sort=date", "/c", "/c?sort=date"]
    assert "another order" in crawler.json("-explain", site.url("/b?sort=name"))["why"]


def test_the_first_run_and_status_say_what_lies_outside_the_base(crawler, serve):
    links = [f"/guide/p{n}" for n in range(12)] + [f"http://store.test/f/{n}.pdf" for n in range(5)]
    site = serve({"/contents/": page("contents", *links, "http://other.test/", "/a.pdf")})
    first = crawler.run("-robot_delay", 0, "-depth", -1, site.url("/contents/")).stdout.decode()
    pages, documents = crawler.json("-status")["home_pages"][0]["advice"]
    assert pages.startswith("12 linked pages") and "-allow /guide/" in pages
    assert documents.startswith("5 linked documents") and "http://store.test/f/" in documents
    assert pages in first and documents in first
    assert b"outside" not in crawler.run("-update", "-noheuristics").stdout


def test_status_counts_what_was_left_out_by_type(crawler, serve):
    site = serve({f"/{n}.zip": Reply(b"PK\5\6", type="application/zip") for n in range(2)})
    site["/a.pdf"] = Reply(b"%PDF-1.4 cut", type="application/pdf")
    site["/"] = page("home", *site.pages)
    crawler.crawl(site.url())
    status = crawler.run("-status").stdout.decode()
    assert "left out   2 application/zip (not in -accept), 1 application/pdf (" in status


def test_a_watched_page_is_read_with_its_own_options(crawler, serve):
    site = serve({"/": page("home", "a"), "/a": page("fees <i>noon</i> <u>today</u>")})
    crawler.crawl(site.url())
    crawler.crawl(site.url("/a"), "-depth", 0, "-ignore_css", "i", "-ignore_css", "u")
    assert crawler.search("fees") and not crawler.search("noon OR today")
    site["/a"] = page("charges <i>noon</i>")
    crawler.refresh()
    assert crawler.search("charges") and not crawler.search("noon")
    crawler.run("-remove", site.url("/a"))
    crawler.update()
    assert crawler.search("noon")


def test_delays_take_units(crawler, serve):
    site = serve(hub(0))
    crawler.crawl(site.url(), "-every", "6h")
    assert crawler.days_until_due(site.url()) == pytest.approx(0.25, abs=0.002)
