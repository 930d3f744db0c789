import pytest

from crawler.mirror.rewrite import Rewriter

LOCAL = {
    "http://h/d/": "h/d/_index.html",
    "http://h/d/p.html": "h/d/p.html",
    "http://h/d/p.html?n=2": "h/d/p~2.html",
    "http://h/d/i.png": "h/d/i.png",
    "http://h/d/s.css?v=1&w=2": "h/d/s~1.css",
    "http://h/d/a%20(1),b.png": "h/d/a (1),b.png",
    "http://h/d/%E8%A1%A8.png": "h/d/表.png",
    "http://h/e/x.html": "h/e/x.html",
    "http://other/": "other/_index.html",
}


def rewritten(body, type="text/html", charset=None, prefix=""):
    return Rewriter(LOCAL, prefix).rewrite("http://h/d/p.html", "h/d/p.html", body, type, charset)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('<a href="/d/#top">', '<a href="_index.html#top">'),
        ("<A\nHREF = '/e/x.html#a&amp;b' >", "<A\nHREF = '../e/x.html#a&amp;b' >"),
        ("<a title=it's href=//other>", "<a title=it's href=../../other/_index.html>"),
        ('<a href=" /d/i.png\n">', '<a href=" i.png\n">'),
        ('<a href="?n=2">', '<a href="p~2.html">'),
        ('<a href="gone?a=1&copy=2">', '<a href="http://h/d/gone?a=1&amp;copy=2">'),
        ("<a href='it&#39;s#x'>", "<a href='http://h/d/it&#39;s#x'>"),
        ('<a href="//far/x">', '<a href="http://far/x">'),
        ('<link href="s.css?v=1&amp;w=2">', '<link href="s~1.css">'),
        ('<img src="a (1),b.png">', '<img src="a%20%281%29%2Cb.png">'),
        ('<img srcset="/d/i.png 1x,/no 2x">', '<img srcset="i.png 1x,http://h/no 2x">'),
        ('<p style="x:url(&quot;/d/i.png&quot;)">', '<p style="x:url(&quot;i.png&quot;)">'),
        ('<a href="/d/" style="x:url(/d/i.png)">', '<a href="_index.html" style="x:url(i.png)">'),
        ("<style>@import '/d/s.css?v=1&w=2';</style>", "<style>@import 's~1.css';</style>"),
        (
            "<meta content=\"5; URL='/d/#a'\" http-equiv=Refresh>",
            "<meta content=\"5; URL='_index.html#a'\" http-equiv=Refresh>",
        ),
        (
            '<a href="x.html"><base href="/e/" target=t><a href="#top">',
            '<a href="../e/x.html"><base href="p.html" target=t><a href="http://h/e/#top">',
        ),
        ('1 < 2 <script src="/d/i.png"></script>', '1 < 2 <script src="i.png"></script>'),
    ],
)
def test_only_the_url_changes(before, after):
    assert rewritten(before.encode()).decode() == after


@pytest.mark.parametrize(
    "markup",
    [
        '<a href="#top"><a href=""><a href><a href="mailto:a@b"><img src="data:,/d/">',
        '<a href="HTTP://Far/%7e?a&b">',
        '<!-- <a href="/d/"> -->',
        "<script>'<a href=\"/d/\">'</script><textarea><img src=/d/i.png></textarea>",
        '<p title=\'<b>x</b><a href="/d/">\'>href="/d/" url(/d/i.png)',
        '<meta name=x content="5; url=/d/"><img data-src="/d/i.png">',
        '<p title="never closed <a href=/d/>',
    ],
)
def test_what_is_no_link_to_the_site_is_left_alone(markup):
    assert rewritten(markup.encode()).decode() == markup


def test_a_style_sheet_keeps_its_quotes_and_comments():
    sheet = r"/* url(/d/) */ a { b: URL( /d/i\.png#x ), url('/no(1)'), url(#f); c: '/d/' }"
    wanted = r"/* url(/d/) */ a { b: URL( i.png#x ), url('http://h/no\(1\)'), url(#f); c: '/d/' }"
    assert rewritten(sheet.encode(), "text/css").decode() == wanted


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-16", "utf-16be", "shift_jis", "euc-jp", "iso-2022-jp", "gbk"]
)
def test_any_encoding_is_kept(encoding):
    page = '<title>x</title><p title="あ">七 ぜ<img src="{0}"><style>a{{b:url("{0}")}}</style>'
    done = rewritten(page.format("/d/表.png").encode(encoding), charset=encoding)
    assert done == page.format("%E8%A1%A8.png").encode(encoding)


def test_broken_bytes_are_kept():
    assert rewritten(b'\xff\x81 <a href="/d/">\xc3') == b'\xff\x81 <a href="_index.html">\xc3'


@pytest.mark.parametrize("tag", [b'<a href="%b">', b"<img src=%b>"])
def test_a_query_alone_means_another_url_on_each_page(tag):
    rewriter = Rewriter(LOCAL)
    for name, link in (("p.html", b"p~2.html"), ("q.html", b"http://h/d/q.html?n=2")):
        page = (f"http://h/d/{name}", f"h/d/{name}", tag % b"?n=2", "text/html", None)
        assert rewriter.rewrite(*page) == tag % link


def test_a_published_mirror_has_absolute_links():
    assert rewritten(b'<a href="i.png">', prefix="/m/") == b'<a href="/m/h/d/i.png">'
