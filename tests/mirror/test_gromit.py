import re
import shutil
import signal
import sys

import pytest

from tests.support.mariadb import program
from tests.support.servers import Reply, Server, hub, page, redirect

GROMIT = ["gromit", "-q", "--delay", "0"]
SVG = Reply('<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>', type="image/svg+xml")
# Port 13 takes root, so this is gromit with another as its first argument.
WITH_DAYTIME_PORT = """
import functools, sys
from crawler.cli.gromit import main
from crawler.fetch import fetcher
fetcher.daytime = functools.partial(fetcher.daytime, port=int(sys.argv.pop(1)))
main()
"""


class Daytime(Server):
    def _talk(self, connection, _):
        self.log.append("asked")
        connection.sendall(self.pages["reply"])


def folder(shell, site):
    return shell.cwd / site.host / str(site.port)


def stamps(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {str(p.relative_to(root)): (p.stat().st_ino, p.stat().st_mtime_ns) for p in files}


def links(path):
    return re.findall('href="(.*?)"', path.read_text())


def test_a_second_run_touches_only_what_changed(shell, serve):
    site = serve({"/": page("home", "/a", "/b", "/c", "/d", "/old"), "/old": redirect("/a")})
    site.pages |= {"/a": page("a", "/late"), "/b": page("b"), "/c": page("c"), "/d": page("d")}
    root = folder(shell, site)
    shell.run(*GROMIT, "-mirror", site.url())
    assert links(root / "_index.html") == ["a", "b", "c", "d", "a"]
    assert links(root / "a") == [site.url("/late")]
    before = stamps(root)
    (root / "b").unlink()
    del site["/c"]
    site.pages |= {"/late": page("late", "/d/below"), "/d/below": page("below")}
    shell.run(*GROMIT, "-mirror", site.url())
    after = stamps(root)
    assert {name for name in before if before[name] != after[name]} == {"a", "b"}
    assert links(root / "a") == ["late"]
    assert "below" in (root / links(root / "late")[0]).read_text()


def test_sites_that_share_a_folder_link_to_each_other(shell, serve):
    second = serve({"/": page("second")})
    first = serve({"/": page("first", second.url())})
    shell.run(*GROMIT, "-mirror", first.url(), "-raw", second.url())
    (link,) = links(folder(shell, first) / "_index.html")
    assert link == f"../../{second.host}/{second.port}/_index.html"
    first.stop()
    published = ["--webhost", "example.org", "--webpath", "m", "--skip_download", "1"]
    shell.run(*GROMIT, "-mirror", *published, first.url())
    assert links(folder(shell, first) / "_index.html") == [f"http://example.org/m/{link[6:]}"]


def test_the_robot_introduces_itself_and_remembers_no_option(shell, serve):
    site = serve(
        hub(3) | {"/robots.txt": Reply("User-agent: law\nDisallow: /p0", type="text/plain")}
    )
    who = ["--useragent", "Bot/1", "--shortagent", "law", "--from", "a@h", "--url", "http://h/bot"]
    (shell.home / "state").mkdir()
    elsewhere = ["--db_temp", shell.home / "state", "--log_file", shell.home / "log"]
    foreign = {"WEBBASE_DB": f"sqlite:///{shell.home}/other", "WEBBASE_CONFIG": "absent"}
    shell.run(*GROMIT, *elsewhere, *who, "-exclude", site.url("/p1"), site.url(), env=foreign)
    sent = {(v.path, v.headers["user-agent"], v.headers["from"]) for v in site.visits()}
    assert sent == {(path, "Bot/1 (+http://h/bot)", "a@h") for path in ("/", "/p2")}
    log = (shell.home / "log").read_text()
    assert f"{site.url('/p2')} 200" in log
    done = shell.run(*GROMIT, *elsewhere, "-nolog", "-debug", site.url())
    visits = site.visits()
    assert len(visits) == 4 and not any("from" in visit.headers for visit in visits)
    assert f"GET {site.url('/p0')}" in done.stderr and (shell.home / "log").read_text() == log
    assert [path.name for path in shell.cwd.iterdir()] == [site.host]
    assert sorted(path.name for path in shell.home.iterdir()) == ["log", "state"]


def test_max_files_counts_files_and_not_requests(shell, serve):
    single, site, never = serve(hub(2)), serve(hub(5)), serve(hub(1))
    del site["/p0"]
    words = ["--no_recurse", 1, single.url(), "--no_recurse", 0, "--max_files", 3, site.url()]
    shell.run(*GROMIT, *words, "-mirror", never.url())
    assert (single.asked(), site.asked(), never.log) == (["/"], ["/", "/p0", "/p1", "/p2"], [])
    assert set(stamps(folder(shell, site))) == {"_index.html", "p1", "p2"}


def test_passing_errors_are_tried_again(shell, serve):
    site, answers = serve(hub(2)), iter([Reply(status=503), page("at last")])
    site.pages |= {"/p0": lambda _: next(answers), "/p1": Reply(status=500)}
    shell.run(*GROMIT, "--retry_delay", 0, "--retry-max", 2, site.url())
    assert site.asked() == ["/", "/p0", "/p0", "/p1", "/p1", "/p1"]
    assert "at last" in (folder(shell, site) / "p0").read_text()


def test_too_many_errors_end_the_run_with_its_files_saved(shell, serve):
    site = serve(hub(6) | {f"/p{n}": Reply(status=500) for n in range(6)})
    done = shell.run("gromit", "--delay", 0.01, "--max_consec_errors", 3, site.url(), code=1)
    assert "3 errors in a row" in done.stderr and len(site.visits()) == 4
    assert set(stamps(folder(shell, site))) == {"_index.html"}


def test_a_missing_start_page_needs_a_look(shell, serve):
    assert "404" in shell.run(*GROMIT, serve({}).url(), code=3).stderr


def test_a_stopped_run_has_written_what_it_received(shell, serve):
    site = serve(hub(1) | {"/p0": Reply(page("slow"), pause=30)})
    process = shell.start(*GROMIT, site.url())
    site.wait_for(3)
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 143
    assert set(stamps(folder(shell, site))) == {"_index.html"}


def test_a_file_that_cannot_be_written_costs_only_itself(shell, serve):
    site = serve({"/": page("home", "/a/x", "/b/x"), "/a/x": page("a"), "/b/x": page("b")})
    root = folder(shell, site)
    root.mkdir(parents=True)
    (root / "a").symlink_to(shell.home)
    crashing = shell.start(*GROMIT, "--stack_crash", 1, "--stack_trace", 1, site.url())
    assert b"Traceback" in crashing.communicate(timeout=50)[1] and crashing.returncode == 1
    assert not (root / "b").exists()
    # The cache is lost meanwhile, which a run mends by itself.
    for cached in (shell.cwd / ".gromit/cache").rglob("*.zst"):
        cached.write_text("rubbish")
    assert "symbolic link" in shell.run(*GROMIT, site.url(), code=1).stderr
    assert (root / "b/x").is_file() and not list(shell.home.iterdir())


def test_wrong_usage_changes_nothing(shell, serve):
    site = serve(hub(1))
    done = shell.run(*GROMIT, "-save", "rc", site.url(), "--delay", "soon", site.url(), code=2)
    assert "'soon'" in done.stderr and not site.log and not list(shell.cwd.iterdir())
    shell.run(*GROMIT, "-save", "rc")
    assert "set delay 0\n" in (shell.cwd / "rc").read_text()


def test_a_mirror_opens_from_disk_in_a_browser(shell, serve):
    chromium = program("chromium", "this test opens a mirror in it")
    playwright = pytest.importorskip("playwright.sync_api")
    head = '<base href="/d/x/"><link rel="stylesheet" href="../s.css?v=1">'
    site = serve({"/d/": page('<img src="é 1.svg">', "/d/sub/", head=head), "/d/sub/": page("sub")})
    site["/d/s.css?v=1"] = Reply('@import "/d/t.css?v=2";', type="text/css")
    site["/d/t.css?v=2"] = Reply("p { color: rgb(1, 2, 3) }", type="text/css")
    site["/d/x/%C3%A9%201.svg"] = SVG
    shell.run(*GROMIT, "-mirror", site.url("/d/"))
    site.stop()
    moved = shutil.move(folder(shell, site), shell.home / "moved")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium, args=offline).new_page()
        tab.goto(f"file://{moved}/d/_index.html")
        assert tab.evaluate("getComputedStyle(document.querySelector('p')).color") == "rgb(1, 2, 3)"
        assert tab.evaluate("document.images[0].naturalWidth") == 7
        tab.click("a")
        tab.wait_for_url("**/d/sub/_index.html")
        assert tab.inner_text("p") == "leaf sub"


def test_a_page_that_refreshes_at_once_has_a_file(shell, serve):
    stub = page("moved", head='<META HTTP-EQUIV="Refresh" content="0; url=/en/#top">')
    site = serve({"/": stub, "/en/": page("english", "/en/more"), "/en/more": page("more")})
    root = folder(shell, site)
    shell.run(*GROMIT, "--max_files", 2, site.url())
    assert set(stamps(root)) == {"_index.html", "en/_index.html"}
    assert (root / "_index.html").read_text() == stub
    shell.run(*GROMIT, "-mirror", site.url())
    assert (root / "_index.html").read_text() == stub.replace("/en/", "en/_index.html")
    before = stamps(root)
    shell.run(*GROMIT, "-mirror", site.url())
    assert stamps(root) == before


def test_messages_name_no_option_of_crawler(shell, serve):
    away = serve(hub(1))
    site = serve(hub(2) | {"/away": redirect(away.url()), "/i.svg": SVG})
    site["/p0"] = Reply(status=429, headers={"Retry-After": "3600"})
    words = ["gromit", "--delay", 0.01, "--retry_max", 0]
    done = shell.run(*words, site.url("/away"), site.url("/i.svg"), code=3)
    assert "-mirror" in done.stderr and "-include" in done.stderr
    assert not re.search("-move|-accept", done.stderr)
    done = shell.run(*words, "--no_recurse", 1, site.url(), "--no_recurse", 0, site.url())
    assert b"left alone until" in done.stdout and b"-depth" not in done.stdout


def test_pages_that_another_url_brought_are_asked_for_too(shell, serve):
    site = serve({"/": page("home", "/a/"), "/a/": page("a", "x"), "/a/x": page("old")})
    shell.run(*GROMIT, site.url("/a/"))
    site.visits()
    site["/a/x"] = page("new")
    shell.run(*GROMIT, site.url())
    visits = sorted((visit.path, visit.status) for visit in site.visits())
    assert visits == [("/", 200), ("/a/", 304), ("/a/x", 200)]
    assert "new" in (folder(shell, site) / "a/x").read_text()


def test_a_missing_start_page_is_not_forgotten_over_a_retry(shell, serve):
    missing, site = serve({}), serve(hub(1) | {"/p0": Reply(status=500)})
    retries = ["--retry_delay", 0, "--retry_max", 1]
    assert "404" in shell.run(*GROMIT, *retries, missing.url(), site.url(), code=3).stderr
    assert missing.asked() == ["/"]


def test_only_max_consec_errors_gives_a_server_up(shell, serve):
    site = serve(hub(60) | {f"/p{n}": Reply(status=500) for n in range(60)})
    done = shell.run(*GROMIT, "--delay", 0.001, "--retry_max", 0, site.url(), code=1)
    asked = site.asked()
    assert "50 errors in a row" in done.stderr and len(asked) == len(set(asked)) == 51


@pytest.mark.parametrize(
    ("reply", "spec"),
    [
        (b"Tue Feb 22 03:10:00 1982\r\n", "60,0309-0315=0.3"),
        (b"no idea\r\n", "0.3,0000-2359=60"),
    ],
)
def test_the_daytime_port_is_asked_once(shell, serve, request, reply, spec):
    site = serve(hub(1) | {"/p0": Reply(status=500), "/other/": page("other")})
    clock = Daytime({"reply": reply}, site.host)
    request.addfinalizer(clock.stop)
    gromit = [sys.executable, "-c", WITH_DAYTIME_PORT, clock.port, "--delay", spec]
    retries = ["--retry_delay", 0, "--retry_max", 1]
    shell.run(*gromit, *retries, site.url(), "-mirror", site.url("/other/"), seconds=30)
    first, second, *others = site.visits()
    assert second.time - first.time > 0.25 and len(others) == 2
    assert clock.log == ["asked"]


def test_the_delay_holds_from_one_folder_to_the_next(shell, serve):
    site = serve({"/a": page("a"), "/b": page("b")})
    shell.run(*GROMIT, "--delay", 2, "-to", "one", site.url("/a"), "-to", "two", site.url("/b"))
    first, second = site.visits()
    assert second.time - first.time >= 2
