import shutil
import time
from itertools import pairwise

import pytest

from tests.support.servers import Raw, Reply, hub, page, redirect


def in_step(crawler):
    counts = crawler.json("-rehook", "-dry_run")
    return [counts[key] for key in ("missing", "stale", "extra", "damaged_cache")] == [0] * 4


def test_children_survive_their_parents_timeout(crawler, serve):
    site = serve({"/": page("home", "a"), "/a": page("alpha", "b"), "/b": page("beta")})
    crawler.crawl(site.url())
    site["/a"], site["/b"] = Reply("busy", 503), page("rewritten")
    crawler.refresh()
    assert crawler.indexed() == site.urls("/", "/a", "/b")
    assert crawler.search("alpha") == site.urls("/a")
    assert crawler.search("rewritten") == site.urls("/b")


@pytest.mark.parametrize("outage", ["refused", "503", "robots 503"])
def test_an_outage_removes_nothing(crawler, serve, outage):
    site = serve(hub(3))
    crawler.crawl(site.url())
    if outage == "refused":
        site.stop()
    elif outage == "503":
        site.pages = dict.fromkeys(site.pages, Reply("busy", 503))
    else:
        site["/robots.txt"] = Reply("busy", 503)
    for _ in range(3):
        crawler.refresh(code=3)
    assert len(crawler.indexed()) == 4


def test_an_unlinked_cycle_is_removed(crawler, serve):
    site = serve({"/": page("home", "a"), "/a": page("alpha", "b"), "/b": page("beta", "a")})
    crawler.crawl(site.url())
    site["/"] = page("home")
    crawler.refresh()
    assert crawler.indexed() == site.urls("/")
    assert crawler.json("-explain", site.url("/b"))["reason"] == "orphan"
    site["/"] = page("home", "b")
    crawler.refresh()
    assert crawler.indexed() == site.urls("/", "/a", "/b")


def test_orphans_can_be_kept(crawler, serve):
    site = serve(hub(1))
    crawler.crawl(site.url(), "-keep_orphans")
    site["/"], site["/p0"] = page("home"), page("rewritten")
    crawler.refresh()
    assert crawler.search("rewritten") == site.urls("/p0")


def test_new_rules_remove_pages_without_requesting_them(crawler, serve):
    site = serve(hub(3))
    crawler.crawl(site.url())
    site.visits()
    crawler.crawl(site.url(), "-disallow", "/p0")
    assert site.asked() == []
    site["/robots.txt"] = Reply("User-agent: *\nDisallow: /p1\n", type="text/plain")
    crawler.refresh()
    assert site.asked() == ["/", "/p2"]
    assert crawler.indexed() == site.urls("/", "/p2")
    crawler.crawl(site.url(), "-unset", "disallow")
    assert crawler.indexed() == site.urls("/", "/p0", "/p2")


@pytest.fixture
def half_gone(crawler, serve):
    site = serve(hub(30))
    crawler.crawl(site.url())
    for n in range(15):
        del site[f"/p{n}"]
    assert crawler.refresh(code=3)["held"] == 15
    return site


def test_the_brake_holds_until_approved(crawler, half_gone):
    crawler.update(code=3)
    crawler.run("-rehook", code=(0, 3))
    crawler.run("-rebuild", code=(0, 3), env={"ECILA_NO_CRAWL": "1"})
    assert len(crawler.indexed()) == 31
    assert crawler.days_until_due(half_gone.url("/p0")) == 3
    assert half_gone.url("/p0") in crawler.run("-approve", "-dry_run", code=(0, 3)).stdout.decode()
    assert len(crawler.sql("SELECT url FROM pages WHERE held = 1")) == 15
    crawler.run("-approve")
    assert len(crawler.indexed()) == 16
    crawler.update()


def test_the_brake_lets_go_when_the_pages_return(crawler, half_gone):
    half_gone.pages = hub(30)
    crawler.update("-timeout_delay", 0)
    assert len(crawler.indexed()) == 31
    assert crawler.sql("SELECT url FROM changes WHERE kind = 'removed'") == []


def test_the_brake_catches_a_slow_drain(crawler, serve):
    site = serve(hub(40))
    crawler.crawl(site.url())
    for night, code in enumerate((0, 0, 3)):
        for n in range(4):
            del site[f"/p{night * 4 + n}"]
        crawler.refresh(code=code)
    assert len(crawler.indexed()) == 33


def test_pages_that_moved_are_no_removal(crawler, serve):
    site = serve(hub(20))
    crawler.crawl(site.url())
    for n in range(20):
        site[f"/new/p{n}"], site[f"/p{n}"] = site.pages[f"/p{n}"], redirect(f"/new/p{n}", 301)
    assert crawler.refresh()["removed"] == 0
    assert crawler.search("word7") == site.urls("/new/p7")
    assert len(crawler.sql("SELECT url FROM changes WHERE kind = 'moved'")) == 20


def test_a_site_moves_to_another_host(crawler, serve):
    old, new = serve(hub(20)), serve(hub(20))
    crawler.crawl(old.url(), "-tag", "law")
    old.stop()
    crawler.run("-move", old.url(), new.url())
    assert len(crawler.indexed()) == 21
    crawler.update()
    assert crawler.search("leaf tag:law") == new.urls(*new.pages)


def test_a_page_that_always_fails_is_given_up(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url(), "-give_up_delay", 0.00002)
    site["/p0"] = Reply("broken", 500)
    crawler.refresh()
    time.sleep(3)
    crawler.refresh()
    assert crawler.indexed() == site.urls("/", "/p1")


def test_a_shared_page_stays_while_one_home_page_keeps_it(crawler, serve):
    site = serve({"/one": page("one", "both", "mine"), "/two": page("two", "both")})
    site.pages |= {"/both": page("both"), "/mine": page("mine")}
    crawler.crawl(site.url("/one"))
    crawler.crawl(site.url("/two"))
    assert site.asked() == ["/both", "/mine", "/one", "/two"]
    crawler.run("-remove", site.url("/one"))
    assert crawler.indexed() == site.urls("/two", "/both")


def test_a_takedown_is_immediate_and_lasts(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url())
    copy = crawler.dir / crawler.row(site.url("/p0"))["cache_file"]
    crawler.run("-takedown", site.url("/p0"))
    assert crawler.search("word0") == set() and not copy.exists()
    site.visits()
    crawler.refresh()
    assert site.asked() == ["/", "/p1"]
    crawler.run("-restore", site.url("/p0"))
    crawler.update()
    assert crawler.search("word0") == site.urls("/p0")


def test_one_page_can_be_refreshed_now(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url())
    site.visits()
    site["/p1"] = page("corrected")
    crawler.run("-refresh", site.url("/p1"))
    assert site.asked() == ["/p1"]
    assert crawler.search("corrected") == site.urls("/p1")
    assert len(crawler.sql("SELECT id FROM start")) == 1


def test_explain_names_the_rule_and_the_referrer(crawler, serve):
    rules = Reply("User-agent: *\nDisallow: /p0\n", type="text/plain")
    site = serve(hub(2) | {"/robots.txt": rules})
    crawler.crawl(site.url(), "-filter", "!/p1/")
    site.log.clear()
    banned, filtered = (crawler.json("-explain", site.url(path)) for path in ("/p0", "/p1"))
    assert (banned["reason"], filtered["reason"]) == ("robots", "filter")
    assert banned["linked_from"] == [site.url()] and not banned["in_index"]
    assert crawler.json("-explain", site.url("/unknown"))["status"] is None
    assert site.log == []


def test_rehook_mends_an_index_restored_from_a_backup(crawler, serve, shell):
    site = serve(hub(2))
    crawler.crawl(site.url())
    shutil.copytree(crawler.dir / "index", shell.cwd / "backup")
    site["/p0"], site["/fresh"] = page("rewritten", "fresh"), page("newcomer")
    del site["/p1"]
    crawler.refresh()
    shutil.rmtree(crawler.dir / "index")
    shutil.copytree(shell.cwd / "backup", crawler.dir / "index")
    counts = crawler.json("-rehook", "-dry_run", code=3)
    assert [counts[key] for key in ("missing", "stale", "extra")] == [1, 1, 1]
    crawler.run("-rehook")
    assert crawler.indexed() == site.urls("/", "/p0", "/fresh")
    assert crawler.search("word0") == set() and in_step(crawler)


def test_rehook_replaces_a_lost_index(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url())
    site.stop()
    shutil.rmtree(crawler.dir / "index")
    crawler.run("-rehook")
    assert len(crawler.indexed()) == 3


def test_a_damaged_cache_file_is_fetched_again_in_full(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url())
    site.visits()
    (crawler.dir / crawler.row(site.url("/p0"))["cache_file"]).write_bytes(b"rot")
    assert crawler.json("-rehook")["damaged_cache"] == 1
    crawler.update()
    assert [(visit.path, visit.status) for visit in site.visits()] == [("/p0", 200)]
    assert crawler.run("-cat", site.url("/p0")).stdout.decode() == site.pages["/p0"]


def test_a_cut_off_body_never_replaces_a_good_copy(crawler, serve):
    site = serve(hub(1))
    crawler.crawl(site.url())
    head = b'HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nETag: "2"\r\nContent-Length: 900\r\n\r\n'
    site["/p0"] = Raw([head, b"<p>leaf partial"])
    crawler.refresh()
    assert crawler.search("word0") == site.urls("/p0")
    site["/p0"] = Reply(page("complete"), headers={"ETag": '"2"'})
    crawler.refresh()
    assert crawler.search("complete") == site.urls("/p0")


def test_killed_runs_add_up_to_a_whole_one(crawler, serve):
    site = serve({path: Reply(body, pause=0.05) for path, body in hub(150).items()})
    options = ["-robot_delay", 0, "-depth", -1, "-connections", 2, site.url()]
    for count in (3, 40, 70):
        process = crawler.start(*options)
        site.wait_for(max(count, len(site.log) + 3))
        process.kill()
        process.wait()
    crawler.run(*options, seconds=25)
    assert len(crawler.indexed()) == 151 and in_step(crawler)


def test_overlapping_runs_share_the_work_and_the_delay(crawler, serve):
    site = serve(hub(10))
    crawler.crawl(site.url(), "-robot_delay", 0.5, "-loaded_delay", 0)
    site.visits()
    runs = [crawler.start("-update") for _ in range(3)]
    errors = [run.communicate(timeout=40)[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0], errors
    visits = site.visits()
    assert sorted(visit.path for visit in visits) == sorted(site.pages)
    assert min(b.time - a.time for a, b in pairwise(visits)) > 0.35
    assert in_step(crawler)
