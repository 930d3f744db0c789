"""A page's outline, and what it says about itself."""

from datetime import datetime

import pytest

from crawler.extract.read_by_type import extract

GERMAN = "<p>Die Mülltonnen werden montags geleert, und das Glas wird am Freitag abgeholt."
MAY = datetime(2024, 5, 1)


def read(markup, content="main", **options):
    return extract("http://h/", markup.encode(), "text/html", None, content=content, **options)


@pytest.mark.parametrize("content", ["main", "all"])
def test_the_outline_points_at_the_lines_of_the_headings(content):
    page = read("Öpening<h1>Dogs</h1>a<h2> </h2><h3 id=f>Fees <i>due</i></h3><h2>End</h2>", content)
    found = [(page.text[h.offset :].split("\n")[0], h.level, h.anchor) for h in page.outline]
    assert found == [("Dogs", 1, None), ("Fees due", 3, "f"), ("End", 2, None)]


@pytest.mark.parametrize(
    ("markup", "anchor"),
    [
        ("<h2><span id=fees>Fees</span></h2>", "fees"),
        ("<h2><a name=fees></a>Fees</h2>", "fees"),
        ("<a name=fees></a><h2>Fees</h2>", "fees"),
        ("<section id=fees><span id=old></span><h2>Fees</h2></section>", "fees"),
        ("<div id=fees><div><h2>Fees</h2></div></div>", "fees"),
        ("<div id=other>Words<h2>Fees</h2></div>", None),
    ],
)
def test_a_heading_takes_the_name_that_leads_to_it(markup, anchor):
    assert read(f"<p>Opening</p>{markup}").outline[0].anchor == anchor


@pytest.mark.parametrize(
    ("markup", "lines"),
    [
        ("<dl><dt id=x>Fees</dt><dd>Ten</dd></dl>", ["Fees"]),
        ("<p><b><span id=x>Fees</span></b> rise</p>", ["Fees rise"]),
        ("<a name=x></a><pre>Fees</pre>", ["Fees"]),
        ("<table><tr><td>Fees<td id=x>Ten</table>", ["Fees Ten"]),
        ("<p>Fees <a id=x>rise</a></p>", []),
        ("<h2><div id=x>Fees</div></h2>", []),
    ],
)
def test_an_anchor_points_at_the_line_that_it_starts(markup, lines):
    page = read(f"<p id=top>Opening</p>{markup}<p>End</p>", "all")
    assert [page.text[each.offset :].split("\n")[0] for each in page.anchors] == lines
    assert page.text == read(f"<p>Opening</p>{markup.replace('=x', '')}<p>End</p>", "all").text


def test_headings_nested_to_any_depth_keep_their_text():
    for content in ("main", "all"):
        assert read("<h2><b>" * 800 + "deep", content).text == "deep"


@pytest.mark.parametrize(
    ("markup", "header", "language"),
    [
        (f"<html lang=en-GB>{GERMAN}", "fr", "en"),
        (f"<meta http-equiv=Content-Language content=NL>{GERMAN}", "", "nl"),
        (GERMAN, "fr-CA", "fr"),
        (GERMAN, "fr, en", "de"),
        (f"<html lang='{{{{ lang }}}}'>{GERMAN}&#xfdd5;&#x1ffff;", "", "de"),
        ("<p>नगर परिषद हर सोमवार को कचरा एकत्र करती है", "", "hi"),
        ("<p>Menu", "", None),
        ("<p>sql-stmt alter-table-stmt analyze-stmt attach-stmt begin-stmt commit-stmt", "", None),
        ("<p>Die Mülltonnen werden montags geleert.", "", None),  # CLD3 leans to Dutch
        ("<p>" + "1234 5678 " * 20, "", None),
    ],
)
def test_the_language_is_as_declared_or_else_detected(markup, header, language):
    assert read(markup, headers={"content-language": header}).metadata.language == language


def test_the_description_and_keywords():
    said = read(
        "<meta property=og:description content=second><meta name=Description content=' How\n to'>"
        "<meta name=keywords content='dogs, pets,'><header><img alt=logo></header>"
        "<main>Words<img alt='a beagle'></main>"
    ).metadata
    assert (said.description, said.keywords) == ("How to", ("dogs", "pets", "a beagle"))


@pytest.mark.parametrize(
    ("markup", "published"),
    [
        ("<meta property=article:published_time content=2024-05-01T02:00:00+02:00>", MAY),
        ('<script type=application/ld+json>{"datePublished": "2024-05-01",}</script>', MAY),
        ("<meta name=DC.date content=2024-05-01>", MAY),
        ("<time class=published datetime=2024-05-01>May</time>", MAY),
        ("<div class=post-date><time datetime=2024-05-01>May</time></div>", MAY),
        ("<time class=published>2024-05-01</time><time class=published>2024-06-01</time>", None),
        ("<aside><time class=published>2024-05-01</time></aside>", None),
        ("<meta name=date content=01/05/2024>", None),
        ("<meta name=date content=0001-01-01>", None),
    ],
)
def test_the_date_is_the_pages_own(markup, published):
    assert (
        read(f"<h1>Dogs</h1><p>They need a licence.</p>{markup}").metadata.published_at == published
    )


@pytest.mark.parametrize(
    ("markup", "needs_scripts", "is_empty_shell"),
    [
        ("<noscript>Turn scripts on</noscript><script src=a></script>", True, True),
        ("<div>Loading…</div><script src=a></script>", True, True),
        ("<p>Closed until May</p><script src=a></script>", True, False),
        (f"{GERMAN * 2}<script src=a></script>", False, False),
        ("<script type=application/ld+json>{}</script>", False, False),
    ],
)
def test_a_page_that_scripts_build(markup, needs_scripts, is_empty_shell):
    page = read(markup)
    assert (page.needs_scripts, page.is_empty_shell) == (needs_scripts, is_empty_shell)
