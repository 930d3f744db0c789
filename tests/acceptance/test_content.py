"""What is kept of a page is what its reader came for."""

import itertools
import json

import pytest

from tests.support.servers import article, page, town

GUIDE = """<!doctype html><html lang="en-GB"><title>Permits</title>
<meta name="description" content="How to park"><body><a href="#main">Skip to content</a>
<main id="main"><h1>Permits</h1><p>Read <a href="/rules">the rules</a>.</p>
<h2 id="prices">Prices<a class="headerlink" href="#prices">¶</a></h2>
<table><tr><th>Who<th>Price<tr><td>Adult<td>10</table>
<h2 id="script">From a script</h2><pre><code>if ready:
    apply("permit")</code></pre></main>"""


def test_a_side_bar_is_neither_found_nor_a_change(crawler, serve):
    site = serve(town(side="Latest: harvest festival"))
    crawler.crawl(site.url())
    assert crawler.search("harvest") == set()
    site.pages = town(side="Latest: lantern parade")
    site["/foster-care"] = site.pages["/foster-care"].replace("teenagers", "toddlers")
    assert crawler.refresh()["changed"] == 1


def test_content_can_be_all_or_a_selector(crawler, serve):
    site = serve({"/": article("Fees", "ten <b class=due>monthly</b>", side="harvest")})
    crawler.crawl(site.url(), "-content", "all")
    assert crawler.search("harvest")
    site.visits()
    crawler.run("-set", "-content", ".due", site.url())
    assert crawler.text(site.url()).split()[-1] == "monthly" and not crawler.search("harvest")
    assert site.asked() == [] and crawler.changes("changed") == set()


def test_a_page_that_is_only_a_list_of_links_keeps_its_text(crawler, serve):
    links = "".join(f'<li><a href="#{w}">{w}</a>' for w in ("abattoirs", "bridleways", "culverts"))
    site = serve({"/": f"<title>A to Z</title><div class=menu><ul>{links}</ul></div>"})
    crawler.crawl(site.url())
    assert crawler.search("bridleways") == site.urls("/")


def test_markdown_keeps_headings_tables_code_and_links(crawler, serve):
    site = serve({"/": GUIDE})
    crawler.crawl(site.url())
    markdown = crawler.run("-markdown", site.url()).stdout.decode()
    assert "## Prices\n" in markdown and 'if ready:\n    apply("permit")' in markdown
    assert "|Adult|10|" in markdown.replace(" ", "")
    assert f"[the rules]({site.url('/rules')})" in markdown
    assert "¶" not in markdown and "Skip to" not in markdown
    row = crawler.row(site.url())
    assert (row["language"], row["description"]) == ("en", "How to park")


def test_an_edit_changes_the_hash_of_its_own_section_only(shell, serve):
    def sections():
        program = f"""
import json
from crawler import Crawler
with Crawler(dir="data") as crawler:
    crawler.add({site.url()!r}, robot_delay=0)
    crawler.update(noheuristics=True)
    (document,) = crawler.documents()
    print(json.dumps({{s.anchor: [s.headings, s.hash] for s in document.sections}}))
"""
        return json.loads(shell.run("python", "-c", program).stdout)

    site = serve({"/": GUIDE})
    before = sections()
    site["/"] = GUIDE.replace("<td>10", "<td>12")
    after = sections()
    assert before["prices"][0] == ["Permits", "Prices"]
    assert before["prices"] != after["prices"] and before["script"] == after["script"]


def test_twins_that_differ_in_their_footer_are_one_hit(crawler, serve):
    paths, ticks = ["/bins", "/bins/", "/bins/index.html"], itertools.count(11)
    site = serve({"/": page("home", *paths)})
    for path in paths:
        site[path] = lambda _: article("Bins", "rubbish on Mondays", side=f"{next(ticks)} ms")
    crawler.crawl(site.url())
    assert len(crawler.search("rubbish")) == 1


def test_a_cookie_banner_is_no_snippet(crawler, serve):
    banner = '<div role="dialog" data-nosnippet>We use cookies to count visits.</div>'
    site = serve({"/": f"<title>Parking</title>{banner}<main>Permits cost ten pounds.</main>"})
    crawler.crawl(site.url())
    assert "cookies" not in crawler.hits("parking")[0]["snippet"]


@pytest.mark.parametrize(
    "markup",
    [
        'liable in negligence<sup><a href="#n12">12</a></sup> only',
    ],
)
def test_minified_markup_glues_no_words(crawler, serve, markup):
    site = serve({"/": page(markup)})
    crawler.crawl(site.url())
    assert crawler.search("negligence"), crawler.run("-text", site.url()).stdout


def test_the_view_pages_has_what_a_page_says_about_itself(crawler, serve):
    head = (
        '<meta property="article:published_time" content="2024-05-01T12:00:00+02:00">'
        '<meta property="article:modified_time" content="2024-06-01">'
    )
    site = serve({"/": article("Hunde", "Sie müssen angemeldet werden", head=head, lang="de-AT")})
    crawler.crawl(site.url())
    row = crawler.row(site.url())
    assert (row["language"], row["description"], row["words"]) == ("de", None, 5)
    assert str(row["published_at"]) == "2024-05-01 10:00:00"
    assert str(row["last_modified"]) == "2024-06-01 00:00:00"


def test_a_new_description_reaches_documents_and_is_no_change(crawler, serve):
    site = serve({"/": GUIDE})
    crawler.crawl(site.url())
    site["/"] = GUIDE.replace("How to park", "Where to park")
    assert crawler.refresh()["changed"] == 0
    with crawler.library() as library:
        assert [each.description for each in library.documents()] == ["Where to park"]


def test_a_new_target_of_a_link_is_a_revision_only_in_the_content(crawler, serve):
    def revision_with(own, beside):
        site["/"] = article("Fees", f'<a href="#{own}">List</a>', side=f'<a href="#{beside}">x</a>')
        assert crawler.crawl(site.url(), "-noheuristics")["changed"] == 0
        with crawler.library() as library:
            (document,) = library.documents()
            assert f"#{own})" in document.markdown
        return document.revision

    site = serve({})
    assert revision_with("a", "a") == revision_with("a", "b") < revision_with("b", "b")


def test_markdown_is_made_only_when_it_is_read(crawler, serve):
    site = serve({"/": GUIDE})
    crawler.crawl(site.url())
    with crawler.library() as library:
        (early,), (late,) = library.documents(), library.documents()
        assert "| Adult | 10 |" in early.markdown
        (crawler.dir / crawler.row(site.url())["cache_file"]).unlink()
        # Without the body, the stored text and its outline have to do.
        assert "## Prices\n\nWho Price\n\nAdult 10" in late.markdown
        assert [each.anchor for each in late.sections] == [each.anchor for each in early.sections]
