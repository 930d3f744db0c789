"""A process that holds a lock may be busy, frozen or dead."""

import contextlib
import signal
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clocks import at, shorten
from tests.support.harness import Crawler
from tests.support.processes import freeze
from tests.support.servers import Reply, hub, page
from webbase import WebbaseError
from webbase.db import database, file_locks
from webbase.db.base_location import locate
from webbase.errors import FrozenRun

FROZEN_SECONDS = 6
HOLD = """
import sys, threading, pathlib, webbase.db.file_locks
with webbase.db.file_locks.Lock(pathlib.Path(sys.argv[1])):
    print(flush=True)
    threading.Event().wait()
"""


def hold(shell, path, env=None):
    holder = shell.start(sys.executable, "-c", HOLD, path, env=env)
    assert holder.stdout.readline()
    return holder


def take(path):
    with file_locks.Lock(path):
        return "taken"


@pytest.mark.parametrize("offset", ["-365d", "+365d"])
def test_a_busy_holder_is_waited_for_whatever_its_clock_says(shell, tmp_path, monkeypatch, offset):
    monkeypatch.setattr(file_locks, "FROZEN_SECONDS", 4)
    holder = hold(shell, tmp_path / "lock", at(offset))
    with ThreadPoolExecutor() as background:
        waiter = background.submit(take, tmp_path / "lock")
        time.sleep(6)
        seemed_frozen, had_ended = file_locks.is_frozen(tmp_path / "lock"), waiter.done()
        holder.kill()
    assert not seemed_frozen and not had_ended
    assert waiter.result() == "taken"


def test_a_frozen_holder_is_named_and_counts_again_once_it_wakes(shell, tmp_path, monkeypatch):
    monkeypatch.setattr(file_locks, "FROZEN_SECONDS", 2)
    holder = hold(shell, tmp_path / "lock", at("+365d"))
    freeze(holder)
    with pytest.raises(FrozenRun, match=f"kill -CONT {holder.pid}"):
        take(tmp_path / "lock")
    assert file_locks.is_frozen(tmp_path / "lock")
    holder.send_signal(signal.SIGCONT)
    assert any(not file_locks.is_frozen(tmp_path / "lock") or time.sleep(0.1) for _ in range(200))


def test_even_the_wait_for_a_busy_holder_has_a_bound(shell, tmp_path, monkeypatch):
    monkeypatch.setattr(file_locks, "BUSY_HOURS", 0)
    holder = hold(shell, tmp_path / "lock")
    with pytest.raises(WebbaseError, match=f"process {holder.pid} .* still holds"):
        take(tmp_path / "lock")


def test_another_programs_lock_on_sqlite_ends_the_wait(shell, monkeypatch):
    crawler = Crawler(shell, None, fork=True)
    crawler.run("-create")
    monkeypatch.setattr(database, "LOCK_SECONDS", 1)
    file = crawler.dir / "webbase.sqlite3"
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        with pytest.raises(WebbaseError, match=r"locked by another program.*gave up after 1 s"):
            database.Database(locate(f"sqlite:///{file}")).write(lambda _: None)


def test_work_that_cannot_be_taken_from_a_frozen_run_is_exit_3(shell, serve, tmp_path):
    """The base's lock and the index's are tried side by side."""
    shorten(shell, {"webbase.db.file_locks.FROZEN_SECONDS": FROZEN_SECONDS})
    site, waiting = serve(hub(1)), []
    for name, lock in {"a": "webbase.sqlite3-runs/writer", "b": "locks/index-*"}.items():
        command = ["crawler", "-dir", tmp_path / name]
        shell.run(*command, "-robot_delay", 0, site.url(), fork=True)
        (path,) = (tmp_path / name).glob(lock)
        holder = hold(shell, path)
        freeze(holder)
        site["/"] = page(name)
        run = shell.start(*command, "-update", "-noheuristics", "-quiet", env=at("+30d"))
        waiting.append((holder, run))
    for holder, run in waiting:
        (line,) = run.communicate(timeout=150)[1].decode().splitlines()
        assert run.returncode == 3, line
        assert f"frozen for {FROZEN_SECONDS} s" in line and f"kill -KILL {holder.pid}" in line


def test_a_frozen_run_loses_its_servers_or_is_reported(crawler, serve):
    limits = ("webbase.db.file_locks.FROZEN_SECONDS", "webbase.db.database.IDLE_SECONDS")
    shorten(crawler.shell, dict.fromkeys(limits, FROZEN_SECONDS))
    site = serve({path: Reply(body, pause=0.2) for path, body in hub(15).items()})
    frozen = crawler.start("-depth", -1, "-robot_delay", 0, "-connections", 1, site.url())
    site.wait_for(5)
    freeze(frozen)
    time.sleep(FROZEN_SECONDS + 2)
    command = [*crawler.command, "-update", "-quiet"]
    later = crawler.shell.run(*command, env=at("+1d"), code=(0, 3), seconds=150)
    assert "frozen" in later.stderr if later.returncode else len(crawler.indexed()) == 16
    frozen.send_signal(signal.SIGCONT)
    _, errors = frozen.communicate(timeout=150)
    assert frozen.returncode == 0, errors
    crawler.update()
    assert len(crawler.indexed()) == 16
    assert len(crawler.sql("SELECT url FROM changes WHERE kind = 'added'")) == 16
