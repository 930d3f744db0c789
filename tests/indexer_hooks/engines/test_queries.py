"""The contract that every engine keeps: what queries find, and in which order."""

import math
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer_hooks.engines.base import Matches
from indexer_hooks.engines.query import labels, parse
from indexer_hooks.engines.query_plan import AnyOf, Flat, Words
from indexer_hooks.engines.registry import open_engine
from indexer_hooks.text import analysis
from tests.support import engines
from tests.support.engines import HOST, fill, found, held, page, suggested
from webbase.errors import UsageError

pytestmark = pytest.mark.filterwarnings("error")

opensearch, spec, location = engines.opensearch, engines.spec, engines.location
reopen, engine = engines.reopen, engines.engine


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
    "site:h.test/c OR site:h.test/d OR site:example.org/a": "c d",
    "owner -site:h.test/a": "b",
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


def test_a_flat_score_weighs_the_same_beside_a_word(engine):
    fill(engine, page("word", "apple"), page("flat", "berry"))
    one_mention = math.log(2)
    for share, first in ((0.9, "word"), (1.1, "flat")):
        flat = Flat(Words("text", ("berry",)), share * one_mention)
        ((url, _),) = engine.rank(AnyOf((Words("text", ("apple",)), flat)), 1, 0).hits
        assert url.endswith(first)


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
        suggestion = suggested(library, query.text)
        assert suggestion is None or found(library, suggestion)

    settings(max_examples=60, derandomize=True, deadline=None, database=None)(
        given(ANY_TEXT)(check)
    )()
    for text in LONGEST:
        check(text)


def meets(one, term):
    if term.scope == "label":
        return (
            set(term.words) <= set(labels(one.url, one.tags, one.content_type, one.language))
        ) != term.negated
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
    assert {text: suggested(library, text) for text in expected} == expected


def test_words_of_deleted_pages_are_never_suggested(engine):
    fill(engine, page("a", "secretive"), page("b", "filler"), page("c", "filler"))
    assert suggested(engine, "secretiv OR filler") == "secretive OR filler"
    engine.delete(HOST + "a")
    engine.commit()
    assert suggested(engine, "secretiv OR filler") is None
