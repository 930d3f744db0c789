"""A page that loses its links is recorded for what became of it."""

from tests.support.replies import canonical, urlset
from tests.support.servers import article, page, redirect

LICENCE = "Every dog over three months needs a licence from the town hall"


def departures(crawler):
    rows = crawler.sql("SELECT url, kind, reason FROM changes WHERE kind IN ('moved', 'removed')")
    return {tuple(row.values()) for row in rows}


def test_a_rename_is_a_move_and_a_deletion_is_not_found(crawler, serve):
    site = serve(
        {"/": article("Home", "Choose", "dogs", "fair"), "/fair": article("Fair", "Rides")}
    )
    site["/dogs"] = article("Dogs", "Every dog needs a licence", side="old")
    crawler.crawl(site.url())
    site.pages = {"/": article("Home", "Choose", "pets"), "/dogs": redirect("/pets", 301)}
    site["/pets"] = article("Dogs", "Every dog needs a licence", side="new")
    crawler.refresh("-connections", 1)
    rows = crawler.sql("SELECT url, kind, reason FROM changes WHERE kind IN ('moved', 'removed')")
    assert {tuple(row.values()) for row in rows} == {
        (site.url("/dogs"), "moved", site.url("/pets")),
        (site.url("/fair"), "removed", "not_found"),
    }


def test_pages_that_a_sitemap_drops_are_asked_for_once_though_not_due(crawler, serve):
    site = serve({"/": page("home"), "/fair": page("rides"), "/old": page("archive")})
    site["/dogs"] = article("Dogs", LICENCE)
    site["/sitemap.xml"] = urlset(*site.urls("/dogs", "/fair", "/old"))
    crawler.crawl(site.url(), "-sitemap_delay", 0)
    del site["/fair"]
    site["/dogs"], site["/pets"] = redirect("/pets", 301), article("Pets", LICENCE)
    site["/sitemap.xml"] = urlset(site.url("/pets"))
    site.visits()
    assert crawler.update()["added"] == 0
    assert site.asked() == ["/dogs", "/fair", "/old", "/pets", "/sitemap.xml"]
    assert departures(crawler) == {
        (site.url("/dogs"), "moved", site.url("/pets")),
        (site.url("/fair"), "removed", "not_found"),
        (site.url("/old"), "removed", "orphan"),
    }


def test_a_wiki_renames_by_a_canonical_link_and_a_redirect_elsewhere_is_no_move(crawler, serve):
    site = serve({"/": page("home", "dogs", "fair"), "/dogs": article("Dogs", LICENCE)})
    site["/fair"] = article("Fair", "Rides for all ages")
    crawler.crawl(site.url())
    site["/"] = page("home", "dogs", "fair", "pets")
    site["/pets"] = article("Pets", LICENCE)
    site["/dogs"] = article("Pets", LICENCE, head=canonical("/pets"))
    site["/fair"], site["/events"] = redirect("/events", 301), article("Events", "Nothing is on")
    crawler.refresh()
    assert departures(crawler) == {
        (site.url("/dogs"), "moved", site.url("/pets")),
        (site.url("/fair"), "removed", "redirected"),
    }
    assert crawler.changes("changed") == site.urls("/")
    site["/dogs"] = article("Pets", LICENCE)
    del site["/pets"]
    crawler.refresh()
    assert crawler.search("licence") == site.urls("/dogs")


def test_what_a_rule_cuts_off_is_not_asked_for(crawler, serve):
    site = serve({"/": page("home", "hub"), "/hub": page("hub", "a"), "/a": page("alpha")})
    crawler.crawl(site.url())
    site.visits()
    crawler.crawl(site.url(), "-disallow", "/hub")
    assert site.asked() == [] and crawler.indexed() == site.urls("/")
