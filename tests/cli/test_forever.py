"""`-forever`: the whole service in one process."""

import signal
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import httpx
import pytest

from crawler.policy.timing.wakeup import HOUR, Wakeup
from tests.support.cluster import wait_until
from tests.support.harness import Crawler
from tests.support.inboxes import received, receiver
from tests.support.mariadb import MariaDB, program
from tests.support.servers import hub, page

SITE = '[[site]]\nurl = "{}"\nrobot_delay = 0\nevery = 0.00002\n'
START, SECOND = datetime(2030, 1, 1), timedelta(seconds=1)


def read_until(stream, words):
    assert any(words.encode() in line for line in iter(stream.readline, b"")), words


def serving(crawler, *options):
    process = crawler.start("-update", "-forever", "-serve", "127.0.0.1:0", *options)
    url = process.stdout.readline().decode().split(" at ")[1].split(",")[0]
    return process, lambda word: httpx.get(f"{url}api/search?q={word}", trust_env=False).text


@pytest.mark.slow
def test_one_process_applies_updates_serves_and_stops(crawler, serve, tmp_path):
    one, slow, sites = serve({"/": page("first")}), serve(hub(5)), tmp_path / "sites.toml"
    inbox, place = receiver(serve)
    crawler.configure(f'[[notify]]\nurl = "json://{place}"\n')
    sites.write_text(SITE.format(one.url()))
    process, search = serving(crawler, "-apply", sites)
    wait_until(lambda: one.url() in search("first"))

    sites.write_text("[[site")
    read_until(process.stderr, "the sites file failed")
    one["/"] = page("edited")
    wait_until(lambda: one.url() in search("edited"))
    assert str(received(inbox)).count("webbase: the sites file failed") == 1

    # A crawl that will take many minutes gives way to the next edit of the file.
    sites.write_text(f'[[site]]\nurl = "{slow.url()}"\ndepth = -1\n')
    read_until(process.stderr, "the sites file works again")
    slow.wait_for(1)
    two = serve({"/": page("second")})
    sites.write_text(SITE.format(two.url()))
    two.wait_for(2)
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 143 and b"Traceback" not in process.stderr.read()
    assert crawler.sql("SELECT id FROM runs WHERE outcome IN ('running', 'failed')") == []


@pytest.mark.slow
def test_it_outlives_a_failed_run_and_a_restart_of_the_database(shell, serve):
    site = serve({"/": page("first")})
    with MariaDB() as server:
        crawler = Crawler(shell, server.socket)
        with crawler.library() as library:
            library.create()
            process, search = serving(crawler, "-every", 0.00002)
            read_until(process.stderr, "the update failed")
            library.add(site.url(), robot_delay=0)
        read_until(process.stderr, "the update works again")
        wait_until(lambda: site.url() in search("first"))
        server.stop()
        site["/"] = page("edited")
        server.start()
        wait_until(lambda: site.url() in search("edited"))
        process.kill()


def test_what_cannot_go_on_forever_is_wrong_usage(crawler):
    for words, cause in (
        ("-forever", "goes with -update"),
        ("-update -forever -noheuristics", "cannot be combined"),
        ("-update -forever -status", "cannot be combined"),
        ("-update -forever -remove_others", "goes with -apply"),
        ("-update -forever -apply missing.toml", "missing.toml"),
    ):
        assert cause in crawler.run(*words.split(), code=2).stderr


def test_a_signal_that_lands_in_a_finalizer_still_stops_the_command(shell):
    script = """
import signal, sys, time
from crawler.cli.console import Console
class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
def command():
    Garbage()
    for _ in range(200):
        time.sleep(0.1)
sys.exit(Console("crawler").guard(command))
"""
    assert "stopped" in shell.run(sys.executable, "-c", script, code=143).stderr


def after_a_run(requests, **how):
    wakeup = Wakeup(**how)
    assert wakeup.is_time(START, None, None)
    wakeup.begin(START)
    wakeup.end(START, requests)
    return wakeup


def test_it_sleeps_until_something_is_due_or_an_hour_is_over():
    wakeup, due = after_a_run(1), START + 600 * SECOND
    assert not wakeup.is_time(due - SECOND, due, due) and wakeup.is_time(due, due, due)
    assert wakeup.is_time(START + HOUR, None, None)
    spent = after_a_run(5, budget=5)
    assert not spent.is_time(due, due, due) and spent.is_time(START + HOUR, due, due)


def test_what_no_run_can_take_is_tried_ever_more_rarely():
    wakeup, runs = after_a_run(0), 0
    for now in (START + n * SECOND for n in range(3600)):
        if wakeup.is_time(now, START, None):
            wakeup.begin(now)
            wakeup.end(now, 0)
            runs += 1
    assert 5 < runs < 10


def test_a_long_run_gives_way_to_what_has_fallen_due():
    wakeup, minute = after_a_run(1), 60 * SECOND
    assert not wakeup.interrupts(START + minute, lambda _: True)
    assert wakeup.interrupts(START + 6 * minute, lambda _: True)
    assert not wakeup.interrupts(START + 6 * minute, lambda _: False)


def test_systemd_accepts_the_unit(tmp_path):
    unit = (Path(__file__).parents[2] / "webbase.service").read_text()
    installed = unit.replace("/opt/webbase/.venv/bin", str(Path(sys.executable).parent))
    (tmp_path / "webbase.service").write_text(installed)
    verify = [program("systemd-analyze", "install systemd"), "verify", tmp_path / "webbase.service"]
    result = subprocess.run(verify, capture_output=True, text=True)
    assert result.returncode == 0 and "webbase.service" not in result.stderr, result.stderr
