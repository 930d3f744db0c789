"""A base whose index is on OpenSearch, from the command line."""

import signal
import uuid

import pytest

from tests.support.browser import Web
from tests.support.cluster import finish, need_dask, new_base, web_of
from tests.support.harness import Crawler
from tests.support.opensearch import shared_server
from tests.support.processes import freeze
from tests.support.servers import hub, page

pytestmark = pytest.mark.xdist_group("opensearch")

SOUND = dict.fromkeys(("missing", "stale", "extra", "damaged_cache"), 0)


@pytest.fixture(scope="session")
def server():
    with shared_server() as server:
        yield server


@pytest.fixture
def name():
    return uuid.uuid4().hex


def test_the_index_follows_the_site_and_is_rebuilt_and_mended(server, name, shell, serve):
    crawler, site = Crawler(shell, None), serve(hub(3))
    crawler.run("-create", "-index", server.spec(name))
    crawler.crawl(site.url())
    assert crawler.search("word1") == site.urls("/p1")
    site["/p1"] = page("altered")
    del site["/p2"]
    crawler.refresh()
    assert crawler.search("altered OR word2") == site.urls("/p1")

    (old,) = server.request("GET", f"/{name}-*")
    crawler.run("-rebuild")
    (new,) = server.request("GET", f"/{name}-*")
    assert new != old and list(server.request("GET", f"/_alias/{name}")) == [new]
    assert crawler.json("-rehook", "-dry_run") == SOUND

    server.request("DELETE", f"/{new}")
    assert "-rehook" in crawler.run("-search", "leaf", code=1).stderr
    assert crawler.json("-rehook") == SOUND | {"missing": 3}
    assert crawler.indexed() == site.urls("/", "/p0", "/p1")


def test_an_index_that_could_not_be_erased_goes_with_the_next_rebuild(server, name, shell, serve):
    crawler, site = Crawler(shell, None), serve(hub(3))
    crawler.run("-create", "-index", server.spec(name))
    crawler.crawl(site.url())
    (old,) = server.request("GET", f"/{name}-*")
    server.request("PUT", f"/{old}/_settings", {"index.blocks.read_only": True})
    crawler.run("-rebuild", "-index", "whoosh")
    server.request("PUT", f"/{old}/_settings", {"index.blocks.read_only": False})
    assert list(server.request("GET", f"/{name}-*")) == [old]

    crawler.run("-rebuild")
    assert server.request("GET", f"/{name}-*") == {}
    assert len(list((crawler.dir / "index").iterdir())) == 1


def test_serving_stops_on_a_signal_while_a_search_hangs(server, name, shell):
    crawler = Crawler(shell, None)
    crawler.run("-create", "-index", server.spec(name))
    web = Web(crawler)
    web.get("/healthz")
    freeze(server.process)
    try:
        web.get("/healthz", 503)
        web.process.terminate()
        assert web.process.wait(5) == 143
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_a_cluster_crawls_on_through_an_outage_and_the_index_catches_up(
    server, name, shell, scratch_mariadb
):
    need_dask()
    crawler = new_base(shell, scratch_mariadb, "-index", server.spec(name))
    with web_of(6, 10) as web:
        web.register(crawler, "-robot_delay", 0.4)
        process = crawler.start("-update", "-json", "-cluster", "local:3")
        web.wait_for(36)
        server.stop()
        try:
            _, messages = finish(process, code=1)
            assert "cannot reach OpenSearch" in messages
            crawler.run("-rehook", code=1)
        finally:
            server.start()
        assert crawler.update("-cluster", "local:3")["requests"] == 0
        assert crawler.indexed() == web.urls
        assert web.repeats() == 0 and web.shortest_gap() >= 0.3
    assert crawler.json("-rehook", "-dry_run") == SOUND
