"""`-log_searches`: what is counted, where it shows, and that no search waits for it."""

from datetime import date

from tests.support.browser import Web, eventually
from tests.support.servers import town
from webbase.registry import searches
from webbase.registry.searches import QueryCount

MARKUP = "<img src=x onerror=go()>"


def test_the_operator_sees_what_visitors_ask_and_do_not_find(crawler, serve):
    crawler.crawl(serve(town()).url())
    web = Web(crawler, "-log_searches")

    def are_counted():
        rows = crawler.sql("SELECT query, SUM(times) AS n FROM searches GROUP BY query")
        counts = {row["query"]: row["n"] for row in rows}
        assert counts == {"zxqvk": 3, "parking": 2, MARKUP: 1, "ö" * 190: 1}

    def search_under_the_write_lock(tx):
        for query in ("zxqvk", " ZXQVK\t", "Zxqvk", "parking", MARKUP, "Ö" * 300, " "):
            web.get("/", q=query)
        web.get("/api/find", q="parking")
        web.get("/api/find", q="parki", brief="true")
        web.get("/", q="parking", page=2)

    with crawler.library() as library:
        db = library._workspace.base.db
        db.write(search_under_the_write_lock)
        eventually(are_counted)
        for _ in range(2):
            db.write(searches.add, {(date(2020, 1, 1), "parking"): QueryCount(4, 0)})

    page = web.get("/dashboard/searches", days=36500)
    assert page.texts("#asked tbody th")[:2] == ["parking", "zxqvk"]
    assert page.texts("#asked [data-name=Times]")[:2] == ["10", "3"]
    assert MARKUP in page.texts("#asked tbody th") and not page.texts("main img")
    missed = page.texts("#missed tbody th")
    assert missed[0] == "zxqvk" and "parking" not in missed
    assert crawler.json("-prune")["searches"] == 1
    are_counted()
