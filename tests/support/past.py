"""A base with a past, and all that a user can read from it."""

import re

from tests.support.servers import Reply, hub, page, redirect

VIEWS = {
    "start": "id, url, status, depth, level, tag, crawled_at",
    "pages": "url, host, status, reason, http_code, content_type, size, title, etag, first_seen_at,"
    " checked_at, changed_at, due_at, cache_file, duplicate_of, in_index, held, detail",
    "start_pages": "start_id, url, level",
    "links": "source_url, target_url, kind",
    "broken_links": "source_url, target_url, http_code",
    "changes": "url, kind, reason, happened_at, run_id",
    "runs": "id, started_at, finished_at, outcome, requests, loaded, not_modified, not_found,"
    " timeout, added, changed, removed, held, seconds",
    "hosts": "host, pages, server_banner, robots_status, last_request_at, retry_at",
}
"""The columns that release 1.0.0 promised."""


class Past:
    """Two sites. One has an edited page, a duplicate and a takedown; the other is held."""

    def __init__(self, serve):
        self.news, self.broken = serve(hub(3)), serve(hub(12))
        self.news.pages |= {
            "/": page("home", "p0", "p1", "p2", "copy-of-p1", "old", "dead", "notes.txt"),
            "/p0": page("first edition").replace("<p>", "<aside>sidebar</aside><main><p>"),
            "/p2": page("withdrawn"),
            "/copy-of-p1": self.news.pages["/p1"],
            "/old": redirect("/p1"),
            "/notes.txt": Reply("leaf Straße 東京", type="text/plain; charset=utf-8"),
        }
        self.indexed = self.news.urls("/", "/p0", "/p1", "/notes.txt")
        self.indexed |= self.broken.urls(*self.broken.pages)

    def live_through(self, crawler):
        crawler.crawl(self.news.url(), "-tag", "news", "-keep_versions")
        crawler.crawl(self.broken.url())
        crawler.run("-takedown", self.news.url("/p2"))
        self.news["/p0"] = self.news.pages["/p0"].replace("first", "second")
        self.broken.pages = {"/": self.broken.pages["/"]}
        assert crawler.refresh(code=3)["held"] == 12
        self.rows = rows_of(crawler)
        self.news.visits()
        self.broken.visits()

    def check_it_reads_whole(self, crawler):
        assert crawler.indexed() == self.indexed
        assert rows_of(crawler) == self.rows
        assert crawler.search("東京") == self.news.urls("/notes.txt")
        edited = self.news.url("/p0")
        assert crawler.run("-cat", edited).stdout.decode() == self.news.pages["/p0"]
        assert {b"first", b"second"} < _words(crawler.run("-diff", edited).stdout)
        assert "word7" in crawler.text(self.broken.url("/p7"))
        assert not self.news.log and not self.broken.log

    def check_it_goes_on(self, crawler):
        summary = crawler.refresh(code=3)
        assert [summary[kind] for kind in ("added", "changed", "removed", "held")] == [0, 0, 0, 12]
        assert "/p2" not in self.news.asked()
        assert crawler.indexed() == self.indexed

        self.news["/p1"] = page("rewritten")
        self.broken.pages = hub(12)
        summary = crawler.refresh()
        assert [summary[kind] for kind in ("added", "changed", "removed", "held")] == [1, 1, 0, 0]
        assert crawler.search("rewritten") == self.news.urls("/p1")
        assert crawler.search("word1") == {self.news.url("/copy-of-p1"), self.broken.url("/p1")}
        assert not any(crawler.json("-rehook").values())


def rows_of(crawler):
    return {
        view: sorted(crawler.sql(f"SELECT {columns} FROM {view}"), key=repr)
        for view, columns in VIEWS.items()
    }


def _words(text):
    return set(re.findall(rb"\w+", text))
