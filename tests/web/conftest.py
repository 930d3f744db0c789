import pytest

import crawler as library
from tests.support.browser import chromium
from tests.support.harness import Crawler


@pytest.fixture
def embedded(shell):
    """A base on SQLite, for what does not depend on the database."""
    crawler = Crawler(shell, None)
    with library.Crawler(db=f"sqlite:///{crawler.dir}/webbase.sqlite3", dir=crawler.dir) as base:
        base.create()
    return crawler


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
