"""Canonical links that name a page with another text."""

from tests.support.servers import page, town

CANONICAL = '<link rel="canonical" href="/">'


def test_every_page_names_the_home_page(crawler, serve):
    site = serve(town(head=CANONICAL))
    crawler.crawl(site.url())
    assert crawler.search("vehicle registration") == site.urls("/parking-permits")
    assert len(crawler.sql("SELECT url FROM pages WHERE in_index")) == 31


def test_a_link_counts_while_most_words_of_the_shorter_text_are_in_the_other(crawler, serve):
    site = serve({"/": page("Adams Baker Clark", "/2"), "/2": page("Young Zimmer", head=CANONICAL)})
    crawler.crawl(site.url())
    assert crawler.indexed() == site.urls("/", "/2")
    site["/"] = page("Adams Baker Clark Young Zimmer", "/2")
    crawler.refresh()
    assert crawler.indexed() == site.urls("/")
