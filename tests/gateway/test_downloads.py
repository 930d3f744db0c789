"""A document behind a signed URL is kept under the URL that leads there."""

import itertools

from tests.support.replies import pdf, text
from tests.support.servers import Reply, page, redirect


def test_a_document_behind_a_signed_redirect_keeps_its_lasting_url(crawler, serve):
    site, store, ticks = serve({"/": page("home", "doc/7")}), serve({}), itertools.count()
    store.fallback = lambda r: pdf("tender") if r.path.startswith("/7.pdf") else Reply("", 404)
    site["/doc/7"] = lambda _: redirect(store.url(f"/7.pdf?Expires=9&Signature={next(ticks)}"))
    crawler.crawl(site.url(), "-include", store.url())
    crawler.refresh()
    assert crawler.search("tender") == site.urls("/doc/7")


def test_a_signed_url_must_pass_the_scope_and_robots_txt(crawler, serve):
    site, outside, banned = serve({}), serve({}), serve({})
    banned["/robots.txt"] = text("User-agent: *\nDisallow: /")
    site["/"] = page("home", "a", "b")
    site["/a"] = redirect(outside.url("/a.pdf?sig=1"))
    site["/b"] = redirect(banned.url("/b.pdf?X-Amz-Signature=1"))
    crawler.crawl(site.url(), "-include", banned.url())
    assert outside.log == [] and banned.asked() == []
    assert crawler.status(site.url("/a")) == crawler.status(site.url("/b")) == "redirected"


def test_a_watched_download_is_validated_at_the_signed_url(crawler, serve):
    site, ticks = serve({}), itertools.count()
    site.fallback = lambda r: pdf("tender") if r.path.startswith("/7.pdf") else Reply("", 404)
    site["/doc"] = lambda _: redirect(f"/7.pdf?sig={next(ticks)}", 307)
    crawler.crawl(site.url("/doc"), "-depth", 0)
    summary = crawler.refresh()
    assert (summary["requests"], summary["not_modified"], site.log[-1].status) == (1, 1, 304)
