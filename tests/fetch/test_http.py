import asyncio
import gzip
import itertools
import random
import subprocess
import sys
import threading

import pytest

from crawler.fetch.http import pool
from crawler.fetch.messages import Answer, Refused, Request
from tests.support import fetching
from tests.support.fetching import CountingSite
from tests.support.servers import Raw, Reply, redirect

bench = fetching.bench

OK = b"HTTP/1.1 200 OK\r\n"
HTML = OK + b"Content-Type: text/html\r\n"
CHUNKED = HTML + b"Transfer-Encoding: chunked\r\n\r\n"
BODY = b"<p>marker</p>"

SLOPPY = {
    "bad name": OK + b"Bad Name: 1\r\nno colon\r\n: x\r\nContent-Type: text/html\r\n\r\n" + BODY,
    "bare LF": b"HTTP/1.0 200\nContent-Type: text/html\n\n" + BODY,
    "leading blank line": b"\r\n" + HTML + b"\r\n" + BODY,
    "folded": OK + b"Content-Type:\r\n\ttext/html\r\n\r\n" + BODY,
    "space before colon": OK + b"Content-Type : TEXT/HTML\r\n\r\n" + BODY,
    "Latin-1 reason": b"HTTP/1.1 200 Tr\xe8s bien\r\n\r\n" + BODY,
    "interim": b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 103 H\r\nA: b\r\n\r\n" + HTML + b"\r\n" + BODY,
    "bad type": OK + b"Content-Type: html; charset\r\n\r\n" + BODY,
    "length twice": HTML + b"Content-Length: 13\r\nContent-Length: 13, 13\r\n\r\n" + BODY,
    "bad length": HTML + b"Content-Length: -1\r\n\r\n" + BODY,
    "surplus": HTML + b"Content-Length: 13\r\n\r\n" + BODY + b"\r\nmore",
    "chunks": CHUNKED + b"3;a=b\r\n<p>\r\nA \r\nmarker</p>\r\n0\r\nTrailer: 1\r\n\r\n",
    "bare chunks": CHUNKED + b"d\n" + BODY + b"\n0",
    "both": OK + b"Content-Length: 2\nTransfer-Encoding: chunked\n\nd\r\n" + BODY + b"\r\n0\r\n",
}


@pytest.mark.parametrize("name", SLOPPY)
def test_a_sloppy_response_is_read_however_it_is_split(bench, name):
    raw = SLOPPY[name]
    bytewise = Raw([raw[n : n + 1] for n in range(len(raw))], pause=0.0002)
    site, fetch = bench.serve({"/": Raw([raw]), "/bytewise": bytewise}), bench.client()
    for path in site.pages:
        answer = fetch(site.url(path))
        assert (answer.code, answer.content_type, answer.body) == (200, "text/html", BODY)


def test_a_large_header_is_read(bench):
    assert bench.fetch(HTML + b"X: " + b"y" * 100_000 + b"\r\n\r\n" + BODY).body == BODY


@pytest.mark.parametrize(
    ("chunks", "cause"),
    [
        ([], "closed"),
        ([b"SSH-2.0-server\r\n"], "not_http"),
        ([b"HTTP/1.1 OK\r\n\r\n"], "bad_response"),
        ([HTML], "cut_off"),
        ([HTML + b"Content-Length: 99\r\n\r\n" + BODY], "cut_off"),
        ([HTML + b"Content-Length: 2\r\nContent-Length: 13\r\n\r\n" + BODY], "bad_response"),
        ([CHUNKED + b"d\r\n" + BODY + b"\r\n"], "cut_off"),
        ([CHUNKED + b"zz\r\n" + BODY], "bad_response"),
        ([b"HTTP/1.1 206 P\r\nContent-Range: bytes 0-12/99\r\n\r\n" + BODY], "cut_off"),
        (itertools.chain([OK], itertools.repeat(b"X: y\r\n" * 1000)), "bad_response"),
        (itertools.repeat(b"HTTP/1.1 100 Go\r\n\r\n"), "bad_response"),
    ],
)
def test_a_broken_response_is_a_named_failure(bench, chunks, cause):
    assert bench.fetch(Raw(chunks)).cause == cause


def test_a_mangled_response_is_an_answer_or_a_named_failure(bench):
    date = b"Wed, 21 Oct 2015 07:28:00 +0100"
    moved = b"HTTP/1.1 302 Found\r\nLocation: //[::1]:8/a\r\nRetry-After: %b\r\n" % date
    moved += b"Set-Cookie: k=v; Domain=0.1; Max-Age=1; Expires=%b\r\n\r\n" % date
    packed = HTML + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(BODY, mtime=0)
    site, fetch, chance = bench.serve({}), bench.client(), random.Random(1)
    causes = set()
    for whole in [*SLOPPY.values(), *[moved, packed] * 8] * 15:
        raw = bytearray(whole)
        for _ in range(3):
            at = chance.randrange(len(raw))
            raw[at : at + 1] = chance.choice([b"", b"\n", b"9" * 30, chance.randbytes(1)])
        site["/"] = Raw([raw])
        causes.add(getattr(fetch(site.url()), "cause", "answer"))
    assert causes == {"answer", "not_http", "bad_response", "bad_encoding", "cut_off"}


def test_a_drip_ends(bench):
    drip = Raw(itertools.chain([HTML + b"\r\n"], itertools.repeat(b"x")), pause=0.002)
    failed = bench.fetch(drip, timeout=0.25)
    assert (failed.cause, failed.server_down) == ("too_slow", False)


def test_a_server_that_is_silent_gone_or_unknown_is_down(bench):
    silent, gone, fetch = bench.serve({"/": Reply(pause=9)}), bench.serve({}), bench.client()
    gone.stop()
    results = [fetch(silent.url(), timeout=0.2), fetch(gone.url()), fetch("http://unknown.test/")]
    assert [result.cause for result in results] == ["silence", "connect", "dns"]
    assert all(result.server_down for result in results)


def test_no_other_scheme_is_fetched(bench):
    (bench.folder / "local").write_text("text")
    assert bench.client()((bench.folder / "local").as_uri()).cause == "scheme"


def test_the_target_is_sent_as_stored(bench):
    site, target = bench.serve({}), "/a|b/%7e/%zz/[x]//?q={y}^`\\&"
    bench.client()(site.url(target), headers={"from": "me@example.org"})
    (request,) = site.log
    assert request.path == target
    assert (request.headers["user-agent"], request.headers["from"]) == (
        "tester/1",
        "me@example.org",
    )


def test_a_header_with_a_line_break_is_not_sent(bench):
    site = bench.serve({})
    assert bench.client()(site.url(), agent="a\r\nX: y").cause == "bad_request"
    assert site.log == []


@pytest.mark.parametrize(
    ("raw", "path"),
    [(b"/caf\xc3\xa9#x", "/caf%C3%A9"), (b"caf\xe9 x", "/caf%E9%20x"), (b"http://[oops", None)],
)
def test_a_redirect_is_reported_and_not_followed(bench, raw, path):
    site = bench.serve({"/": redirect(raw.decode("latin-1"))})
    answer = bench.client()(site.url())
    assert (answer.code, answer.location) == (302, path and site.url(path))
    assert site.asked() == ["/"]


@pytest.mark.parametrize("etag", ['W/"a b"', "unquoted", '"caf\xe9\x85"'])
def test_a_validator_goes_back_byte_for_byte(bench, etag):
    site = bench.serve({"/": Reply("x", headers={"ETag": etag, "Last-Modified": "yesterday"})})
    fetch = bench.client()
    first = fetch(site.url())
    assert first.etag == etag
    fetch(site.url(), etag=first.etag, last_modified=first.last_modified)
    assert site.log[1].headers["if-none-match"] == etag
    assert site.log[1].headers["if-modified-since"] == "yesterday"


@pytest.mark.parametrize("etag", ["x" * 1001, "a\x01b", ""], ids=["long", "control", "empty"])
def test_an_unfit_validator_is_dropped(bench, etag):
    assert bench.fetch(Reply("x", headers={"ETag": etag})).etag is None


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        ("Wed, 21 Oct 2015 07:30:00 GMT", 120),
        ("Wed, 21 Oct 2015 07:00:00 GMT", 0),
        ("9" * 400, 366 * 86400),
        ("soon", None),
    ],
    ids=["seconds", "date", "past", "huge", "words"],
)
def test_retry_after_is_read_by_the_servers_clock(bench, value, seconds):
    headers = {"Retry-After": value, "Date": "Wed, 21 Oct 2015 07:28:00 GMT"}
    assert bench.fetch(Reply("wait", 429, headers=headers)).retry_after == seconds


def test_an_answer_carries_what_the_headers_say(bench):
    lines = b'Content-Type: text/html; charset="KOI8-R"\r\nServer: Tiny/1\r\n'
    answer = bench.fetch(OK + lines + b"X-Robots-Tag: noindex\r\nx-robots-tag: a: none\r\n\r\n")
    assert (answer.charset, answer.banner) == ("koi8-r", "Tiny/1")
    assert answer.robots_tags == ("noindex", "a: none")


@pytest.mark.parametrize("framing", [b"Content-Length: 5000\r\n", b""])
def test_the_body_of_an_error_is_not_awaited(bench, framing):
    answer = bench.fetch(Raw([b"HTTP/1.1 404 No\r\n" + framing + b"\r\n"], pause=60))
    assert (answer.code, answer.body) == (404, b"")


@pytest.mark.parametrize(
    ("start", "refusal"),
    [
        (OK + b"Content-Type: video/mp4\r\n\r\n", Refused("type", 200, "video/mp4")),
        (HTML + b"\r\nGIF89a" + bytes(2000), Refused("type", 200, "image/gif")),
        (HTML + b"Content-Length: 5001\r\n\r\n", Refused("size", 200, "text/html")),
        (HTML + b"\r\n" + b"x" * 5001, Refused("size", 200, "text/html")),
    ],
    ids=["label", "signature", "length", "count"],
)
def test_an_unwanted_body_is_refused_before_it_ends(bench, start, refusal):
    options = {"size_limit": 5000, "accepts": lambda kind: kind == "text/html"}
    assert bench.fetch(Raw([start], pause=60), **options) == refusal


def test_a_body_may_be_as_large_as_the_limit(bench):
    body = bytes(range(256)) * 8000
    assert bench.fetch(Reply(body), size_limit=len(body)).body == body


def test_a_body_is_truncated_on_request(bench):
    endless = Raw(itertools.chain([HTML + b"\r\n"], itertools.repeat(b"x" * 999)))
    assert bench.fetch(endless, size_limit=5000, truncate=True).body == b"x" * 5000


def test_one_connection_serves_every_kind_of_answer(bench):
    site = bench.serve({"/": "home", "/moved": redirect("/")}, CountingSite)
    fetch = bench.client()
    etag = fetch(site.url()).etag
    answers = [fetch(site.url(), etag=etag), fetch(site.url(), method="HEAD")]
    answers += [fetch(site.url(path)) for path in ("/missing", "/moved", "/")]
    assert [answer.code for answer in answers] == [304, 200, 404, 302, 200]
    assert site.accepted == 1


def test_a_stale_connection_is_replaced_once(bench):
    replies = [Raw([]), Raw([]), "second", Raw([]), "first"]
    site, fetch = bench.serve({"/": lambda request: replies.pop()}), bench.client()
    assert [fetch(site.url()).body for _ in range(2)] == [b"first", b"second"]
    assert fetch(site.url()).cause == "closed"
    assert replies == []


def test_only_so_many_connections_are_kept(bench, monkeypatch):
    monkeypatch.setattr(pool, "MAX_IDLE", 2)
    site, fetch = bench.serve({"/": "home"}, CountingSite), bench.client()
    opened = []
    for name in "abccba":
        fetch(f"http://{name}.site.test:{site.port}/")
        opened.append(site.accepted)
    assert opened == [1, 2, 3, 3, 3, 4]


def test_an_old_connection_is_closed(bench, monkeypatch):
    monkeypatch.setattr(pool, "MAX_IDLE_SECONDS", 0.01)
    site, fetch = bench.serve({"/": "home"}, CountingSite), bench.client()
    fetch(site.url())
    fetch.run(asyncio.sleep(0.05))
    fetch(site.url())
    assert site.accepted == 2


def test_a_cancelled_request_leaves_no_answer_for_the_next(bench):
    release = threading.Event()
    site = bench.serve({"/slow": lambda request: release.wait(30) and "slow", "/": "home"})
    fetch = bench.client()

    async def cancel():
        task = asyncio.create_task(fetch.fetcher.fetch(Request(site.url("/slow"), "tester")))
        await asyncio.to_thread(site.wait_for, 1)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert fetch.run(cancel())
    release.set()
    assert fetch(site.url()).body == b"home"


def test_a_name_is_looked_up_once_and_its_addresses_are_tried_in_turn(bench):
    site, fetch = bench.serve({"/": "home"}), bench.client()
    bench.names["two.test"] = ["127.0.0.2", "127.0.0.1"]
    url = f"http://two.test:{site.port}/"
    assert fetch.run(fetch.fetcher.address(url)) == "127.0.0.2"
    assert fetch(url).body == b"home"
    assert bench.lookups == ["two.test"]
    assert fetch.run(fetch.fetcher.address("http://unknown.test/")) is None


def test_the_systems_resolver_is_the_default(bench):
    site = bench.serve({"/": "home"})
    assert isinstance(bench.client(resolver=None)(f"http://localhost:{site.port}/"), Answer)


def test_httpcore_is_loaded_late_and_httpx_only_for_cookies(bench):
    program = """if True:
        import asyncio, sys
        from crawler.fetch.fetcher import Fetcher, Request
        fetcher = Fetcher()
        print("httpcore" in sys.modules)
        print(asyncio.run(fetcher.fetch(Request(sys.argv[1], "tester"))).code)
        print("httpcore" in sys.modules, "httpx" in sys.modules)
    """
    output = subprocess.check_output([sys.executable, "-c", program, bench.serve({}).url()])
    assert output.split() == [b"False", b"404", b"True", b"False"]


def test_html_is_preferred_and_all_else_accepted(bench):
    site = bench.serve({})
    bench.client()(site.url())
    assert site.log[0].headers["accept"] == "text/html,application/xhtml+xml,*/*;q=0.8"


def test_a_408_is_asked_again_only_on_a_reused_connection(bench):
    late = Reply("", 408)
    replies = [late, late, "second", late, "first", late]
    site = bench.serve({"/": lambda request: replies.pop()})
    assert bench.client()(site.url()).code == 408
    fetch = bench.client()
    assert [fetch(site.url()).code for _ in range(3)] == [200, 200, 408]
    assert replies == []


def test_bytes_after_a_response_are_not_taken_for_the_next(bench):
    def whole(body):
        return HTML + b"Content-Length: %d\r\n\r\n%b" % (len(body), body)

    site = bench.serve({"/": Raw([whole(b"one") + whole(b"stray")], pause=60), "/two": "two"})
    fetch = bench.client()
    assert [fetch(site.url(path)).body for path in ("/", "/two")] == [b"one", b"two"]
    assert site.asked() == ["/", "/two"]


def test_a_transfer_coding_is_undone(bench):
    packed = gzip.compress(BODY)
    chunks = b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed)
    assert bench.fetch(HTML + b"Transfer-Encoding: gzip, chunked\r\n\r\n" + chunks).body == BODY


def test_a_post_carries_its_body_and_is_never_repeated(bench):
    site, fetch = bench.serve({"/": "home", "/post": Raw([])}), bench.client()
    fetch(site.url())
    assert fetch(site.url("/post"), method="POST", body=b"a=1").cause == "closed"
    assert [request.body for request in site.log] == [b"", b"a=1"]


def test_total_seconds_replaces_the_limit_for_the_whole_response(bench):
    drip = Raw(itertools.chain([HTML + b"\r\n"], itertools.repeat(b"x")), pause=0.002)
    assert bench.fetch(drip, total_seconds=0.2).detail == "not complete after 0.2 s"


def test_a_304_carries_its_headers(bench):
    answer = bench.fetch(Reply("", 304, headers={"X-Robots-Tag": "noindex", "Link": "</a>"}))
    assert (answer.code, answer.robots_tags, answer.header("LINK")) == (304, ("noindex",), "</a>")
    assert answer.header("refresh") is None


@pytest.mark.parametrize(
    ("code", "headers", "is_challenge"),
    [
        (202, {}, True),
        (403, {"CF-Mitigated": "challenge"}, True),
        (405, {"x-amzn-waf-action": "captcha"}, True),
        (200, {"cf-mitigated": "challenge"}, True),
        (403, {"Server": "cloudflare"}, False),
        (200, {}, False),
    ],
)
def test_a_challenge_is_known_whether_or_not_its_type_is_wanted(bench, code, headers, is_challenge):
    for accepts in (None, lambda kind: False):
        result = bench.fetch(Reply("wait", code, headers=headers), accepts=accepts)
        assert result.is_challenge == is_challenge
