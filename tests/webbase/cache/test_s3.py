"""The cache in a real S3 store."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler import Crawler as Library
from tests.support.clocks import shorten
from tests.support.cluster import Cluster, finish, new_base, web_of
from tests.support.harness import Crawler
from tests.support.processes import freeze
from tests.support.s3 import S3Server
from tests.support.servers import hub, page
from webbase import UsageError, WebbaseError
from webbase.cache import check_store, file_name, open_cache, s3

pytestmark = pytest.mark.xdist_group("s3")

SOUND = dict.fromkeys(("missing", "stale", "extra", "damaged_cache"), 0)


@pytest.fixture(scope="module")
def server():
    with S3Server() as server:
        yield server


@pytest.fixture
def store(server, shell, monkeypatch):
    server.lend_to(shell)
    server.configure(monkeypatch)
    if server.process is None:
        server.start()
    return server


@pytest.fixture
def url(store):
    return store.new_url()


@pytest.fixture
def crawler(shell, url):
    crawler = Crawler(shell, None)
    crawler.run("-create", "-cache", url)
    return crawler


def named_files(crawler):
    return {row["cache_file"] for row in crawler.sql("SELECT cache_file FROM pages")} - {None}


def test_bodies_live_in_the_store_until_replaced_or_taken_down(crawler, store, url, serve):
    site = serve(hub(3))
    crawler.crawl(site.url())
    assert store.files(url) == named_files(crawler) and len(store.files(url)) == 4
    assert not list((crawler.dir / "cache").iterdir())
    site["/p0"] = page("altered")
    summary = crawler.refresh()
    assert (summary["loaded"], summary["not_modified"]) == (1, 3)
    assert crawler.run("-cat", site.url("/p0")).stdout == page("altered").encode()
    crawler.run("-takedown", site.url("/p1"))
    assert store.files(url) == named_files(crawler) and len(store.files(url)) == 3


def test_rehook_has_lost_and_damaged_objects_fetched_again(crawler, store, url, serve):
    site = serve(hub(3))
    crawler.crawl(site.url())
    lost, damaged = (crawler.row(site.url(path))["cache_file"] for path in ("/p0", "/p1"))
    store.client.delete_object(**store.at(url, lost))
    store.client.put_object(**store.at(url, damaged), Body=b"rubbish")
    site.asked()
    assert crawler.json("-rehook") == SOUND | {"damaged_cache": 2}
    crawler.update()
    assert site.asked() == ["/p0", "/p1"]
    assert crawler.json("-rehook", "-dry_run") == SOUND


def test_prune_deletes_old_strays_and_nothing_else(store, url, serve, tmp_path, monkeypatch):
    from crawler.admin import prune

    stray, foreign = file_name("http://h.test/", b"x"), "cache/notes.txt"
    with Library(dir=tmp_path / "data") as library:
        library.create(cache=url)
        library.add(serve(hub(0)).url())
        library.update()
        used = store.files(url)
        for name in (stray, foreign):
            store.client.put_object(**store.at(url, name), Body=b"x")
        assert prune(library._workspace.session(), 365)["cache_files"] == 0
        later = time.time() + 2 * 86400
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: later)
            assert prune(library._workspace.session(), 365)["cache_files"] == 1
    assert store.files(url) == used | {foreign} and len(used) == 1


def test_a_second_base_is_refused_a_prefix_that_is_in_use(crawler, store, url, serve, tmp_path):
    site = serve(hub(1))
    crawler.crawl(site.url())
    crawler.run("-create", "-cache", url)
    with Library(dir=tmp_path / "other") as other:
        with pytest.raises(WebbaseError, match="belongs to another base"):
            other.create(cache=url)
        assert other._workspace.base.cache_url is None
        other.create(cache=store.new_url())
        other.add(site.url())
        assert other.update().loaded == 1
    assert store.files(url) == named_files(crawler)


@pytest.mark.parametrize(
    "wrong", ["/folder", "http://h/b", "s3://", "s3://key:hidden@pages/x", "s3://pages/a/../b"]
)
def test_a_url_that_names_no_bucket_is_wrong_usage(store, wrong):
    with pytest.raises(UsageError, match="s3://bucket/prefix") as caught:
        check_store(wrong)
    assert "hidden" not in str(caught.value)


def test_a_refused_login_makes_no_base(store, shell, url):
    crawler = Crawler(shell, None)
    done = crawler.run("-create", "-cache", url, env={"AWS_SECRET_ACCESS_KEY": "hidden"}, code=1)
    assert url in done.stderr and "hidden" not in done.stderr
    assert not crawler.dir.exists()


def test_a_missing_bucket_is_not_a_missing_file(store, url, tmp_path):
    name = file_name("http://h.test/", b"x")
    assert not open_cache(tmp_path, url).holds(name)
    for look in ("holds", "load"):
        with pytest.raises(WebbaseError, match="NoSuchBucket"):
            getattr(open_cache(tmp_path, "s3://absent/x"), look)(name)


def test_a_cluster_needs_no_data_directory_and_waits_out_an_outage(
    store, url, shell, scratch_mariadb
):
    shorten(shell, {"webbase.cache.s3.READ_SECONDS": 2})
    crawler, cluster = new_base(shell, scratch_mariadb, "-cache", url), Cluster(shell, 3)
    # Under this path the workers, in another working folder, find nothing.
    crawler.command[2], shell.cwd = f"/proc/self/cwd/{crawler.base}", shell.home
    with web_of(6, 8) as web:
        web.register(crawler, "-robot_delay", 0.4)
        process = crawler.start("-update", "-json", "-cluster", cluster.address)
        web.wait_for(15)
        freeze(store.process)
        time.sleep(3)  # longer than one request to the store may take
        store.process.send_signal(signal.SIGCONT)
        assert process.poll() is None
        finish(process)
        assert crawler.indexed() == web.urls
        assert web.repeats() == 0 and web.shortest_gap() >= 0.3
    assert store.files(url) == named_files(crawler)
    assert crawler.json("-rehook", "-dry_run") == SOUND


def test_neither_a_crash_nor_a_restart_is_taken_for_lost_files(crawler, store, serve, monkeypatch):
    site = serve(hub(2))
    crawler.crawl(site.url())
    before = crawler.sql("SELECT * FROM pages")
    monkeypatch.setattr(s3, "OUTAGE_SECONDS", 0.5)
    store.stop()
    with Library(dir=crawler.dir) as library:
        with pytest.raises(WebbaseError, match="cannot read the cache s3://"):
            library.rehook()
        assert crawler.sql("SELECT * FROM pages") == before
        with pytest.raises(WebbaseError, match="cannot read the cache s3://"):
            library.update(noheuristics=True)
    assert named_files(crawler) == {row["cache_file"] for row in before}
    assert crawler.indexed() == site.urls("/", "/p0", "/p1")
    monkeypatch.setattr(s3, "OUTAGE_SECONDS", 120)
    with ThreadPoolExecutor() as background, Library(dir=crawler.dir) as library:
        background.submit(store.start)
        assert library.rehook() == SOUND
