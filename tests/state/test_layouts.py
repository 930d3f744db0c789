"""A site's layout is learnt from its pages, and no text is lost to it."""

import pytest

from crawler.extract.html.page import read_sample
from crawler.extract.read_by_type import extract
from crawler.extract.site_layout import NO_LAYOUT, learn
from tests.support.servers import Reply

TOPICS = ["bins", "dogs", "roads", "trees", "parks", "pools", "rents", "taxes", "votes", "fairs"]
HARVEST, LANTERN = "The harvest festival is on Sunday.", "The lantern parade is on Friday."


def post(topic, news=HARVEST, *, words="", top="", end=""):
    """A page in nameless blocks, in which no rule for one page can tell the box from the text."""
    return (
        f"<title>Riverton</title><body class={topic}>{top}<div><h2>About {topic}</h2>"
        f"<p>All that a resident may want to know of {topic}, in a few words. {words}</p></div>"
        f"<div><h2>News</h2><ul><li>{news}</ul></div>{end}<footer>14 Tanpit Wharf</footer>"
    )


def blog(news=HARVEST, **parts):
    links = "".join(f"<a href=/{topic}>go</a> " for topic in TOPICS)
    home = post("us", news, words=links, **parts)
    return {"/": home} | {f"/{topic}": post(topic, news, **parts) for topic in TOPICS}


def samples(pages):
    return [read_sample(page.encode(), None, xhtml=False, ignore_css=None) for page in pages]


def learnt(pages):
    every = samples(pages)
    return learn(every, every, NO_LAYOUT, "http://h/")


def read(page, layout):
    return extract("http://h/a", page.encode(), "text/html", None, content="main", layout=layout)


def test_a_place_stays_layout_when_its_words_change():
    layout = learnt(blog().values())
    assert layout.places == ("div (h2 ul)", "footer (text)")
    before, after = read(post("cats"), layout), read(post("cats", LANTERN), layout)
    assert (before.title, before.aside) == ("About cats", "")
    assert (after.text, after.aside) == (before.text, LANTERN)


def own(topic, words=""):
    return f"<h2>About {topic}</h2><p>All that a resident may want to know of {topic}. {words}</p>"


TEMPLATES = {
    "a class for each page": "<div class={topic}><div>{own}</div><div class=box>{news}</div></div>",
    "like neighbours": "<div class=col>{own}</div><div class=col><h2>News</h2><p>{news}</div>",
    "a custom element": "<news-box>{news}</news-box>{own}",
    "a span": "<span class=ticker>{news}</span>{own}",
    "a quotation": "<main>{own}<blockquote>{news}</blockquote></main>",
    "below a rule": "{own}<hr><p>{news}",
}


@pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)
def test_a_box_is_layout_whatever_its_markup(template):
    def page(topic, news, words=""):
        news += " Everybody in the town is welcome to join us there."
        return template.format(topic=topic, own=own(topic, words), news=news)

    layout = learnt([page(topic, HARVEST) for topic in TOPICS])
    after = read(
        page("cats", LANTERN, "They purr, and they sleep through most of the day."), layout
    )
    assert len(layout.places) == 1
    assert "purr" in after.text and "lantern" not in after.text and "lantern" in after.aside


def test_a_section_in_which_one_page_has_its_own_words_is_content():
    def page(topic):
        fee = "It costs ten pounds." if topic == "dogs" else "It is free."
        return f"<section>{own(topic)}</section><section><h2>Fee</h2><p>{fee}</section>"

    assert learnt(list(map(page, TOPICS))).places == ()


def test_a_short_label_in_the_text_is_content():
    pages = [f"<div>{own(topic)}<span class=label>Fee:</span> {topic}</div>" for topic in TOPICS]
    assert learnt(pages).places == ()


def test_a_place_that_holds_most_of_a_page_is_its_text():
    story = "The weir broke in the night. " * 9
    assert "weir" in read(post("cats", story), learnt(blog().values())).text


def test_what_only_most_pages_say_is_content():
    repealed = "<div class=status>This Act is repealed.</div>"
    pages = [post(topic, end=repealed if n % 4 else "") for n, topic in enumerate(TOPICS)]
    assert "repealed" in read(pages[1], learnt(pages)).text


def test_the_labels_of_a_record_are_content():
    rows = "<table><tr><td class=label>Fee<td>{0}<tr><td class=label>Term<td>{0}</table>"
    pages = [post(topic, end=rows.format(topic)) for topic in TOPICS]
    assert "Fee bins" in read(pages[0], learnt(pages)).text


def test_few_pages_teach_nothing_however_many_copies_they_have():
    assert learnt([post(topic) for topic in TOPICS[:4]] * 5) == NO_LAYOUT


def test_only_current_copies_unlearn_a_place():
    known = learnt(blog().values())
    mixed = samples(post(topic, f"News of day {n}.") for n, topic in enumerate(TOPICS))
    assert learn(mixed, mixed[:2], known, "http://h/").places == known.places
    assert learn(mixed, mixed, known, "http://h/").places == ("footer (text)",)


def find(crawler, query):
    return crawler.json("-find", query)["hits"]


def found(crawler, query):
    return [hit["url"] for hit in find(crawler, query)]


def test_a_site_teaches_its_layout(crawler, serve):
    site = serve(blog())
    site["/dogs"] = post("dogs", end="<aside>Kennels close at noon.</aside>")
    first = crawler.crawl(site.url())
    assert (first["changed"], sorted(site.asked())) == (0, sorted(blog()))
    assert found(crawler, "harvest") == found(crawler, "tanpit wharf") == [site.url()]
    (hit,) = find(crawler, "kennels")
    assert (hit["title"], hit["snippet"]) == ("About dogs", "Kennels close at noon.")
    assert crawler.search("kennels") == set()
    for report in (["-status"], ["-explain", site.url("/dogs")]):
        said = crawler.run(*report).stdout.decode()
        assert "div (h2 ul)" in said
        assert '"Riverton"' in said
    assert b"harvest" not in crawler.run("-markdown", site.url("/dogs")).stdout

    site.pages = blog(LANTERN) | {"/bins": post("bins", LANTERN, words="Lids must shut.")}
    crawler.refresh()
    assert crawler.changes("changed") == site.urls("/bins")
    assert found(crawler, "lantern") == [site.url()]
    assert found(crawler, "harvest") == found(crawler, "kennels") == []


def test_a_new_banner_is_one_change(crawler, serve):
    site = serve(blog())
    crawler.crawl(site.url())
    site.pages = blog(top="<div><p>The offices are flooded.</p></div>")
    assert crawler.refresh()["changed"] == 1
    assert crawler.changes("changed") == {site.url()}
    assert found(crawler, "flooded") == [site.url()]
    site.pages = blog()
    assert crawler.refresh()["changed"] == 0


def test_a_not_found_page_is_still_known_once_the_layout_is_learnt(crawler, serve):
    site = serve(blog())
    site.fallback = lambda _: Reply(post("nothing"))
    crawler.crawl(site.url())
    del site.pages["/bins"]
    crawler.refresh()
    assert crawler.row(site.url("/bins"))["reason"] == "soft_404"


def test_a_layout_that_is_learnt_during_the_crawl_reaches_all_pages(crawler, serve):
    paths = [f"/p{n}" for n in range(105)]
    links = "".join(f"<a href={path}>go</a> " for path in paths)
    site = serve({"/": post("us", words=links)} | {path: post(path) for path in paths})
    assert crawler.crawl(site.url())["changed"] == 0
    assert found(crawler, "harvest") == [site.url()]
