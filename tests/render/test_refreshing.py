"""Rendered pages in the base: built once, kept fresh, removed and erased."""

import os

from tests.support.apps import SHELL, app, data
from tests.support.servers import Reply
from webbase.compression import unpack

NO_BROWSER = ("-browser", "/no/chromium")
"""A run with these options fails if it needs the browser."""


def cached(crawler):
    return {path: unpack(path.read_bytes()) for path in crawler.dir.glob("cache/*/*.zst")}


def test_only_what_changed_is_rendered_again(crawler, serve):
    site = serve(app())
    assert crawler.crawl(site.url(), "-render", "auto")["rendered"] == 3
    assert crawler.indexed() == site.urls("/", "/a", "/b")
    assert site.asked() == sorted(site.pages)
    summary = crawler.refresh(*NO_BROWSER)
    assert (summary["rendered"], summary["not_modified"]) == (0, 3)
    assert sorted((r.path, r.status) for r in site.visits()) == [
        (p, 304) for p in sorted(site.pages)
    ]

    site["/data/a"] = data("gamma")
    summary = crawler.refresh()
    assert (summary["rendered"], summary["changed"]) == (1, 1)
    assert site.asked() == sorted(site.pages)
    assert crawler.search("gamma") == site.urls("/a")
    assert not any(b"alpha" in body for body in cached(crawler).values())
    assert "+leaf gamma" in crawler.run("-diff", site.url("/a")).stdout.decode()
    assert crawler.run("-cat", site.url("/a")).stdout.decode() == SHELL
    read = crawler.json("-explain", site.url("/a"))["read"]
    assert {file["url"] for file in read} == site.urls("/app.js", "/data/a")

    site["/data/a"] = Reply("busy", 503)
    assert crawler.refresh(*NO_BROWSER)["timeout"] == 1
    assert crawler.search("gamma") == site.urls("/a")


def test_hash_routes_are_pages(crawler, serve):
    site = serve(app("#") | {"/data/a": data("alpha", "#/", "#/a?id=top", "#/b?id=top", "#/dead")})
    crawler.crawl(site.url("/#/"), "-render", "auto")
    assert crawler.indexed() == site.urls("/", "/#/a", "/#/b")
    assert site.asked() == sorted([*site.pages, "/data/dead"])
    assert crawler.row(site.url("/#/dead"))["reason"] == "soft_404"
    assert crawler.status(site.url("/#/b?id=top")) == "redirected"
    assert crawler.refresh(*NO_BROWSER)["not_modified"] == 3
    assert site.asked() == sorted([*site.pages, "/data/dead"])

    del site["/data/b"]
    site["/data/dead"] = data("alive")
    summary = crawler.refresh()
    assert (summary["added"], summary["changed"], summary["removed"]) == (1, 0, 1)
    assert crawler.indexed() == site.urls("/", "/#/a", "/#/dead")

    crawler.run("-takedown", site.url("/#/a"))
    assert crawler.indexed() == site.urls("/", "/#/dead")
    assert not any(b"alpha" in body for body in cached(crawler).values())


def test_the_cache_is_read_again_as_it_was_built(crawler, serve):
    site = serve(app() | {"/data/a": data("<em>alpha</em> <b>bold</b>")})
    crawler.crawl(site.url(), "-render", "auto")
    files = cached(crawler)
    for path in files:
        os.utime(path, (0, 0))
    crawler.run("-prune", 0)
    assert cached(crawler) == files
    assert "*alpha*" in crawler.run("-markdown", site.url("/a")).stdout.decode()
    crawler.run("-set", "-ignore_css", "b", site.url())
    assert (crawler.search("alpha"), crawler.search("bold")) == (site.urls("/a"), set())

    for path, body in files.items():
        if b"beta" in body:
            path.unlink()
    summary = crawler.refresh()
    assert (summary["rendered"], summary["changed"]) == (1, 0)
    crawler.run("-remove", site.url())
    assert cached(crawler) == {}
