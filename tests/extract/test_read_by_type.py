import random
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.extract import css
from crawler.extract.detect.mime_types import GOPHER_MENU, HTML
from crawler.extract.gophermap import parse_menu
from crawler.extract.links import Links
from crawler.extract.read_by_type import extract
from crawler.extract.result import Extraction
from webbase import urls

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)

PIECES = (
    b"< > </ /> <!-- --> <![CDATA[ \" ' = &#1; &#xD800; &#x9d; \xef\xbb\xbf \xff\xfe \xc2 \xe2\x80"
    b" <a|href= <base|href= <img|srcset= <p|style= url( @import \\ <meta|charset= shift_jis <nav>"
    b" </nav> <div> <title> <iframe> <noframes> <template> <p|role=navigation> <style> </html> ?"
    b" <meta|http-equiv=refresh|content=0; gopher: //h : @ 1 URL:"
)
SOUP = [piece.replace(b"|", b" ") for piece in PIECES.split()] + [b" ", b"\t", b"\n", b"\0"]
bodies = st.lists(st.sampled_from(SOUP) | st.binary(max_size=4), max_size=25).map(b"".join)


@seeded
@given(
    bodies,
    st.sampled_from([*HTML, *HTML, GOPHER_MENU, "text/plain", "text/css"]),
    st.sampled_from([None, "utf-16", "euc-kr", "iso-2022-jp", "x-user-defined", "\0é"]),
)
def test_any_bytes_give_clean_text_and_stored_urls(body, kind, charset):
    found = extract("http://h/a/b", body, kind, charset, ignore_css="b")
    is_malformed = kind == GOPHER_MENU and parse_menu(body).malformed
    assert found.problem == ("malformed_line" if is_malformed else None)
    characters = found.title + found.text.replace("\n", "")
    assert not {"Cc", "Cs"} & set(map(unicodedata.category, characters))
    assert found.text == "\n".join(" ".join(line.split()) for line in found.text.splitlines())
    assert all(urls.normalize(url) == url for url, _ in found.links)


@seeded
@given(
    st.sampled_from(["http://h/a/b?c/d", "https://h:8/", "http://h/a//", "gopher://h/1a/b"]),
    st.lists(st.sampled_from([*"a./?:-_%\\é", "..", "%2e", "http:", "https://"]), min_size=1),
)
def test_the_fast_ways_to_resolve_a_link_agree_with_the_plain_one(base, pieces):
    reference = "".join(pieces)
    assert Links(base).resolve(reference) == urls.normalize(reference, base)


def test_plain_text_keeps_its_lines_and_has_no_links():
    body = b"one  \t two\r\n\r\n<a href=x>\rla\0st"
    found = extract("http://h/", body, "text/x-log", None)
    assert found == Extraction(text="one two\n<a href=x>\nlast")


def test_other_types_give_nothing():
    assert extract("http://h/", b"words", "image/png", None) == Extraction()


def test_a_style_sheet_has_embeds_and_no_text():
    found = extract(
        "http://h/s/a.css", b"a{b:url(../i.png) url(data:,x) url(#f)}", "text/css", None
    )
    assert found == Extraction(links=(("http://h/i.png", "embed"),))


def test_css_urls_come_with_the_span_that_a_rewriter_replaces():
    sheet = r"""@import 'a'; @namespace url(no); /* url(no) */ p { content: "url(no)";
        b: URL( b#x ), url("c d"), url(e\)\66 ), myurl(no), url() }"""
    found = [(sheet[start:end], value) for start, end, value in css.references(sheet)]
    assert found == [("a", "a"), ("b#x", "b#x"), ("c d", "c d"), (r"e\)\66 ", "e)f")]


def test_a_gopher_menu_has_text_links_and_malformed_lines():
    menu = (
        b"iWelcome\t\terror.host\t1\r\n1Home\t\tH\t70\r\n0Caf\xe9\t/a b?#%\xe9\th\t7070\t+\n"
        b"9Up\t/x/../y\th\r\n7Search\t/s\th\t70\r\nhWeb\tURL:http://w/\th\t70\r\n"
        b"no tabs\r\n0Port\t/p\th\tseventy\r\n.\r\n0After\t/z\th\t70\r\n"
    )
    found = extract("gopher://h/", menu, GOPHER_MENU, None)
    assert found.text == "Welcome\nHome\nCafé\nUp\nSearch\nWeb"
    assert found.links == (
        ("gopher://h/", "link"),
        ("gopher://h:7070/0/a%20b%3F%23%25%E9", "link"),
        ("gopher://h/9/x%2F../y", "link"),
        ("gopher://h/7/s", "form"),
        ("http://w/", "form"),
    )
    assert parse_menu(menu).malformed == ("no tabs", "0Port\t/p\th\tseventy")
    item = parse_menu(menu).items[3]
    assert (item.name, item.url, item.requested) == ("Up", "gopher://h/9/x%2F../y", True)


@pytest.mark.parametrize("kind", ["text/html", "text/plain"])
def test_binary_data_with_no_signature_has_no_text(kind):
    noise = random.Random(1).randbytes(5000)
    assert extract("http://h/", noise, kind, None) == Extraction()
    assert extract("http://h/", noise[:300] + b" word" * 1000, kind, None).text.endswith("word")
    assert extract("http://h/", b"\x1b[1mw\x08word\0 " * 500, kind, None).text.endswith("word")
    wide = "".join(map(chr, range(0x4E00, 0x5000)))
    assert extract("http://h/", wide.encode("utf-16"), kind, None).text == wide
