import json
import signal
import sys
import time
from itertools import pairwise

import pytest

from tests.support.servers import Reply, hub, page, redirect


def gaps(visits):
    return [b.time - a.time for a, b in pairwise(visits)]


def test_one_command_copies_one_url_with_no_set_up(shell, serve):
    site = serve({"/a.html": page("alpha", "b.html"), "/b.html": page("beta")})
    shell.run("crawler", site.url("/a.html"), seconds=20)
    assert site.asked() == ["/a.html"]
    copy = shell.run("crawler", "-cat", site.url("/a.html")).stdout
    assert copy.decode() == site.pages["/a.html"]
    assert site.url("/a.html") in shell.run("crawler", "-search", "alpha").stdout.decode()


def test_a_crawl_stays_under_its_base_and_asks_once(crawler, serve):
    other = serve({"/docs/": page("elsewhere")})
    links = ["a", "a#part", "sub/b", "../up", "/docs-old/x", other.url("/docs/"), "mailto:a@b.test"]
    site = serve({"/docs/i": page("home", *links), "/docs/a": page("alpha", "i")})
    site["/docs/sub/b"] = page("beta", "../a")
    assert crawler.crawl(site.url("/docs/i"))["added"] == 3
    assert site.asked() == ["/docs/a", "/docs/i", "/docs/sub/b"]
    assert other.log == []
    assert crawler.search("beta") == site.urls("/docs/sub/b")


def test_depth_counts_documents_breadth_first(crawler, serve):
    site = serve({"/": page("home", "dead", "a", "b"), "/a": page("alpha", "c", "d")})
    site.pages |= {f"/{name}": page(name * 3) for name in "bcd"}
    crawler.crawl(site.url(), "-depth", 3)
    assert crawler.indexed() == site.urls("/", "/a", "/b")
    crawler.crawl(site.url(), "-depth", 5)
    assert crawler.indexed() == site.urls("/", "/a", "/b", "/c", "/d")


def test_level_counts_links_and_not_redirects(crawler, serve):
    site = serve({"/": page("home", "r"), "/r": redirect("/a"), "/a": page("alpha", "b")})
    site["/b"] = page("beta")
    crawler.crawl(site.url(), "-level", 2)
    assert site.asked() == ["/", "/a", "/r"]
    assert crawler.status(site.url("/r")) == "redirected"


@pytest.fixture
def one_of_each(crawler, serve):
    """A site with one page in each of the four timed statuses."""
    site = serve({"/": page("home", "new", "gone", "sick"), "/new": page("one")})
    site["/sick"] = Reply("", 500)
    crawler.crawl(site.url())
    site["/new"] = page("two")
    crawler.refresh()
    site.log.clear()
    return site


def test_each_status_has_its_default_delay(crawler, one_of_each):
    urls = [one_of_each.url(path) for path in ("/new", "/", "/gone", "/sick")]
    assert [(crawler.status(url), crawler.days_until_due(url)) for url in urls] == [
        ("loaded", 7),
        ("not_modified", 30),
        ("not_found", 60),
        ("timeout", 3),
    ]
    assert crawler.update()["requests"] == 0
    assert one_of_each.log == []


@pytest.mark.parametrize(
    ("option", "path"),
    [
        ("-loaded_delay", "/new"),
        ("-modified_delay", "/"),
        ("-not_modified_delay", "/"),
        ("-not_found_delay", "/gone"),
        ("-timeout_delay", "/sick"),
    ],
)
def test_each_delay_makes_its_own_status_due_for_one_run(crawler, one_of_each, option, path):
    crawler.update(option, 0)
    assert set(one_of_each.asked()) == {path}
    crawler.update()
    assert one_of_each.asked() == []


def test_a_stored_delay_expires(crawler, serve):
    site = serve({"/": page("before")})
    crawler.crawl(site.url(), "-loaded_delay", 0.00002)
    site["/"] = page("after")
    time.sleep(3)
    crawler.update()
    assert crawler.search("after") == site.urls("/")


def test_a_refresh_is_conditional_and_the_index_follows(crawler, serve):
    site = serve(hub(3))
    crawler.crawl(site.url())
    site.visits()
    site["/p0"] = page("rewritten", "fresh")
    site["/fresh"] = page("newcomer")
    del site["/p1"]
    summary = crawler.refresh()
    answers = {visit.path: visit.status for visit in site.visits()}
    assert answers == {"/": 304, "/p0": 200, "/p1": 404, "/p2": 304, "/fresh": 200}
    assert [summary[key] for key in ("added", "changed", "removed")] == [1, 1, 1]
    assert crawler.indexed() == site.urls("/", "/p0", "/p2", "/fresh")
    assert crawler.search("word0") == set()
    assert crawler.search("rewritten") == site.urls("/p0")


def test_last_modified_is_sent_back_as_it_came(crawler, serve):
    date = "Tue, 03 Mar 2020 10:00:00 GMT"
    site = serve({"/": Reply(page("home"), headers={"Last-Modified": date}, etag=False)})
    crawler.crawl(site.url())
    crawler.refresh()
    assert site.visits()[-1].headers["if-modified-since"] == date
    assert crawler.status(site.url()) == "not_modified"


def test_where_start_picks_home_pages_and_their_options_are_kept(crawler, serve):
    law, news = serve(hub(1)), serve(hub(1))
    crawler.crawl(law.url(), "-tag", "law", "-agent", "lawbot/2", "-disallow", "/p0")
    crawler.crawl(news.url())
    law.visits()
    news.visits()
    crawler.refresh("-where_start", "tag = 'law' AND url LIKE 'http:%'")
    assert [(v.path, v.headers["user-agent"]) for v in law.visits()] == [("/", "lawbot/2")]
    assert news.log == []


@pytest.mark.parametrize(
    ("options", "paths"),
    [
        (["-filter", "/youpi/ && !/youpinsc/"], ["/d/youpi"]),
        (["-filter", r"(/OTHER/i || /x\/y/) && !/z$/"], ["/d/other", "/d/x/y"]),
        (["-disallow", "/d/you /d/x/", "-allow", "/d/x/z /out"], ["/d/other", "/d/x/z", "/out"]),
    ],
)
def test_filters_and_prefixes(crawler, serve, options, paths):
    links = ["/d/youpi", "/d/youpinsc", "/d/other", "/d/x/y", "/d/x/z", "/out"]
    site = serve({"/d/": page("home", *links)} | {link: page(link) for link in links})
    crawler.crawl(site.url("/d/"), *options)
    assert site.asked() == ["/d/", *paths]


def test_accept_and_size_limit(crawler, serve):
    site = serve({"/": page("home", "t", "i", "z", "big"), "/big": page("huge " * 2000)})
    site["/t"] = Reply("leaf plain", type="text/plain")
    site["/i"] = Reply(b"\x89PNG\r\n\x1a\n", type="image/png")
    site["/z"] = Reply(b"PK\x05\x06" + bytes(18), type="application/zip")
    crawler.crawl(site.url(), "-accept", "text/*, image/png", "-size_limit", 5000)
    assert crawler.indexed() == site.urls("/", "/t")
    assert crawler.run("-cat", site.url("/i")).stdout == b"\x89PNG\r\n\x1a\n"
    assert [crawler.row(site.url(path))["reason"] for path in ("/z", "/big")] == ["type", "size"]


def test_unescape(crawler, serve):
    site = serve({"/": page("home", "q?a=%2Fx%26y")})
    crawler.crawl(site.url(), "-unescape")
    assert site.asked() == ["/", "/q?a=/x%26y"]


def test_robots_txt_is_obeyed_unless_turned_off(crawler, serve):
    rules = Reply("User-agent: *\nDisallow: /p0\n", type="text/plain")
    site, manual = (serve(hub(2) | {"/robots.txt": rules}) for _ in range(2))
    crawler.crawl(site.url(), "-allow", "/p0")
    assert site.asked() == ["/", "/p1"]
    crawler.crawl(manual.url(), "-norobot_exclusion", "-robot_delay", 60, seconds=20)
    assert manual.asked() == ["/", "/p0", "/p1"]


def test_each_server_keeps_its_delay_while_others_are_visited(crawler, serve):
    one, two = serve(hub(2)), serve(hub(2))
    crawler.run("-depth", 9, "-robot_delay", 1, "--", one.url(), two.url())
    first, second = one.visits(), two.visits()
    assert len(first) == len(second) == 3
    assert min(gaps(first) + gaps(second)) > 0.9
    assert second[0].time < first[1].time and first[0].time < second[1].time


def test_sleepy_makes_one_request_at_a_time(crawler, serve):
    sites = [serve({k: Reply(v, pause=0.2) for k, v in hub(2).items()}) for _ in range(2)]
    crawler.run("-depth", 9, "-robot_delay", 0, "-sleepy", *(site.url() for site in sites))
    visits = sorted(sites[0].visits() + sites[1].visits(), key=lambda visit: visit.time)
    assert len(visits) == 6 and min(gaps(visits)) > 0.19


def test_a_silent_page_times_out_alone(crawler, serve):
    site = serve(hub(2) | {"/p0": Reply("late", pause=40)})
    crawler.crawl(site.url(), "-timeout", 1, seconds=20)
    assert crawler.status(site.url("/p0")) == "timeout"
    assert crawler.indexed() == site.urls("/", "/p1")


def test_cookies_are_sent_back(crawler, serve):
    site = serve({"/": Reply(page("home", "a"), headers={"Set-Cookie": "k=v"}), "/a": page("a")})
    crawler.crawl(site.url())
    assert site.visits()[-1].headers["cookie"] == "k=v"


def test_no_hook_then_rehook(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url(), "-no_hook")
    assert crawler.indexed() == set()
    site.log.clear()
    crawler.run("-rehook")
    assert crawler.indexed() == site.urls("/", "/p0", "/p1")
    assert site.log == []


def test_rebuild_crawls_unless_told_not_to(crawler, serve):
    site = serve(hub(2))
    crawler.crawl(site.url(), "-loaded_delay", 0)
    site["/p0"] = page("rewritten")
    site.log.clear()
    sizes = ["-hook_cache_size", 20000000, "-hook_page_size", 8192, "-hook_compress", 0]
    crawler.run("-rebuild", *sizes, env={"ECILA_NO_CRAWL": "1"})
    assert site.log == []
    assert crawler.search("word0") == site.urls("/p0")
    crawler.run("-rebuild")
    crawler.run("-rebuild_resume")
    assert crawler.search("rewritten") == site.urls("/p0")
    assert len(crawler.indexed()) == 3


@pytest.mark.parametrize("force", [False, True])
def test_an_interrupted_pass_resumes_unless_update_is_given(crawler, serve, force):
    site = serve({path: Reply(body, pause=0.15) for path, body in hub(20).items()})
    options = ["-robot_delay", 0, "-depth", 99, "-connections", 1, "-noheuristics", site.url()]
    process = crawler.start(*options)
    site.wait_for(10)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=10)
    assert process.returncode == 130
    assert crawler.sql("SELECT status FROM start") == [{"status": "exploring"}]
    before = set(site.asked())
    crawler.run(*(["-update"] if force else []), *options)
    repeated = before & set(site.asked())
    assert repeated == before if force else len(repeated) <= 1
    assert len(crawler.indexed()) == 21
    assert crawler.sql("SELECT status FROM start") == [{"status": "explored"}]


def test_the_views_answer_in_any_sql_client(crawler, serve):
    site = serve({"/": page("home", "a", "dead", title="Front"), "/a": page("alpha")})
    crawler.crawl(site.url())
    home = crawler.row(site.url())
    assert (home["title"], home["http_code"], home["in_index"]) == ("Front", 200, 1)
    assert home["size"] == len(site.pages["/"])
    assert (crawler.dir / home["cache_file"]).is_file()
    assert crawler.sql("SELECT source_url, target_url, http_code FROM broken_links") == [
        {"source_url": site.url(), "target_url": site.url("/dead"), "http_code": 404}
    ]
    levels = {row["url"]: row["level"] for row in crawler.sql("SELECT * FROM start_pages")}
    assert (levels[site.url()], levels[site.url("/a")]) == (1, 2)
    added = crawler.sql("SELECT url FROM changes WHERE kind = 'added'")
    assert {row["url"] for row in added} == site.urls("/", "/a")
    assert crawler.sql("SELECT loaded FROM runs") == [{"loaded": 2}]
    assert len(crawler.sql("SELECT host FROM hosts")) == 1
    query = "SELECT url FROM pages WHERE url LIKE '%/a'"
    assert json.loads(crawler.run("-sql", query, "-json").stdout) == [{"url": site.url("/a")}]


def test_case_long_urls_and_emoji_are_kept(crawler, serve):
    paths = ["/Page", "/page", "/" + "x" * 1500 + "1", "/" + "x" * 1500 + "2"]
    site = serve({path: page(f"word{n}", title="Hi 🦉") for n, path in enumerate(paths)})
    site["/"] = page("home", *paths)
    crawler.crawl(site.url())
    assert crawler.indexed() == site.urls("/", *paths)
    rows = crawler.sql(f"SELECT title FROM pages WHERE url = '{site.url('/Page')}'")
    assert rows == [{"title": "Hi 🦉"}]


def test_a_url_list_as_notepad_saves_it(crawler, serve, shell):
    site = serve(hub(2))
    text = f"# ours\r\n\r\n  {site.url('/p0')} \r\n{site.url('/p1')}"
    (shell.cwd / "list.txt").write_bytes(text.encode("utf-16"))
    crawler.run("-robot_delay", 0, "-urls", "list.txt")
    assert crawler.indexed() == site.urls("/p0", "/p1")


@pytest.mark.parametrize(
    "channel", ["", "_webbase", "_webtools", "_hook", "_hooks", "_robots", "_cookies", "_crawl"]
)
def test_each_verbose_channel_says_more(crawler, serve, channel):
    def lines(*options):
        site = serve({"/": Reply(page(f"home{len(options)}"), headers={"Set-Cookie": "k=v"})})
        return len(crawler.run(*options, site.url()).stderr.splitlines())

    assert lines(f"-verbose{channel}") > lines()


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["-create", "-depth", "3", "URL"], "-create"),
        (["-dept", "3", "URL"], "-depth"),
        (["-loaded_delay", "soon", "URL"], "-loaded_delay"),
        (["-filter", "/a/ &&", "URL"], "-filter"),
        (["URL", "file:///etc/hostname"], "file:"),
        (["-update", "-where_start", "colour = 1"], "colour"),
        (["-update", "-where_start", "1); DELETE FROM start; --"], "-where_start"),
        (["-sql", "DELETE FROM start"], "-sql"),
    ],
)
def test_wrong_usage_is_named_and_changes_nothing(crawler, serve, words, named):
    site = serve(hub(1))
    crawler.crawl(site.url("/p0"))
    result = crawler.run(*(site.url() if word == "URL" else word for word in words), code=2)
    assert named in result.stderr
    assert crawler.sql("SELECT url FROM start") == [{"url": site.url("/p0")}]


def test_create_again_keeps_the_data(crawler, serve):
    crawler.crawl(serve(hub(1)).url())
    crawler.run("-create", "-net_buffer", "2Mb")
    assert len(crawler.indexed()) == len(crawler.sql("SELECT url FROM pages")) == 2


def test_an_unreachable_database_is_named_but_not_its_password(shell):
    result = shell.run("crawler", "-socket", "no.sock", "-password", "s3cret", "-update", code=1)
    assert "no.sock" in result.stderr and "s3cret" not in result.stderr


def test_a_home_page_that_is_down_asks_for_a_look(crawler, serve):
    site = serve({})
    site.stop()
    assert site.url() in crawler.run(site.url(), code=3).stderr


def test_an_update_on_the_wrong_base_or_folder_is_no_success(crawler, serve, shell):
    assert "-create" in shell.run("crawler", "-update", code=1).stderr
    crawler.run("-update", code=1)
    crawler.crawl(serve(hub(1)).url())
    crawler.run("-update", "-where_start", "tag = 'none'", code=1)


def test_set_stores_options_and_requests_nothing(crawler, serve):
    site = serve(hub(1))
    crawler.run("-set", "-depth", 9, "-robot_delay", 0, "-every", 2, site.url())
    assert site.log == []
    crawler.update()
    assert crawler.days_until_due(site.url("/p0")) == 2


HOOK = """
import os
from indexer_hooks import Hook

class Journal(Hook):
    def put(self, document):
        self.note("put", document.url, document.title)

    def delete(self, url):
        self.note("delete", url)

    def commit(self):
        pass

    def note(self, *words):
        if os.path.exists("broken"):
            raise OSError("out of order")
        with open("journal", "a") as file:
            print(*words, file=file)
"""


def test_a_hook_of_ones_own_misses_nothing_and_holds_up_nothing(crawler, serve, shell):
    def journal():
        lines = set((shell.cwd / "journal").read_text().splitlines())
        (shell.cwd / "journal").unlink()
        return lines

    site = serve(hub(2))
    crawler.crawl(site.url())
    (shell.cwd / "mine.py").write_text(HOOK)
    shell.env["PYTHONPATH"] = str(shell.cwd)
    crawler.run("-create", "-hook", "mine:Journal")
    crawler.update()
    assert journal() == {f"put {url} Page" for url in site.urls(*site.pages)}
    site["/p0"] = page("rewritten", title="New")
    del site["/p1"]
    (shell.cwd / "broken").touch()
    assert "out of order" in crawler.run("-update", "-noheuristics", code=1).stderr
    assert crawler.search("rewritten") == site.urls("/p0")
    (shell.cwd / "broken").unlink()
    crawler.update()
    assert journal() == {f"put {site.url('/p0')} New", f"delete {site.url('/p1')}"}


SCRIPT = """
import asyncio, sys
from crawler import Crawler

async def main():
    with Crawler(dir="data") as crawler:
        crawler.add(sys.argv[1], depth=-1, robot_delay=0)
        print(crawler.update().added, crawler.search("word1").hits[0].url)

asyncio.run(main())
"""


def test_the_library_works_quietly_inside_an_event_loop(shell, serve):
    site = serve(hub(2))
    (shell.cwd / "script.py").write_text(SCRIPT)
    result = shell.run(sys.executable, "script.py", site.url())
    assert (result.stdout.decode().split(), result.stderr) == (["3", site.url("/p1")], "")
