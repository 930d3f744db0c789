import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer_hooks.engines.query import labels, parse
from webbase.errors import UsageError


def shape(text):
    def show(term):
        return "-" * term.negated + "title=" * (term.scope == "title") + " ".join(term.words)

    return [" | ".join(map(show, clause)) for clause in parse(text).clauses]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a b", ["a", "b"]),
        ("a b OR c OR -d e", ["a", "b | c | -d", "e"]),
        ('-"a b" -Title:"c d"', ["-a b", "-title=c d"]),
        ('a"b c', ["a", "b c"]),
        ("OR", ["or"]),
        ("a OR", ["a", "or"]),
        ('a "OR" b', ["a", "or", "b"]),
        ("a AND (", ["a", "and"]),
        ("a - b", ["a", "b"]),
        ("e-mail --help", ["e mail", "help"]),
        ("title:", ["title"]),
        ("other:thing", ["other thing"]),
        ('tag:"" * \\', []),
        ("site:Bücher.TEST.:81/x", ["site:xn--bcher-kva.test:81 path:/x"]),
        ("site:*.h.test site:[::1]", ["site:h.test", "site:[::1]"]),
        ("tag:Été TYPE:PDF", ["tag:ete", "type:pdf"]),
    ],
)
def test_a_query_is_read(text, expected):
    assert shape(text) == expected


def test_a_query_may_have_a_thousand_characters():
    assert shape("a " * 500) == ["a"] * 500
    with pytest.raises(UsageError, match="1,000"):
        parse("a" * 1001)


@pytest.mark.parametrize(
    ("url", "site", "matches"),
    [
        ("http://a.b.test/", "b.test", True),
        ("http://ab.test/", "b.test", False),
        ("http://b.test/", "a.b.test", False),
        ("http://b.test/", "www.b.test", True),
        ("http://b.test:81/", "b.test:82", False),
        ("gopher://b.test/", "b.test:70", True),
        ("http://127.0.0.1:81/", "127.0.0.1", True),
        ("http://127.0.0.1/", "0.1", False),
        ("http://[::1]:81/", "[::1]:81", True),
        ("http://b.test/law/a", "b.test/law", True),
        ("http://b.test/law?page=2", "https://b.test/law/*", True),
        ("http://b.test/lawsuits", "b.test/law", False),
        ("http://a.test/law/", "b.test/law", False),
        ("http://b.test/caf%C3%A9/", "b.test/Café", True),
        ("http://b.test/#/fees/1", "b.test/#/fees", True),
    ],
)
def test_a_site_is_a_host_and_its_subdomains(url, site, matches):
    assert parse(f"site:{site}").admits(labels(url, (), "text/html", None)) is matches


PIECES = st.sampled_from(['"', "-", " ", "OR", "title:", "site:", "tag:", "[", ":", "\ud800"])


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(PIECES | st.text(max_size=8), max_size=30).map("".join))
def test_no_query_is_a_syntax_error(text):
    for clause in parse(text).clauses:
        assert clause
        assert all(word.encode() for term in clause for word in term.words)
