import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer_hooks.engines.query import parse
from indexer_hooks.search.passages import ShownPassage, best_passage
from indexer_hooks.search.query_types import QueryIntent
from webbase.page_content import Content

FILLER = "Nothing of note is written here. "


def passage(text, query):
    return best_passage(Content(text=text), QueryIntent.exactly(parse(query)))


def marked(text, query):
    found = passage(text, query)
    return [found.snippet[start:end] for start, end in found.highlights]


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("Die Straße zum CAFÉ", "cafe strasse", ["Straße", "CAFÉ"]),
        ("cat concatenate", "cat", ["cat"]),
        ("be quick, to\nbe brief", '"to be"', ["to be"]),
        ("join with os.path.join()", "os.path.join", ["os.path.join"]),
        ("C and C++11", "c++", ["C++"]),
        ("東京都の図書館でガイドを読む", "図書館 ガイド", ["図書館", "ガイド"]),
        ("a b c", '"a b" "b c"', ["a b c"]),
        ("plays one two", "one -two tag:plays", ["one"]),
    ],
)
def test_matches_are_marked_as_the_page_spells_them(text, query, expected):
    assert marked(text, query) == expected


def test_the_passage_with_most_terms_wins_however_deep():
    text = "fee " * 50 + FILLER * 30_000 + "The fee for parking is ten. " + FILLER * 100
    found = passage(text, "parking fee")
    assert "The fee for parking is ten." in found.snippet
    assert found.snippet.startswith("… ") and found.snippet.endswith(" …")
    assert set(found.snippet.split()) <= {"…", *text[-4000:].split()}
    assert found.offset == text.index("parking")
    assert 150 < len(found.snippet) <= 204


def test_a_phrase_is_found_wherever_it_stands():
    for padding in range(0, 1300, 13):
        text = "x " * padding + "the lost phrase " + "y " * 700
        assert marked(text, '"the lost phrase"') == ["the lost phrase"]


def test_with_no_match_it_is_the_beginning():
    found = passage("Welcome. " + FILLER * 500, "absent")
    assert found.snippet.startswith("Welcome. Nothing")
    assert found.highlights == ()
    assert passage("", "word") == ShownPassage("", ())


def test_it_is_one_line_without_control_characters():
    assert passage(" a\n\tb\x1b[2J\x9b<i> ", "").snippet == "a b [2J <i>"


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.text("ab é東\n") | st.text(), st.integers(1, 200), st.text('ab é東"', max_size=6))
def test_highlights_are_in_order_and_within_the_snippet(text, repeats, query):
    found = passage(text * repeats, query)
    edges = [edge for highlight in found.highlights for edge in highlight]
    assert edges == sorted(set(edges))
    assert all(0 <= edge <= len(found.snippet) for edge in edges)
    assert len(found.snippet) <= 204
