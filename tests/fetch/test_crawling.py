"""Whole crawls of servers as they are."""

import ssl

import pytest
import trustme

from tests.support import fetching
from tests.support.fetching import TlsSite
from tests.support.replies import text
from tests.support.servers import Raw, Reply, hub, page, redirect

bench = fetching.bench


def test_apaches_gzip_etag_still_gets_a_304(crawler, serve):
    """mod_deflate appends -gzip to the ETag, and the core compares without it (bug 45023)."""
    modified = "Mon, 01 Jun 2026 10:00:00 GMT"

    def apache(request):
        offered = request.headers.get("if-none-match")
        if offered is None:
            same = request.headers.get("if-modified-since") == modified
        else:
            same = '"5a-1f"' in [tag.strip().removeprefix("W/") for tag in offered.split(",")]
        headers = {"ETag": '"5a-1f"' if same else '"5a-1f-gzip"', "Last-Modified": modified}
        return Reply(page("home"), 304 if same else 200, headers=headers, etag=False)

    site = serve({"/": apache})
    crawler.crawl(site.url())
    site.visits()
    crawler.refresh()
    assert [request.status for request in site.visits()] == [304]


def test_cookies_do_not_pile_up_until_every_page_is_refused(crawler, serve):
    def answer(request):
        if len(request.headers.get("cookie", "")) > 8000:
            return Reply("header too large", 400)
        if request.path.startswith("/a"):
            return redirect("/", **{"Set-Cookie": f"nonce{request.path[2:]}={'x' * 250}; Path=/"})
        return page(request.path)

    site = serve({"/robots.txt": text("")})
    site["/"] = page("home", *(f"a{n}" for n in range(50)), *(f"z{n}" for n in range(9)))
    site.fallback = answer
    crawler.crawl(site.url(), "-connections", 1, "-noprobe")
    assert crawler.sql("SELECT url FROM pages WHERE http_code = 400") == []


def test_a_408_on_an_idle_connection_is_asked_again(crawler, serve):
    """RFC 9110, 15.5.9. The server's idle timer ran out while the request was on its way."""
    bye = Raw([b"HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"])
    answers = iter([bye])
    site = serve(hub(1) | {"/p0": lambda request: next(answers, page("word0"))})
    crawler.crawl(site.url(), "-connections", 1)
    assert crawler.status(site.url("/p0")) == "loaded"


@pytest.mark.parametrize("suite", ["AES128-GCM-SHA256", "ECDHE-RSA-AES128-SHA", "AES256-SHA"])
def test_a_tls_1_2_suite_that_browsers_offer_is_offered(crawler, bench, tmp_path, suite):
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site = bench.serve({"/": page("home")}, TlsSite, authority=authority)
    site.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    site.context.maximum_version = ssl.TLSVersion.TLSv1_2
    site.context.set_ciphers(suite)
    authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA).configure_cert(site.context)
    crawler.crawl(site.url(), env={"SSL_CERT_FILE": str(tmp_path / "ca.pem")}, code=(0, 3))
    assert crawler.status(site.url()) == "loaded"
