"""Good text is never replaced by a bot check, a maintenance page or another answer in doubt."""

import itertools

import pytest

from tests.support.clocks import run_at
from tests.support.documents import pdf
from tests.support.servers import Reply, article, hub, page, town


def numbered(words, title="One moment", **reply):
    numbers = itertools.count(998)
    return lambda _: Reply(page(f"{words} Reference {next(numbers)}", title=title), **reply)


def challenge(**reply):
    return numbered("We are checking that you are human.", **reply)


def walled(crawler, serve, count):
    """A crawled town whose first pages, and last of all its home page, are now a bot check."""
    site = serve(town())
    crawler.crawl(site.url())
    paths = [*list(town())[1:], "/"][:count]
    site.pages |= dict.fromkeys(paths, challenge())
    return site, paths


@pytest.mark.parametrize("count", [3, 25, 31])
def test_a_challenge_sent_as_200_replaces_no_text(crawler, serve, count):
    site, paths = walled(crawler, serve, count)
    run = crawler.run("-update", "-noheuristics", code=3)
    assert f'{count} of its pages turned into the same notice, "One moment"' in run.stderr
    assert crawler.refresh(code=3)["held"] == count
    assert crawler.search("vehicle registration") == site.urls("/parking-permits")
    assert crawler.search("human") == set()
    assert b"human" not in crawler.run("-cat", site.url(paths[0])).stdout
    site.pages = town()
    crawler.refresh()
    assert crawler.changes("changed") == set()
    assert crawler.changes("returned") == site.urls(*paths)
    assert len(list(crawler.dir.glob("cache/*/*"))) == 31


def test_a_wall_before_made_up_urls_too_leaves_the_home_page_its_text(crawler, serve):
    site, _ = walled(crawler, serve, 31)
    site.fallback = challenge()
    site["/robots.txt"] = Reply("", 404)
    assert crawler.refresh(code=3)["held"] == 31
    assert crawler.search("human") == set()
    site.pages, site.fallback = town(), Reply("", 404)
    crawler.refresh()
    assert crawler.changes("changed") == crawler.changes("removed") == set()


def test_two_pages_are_in_doubt_until_their_answer_has_stood_for_a_day(crawler, serve):
    site, paths = walled(crawler, serve, 2)
    assert crawler.refresh()["held"] == 2
    assert {crawler.row(site.url(path))["reason"] for path in paths} == {"unconfirmed"}
    site[paths[0]] = town()[paths[0]]
    run_at(crawler, "+25h", "-update")
    assert crawler.search("human") == crawler.changes("changed") == site.urls(paths[1])
    assert crawler.changes("held") == crawler.changes("returned") == set()
    assert len(list(crawler.dir.glob("cache/*/*"))) == 31


@pytest.mark.parametrize("unknown", [Reply("", 404), challenge()], ids=["404", "on any URL"])
def test_a_notice_that_most_of_a_first_crawl_meets_is_not_indexed(crawler, serve, unknown):
    site = serve(town() | dict.fromkeys(list(town())[4:], challenge()))
    site.fallback = unknown
    assert crawler.crawl(site.url(), code=3)["added"] == 4
    crawler.refresh(code=3)
    assert crawler.search("human") == set()
    site.pages, site.fallback = town(), Reply("", 404)
    summary = crawler.refresh()
    assert (summary["added"], summary["changed"]) == (27, 0)


def test_a_notice_under_own_titles_is_seen_across_servers(crawler, serve):
    pages = dict(list(town().items())[1:3])
    other = serve(dict(list(town().items())[3:5]))
    site = serve({"/": article("Welcome", "Choose.", *pages, *other.urls(*other.pages)), **pages})
    crawler.crawl(site.url(), "-include", other.url())
    for server in (site, other):
        for path in server.pages.keys() - {"/"}:
            server[path] = article(crawler.row(server.url(path))["title"], "Briefly unavailable.")
    assert crawler.refresh(code=3)["held"] == 4
    assert crawler.search("briefly") == set()


def test_approve_takes_every_kind_of_answer(crawler, serve):
    pages = dict(list(town().items())[1:3]) | {"/act": Reply(pdf("Act"), type="application/pdf")}
    robots = {"/robots.txt": Reply("User-agent: *\nDisallow: /x", type="text/plain")}
    site = serve({"/": article("Welcome", "Choose.", *pages), **pages, **robots})
    crawler.crawl(site.url())
    blank, refused, document = pages
    site.pages |= {blank: "", refused: Reply("", 406), document: challenge()}
    site["/robots.txt"] = Reply("", 403)
    assert crawler.refresh()["held"] == 3
    assert set(crawler.json("-approve")) == site.urls(*pages, "/robots.txt")
    assert crawler.changes("removed") == site.urls(blank, refused)
    assert crawler.search("human") == site.urls(document)
    assert crawler.json("-approve", "-dry_run") == []


def test_a_mirror_keeps_its_files_against_a_maintenance_page(shell, serve):
    site = serve(dict(list(town().items())[1:2]))
    (path,), saved = site.pages, shell.cwd / "mirror"
    command = ("gromit", "--delay", 0, "-to", saved)

    def holds(word):
        files = (each for each in saved.rglob("*") if ".gromit" not in str(each))
        return any(each.is_file() and word in each.read_bytes() for each in files)

    shell.run(*command, site.url(path))
    site[path] = page("We are down", title="Maintenance")
    shell.run(*command, site.url(path), code=3)
    assert holds(b"Riverton")
    shell.run(*command, "--force_cache", -1, site.url(path), code=(0, 3))
    assert holds(b"We are down")


def test_a_page_that_later_turns_into_a_held_text_joins(crawler, serve):
    site, _ = walled(crawler, serve, 3)
    crawler.refresh(code=3)
    site["/"] = challenge()
    crawler.run("-refresh", site.url(), code=3)
    assert crawler.row(site.url())["held"]
    assert crawler.search("human") == set()


def test_approve_accepts_the_text_for_good(crawler, serve):
    site, paths = walled(crawler, serve, 4)
    crawler.refresh(code=3)
    assert set(crawler.json("-approve", "-dry_run")) == site.urls(*paths)
    assert crawler.search("human") == set()
    crawler.run("-approve")
    assert crawler.search("human") == site.urls(*paths)
    site.pages |= dict.fromkeys(list(town())[10:14], challenge())
    assert crawler.refresh()["held"] == 0
    assert len(crawler.search("human")) == 8


def test_max_removal_100_turns_the_rule_off_and_frees_the_held(crawler, serve):
    site, paths = walled(crawler, serve, 4)
    crawler.refresh(code=3)
    crawler.run("-set", "-max_removal", 100, site.url())
    assert crawler.search("human") == site.urls(*paths)
    site.pages |= dict.fromkeys(list(town())[10:14], numbered("You are in a queue.", "Queue"))
    assert crawler.refresh()["held"] == 0
    assert crawler.search('"in a queue"') == site.urls(*list(town())[10:14])


def test_pages_that_were_alike_may_change_alike(crawler, serve):
    def stock(words):
        return {f"/item{n}": article(f"Item {n}", f"{words} {n}") for n in range(5)}

    site = serve({"/": page("home", *stock("")), **stock("In stock, and sent within days:")})
    crawler.crawl(site.url())
    site.pages |= stock("Sold out. We expect more in week")
    assert crawler.refresh()["changed"] == 5


def test_the_not_found_page_with_a_reference_is_no_notice(crawler, serve):
    site = serve(town())
    site.fallback = numbered("No such page.", "Sorry")
    crawler.crawl(site.url())
    gone = list(town())[1:5]
    site.pages = {path: body for path, body in town().items() if path not in gone}
    summary = crawler.refresh()
    assert (summary["removed"], summary["changed"], summary["held"]) == (4, 0, 0)
    assert {crawler.row(site.url(path))["reason"] for path in gone} == {"soft_404"}


@pytest.mark.parametrize(
    ("status", "headers"), [(202, {}), (403, {"cf-mitigated": "challenge"})], ids=["202", "marked"]
)
def test_a_challenge_that_names_itself_is_an_outage(crawler, serve, status, headers):
    site = serve(hub(2) | {"/robots.txt": Reply("User-agent: *\nDisallow: /p0", type="text/plain")})
    crawler.crawl(site.url())
    site["/p1"] = Reply("", status, headers=headers)
    crawler.refresh()
    row = crawler.row(site.url("/p1"))
    assert (row["status"], row["reason"], row["in_index"]) == ("timeout", "challenge", 1)
    site["/robots.txt"] = site.pages["/p1"]
    assert "challenge" in crawler.run("-update", "-noheuristics", code=3).stderr
    assert "/p0" not in site.asked()
