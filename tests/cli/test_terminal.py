"""The live display and the printed summary."""

import os
import pty
import re
import select
import subprocess
import time
from datetime import timedelta

import pytest
from rich.console import Console

from crawler.cli.progress_display import table
from crawler.reports.time_remaining import Forecaster, Outlook, SiteOutlook, Speed
from crawler.work.plan_and_progress import Plan
from tests.support.servers import hub, page
from webbase.records import utcnow


@pytest.fixture
def watch(crawler):
    """Starts the crawler on a terminal, and returns the screen once it matches each pattern."""
    ours, theirs = pty.openpty()

    def until(patterns, *words):
        env = crawler.shell.env | {"TERM": "xterm", "COLUMNS": "200"}
        command = list(map(str, [*crawler.command, *words]))
        process = subprocess.Popen(command, env=env, stdout=theirs, stderr=theirs)
        crawler.shell.started.append(process)
        shown, deadline = "", time.monotonic() + 50
        while not all(re.search(pattern, shown) for pattern in patterns):
            assert time.monotonic() < deadline, shown[-2000:]
            if select.select([ours], [], [], 1)[0]:
                shown += os.read(ours, 65536).decode(errors="ignore")
        return shown

    yield until
    os.close(ours)
    os.close(theirs)


def test_a_terminal_shows_each_busy_site_and_what_is_left(watch, serve):
    one, two = serve(hub(400)), serve(hub(300))
    rest = r" left, about \d+ (s|minutes)"
    patterns = [
        rf"{one.host}:{one.port} .* \d+ done, 3\d\d{rest}",
        rf"{two.host}:{two.port} .* \d+ done, 2\d\d{rest}",
        rf"in all, 2 sites +6\d\d{rest}",
    ]
    shown = watch(patterns, "-depth", -1, "-robot_delay", 0.3, one.url(), two.url())
    assert {int(done) + int(left) for done, left in re.findall(r"(\d+) done, (\d+)", shown)} >= {
        301,
        401,
    }


def test_what_is_left_is_that_of_the_chosen_sites_within_the_budget(crawler, serve):
    for count in (5, 9):
        crawler.crawl(serve(hub(count)).url(), "-every", 1)
    first = crawler.sql("SELECT min(id) AS id FROM start")[0]["id"]
    later = Plan(utcnow() + timedelta(days=2))
    with crawler.library() as library:

        def left(plan):
            return library._workspace.base.db.read(Forecaster(plan).look, 1).left

        assert (left(Plan(utcnow())), left(later)) == (0, 16)
        assert left(Plan(later.started_at, selection=frozenset([first]))) == 6
        assert left(later.with_options(budget=4)) == 3


def test_the_time_left_follows_from_the_speed_since_the_first_answer():
    speed = Speed()
    for at, count in ((0, 0), (60, 1), (61, 1)):
        speed.note(at, count)
    assert speed.seconds_for(10) is None
    for at, count in ((120, 2), (180, 3), (239, 3)):
        speed.note(at, count)
    assert speed.seconds_for(10) == 600


def test_a_site_fits_a_narrow_terminal_and_its_name_is_text():
    site = SiteOutlook("[red]" + "long." * 20, 1200, 34_000, 68_000)
    console = Console(width=100, record=True)
    console.print(table(Outlook([site], 0, site.left, site.seconds)))
    (line,) = console.export_text().splitlines()
    assert "[red]long." in line and "1,200 done, 34,000 left, about 19 hours" in line


def test_the_summary_leaves_out_zeros_and_its_json_does_not(crawler, serve):
    def printed(*words):
        return re.sub(r"[\d.]+ s\b", "T", crawler.run(*words).stdout.decode().strip())

    site = serve({"/": page("home", "a", "gone"), "/a": page("a")})
    first = printed("-depth", -1, "-robot_delay", 0, site.url())
    assert first == "3 requests in T: 2 loaded, 1 not_found; 2 added"
    assert printed("-update") == "no requests in T"
    assert {"loaded": 0, "timeout": 0, "changed": 0, "held": 0}.items() <= crawler.update().items()


def test_advice_on_depth_is_given_only_where_the_run_met_the_limit(crawler, serve):
    def printed(*words):
        return crawler.run("-robot_delay", 0, *words).stdout.decode()

    single, limited, whole = (serve(hub(3)) for _ in range(3))
    assert f"links were not followed from {single.url()}" in printed(single.url())
    crawler.run("-depth", 2, "-robot_delay", 0, "-budget", 1, limited.url())
    resumed = printed()
    assert f"-depth stopped the crawl of {limited.url()}" in resumed and "links" not in resumed
    assert "-depth" not in printed("-depth", -1, whole.url())
    assert "-depth" not in printed("-update", "-noheuristics")


@pytest.mark.slow
def test_a_pipe_hears_how_long_a_crawl_takes_and_an_edit_goes_unseen(crawler, serve):
    site = serve(hub(9))
    assert "unseen for 30 days; -every 1d" in crawler.run("-set", site.url()).stderr
    said = crawler.run("-set", "-depth", 150, site.url()).stderr
    assert "150 pages take at least 2 hours" in said and "-robot_delay 2" in said
    crawler.run("-update", "-robot_delay", 0, "-budget", 1)
    line = crawler.start("-update").stderr.readline().decode()
    assert "9 pages to go, which takes at least 9 minutes" in line and "-robot_delay" in line


def test_help_is_one_screen_or_one_option(shell):
    screen = shell.run("crawler", "-h", fork=True).stdout.decode().splitlines()
    assert len(screen) < 24 and max(map(len, screen)) < 80
    one = shell.run("crawler", "-help", "-depth", fork=True).stdout.decode()
    assert one.startswith("-depth N") and "sites file" in one and "-level" not in one
