import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml.html import fromstring
from markdown_it import MarkdownIt

from crawler.extract.html.markdown import read_markdown


def parts(markup):
    found = read_markdown(
        "http://h/a/b", markup.encode(), "text/html", None, ignore_css=None, content="main"
    )
    return found and found[1]


def markdown(markup):
    return "\n\n".join(filter(None, parts(markup)))


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<ul><li>a<ul><li>b</ul><li>c</ul>", "- a\n  - b\n- c"),
        ("<ol start=3><li>a<li>b</ol>", "3. a\n4. b"),
        ("<p>A <b>big</b> <i>red</i> <code>a_b*</code>", "A **big** *red* `a_b*`"),
        ("<pre><code class=language-sh>if a:\n  b\n</code></pre>", "```sh\nif a:\n  b\n```"),
        ("<table><tr><th>A<th>B<tr><td>1|2<td></table>", "| A | B |\n| --- | --- |\n| 1\\|2 |  |"),
        ("<table><tr><td><h2>Fees</h2><p>ten<td>side</table>", "## Fees\n\nten\n\nside"),
        ("<pre>f(<a href=t><b>T</b></a>)</pre>one\n  line", "```\nf(T)\n```\n\none line"),
        ("<ul><li><dl><dt>Fee<dd>Ten</dl></ul><a href=x><img src=data:,></a>", "- Fee\n\n  Ten"),
        ("<base href=/c/><a href='d e#f'>go</a>", "[go](http://h/c/d%20e#f)"),
        ("<a href=#f>up</a> <img src=i alt=dog>", "[up](http://h/a/b#f) ![dog](http://h/a/i)"),
        ("<a href='javascript:go()'>go</a><img src='data:,x'>", "go"),
        ("<a href=c><h2>Card</h2>text</a>", "## [Card](http://h/a/c)\n\ntext"),
        (
            "<h2>Fees<a href=#f>¶</a></h2><footer>Town</footer><p>Ten pounds",
            "## Fees\n\nTen pounds",
        ),
    ],
)
def test_structure_is_kept(markup, expected):
    assert markdown(markup) == expected


def test_there_is_a_part_for_each_heading_and_none_for_code_that_looks_like_one():
    assert parts("a<h1>B</h1><pre># c</pre><h2></h2><h2>D</h2>") == [
        "a",
        "# B\n\n```\n# c\n```",
        "## D",
    ]


WORDS = ["a", " ", "1.", "2)", "<b>", "&amp;", "[a](b)", "---", *"#>-+=*_`~\\|![]<"]


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map("".join).filter(str.strip))
def test_text_never_turns_into_markup(text):
    shown = fromstring(MarkdownIt().render(markdown(f"<p>x<br>{html.escape(text)}</p>")))
    assert shown.text_content().split() == ["x", *text.split()]
    shown = fromstring(MarkdownIt().render(markdown(f"<p>{html.escape(text)}</p>")))
    assert (shown.tag, len(shown), shown.text.split()) == ("p", 0, text.split())


def test_a_page_too_deep_to_convert_whole_gives_none():
    assert parts("<div>a" * 1000) is None


@pytest.mark.parametrize("cell", ["<td>wide</td>", "<td colspan=50>wide</td>"])
def test_one_very_wide_row_does_not_widen_all_others(cell):
    rows = "<tr><td>one</td><td>two</td></tr>" * 500
    text = markdown(f"<table><tr>{cell * 500}</tr>{rows}</table>")
    assert (text.count("wide"), text.count("two")) == (500, 500)
    assert len(text) < 20_000
