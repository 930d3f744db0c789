import gzip
import io
import itertools
import uuid
import zipfile

import pytest

from tests.support.servers import Raw, Reply, hub, page, redirect

HTML = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def text(body):
    return Reply(body, type="text/plain")


@pytest.mark.parametrize(
    ("word", "codec", "header", "meta"),
    [
        ("привет", "utf-8", "ISO-8559-1", "utf-8"),  # no such label, on purpose
        ("привет", "utf-8-sig", "cp1251", None),
        ("привет", "koi8-r", "koi8-r", "utf-8"),
        ("привет", "cp1251", None, "windows-1251"),
        ("привет", "utf-8", None, None),
        ("привет", "utf-16", None, None),
        ("škoda", "cp1252", "iso-8859-1", None),
    ],
)
def test_encodings(crawler, serve, word, codec, header, meta):
    body = page(word, title=word, head=f'<meta charset="{meta}">' if meta else "").encode(codec)
    site = serve({"/": Reply(body, type=f"text/html; charset={header}" if header else "text/html")})
    crawler.crawl(site.url())
    assert crawler.row(site.url())["title"] == word
    assert crawler.search(word) == site.urls("/")


@pytest.mark.parametrize(
    "before",
    [
        "<p>a\0b</p>",
        "<div>" * 300,
        "</body></html>",
        "<script>var a = '<!-- <p>';</script>",
    ],
    ids=["nul", "deep", "closed", "script"],
)
def test_broken_html_loses_no_text_and_no_link(crawler, serve, before):
    site = serve({"/": f"<html><body><p>leaf</p>{before}<p>marker</p><A HREF=a>go</A>"})
    site["/a"] = page("alpha")
    crawler.crawl(site.url())
    assert crawler.search("marker") == site.urls("/")
    assert crawler.search("alpha") == site.urls("/a")


def test_words_end_at_blocks_and_code_is_not_text(crawler, serve):
    body = "<ul><li>one</li><li>two</li></ul><p>un<b>broken</b></p><script>secret()</script>"
    site = serve({"/": f"<nav><a href=a>menu</a></nav>{body}", "/a": page("alpha")})
    crawler.crawl(site.url())
    assert crawler.search("one two unbroken") == site.urls("/")
    assert crawler.search("secret OR menu OR alpha") == site.urls("/a")


def test_links_resolve_as_in_a_browser(crawler, serve):
    links = ["http://[oops", "\n  a \n", "b c", "é", "x/../d", "e?x=1&amp;y=2", "sub\\f"]
    site = serve({"/": page("home", *links, head='<base href="/forum/">')})
    crawler.crawl(site.url())
    paths = ["%C3%A9", "a", "b%20c", "d", "e?x=1&y=2", "sub/f"]
    assert site.asked() == ["/", *(f"/forum/{path}" for path in paths)]


def test_frames_areas_and_meta_refresh_are_links(crawler, serve):
    site = serve({"/": '<p>leaf<iframe src="a"></iframe><map><area href="b"></map>'})
    site["/a"] = page("moved", head='<meta http-equiv="Refresh" content="0; URL=\'c\'">')
    site.pages |= {"/b": page("beta"), "/c": page("gamma")}
    crawler.crawl(site.url())
    assert crawler.indexed() == site.urls("/", "/b", "/c")


def test_a_cookie_gate_opens_and_a_loop_ends(crawler, serve):
    def gate(request):
        if "ok=1" in request.headers.get("cookie", ""):
            return page("inside")
        return redirect("/doc?c=1", **{"Set-Cookie": "ok=1"})

    site = serve({"/": page("home", "doc", "loop"), "/doc": gate, "/doc?c=1": redirect("/doc")})
    site["/loop"] = redirect("/loop")
    crawler.crawl(site.url())
    assert crawler.search("inside") == site.urls("/doc")
    assert len(site.asked()) < 20


def test_the_base_follows_a_home_page_that_moved(crawler, serve):
    site = serve({"/old/": redirect("/new/", 301), "/new/": page("home", "a", "/other")})
    site.pages |= {"/new/a": page("alpha"), "/other": page("other")}
    crawler.crawl(site.url("/old/"))
    assert crawler.indexed() == site.urls("/new/", "/new/a")


def test_a_redirect_to_another_host_is_not_followed(crawler, serve):
    other = serve(hub(1))
    site = serve({"/": redirect(other.url())})
    message = crawler.run("-robot_delay", 0, "-depth", 9, site.url(), code=3).stderr
    assert other.url() in message and "-include" in message
    assert other.log == []


@pytest.mark.parametrize(
    ("robots", "paths"),
    [
        (text(b"\xef\xbb\xbfUser-agent: *\r\nDisallow: /p0\r\n"), ["/", "/p1"]),
        (text("User-agent: *\nDisallow: /p\nAllow: /*1$\nCrawl-delay: soon"), ["/", "/p1"]),
        (text("User-agent: *\nDisallow: /\n\nUser-agent: WebBase\nDisallow: /p1"), ["/", "/p0"]),
        (Reply("no", 403), ["/", "/p0", "/p1"]),
        (page("not robots at all"), ["/", "/p0", "/p1"]),
    ],
    ids=["bom", "wildcard", "named", "403", "html"],
)
def test_robots_txt_as_it_is_served(crawler, serve, robots, paths):
    site = serve(hub(2) | {"/robots.txt": robots})
    crawler.crawl(site.url())
    assert site.asked() == paths


def test_noindex_and_nofollow(crawler, serve):
    site = serve({"/": page("home", "a", "b", "c"), "/d": page("delta"), "/e": page("epsilon")})
    site["/a"] = page("alpha", "d", head='<meta name="ROBOTS" content="NOINDEX, follow">')
    site["/b"] = Reply(page("beta"), headers={"X-Robots-Tag": "noindex"})
    site["/c"] = page("gamma", "e", head='<meta name="robots" content="nofollow">')
    crawler.crawl(site.url())
    assert crawler.indexed() == site.urls("/", "/c", "/d")


def test_retry_after_is_obeyed(crawler, serve):
    replies = [Reply("slow down", 429, headers={"Retry-After": "2"})]
    site = serve({"/": page("home", "a", "b")})
    for path in ("/a", "/b"):
        site[path] = lambda request: replies.pop() if replies else page(request.path)
    crawler.crawl(site.url(), "-connections", 1)
    _, refused, following, *_ = site.visits()
    assert refused.status == 429 and following.time - refused.time > 1.9


@pytest.mark.parametrize(
    "head",
    [
        b"HTTP/1.1 200 OK\r\nBad Name: 1\r\nContent-Type: text/html\r\n",
        b"HTTP/1.0 200\nContent-Type: text/html\n",
        b"HTTP/1.1 200 OK\r\nContent-Type: html; charset\r\n",
        b"HTTP/1.1 200 OK\r\n",
    ],
    ids=["name", "bare", "type", "untyped"],
)
def test_sloppy_responses_are_read(crawler, serve, head):
    site = serve({"/": Raw([head + b"Connection: close\r\n\r\n" + page("marker").encode()])})
    crawler.crawl(site.url())
    assert crawler.search("marker") == site.urls("/")


def test_drips_bombs_and_noise_cost_one_page_each(crawler, serve):
    site = serve({"/": page("home", "drip", "bomb", "noise", "packed")})
    site["/drip"] = Raw(itertools.chain([HTML + b"\r\n"], itertools.repeat(b"x")), pause=0.2)
    packed = {"Content-Encoding": "gzip"}
    site["/bomb"] = Reply(gzip.compress(b"leaf " * 20_000_000), headers=packed)
    site["/noise"] = b"\x89PNG\r\n\x1a\n\0\0 leaf " + bytes(range(256))
    site["/packed"] = Reply(gzip.compress(page("packed").encode()), headers=packed)
    crawler.crawl(site.url(), "-timeout", 1, seconds=30)
    assert crawler.indexed() == site.urls("/", "/packed")
    assert crawler.status(site.url("/drip")) == "timeout"
    assert crawler.row(site.url("/bomb"))["reason"] == "size"


def test_session_ids_and_growing_paths_end(crawler, serve):
    def anything(request):
        if "webbase-probe-" in request.path:
            return Reply("gone", 404)
        token = uuid.uuid4().hex
        return page(token, "x/y/", f"/a?PHPSESSID={token}", f"/a;jsessionid={token}")

    site = serve({"/robots.txt": Reply("", 404)})
    site.fallback = anything
    crawler.crawl(site.url(), seconds=30)
    assert site.asked() == ["/", "/a", "/x/y/", "/x/y/x/y/", "/x/y/x/y/x/y/"]


def test_duplicates_are_indexed_once_and_stand_in_for_each_other(crawler, serve):
    site = serve({"/": page("home", "a", "b", "c", "print"), "/c": page("gamma")})
    site.pages |= {"/a": page("twin"), "/b": page("twin")}
    site["/print"] = page("gamma printable", head='<link rel="canonical" href="/c">')
    crawler.crawl(site.url())
    assert crawler.search("gamma") == site.urls("/c")
    (chosen,) = crawler.search("twin")
    del site[chosen[-2:]]
    crawler.refresh()
    assert crawler.search("twin") == site.urls("/a", "/b") - {chosen}


def test_a_not_found_page_sent_as_200(crawler, serve):
    site = serve(hub(2) | {"/robots.txt": Reply("", 404)})
    sorry = "sorry, we looked everywhere but there is no page called {} on this site any more"
    site.fallback = lambda request: page(sorry.format(request.path), title="Oops")
    crawler.crawl(site.url())
    del site["/p0"]
    crawler.refresh()
    assert crawler.indexed() == site.urls("/", "/p1")
    assert crawler.row(site.url("/p0"))["reason"] == "soft_404"


def test_sitemaps_find_pages_and_lastmod_makes_them_due(crawler, serve):
    def urlset(lastmod):
        entry = f"<url><loc>\n {site.url('/a')} </loc><lastmod>{lastmod}</lastmod></url>"
        return Reply(gzip.compress(f"<urlset>{entry}</urlset>".encode()), type="application/x-gzip")

    site = serve({"/": page("home"), "/a": page("alpha"), "/b": page("beta")})
    parts = "".join(f"<sitemap><loc>{site.url(p)}</loc></sitemap>" for p in ("/1.gz", "/2.txt"))
    site["/robots.txt"] = text(f"Sitemap: {site.url('/map')}\n")
    site["/map"] = Reply(f'\n<?xml version="1.0"?><sitemapindex>{parts}</sitemapindex>', type=None)
    site["/1.gz"], site["/2.txt"] = urlset("2020-01-01"), text(site.url("/b"))
    crawler.crawl(site.url())
    assert crawler.indexed() == site.urls("/", "/a", "/b")
    crawler.run("-refresh", site.url())
    site.visits()
    site["/1.gz"], site["/a"] = urlset("2099-01-01"), page("rewritten")
    crawler.update("-modified_delay", 0)
    assert crawler.search("rewritten") == site.urls("/a")
    assert "/b" not in site.asked()


def small_pdf(words):
    stream = f"BT /F1 12 Tf 20 100 Td ({words}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R"
        "/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
    ]
    pdf, table = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(pdf):010} 00000 n \n"
        pdf += f"{number} 0 obj\n{body}\nendobj\n"
    return f"{pdf}{table}trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{len(pdf)}\n%%EOF\n".encode()


def test_documents_are_indexed_and_damaged_ones_are_not(crawler, serve):
    odt, kind = io.BytesIO(), "application/vnd.oasis.opendocument.text"
    space = "urn:oasis:names:tc:opendocument:xmlns"
    with zipfile.ZipFile(odt, "w") as archive:
        archive.writestr("mimetype", kind)
        archive.writestr(
            "content.xml",
            f'<o:document-content xmlns:o="{space}:office:1.0" xmlns:t="{space}:text:1.0">'
            "<o:body><o:text><t:p>leaf minutes</t:p></o:text></o:body></o:document-content>",
        )
    site = serve({"/": page("home", "a.pdf", "b.pdf", "c.odt")})
    site["/a.pdf"] = Reply(small_pdf("leaf judgment"), type="application/octet-stream")
    site["/b.pdf"] = Reply(b"%PDF-1.4 leaf rubbish", type="application/pdf")
    site["/c.odt"] = Reply(odt.getvalue(), type=kind)
    crawler.crawl(site.url())
    assert crawler.indexed() == site.urls("/", "/a.pdf", "/c.odt")
