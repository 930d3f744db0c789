"""Usage, settings and what a person sees."""

import contextlib
import os
import pty
import select
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from crawler import Crawler
from crawler.cli import parse_arguments
from crawler.reports.safe_output import to_json
from crawler.settings import config, options
from tests.support.mariadb import connect
from tests.support.servers import hub, page
from webbase import UsageError, WebbaseError

ROOT = Path(__file__).parents[2]
HOOKS = """
class Talks:
    def put(self, document): print("got", document.url)
    def delete(self, url): pass
    def commit(self): pass

class Quits(Talks):
    def commit(self): raise SystemExit(0)
"""


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["-depth"], "-depth needs a value"),
        (["-tag", "-update"], "-tag needs a value"),
        (["-upd"], "did you mean -update"),
        (["-size_limit", "big"], "-size_limit: expected a size"),
        (["-hook_compress", "2"], "1 or 0"),
        (["-disallow", "docs"], "start with /"),
        (["-max_removal", "101"], "0 to 100"),
        (["-ignore_css", "a["], "-ignore_css"),
        (["-scope", "tag:a", "-scope", "tag:b"], "takes one value"),
        (["-changes", "-changes", "2"], "takes one value"),
        (["-disallow", "/a#top"], "no #"),
        (["-drop_params", "ref=x"], "names of parameters"),
        (["-exclude", "http://h/a/,http://h/b/"], "repeat the option"),
        (["-exclude", "http://h/*/print"], "-disallow takes patterns"),
        (["-quiet=1"], "takes no value"),
    ],
)
def test_a_wrong_word_is_named(words, named):
    with pytest.raises(UsageError, match=named):
        parse_arguments.parse(words)


@pytest.mark.parametrize(
    ("name", "several", "joined"),
    [
        ("disallow", ["/a/,/b,c", "*.pdf$; /d"], "/a/ /b,c *.pdf$ /d"),
        ("accept", ["text/html", "image/*"], "text/html,image/*"),
        ("drop_params", ["a,b", "c"], "a b c"),
        ("filter", ["/a/ || /b/", "!/c/"], "( /a/ || /b/ ) && !/c/"),
        ("noindex", ["/a/ && /b/", "/c/"], "/a/ && /b/ || /c/"),
        ("tag", ["b", "a", "b"], ["b", "a"]),
        ("depth", ["1", "1"], 1),
    ],
)
def test_repeats_add_up_as_a_list_does(name, several, joined):
    words = [word for each in several for word in (f"-{name}", each)]
    assert parse_arguments.parse(words).given == {name: joined}
    assert options.read_stored({name: several}) == options.read_stored({name: joined})


def test_a_later_setting_replaces_an_earlier_one_with_a_notice(crawler):
    run = crawler.run("-set", "-depth", 1, "-depth", 2, "http://127.0.0.1:1/")
    assert "-depth takes one value, so only the last counts" in run.stderr
    assert crawler.sql("SELECT depth FROM start") == [{"depth": 2}]


def test_no_hook_in_the_config_file_holds_for_set(crawler, serve, tmp_path):
    site = serve(hub(0))
    crawler.crawl(site.url())
    (tmp_path / "c.toml").write_text("no_hook = true")
    run = crawler.run(
        "-config", tmp_path / "c.toml", "-set", "-tag", "a", "-render_post", site.url()
    )
    assert "-render_post has no effect" in run.stderr and crawler.search("tag:a") == set()


def test_values_may_look_like_options_and_some_may_be_left_out():
    found = parse_arguments.parse(
        ["--depth=-1", "-changes", "-search", "-json", "-prune", "3", "--", "-x"]
    )
    assert found.given == {"depth": -1, "changes": 7, "search": "-json", "prune": 3}
    assert found.words == ["-x"]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["-update", "-depth", 3], "-depth is stored"),
        (["-min_delay", 100, "http://127.0.0.1:1/"], "above -max_delay"),
        (["-set", "-level", 1, "-unset", "level", "http://127.0.0.1:1/"], "both given"),
        (["-create", "-unhook", "mine:Hook"], "-unhook"),
        (["-refresh", "-every", 1, "http://127.0.0.1:1/"], "cannot be combined"),
        (["-limit", 3], "-limit goes with -search"),
        (["-status", "-rehook"], "cannot be combined"),
        (["-config", "~no_such_user/c.toml", "-status"], "~no_such_user"),
        (["-host", "a..b", "-status"], "no host name"),
        (["-db", "mysql://u:s3cret@127.0.0.1:99999/b", "-status"], "1 to 65535"),
        (["-db", "mysql://u:s3cret@127.0.0.1:1/b?read_timeout=x", "-status"], "read_timeout"),
        (["-db", "mysql://u:s3cret@127.0.0.1:1/b?ssl_ca=gone.pem", "-status"], "gone.pem"),
        (["example.org"], "https://example.org/"),
        (["-db", "postgresql://u:s3cret@h/b", "-status"], "not postgresql"),
        (["-create", "-hook", "json:JSONDecoder"], "put, delete and commit"),
        (["-create", "-index", "lucene"], "lucene"),
        (["-create", "-hook", "no.such:Hook"], "no.such"),
    ],
)
def test_wrong_usage_is_one_line_and_makes_nothing(shell, words, named):
    (line,) = shell.run("crawler", *words, code=2).stderr.splitlines()
    assert named in line and "s3cret" not in line
    assert list(shell.home.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("dept = 3", "did you mean -depth"),
        ("depth = 'deep'", "-depth: expected"),
        ("adaptive = 'no'", "true or false"),
        ("robot_delay = false", "-robot_delay: expected a value"),
        ("agent = ['a', 'b']", "takes one value"),
        ("tag = [['a', 'b']]", "not a list"),
        ("modified_delay = 1\nnot_modified_delay = 2", "both of its names"),
        ("update = true", "cannot be used here"),
        ("depth: 3", "line 1"),
    ],
)
def test_a_wrong_config_file_is_named(tmp_path, text, named):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UsageError, match=f"mine.toml.*{named}"):
        config.load(tmp_path / "mine.toml")


def test_the_config_file_gives_way_to_stored_options_and_reaches_stored_pages(crawler, serve):
    site, path = serve(hub(2)), crawler.shell.home / ".config/webbase/config.toml"
    path.parent.mkdir(parents=True)
    path.write_text("robot_delay = 0\r\ndepth = -1\r\nevery = 5\r\ntag = 'a'", encoding="utf-16")
    crawler.run("-tag", "b", site.url())
    assert crawler.sql("SELECT options FROM start") == [{"options": '{"tag": "b"}'}]
    path.write_text("depth = -1\nevery = 2\ndisallow = ['/p1']")
    assert crawler.update()["removed"] == 1
    assert crawler.days_until_due(site.url()) == 2
    assert crawler.search("tag:b") == site.urls("/", "/p0")


def test_a_wrong_tuning_file_is_found_before_anything_is_removed(crawler, serve):
    site = serve(hub(0))
    crawler.crawl(site.url())
    (crawler.shell.home / ".mifluz").write_text("wordlist_cache_size: much")
    crawler.run("-remove", site.url(), code=2)
    assert crawler.sql("SELECT url FROM start")


def test_the_account_comes_from_my_cnf_and_a_wrong_password_is_not_shown(shell, scratch_mariadb):
    with connect(scratch_mariadb.socket) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE USER reader@localhost IDENTIFIED BY 'pä#ss'")
        cursor.execute("GRANT ALL ON library.* TO reader@localhost")
    lines = ["[mysqld]", "user=x", "[client]", "user = reader", 'password="pä#ss" # note']
    (shell.home / ".my.cnf").write_text("\n".join([*lines, f"socket={scratch_mariadb.socket}"]))
    assert b"mysql-library" in shell.run("crawler", "-base", "library", "-create").stdout
    refused = shell.run("crawler", "-base", "library", "-password", "s3cret", "-status", code=1)
    assert "Access denied" in refused.stderr and "s3cret" not in refused.stderr


def test_a_clean_run_prints_one_line_and_a_quiet_one_none(crawler, serve):
    site = serve(hub(1))
    assert b"links were not followed" in crawler.run(site.url()).stdout
    result = crawler.run("-update")
    assert (len(result.stdout.splitlines()), result.stderr) == (1, "")
    result = crawler.run("-update", "-quiet")
    assert (result.stdout, result.stderr) == (b"", "")
    assert "nothing to resume" in crawler.run().stderr


def test_the_index_catches_up_though_there_is_no_pass_to_resume(crawler, serve):
    crawler.crawl(serve(hub(1)).url(), "-no_hook")
    crawler.run("-no_hook")
    assert not crawler.indexed()
    crawler.run()
    assert len(crawler.indexed()) == 2


def test_a_run_needs_no_open_output(shell, serve):
    shell.run("sh", "-c", 'crawler "$0" >&- 2>&-', serve(hub(0)).url())
    assert b"leaf" in shell.run("crawler", "-search", "home").stdout


def test_columns_of_one_name_all_reach_the_json(crawler):
    rows = crawler.json("-sql", "SELECT 1 AS a, 2 AS a, 3 AS a_2")
    assert rows == [{"a": 1, "a_3": 2, "a_2": 3}]


def test_search_prints_a_page_of_hits_as_json(crawler, serve):
    site = serve(hub(3))
    crawler.crawl(site.url())
    result = crawler.json("-search", "leaf -home", "-limit", 2, "-offset", 2)
    (hit,) = result["hits"]
    assert result["total"] == 3 and hit == crawler.hits("leaf -home")[2]
    assert hit.keys() == {"url", "title", "snippet", "score"}


def test_a_long_query_ends_with_a_signal_or_with_its_reader(crawler):
    numbers = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 900)"
    process = crawler.start("-sql", f"{numbers} SELECT a.n FROM t a, t b, t c")
    process.stdout.read(10)
    process.stdout.close()
    assert (process.wait(20), process.stderr.read()) == (141, b"")
    slow = f"{numbers} SELECT COUNT(*) FROM t a, t b, t c, t d"
    slow = "SELECT SLEEP(30)" if crawler.socket else slow
    process = crawler.start("-verbose_webbase", "-sql", slow)
    assert b"connected" in process.stderr.readline()
    time.sleep(0.5)
    process.terminate()
    assert process.wait(5) == 143


def test_a_terminal_is_told_what_the_run_waits_for(shell, serve):
    site, (ours, theirs), shown = serve(hub(1)), pty.openpty(), b""
    env = shell.env | {"TERM": "xterm", "COLUMNS": "200"}
    command = ["crawler", "-depth", "9", site.url()]
    shell.started.append(subprocess.Popen(command, env=env, stdout=theirs, stderr=theirs))
    deadline = time.monotonic() + 40
    with contextlib.ExitStack() as stack:
        for end in (ours, theirs):
            stack.callback(os.close, end)
        while b"(-robot_delay 60)" not in shown:
            assert time.monotonic() < deadline, shown
            if select.select([ours], [], [], 1)[0]:
                shown += os.read(ours, 4096)
    assert f"for {site.host}:{site.port}".encode() in shown


def test_crawled_text_cannot_steer_the_terminal(crawler, serve):
    site = serve({"/": page("alpha \x1b[2J \u202e beta", title="\x9b31m")})
    crawler.crawl(site.url())
    for words in (["-search", "alpha"], ["-text", site.url()], ["-sql", "SELECT * FROM pages"]):
        assert not set(crawler.run(*words).stdout.decode()) & set("\x1b\x9b\u202e")


def test_with_json_stdout_holds_one_value_whoever_prints(crawler, serve):
    (crawler.shell.cwd / "mine.py").write_text(HOOKS)
    crawler.fork, crawler.shell.env["PYTHONPATH"] = False, str(crawler.shell.cwd)
    crawler.run("-create", "-hook", "mine:Talks")
    assert crawler.crawl(serve(hub(0)).url())["added"] == 1
    assert crawler.json("-version").keys() == {"version"}


def test_a_hook_that_exits_has_failed(crawler, serve):
    (crawler.shell.cwd / "mine.py").write_text(HOOKS)
    crawler.fork, crawler.shell.env["PYTHONPATH"] = False, str(crawler.shell.cwd)
    site = serve(hub(0))
    crawler.run("-create", "-hook", "mine:Quits")
    assert "mine:Quits failed" in crawler.run(site.url(), code=1).stderr
    assert crawler.indexed() == site.urls("/")


def test_a_hook_given_from_python_keeps_its_backlog(tmp_path, serve, monkeypatch):
    class Memory(dict):
        broken = True

        def put(self, document):
            if self.broken:
                raise OSError("out of order")
            self[document.url] = document.revision

        def delete(self, url):
            del self[url]

        def commit(self):
            pass

        def revisions(self):
            return list(self.items())

    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    site, memory = serve(hub(2)), Memory()
    with Crawler(dir=tmp_path, hooks={"memory": memory}) as crawler:
        crawler.add(site.url(), depth=-1, robot_delay=0)
        with pytest.raises(WebbaseError, match="memory failed: out of order"):
            crawler.update()
        assert crawler.search("leaf").total == 3
        memory.broken = False
        assert crawler.update().requests == 0
        memory["http://stray.test/"] = memory.pop(site.url())
        assert crawler.rehook() == {"missing": 1, "stale": 0, "extra": 1, "damaged_cache": 0}
        assert memory == {each.url: each.revision for each in crawler.documents()}


def test_the_wheel_runs_the_main_job_outside_the_checkout(shell, serve):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", shell.home]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(shell.home.glob("*.whl"))) as wheel:
        wheel.extractall(shell.cwd)
    site = serve(hub(1))
    script = (
        "from webbase.db.migrate import *; print(scripts())\n"
        "from crawler.cli.crawler import *; main()"
    )
    result = shell.run(sys.executable, "-c", script, "-depth", 9, "-robot_delay", 0, site.url())
    assert str(shell.cwd / "webbase/_migrations").encode() in result.stdout
    assert b"2 added" in result.stdout


def test_an_infinite_number_is_valid_json():
    assert to_json([{"n": float("inf"), "m": 1.5}]) == '[{"n": "Infinity", "m": 1.5}]'


def test_a_refused_cluster_starts_no_rebuild(crawler):
    crawler.run("-create")
    crawler.run("-rebuild", "-cluster", "nonsense", code=2)
    assert crawler.json("-rebuild_resume") == {"documents": None}
