"""The tutorial, followed from its first step to its last.

Its `sh` blocks are run as they stand, with our addresses in place of the reader's. Its `bash`
blocks install software and a service on the machine, so the test stands in for those two.
"""

import re
import shlex
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import lxml.html
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.inboxes import MailServer
from tests.support.mariadb import MariaDB
from tests.support.nginx import Nginx
from tests.support.servers import article

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def replaced(text, replacements):
    for theirs, ours in replacements.items():
        assert theirs in text
        text = text.replace(theirs, ours)
    return text


def test_from_an_empty_database_to_a_search_box_and_a_mail(shell):
    with socket.create_server(("127.0.0.1", 0)) as free:
        text = replaced(TUTORIAL, {"8080": str(free.getsockname()[1])})
    (proxy,), (box,) = blocks("nginx", text), blocks("html", text)
    parking = shell.cwd / "parking.html"
    parking.write_text(article("Parking permits", "A permit costs 120 a year."))
    (shell.cwd / "index.html").write_text(article("Welcome", "Hello.", parking.name, side=box))
    (shell.home / "webbase").mkdir()
    (shell.home / "webbase/.venv").symlink_to(sys.prefix)

    with MariaDB(tcp=True) as db, Nginx(shell.cwd, proxy) as site, MailServer() as inbox:
        addresses = {
            "sudo mariadb": f"mariadb --no-defaults --socket={db.socket} --user=root",
            "@localhost/": f"@127.0.0.1:{db.port}/",
            "localhost:25": urlsplit(inbox.url).netloc,
            "https://www.example.org": site.url(""),
        }
        text = replaced(text, addresses)
        create, sites, crawl, find, explain, notify, refresh, unit = blocks("sh", text)

        def follow(*steps):
            return shell.run("sh", "-ec", "".join(steps), seconds=300).stdout.decode()

        assert "2 added" in follow(create, sites, crawl)
        assert (shell.home / ".local/share/webbase/mysql-webbase/index").is_dir()
        assert "costs 120" in follow(find)
        assert site.url("/parking.html") in follow(explain)

        follow(notify)
        parking.write_text(parking.read_text().replace("120", "150"))
        follow(refresh)
        _trial, mail = inbox.mails
        assert mail["To"] == "you@example.org"
        said = lxml.html.fromstring(mail.get_body("html").get_content()).text_content()
        for line in blocks("text", text)[0].splitlines():
            assert line in said

        follow(unit)
        (command,) = re.findall("ExecStart=(.*)", (shell.home / "site-search.service").read_text())
        service = shell.start(*shlex.split(command))
        assert b"serving the search" in service.stdout.readline()
        with chromium() as browser:
            tab = browser.new_page()
            tab.goto(site.url())
            tab.get_by_role("combobox", name="Search").press_sequentially("permit")
            expect(tab.get_by_role("option").first).to_contain_text("costs 150", timeout=60_000)
            assert tab.goto(site.url("/search/dashboard")).status == 404
            tab.goto(site.url("/search/?q=permit"))
            expect(tab.get_by_role("link", name="Parking permits")).to_be_visible()
        service.terminate()
        assert service.wait(60) == 143
