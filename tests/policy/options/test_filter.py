import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.policy.options.filter_expression import Filter

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.mark.parametrize(
    ("expression", "admitted", "refused"),
    [
        ("/youpi/ && !/youpinsc/", "/youpi.html", "/youpinsc"),
        ("/OTHER/i", "/other", "/else"),
        ("/OTHER/", "/OTHER", "/other"),
        (r"/x\/y/", "/x/y", "/xy"),
        ("/x[/]y/", "/x/y", "/xy"),
        ("/x&&y/", "/?x&&y", "/?x&y"),
        ("/a/||/b/&&/c/", "/a", "/b"),
        ("(/a/||/b/)&&/c/", "/bc", "/a"),
        ("!(/a/ || /b/)", "/c", "/b"),
        (" ! ! ( ( /a/ ) )\n", "/a", "/b"),
    ],
)
def test_terms_combine_as_in_c(expression, admitted, refused):
    assert Filter(expression).refusal(f"http://h{admitted}") is None
    assert Filter(expression).refusal(f"http://h{refused}")


@pytest.mark.parametrize(
    ("expression", "admitted", "refused"),
    [
        (r"\.html$", "/a.html", "/a.htmlx"),
        ("(a|b)", "/b", "/c"),
        (r"(a|b)\.pdf", "/b.pdf", "/b.txt"),
        ("(a)(b)", "/ab", "/a"),
        ("(?i)DOCS", "/docs", "/else"),
        ("(?:a|b)", "/a", "/c"),
        (r"/docs/.*\.pdf", "/docs/a.pdf", "/docs/a.txt"),
        ("/docs", "/docs/a", "/mydocs"),
        ("/docs/api/", "/docs/api/a", "/docs/apis"),
        ("/docs/index", "/docs/index", "/docs/"),
        ("/a/|/b/", "/b/", "/b"),
        ("^http://h/a(?!b)", "/ac", "/ab"),
        ("a[^ )]b", "/a-b", "/a)b"),
        ("/docs || /i", "/info", "/else"),
        (r"(\.pdf$ || (a|b)c) && !/old", "/bc", "/old/x.pdf"),
    ],
)
def test_a_bare_regular_expression_is_one_term(expression, admitted, refused):
    assert Filter(expression).refusal(f"http://h{admitted}") is None
    assert Filter(expression).refusal(f"http://h{refused}")


@pytest.mark.parametrize(
    ("path", "term"), [("/c", "/A/i || /b/"), ("/az", "! /z$/"), ("/aq", "!(/q/ || /r/)")]
)
def test_the_refusal_is_the_deciding_term_as_written(path, term):
    rule = Filter("( /A/i || /b/ ) && ! /z$/ && !(/q/ || /r/)")
    assert rule.refusal(f"http://h{path}") == term


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("", "expected a regular expression"),
        ("/a/ &&", "at the end"),
        ("&& /a/", "at character 1:"),
        ("/a/ /b/", "expected && or || at character 5: /b/"),
        ("/a/ & /b/", "at character 5"),
        ("/a/ and /b/", "at character 5"),
        ("(/a/", "or ) at the end"),
        ("/a/)", "closes nothing at character 4"),
        ("()", "at character 2"),
        ("/a/ && /b(/", "unterminated subpattern) at character 10"),
        ("*.html", "nothing to repeat) at character 1"),
        ("a{99999999999999999999}", "too large"),
        pytest.param("(" * 2000 + "/a/" + ")" * 2000, "nested more than 50", id="groups"),
        pytest.param("!" * 2000 + "/a/", "nested more than 50", id="negations"),
        pytest.param("/" + "(" * 2000 + ")" * 2000 + "/", "nested too deep", id="pattern"),
    ],
)
def test_a_bad_expression_is_named_with_its_place(expression, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Filter(expression)


def test_a_long_list_of_terms_is_no_nesting():
    rule = Filter(" && ".join(f"!/p{n}$/" for n in range(2000)))
    assert rule.refusal("http://h/p1999") == "!/p1999$/"


@seeded
@given(
    st.lists(st.sampled_from([*"/\\()[]!|&?*ai \n", "&&", "||", "/a/"])).map("".join) | st.text()
)
def test_any_text_is_a_filter_or_one_line_that_names_a_place(expression):
    try:
        refusal = Filter(expression).refusal("http://h/a")
    except ValueError as error:
        assert re.search(" at (the end|character)", str(error))
        assert len(str(error).splitlines()) == 1
    else:
        assert refusal is None or refusal in expression


def _compound(parts):
    return st.one_of(
        st.builds(lambda a: (f"!{a[0]}", not a[1]), parts),
        st.builds(lambda a, b: (f"({a[0]}&&{b[0]})", a[1] and b[1]), parts, parts),
        st.builds(lambda a, b: (f"({a[0]} || {b[0]})", a[1] or b[1]), parts, parts),
    )


TERMS = [("/A/i", True), ("/z/", False), ("(a|z)$", True), (r"\.pdf", False)]


@seeded
@given(st.recursive(st.sampled_from(TERMS), _compound, max_leaves=8))
def test_any_formula_has_its_boolean_value(formula):
    expression, holds = formula
    assert (Filter(expression).refusal("http://h/a") is None) == holds
