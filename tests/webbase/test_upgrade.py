"""What each release stored opens whole. The bases are made by its own code, taken from git."""

import subprocess
import sys

import pytest

from tests.support.harness import Crawler
from tests.support.mariadb import cannot_run
from tests.support.past import Past
from tests.support.releases import FIRST, RELEASES, unpack
from tests.support.servers import page, town

pytestmark = pytest.mark.slow

MAIN = """
import os, crawler.cli.crawler as command
assert command.__file__.startswith(os.environ["PYTHONPATH"]), command.__file__
command.main()
"""


@pytest.fixture(scope="session", params=RELEASES, ids=lambda release: release.version)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def source(release, tmp_path_factory):
    """A folder with the source of the release."""
    folder = tmp_path_factory.mktemp("release")
    try:
        unpack(release, folder)
    except (FileNotFoundError, subprocess.CalledProcessError):
        cannot_run(
            f"the upgrade tests need git and commit {release.commit}, which is {release.version};"
            " run them in a clone with its history, which git fetch --unshallow gives a shallow one"
        )
    return folder


class OldCrawler(Crawler):
    """An earlier release on the base of today's `crawler`."""

    def __init__(self, today, source):
        super().__init__(today.shell, today.socket)
        self.base, self._source = today.base, source
        self.command = [sys.executable, "-c", MAIN, *today.command[1:]]

    def run(self, *words, **how):
        return super().run(*words, env={"PYTHONPATH": str(self._source)}, **how)


@pytest.mark.parametrize("engine", ["whoosh", "tantivy"])
def test_a_base_of_a_release_opens_whole(shell, mysql_socket, serve, release, source, engine):
    today, past = Crawler(shell, mysql_socket, fork=True), Past(serve)
    old = OldCrawler(today, source)
    old.run("-create", "-index", engine)
    past.live_through(old)
    assert today.sql("SELECT * FROM alembic_version") == [{"version_num": release.schema}]

    # SQLite is migrated when it is opened, so only its index is left to upgrade.
    advice = (
        "upgrade it with crawler -create" if mysql_socket else "older analyser; crawler -create"
    )
    assert advice in today.run("-search", "leaf", code=1).stderr
    today.run("-create")
    past.check_it_reads_whole(today)
    assert "newer" in old.run("-update", code=1).stderr
    past.check_it_goes_on(today)
    assert not today.search("sidebar") and today.search("second") == past.news.urls("/p0")
    assert today.json("-status")["advice"] == []


def test_a_home_page_takes_todays_defaults_unless_its_user_chose_otherwise(
    shell, mysql_socket, serve, release, source
):
    actions = {f"/p{n}?action=edit": page(f"editor{n}") for n in range(12)}
    home = page("home", *actions).replace("<p>", "<aside>sidebar</aside><main><p>")
    site, today = serve({"/": home, **actions}), Crawler(shell, mysql_socket, fork=True)
    old = OldCrawler(today, source)
    old.run("-create")
    # These options ask 1.1.0 for what 1.0.0 did unasked.
    old.crawl(site.url(), *([] if release == FIRST else ["-content", "all", "-all_links"]))
    today.run("-create")
    assert today.indexed() == site.urls(*site.pages)

    if release == FIRST:
        assert today.refresh(code=3)["held"] == 12
        assert today.indexed() == site.urls(*site.pages)
        today.run("-approve")
        assert (today.indexed(), today.search("sidebar")) == ({site.url()}, set())
    else:
        today.refresh()
        assert (today.indexed(), today.search("sidebar")) == (site.urls(*site.pages), {site.url()})
    assert not today.changes("changed")


def test_a_held_notice_can_be_approved_after_the_upgrade(
    shell, mysql_socket, serve, release, source
):
    today, site = Crawler(shell, mysql_socket, fork=True), serve(town())
    old, walled = OldCrawler(today, source), list(town())[1:4]
    old.run("-create")
    old.crawl(site.url())
    site.pages |= dict.fromkeys(walled, page("Back soon", title="Closed"))
    # The first release knew no notices, and took the text at once.
    held = site.urls(*walled) if release.schema == "0002" else set()
    old.refresh(code=3 if held else 0)
    today.run("-create")
    assert set(today.json("-approve")) == held
    assert today.search("soon") and not today.search("vehicle registration")
