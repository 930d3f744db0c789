"""What release 1.0.0 stored opens whole. The bases are made by its own code, taken from git."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.harness import Crawler
from tests.support.mariadb import cannot_run
from tests.support.past import Past

RELEASE = "55777effe71d48ad3ac90579f7529c4f3cd2b4e3"
ROOT = Path(__file__).parents[2]
MAIN = """
import os, crawler.cli.crawler as command
assert command.__file__.startswith(os.environ["PYTHONPATH"]), command.__file__
command.main()
"""


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """A folder with the source of 1.0.0."""
    try:
        git = ["git", "-C", ROOT, "archive", RELEASE]
        archive = subprocess.run(git, capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        cannot_run(
            f"the upgrade tests need git and commit {RELEASE}, which is release 1.0.0; run them in"
            " a clone with its history, which git fetch --unshallow gives to a shallow one"
        )
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


class OldCrawler(Crawler):
    """Release 1.0.0 on the base of today's `crawler`."""

    def __init__(self, today, release):
        super().__init__(today.shell, today.socket)
        self.base, self._release = today.base, release
        self.command = [sys.executable, "-c", MAIN, *today.command[1:]]

    def run(self, *words, **how):
        return super().run(*words, env={"PYTHONPATH": str(self._release)}, **how)


@pytest.mark.parametrize("engine", ["whoosh", "tantivy"])
def test_a_base_of_the_first_release_opens_whole(shell, mysql_socket, serve, release, engine):
    today, past = Crawler(shell, mysql_socket, fork=True), Past(serve)
    old = OldCrawler(today, release)
    old.run("-create", "-index", engine)
    past.live_through(old)
    assert today.sql("SELECT * FROM alembic_version") == [{"version_num": "0001"}]

    if mysql_socket:
        assert "upgrade it with crawler -create" in today.run("-search", "leaf", code=1).stderr
        today.run("-create")
    past.check_it_reads_whole(today)
    for row in today.sql("SELECT options FROM start"):
        options = json.loads(row["options"])
        assert (options["content"], options["all_links"]) == ("all", True)
    assert "newer" in old.run("-update", code=1).stderr
    past.check_it_goes_on(today)
    assert today.search("sidebar") == past.news.urls("/p0")

    (advice,) = today.json("-status")["advice"]
    today.run(*shlex.split(advice.partition(": crawler ")[2]))
    assert not today.search("sidebar") and today.search("second") == past.news.urls("/p0")
    assert today.json("-status")["advice"] == []
