"""New and changed pages are found by the next day's run."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.replies import text, urlset
from tests.support.servers import Reply, hub, page, redirect

FEED = '<link rel="alternate" type="application/rss+xml" href="{}">'


def rss(*urls):
    items = "".join(f"<item><link>{url.replace('&', '&amp;')}</link></item>" for url in urls)
    return Reply(f"<rss><channel>{items}</channel></rss>", type="application/rss+xml")


def paths(site):
    return [request.path for request in site.log]


def test_a_feed_that_the_home_page_announces_brings_new_pages(crawler, serve):
    def feed(*paths):
        items = "".join(f"<item><link>{site.url(path)}</link></item>" for path in paths)
        return Reply(f"<rss><channel>{items}</channel></rss>", type="application/rss+xml")

    head = '<link rel="alternate" type="application/rss+xml" href="/feed">'
    site = serve({"/": page("home", head=head), "/new": page("novelty")})
    site["/feed"] = feed("/")
    crawler.crawl(site.url(), "-sitemap_delay", 0)
    site["/feed"] = feed("/", "/new")
    crawler.update()
    assert crawler.search("novelty") == site.urls("/new")


def test_the_sitemap_in_its_usual_place(crawler, serve):
    site = serve({"/": page("home"), "/a": page("alpha")})
    site["/sitemap.xml"] = urlset(site.url("/a"))
    crawler.crawl(site.url())
    assert crawler.search("alpha") == site.urls("/a")


def test_a_lastmod_of_today_without_a_time_makes_the_page_due(crawler, serve):
    """sitemaps.org allows YYYY-MM-DD. The page was checked this morning and edited after that."""
    site = serve(hub(1))

    def sitemap(day):
        entry = f"<url><loc>{site.url('/p0')}</loc><lastmod>{day}</lastmod></url>"
        return Reply(f"<urlset>{entry}</urlset>", type="application/xml")

    site["/robots.txt"] = Reply(f"Sitemap: {site.url('/map.xml')}", type="text/plain")
    site["/map.xml"] = sitemap("2020-01-01")
    crawler.crawl(site.url(), "-sitemap_delay", 0)
    site["/p0"], site["/map.xml"] = page("edited"), sitemap(datetime.now(UTC).date())
    site.visits()
    crawler.update()
    assert "/map.xml" in site.asked()
    assert crawler.search("edited") == site.urls("/p0")


def test_a_sitemap_that_names_the_wrong_host_is_reported(crawler, serve):
    site, staging = serve({"/": page("home"), "/a": page("alpha")}), serve({})
    site["/robots.txt"], site["/map"] = text("Sitemap: /map"), urlset(staging.url("/a"))
    run = crawler.run("-robot_delay", 0, "-depth", -1, site.url())
    assert staging.log == [] and "/sitemap.xml" not in paths(site)
    assert staging.url("/a") in run.stdout.decode() + run.stderr
    assert staging.url("/a") in crawler.run("-status").stdout.decode()


def test_nothing_is_said_of_a_guess_and_it_is_followed_only_to_a_sitemap(crawler, serve):
    other = serve({"/": page("other"), "/sitemap.xml": redirect("/signin")})
    site = serve({"/": page("home"), "/sitemap.xml": redirect("/wp-sitemap.xml", 301)})
    site["/wp-sitemap.xml"] = urlset(other.url("/a"))
    run = crawler.run("-robot_delay", 0, "-depth", -1, site.url(), other.url())
    assert "/wp-sitemap.xml" in site.asked() and other.asked() == ["/", "/sitemap.xml"]
    assert "sitemap" not in run.stdout.decode() + run.stderr


@pytest.mark.parametrize(
    ("robots", "options"),
    [
        ("", ["-nositemaps"]),
        ("", ["-depth", 0]),
        ("", ["-disallow", "/sitemap /feed"]),
        ("User-agent: *\nDisallow: /sitemap\nDisallow: /feed", []),
    ],
    ids=["nositemaps", "single", "disallow", "robots"],
)
def test_the_guess_and_feeds_can_be_ruled_out(crawler, serve, robots, options):
    site = serve({"/": page("home", head=FEED.format("/feed")), "/robots.txt": text(robots)})
    crawler.crawl(site.url(), *options)
    assert not {"/sitemap.xml", "/feed"} & set(paths(site))


def test_only_the_home_pages_feeds_are_read_and_they_vouch_for_no_action(crawler, serve):
    site = serve({"/a": page("alpha", head=FEED.format("/a/feed")), "/b": page("beta")})
    elsewhere = serve({"/feed": rss(site.url("/b"), site.url("/index.php?title=A&oldid=3"))})
    site["/"] = page("home", "a", head=FEED.format(elsewhere.url("/feed")))
    crawler.crawl(site.url(), "-include", elsewhere.url("/files/"))
    assert site.asked() == ["/", "/a", "/b"]
    site["/"] = page("home", "a")
    crawler.refresh()
    assert crawler.indexed() == site.urls("/", "/a")


@pytest.mark.parametrize("depth", [-1, 5])
def test_a_page_checked_within_its_lastmod_day_is_due_when_that_ends(crawler, serve, depth):
    today = datetime.now(UTC).date()
    site = serve({"/": page("home"), "/a": page("alpha")})
    site["/sitemap.xml"] = urlset(site.url("/a"), lastmod=today)
    crawler.crawl(site.url(), "-depth", depth)
    due = datetime.fromisoformat(str(crawler.row(site.url("/a"))["due_at"]))
    is_day_over = datetime.now(UTC).date() > today
    assert is_day_over or due.isoformat() == f"{today + timedelta(days=1)}T00:00:00"


def test_a_lastmod_that_lies_is_not_believed_until_the_page_changes(crawler, serve):
    def requests_after_a_build():
        site["/sitemap.xml"] = urlset(site.url("/p0"), lastmod=datetime.now(UTC).isoformat())
        site.visits()
        crawler.update()
        return site.asked().count("/p0")

    site = serve(hub(1) | {"/sitemap.xml": urlset()})
    crawler.crawl(site.url(), "-sitemap_delay", 0)
    assert [requests_after_a_build() for _ in range(4)] == [1, 1, 1, 0]
    site["/p0"] = page("edited")
    crawler.run("-refresh", site.url("/p0"))
    assert requests_after_a_build() == 1


def test_a_limit_waits_for_the_sitemaps_and_so_requests_no_more_than_its_places(crawler, serve):
    site = serve({path: page(path) for path in ("/a", "/b", "/y", "/z")})
    site["/"] = page("home", "y", "z", head=FEED.format("/feed"))
    site["/sitemap.xml"], site["/map.xml"] = redirect("/map.xml"), urlset(site.url("/a"))
    site["/feed"] = rss(site.url("/b"))
    assert crawler.crawl(site.url(), "-depth", 3)["requests"] == 3
    assert crawler.indexed() == site.urls("/", "/a", "/b")


def test_a_feed_is_a_home_page_and_a_missing_sitemap_waits(crawler, serve):
    site = serve({"/a": page("alpha")})
    items = f"<rss><channel><item><link>{site.url('/a')}</link></item></channel></rss>"
    site["/feed/"] = Reply(items, type="application/rss+xml")
    crawler.crawl(site.url("/feed/"), "-sitemap_delay", 3)
    assert crawler.indexed() == site.urls("/a")
    site.log.clear()
    crawler.update("-sitemap_delay", 0)
    assert [request.path for request in site.log] == ["/feed/"]
