import gzip
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.extract.site.sitemap import ParsedSitemap, SitemapUrl, parse_date, parse_sitemap

A, B = "http://h/a", "http://h/b?x=1&y=2"
NOON = datetime(2024, 3, 1, 12)
URLSET = f"""<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><image:loc>http://h/i.png</image:loc><loc>
  {A}#top </loc><lastmod>2024-03-01T13:00+01:00</lastmod></url>
<url><loc>http://h/b?x=1&amp;y=2</loc></url><url><loc>{A}</loc></url></urlset>"""
RSS = f"""<rss><channel><link>http://h/</link><item><title>a&nbsp;b</title><link>{A}</link>
<pubDate>Fri, 01 Mar 2024 07:00:00 EST</pubDate></item>
<item><guid><![CDATA[{B}]]></guid></item></channel></rss>"""
ATOM = """<feed><link href="/"/><entry><link rel="edit" href="/e"/><link href="a"/>
<updated>2024-03-01T12:00:00Z</updated></entry><entry><link href="b?x=1&amp;y=2"/></entry></feed>"""


def parse(body):
    return parse_sitemap("http://h/map", body if isinstance(body, bytes) else body.encode())


def addresses(body):
    return [entry.url for entry in parse(body).pages]


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(URLSET, id="urlset"),
        pytest.param(RSS, id="rss"),
        pytest.param(ATOM, id="atom"),
        pytest.param(gzip.compress(URLSET.encode()), id="gzip"),
        pytest.param(URLSET.encode("utf-16"), id="utf-16"),
        pytest.param(URLSET.replace("&amp;", "&"), id="bare ampersand"),
        pytest.param(f"\n<b>Warning</b> <!-- <html> -->{URLSET}<p>cached", id="junk"),
    ],
)
def test_every_format_gives_distinct_pages_and_their_times_in_utc(body):
    assert parse(body) == ParsedSitemap([SitemapUrl(A, NOON), SitemapUrl(B)])


def test_an_index_gives_sitemaps():
    body = f"<sitemapindex><sitemap><loc>{A}</loc></sitemap></sitemapindex>"
    assert parse(body) == ParsedSitemap(sitemaps=[SitemapUrl(A)])


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_text_sitemap_has_a_url_on_each_line(end):
    body = end.join([f"\ufeff{A} ", "", "# note", "file:///etc", f' "{B}"'])
    assert parse(body) == ParsedSitemap([SitemapUrl(A), SitemapUrl(B)])


@pytest.mark.parametrize(
    "body", ["", "Not found", f"<!DOCTYPE html><HTML><p>\n{A}\n", f"<h1>\n{A}"]
)
def test_an_error_page_is_not_a_sitemap(body):
    assert parse(body) == ParsedSitemap(problem="not_a_sitemap")


def test_a_fault_in_the_xml_spares_the_other_entries():
    body = URLSET.replace("</lastmod></url>", "</lastmod><title>1 < 2<br></title>")
    assert (addresses(body), parse(body).problem) == ([A, B], "damaged")


def test_a_file_that_is_cut_off_gives_no_half_url():
    assert parse(URLSET[: URLSET.index("x=1")]) == ParsedSitemap(
        [SitemapUrl(A, NOON)], problem="damaged"
    )
    packed = gzip.compress(f"{A}\n{B}".encode(), 0)
    assert parse(packed[:-12]) == ParsedSitemap([SitemapUrl(A)], problem="damaged")


def test_entities_are_not_expanded():
    body = '<!DOCTYPE u [<!ENTITY e "x">]><urlset><url><loc>http://h/&e;</loc></url></urlset>'
    assert addresses(body) == ["http://h/&e;"]


def test_a_sitemap_stops_at_its_limits():
    found = parse("".join(f"http://h/{number}\n" for number in range(50_001)))
    assert (len(found.pages), found.problem) == (50_000, "too_many_urls")
    bomb = gzip.compress(f"{A}\n".encode()) + gzip.compress(b" " * (1 << 20)) * 5000
    assert parse(bomb) == ParsedSitemap([SitemapUrl(A)], problem="too_big")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024", datetime(2024, 1, 1)),
        ("2024-03", datetime(2024, 3, 1)),
        ("2024/3/1 12:00", NOON),
        ("2024-03-01 14:00:00 +0200", NOON),
        ("01/03/2024", None),
        ("0001-01-01T00:00+05:00", None),
        ("yesterday", None),
    ],
)
def test_a_date_is_read_only_if_it_has_one_meaning(text, expected):
    assert parse_date(text) == expected


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(
    st.sampled_from([URLSET.encode(), RSS.encode(), ATOM.encode(), gzip.compress(b"x", mtime=0)]),
    st.integers(0, 300),
    st.integers(0, 300),
    st.binary(max_size=12),
)
def test_any_damage_gives_a_value(body, start, length, noise):
    found = parse(body[:start] + noise + body[start + length :])
    assert found.problem in (None, "damaged", "not_a_sitemap")
    assert all(entry.url.startswith("http") for entry in found.pages)
