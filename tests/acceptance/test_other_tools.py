import itertools
import os
import re
import sys

import pytest

from tests.support.servers import Raw, Reply, hub, page, redirect

GROMIT = ["gromit", "-q", "--delay", "0"]
PNG = Reply(b"\x89PNG\r\n\x1a\n", type="image/png")


@pytest.fixture(autouse=True)
def scratch_environment(shell, monkeypatch):
    for name in set(os.environ) - set(shell.env):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(shell.home))


def folder(root, site):
    return root / site.host / str(site.port)


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


def test_gromit_options_apply_to_the_urls_after_them(shell, serve):
    pages = {"/": page('home <img src="/i.png">', "/a/b.html", "/cgi-bin/x"), "/i.png": PNG}
    raw, mirror = (serve(pages | {"/a/b.html": page("beta")}) for _ in range(2))
    shell.run(*GROMIT, "-to", "one", raw.url(), "-to", "two", "-mirror", mirror.url())
    assert files(folder(shell.cwd / "one", raw)) == {"_index.html", "a/b.html"}
    assert files(folder(shell.cwd / "two", mirror)) == {"_index.html", "a/b.html", "i.png"}
    assert (folder(shell.cwd / "one", raw) / "_index.html").read_text() == pages["/"]
    assert "/cgi-bin/x" not in raw.asked()


def test_gromit_rewrites_links_to_local_or_remote(shell, serve):
    style = '<link rel="stylesheet" href="/d/s.css">'
    site = serve({"/d/": page("home", "/d/sub/#top", "/outside", head=style), "/d/i.png": PNG})
    site["/d/sub/"] = page("sub", "/d/")
    site["/d/s.css"] = Reply("p { background: url(/d/i.png) }", type="text/css")
    shell.run(*GROMIT, "-mirror", site.url("/d/"))
    root = folder(shell.cwd, site) / "d"
    links = re.findall('href="(.*?)"', (root / "_index.html").read_text())
    assert links == ["s.css", "sub/_index.html#top", site.url("/outside")]
    assert '"../_index.html"' in (root / "sub/_index.html").read_text()
    assert "/d/" not in (root / "s.css").read_text() and (root / "i.png").is_file()


def test_gromit_include_and_clearinc(shell, serve):
    site = serve({"/i/": page("index", "/acts/1", "/cases/1"), "/j/": page("other", "/acts/2")})
    site.pages |= {path: page(path) for path in ("/acts/1", "/acts/2", "/cases/1")}
    include = ["-include", site.url("/acts")]
    shell.run(*GROMIT, *include, site.url("/i/"), "-clearinc", site.url("/j/"))
    assert site.asked() == ["/acts/1", "/i/", "/j/"]


def test_gromit_second_run_is_conditional_unless_forced(shell, serve):
    site = serve(hub(2))
    shell.run(*GROMIT, site.url())
    site.visits()
    site["/p1"] = page("rewritten")
    shell.run(*GROMIT, site.url())
    assert {v.path: v.status for v in site.visits()} == {"/": 304, "/p0": 304, "/p1": 200}
    assert "rewritten" in (folder(shell.cwd, site) / "p1").read_text()
    shell.run(*GROMIT, "--force_cache", "-1", site.url())
    assert [visit.status for visit in site.visits()] == [200] * 3


def test_gromit_rc_files_chain(shell, serve):
    site = serve(hub(3))
    (shell.cwd / ".gromitrc").write_text("# here\r\necho first\r\nset delay 0\r\nchain\r\n")
    (shell.home / ".gromitrc").write_text("echo second\nset useragent law bot\nset max_files 2\n")
    assert shell.run("gromit", site.url()).stdout.split()[:2] == [b"first", b"second"]
    assert [visit.headers["user-agent"] for visit in site.visits()] == ["law bot"] * 2


def test_gromit_delay_by_time_of_day(shell, serve):
    site = serve(hub(1))
    spec = ["--delay", "60,0600-1759=1,1800-0559=1", "--delay_offset", "0"]
    shell.run("gromit", *spec, site.url(), seconds=20)
    first, second = site.visits()
    assert second.time - first.time > 0.9
    assert "2500" in shell.run("gromit", "--delay", "1,2500-2600=2", site.url(), code=2).stderr


def test_export_gives_every_url_a_file_of_its_own(crawler, serve, shell):
    paths = ["/blog", "/blog/", "/blog/post", "/q?" + "x" * 300, "/..%2F..%2F..%2Fout"]
    site = serve({path: page(f"word{n}") for n, path in enumerate(paths)})
    site["/"] = page("word9", *paths)
    crawler.crawl(site.url())
    site.stop()
    crawler.run("-export", "tree")
    root = folder(shell.cwd / "tree", site)
    words = sorted(re.search(r"word\d", (root / name).read_text())[0] for name in files(root))
    assert words == ["word0", "word1", "word2", "word3", "word4", "word9"]


@pytest.fixture
def hole(gopher):
    items = [("1", "/sub"), ("0", "/a.txt"), ("0", "/three"), ("9", "/bin"), ("0", "/missing")]
    gopher[""] = gopher.menu("iWelcome\t\tnull.host\t1", *items, "1no tabs here")
    gopher["/sub"] = gopher.menu(("1", "/sub"), ("1", ""), ("0", "/a.txt"), ("I", "/sub/i.png"))
    gopher["/a.txt"] = b"leaf alpha\r\n..dotted\r\n.\r\n"
    gopher["/three"] = b"3 leaf\r\n.\r\n"
    gopher["/bin"] = b"\0\1\r\n.\r\n"
    gopher["/sub/i.png"] = PNG.body
    return gopher


def test_gopher_is_a_home_page_like_any_other(crawler, hole):
    crawler.crawl(hole.url())
    assert crawler.indexed() == {hole.url("/0/a.txt"), hole.url("/0/three")}
    assert crawler.status(hole.url("/0/missing")) == "not_found"
    assert hole.log.count("/sub") == hole.log.count("") == 1
    hole["/a.txt"] = b"leaf rewritten\r\n.\r\n"
    assert crawler.refresh()["changed"] == 1
    assert crawler.status(hole.url("/0/three")) == "not_modified"


def test_the_gopher_report(hole, serve, shell, monkeypatch):
    from crawler.gopher import crawl

    up, down = serve({}), serve({})
    down.stop()
    others = [f"1far\t\t{server.host}\t{server.port}" for server in (up, down)]
    hole["/sub"] = hole.menu(("0", "/endless"), ("I", "/sub/i.png"), *others)
    hole["/endless"] = Raw(itertools.repeat(b"x" * 1000))
    monkeypatch.chdir(shell.cwd)
    report = crawl(hole.host, hole.port, max_file_size=1e4, save=True)
    assert sorted(report.menus) == ["", "/sub"]
    assert (report.binary_files, report.image_files) == (["/bin"], ["/sub/i.png"])
    assert report.smallest_text.strip() == "3 leaf"
    assert set(report.errors) == {"/missing", "/endless"} and len(report.malformed) == 1
    assert report.external_servers == {
        f"{up.host}:{up.port}": True,
        f"{down.host}:{down.port}": False,
    }
    assert (shell.cwd / "artifacts/a.txt").read_text().split() == ["leaf", "alpha", ".dotted"]
    assert (shell.cwd / "artifacts/bin").read_bytes() == hole.pages["/bin"]


def test_the_gopher_command_line(hole, shell):
    words = [hole.host, hole.port, "1e6", 10, 5, "False"]
    assert b"/a.txt" in shell.run(sys.executable, "-m", "crawler.gopher", *words).stdout
    assert files(shell.cwd) == set()


def test_the_survey(serve):
    from crawler.survey import Survey

    other = serve({})
    links = ["a?x=1", "a?x=2", "moved", "dead", "i.gif", "skip", other.url(), "mailto:a@b.test"]
    headers = {"Server": "Tiny/1", "Set-Cookie": "k=v"}
    site = serve({"/": Reply(page('home <form action="/post"></form>', *links), headers=headers)})
    site.pages |= {"/a": page("alpha", "deep"), "/moved": redirect("/b"), "/b": page("beta")}
    saves = ["save_cookies", "save_offsites", "save_referrers", "save_non_http", "save_skipped"]
    settings = dict.fromkeys(saves, True) | {"callback": lambda url: url.endswith("/skip")}
    survey = Survey(site.url(), depth=2, **settings)
    survey.crawl()
    codes = {"/": 200, "/a": 200, "/moved": 302, "/b": 200, "/dead": 404}
    assert site.asked() == sorted(codes)
    for path, code in (codes | {"/i.gif": "?", "/deep": "?"}).items():
        assert survey.track[site.url(path)] == code
    assert survey.referrers[site.url("/dead")] == [site.url()]
    assert (survey.offsites, survey.non_http) == ({other.url(): 1}, {"mailto:a@b.test": 1})
    assert (survey.server_tags, survey.cookies) == ({"Tiny/1": 1}, {"k=v": 1})
    assert (survey.forms, survey.parsed_page_count) == ({site.url("/post"): 1}, 3)
    survey.reset()
    assert survey.track == {}
