"""What an unattended crawler must get through by itself."""

import contextlib
import os
import shutil
import signal
import sqlite3
import time

import pytest

from tests.support.harness import Crawler
from tests.support.mariadb import MariaDB, connect
from tests.support.servers import Reply, hub, page

ALL = ["-robot_delay", 0, "-depth", -1]


def slow(pages, pause=0.1):
    return {path: Reply(body, pause=pause) for path, body in pages.items()}


def finish(process):
    _, errors = process.communicate(timeout=50)
    assert process.returncode == 0, errors


def test_a_restart_and_small_packets_cost_no_other_page(shell, serve):
    site = serve(slow(hub(40)))
    site["/p7"] = page(" ".join(os.urandom(8).hex() for _ in range(200_000)))
    with MariaDB("--max-allowed-packet=1M") as server:
        crawler = Crawler(shell, server.socket)
        crawler.run("-create")
        process = crawler.start(*ALL, "-connections", 1, site.url())
        site.wait_for(12)
        server.stop()
        server.start()
        finish(process)
        assert crawler.indexed() == site.urls(*site.pages) - site.urls("/p7")
        assert crawler.row(site.url("/p7"))["reason"] == "too_big_for_database"
        assert site.asked() == sorted(site.pages)


def test_dropped_connections_are_made_again(shell, serve, scratch_mariadb):
    crawler, site = Crawler(shell, scratch_mariadb.socket), serve(slow(hub(25)))
    crawler.run("-create")
    process = crawler.start(*ALL, "-connections", 1, site.url())
    site.wait_for(8)
    with connect(scratch_mariadb.socket) as connection, connection.cursor() as cursor:
        cursor.execute(
            "SELECT id FROM information_schema.processlist WHERE db = %s", [crawler.base]
        )
        for (thread,) in cursor.fetchall():
            cursor.execute(f"KILL {thread}")
    finish(process)
    assert len(crawler.indexed()) == 26


def test_a_lock_that_is_held_for_long_is_waited_for(crawler, serve):
    site = serve(slow(hub(10)))
    process = crawler.start(*ALL, "-connections", 1, site.url())
    site.wait_for(4)
    if crawler.socket:
        connection, statements = connect(crawler.socket, crawler.base), ["BEGIN"]
    else:
        path = crawler.dir / "webbase.sqlite3"
        connection, statements = sqlite3.connect(path, isolation_level=None), ["BEGIN IMMEDIATE"]
    with contextlib.closing(connection):
        for statement in (*statements, "UPDATE meta SET id = id"):
            connection.cursor().execute(statement)
        time.sleep(3.5)
    finish(process)
    assert len(crawler.indexed()) == 11


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_what_came_and_removes_nothing(crawler, serve, number):
    site = serve(hub(4))
    crawler.crawl(site.url(), "-connections", 1)
    site["/p0"], site["/p2"] = page("rewritten"), Reply("never", pause=40)
    del site["/p1"]
    site.log.clear()
    process = crawler.start("-update", "-noheuristics")
    while "/p2" not in [request.path for request in site.log]:
        time.sleep(0.01)
    process.send_signal(number)
    process.communicate(timeout=10)
    assert process.returncode == 128 + number
    assert b"rewritten" in crawler.run("-cat", site.url("/p0")).stdout
    assert crawler.row(site.url("/p1"))["in_index"] == 1
    assert crawler.sql("SELECT outcome FROM runs ORDER BY id")[-1] == {"outcome": "interrupted"}
    site["/p2"] = page("word2")
    site.log.clear()
    assert crawler.json()["removed"] == 1
    assert site.asked() == ["/p2", "/p3"]


def test_a_cache_that_cannot_be_written_is_exit_1_and_loses_nothing(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url())
    site["/p0"] = page("rewritten " + os.urandom(3_000_000).hex())
    # Files may grow to 2 MB, which is a full disk as far as this page is concerned.
    limited = ["sh", "-c", 'ulimit -f 4000; exec "$@"', "sh", *crawler.command]
    result = crawler.shell.run(*limited, "-update", "-noheuristics", code=1)
    assert "cache" in result.stderr and len(result.stderr.splitlines()) == 1
    assert crawler.search("word0") == site.urls("/p0")
    site["/p0"] = page("rewritten")
    crawler.update()
    assert crawler.search("rewritten") == site.urls("/p0")


def test_a_damaged_index_is_exit_1_until_rehook_makes_it_anew(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url())
    for path in (crawler.dir / "index").glob("*/*"):
        path.write_bytes(b"rot")
    site["/p0"] = page("rewritten")
    assert "-rehook" in crawler.run("-update", "-noheuristics", code=1).stderr
    assert "-rehook" in crawler.run("-search", "leaf", code=1).stderr
    assert crawler.json("-rehook", "-dry_run", code=3)["missing"] == 3
    crawler.run("-rehook")
    assert crawler.search("rewritten") == site.urls("/p0")


def test_rehook_follows_a_database_restored_from_a_backup(shell, serve):
    crawler, site = Crawler(shell, None), serve(hub(2))
    crawler.crawl(site.url())
    shutil.copy(crawler.dir / "webbase.sqlite3", shell.cwd / "backup")
    site["/p0"], site["/fresh"] = page("rewritten", "fresh"), page("newcomer")
    del site["/p1"]
    crawler.refresh()
    shutil.copy(shell.cwd / "backup", crawler.dir / "webbase.sqlite3")
    assert crawler.json("-rehook") == {"missing": 1, "stale": 1, "extra": 1, "damaged_cache": 2}
    assert crawler.search("word0 OR word1 OR newcomer") == site.urls("/p0", "/p1")
    crawler.update()
    assert crawler.indexed() == site.urls("/", "/p0", "/fresh")


def test_a_moved_directory_is_refused_until_it_is_adopted(shell, serve, scratch_mariadb):
    crawler, site = Crawler(shell, scratch_mariadb.socket), serve(hub(1))
    crawler.run("-create")
    crawler.crawl(site.url())
    remembered = ["crawler", *crawler.command[3:]]
    crawler.dir.rename(shell.home / "moved")
    assert "-create -dir" in shell.run(*remembered, "-update", code=1).stderr
    for folder in ("moved", "empty"):
        shell.run(*remembered, "-create", "-dir", shell.home / folder)
        assert site.url("/p0").encode() in shell.run(*remembered, "-search", "word0").stdout
    other = Crawler(shell, scratch_mariadb.socket)
    other.command[2] = shell.home / "moved"
    assert "another base" in other.run("-create", code=1).stderr


def test_a_refresh_gets_its_turn_from_a_run_that_has_the_server(crawler, serve):
    site = serve(hub(200))
    process = crawler.start("-robot_delay", 0.5, "-depth", -1, site.url())
    site.wait_for(5)
    site["/p0"] = page("corrected")
    crawler.run("-refresh", site.url("/p0"))
    assert crawler.search("corrected") == site.urls("/p0")
    site.wait_for(len(site.log) + 2)
    assert process.poll() is None
