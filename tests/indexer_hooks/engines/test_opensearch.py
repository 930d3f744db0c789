"""What is particular to an index on a server."""

import json
import uuid
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from indexer_hooks import Document
from indexer_hooks.engines.base import IndexUnreadable
from indexer_hooks.engines.opensearch import bulk
from indexer_hooks.engines.query import parse
from indexer_hooks.engines.registry import open_engine
from indexer_hooks.index_size_options import Tuning
from tests.support.opensearch import gateway, shared_server
from webbase.errors import UsageError, WebbaseError

pytestmark = [pytest.mark.xdist_group("opensearch"), pytest.mark.filterwarnings("error")]


def page(number, revision=1):
    url = f"http://h.test/{number}"
    return Document(url, revision, "", "word", "text/html", (), datetime.now(UTC))


def fill(engine, *pages):
    for one in pages:
        engine.put(one)
    engine.commit()


@pytest.fixture(scope="session")
def server():
    with shared_server() as server:
        yield server


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
def engine(server, name):
    with open_engine(server.spec(name), Path("one"), create=True) as engine:
        yield engine
        engine.destroy()


def test_activating_swaps_the_alias(server, name, engine):
    def live():
        return list(server.request("GET", f"/_alias/{name}"))

    engine.activate()
    with open_engine(server.spec(name), Path("two"), create=True) as rebuilt:
        assert live() == [f"{name}-one"]
        rebuilt.activate()
        rebuilt.activate()
        assert live() == [f"{name}-two"]
        engine.destroy()
        assert live() == [f"{name}-two"]


def test_a_name_that_an_index_has_is_refused_before_anything_is_built(server, name):
    server.request("PUT", f"/{name}")
    with pytest.raises(WebbaseError, match=f"already has an index called {name}"):
        open_engine(server.spec(name), Path("one"), create=True)
    assert list(server.request("GET", f"/{name}*")) == [name]


def test_a_revision_is_the_external_version(server, name, engine):
    fill(engine, page(1, revision=1_800_000_000_000_000))
    (hit,) = server.request("GET", f"/{name}-one/_search?version=true")["hits"]["hits"]
    assert hit["_version"] == 1_800_000_000_000_000


def test_one_refused_item_fails_the_commit_and_is_named(server, name, engine):
    check = {"fail": {"if": "ctx.url.endsWith('/2')", "message": "not this one"}}
    server.request("PUT", f"/_ingest/pipeline/{name}", {"processors": [check]})
    server.request("PUT", f"/{name}-one/_settings", {"default_pipeline": name})
    with pytest.raises(WebbaseError, match=r"refused http://h\.test/2: .*not this one"):
        fill(engine, page(1), page(2), page(3))


@pytest.fixture
def overload(server):
    """Switches a circuit breaker, so that the server answers 429 to any request with a body."""

    def switch(is_on):
        limit = {"network.breaker.inflight_requests.limit": "1b" if is_on else None}
        assert server.request("PUT", "/_cluster/settings", {"transient": limit})["acknowledged"]

    yield switch
    switch(False)


def test_a_busy_server_is_asked_again_but_not_for_ever(engine, overload, monkeypatch):
    pauses = []
    overload(True)
    monkeypatch.setattr(bulk, "sleep", pauses.append)
    with pytest.raises(WebbaseError, match=r"keeps refusing http://h\.test/1: .*429") as failure:
        fill(engine, page(1))
    assert not isinstance(failure.value, IndexUnreadable)
    assert 7 < sum(pauses) < 9

    monkeypatch.setattr(bulk, "sleep", lambda seconds: overload(seconds < 1))
    fill(engine, page(2), page(3))
    assert dict(engine.revisions()) == {page(2).url: 1, page(3).url: 1}


def test_only_the_items_that_were_turned_away_are_sent_again(engine, monkeypatch):
    """A server cannot be made to turn away one item of several, so that answer is made here."""
    send, sent = engine._client.bulk, []
    refusal = {"index": {"status": 429, "error": {"type": "rejected_execution_exception"}}}

    def take_only_the_first(body, **how):
        lines = body.splitlines(keepends=True)
        sent.append([json.loads(line)["url"][-1] for line in lines[1::2]])
        answer = send(body=b"".join(lines[:2]), **how)
        return {"items": answer["items"] + [refusal] * (len(sent[-1]) - 1)}

    monkeypatch.setattr(engine._client, "bulk", take_only_the_first)
    fill(engine, page(1), page(2), page(3))
    assert sent == [["1", "2", "3"], ["2", "3"], ["3"]]
    assert len(dict(engine.revisions())) == 3


def test_a_full_cluster_is_not_damage(server, name, engine):
    block = "index.blocks.read_only_allow_delete"
    server.request("PUT", f"/{name}-one/_settings", {block: True})
    with pytest.raises(WebbaseError, match="cluster_block") as failure:
        fill(engine, page(1))
    assert not isinstance(failure.value, IndexUnreadable)
    server.request("PUT", f"/{name}-one/_settings", {block: False})
    fill(engine, page(1))
    assert list(engine.revisions()) == [(page(1).url, 1)]


def test_an_index_without_todays_analyser_is_outdated(server, name, engine):
    with open_engine(server.spec(name), Path("one")) as current:
        assert not current.is_outdated
    server.request("DELETE", f"/{name}-one/_alias/{name}-one.analyser-*")
    server.request("PUT", f"/{name}-one/_alias/{name}-one.analyser-2")
    with open_engine(server.spec(name), Path("one")) as old:
        assert old.is_outdated


def test_an_index_that_names_no_analyser_is_judged_by_its_fields(server, name, engine):
    server.request("DELETE", f"/{name}-one/_alias/{name}-one.analyser-*")
    first = {"properties": {"text": {"type": "text"}}}
    server.request("PUT", f"/{name}-two", {"mappings": first, "aliases": {f"{name}-two.write": {}}})
    for suffix, is_outdated in (("one", False), ("two", True)):
        with open_engine(server.spec(name), Path(suffix)) as opened:
            assert opened.is_outdated == is_outdated


def test_a_corrupt_shard_is_damage(server, name, engine):
    fill(engine, page(1))
    index = f"{name}-one"
    server.request("POST", f"/{index}/_close")
    folder = server.request("GET", f"/{index}/_settings")[index]["settings"]["index"]["uuid"]
    (commit,) = server.home.glob(f"data/**/{folder}/0/index/segments_*")
    commit.write_bytes(commit.read_bytes()[:50])
    server.request("POST", f"/{index}/_open?timeout=2s")
    with pytest.raises(IndexUnreadable, match="damaged"):
        engine.verify()


def test_totals_and_paging_reach_past_the_result_window(engine):
    fill(engine, *(page(f"{number:05}") for number in range(10_020)))
    matches = engine.search(parse("word"), 10, 9995)
    assert matches.total == len(dict(engine.revisions())) == 10_020
    assert [url for url, _ in matches.hits] == [page(f"{n:05}").url for n in range(9995, 10_005)]


@pytest.mark.parametrize(("compress", "codec"), [(None, "best_compression"), (False, "default")])
def test_compress_chooses_the_codec(server, name, compress, codec):
    open_engine(
        server.spec(name), Path("one"), tuning=Tuning(compress=compress), create=True
    ).close()
    (index,) = server.request("GET", f"/{name}-one/_settings").values()
    assert index["settings"]["index"]["codec"] == codec


def test_tls_and_login_come_from_the_environment(server, name, tmp_path, monkeypatch):
    with gateway(server, "crawler", "hunter2", tmp_path / "ca.pem") as port:

        def attempt(**variables):
            for variable, value in variables.items():
                monkeypatch.setenv(f"WEBBASE_OPENSEARCH_{variable}", str(value))
            spec = f"opensearch+https://127.0.0.1:{port}/{name}"
            return open_engine(spec, Path("one"), create=True)

        with pytest.raises(UsageError, match="both"):
            attempt(USER="crawler", PASSWORD="", CA="")
        with pytest.raises(WebbaseError, match=r"TLS.*WEBBASE_OPENSEARCH_CA"):
            attempt(PASSWORD="mistaken")
        with pytest.raises(UsageError, match="PEM"):
            attempt(CA=tmp_path / "absent.pem")
        with pytest.raises(WebbaseError, match="refused the login") as refusal:
            attempt(CA=tmp_path / "ca.pem")
        assert "mistaken" not in str(refusal.value)
        with attempt(PASSWORD="hunter2") as engine:
            fill(engine, page(1))
            assert engine.search(parse("word"), 1, 0).total == 1


def test_an_outage_is_not_damage_and_loses_no_commit(server, name, engine):
    fill(engine, page(1))
    server.stop()
    try:
        for use in (
            lambda: fill(engine, page(2)),
            lambda: open_engine(server.spec(name), Path("one")),
            lambda: engine.search(parse("word"), 1, 0),
            lambda: list(engine.revisions()),
            engine.verify,
        ):
            with pytest.raises(WebbaseError, match="cannot reach") as failure:
                use()
            assert not isinstance(failure.value, IndexUnreadable)
    finally:
        server.start()
    fill(engine, page(3))
    assert dict(engine.revisions()) == {page(1).url: 1, page(3).url: 1}


def test_one_text_over_the_request_limit_does_not_stop_the_index(engine, caplog):
    huge = replace(page(2), text="some words\n" * 1_000_000)
    fill(engine, page(1), huge, page(3))
    assert engine.search(parse("word"), 0, 0).total == 2
    assert engine.search(parse('"some words"'), 0, 0).total == 1
    assert f"{huge.url} is too large" in caplog.text
