"""Fixtures that give each engine in turn, and helpers to fill and ask it."""

import uuid
from datetime import UTC, datetime
from functools import partial

import pytest

from indexer_hooks import Document
from indexer_hooks.engines.query import parse
from indexer_hooks.engines.registry import open_engine
from indexer_hooks.search.lexicon import Lexicon
from indexer_hooks.search.spelling import suggest
from tests.support.opensearch import shared_server

OPENSEARCH = pytest.param(
    "opensearch", marks=[pytest.mark.xdist_group("opensearch"), pytest.mark.slow]
)
HOST = "http://h.test/"


def page(name, text="", *, title="", revision=1, type="text/html", tags=()):
    url = name if "://" in name else HOST + name
    return Document(url, revision, title, text, type, tags, datetime.now(UTC))


def found(engine, query, limit=1000, offset=0):
    return [url.removeprefix(HOST) for url, _ in engine.search(parse(query), limit, offset).hits]


def suggested(engine, query):
    return suggest(parse(query), Lexicon(engine, None, {}))


def held(engine):
    return sorted((url.removeprefix(HOST), revision) for url, revision in engine.revisions())


def fill(engine, *pages):
    for one in pages:
        engine.put(one)
    engine.commit()


@pytest.fixture(scope="session")
def opensearch():
    with shared_server() as server:
        yield server


@pytest.fixture(scope="module", params=["whoosh", "tantivy", OPENSEARCH])
def spec(request):
    if request.param == "opensearch":
        return request.getfixturevalue("opensearch").spec()
    return request.param


@pytest.fixture
def location(tmp_path):
    return tmp_path / "index" / uuid.uuid4().hex


@pytest.fixture
def reopen(spec, location):
    return partial(open_engine, spec, location)


@pytest.fixture
def engine(reopen):
    with reopen(create=True) as engine:
        yield engine
        engine.destroy()
