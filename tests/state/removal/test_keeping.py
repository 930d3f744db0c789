"""What stays, what leaves, and what is remembered of it."""

import os
import time

import pytest

from tests.support.servers import Reply, hub, page, redirect


def kinds(crawler):
    rows = crawler.sql("SELECT kind, COUNT(*) AS n FROM changes GROUP BY kind")
    return {row["kind"]: row["n"] for row in rows}


@pytest.mark.parametrize("pause", [0, 1], ids=["home page first", "home page last"])
def test_a_maintenance_notice_on_every_page_replaces_no_text(crawler, serve, pause):
    site = serve(hub(20))
    crawler.crawl(site.url())
    site.pages = {path: page("back soon") for path in site.pages}
    site["/"] = Reply(page("back soon"), pause=pause)
    assert crawler.refresh(code=3)["held"] == 21
    assert crawler.search("soon") == set()
    site.pages = hub(20)
    crawler.refresh()
    assert crawler.search("word7") == site.urls("/p7")
    assert "removed" not in kinds(crawler)


def test_a_site_that_changes_its_port_moves_though_no_page_is_due(crawler, serve):
    old, new = serve(hub(20)), serve({})
    new.stop()
    new.host, new.port, new.pages = old.host, 0, hub(20)
    new.start()
    crawler.crawl(old.url())
    old.pages = {path: redirect(new.url(path), 301) for path in old.pages}
    crawler.run("-refresh", old.url())
    summary = crawler.update()
    assert (summary["added"], summary["removed"], summary["held"]) == (0, 0, 0)
    assert crawler.indexed() == new.urls(*new.pages)
    assert kinds(crawler) == {"added": 21, "moved": 21}


def test_a_home_page_moves_to_another_file_name(crawler, serve):
    site = serve({"/old/index.html": page("home"), "/new/": page("home")})
    crawler.crawl(site.url("/old/index.html"))
    crawler.run("-move", site.url("/old/index.html"), site.url("/new/"))
    crawler.update()
    assert crawler.indexed() == site.urls("/new/")
    assert kinds(crawler) == {"added": 1, "moved": 1}


def test_duplicates_found_late_in_a_first_crawl_are_no_removals(crawler, serve):
    long = {f"/long{n}": page(f"word{n}", f"/{n}") for n in range(15)}
    site = serve({"/": page("home", *long), **long})
    site.pages |= {f"/{n}": page(f"word{n}", "/") for n in range(15)}
    summary = crawler.crawl(site.url())
    assert (summary["added"], summary["removed"], summary["held"]) == (16, 0, 0)
    assert crawler.row(site.url("/long3"))["duplicate_of"] == site.url("/3")


def test_duplicates_that_an_option_makes_after_the_pass_are_braked(crawler, serve):
    own = {f"/p{n}": page(f"<b>word{n}</b>") for n in range(20)}
    site = serve({"/": page("home", *own), **own})
    crawler.crawl(site.url())
    crawler.run("-set", "-ignore_css", "b", site.url(), code=3)
    assert crawler.search("word7") == site.urls("/p7")
    assert kinds(crawler) == {"added": 21, "held": 19}


def test_a_page_that_turns_into_the_not_found_page_has_not_changed(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url())
    site.fallback = page("no such page")
    del site["/p1"]
    # The site had no such page before, so it may as well be a maintenance page.
    summary = crawler.refresh()
    assert (summary["changed"], summary["removed"], summary["held"]) == (0, 0, 1)
    crawler.run("-approve")
    assert crawler.indexed() == site.urls("/", "/p0")
    assert "changed" not in kinds(crawler)


def test_a_run_that_finds_most_of_what_it_asks_for_gone_is_held(crawler, serve):
    site = serve(hub(80))
    crawler.crawl(site.url())
    for n in range(12):
        del site[f"/p{n}"]
    crawler.run("-refresh", *(site.url(f"/p{n}") for n in range(14)), code=3)
    assert crawler.update(code=3)["held"] == 12
    assert crawler.update("-max_removal", 100)["removed"] == 12


def test_the_brake_counts_the_pages_that_the_last_pass_added(crawler, serve):
    site = serve(hub(100))
    crawler.crawl(site.url())
    crawler.run("-set", "-disallow", "/p1", site.url())
    assert len(crawler.indexed()) == 90
    refused = crawler.run("-set", "-disallow", "/p1 /p2", site.url(), code=3)
    assert "22 of 101 pages" in refused.stderr


def test_the_brake_counts_what_an_open_first_pass_has_added(crawler, serve):
    site = serve(hub(100))
    crawler.crawl(site.url(), "-budget", 99)
    assert crawler.crawl(site.url(), "-disallow", "/p2")["held"] == 0


def test_new_pages_do_not_hide_a_loss_that_their_own_pass_finds(crawler, serve):
    site, new = serve(hub(12)), {f"/n{n}": page(f"new{n}") for n in range(80)}
    crawler.crawl(site.url())
    site.pages |= {"/": page("home", *new), **new}
    crawler.refresh("-budget", 85)
    assert crawler.json(code=3)["held"] == 12


def test_single_urls_are_braked_together_and_fail_loudly_once(crawler, serve):
    site = serve(hub(24))
    crawler.run("-robot_delay", 0, *(site.url(f"/p{n}") for n in range(24)))
    del site["/p0"]
    assert crawler.refresh(code=3)["removed"] == 1
    crawler.refresh()
    site.pages = {}
    assert crawler.refresh(code=3)["held"] == 23
    assert crawler.json(code=3)["held"] == 23


def test_a_page_stays_given_up_until_it_answers(crawler, serve):
    site = serve(hub(1))
    crawler.crawl(site.url())
    site["/p0"] = Reply(status=500)
    assert crawler.refresh("-give_up_delay", 0)["removed"] == 1
    crawler.refresh()
    assert crawler.row(site.url("/p0"))["reason"] == "given_up"
    site.pages = hub(1)
    assert crawler.refresh()["added"] == 1


def test_a_banned_home_page_is_tried_again_and_loses_nothing(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url())
    site["/robots.txt"] = Reply("User-agent: *\nDisallow: /\n", type="text/plain")
    assert "line 2" in crawler.run("-update", "-noheuristics", code=3).stderr
    assert crawler.days_until_due(site.url()) == 3
    assert len(crawler.indexed()) == 3
    del site["/robots.txt"]
    assert crawler.refresh()["held"] == 0


def test_what_only_norobot_exclusion_let_in_leaves_with_the_next_run(crawler, serve):
    site = serve(hub(2) | {"/robots.txt": Reply("User-agent: *\nDisallow: /p0", type="text/plain")})
    crawler.crawl(site.url())
    crawler.update("-norobot_exclusion")
    assert crawler.indexed() == site.urls("/", "/p0", "/p1")
    crawler.update()
    assert crawler.indexed() == site.urls("/", "/p1")


def test_a_dry_run_lists_what_would_leave_and_changes_nothing(crawler, serve):
    site = serve({"/": page("home", "a", "c"), "/a": page("alpha", "b"), "/b": page("beta")})
    site["/c"] = page("gamma")
    crawler.crawl(site.url())
    before = crawler.sql("SELECT * FROM pages"), crawler.sql("SELECT * FROM start")
    assert set(crawler.json("-set", "-dry_run", "-disallow", "/a", site.url())) == site.urls(
        "/a", "/b"
    )
    assert len(crawler.json("-remove", "-dry_run", site.url())) == 4
    assert (crawler.sql("SELECT * FROM pages"), crawler.sql("SELECT * FROM start")) == before
    crawler.run("-set", "-where_start", "1 = 1", "-level", 2, "-every", 2, "-tag", "law")
    assert crawler.search("tag:law") == site.urls("/", "/a", "/c")
    assert crawler.days_until_due(site.url("/a")) == 2


def test_ignore_css_reaches_pages_without_a_request(crawler, serve):
    site = serve({"/": page("kept <span class=ad>advert</span>")})
    crawler.crawl(site.url())
    assert crawler.crawl(site.url(), "-ignore_css", ".ad")["requests"] == 0
    assert crawler.search("kept -advert") == site.urls("/")


def test_a_better_extractor_reaches_pages_that_answer_304(crawler, serve):
    site = serve({"/": page("home", "a"), "/a": page("alpha")})
    crawler.crawl(site.url())
    crawler.sql("UPDATE fetches SET recipe = 0, text_hash = NULL, links_hash = NULL")
    crawler.sql("UPDATE texts SET title = 'Misread'")
    crawler.sql("DELETE FROM edges")
    assert crawler.refresh()["not_modified"] == 2
    assert crawler.row(site.url())["title"] == "Page"
    assert len(crawler.sql("SELECT * FROM links")) == 1


def test_kept_versions_outlive_removal_and_prune(crawler, serve):
    site = serve(hub(1))
    crawler.crawl(site.url(), "-keep_versions")
    first, then = site.pages["/p0"], str(crawler.row(site.url("/p0"))["changed_at"])
    site["/p0"] = page("second")
    crawler.refresh()
    del site["/p0"]
    crawler.refresh()
    crawler.run("-remove", site.url())
    age(crawler)
    crawler.run("-prune", 0)
    assert crawler.run("-cat", site.url("/p0"), "-at", then).stdout.decode() == first
    crawler.run("-cat", site.url("/p0"), code=1)
    crawler.run("-takedown", site.url("/p0"))
    crawler.run("-text", site.url("/p0"), "-at", then, code=1)
    assert len(list(crawler.dir.glob("cache/*/*"))) == 1


def age(crawler):
    for path in crawler.dir.glob("cache/*/*"):
        os.utime(path, (time.time() - 2 * 86400,) * 2)


def test_prune_deletes_old_history_and_strays_and_no_current_copy(crawler, serve):
    site = serve({"/": page("first", "http://gone.test/")})
    crawler.crawl(site.url())
    site["/"] = page("second")
    crawler.refresh()
    stray = (crawler.dir / crawler.row(site.url())["cache_file"]).with_name("stray")
    stray.touch()
    assert not any(crawler.json("-prune").values())
    age(crawler)
    deleted = {"changes": 2, "runs": 2, "searches": 0, "versions": 1, "pages": 0, "cache_files": 1}
    assert crawler.json("-prune", 0) == deleted
    assert b"second" in crawler.run("-cat", site.url()).stdout
    assert crawler.search("second") == site.urls("/")


def test_prune_forgets_the_pages_that_left_and_they_can_return(crawler, serve):
    kept = {"/": page("home", "/dead", "/stays"), "/stays": page("stays")}
    whole = {**kept, "/": page("home", "/dead", "/stays", "/left", "/deleted")}
    whole |= {"/left": page("departed", "/below"), "/below": page("lower"), "/deleted": page("old")}
    site = serve(dict(whole))
    crawler.crawl(site.url())
    site.pages = whole | kept
    del site["/deleted"]
    crawler.refresh()
    assert crawler.json("-prune")["pages"] == 0

    assert crawler.json("-prune", 0)["pages"] == 3
    for table in ("pages", "urls"):
        urls = {row["url"] for row in crawler.sql(f"SELECT url FROM {table}")}
        assert urls - site.urls("/sitemap.xml") == site.urls("/", "/dead", "/stays")
    assert all(any(folder.iterdir()) for folder in crawler.dir.glob("cache/*"))
    assert not crawler.search("departed")

    site.pages = whole
    assert crawler.refresh()["added"] == 3
    assert crawler.search("lower") == site.urls("/below")


def test_prune_leaves_a_page_until_the_index_has_heard_that_it_left(crawler, serve):
    site = serve({"/": page("home", "/left"), "/left": page("departed")})
    crawler.crawl(site.url())
    site["/"] = page("home")
    crawler.refresh("-no_hook")
    assert crawler.json("-prune", 0)["pages"] == 1
    crawler.update()
    assert crawler.json("-search", "departed")["total"] == 0
    assert crawler.indexed() == site.urls("/")


def test_a_takedown_takes_duplicates_along_and_restore_brings_them_back(crawler, serve):
    site = serve({"/": page("home", "a", "bb"), "/a": page("secret"), "/bb": page("secret")})
    crawler.crawl(site.url())
    assert set(crawler.json("-takedown", site.url("/bb"))) == site.urls("/a", "/bb")
    assert crawler.json("-search", "secrat") == {"total": 0, "hits": []}
    assert crawler.row(site.url("/a"))["title"] is None
    crawler.run("-restore", site.url("/bb"))
    crawler.update()
    assert crawler.search("secret") == site.urls("/a")


def test_a_takedown_lists_its_pages_though_the_index_is_lost(crawler, serve):
    site = serve(hub(1))
    crawler.crawl(site.url())
    (crawler.dir / "index").rename(crawler.dir / "aside")
    assert crawler.json("-takedown", site.url("/p0"), code=(0, 1)) == [site.url("/p0")]


def test_a_limit_that_was_lifted_is_no_longer_given_as_the_reason(crawler, serve):
    site = serve({"/": page("home", "a"), "/a": page("alpha", "b"), "/b": page("beta")})
    crawler.crawl(site.url())
    crawler.crawl(site.url(), "-level", 2)
    site["/a"] = page("alpha")
    crawler.refresh()
    crawler.crawl(site.url(), "-unset", "level")
    assert crawler.json("-explain", site.url("/b"))["reason"] == "orphan"


def test_explain_gives_the_rule_the_path_and_the_answers(crawler, serve):
    site = serve({"/": page("home", "a"), "/a": page("alpha", "b", "c.zip", "d")})
    site["/robots.txt"] = Reply("User-agent: *\n\nDisallow: /d", type="text/plain")
    site["/b"] = Reply("busy", 503)
    crawler.crawl(site.url(), "-filter", r"/./ && !/\.zip$/")

    def said(path):
        return crawler.run("-explain", site.url(path)).stdout.decode()

    assert f"{site.url()} -> {site.url('/a')} -> {site.url('/b')}" in said("/b")
    assert "answered     503" in said("/b")
    assert r"!/\.zip$/" in said("/c.zip")
    assert "line 3: Disallow: /d" in said("/d")


@pytest.mark.parametrize("depth", [-1, 50])
def test_a_forced_run_asks_for_the_known_pages_that_its_links_lead_to(crawler, serve, depth):
    site = serve({"/": page("top", "/a/"), "/a/": page("a", "/a/x"), "/a/x": page("old")})
    crawler.crawl(site.url("/a/"))
    site.pages["/a/x"] = page("new")
    crawler.run("-noheuristics", "-robot_delay", 0, "-depth", depth, site.url())
    assert crawler.search("new") == site.urls("/a/x")


@pytest.mark.parametrize("gate", ["/map", "/gate"])
def test_a_sitemap_behind_a_cookie_gate_is_read_in_every_run(crawler, serve, gate):
    def sitemap(request):
        if "cookie" in request.headers:
            return Reply(site.url("/listed"), type="text/plain")
        return site.pages["/gate"] if gate == "/map" else redirect(gate)

    site = serve({"/": page("home"), "/listed": page("listed"), "/map": sitemap})
    site["/gate"] = redirect("/map", **{"Set-Cookie": "open=1"})
    crawler.crawl(site.url(), "-sitemap", site.url("/map"))
    assert crawler.indexed() == site.urls("/", "/listed")
    for _ in range(2):
        assert crawler.refresh()["removed"] == 0
        assert crawler.indexed() == site.urls("/", "/listed")


def test_a_page_whose_link_returns_before_its_removal_is_as_it_was(crawler, serve):
    site = serve(hub(20))
    crawler.crawl(site.url())
    site["/"] = page("home", "/p0")
    assert crawler.refresh(code=3)["held"] == 19
    site.pages = hub(20)
    crawler.run("-refresh", site.url(), code=(0, 3))
    assert crawler.update()["requests"] == 0
    assert crawler.status(site.url("/p7")) == "loaded" and len(crawler.indexed()) == 21
