"""The contract that every engine keeps."""

import random
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer_hooks import Document, analysis
from indexer_hooks.engines.base import IndexUnreadable, Matches
from indexer_hooks.engines.registry import open_engine
from indexer_hooks.query import labels, parse
from indexer_hooks.tuning import Tuning
from tests.support.opensearch import shared_server
from webbase.errors import UsageError

pytestmark = pytest.mark.filterwarnings("error")

OPENSEARCH = pytest.param("opensearch", marks=pytest.mark.xdist_group("opensearch"))
HOST = "http://h.test/"


def page(name, text="", *, title="", revision=1, type="text/html", tags=()):
    url = name if "://" in name else HOST + name
    return Document(url, revision, title, text, type, tags, datetime.now(UTC))


def found(engine, query, limit=1000, offset=0):
    return [url.removeprefix(HOST) for url, _ in engine.search(parse(query), limit, offset).hits]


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


LIBRARY = [
    page("a", "to be or not to be, said the Café owner", title="Question", tags=("Plays",)),
    page("b", "the owner had a question: be to or not", tags=("plays", "two words")),
    page("c", "東京都の図書館で本を読む。Python教程 ガイド", type="text/plain"),
    page("d", "call os.path.join on a snake_case name in C++ or C#", type="application/pdf"),
    page("e", "join the path of the OS, in case of a snake in C, --verbose", title="Straße ends"),
    page("f", "館の図書 カイト Привет Ёлка हिन्दी भाषा 도서관에서 " + "z" * 70_000),
    page("https://www.example.org/", "site"),
    page("http://docs.example.org:8080/", "site"),
    page("http://notexample.org/", "site"),
]
EXAMPLE, DOCS, OTHER = (one.url for one in LIBRARY[-3:])


@pytest.fixture(scope="module")
def library(spec, tmp_path_factory):
    with open_engine(spec, tmp_path_factory.mktemp("library"), create=True) as engine:
        fill(engine, *LIBRARY[:3])
        fill(engine, *LIBRARY[3:])
        yield engine
        engine.destroy()


MEANINGS = {
    "owner said": "a",
    "owner absent": "",
    '"to be or not"': "a",
    "“to be or not to be”": "a",
    '"be be"': "",
    '"said the': "a",
    '"ends join"': "",
    "the": "a b e",
    "CAFE": "a",
    "cafe\u0301": "a",
    "STRASSE": "e",
    "привет елка": "f",
    "भाषा": "f",
    "भ": "",
    "owner -said": "b",
    'owner -"to be"': "b",
    "owner -title:question": "b",
    "said OR had": "a b",
    "said or had": "",
    "cafe said OR had": "a",
    "owner said OR -question": "a",
    "title:question": "a",
    'title:"strasse ends"': "e",
    "title:owner": "",
    "question cafe": "a",
    "図書館": "c",
    "館": "c f",
    "図書 東京": "c",
    "ｶﾞｲﾄﾞ": "c",
    "カイト": "f",
    "python": "c",
    "도서관": "f",
    "os.path.join": "d",
    "os.path": "d",
    "join": "d e",
    "snake_case": "d",
    "snake": "d e",
    "c++": "d",
    "C#": "d",
    "c": "e",
    "--verbose": "e",
    "z" * 900: "f",
    "tag:PLAYS": "a b",
    'tag:"two words"': "b",
    "tag:two": "",
    "type:pdf": "d",
    "type:text OR type:application/pdf": "c d",
    "site:h.test -type:html": "c d",
    "site:example.org": f"{EXAMPLE} {DOCS}",
    "site:WWW.example.org": EXAMPLE,
    "site:example.org:8080": DOCS,
    "site:example.org:443": EXAMPLE,
    "site:https://docs.example.org/": DOCS,
    "site -site:example.org": OTHER,
    "-site -the": "c d f",
    "": "",
    "* ( \\": "",
}


def test_queries_mean_the_same(library):
    answers = {query: set(found(library, query)) for query in MEANINGS}
    assert answers == {query: set(names.split()) for query, names in MEANINGS.items()}


def test_a_title_weighs_more_than_text(library):
    assert found(library, "question") == ["a", "b"]


def test_a_title_weighs_more_even_if_most_titles_have_the_word(engine):
    titled = [page(f"t{n}", "other words here", title="manual of things") for n in range(30)]
    fill(engine, page("body", "manual words here", title="notes of things"), *titled)
    assert found(engine, "manual")[-1] == "body"


SYNTAX = ['"', "-", " ", " OR ", "title:", "site:", "tag:", "type:", "(", "*", "\\", "\ud800", "\0"]
ANY_TEXT = st.lists(st.sampled_from([*SYNTAX, "owner", "ownre", "図", "+"]) | st.text()).map(
    "".join
)
LONGEST = ["図" * 1000, " ".join(map(chr, range(0x4E00, 0x4E00 + 500))), "a OR " * 200]


def test_any_query_gets_an_answer(library):
    def check(text):
        query = parse(text[:1000])
        matches = library.search(query, 3, 0)
        assert len(matches.hits) == min(matches.total, 3)
        suggestion = library.suggest(query)
        assert suggestion is None or found(library, suggestion)

    settings(max_examples=60, derandomize=True, deadline=None, database=None)(
        given(ANY_TEXT)(check)
    )()
    for text in LONGEST:
        check(text)


def meets(one, term):
    if term.scope == "label":
        return (term.words[0] in labels(one)) != term.negated
    texts = [one.title] if term.scope == "title" else [one.title, one.text]
    phrase = f" {' '.join(term.words)} "
    return any(phrase in f" {' '.join(analysis.words(text))} " for text in texts) != term.negated


def test_search_agrees_with_reading_every_page_through_many_commits(engine):
    chance = random.Random(5)

    def words(most):
        return " ".join(chance.choices("abcdefg", range(7, 0, -1), k=chance.randint(1, most)))

    def term():
        body = chance.choice([words(1), f'"{words(3)}"', f"title:{words(1)}", f"tag:{words(1)}"])
        return chance.choice(["", "", "-", "OR ", "OR -"]) + body

    pages = {}
    for revision in range(1, 19):
        for name in map(str, chance.choices(range(400), k=60)):
            if chance.random() < 0.25:
                pages.pop(name, None)
                engine.delete(HOST + name)
            else:
                one = page(name, words(12), title=words(3), revision=revision, tags=(words(1),))
                engine.put(one)
                pages[name] = one
        engine.commit()
        assert held(engine) == sorted((name, one.revision) for name, one in pages.items())
        for _ in range(5):
            query = parse(" ".join(term() for _ in range(chance.randint(1, 4))))
            expected = [
                name
                for name, one in pages.items()
                if all(any(meets(one, term) for term in clause) for clause in query.clauses)
            ]
            assert sorted(found(engine, query.text)) == sorted(expected), query.text
    engine.verify()


def test_pages_of_hits_neither_repeat_nor_skip(engine):
    for start in (0, 30):
        fill(engine, *(page(str(n), "same " * (1 + n % 3)) for n in range(start, start + 30)))
    paged = [name for offset in range(0, 60, 7) for name in found(engine, "same", 7, offset)]
    assert paged == found(engine, "same", 10**12)
    assert len(set(paged)) == 60
    assert engine.search(parse("same"), 0, 0) == Matches(60, [])
    assert engine.search(parse("same"), 10, 10**20) == Matches(60, [])
    with pytest.raises(UsageError):
        engine.search(parse("same"), 10, -1)


def test_a_new_index_is_empty(engine):
    engine.commit()
    engine.delete(HOST + "never")
    engine.commit()
    engine.verify()
    assert held(engine) == found(engine, "-word") == []
    assert engine.suggest(parse("word")) is None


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


def test_threads_can_share_an_engine(library):
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(partial(found, library), ['"to be or not"'] * 40))
    assert answers == [["a"]] * 40


def test_suggestions_respell_only_unknown_words(library):
    expected = {
        "ownre": "owner",
        '"siad the" title:Qeustion -ownr tag:plays': '"said the" title:question -ownr tag:plays',
        "os.paht.join": "os.path.join",
        "owner": None,
        "xylophone": None,
        "ownre snake": None,
    }
    assert {text: library.suggest(parse(text)) for text in expected} == expected


def test_words_of_deleted_pages_are_never_suggested(engine):
    fill(engine, page("a", "secretive"), page("b", "filler"), page("c", "filler"))
    assert engine.suggest(parse("secretiv OR filler")) == "secretive OR filler"
    engine.delete(HOST + "a")
    engine.commit()
    assert engine.suggest(parse("secretiv OR filler")) is None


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
