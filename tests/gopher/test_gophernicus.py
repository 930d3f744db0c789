"""Against a real server, which a small listener starts for each connection as inetd would."""

import subprocess

import pytest

from crawler import crawl
from tests.support.harness import Crawler
from tests.support.mariadb import program
from tests.support.servers import Server

MENU = b"Welcome\n1Sub\t/sub/\n1Lost\t/lost/\n7Find\t/find\nhMail\tURL:mailto:a@b.test\n"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


class Gophernicus(Server):
    def __init__(self, root):
        self.program, self.root = program("gophernicus", "install that Debian package"), root
        super().__init__({}, "127.0.0.1")

    def url(self, path="/"):
        return f"gopher://{self.host}:{self.port}{path}"

    def _talk(self, connection, reader):
        place = ["-h", self.host, "-p", str(self.port), "-r", self.root]
        quiet = ["-nr", "-nv", "-nm", "-ns", "-nx", "-nd"]
        subprocess.run([self.program, *place, *quiet], stdin=connection, stdout=connection)


@pytest.fixture
def hole(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    root = tmp_path / "hole"
    (root / "sub").mkdir(parents=True)
    files = {
        "gophermap": MENU,
        "sub/two words.txt": b"leaf alpha\n",
        "sub/café.txt": b"3 leaf beta gamma\n",
        "sub/page.html": b"<html><title>Page</title><p>leaf delta</p></html>\n",
        "sub/i.png": PNG,
        "sub/data.zip": b"\0\1\r\n.\r\n",
    }
    for name, body in files.items():
        (root / name).write_bytes(body)
    # It serves only what everyone may read, and nothing that everyone may write.
    for path in (root, *root.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    server = Gophernicus(root)
    yield server
    server.stop()


def test_a_real_server_is_indexed_and_refreshed(shell, hole):
    crawler = Crawler(shell, None)
    crawler.crawl(hole.url())
    # Its selectors spell unusual bytes as "#" and three octal digits.
    text = hole.url("/0/sub/two%23040words.txt")
    others = {hole.url("/0/sub/caf%23303%23251.txt"), hole.url("/h/sub/page.html")}
    assert crawler.indexed() == {text} | others
    assert crawler.status(hole.url("/1/lost/")) == "not_found"
    assert crawler.row(hole.url("/I/sub/i.png"))["reason"] == "type"
    targets = {row["target_url"] for row in crawler.sql("SELECT * FROM links")}
    assert {hole.url("/7/find"), "mailto:a@b.test"} <= targets
    (hole.root / "sub/two words.txt").write_text("leaf omega\n")
    assert crawler.refresh()["changed"] == 1
    assert crawler.search("omega") == {text}


def test_a_real_server_is_reported_and_saved(hole, shell, monkeypatch):
    monkeypatch.chdir(shell.cwd)
    report = crawl(hole.host, hole.port, save=True)
    texts = ["/sub/caf#303#251.txt", "/sub/page.html", "/sub/two#040words.txt"]
    assert sorted(report.text_files) == texts
    assert (report.binary_files, report.image_files) == (["/sub/data.zip"], ["/sub/i.png"])
    assert (report.errors, report.malformed) == ({"/lost/": "not_found"}, [])
    assert (report.smallest_text, report.external_servers) == ("leaf alpha\r\n", {})
    for name in ("sub/i.png", "sub/data.zip"):
        assert (shell.cwd / "artifacts" / name).read_bytes() == (hole.root / name).read_bytes()
    assert (shell.cwd / "artifacts/sub/two#040words.txt").is_file()
