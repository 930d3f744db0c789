import asyncio
import datetime
import itertools
import random
from functools import partial

import pytest

from crawler.extract.detect.mime_types import GOPHER_MENU as MENU
from crawler.fetch.daytime import daytime
from crawler.fetch.messages import Answer, Refused, Request
from tests.support import fetching
from tests.support.servers import Gopher, Raw, Server

bench = fetching.bench

LINES = b"iWelcome\t\tnull.host\t1\r\n1no tabs\r\n.\r\n"
PNG = b"\x89PNG\r\n\x1a\n\0\r\n..\r\n.\r\n"


def ask(bench, item_type, reply, **options):
    return bench.client()(bench.serve({"a": reply}, Gopher).url(f"/{item_type}a"), **options)


@pytest.mark.parametrize(
    ("item_type", "reply", "body", "kind"),
    [
        ("1", LINES, LINES, MENU),
        ("1", b".\r\n", b".\r\n", MENU),
        (
            "1",
            b"3Oops\t\th\t1\r\n0Text\ta\th\t70\r\n",
            b"3Oops\t\th\t1\r\n0Text\ta\th\t70\r\n",
            MENU,
        ),
        ("0", b"..a\r\n.b\r\n..\r\n.\r\n", b".a\r\n.b\r\n.\r\n", "text/plain"),
        ("0", b"a\n.", b"a\n", "text/plain"),
        ("0", b"no closing line.\r\n", b"no closing line.\r\n", "text/plain"),
        ("0", b"3 is a number\r\n.\r\n", b"3 is a number\r\n", "text/plain"),
        ("0", b"3\t4\t5\n6\t7\t8\n", b"3\t4\t5\n6\t7\t8\n", "text/plain"),
        ("0", PNG, PNG, "image/png"),
        ("h", b"<p>page\r\n.\r\n", b"<p>page\r\n", "text/html"),
        ("I", PNG, PNG, "image/png"),
        ("9", b"\0\1\r\n.\r\n", b"\0\1\r\n.\r\n", "application/octet-stream"),
        ("5", b"..a\r\n.\r\n", b"..a\r\n.\r\n", "text/plain"),
    ],
)
def test_an_item_is_read_by_its_type(bench, item_type, reply, body, kind):
    assert ask(bench, item_type, reply) == Answer(200, body, kind)


@pytest.mark.parametrize("item_type", "10I")
def test_an_error_line_is_not_found_whatever_is_accepted(bench, item_type):
    error = Raw([b"3", b"Gone\t\terror.host\t1\r\niSorry\t\tnull.host\t1\r\n", b".\r\n"], 0.01)
    assert ask(bench, item_type, error, size_limit=5, accepts=lambda kind: False) == Answer(404)


def test_the_selector_is_the_path_unescaped_without_its_type(bench):
    hole, fetch = bench.serve({}, Gopher), bench.client()
    for path in ("/", "/1/sub", "/0a%20b?c", "/0caf%C3%A9"):
        fetch(hole.url(path))
    assert hole.log == ["", "/sub", "a b?c", "café"]


def test_line_breaks_and_other_item_types_are_never_sent(bench):
    hole, fetch = bench.serve({}, Gopher), bench.client()
    assert fetch(hole.url("/0a%0D%0Ab")).cause == fetch(hole.url("/0a%0Ab")).cause == "bad_selector"
    assert fetch(hole.url("/7search")) == fetch(hole.url("/hURL:x")) == Refused("type", 200)
    assert hole.log == []


def test_the_limit_counts_the_text_without_its_closing_line(bench):
    assert ask(bench, "0", b"abc\r\n.\r\n", size_limit=5).body == b"abc\r\n"
    assert ask(bench, "0", b"abcd\r\n.\r\n", size_limit=5).reason == "size"


def test_stalls_endless_replies_and_rubbish_are_one_result_each(bench):
    assert ask(bench, "0", Raw([b"half"], pause=60), timeout=0.2).cause == "silence"
    assert ask(bench, "9", Raw(itertools.repeat(b"3" * 999)), size_limit=10_000).reason == "size"
    assert ask(bench, "1", random.Random(1).randbytes(5000)).cause == "not_gopher"
    assert ask(bench, "1", b"HTTP/1.1 400 Bad Request\r\n\r\n").cause == "not_gopher"
    assert ask(bench, "1", b"").cause == "closed"


def test_a_closed_text_is_whole_though_the_server_stays_on_the_line(bench):
    assert ask(bench, "0", Raw([b"a\r\n.\r\n"], pause=60), timeout=0.5).body == b"a\r\n"


def is_reachable(fetch, hole, **options):
    return fetch.run(fetch.fetcher.is_reachable(Request(hole.url(), "tester", 5, **options)))


def test_a_server_is_reachable_while_it_listens(bench):
    hole, fetch = bench.serve({}, Gopher), bench.client()
    assert is_reachable(fetch, hole)
    hole.stop()
    assert not is_reachable(fetch, hole)
    assert asyncio.run(daytime([hole.host], hole.port)) is None


class Clock(Server):
    def _talk(self, connection, reader):
        self._send_raw(connection, self.pages["reply"])


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (b"Tuesday, February 22, 1982 17:37:43-PST\r\n", (17, 37, 43)),
        (b"\n60000 23-02-25 07:59:01 00 0 0 50.0 UTC(NIST) *\n", (7, 59, 1)),
        (b"2024-03-01T23:05:09+01:00", (23, 5, 9)),
        (b"12:15:00 AM 3/1/2024\n", (0, 15, 0)),
        (b"1:15 pm\n", (13, 15, 0)),
        (b"99:30:00\n", None),
    ],
)
def test_daytime_is_read_in_the_usual_formats(bench, reply, told):
    clock = bench.serve({"reply": Raw([reply])}, Clock)
    assert asyncio.run(daytime([clock.host], clock.port)) == (told and datetime.time(*told))


def test_a_silent_clock_tells_nothing(bench):
    clock = bench.serve({"reply": Raw([b""], pause=60)}, Clock)
    assert asyncio.run(daytime([clock.host], clock.port, timeout=0.1)) is None


def test_a_fetcher_tries_only_the_servers_that_the_guard_allows(bench):
    hole, fetch = bench.serve({}, Gopher), bench.client()
    assert is_reachable(fetch, hole)
    assert not is_reachable(fetch, hole, named_by_user=("gopher://a.test/",))


def test_the_clock_is_asked_at_the_address_that_the_guard_checked(bench, monkeypatch):
    clock, fetch = bench.serve({"reply": Raw([b"1:15 pm\n"])}, Clock), bench.client()
    monkeypatch.setattr("crawler.fetch.fetcher.daytime", partial(daytime, port=clock.port))
    told = fetch.run(fetch.fetcher.time_of_day(Request("http://site.test/", "tester")))
    assert (told, bench.lookups) == (datetime.time(13, 15), ["site.test"])
