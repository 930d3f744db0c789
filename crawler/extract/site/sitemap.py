"""Sitemaps and feeds: XML, index, text, RSS and Atom, each with or without gzip."""

import gzip
import io
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from html.entities import html5

from lxml import etree

from crawler.extract.date_formats import parse_date
from crawler.extract.detect.encoding import declared_in_xml, decode
from crawler.extract.normalize_text import NOT_IN_XML
from webbase import urls

MAX_URLS = 50_000
MAX_BYTES = 50 * 1024 * 1024

_ROOT = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?:[\w.-]++:)?(urlset|sitemapindex|rss|feed|rdf|html)[\s/>]", re.I | re.S
)
_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!(?:#\d+|#x[0-9a-fA-F]+);)(\w+;)?", re.S)
_LINE = re.compile(r"""(?:^|(?<=\r))[^\S\r\n]*+["']?(https?://[^\t\r\n]+)""", re.I | re.M)
_TIME = re.compile(r"\d[Tt]\d|\s\d\d?:\d\d")
_ENTRIES = {
    "urlset": "url",
    "sitemapindex": "sitemap",
    "rss": "item",
    "rdf": "item",
    "feed": "entry",
}
_DATES = ("lastmod", "updated", "modified", "pubdate", "date", "published")


@dataclass(frozen=True, slots=True)
class SitemapUrl:
    """A URL that a sitemap or feed lists, with the time of its last change."""

    url: str
    lastmod: datetime | None = None
    """In UTC, without a time zone."""
    is_day: bool = False
    """Whether `lastmod` was given with no time, and so is only the start of its day."""


@dataclass(slots=True)
class ParsedSitemap:
    """What a sitemap or feed lists: pages, or further sitemaps."""

    pages: list[SitemapUrl] = field(default_factory=list)
    sitemaps: list[SitemapUrl] = field(default_factory=list)
    problem: str | None = None
    """Why entries may be missing: `not_a_sitemap`, `damaged`, `too_big` or `too_many_urls`."""


def parse_sitemap(url: str, body: bytes) -> ParsedSitemap:
    """The distinct URLs of a sitemap or feed, in order. Any bytes give a value."""
    body, problem = _unpack(body)
    text = decode(body, None, declared_in_xml).text
    if problem:
        # The last line may be half a URL.
        text = text[: max(text.rfind("\n"), text.rfind(">")) + 1]
    root = next((match for match in _ROOT.finditer(text) if match[1]), None)
    kind = root[1].lower() if root else None
    entries = _Entries(url)
    if root and kind in _ENTRIES:
        # What a cache or a host appends after the root is no damage.
        closing = f"</{root[0][1:-1]}>"
        before, end, after = text[root.start() :].rpartition(closing)
        _read_xml(before + end or after, _ENTRIES[kind], entries)
    elif root or text.lstrip().startswith("<"):
        entries.problem = "not_a_sitemap"
    else:
        _read_lines(text, entries)
    found, problem = list(entries.found.values()), problem or entries.problem
    return (
        ParsedSitemap([], found, problem)
        if kind == "sitemapindex"
        else ParsedSitemap(found, [], problem)
    )


class _Full(Exception):
    """Stops the parser at the limit."""


class _Entries:
    def __init__(self, base: str) -> None:
        self.base = base
        self.found: dict[str, SitemapUrl] = {}
        self.problem: str | None = None

    def add(self, reference: str, date: str = "") -> None:
        reference = reference.strip()
        url = urls.normalize(reference, self.base) if reference else None
        if not url or url in self.found or len(url) > urls.MAX_BYTES or not urls.is_fetchable(url):
            return
        if len(self.found) == MAX_URLS:
            self.problem = "too_many_urls"
            raise _Full
        lastmod = parse_date(date) if date else None
        is_day = lastmod is not None and not _TIME.search(date)
        self.found[url] = SitemapUrl(url, lastmod, is_day)


def _unpack(body: bytes) -> tuple[bytes, str | None]:
    problem = None
    # Servers sometimes compress a .gz file again.
    for _ in range(2):
        if body.startswith(b"\x1f\x8b"):
            unpacked = bytearray()
            try:
                with gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
                    while len(unpacked) <= MAX_BYTES and (piece := file.read1(1 << 20)):
                        unpacked += piece
            except (OSError, EOFError, zlib.error):
                problem = "damaged"
            body = bytes(unpacked)
    return (body[:MAX_BYTES], "too_big") if len(body) > MAX_BYTES else (body, problem)


def _read_lines(text: str, entries: _Entries) -> None:
    with suppress(_Full):
        for line in _LINE.finditer(text):
            entries.add(line[1].rstrip().removesuffix('"'))
    if not entries.found:
        entries.problem = "not_a_sitemap"


def _read_xml(text: str, entry_name: str, entries: _Entries) -> None:
    # The text starts at the root, so there is no DTD and no entity of the document's own.
    source = _AMPERSAND.sub(_mend_ampersand, NOT_IN_XML.sub("", text)).encode()
    reader = _Reader(entry_name, entries)
    # The stubs ask for every callback, while lxml takes those that there are.
    parser = etree.XMLParser(  # type: ignore[call-overload]
        target=reader, encoding="utf-8", recover=True, resolve_entities="internal", huge_tree=True
    )
    with suppress(_Full, etree.XMLSyntaxError):
        etree.fromstring(source, parser)
    if parser.error_log.filter_from_fatals():
        entries.problem = entries.problem or "damaged"


def _mend_ampersand(match: re.Match[str]) -> str:
    """Character references, since libxml2 drops even `&amp;` once it has met a fault."""
    if match[0].startswith("<"):
        return match[0]
    name = match[1] or ""
    return "".join(f"&#{ord(each)};" for each in html5[name]) if name in html5 else f"&#38;{name}"


class _Reader:
    """Takes the parser's events, so that no tree is built."""

    def __init__(self, entry_name: str, entries: _Entries) -> None:
        self._entry_name = entry_name
        self._entries = entries
        self._depth = 0
        """1 in an entry, 2 in one of its fields, 0 outside."""
        self._namespace = ""
        self._fields: dict[str, str] = {}
        self._extensions: dict[str, str] = {}
        self._text: list[str] = []

    def start(self, tag: str, attrib: Mapping[str, str]) -> None:
        name = _local_name(tag)
        if name == self._entry_name and self._depth <= 2:
            self._finish()
            self._depth, self._namespace = 1, _namespace(tag)
        elif self._depth:
            self._depth += 1
            is_page = name == "link" and attrib.get("rel", "alternate") == "alternate"
            if self._depth == 2 and is_page and "href" in attrib:
                self._fields.setdefault("href", attrib["href"])
        self._text = []

    def data(self, data: str) -> None:
        if self._depth:
            self._text.append(data)

    def end(self, tag: str) -> None:
        text, self._text = "".join(self._text).strip(), []
        if self._depth == 1:
            self._fields["own"] = text
            self._finish()
        elif self._depth == 2 and text:
            is_own = _namespace(tag) == self._namespace
            (self._fields if is_own else self._extensions).setdefault(_local_name(tag), text)
        self._depth = max(self._depth - 1, 0)

    def close(self) -> None:
        self._finish()

    def _finish(self) -> None:
        fields = self._extensions | self._fields
        self._fields, self._extensions = {}, {}
        names = ("loc",) if self._entry_name in ("url", "sitemap") else ("link", "href")
        references = [fields[name] for name in names if name in fields]
        references += [
            fields[name]
            for name in ("guid", "own")
            if fields.get(name, "").startswith(urls.SCHEMES)
        ]
        if references:
            self._entries.add(references[0], next((fields[d] for d in _DATES if d in fields), ""))


def _namespace(tag: str) -> str:
    return tag[: len(tag) - len(_local_name(tag))]


def _local_name(tag: str) -> str:
    return tag.rpartition("}")[2].rpartition(":")[2].lower()
