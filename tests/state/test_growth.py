"""Cost grows no faster than the job. MariaDB counts it, in statements and rows."""

from typing import NamedTuple

import pytest

from crawler.policy.traps.pattern_cutoff import PATIENCE
from tests.support.harness import Crawler
from tests.support.servers import Reply, page, redirect


class Cost(NamedTuple):
    statements: int
    rows_sent: int
    rows_read: int


@pytest.fixture
def crawler(shell, scratch_mariadb):
    crawler = Crawler(shell, scratch_mariadb.socket, fork=True)
    crawler.run("-create", "-index", "none")
    return crawler


def cost(crawler, *words):
    def so_far():
        names = ("Questions", "Rows_sent", "Rows_read")
        return [int(crawler.sql(f"SHOW GLOBAL STATUS LIKE '{n}'")[0]["Value"]) for n in names]

    before = so_far()
    crawler.run(*words, seconds=200)
    return Cost._make(late - early for early, late in zip(before, so_far(), strict=True))


def first_crawl(crawler, url, depth=-1):
    return cost(crawler, "-robot_delay", 0, "-depth", depth, url)


def chain(length):
    return {f"/p{n}": page(f"word{n}", f"/p{n + 1}") for n in range(length)}


def lettered_chain(length):
    names = [f"/{'abcdefghij'[n // 10]}{'abcdefghij'[n % 10]}" for n in range(length + 1)]
    return {names[n]: page(f"word{n}", names[n + 1]) for n in range(length)}


def test_a_depth_limit_keeps_a_chain_linear(crawler, serve):
    sites = (serve(lettered_chain(n)) for n in (20, 80))
    short, long = (first_crawl(crawler, site.url("/aa"), 5000) for site in sites)
    assert long.statements < 4.8 * short.statements
    assert long.rows_read < 4.8 * short.rows_read


def test_looking_for_a_trap_keeps_a_numbered_chain_linear(crawler, serve):
    """Only the longer chain is examined, and no page more than about five times. A square is 16."""
    short, long = (first_crawl(crawler, serve(chain(n)).url("/p0"), 5000) for n in (20, 80))
    assert long.rows_read < 6 * short.rows_read


def test_a_chain_ends_at_its_depth_and_no_further_page_is_requested(crawler, serve):
    """Each page of the chain also has a dead link, a redirect and a leaf."""
    site = serve({})
    for n in range(20):
        site[f"/p{n}"] = page(f"word{n}", f"/dead{n}", f"/old{n}", f"/p{n + 1}", "/p0")
        site.pages |= {f"/old{n}": redirect(f"/leaf{n}"), f"/leaf{n}": page(f"leaf{n}")}
    first_crawl(crawler, site.url("/p0"), 14)
    wanted = [f"/{name}{n}" for name in ("p", "dead", "old", "leaf") for n in range(7)]
    assert site.asked() == sorted(wanted)
    assert crawler.sql("SELECT status FROM start") == [{"status": "explored"}]


def test_the_last_place_is_handed_on_without_reading_the_level_again(crawler, serve):
    def dead_links(count):
        site = serve({"/": page("home", *(f"/dead{n}" for n in range(count)), "/y", "/z")})
        site["/y"] = page("last")
        spent = first_crawl(crawler, site.url(), 2)
        assert site.asked() == sorted(["/", *(f"/dead{n}" for n in range(count)), "/y"])
        return spent

    few, many = dead_links(30), dead_links(120)
    assert many.rows_sent < 4.8 * few.rows_sent
    assert many.rows_read < 4.8 * few.rows_read


def test_redirects_under_a_depth_limit_cost_no_more_than_their_number(crawler, serve):
    def redirects(count):
        old = {f"/old{n}": redirect(f"/new{n}") for n in range(count)}
        new = {f"/new{n}": page(f"word{n}") for n in range(count)}
        return first_crawl(crawler, serve({"/": page("home", *old), **old, **new}).url(), 500)

    few, many = redirects(30), redirects(120)
    assert many.rows_read < 4.8 * few.rows_read


def test_home_pages_that_share_a_sitemap_read_only_their_part_of_it(crawler, serve):
    def sections(count):
        site = serve({f"/s{n}/": page(f"home{n}") for n in range(count)})
        homes = [site.url(path) for path in site.pages]
        listed = {f"/s{n}/{k}": page(f"word{n} {k}") for n in range(count) for k in range(5)}
        entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in listed)
        site.pages |= listed | {"/sitemap.xml": Reply(f"<urlset>{entries}</urlset>")}
        spent = cost(crawler, "-robot_delay", 0, "-depth", 50, *homes)
        assert site.asked() == sorted(site.pages)
        return spent

    few, many = sections(10), sections(40)
    assert many.rows_read < 4.8 * few.rows_read


def copies(count, head=""):
    pages = {f"/p{n}": page("same", head=head) for n in range(count)}
    return {"/": page("home", *pages), **pages}


def test_duplicates_cost_no_more_than_their_number(crawler, serve):
    small, large = serve(copies(500)), serve(copies(5000))
    few, many = first_crawl(crawler, small.url()), first_crawl(crawler, large.url())
    assert many.rows_sent < 12 * few.rows_sent
    assert many.rows_read < 15 * few.rows_read

    assert cost(crawler, "-refresh", large.url()).rows_read < 2500

    large["/p77"] = page("different")
    one_change = cost(crawler, "-refresh", large.url("/p77"))
    assert one_change.rows_read < 500
    assert crawler.row(large.url("/p77"))["in_index"]


@pytest.mark.parametrize("named", ["/the-original", "http://elsewhere.invalid/"])
def test_a_duplicate_with_a_canonical_link_reads_no_other(crawler, serve, named):
    copy = page("same", head=f'<link rel="canonical" href="{named}">')
    site = serve(copies(300, head=f'<link rel="canonical" href="{named}">'))
    site.pages |= {"/the-original": copy, "/p77": page("different")}
    site.pages["/"] += '<a href="/the-original">go</a>'
    crawler.crawl(site.url())
    site["/p77"] = copy
    assert cost(crawler, "-refresh", site.url("/p77")).rows_sent < 200
    assert crawler.row(site.url("/p77"))["duplicate_of"]


def test_an_edit_under_a_broken_template_reads_no_other_title(crawler, serve):
    head = '<link rel="canonical" href="/">'
    pages = {f"/p{n}": page(f"word{n}", title=f"Page {n}", head=head) for n in range(300)}
    site = serve({"/": page("home", *pages), **pages})
    crawler.crawl(site.url())
    site["/p77"] = page("edited", title="Page 77", head=head)
    assert cost(crawler, "-refresh", site.url("/p77")).rows_sent < 200
    assert crawler.row(site.url("/p77"))["in_index"]


def test_explain_names_few_of_the_pages_that_link_to_a_url(crawler, serve):
    pages = {f"/p{n}": page(f"word{n}", "/", "http://elsewhere.invalid/") for n in range(600)}
    site = serve({"/": page("home", *pages), **pages})
    crawler.crawl(site.url())
    for url in (site.url(), "http://elsewhere.invalid/"):
        assert cost(crawler, "-explain", url).rows_sent < 300
        found = crawler.json("-explain", url)
        assert (len(found["linked_from"]), found["linked_from_count"]) == (100, 600)
        assert [verdict["home_page"] for verdict in found["home_pages"]] == [site.url()]


def collection(size):
    """Numbered pages with words of their own, which lead to each other from level 3 on."""

    def item(n):
        word = "".join("abcdefghij"[int(digit)] for digit in str(n))
        return page(word, *(f"/item{k}" for k in range(10 * n + 1, min(10 * n + 11, size))))

    return {"/": page("home", "/item0")} | {f"/item{n}": item(n) for n in range(size)}


def test_a_large_site_is_searched_for_traps_only_where_its_pages_repeat(crawler, serve):
    def make_due(path):
        url_id = f"SELECT id FROM urls WHERE url = '{site.url(path)}'"
        crawler.sql(f"UPDATE fetches SET due_at = first_seen_at WHERE url_id = ({url_id})")

    site = serve(collection(1999))
    first_crawl(crawler, site.url())
    site.pages = collection(2000)
    make_due("/item199")
    assert cost(crawler, "-update").rows_sent < 2000
    assert crawler.status(site.url("/item1999")) == "loaded"
    site.pages |= {f"/month{n}": page("no events", f"/month{n + 1}") for n in range(200)}
    site["/item199"] = page("calendar", "/month0", *(f"/item{n}" for n in range(1991, 2000)))
    make_due("/item199")
    crawler.update()
    months = crawler.sql("SELECT reason FROM pages WHERE url LIKE '%month%'")
    assert {"reason": "trap"} in months and len(months) < 2 * PATIENCE
