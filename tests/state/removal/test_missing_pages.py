"""A page that is gone: what stands for a while, and what every report says of it."""

from tests.support.clocks import run_at
from tests.support.replies import canonical
from tests.support.servers import Reply, article, hub, page, redirect

FEES = "leaf A permit for one vehicle in the old town is valid for a year and costs {} euros"


def test_links_stand_for_a_day_and_the_page_is_asked_for_after_a_day_and_a_week(crawler, serve):
    section = page("rooms", "/room", "/dead")
    site = serve({"/": page("home", "/rooms"), "/rooms": section, "/room": page("room")})
    crawler.crawl(site.url())
    del site["/rooms"]
    crawler.refresh()
    assert crawler.indexed() == site.urls("/", "/room")
    broken = crawler.sql("SELECT target_url FROM broken_links")
    assert broken == [{"target_url": site.url("/rooms")}]
    assert round(crawler.days_until_due(site.url("/rooms"))) == 1

    run_at(crawler, "+25h", "-update")
    assert crawler.indexed() == site.urls("/")
    assert round(crawler.days_until_due(site.url("/rooms"))) == 6
    run_at(crawler, "+8d", "-update")
    assert round(crawler.days_until_due(site.url("/rooms"))) == 60


def test_an_error_or_a_redirect_outranks_the_loss_of_links(crawler, serve):
    paths = ["/deleted", "/refused", "/failing", "/renamed", "/unlinked", "/deleted/child"]
    pages = {path: page(f"word{n}") for n, path in enumerate(paths)}
    pages |= {"/": page("home", *paths[:5]), "/deleted": page("section", "/deleted/child")}
    pages["/renamed"] = article("Fees", FEES.format(101))
    site = serve(dict(pages))
    crawler.crawl(site.url())
    site.pages = {
        "/": page("home", "/fees/"),
        "/refused": Reply("no", 403),
        "/failing": Reply("later", 500),
        "/renamed": redirect("/fees/", 301),
        "/fees/": article("Fees", FEES.format(999)),
        "/unlinked": pages["/unlinked"],
    }
    crawler.update("-noheuristics")
    assert crawler.indexed() == site.urls("/", "/fees/")
    assert crawler.changes("changed") == site.urls("/", "/fees/")
    assert crawler.sql("SELECT moved, removed FROM runs WHERE id = 2") == [
        {"moved": 1, "removed": 5}
    ]

    expected = {
        "/deleted": ("not_found", None, "it answered 404"),
        "/deleted/child": ("not_found", None, "it answered 404"),
        "/refused": ("denied", None, "it answered 403"),
        "/failing": ("timeout", None, "it answered 500"),
        "/renamed": ("redirected", None, f"it redirects to {site.url('/fees/')}"),
        "/unlinked": (
            "excluded",
            "orphan",
            "no page or sitemap that the home page reaches links to it",
        ),
    }
    for path, (status, reason, why) in expected.items():
        row, found = crawler.row(site.url(path)), crawler.json("-explain", site.url(path))
        assert (row["status"], row["reason"], row["due_at"]) == (status, reason, None)
        assert (found["status"], found["reason"], found["why"]) == (status, reason, why)
    (home,) = crawler.json("-status")["home_pages"]
    counts = crawler.sql("SELECT status, COUNT(*) AS n FROM pages GROUP BY status")
    assert home["counts"] == {row["status"]: row["n"] for row in counts}
    misspelt = site.url("/fees?fbclid=1").replace("http:", "https:")
    assert crawler.json("-explain", misspelt)["url"] == site.url("/fees/")

    site.pages = pages
    crawler.run("-refresh", site.url())
    crawler.update()
    assert crawler.indexed() >= site.urls(*paths)


def test_a_refusal_of_every_url_is_reported_as_that_also_days_later(crawler, serve):
    site = serve(hub(12))
    crawler.crawl(site.url())
    site.pages = dict.fromkeys(site.pages, Reply("Are you human?", 403))
    crawler.run("-refresh", site.url(), code=3)
    run_at(crawler, "+4d", "-update", code=3)
    assert crawler.sql("SELECT DISTINCT status, held FROM pages") == [
        {"status": "denied", "held": 1}
    ]
    assert "its home page could not be loaded" in crawler.json("-explain", site.url("/new"))["why"]


def test_a_wiki_page_that_is_renamed_and_edited_is_a_move_and_a_change(crawler, serve):
    site = serve({"/": page("home", "/old"), "/old": article("Fees", FEES.format(101))})
    crawler.crawl(site.url())
    site["/new"] = article("Permits", FEES.format(999))
    site["/old"] = article("Permits", FEES.format(999), head=canonical("/new"))
    site["/"] = page("home", "/old", "/new")
    crawler.refresh()
    assert crawler.changes("moved") == site.urls("/old")
    assert crawler.changes("changed") == site.urls("/", "/new")
    difference = crawler.run("-diff", site.url("/new")).stdout
    assert b"101" in difference and b"999" in difference
    assert crawler.search("999") == site.urls("/new")
