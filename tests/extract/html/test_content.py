"""A page's own content is kept, and the furniture around it is not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.extract.read_by_type import extract

SHORT = "<p>Dogs need a licence.</p>"
LONG = "<p>Every dog over six months needs a licence, which lasts for one year.</p>" * 12
# Each word of furniture begins with x.
LINKS = "".join(f'<li><a href="/{n}">xharvest xfestival</a></li>' for n in range(8))
MENU = f"<ul>{LINKS}</ul>"
NEWS = "<h3>xlatest</h3><p>xharvest xfestival xopens xon xsunday</p>"


def text(markup, content="main", **options):
    found = extract("http://h/a/b", markup.encode(), "text/html", None, content=content, **options)
    assert found.problem is None
    return found.text


def furniture(markup):
    return {word for word in text(markup).split() if word.startswith("x")}


LAYOUTS = {
    "landmarks": f"<header>xtown</header><main>@</main><aside>{NEWS}</aside><footer>xc</footer>",
    "roles": (
        f"<div role=banner>xtown</div><div role=main>@</div><div role=complementary>{NEWS}</div>"
        "<div role=contentinfo>xcopyright</div>"
    ),
    "main alone": f"<div>xtown</div><main>@</main><div>{NEWS}</div>",
    "content by name": f"<div id=top>xtown</div><div id=content>@</div><div id=right>{NEWS}</div>",
    "no main": f"<header>xtown</header><div>@</div><aside>{NEWS}</aside><footer>xc</footer>",
    "ids": (
        f"<div id=header>xtown</div><div>@</div><div id=sidebar>{NEWS}</div>"
        "<div id=footer>xcopyright</div>"
    ),
    "classes": (
        f"<div class=siteHeader>xtown</div><div class='page has-sidebar'><div>@</div>"
        f"<div class=left_sidebar>{NEWS}</div></div><div class=site-footer>xcopyright</div>"
    ),
    "the site's name in an h1": (
        f"<header><h1><a href=/>xtown</a></h1></header><div>@</div><aside>{NEWS}</aside>"
    ),
    "the site's name in an h1, with no link": (
        f"<header><h1>xtown</h1><p>xmotto</p></header><article>@</article><aside>{NEWS}</aside>"
    ),
    "side bar inside main": f"<main><div>@</div><aside>{MENU}</aside></main>",
    "side bar with prose inside main": (f"<main><article>@</article><aside>{NEWS}</aside></main>"),
    "named side bar inside main": f"<main><div>@</div><div class=sidebar>{NEWS}</div></main>",
    "a form for comments": (
        f"<main><article>@</article><div class=comment-respond>{NEWS * 3}<form><textarea>"
        "</textarea></form></div></main>"
    ),
    "many side bars": f"<div>@</div>{f'<aside class=widget>{NEWS}</aside>' * 4}",
    "a long menu": f"<div class=menu>{MENU * 30}</div><main>@</main>",
    "a short page's named menu": f"<div class=menu>{MENU}</div><div>@</div>",
    "a menu with a label, and an entry that is no link": (
        "<div class=nav><h2>xnavigation</h2><ul><li>xprevious<li><a href=/2>xnext</a></ul></div>"
        "<div>@</div>"
    ),
    "one form around all": (
        f"<form id=aspnetForm><div id=header><input type=search>{MENU}</div><div>@</div>"
        "<div id=footer>xcopyright</div></form>"
    ),
    "a class that names the layout": (
        f"<div class=sidebar-left><div>@</div><div class=sidebar>{MENU}</div></div>"
    ),
    "overlays": (
        "<main>@<div role=dialog>xcookies</div><div class=cookie-banner>xaccept</div></main>"
    ),
    "promotions": (
        f"<main><ol class=breadcrumb>{LINKS}</ol>@<div class=related-posts>{MENU}</div>"
        "<form>xsubscribe <input type=email></form></main>"
    ),
}


@pytest.mark.parametrize("body", [SHORT, LONG], ids=["short", "long"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_furniture_is_left_out(layout, body):
    content = f"<h1>Dogs</h1>{body}"
    assert text(LAYOUTS[layout].replace("@", content)) == text(content, "all")


@pytest.mark.parametrize(
    "layout",
    [
        f"<div>{MENU}</div><div>@</div><div>{MENU}</div>",
        f"<table><tr><td>{MENU}</td><td>@</td></tr></table>",
    ],
    ids=["divs", "table"],
)
def test_nameless_blocks_of_links_apart_from_the_prose_are_left_out(layout):
    assert not furniture(layout.replace("@", f"<h1>Dogs</h1>{LONG}"))


POST = "<div class=post><header>{0}</header><p>I asked at the desk.</p><footer>{0}s</footer></div>"
CARD = "<li><a href=/{0}><h3>{0}</h3></a><span class=price>9.99</span></li>"
KEPT = {
    "an index": "<div class=menu><ul><li><a href=a>abattoirs</a><li><a href=b>bins</a></ul></div>",
    "an index with a title": f"<h1>A to Z</h1><div class=menu>{MENU * 5}</div>",
    "an index with an opening": f"<div><h1>A to Z</h1>{SHORT * 5}</div><div>{MENU * 30}</div>",
    "links in the content": f"<main><h1>Forms</h1>{LONG}{MENU}</main>",
    "links between paragraphs": f"<h1>Forms</h1>{LONG}{MENU}{LONG}",
    "downloads after the prose": f"<h1>Minutes</h1><div>{LONG}</div><h2>Papers</h2>{MENU}",
    "downloads after the prose, in main": (
        f"<main><div><h1>Minutes</h1>{LONG}</div><div><h2>Papers</h2>{MENU}</div></main>"
    ),
    "a thread": "<h1>Lost dog</h1>" + "".join(map(POST.format, ["ann", "bob", "cy"])),
    "a thread of two": "<h1>Lost dog</h1>" + "".join(map(POST.format, ["ann", "bob"])),
    "comments after the article": (
        f"<article><h1>Dogs</h1>{LONG}</article><div id=comments><p>Mine has one.</p></div>"
    ),
    "products": f"<h1>Collars</h1><ul>{''.join(map(CARD.format, ['red', 'blue', 'tan']))}</ul>",
    "an article's own parts": (
        f"<article><header><h1>Dogs</h1>by Ann</header>{LONG}<aside>Guide dogs are free.</aside>"
        "<footer>Agreed in May.</footer></article>"
    ),
    "a note in main": f"<main><h1>Dogs</h1>{LONG}<aside>Guide dogs are free.</aside></main>",
    "a manual's box": f"<main><h1>Dogs</h1>{LONG}<aside class=sidebar>Or cats.</aside></main>",
    "a title before main": f"<div><h1>Dogs</h1>An opening.</div><main>{LONG}</main>",
    "a main that holds little": f"<main>Loading</main><div>{LONG}</div>",
    "a content block that holds little": f"<div id=content><h1>Dogs</h1></div><div>{LONG}</div>",
    "all in a side bar": f"<div class=sidebar>{LONG}</div>",
    "most of the prose in a block named as a side bar": (
        f"<div><h1>Dogs</h1>{SHORT}</div><div class=layout-sidebar>{LONG}</div>"
    ),
    "most of the prose after main": f"<main><h1>Dogs</h1>{SHORT}</main><div>{LONG}</div>",
    "all in a footer": "<footer>Closed today.</footer>",
    "all in a dialog": f"<div role=dialog>{SHORT}</div>",
    "a header that is never closed": f"<header>Riverton<div>{LONG}</div>",
    "a manual's section about side bars": (
        f"<h1>Themes</h1>{LONG}<section id=sidebar><h2>Sidebar</h2>{SHORT}</section>"
    ),
    "a block about social care": f"<h1>Care</h1>{LONG}<div class=social-care>{SHORT}</div>",
    "footnotes": f"<h1>Dogs</h1>{LONG}<aside class=footnote>Act of 1871.</aside>",
    "closed panels": f"<h1>Dogs</h1>{LONG}<details><summary>Fee</summary>Ten</details><p hidden>9",
    "a form to fill in": (
        f"<main><h1>Apply</h1>{SHORT}<form><p>Give the breed and the number of the chip, as"
        " they stand on the certificate.</p><textarea></textarea></form></main>"
    ),
}


@pytest.mark.parametrize("page", KEPT)
def test_content_is_never_lost(page):
    assert text(KEPT[page]).split() == text(KEPT[page], "all").split()


def test_what_is_set_aside_is_kept_apart_with_no_anchor():
    markup = f"<div id=top><aside id=facts>Salary</aside></div><main>{SHORT}<p id=fee>Ten</main>"
    found = extract("http://h/", markup.encode(), "text/html", None, content="main")
    assert (found.text, found.aside) == ("Dogs need a licence.\nTen", "Salary")
    assert [name for _, name in found.anchors] == ["fee"]


def test_links_count_wherever_they_stand():
    markup = b"<header><a href=h>h</a></header><main>words</main><aside><a href=s>s</a></aside>"
    found = extract("http://h/", markup, "text/html", None, content="main")
    assert (found.text, [url for url, _ in found.links]) == ("words", ["http://h/h", "http://h/s"])


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<a href="#main">Skip to content</a><p>Fees', "Fees"),
        ('<a class="skip-link" href="#i">Zum Inhalt</a><p>Fees', "Fees"),
        ('<h2>Fees<a href="#fees">¶</a></h2>', "Fees"),
        ('<h2><a class=anchor href="#fees">#</a>Fees</h2>', "Fees"),
        ('<h2>Fees<span class="mw-editsection">[<a href="e">edit</a>]</span></h2>', "Fees"),
        ('<h2>Fees <span>[<a href="?do=edit">edit</a>]</span></h2>', "Fees"),
        ('<h2>Fees <a href="?do=edit">[Edit]</a></h2>', "Fees"),
        ('<p>You may <a href="e">edit</a> it.', "You may edit it."),
        ('<p>Fees</p><div class="editbutton_section"><form><button>Edit</form></div>', "Fees"),
        ('<h4>Fees <a href="?post=4#4">¶</a></h4>', "Fees"),
        ('<p>See <a href="law#s5">§<b>5</b></a>', "See §5"),
        ('<pre><span class="ln">1</span>a\n<span class="ln">2</span><span>3</span></pre>', "a\n3"),
        ('<pre><span style="color:red;user-select:none">1</span>if a:</pre>', "if a:"),
        ('<p>Ann <span class="ln">Smith</span>', "Ann Smith"),
        ("<pre>if a:\n  <span>b</span>()\n</pre>", "if a:\nb()"),
        ('<pre><span class="linenos">1</span>a\n<span class="linenos">2</span>b</pre>', "a\nb"),
        ("<table><tr><th>Who<th>Fee<tr><td><p>Adult<td>10</table>", "Who Fee\nAdult 10"),
        ("<table><tr><td><h2>Fees</h2>ten<td>Dates</table>", "Fees\nten\nDates"),
        ('negligence<sup><a href="#n">12</a></sup>only', "negligence 12 only"),
        ('negligence<a href="#n"><sup>12</sup></a> only', "negligence 12 only"),
        ("negligence<sup>12</sup> only", "negligence 12 only"),
        ("the 1<sup>st</sup> m<sup>2</sup> of CO<sub>2</sub>", "the 1st m2 of CO2"),
        ("<a href=a>bins</a><a href=b>roads</a>", "bins roads"),
        ("see<a href=a>bins</a>Roads", "see bins Roads"),
        ("two <a href=a>permit</a>s, (<a href=b>fees</a>)", "two permits, (fees)"),
        ("<span><time>May 2024</time></span><span>By Ann</span>", "May 2024 By Ann"),
        ("これは<a href=a>東京</a>です", "これは東京です"),
    ],
)
def test_words_and_lines(markup, expected):
    assert text(markup) == expected


def test_all_keeps_the_furniture_and_has_the_same_lines():
    markup = (
        '<a href="#m">Skip to content</a><header>Town</header><nav>menu</nav><h1>A<a href=#a>¶</a>'
        "</h1><table><tr><td>1<td>2</table><pre>a\nb</pre>c<sup><a href=#n>1</a></sup><aside>side"
    )
    assert text(markup, "all") == "Skip to content\nTown\nA¶\n1 2\na\nb\nc 1\nside"


def test_a_selector_keeps_what_it_matches_wherever_that_is():
    markup = "<nav><b>one</b>x</nav><main>x<b>two<i>x</i></b><b>three</b></main><footer><b>four"
    assert text(markup, "b", ignore_css="i") == "one\ntwo\nthree\nfour"


def test_a_selector_that_matches_nothing_gives_the_main_content():
    assert text("<main>kept</main><footer>x</footer>", ".absent") == "kept"


TAGS = "main aside footer header article h1 h2 table tr td pre sup ul li div a"
PIECES = [
    *(f"<{slash}{tag}>" for tag in TAGS.split() for slash in ("", "/")),
    *(
        "<a href=#n>",
        "<a href=b>",
        "<div class=menu>",
        "<div id=content>",
        "<p id=n>",
        "word ",
        "1",
        "\n",
    ),
]


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_markup_keeps_some_text_and_an_outline_that_fits_it(markup):
    found = extract("http://h/", markup.encode(), "text/html", None, content="main")
    assert found.problem is None
    assert bool(found.text) == bool(text(markup, "all"))
    for heading in found.outline:
        assert found.text[heading.offset :] and ("\n" + found.text)[heading.offset] == "\n"
