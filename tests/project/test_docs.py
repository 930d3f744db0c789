import re
from pathlib import Path

from tests.support import reference
from tests.support.browser import Web
from tests.support.documents import scan
from tests.support.servers import Reply, page, redirect

ROOT = Path(__file__).parents[2]
COOKBOOK = (ROOT / "docs/sql.md").read_text()


def test_the_reference_is_the_table_of_options():
    assert reference.PAGE.read_text() == reference.render()


def test_links_in_the_docs_lead_somewhere():
    for document in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", document.read_text()):
            assert (document.parent / target).exists(), f"{document.name}: {target}"


def test_each_query_of_the_cookbook_finds_something(crawler, serve):
    site = serve({"/": page("home", "a", "b", "dead", "sick", "old"), "/old": redirect("/a")})
    site.pages |= {"/a": page("twin"), "/b": page("twin"), "/sick": Reply("", 500)}
    site.pages["/scan.pdf"] = Reply(scan("minutes"), type="application/pdf")
    site.pages["/"] += '<a href="scan.pdf">minutes</a>'
    site.pages["/"] += '<meta name="date" content="2024-05-01">'
    site.pages["/"] += f'<a href="{serve({}).url()}">elsewhere</a>'
    crawler.crawl(site.url(), "-check_links")
    site.pages["/"] += "more"
    crawler.refresh()
    web = Web(crawler, "-log_searches")
    web.get("/", q="zxqvk")
    web.process.terminate()
    web.process.wait(30)
    queries = re.findall(r"```sql\n(.*?)```", COOKBOOK, re.DOTALL)
    assert len(queries) > 5
    for query in queries:
        assert crawler.sql(query), query
    for name, columns in re.findall(r"\| `(\w+)` \| `(.*?)` \|", COOKBOOK):
        assert crawler.sql(f"SELECT {columns} FROM {name}")
