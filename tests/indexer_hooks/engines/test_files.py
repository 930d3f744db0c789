"""Choosing an engine, and what the two that live in a folder do with their files."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from indexer_hooks import Document
from indexer_hooks.engines import registry
from indexer_hooks.engines.base import IndexUnreadable
from indexer_hooks.engines.query import parse
from indexer_hooks.engines.registry import open_engine
from indexer_hooks.index_size_options import Tuning
from webbase.errors import UsageError, WebbaseError

local = pytest.mark.parametrize("spec", ["whoosh", "tantivy"])


def page(number, text="some words"):
    return Document(f"http://h.test/{number}", 1, "Title", text, "text/html", (), datetime.now(UTC))


def build(spec, location, pages, tuning=None):
    with open_engine(spec, location, create=True, tuning=tuning) as engine:
        for one in pages:
            engine.put(one)
        engine.commit()


def python(script, *arguments):
    command = [sys.executable, "-W", "error", "-c", script, *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize(
    "spec",
    [
        "",
        "lucene",
        "opensearch",
        "opensearch+ftp://127.0.0.1/name",
        "opensearch+http://127.0.0.1:9200",
        "opensearch+http://127.0.0.1:99999/name",
        "opensearch+http://127.0.0.1/Name",
        "opensearch+http://127.0.0.1/a,b*",
        "opensearch+https://me:hunter2@127.0.0.1/name",
        "https://me:hunter2@127.0.0.1/name",
    ],
)
def test_a_bad_spec_is_wrong_usage_and_shows_no_password(spec):
    with pytest.raises(UsageError, match="-index") as refusal:
        registry.check(spec)
    assert "hunter2" not in str(refusal.value)


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tantivy", None)
    with pytest.raises(WebbaseError, match=r"pip install .* '\.\[tantivy\]'"):
        registry.check("tantivy")


def test_checking_a_spec_imports_no_engine():
    script = """if True:
        import sys
        from indexer_hooks.engines.registry import check
        for spec in "whoosh", "tantivy", "opensearch+https://[::1]:9200/name":
            check(spec)
        print(*sys.modules)"""
    assert not {"whoosh", "tantivy", "opensearchpy", "rapidfuzz"} & set(python(script).split())


def test_only_settings_that_were_given_and_are_lacking_get_a_notice():
    def noticed(spec, tuning):
        return [notice.split()[0] for notice in registry.notices(spec, tuning)]

    everything = Tuning(1, 1, False)
    assert noticed("tantivy", Tuning()) == noticed("whoosh", everything) == []
    assert noticed("tantivy", everything) == ["-hook_page_size", "-hook_compress"]
    assert noticed("opensearch+http://127.0.0.1/name", everything) == ["-hook_page_size"]


@local
@pytest.mark.parametrize(
    "harm",
    [
        lambda path, data: None,
        lambda path, data: path.write_bytes(data[: len(data) // 2]),
        lambda path, data: path.write_bytes(bytes([data[0] ^ 1]) + data[1:]),
    ],
    ids=["deleted", "truncated", "flipped"],
)
def test_harm_to_any_file_is_found(spec, harm, tmp_path):
    build(spec, tmp_path, map(page, range(20)))
    files = [path for path in tmp_path.glob("[!.]*") if path.stat().st_size]
    assert len(files) > 4
    for path in files:
        data = path.read_bytes()
        # A thread of Tantivy's may still map the file, and cutting that short is a bus error.
        path.unlink()
        harm(path, data)
        with pytest.raises(IndexUnreadable), open_engine(spec, tmp_path) as engine:
            engine.verify()
        path.unlink(missing_ok=True)
        path.write_bytes(data)


@local
def test_a_full_disk_is_not_damage_and_loses_no_commit(spec, tmp_path):
    build(spec, tmp_path, [page(0)])
    script = """if True:
        import pathlib, resource, sys
        from indexer_hooks import Document
        from indexer_hooks.engines.registry import open_engine

        def write(count):
            for n in range(1, count + 1):
                text = " ".join(f"w{n * 7919 + word}" for word in range(300))
                engine.put(Document(f"http://h.test/{n}", 1, "", text, "", (), None))
            engine.commit()

        engine = open_engine(sys.argv[1], pathlib.Path(sys.argv[2]))
        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))
        try:
            write(100)
        except Exception as error:
            print(type(error).__name__, error)
        write(1)"""
    said = python(script, spec, tmp_path)
    assert said == f"WebbaseError cannot use the index {tmp_path}: File too large\n"
    with open_engine(spec, tmp_path) as engine:
        engine.verify()
        assert len(list(engine.revisions())) == 2


@local
def test_the_write_lock_is_held_only_until_the_commit(spec, tmp_path):
    with open_engine(spec, tmp_path, create=True) as first, open_engine(spec, tmp_path) as second:
        first.put(page(1))
        with pytest.raises(WebbaseError, match="another process is writing"):
            second.put(page(2))
        first.commit()
        second.put(page(2))
        second.commit()
        assert first.search(parse("words"), 0, 0).total == 2


@pytest.mark.parametrize(
    ("spec", "count", "pattern"), [("whoosh", 3500, "*.pst"), ("tantivy", 17_500, "*.idx")]
)
def test_small_commits_neither_pile_up_nor_rewrite_a_large_segment(spec, count, pattern, tmp_path):
    build(spec, tmp_path, map(page, range(count)))
    large = set(tmp_path.glob(pattern))
    with open_engine(spec, tmp_path) as engine:
        for number in range(20):
            engine.put(page(number, "changed"))
            engine.commit()
        assert engine.search(parse("changed"), 0, 0).total == 20
        assert len(dict(engine.revisions())) == count
    segments = set(tmp_path.glob(pattern))
    assert large < segments
    assert len(segments) <= 9


def test_whoosh_gives_back_the_room_of_deleted_pages(tmp_path):
    build("whoosh", tmp_path, (page(n, f"word{n}") for n in range(300)))
    before = sum(path.stat().st_size for path in tmp_path.glob("*.trm"))
    with open_engine("whoosh", tmp_path) as engine:
        for number in range(250):
            engine.delete(page(number).url)
        engine.commit()
        assert engine.search(parse("word299"), 1, 0).hits[0][0] == page(299).url
    assert sum(path.stat().st_size for path in tmp_path.glob("*.trm")) < before / 2


def test_whoosh_compression_and_page_size_change_its_files(tmp_path):
    def size(**settings):
        build("whoosh", tmp_path, map(page, range(300)), Tuning(**settings))
        return sum(path.stat().st_size for path in tmp_path.glob("*.pst"))

    usual = size()
    assert size(compress=False) > usual < size(page_size=512)


def test_any_whoosh_program_can_search_the_index(tmp_path):
    build("whoosh", tmp_path, [page(1, "to be or not to be"), page(2, "be to or not")])
    from whoosh import index, qparser

    with index.open_dir(tmp_path).searcher() as searcher:
        query = qparser.QueryParser("text", searcher.schema).parse('"not to be" title:title')
        assert [hit["url"] for hit in searcher.search(query)] == [page(1).url]


def test_whoosh_warns_of_nothing_even_when_it_is_compiled_anew(tmp_path):
    script = """if True:
        import pathlib, sys
        from indexer_hooks import Document
        from indexer_hooks.engines.registry import open_engine

        sys.pycache_prefix = sys.argv[1] + "/bytecode"
        with open_engine("whoosh", pathlib.Path(sys.argv[1], "index"), create=True) as engine:
            engine.put(Document("http://h.test/", 1, "", "word", "", (), None))
            engine.commit()
            print(*engine.neighbours("wrod"))"""
    assert python(script, tmp_path) == "word\n"
