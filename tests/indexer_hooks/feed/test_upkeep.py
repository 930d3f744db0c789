"""An index that is outdated, damaged or out of room, and an indexing process that fails."""

import errno
import os
import signal
from datetime import UTC, datetime

import pytest

from indexer_hooks import Document
from indexer_hooks.engines import fields
from indexer_hooks.engines.base import Engine, TooMuchWork
from indexer_hooks.engines.query import parse
from indexer_hooks.engines.query_plan import Prefix
from indexer_hooks.engines.registry import open_engine
from indexer_hooks.engines.whoosh import engine as whoosh
from indexer_hooks.feed import indexer_process, rebuild
from indexer_hooks.index_size_options import Tuning
from tests.support.harness import Crawler
from tests.support.servers import hub
from webbase import WebbaseError
from webbase.registry import indexes


@pytest.fixture(params=["whoosh", "tantivy"])
def crawler(request, shell, serve):
    crawler = Crawler(shell, None, fork=True)
    crawler.run("-create", "-index", request.param)
    crawler.crawl(serve(hub(3)).url())
    return crawler


def folders(crawler):
    return set((crawler.dir / "index").iterdir())


@pytest.mark.parametrize("job", ["-create", "-update", "-rehook"])
def test_an_outdated_index_says_so_until_it_is_rebuilt(crawler, job):
    (old,) = folders(crawler)
    (old / ".analyser").write_text("2-older")
    assert "older analyser" in crawler.run("-search", "leaf", code=1).stderr
    crawler.run(job)
    (new,) = folders(crawler)
    assert new != old and (new / ".analyser").read_text() == fields.ANALYSER
    assert len(crawler.indexed()) == 4
    crawler.run(job)
    assert folders(crawler) == {new}


def test_a_crawl_beside_an_outdated_index_loses_no_page(crawler, serve):
    (old,) = folders(crawler)
    (old / ".analyser").write_text("2-older")
    run = crawler.run("-robot_delay", 0, "-depth", -1, serve(hub(1)).url())
    assert "failed" not in run.stderr
    assert len(crawler.indexed()) == 6


def test_searches_go_on_while_a_successor_is_built(crawler):
    seen = []
    with crawler.library() as reader, crawler.library() as writer:

        def look(_):
            seen.append((len(folders(crawler)), reader.search("leaf").total))

        writer._workspace.base.db.write(indexes.mark_residue)
        rebuild.upgrade(writer._workspace.catalog, look)
        look(0)
    assert (seen[0], seen[-1]) == ((2, 4), (1, 4))


def test_update_tells_of_a_damaged_index_when_no_page_changed(crawler):
    largest = max(crawler.dir.glob("index/*/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(bytes(largest.stat().st_size))
    said = crawler.run("-update", code=1).stderr
    assert "damaged" in said and "-rehook" in said
    crawler.run("-rehook")
    crawler.run("-update")


def test_rehook_counts_what_its_dry_run_did(crawler, tmp_path):
    for name in ("first", "second"):
        crawler.run("-create", "-hook", f"markdown+file://{tmp_path / name}")
    crawler.run("-update")
    min((tmp_path / "first").rglob("*.md")).unlink()
    found = crawler.json("-rehook", "-dry_run", code=3)
    assert (found["missing"], found["stale"]) == (1, 0)
    assert crawler.json("-rehook") == found
    assert not any(crawler.json("-rehook").values())


@pytest.mark.parametrize(
    ("error", "cause"),
    [(OSError(errno.ENOSPC, "full"), "No space left on device"), (MemoryError(), "out of memory")],
)
def test_a_rebuild_that_fails_names_the_cause_and_leaves_no_folder(
    crawler, monkeypatch, error, cause
):
    def fail(engine, document):
        with engine._writing():
            raise error

    before = folders(crawler)
    monkeypatch.setattr(Engine, "put", fail)
    with crawler.library() as library:
        workspace = library._workspace
        with pytest.raises(WebbaseError, match=f"{cause}$"), rebuild.exclusively(workspace.base):
            rebuild.begin(workspace.catalog, rebuild.current_name(workspace.base))
            rebuild.finish(workspace.catalog)
    assert folders(crawler) == before
    assert len(crawler.indexed()) == 4


def test_the_error_of_the_indexing_process_is_passed_on(crawler):
    for path in crawler.dir.glob("index/*/*"):
        path.write_bytes(b"")
    with crawler.library() as library:
        process = indexer_process.IndexerProcess(library._workspace.base, Tuning())
        try:
            assert "is damaged" in process.finish()
        finally:
            process.close()


def test_a_frozen_indexing_process_is_not_waited_for(shell, monkeypatch):
    monkeypatch.setattr(indexer_process, "PATIENCE_SECONDS", 0.2)
    with Crawler(shell, None).library() as library:
        library.create()
        process = indexer_process.IndexerProcess(library._workspace.base, Tuning())
        os.kill(process._process.pid, signal.SIGSTOP)
        try:
            assert "committed nothing" in process.finish()
        finally:
            process.close()


def test_whoosh_refuses_a_search_past_its_ration(tmp_path, monkeypatch):
    monkeypatch.setattr(whoosh, "RATION", 400)
    with open_engine("whoosh", tmp_path, create=True) as engine:
        for n in range(500):
            text = f"common word{n}"
            engine.put(Document(f"http://h.test/{n}", 1, "", text, "", (), datetime.now(UTC)))
        engine.commit()
        engine.ration(is_rationed=True)
        assert engine.search(parse("word7"), 10, 0).total == 1
        with pytest.raises(TooMuchWork):
            engine.search(parse("common"), 10, 0)
        monkeypatch.setattr(whoosh, "RATION", 100_000)
        engine.ration(is_rationed=True)
        assert engine.count([Prefix("word4")]) == [111]
        with pytest.raises(TooMuchWork):
            engine.count([Prefix("word")])
        engine.ration(is_rationed=False)
        assert engine.search(parse("common"), 10, 0).total == 500
