from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.extract.html import tree
from crawler.extract.read_by_type import extract
from crawler.extract.result import Extraction

URL = "http://h/dir/page.html"


def read(markup, kind="text/html", charset=None, **options):
    body = markup if isinstance(markup, bytes) else markup.encode()
    return extract(URL, body, kind, charset, **options)


def targets(markup, kind="link", **options):
    links = read(markup, **options).links
    return [url.removeprefix("http://h/dir/") for url, found in links if found == kind]


def test_an_empty_page_is_no_problem():
    assert read("") == read("<!-- nothing -->") == read("<p> </p>") == Extraction()


def test_words_end_at_blocks_and_not_at_inline_tags():
    markup = "<h1>A\r\n head</h1>un<b>bro</b><!-- -->ken<br>w</br>x"
    markup += "<table><tr><td>1<td>2&nbsp; 3</table>y"
    assert read(markup).text == "A head\nunbroken\nw\nx\n1 2 3\ny"


def test_code_and_navigation_are_not_text_but_their_links_count():
    markup = (
        "<script>a()</script><style>b{}</style><template><a href=t>c</a></template>"
        "<nav><a href=n>d</a></nav>kept<ul ROLE='Navigation menu'><li><a href=r>e</a></ul>too"
    )
    assert read(markup).text == "kept\ntoo"
    assert targets(markup) == ["t", "n", "r"]


def test_the_title_is_folded_bounded_and_not_repeated():
    page = read("<svg><title>icon</title></svg><title> A\n &amp; B </title><p>text")
    assert (page.title, page.text) == ("A & B", "text")
    assert len(read(f"<title>{'x' * 5000}</title>").title) == 1000


def test_control_characters_are_dropped():
    page = read("<title>a\0\1b</title>c\0&#1;\x1b\x7f\x9c&shy;d")
    assert (page.title, page.text) == ("ab", "cd")


@pytest.mark.parametrize(
    "before",
    [
        pytest.param("<div>" * 5000, id="deep"),
        pytest.param("<b><div></b>" * 3000, id="misnested"),
        pytest.param("x" * 11_000_000, id="huge"),
        pytest.param(f"<p {' '.join(f'a{n}' for n in range(100_000))}>", id="attributes"),
        '<?xml version="1.0" encoding="utf-16"?>',
        "</body></HTML >",
        "<script>'<!-- <p>'</script>",
        "<script src=s />",
        "<title>open",
        "<iframe>",
        "<textarea>",
        "<!-- open <!-- again",
        "<nav>open",
        "<nav><div><nav><div>menu</nav></nav>",
        "<header role=navigation><div>menu</header>",
        "<template><div></template>",
        "<template><tr><td>one<td>two</template>",
        "<template><table><tbody><tr><th>one</template>",
        "<nav>closed</nav><nav>open",
        "<div><div role=navigation>open<div>menu</div>",
        "<body role=navigation>",
        "<frameset><frame></frameset><noframes>",
        "<select><option>one",
        "<head><main>",
    ],
)
def test_broken_html_loses_no_text_and_no_link(before):
    page = read(f"{before}<p>marker</p><A HREF=a>go</A>")
    assert page.text.endswith("marker\ngo")
    assert ("http://h/dir/a", "link") in page.links


def test_a_very_deep_page_keeps_its_blocks_and_hides_its_navigation():
    markup = "<span>" * 5000 + "<nav>menu</nav><p>un<b>broken</b></p>next<script>x</script>"
    assert read(markup).text == "unbroken\nnext"


def test_navigation_is_text_only_if_it_has_swallowed_the_page():
    assert "marker" in read("<div><div role=navigation><main>marker</main></div><p>foot").text
    assert read("<p>words<div role=navigation><div>menu</div></div>").text == "words"
    assert read("<nav><div>menu</nav><main>words</main>").text == "words"


def test_cdata_is_text_in_xhtml():
    assert read("<p><![CDATA[a < b]]></p>", "application/xhtml+xml").text == "a < b"


def test_ignored_elements_leave_the_text_and_keep_their_links():
    page = read("<p>a <span class=ad><a href=x>buy</a></span> b<footer>c", ignore_css=".ad, FOOTER")
    assert (page.text, page.links) == ("a b", (("http://h/dir/x", "link"),))


@pytest.mark.parametrize("css", ["", "a >", "p::before", "p:nonsense", "svg|a", "a\n["])
def test_a_bad_selector_is_refused_in_one_line(css):
    with pytest.raises(ValueError, match=r"\A.* is not a usable CSS selector: .*\Z"):
        tree.compile_selector(css)


def test_links_are_distinct_and_in_stored_form():
    hrefs = ["a#1", "\n a#2", "b c", "é", "x/../d", "e\\f", "?q", "//u:p@O:80", "mailto:a@b"]
    hrefs += ["#top", "", "JavaScript:go()", " java\tscript:go()", "data:,x", "http://[oops"]
    assert targets("".join(f'<a href="{href}" rel=nofollow>' for href in hrefs)) == [
        *["a", "b%20c", "%C3%A9", "d", "e/f", "page.html?q", "http://o/", "mailto:a@b"]
    ]


def test_the_first_usable_base_applies_to_the_whole_page():
    assert targets("<a href=a></a><base target=x><base href=/b/><base href=/c/>") == [
        "http://h/b/a"
    ]
    assert targets("<base href='javascript:x'><a href=a>") == ["a"]


def test_each_reference_has_its_kind():
    markup = """<link rel="Shortcut Icon" href=i><link rel=stylesheet href=s>
        <link rel=preconnect href=no>
        <style>@import "m"; a {b: url(u)}</style><p style="b: URL('v')"><script src=j></script>
        <img src=g srcset="g1 1x,g,2 2x, g3,"><video src=f poster=p></video><object data=o></object>
        <svg><use href="w#a"/><use href="#b"/><image xlink:href=x /></svg><table BACKGROUND=t>
        <link rel=next href=2><link rel=search href=q>
        <iframe src=1></iframe><area href=2><form action=send></form><form></form>"""
    assert targets(markup) == ["2", "1"]
    assert set(targets(markup, "embed")) == {*"ismuvjgfpoqwxt", "g1", "g,2", "g3"}
    assert targets(markup, "form") == ["send", "page.html"]


def test_a_query_is_encoded_like_its_page():
    markup = "<a href='я?q=я&amp;e=&eacute;'>".encode("cp1251")
    assert targets(markup, charset="cp1251") == ["%D1%8F?q=%FF&e=%26%23233%3B"]


def test_links_stop_at_the_limits():
    page = read("".join(f"<a href={number}>x</a>" for number in range(50_001)))
    assert (len(page.links), page.problem) == (50_000, "too_many_links")
    page = read(f"<a href={'x' * 9000}></a><a href=a></a>")
    assert (len(page.links), page.problem) == (1, "link_too_long")


def test_the_canonical_url_is_also_a_link():
    page = read("<link rel='Canonical' href='c#x'>")
    assert (page.canonical, page.links) == ("http://h/dir/c", (("http://h/dir/c", "link"),))


@pytest.mark.parametrize(
    ("content", "redirects", "links"),
    [
        ("0; URL='t'", True, []),
        ("1,t", True, []),
        (" 0.5 ; url = t ", True, []),
        ("1.5;url=t", False, ["t"]),
        ("0", False, []),
        ("0;url=page.html", False, []),
        ("soon;url=t", False, []),
    ],
)
def test_only_a_prompt_refresh_to_elsewhere_is_a_redirect(content, redirects, links):
    markup = f'<meta http-equiv=Refresh content="{content}">'
    assert read(markup).refresh_to == ("http://h/dir/t" if redirects else None)
    assert targets(markup) == links


def test_a_refresh_for_browsers_without_scripts_is_only_a_link():
    page = read("<noscript><meta http-equiv=refresh content='0;url=t'></noscript>")
    assert (page.refresh_to, page.links) == (None, (("http://h/dir/t", "link"),))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("ROBOTS", "NOINDEX, follow", (True, False)),
        ("robots", "none", (True, True)),
        ("robots", "max-image-preview: none", (False, False)),
        ("mybot", "nofollow", (False, True)),
        ("otherbot", "none", (False, False)),
    ],
)
def test_robots_meta_tags_speak_to_all_or_to_us(name, content, expected):
    page = read(f'<meta name={name} content="{content}">', agent="MyBot/2 (x)")
    assert (page.noindex, page.nofollow) == expected


STYLING = ["<b>", "</b>", '<span class="n">', "</span>", "<code>", "</code>"]
AROUND_STYLING = [
    *(
        "word",
        " ",
        "&am",
        "p;",
        "&",
        "<",
        "<br>",
        "<!--",
        "-->",
        '<span role="navigation">x</span>',
    ),
    *("<title>", "</title>", "<textarea>", "</textarea>", "<xmp>", "</xmp>", "<script>"),
    *("</script>", "<rt>", '<a href="/x?q=<b>">', '<a href="/y"', "<img src='<i>.png'>", "</a>"),
]


@settings(deadline=None, max_examples=1000, derandomize=True)
@given(st.lists(st.sampled_from(STYLING + AROUND_STYLING), max_size=12))
def test_the_shortcut_past_styling_tags_changes_no_word_and_no_link(pieces):
    markup = "<body>start " + "".join(pieces)
    with mock.patch.object(tree, "_parse_unstyled", return_value=None):
        slowly = read(markup)
    assert read(markup) == slowly
