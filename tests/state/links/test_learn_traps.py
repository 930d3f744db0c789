"""Every crawl ends by itself, and says what it has learnt."""

import re
import uuid
from urllib.parse import urlsplit

import pytest

from crawler.policy.traps.pattern_cutoff import PATIENCE
from tests.support.servers import Reply, page


def calendar(**events):
    def month(n):
        return f"/calendar?month={2025 + n // 12}-{n % 12 + 1:02}"

    pages = {month(n): page(events.get(f"in{n}", f"nothing {n}"), month(n + 1)) for n in range(99)}
    return pages | {"/": page("home", month(0))}


def test_a_calendar_ends_where_a_fresh_crawl_would_end_it(crawler, serve):
    site = serve(calendar())
    run = crawler.run("-robot_delay", 0, "-depth", -1, site.url())
    months = [site.url(path) for path in calendar()]
    assert crawler.indexed() == {site.url(), *months[: PATIENCE + 1]}
    assert crawler.changes("removed") == set()
    assert b"has no end" in run.stdout and b"has no end" in crawler.run("-status").stdout
    explained = crawler.json("-explain", months[PATIENCE + 1])
    assert explained["reason"] == "trap" and "has no end" in explained["why"]
    site.pages = calendar(in3="regatta")
    crawler.refresh()
    assert crawler.indexed() == {site.url(), *months[: PATIENCE + 4]}
    crawler.crawl(site.url(), "-allow", "/calendar")
    assert len(crawler.indexed()) == 100
    assert b"has no end" not in crawler.run("-status").stdout


VALUES = [colour + size for colour in ("red", "blue", "teal", "pink", "grey") for size in "smlx"]


def shop(spell, folder="/shop/"):
    """Each filter alone lists a product, and the product has a page of reviews."""

    def answer(request):
        if request.path == "/" != folder:
            return page("home", folder)
        if product := re.fullmatch(r".*/(item\w+)(/reviews)?", request.path):
            name, is_reviews = product.groups()
            return page(f"praise{name}") if is_reviews else page(name, f"{request.path}/reviews")
        if not request.path.startswith(folder) or "." in request.path:
            return Reply("", 404)
        chosen = re.findall("|".join(VALUES), request.path)
        further = [folder + spell([*chosen, each]) for each in VALUES if each not in chosen]
        if len(chosen) == 1:
            return page(f"all in {chosen[0]}", f"{folder}item{chosen[0]}", *further)
        return page("nothing matches", *further)

    return answer


@pytest.mark.parametrize(
    "answer",
    [
        shop("/".join),
        shop(lambda chosen: "+".join(sorted(chosen))),
        shop(lambda chosen: "".join(f"{each}-{VALUES.index(each)}/" for each in sorted(chosen))),
        shop(lambda chosen: "/".join(sorted(chosen)), "/"),
    ],
    ids=["as clicked", "sorted in one segment", "with numbers", "on the home page"],
)
def test_filters_in_the_path_end_and_spare_the_pages_beside_them(crawler, serve, answer):
    site = serve({})
    site.fallback = answer
    summary = crawler.crawl(site.url(), "-budget", 1000)
    assert summary["requests"] < 600 and summary["removed"] == 0
    assert all(crawler.search(f"praiseitem{value}") for value in VALUES)
    assert b"*FILTERS* has no end" in crawler.run("-status").stdout
    assert crawler.update()["requests"] == 0
    again = crawler.refresh()
    assert again["added"] == again["removed"] == 0


def test_a_chain_among_filters_still_ends_and_a_list_among_them_is_followed(crawler, serve):
    site = serve({f"/week/{n}": page("nothing", f"/week/{n + 1}") for n in range(300)})
    for n in range(2 * PATIENCE):
        site[f"/list/{n}"] = page("Results", f"/item{n}x", f"/list/{n + 1}")
    site["/"] = page("home", "/week/0", "/list/0", *VALUES)
    site.fallback = shop("/".join, "/")
    crawler.crawl(site.url())
    assert len([path for path in site.asked() if "week" in path]) < 100
    assert crawler.search(f"praiseitem{2 * PATIENCE - 1}x")


def with_tokens(words, needs_token=False):
    def answer(request):
        path, query = urlsplit(request.path)[2:4]
        if path == "/":
            return page("home", f"/a?tk=x1{uuid.uuid4().hex}")
        if path == "/a" and (query or not needs_token):
            return page(words)
        return Reply("", 404)

    return answer


def test_a_token_is_dropped_and_the_document_keeps_its_history(crawler, serve):
    site = serve({})
    site.fallback = with_tokens("alpha")
    crawler.crawl(site.url())
    (first,) = crawler.search("alpha")
    seen = crawler.row(first)["first_seen_at"]
    summary = crawler.refresh()
    assert (summary["added"], summary["changed"], summary["removed"]) == (0, 0, 0)
    assert crawler.search("alpha") == site.urls("/a")
    assert crawler.row(site.url("/a"))["first_seen_at"] == seen
    assert b"tk only carries a token" in crawler.run("-status").stdout


def test_a_token_that_the_server_needs_stays(crawler, serve):
    site = serve({})
    site.fallback = with_tokens("alpha", needs_token=True)
    crawler.crawl(site.url())
    crawler.refresh()
    assert len(crawler.search("alpha")) == 1


def test_pages_that_a_lesson_cuts_off_in_the_run_that_added_them_are_no_removals(crawler, serve):
    def answer(request):
        path, query = urlsplit(request.path)[2:4]
        if path == "/":
            return page("home", *(f"/{name}{mark}" for name in names for mark in ("", "?tk")))
        if path == "/last":
            return page("last", f"/last?tk=x1{uuid.uuid4().hex}")
        return page(f"{path[1:]} {query}", "/last") if path[1:] in names else Reply("", 404)

    names = [letter * 3 for letter in "abcdefghijkl"]
    site = serve({})
    site.fallback = answer
    crawler.crawl(site.url())
    assert crawler.indexed() == {site.url(f"/{name}") for name in ["", "last", *names]}
    assert crawler.changes("removed") == crawler.changes("held") == set()
