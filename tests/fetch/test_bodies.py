import gzip
import io
import random
import tracemalloc
import zipfile
import zlib

import brotli
import pytest
import zstandard

from crawler.extract.detect.containers import OFFICE
from crawler.extract.detect.sniff import BINARY, ZIP, possible_types, sniff
from crawler.fetch.body_collector import BodyCollector, Unwanted
from crawler.fetch.failure import FetchError
from crawler.fetch.messages import Request

PACKERS = {
    "gzip": ("gzip", lambda data: gzip.compress(data, 1)),
    "zlib": ("deflate", lambda data: zlib.compress(data, 1)),
    "raw deflate": ("deflate", lambda data: zlib.compress(data, 1, wbits=-15)),
    "brotli": ("br", lambda data: brotli.compress(data, quality=2)),
    "zstd": ("zstd", zstandard.compress),
}
LONG = b"<p>" + random.Random(1).randbytes(20_000).hex().encode()
ODT = "application/vnd.oasis.opendocument.text"


def take(raw, *codings, step=700, label="text/html", **options):
    collector = BodyCollector(
        Request("http://site.test/", "tester", **options), label, None, codings
    )
    for start in range(0, len(raw), step):
        if not collector.full:
            collector.feed(raw[start : start + step])
    return collector.finish()[0]


@pytest.mark.parametrize("name", PACKERS)
def test_every_coding_is_undone(name):
    label, pack = PACKERS[name]
    for body in (b"", b"hi", b"hello", b"<p>short page</p>", LONG, b"a" * 3_000_000):
        assert take(pack(body), label) == body
    assert take(pack(LONG), label, step=1) == LONG


@pytest.mark.parametrize("name", PACKERS)
def test_half_a_stream_is_no_body(name):
    label, pack = PACKERS[name]
    for size in (200, 5000, -1):
        with pytest.raises(FetchError) as error:
            take(pack(LONG)[:size], label)
        assert error.value.failed.cause == "cut_off"


@pytest.mark.parametrize("name", PACKERS)
def test_a_bomb_is_refused_in_little_memory(name):
    label, pack = PACKERS[name]
    bomb = pack(bytes(40 << 20))
    tracemalloc.start()
    try:
        with pytest.raises(Unwanted) as error:
            take(bomb, label, step=len(bomb), size_limit=100_000)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()
    assert error.value.reason == "size"


@pytest.mark.parametrize("label", ["gzip", "deflate", "br", "zstd"])
def test_a_wrong_label_does_no_harm(label):
    for body in (b"", b"<html>plain</html>", LONG, b"%PDF-1.4\n\0\1\2"):
        assert take(body, label) == body
    for name in ("gzip", "zlib", "zstd"):
        assert take(PACKERS[name][1](LONG), label) == LONG


def test_streams_may_be_joined_nested_and_followed_by_litter():
    assert take(gzip.compress(LONG) * 2 + b"\r\n<!-- 3 ms -->", "gzip", step=1) == LONG * 2
    assert take(zstandard.compress(LONG) * 2, "zstd") == LONG * 2
    assert take(brotli.compress(gzip.compress(LONG)), "gzip", "br") == LONG
    assert take(gzip.compress(LONG), "gzip", "gzip") == LONG


@pytest.mark.parametrize("name", PACKERS)
def test_any_damage_gives_a_body_or_a_named_failure(name):
    label, pack = PACKERS[name]
    chance, causes = random.Random(2), set()
    for _ in range(100):
        raw = bytearray(pack(LONG[:3000]))
        raw[chance.randrange(60)] ^= 0xFF
        try:
            take(bytes(raw), label)
        except FetchError as error:
            causes.add(error.failed.cause)
    assert {"bad_encoding"} <= causes <= {"bad_encoding", "cut_off"}


def test_the_limit_counts_decompressed_bytes():
    packed = gzip.compress(LONG)
    assert take(packed, "gzip", size_limit=len(LONG)) == LONG
    assert take(packed, "gzip", size_limit=50, truncate=True) == LONG[:50]
    with pytest.raises(Unwanted):
        take(packed, "gzip", size_limit=len(LONG) - 1)


def archive(*names, text=LONG):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as package:
        for name in names:
            package.writestr(name, text)
    return file.getvalue()


SNIFFED = [
    (None, b"\xef\xbb\xbf\n <!DOCTYPE HTML>", "text/html"),
    (None, b"Warning: x\n<html>", "text/html"),
    (None, b"words", "text/plain"),
    (None, "words".encode("utf-16"), "text/plain"),
    (None, "<html>".encode("utf-16"), "text/html"),
    (None, b'\n<?xml version="1.0"?><urlset>', "application/xml"),
    (None, b"\0\1\2", BINARY),
    (BINARY, b"%PDF-1.4\n", "application/pdf"),
    (BINARY, b"<p>page", "text/html"),
    (BINARY, archive("mimetype", "content.xml", text=ODT), ODT),
    (BINARY, archive("[Content_Types].xml", "word/document.xml"), OFFICE[b"word"]),
    (BINARY, archive("_rels/.rels", "xl/workbook.xml"), OFFICE[b"xl"]),
    ("text/plain", archive("docProps/app.xml", "ppt/presentation.xml"), OFFICE[b"ppt"]),
    (BINARY, archive("[Content_Types].xml", text=archive("word/document.xml")), ZIP),
    ("text/html", b"\x89PNG\r\n\x1a\n", "image/png"),
    ("text/html", b"\xff\xd8\xff\xe0", "image/jpeg"),
    ("text/xml", gzip.compress(b"x"), "application/gzip"),
    ("text/html", b"<p>a\0b", "text/html"),
    ("text/plain", b"GIF89a is a format", "text/plain"),
    ("text/plain", b"<html>", "text/plain"),
    ("application/pdf", b"<html>", "application/pdf"),
]


@pytest.mark.parametrize(("label", "body", "kind"), SNIFFED, ids=range(len(SNIFFED)))
def test_the_type_comes_from_the_label_and_the_bytes(label, body, kind):
    assert sniff(label, body) == kind


def test_only_a_zip_that_may_be_a_document_is_read_to_its_end():
    document = archive("[Content_Types].xml", "word/document.xml")
    assert take(document, label=None, accepts=OFFICE[b"word"].__eq__) == document
    assert possible_types(None, archive("src/main.c")[:1024]) == (ZIP,)
