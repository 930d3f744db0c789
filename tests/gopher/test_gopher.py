import asyncio
import contextlib
import itertools
import sys

import pytest

from crawler import crawl
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Request
from tests.support.harness import Crawler
from tests.support.servers import Gopher, Raw
from webbase import UsageError


@pytest.fixture(autouse=True)
def scratch_folder(shell, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.chdir(shell.cwd)


def saved(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_the_report_is_printed_and_sorts_items_by_kind(gopher, capsys, shell):
    items = [("0", "/long"), ("0", "/short"), ("h", "/page"), ("5", "/zip"), ("g", "/gif")]
    gopher[""] = gopher.menu(*items, ("7", "/search"), ("h", "URL:mailto:a@b.test"), "0\x1b[2J")
    gopher.pages |= {"/long": b"x" * 50, "/short": "é\x1b\r\n.\r\n".encode(), "/zip": b"\0" * 9}
    gopher["/page"] = b"<a href='/0/unlisted'>"
    report = crawl(gopher.host, gopher.port)
    assert (report.menus, report.text_files) == ([""], ["/long", "/short", "/page"])
    assert (report.binary_files, report.image_files) == (["/zip"], ["/gif"])
    assert report.sizes == {"text": (5, 50), "binary": (9, 9)}
    assert (report.smallest_text, report.errors) == ("é\x1b\r\n", {"/gif": "not_found"})
    assert sorted(gopher.log) == ["", *sorted(selector for _, selector in items)]
    printed = capsys.readouterr().out
    assert "/gif: not_found" in printed and "\x1b" not in printed
    assert list(shell.cwd.iterdir()) == []


def test_each_bad_item_costs_one_error(gopher):
    bad = {
        ("0", "/stalls"): (Raw([b"", b"late"], pause=3), "silence"),
        ("0", "/drips"): (Raw(itertools.repeat(b"x"), pause=0.02), "too_slow"),
        ("9", "/large"): (b"x" * 101, "too_large"),
        ("1", "/endless"): (Raw(itertools.repeat(b"ix\t\th\t1\r\n" * 9999)), "too_large"),
        ("1", "/rubbish"): (b"\xff\0\xfe" * 99, "not_gopher"),
        ("1", "/a/a/a/a"): (b".\r\n", "trap"),
    } | {("1", f"/mute{n}"): (b"", "closed") for n in range(12)}
    gopher.pages |= {selector: reply for (_, selector), (reply, _) in bad.items()}
    gopher.pages |= {"": gopher.menu(*bad, ("9", "/z")), "/z": b"x" * 100}
    report = crawl(gopher.host, gopher.port, 100, download_timeout=1, server_timeout=0.5)
    assert report.errors == {selector: cause for (_, selector), (_, cause) in bad.items()}
    assert report.sizes == {"binary": (100, 100)}


def test_a_steady_download_may_take_many_times_the_server_timeout(gopher):
    gopher.pages |= {"": gopher.menu(("9", "/slow")), "/slow": Raw([b"x"] * 90, pause=0.02)}
    report = crawl(gopher.host, gopher.port, download_timeout=30, server_timeout=0.3)
    assert report.sizes == {"binary": (90, 90)}


def test_a_server_that_is_down_is_one_error_also_inside_an_event_loop(gopher):
    async def inside_a_loop():
        return crawl(gopher.host, gopher.port)

    gopher.stop()
    report = asyncio.run(inside_a_loop())
    assert (report.menus, report.errors) == ([""], {"": "connect"})


def test_another_server_is_only_connected_to(gopher):
    other = Gopher({}, "127.0.0.2")
    gopher[""] = gopher.menu(*(f"{kind}far\t/x\t{other.host}\t{other.port}" for kind in "018"))
    try:
        report = crawl(gopher.host, gopher.port)
    finally:
        other.stop()
    assert report.external_servers == {f"{other.host}:{other.port}": True}
    assert other.log == report.text_files == []


def test_a_public_servers_menu_does_not_lead_to_a_private_address(gopher):
    async def resolve(name):
        # These are only compared: the one connection tried is to our own listener.
        return {"public.test": ["93.184.216.34"], "private.test": ["127.0.0.1"]}[name]

    async def check(home):
        request = Request(gopher.url(), "tester", 5, named_by_user=(home,))
        async with contextlib.aclosing(Fetcher(resolver=resolve)) as fetcher:
            return await fetcher.is_reachable(request)

    assert asyncio.run(check("gopher://private.test/"))
    assert not asyncio.run(check("gopher://public.test/"))


def test_every_selector_gets_a_file_of_its_own_inside_artifacts(gopher, shell):
    selectors = ["/a", "a", "/A", "/a/", "/a/b", "/a//b", "/a/./b", "/../../out", "..", "", "/"]
    selectors += ["/é ?#%2F\\", "/" + "x" * 300, "/" + "x" * 301, "/".join(["y" * 250] * 2)]
    selectors += ["/".join(f"{n}" * 110 for n in range(10, 38))]
    gopher.pages |= {selector: f"file {n}".encode() for n, selector in enumerate(selectors)}
    gopher[""] = gopher.menu(*(("9", selector) for selector in selectors), ("0", "/a"))
    report = crawl(gopher.host, gopher.port, save=True)
    found = saved(shell.cwd.parent)
    assert report.errors == {} and all(name.startswith("work/artifacts/") for name in found)
    assert sorted(found.values()) == sorted(gopher.pages[each] for each in [*selectors, "/a"])


def test_saving_follows_no_symbolic_link(gopher, shell):
    (shell.cwd / "artifacts").mkdir()
    (shell.home / "file").write_text("mine")
    (shell.cwd / "artifacts/folder").symlink_to(shell.home)
    (shell.cwd / "artifacts/file").symlink_to(shell.home / "file")
    gopher.pages |= {"/folder/x": b"x", "/file": b"x", "/good": b"x"}
    gopher[""] = gopher.menu(*(("0", selector) for selector in gopher.pages))
    report = crawl(gopher.host, gopher.port, save=True)
    assert saved(shell.home) == {"file": b"mine"}
    assert report.errors == {} and len([*(shell.cwd / "artifacts").glob("f*~*")]) == 2
    assert (shell.cwd / "artifacts/good").read_bytes() == b"x"


@pytest.mark.parametrize(
    "wrong",
    [
        {"service_host": "gopher://127.0.0.1"},
        {"service_port": 70000},
        {"max_file_size": 0},
        {"download_timeout": "soon"},
        {"server_timeout": -1},
        {"save": "False"},
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_done(gopher, shell, wrong):
    with pytest.raises(UsageError, match=f"^{next(iter(wrong))}: expected"):
        crawl(**{"service_port": gopher.port, "save": True} | wrong)
    assert gopher.log == list(shell.cwd.iterdir()) == []


def test_the_command_saves_on_request_and_refuses_wrong_words(gopher, shell):
    gopher.pages |= {"": gopher.menu(("0", "/a"), ("0", "/gone")), "/a": b"alpha"}
    command = [sys.executable, "-m", "crawler.gopher", gopher.host, gopher.port, "1k", 10, 5]
    assert "'yes'" in shell.run(*command, "yes", code=2).stderr
    assert "usage" in shell.run(*command[:3], code=2).stderr
    shell.run(*command, "True")
    assert saved(shell.cwd) == {"artifacts/a": b"alpha"}


def test_a_base_records_that_a_menu_has_a_malformed_line(shell, gopher):
    crawler = Crawler(shell, None)
    gopher["/docs"] = gopher.menu("1no tabs", ("0", "/docs/a"), ("0", "/elsewhere"))
    gopher["/docs/a"] = b"leaf"
    crawler.crawl(gopher.url("/1/docs"))
    assert crawler.row(gopher.url("/1/docs"))["reason"] == "malformed_line"
    assert gopher.log == ["/docs", "/docs/a"]
