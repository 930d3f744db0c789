"""A MySQL that stops answering, as against one that is only slow."""

import contextlib
import http.client
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from tests.support.harness import Crawler
from tests.support.mariadb import MariaDB, Relay, connect
from tests.support.processes import freeze
from tests.support.servers import Reply, hub
from webbase import WebbaseError
from webbase.db import database as db
from webbase.db import file_locks, schema
from webbase.db.base_location import locate
from webbase.db.mysql import watched_connection


@pytest.fixture
def crawler(shell, scratch_mariadb):
    crawler = Crawler(shell, scratch_mariadb.socket, fork=True)
    crawler.run("-create")
    return crawler


@pytest.fixture
def relay(crawler):
    with contextlib.closing(Relay(crawler.socket)) as relay:
        relay.command = ["crawler", "-dir", crawler.dir, "-host", "127.0.0.1", "-port", relay.port]
        relay.command += ["-user", "root", "-base", crawler.base]
        yield relay


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(watched_connection, "QUIET_SECONDS", 0.3)


@pytest.fixture
def relayed(crawler, relay, impatient):
    address = locate(f"mysql://root@127.0.0.1:{relay.port}/{crawler.base}")
    with contextlib.closing(db.Database(address)) as database:
        yield database


def value(tx, sql):
    return tx.value(sa.text(sql))


def test_a_long_query_is_waited_for(relayed):
    assert relayed.read(value, "SELECT SLEEP(2)") == 0


def test_even_a_query_at_work_has_a_bound(relayed, monkeypatch):
    monkeypatch.setattr(file_locks, "BUSY_HOURS", 0)
    monkeypatch.setattr(db, "OUTAGE_SECONDS", 0)
    with pytest.raises(WebbaseError, match="no answer came in"):
        relayed.read(value, "SELECT SLEEP(20)")


def test_a_write_that_falls_silent_gives_up_its_lock_and_is_made_once(crawler, relay, relayed):
    sessions = []

    def count(tx):
        sessions.append(value(tx, "SELECT CONNECTION_ID()"))
        tx.run(schema.meta.update().values(generation=schema.meta.c.generation + 1))
        if len(sessions) == 1:
            relay.forget()

    (before,) = crawler.sql("SELECT generation FROM meta")
    relayed.write(count)
    assert len(set(sessions)) == 2
    assert crawler.sql("SELECT generation - 1 AS generation FROM meta") == [before]


def test_a_lock_that_is_never_freed_ends_the_wait(crawler, relayed, monkeypatch):
    monkeypatch.setattr(db, "LOCK_SECONDS", 1)
    with connect(crawler.socket, crawler.base) as holder:
        holder.begin()
        holder.query("SELECT * FROM meta FOR UPDATE")
        with pytest.raises(WebbaseError, match=r"Lock wait timeout.*gave up after 1 s"):
            relayed.write(value, "SELECT 1")


def test_an_upgrade_waits_for_a_reader_of_its_tables(crawler, impatient):
    with connect(crawler.socket, crawler.base) as reader, ThreadPoolExecutor() as background:
        reader.begin()
        reader.query("SELECT * FROM pages")
        with crawler.library() as library:
            upgrade = background.submit(library.create)
            waiting = "SELECT 1 FROM information_schema.processlist WHERE state LIKE '%metadata%'"
            while not (upgrade.done() or crawler.sql(f"{waiting} AND time > 2")):
                time.sleep(0.1)
            assert not upgrade.done()
            reader.rollback()
            upgrade.result()


def test_a_database_that_falls_silent_does_not_hang_the_command(shell, impatient, monkeypatch):
    with MariaDB(tcp=True) as server:
        command = ["crawler", "-dir", shell.home / "d", "-db", server.url("t")]
        shell.run(*command, "-create", fork=True)
        in_use = db.Database(locate(f"{server.url('t')}?connect_timeout=2"))
        in_use.read(value, "SELECT 1")
        monkeypatch.setattr(db, "OUTAGE_SECONDS", 1)
        freeze(server.process)
        try:
            status = shell.start(*command, "-status")
            with pytest.raises(WebbaseError, match="timed out"):
                in_use.read(value, "SELECT 1")
            _, errors = status.communicate(timeout=150)
        finally:
            server.process.send_signal(signal.SIGCONT)
    assert status.returncode == 1
    assert b"timed out" in errors and len(errors.splitlines()) == 1


def test_a_silent_connection_does_not_block_later_runs(crawler, serve, relay):
    site = serve({path: Reply(body, pause=0.1) for path, body in hub(150).items()})
    options = ["-depth", -1, "-robot_delay", 0, "-connections", 1, site.url()]
    first = crawler.shell.start(*relay.command, *options)
    site.wait_for(90)
    relay.forget()
    _, errors = first.communicate(timeout=150)
    assert first.returncode == 0, errors
    crawler.update()
    assert len(crawler.indexed()) == 151


def test_serve_recovers_from_a_silent_database_connection(crawler, serve, relay):
    crawler.crawl(serve(hub(1)).url())
    server = crawler.shell.start(*relay.command, "-serve", "127.0.0.1:0")
    port = int(server.stdout.readline().split(b"127.0.0.1:")[1].split(b"/")[0])

    def status():
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 20)) as client:
            client.request("GET", "/api/search?q=leaf")
            return client.getresponse().status

    assert status() == 200
    relay.forget()
    assert any(status() == 200 or time.sleep(1) for _ in range(8))
