"""`-cluster`, on real Dask processes and MariaDB."""

import copy
import shutil
import signal
import time
from contextlib import closing

import pytest

from tests.support.apps import app
from tests.support.clocks import shorten
from tests.support.cluster import (
    Cluster,
    Tap,
    contents,
    finish,
    need_dask,
    new_base,
    wait_until,
    web_of,
)
from tests.support.gate import PASSWORD, Gate
from tests.support.harness import Crawler, Shell
from tests.support.processes import freeze
from tests.support.s3 import free_ports
from tests.support.servers import Reply, page

pytestmark = pytest.mark.xdist_group("cluster")

DELAY = 0.4
LEEWAY = 0.1
"""The sites note a request when their thread gets its turn, which is late on a busy machine."""
LEASE_SECONDS = 10
NARROW = ("-max_connections", 1)


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    need_dask()
    shell = Shell(tmp_path_factory.mktemp("cluster"))
    yield shell
    shell.close()


@pytest.fixture(scope="module")
def running(shell):
    return Cluster(shell, 3)


@pytest.fixture
def cluster(running):
    running.workers = [worker for worker in running.workers if worker.poll() is None]
    running.grow(3 - len(running.workers))
    return running


@pytest.fixture(scope="module")
def sites():
    with web_of(6, 6, pause=0.3) as web:
        yield web


@pytest.fixture(scope="module")
def expected(shell, scratch_mariadb, sites):
    """What a single process makes of the sites."""
    alone = new_base(shell, scratch_mariadb)
    sites.register(alone, "-robot_delay", 0)
    alone.update()
    assert alone.indexed() == sites.urls
    return contents(alone)


@pytest.fixture
def web(sites, expected):
    sites.forget()
    return sites


@pytest.fixture
def crawler(shell, scratch_mariadb, web):
    crawler = new_base(shell, scratch_mariadb)
    web.register(crawler, "-robot_delay", DELAY)
    return crawler


def holders(crawler):
    """The live ones. A crawl that is stopped just as it takes a lease leaves that lease void."""
    is_alive = "NOT IS_FREE_LOCK(CONCAT('webbase-', holder))"
    return {row["holder"] for row in crawler.sql(f"SELECT holder FROM servers WHERE {is_alive}")}


def start_on_three(crawler, address, *options):
    """Returns once each of three workers has a server."""
    process = crawler.start("-update", "-json", "-cluster", address, *NARROW, *options)
    wait_until(lambda: len(holders(crawler)) == 3 or process.poll() is not None)
    assert process.poll() is None, process.stderr.read()
    return process


def test_three_workers_end_as_one_process_does_politely_and_with_no_repeat(crawler, web, expected):
    summary, messages = finish(start_on_three(crawler, "local:3"))
    assert messages == ""
    assert summary["requests"] == summary["loaded"] == summary["added"] == len(web.urls)
    assert contents(crawler) == expected
    assert web.repeats() == 0
    assert web.shortest_gap() >= DELAY - LEEWAY
    assert crawler.sql("SELECT outcome FROM runs") == [{"outcome": "done"}]


def test_others_take_over_from_a_killed_worker(crawler, cluster, web, expected):
    process = start_on_three(crawler, cluster.address)
    web.wait_for(12)
    cluster.workers[0].kill()
    _, messages = finish(process)
    assert "was lost" in messages
    assert contents(crawler) == expected
    assert web.repeats() <= 3
    assert web.shortest_gap() >= DELAY - LEEWAY


def test_workers_frozen_past_their_lease_do_no_harm_if_they_wake_or_not(
    scratch_mariadb, web, expected, tmp_path, request
):
    shell = Shell(tmp_path)
    request.addfinalizer(shell.close)
    shorten(shell, {"webbase.db.database.IDLE_SECONDS": LEASE_SECONDS})
    crawler, cluster = new_base(shell, scratch_mariadb), Cluster(shell, 3)
    web.register(crawler, "-robot_delay", DELAY)
    process = start_on_three(crawler, cluster.address)
    waking, staying = cluster.workers[:2]
    try:
        for worker in (waking, staying):
            freeze(worker)
        time.sleep(LEASE_SECONDS - 2)
        so_far = web.requests().total()
        assert so_far < len(web.urls) and process.poll() is None
        web.wait_for(so_far + 2)
        waking.send_signal(signal.SIGCONT)
        _, messages = finish(process)
    finally:
        for worker in (waking, staying):
            worker.send_signal(signal.SIGCONT)
    assert "was lost" in messages
    assert contents(crawler) == expected
    assert crawler.json("-rehook", "-dry_run") == dict.fromkeys(
        ("missing", "stale", "extra", "damaged_cache"), 0
    )
    assert web.repeats() <= 6
    assert web.shortest_gap() >= DELAY - LEEWAY


def test_workers_stop_with_their_client_however_it_ends(crawler, cluster, web, expected):
    for number, code in ((signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)):
        process = start_on_three(crawler, cluster.address)
        process.send_signal(number)
        finish(process, code)
        wait_until(lambda: not holders(crawler))
        so_far = web.requests().total()
        time.sleep(2 * DELAY)
        assert web.requests().total() == so_far < len(web.urls)
    crawler.json("-cluster", cluster.address, "-robot_delay", 0)
    assert contents(crawler) == expected
    outcomes = [row["outcome"] for row in crawler.sql("SELECT outcome FROM runs ORDER BY id")]
    assert outcomes == ["interrupted", "killed", "done"]


def test_a_local_cluster_listens_on_loopback_and_dies_with_its_client(crawler):
    import psutil

    process = crawler.start("-update", "-cluster", "local:1")
    wait_until(lambda: holders(crawler))
    family = psutil.Process(process.pid).children(recursive=True)
    sockets = [each for child in family for each in child.net_connections()]
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"] * 2
    process.kill()

    def is_gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_until(lambda: all(map(is_gone, family)))


def test_budget_and_max_time_hold_for_the_whole_cluster(crawler, cluster, web):
    assert crawler.update("-cluster", cluster.address, "-budget", 8)["requests"] == 8
    assert web.requests().total() == 8
    done = crawler.run("-update", "-cluster", cluster.address, "-robot_delay", 600, "-max_time", 2)
    assert b"stopped by -max_time" in done.stdout
    assert web.requests().total() == 8


def test_a_rebuild_reports_what_workers_found_and_logged(shell, scratch_mariadb, cluster, serve):
    crawler = new_base(shell, scratch_mariadb)
    good, bad = serve({"/": "<p>leaf"}), serve({"/": Reply(status=404)})
    crawler.run("-set", "-depth", 5, "-robot_delay", 0, good.url(), bad.url())
    done = crawler.run("-rebuild", "-cluster", cluster.address, "-verbose_crawl", code=3)
    assert f"{bad.url()} could not be loaded" in done.stderr
    assert f"{good.url()} is loaded" in done.stderr
    assert crawler.indexed() == {good.url()}


def test_a_cache_that_workers_cannot_see_is_refused(crawler, cluster, shell, web):
    elsewhere = copy.copy(shell)
    elsewhere.cwd = shell.home
    # The same path leads the workers to a copy of the directory, with the right id in it.
    shutil.copytree(crawler.dir, shell.cwd / crawler.base)
    command = ["crawler", "-dir", f"/proc/self/cwd/{crawler.base}", *crawler.command[3:]]
    done = elsewhere.run(*command, "-update", "-cluster", cluster.address, code=1)
    assert "does not share the cache" in done.stderr and "s3://" in done.stderr
    assert not web.requests() and not crawler.sql("SELECT * FROM runs")


def test_what_cannot_work_is_refused_before_a_run_opens(crawler, shell, web):
    def refusal(*options, code, crawler=crawler):
        (line,) = crawler.run("-update", "-cluster", *options, code=code).stderr.splitlines()
        return line

    embedded = Crawler(shell, None)
    embedded.run("-set", web.sites[0].url())
    assert "needs a MySQL base" in refusal("local:2", code=2, crawler=embedded)
    assert "local:N" in refusal("local:0", code=2)
    assert "-sleepy" in refusal("local:2", "-sleepy", code=2)
    nobody = f"tcp://127.0.0.1:{free_ports(1)[0]}"
    assert f"cannot reach the Dask scheduler at {nobody}" in refusal(nobody, code=1)
    assert not web.requests() and not crawler.sql("SELECT * FROM runs")


def test_losing_the_scheduler_is_exit_1_in_our_own_words(crawler, shell, tmp_path):
    own = copy.copy(shell)
    own.home = tmp_path
    doomed = Cluster(own, 1)
    process = crawler.start("-update", "-json", "-cluster", doomed.address, "-robot_delay", 60)
    wait_until(lambda: holders(crawler))
    doomed.scheduler.kill()
    _, messages = finish(process, code=1)
    assert "lost the Dask scheduler" in messages and "distributed" not in messages


def test_no_secret_of_the_config_file_crosses_the_network_in_clear(
    shell, scratch_mariadb, cluster, serve, tmp_path
):
    site, crawler = serve({"/": page("home")}), new_base(shell, scratch_mariadb)
    config = tmp_path / "config.toml"
    config.write_text(f'[hosts."{site.host}"]\ntoken = "sesame-77"')
    with closing(Tap(int(cluster.address.rpartition(":")[2]))) as tap:
        crawler.crawl(site.url(), "-config", config, "-cluster", f"tcp://127.0.0.1:{tap.port}")
    assert site.visits()[0].headers["authorization"] == "Bearer sesame-77"
    assert b"crawler.cluster.worker_task" in tap.heard
    assert b"pymysql" not in tap.heard, "the database's URL holds its password"
    assert b"sesame-77" not in tap.heard


def test_a_worker_logs_in_with_a_password_that_was_sealed(
    shell, scratch_mariadb, cluster, serve, tmp_path
):
    gate, crawler = Gate(serve({}), 2), new_base(shell, scratch_mariadb)
    config = tmp_path / "config.toml"
    config.write_text(gate.config())
    with closing(Tap(int(cluster.address.rpartition(":")[2]))) as tap:
        crawler.crawl(gate.site.url(), "-config", config, "-cluster", f"tcp://127.0.0.1:{tap.port}")
    assert len(crawler.indexed()) == 3
    assert PASSWORD.encode() not in tap.heard


def test_workers_render_pages(shell, scratch_mariadb, cluster, serve):
    site, crawler = serve(app("#")), new_base(shell, scratch_mariadb)
    summary = crawler.crawl(site.url(), "-render", "auto", "-cluster", cluster.address)
    assert summary["rendered"] == 3
    assert crawler.indexed() == site.urls("/", "/#/a", "/#/b")
