"""Rendering, logins, removal, soft 404s and the cluster, each with each.

A case is a site with some of the features, crawled here or through a cluster. Every case goes
through removal and a takedown.
"""

from contextlib import closing

import pytest

from tests.support.cluster import Cluster
from tests.support.harness import Crawler, Shell
from tests.support.story import DELETED, LASTING, Story

SITES = {
    "plain": ["login", "soft404", "login soft404"],
    "browser": ["routes", "routes soft404", "paths login"],
    "cluster": ["login soft404", "routes login", "paths"],
}


def marks(run):
    return [
        pytest.mark.xdist_group(f"pairs-{run}"),
        *([] if run == "plain" else [pytest.mark.slow]),
    ]


each_run = pytest.mark.parametrize("run", [pytest.param(run, marks=marks(run)) for run in SITES])
each_site = pytest.mark.parametrize(
    ("run", "name"),
    [pytest.param(run, name, marks=marks(run)) for run in SITES for name in SITES[run]],
)


def live_through(run, tmp_path_factory, socket=None):
    with closing(Shell(tmp_path_factory.mktemp(run))) as shell, closing(Story(SITES[run])) as story:
        crawler = Crawler(shell, socket, fork=True)
        crawler.run("-create")
        options = ("-cluster", Cluster(shell, 2).address) if run == "cluster" else ()
        story.live_through(crawler, *options)
    return story


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return live_through("plain", tmp_path_factory)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    return live_through("browser", tmp_path_factory)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, scratch_mariadb):
    return live_through("cluster", tmp_path_factory, scratch_mariadb.socket)


@pytest.fixture
def story(request, run):
    return request.getfixturevalue(run)


@pytest.fixture
def case(story, name):
    return story.sites[name]


def on(site, urls):
    return {url for url in urls if url.startswith(site.url())}


@each_site
def test_a_crawl_indexes_the_pages_and_no_dead_link(story, case):
    expected = {case.site.url(), *case.urls(*LASTING, *DELETED)}
    assert on(case.site, story.crawled.indexed) == expected
    assert {story.crawled.rows[url]["status"] for url in case.urls("/dead")} == {"not_found"}


@each_site
def test_what_was_read_with_a_login_is_private(story, case):
    for snapshot in (story.crawled, story.afterwards):
        flags = {snapshot.rows[url]["private"] for url in on(case.site, snapshot.indexed)}
        assert flags == {bool(case.gate)}
    expected = set() if case.gate else on(case.site, story.crawled.indexed)
    assert on(case.site, story.public) == expected


@each_site
def test_a_deleted_page_is_removed_and_not_changed(story, case):
    assert on(case.site, story.refreshed.indexed) == {case.site.url(), *case.urls(*LASTING)}
    for kind, paths in (("removed", DELETED), ("changed", ["/edited"])):
        urls = [url for each, url in story.refreshed.changes if each == kind]
        assert on(case.site, urls) == case.urls(*paths), kind


@each_site
def test_a_takedown_erases_the_page_and_what_it_read(story, case):
    secret, data_file = case.secret.encode(), case.site.url("/data/secret")
    assert secret in story.refreshed.stored
    assert (data_file in story.refreshed.reads) == case.is_rendered
    for snapshot in (story.taken_down, story.afterwards):
        assert snapshot.stored.count(secret) == 0
        assert data_file not in snapshot.reads
        expected = {case.site.url(), *case.urls("/edited", "/kept")}
        assert on(case.site, snapshot.indexed) == expected
    assert not story.afterwards.asked & {data_file, *case.urls("/secret")}


@each_run
def test_the_brake_holds_a_site_that_turns_into_its_not_found_page(story):
    pages = on(story.broken, story.crawled.indexed) - {story.broken.url()}
    assert len(pages) == 12
    rows = [story.refreshed.rows[url] for url in pages]
    assert {(row["reason"], row["held"]) for row in rows} == {("soft_404", 1)}
    assert pages <= story.refreshed.indexed & story.afterwards.indexed
    kinds = {kind for kind, url in story.afterwards.changes if url in pages}
    assert kinds == {"added", "held", "returned"}
