"""Canonical links that a broken template puts on every page."""

from tests.support.servers import page, town

CANONICAL = '<link rel="canonical" href="/">'


def test_every_page_names_the_home_page(crawler, serve):
    site = serve(town(head=CANONICAL))
    crawler.crawl(site.url())
    assert crawler.search("vehicle registration") == site.urls("/parking-permits")
    assert len(crawler.sql("SELECT url FROM pages WHERE in_index")) == 31


def test_the_links_count_again_once_few_pages_have_them(crawler, serve):
    def pages(naming):
        own = {
            f"/p{n}": page(f"word{n}", title=f"Title {n}", head=CANONICAL if n < naming else "")
            for n in range(12)
        }
        return {"/": page("home", *own), **own}

    site = serve(pages(10))
    crawler.crawl(site.url(), "-max_removal", 100)
    assert len(crawler.indexed()) == 3
    site.pages = pages(11)
    crawler.refresh()
    assert len(crawler.indexed()) == 13
    site.pages = pages(10)
    crawler.refresh()
    assert len(crawler.indexed()) == 3
