"""The server's life: starting, stopping, and a base that changes or fails under it."""

import signal
import socket
import threading

import pytest

from crawler.web import thread_pools
from tests.support.browser import Web, eventually
from tests.support.harness import Crawler
from tests.support.mariadb import MariaDB
from tests.support.servers import hub, page


def test_an_address_that_cannot_be_served_is_one_line(embedded):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address, code in (("web", 2), (70000, 2), (taken.getsockname()[1], 1)):
            (line,) = embedded.run("-serve", address, code=code).stderr.splitlines()
            assert "-serve" in line and str(address) in line


def test_an_empty_base_is_served_until_a_signal(embedded):
    web = Web(embedded)
    eventually(lambda: web.get("/metrics"))
    assert "no home page yet" in web.get("/dashboard").text
    assert web.get("/changes.atom").headers["Content-Type"] == "application/atom+xml"
    web.process.send_signal(signal.SIGINT)
    assert (web.process.wait(30), web.process.stderr.read()) == (130, b"")


def test_the_public_search_follows_crawls_rebuilds_and_removals(embedded, serve):
    site, web = serve(hub(3)), Web(embedded, "-search_only")

    def found():
        return {hit["url"] for hit in web.get("/api/search", q="leaf").json()["hits"]}

    embedded.crawl(site.url())
    rebuild = embedded.start("-rebuild")
    while rebuild.poll() is None:
        assert found() == site.urls(*site.pages)
    assert rebuild.returncode == 0
    embedded.run("-takedown", site.url("/p0"))
    site["/p1"] = page("word1", head='<meta name="robots" content="noindex">')
    embedded.refresh("-no_hook")
    assert found() == site.urls("/", "/p2")
    for path in ("/p0", "/p1"):
        web.get("/text", 404, url=site.url(path))
    web.process.terminate()
    assert web.process.wait(30) == 143


def test_an_outage_is_a_503_that_passes_and_names_no_database_to_the_public(shell):
    with MariaDB() as server:
        crawler = Crawler(shell, server.socket)
        crawler.run("-create")
        own, public = Web(crawler), Web(crawler, "-search_only")
        eventually(lambda: own.get("/metrics"))
        server.stop()
        for path in ("/healthz", "/dashboard", "/metrics", "/api/status"):
            assert crawler.base in own.get(path, 503).text
        for path in ("/healthz", "/", "/api/search"):
            answer = public.get(path if path == "/healthz" else f"{path}?q=leaf", 503)
            assert "Retry-After" in answer.headers
            assert crawler.base not in answer.text and server.socket not in answer.text
        server.start()
        own.get("/dashboard")
        public.get("/", q="leaf")


def test_visitors_share_a_slow_count_and_get_the_last_one_meanwhile(monkeypatch):
    monkeypatch.setattr(thread_pools, "_REST", 0)
    may_end, begun = threading.Semaphore(0), []

    def count(key):
        begun.append(key)
        may_end.acquire(timeout=30)
        return len(begun)

    recent = thread_pools.SharedResults(count)
    for _ in range(3):
        with pytest.raises(thread_pools.Busy):
            recent.get("base", seconds=0)
    may_end.release()
    assert recent.get("base", seconds=30) == recent.get("base") == 1
    may_end.release(2)
