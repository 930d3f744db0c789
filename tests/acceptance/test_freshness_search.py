import json
import socket
import time
import urllib.request

import pytest

from tests.support.servers import hub, page


def test_noise_in_the_markup_is_no_change(crawler, serve):
    site = serve({"/": page("steady", head="<script>token = 1</script>")})
    crawler.crawl(site.url())
    site["/"] = page("steady", head="<script>token = 2</script>")
    assert crawler.refresh()["changed"] == 0
    assert crawler.sql("SELECT kind FROM changes") == [{"kind": "added"}]


def test_changes_and_diff(crawler, serve):
    site = serve({"/": page("the fee is ten")})
    crawler.crawl(site.url())
    site["/"] = page("the fee is twelve")
    crawler.refresh()
    assert site.url() in crawler.run("-changes").stdout.decode()
    lines = crawler.run("-diff", site.url()).stdout.decode().splitlines()
    assert any(line.startswith("-") and "is ten" in line for line in lines)
    assert any(line.startswith("+") and "is twelve" in line for line in lines)


def test_adaptive_visits_a_changing_page_sooner_than_a_steady_one(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url(), "-adaptive", "-min_delay", 0)
    for version in range(6):
        site["/p0"] = page(f"version{version // 2}")
        crawler.refresh()
    assert crawler.row(site.url("/p0"))["due_at"] < crawler.row(site.url("/p1"))["due_at"]


def test_budgeted_runs_starve_nothing(crawler, serve):
    site = serve(hub(8))
    crawler.crawl(site.url(), "-loaded_delay", 0, "-modified_delay", 0)
    site.visits()
    seen = set()
    for _ in range(3):
        crawler.update("-budget", 3)
        asked = site.asked()
        assert len(asked) == 3
        seen.update(asked)
    assert seen == set(site.pages)


def test_max_age_tells_a_monitor(crawler, serve):
    crawler.crawl(serve(hub(1)).url())
    crawler.run("-status", "-max_age", 1)
    time.sleep(2)
    crawler.run("-status", "-max_age", 0.00001, code=3)


def test_the_query_language(crawler, serve):
    site = serve({"/": page("home", "a", "b", "c")})
    site["/a"] = page("to be or not to be, said the Café owner", title="Question")
    site["/b"] = page("the owner had a question: be to or not")
    site["/c"] = page("東京都の図書館で本を読む")
    crawler.crawl(site.url(), "-tag", "plays")
    expected = {
        "owner said": "/a",
        '"to be or not"': "/a",
        "CAFE": "/a",
        "owner -said": "/b",
        "said OR had": "/a /b",
        "title:question": "/a",
        "図書館": "/c",
        "owner tag:plays site:127.0.0.1": "/a /b",
        "owner site:other.test": "",
    }
    found = {query: crawler.search(query) for query in expected}
    assert found == {query: site.urls(*paths.split()) for query, paths in expected.items()}
    first, _ = crawler.hits("question")
    assert first["url"] == site.url("/a")
    assert "said" in crawler.hits("said")[0]["snippet"]


@pytest.mark.parametrize("query", ['"open', "a AND (", "title:", "*", "c++ [x]", "\\", "OR"])
def test_no_query_is_a_syntax_error(crawler, serve, query):
    crawler.crawl(serve(hub(1)).url())
    assert isinstance(crawler.hits(query), list)


def test_a_title_is_no_formula_in_a_spreadsheet(crawler, serve):
    crawler.crawl(serve({"/": page("home", title="=1+1")}).url())
    _, cell = crawler.run("-sql", "SELECT title FROM pages").stdout.decode().splitlines()
    assert "1+1" in cell and not cell.lstrip('"').startswith("=")


def test_the_web_pages_follow_the_base_and_keep_text_as_text(crawler, serve):
    markup = "&lt;img src=x onerror=go()&gt;"
    site = serve({"/": page(f"marker {markup}", title=markup)})
    crawler.crawl(site.url())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    crawler.start("-serve", port)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with opener.open(f"http://127.0.0.1:{port}{path}", timeout=10) as response:
            return response.read().decode()

    for _ in range(100):
        try:
            get("/healthz")
            break
        except OSError:
            time.sleep(0.2)
    assert site.url() in get("/?q=marker")
    for path in ("/?q=marker", "/dashboard", "/changes.atom"):
        assert "<img src=x" not in get(path)
    assert "# TYPE" in get("/metrics")
    site["/"] = page("rewritten")
    crawler.refresh()
    (hit,) = json.loads(get("/api/search?q=rewritten"))["hits"]
    assert hit["url"] == site.url()
