"""The contract that every engine keeps: writing, committing and failing."""

import random
import subprocess
import sys

import pytest

from indexer_hooks.engines.base import IndexUnreadable
from indexer_hooks.index_size_options import Tuning
from tests.support import engines
from tests.support.engines import HOST, fill, found, held, page, suggested

pytestmark = pytest.mark.filterwarnings("error")

opensearch, spec, location = engines.opensearch, engines.spec, engines.location
reopen, engine = engines.reopen, engines.engine


def test_a_new_index_is_empty(engine):
    engine.commit()
    engine.delete(HOST + "never")
    engine.commit()
    engine.verify()
    assert held(engine) == found(engine, "-word") == []
    assert suggested(engine, "word") is None


def test_the_last_write_before_a_commit_wins(engine):
    engine.put(page("a", "first"))
    engine.put(page("a", "second", revision=2))
    engine.put(page("b", "first"))
    engine.delete(HOST + "b")
    engine.delete(HOST + "c")
    fill(engine, page("c", "second"))
    assert held(engine) == [("a", 2), ("c", 1)]
    assert found(engine, "first") == []


def test_a_base_restored_from_backup_can_put_older_revisions(engine):
    fill(engine, page("a", "newer", revision=9), page("b", revision=9))
    engine.delete(HOST + "b")
    engine.commit()
    fill(engine, page("a", "older", revision=3), page("b", revision=9))
    assert held(engine) == [("a", 3), ("b", 9)]
    assert found(engine, "older") == ["a"]


def test_extreme_documents_are_kept(engine):
    long = "x" * 8000
    odd = page("odd", "\ud800 \0 word", title="\udfff", type="", tags=("", "t" * 70_000))
    fill(engine, page(long, revision=2**62), page("Case"), page("case"), odd)
    assert held(engine) == [("Case", 1), ("case", 1), ("odd", 1), (long, 2**62)]
    assert found(engine, "word") == ["odd"]


def test_readers_see_each_commit_and_nothing_before_it(engine, reopen):
    with reopen() as reader:
        for count in range(3):
            engine.put(page(str(count), "word"))
            assert len(found(reader, "word")) == count
            engine.commit()
            assert len(found(reader, "word")) == count + 1


def test_closing_drops_what_was_not_committed(engine, reopen):
    fill(engine, page("kept"))
    with reopen(tuning=Tuning(cache_size=0)) as other:
        other.delete(HOST + "kept")
        for number in range(30):
            other.put(page(str(number), "word " * 2000))
    fill(engine, page("later"))
    assert held(engine) == [("kept", 1), ("later", 1)]


def test_pages_can_be_deleted_while_they_are_listed(engine):
    fill(engine, *(page(str(number)) for number in range(5)))
    for url, _ in engine.revisions():
        engine.delete(url)
        engine.commit()
    assert held(engine) == []


@pytest.mark.parametrize("tuning", [Tuning(0, 0, False), Tuning(10**15, 10**15, True)])
def test_any_tuning_gives_a_working_index(engine, reopen, tuning):
    with reopen(tuning=tuning, create=True) as tuned:
        texts = (" ".join(f"w{n}x{word}" for word in range(200)) for n in range(60))
        fill(tuned, *(page(str(n), f"the same {text}") for n, text in enumerate(texts)))
        assert len(found(tuned, '"the same"')) == 60
        assert found(tuned, '"w3x7 w3x8"') == ["3"]


def test_creating_replaces_what_was_there(engine, reopen):
    fill(engine, page("a"))
    with reopen(create=True) as fresh:
        assert held(fresh) == []


def test_a_destroyed_index_is_unreadable(engine, reopen, location):
    with reopen() as other:
        engine.destroy()
        assert not location.exists()
        for use in (reopen, other.verify, lambda: found(other, "a"), lambda: held(other)):
            with pytest.raises(IndexUnreadable, match="missing"):
                use()
        with pytest.raises(IndexUnreadable):
            fill(other, page("a"))
        with pytest.raises(IndexUnreadable):
            reopen()


WRITER = """
import itertools, pathlib, sys
from indexer_hooks import Document
from indexer_hooks.engines.registry import open_engine

engine = open_engine(sys.argv[1], pathlib.Path(sys.argv[2]))
for revision in itertools.count(int(sys.argv[3])):
    for number in [*range(20), 100 + revision]:
        engine.put(Document(f"http://h.test/{number}", revision, "", "word", "", (), None))
    engine.commit()
    print(revision, flush=True)
"""


def test_a_killed_writer_loses_no_commit_and_leaves_no_lock(engine, spec, location):
    chance = random.Random(1)
    committed = 0
    for _ in range(3):
        command = [sys.executable, "-c", WRITER, spec, location, str(committed + 2)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            try:
                for _ in range(chance.randint(3, 9)):
                    committed = int(writer.stdout.readline())
                    assert len(found(engine, "word")) > 20
            finally:
                writer.kill()
            committed = max([committed, *map(int, writer.stdout)])
        engine.verify()
        revisions = held(engine)
        assert len(revisions) == len(dict(revisions))
        assert all(dict(revisions)[str(number)] >= committed for number in range(20))
    fill(engine, page("after", "recovered"))
    assert found(engine, "recovered") == ["after"]
