"""Turning one body's references into distinct links in stored form."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote_from_bytes

from crawler.extract.detect.encoding import UTF_8, codec
from webbase import urls

MAX_LINKS = 50_000

_PADDING = "".join(map(chr, range(0x21)))
_NOT_TARGETS = ("javascript:", "data:", "vbscript:", "about:", "blob:")
_PLAIN_PATH = re.compile(r"(?:[\w-][\w.-]*+/?)++", re.ASCII).fullmatch
_IGNORES_FILE_NAME = re.compile(r"[\w./-]{1,200}(?:\?.{0,200})?|https?://\w.{0,200}").fullmatch
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")

# Pages of one directory share most of their links.
_normalize_cached = lru_cache(maxsize=8192)(urls.normalize)


class Links:
    """The links of one body, in the order they were added, up to the limit."""

    def __init__(self, base: str, encoding: str = UTF_8) -> None:
        self.problem: str | None = None
        self._found: dict[tuple[str, str], None] = {}
        self._base = base
        self._encoding = None if encoding.startswith("utf-") else encoding
        self._directory = None
        if base.startswith(("http://", "https://")):
            self._directory = urls.normalize(".", base)

    def resolve(self, reference: str) -> str | None:
        """A reference in stored form, or None if it names nothing outside the page."""
        directory = self._directory
        if directory and _PLAIN_PATH(reference):
            return directory + reference
        reference = reference.strip(_PADDING)
        if not reference or reference[0] == "#":
            return None
        if self._encoding and not reference.isascii():
            reference = _encode_query(reference, self._base, self._encoding)
        if directory and _IGNORES_FILE_NAME(reference):
            return _normalize_cached(reference, directory)
        url = urls.normalize(reference, self._base)
        return None if url is None or url.startswith(_NOT_TARGETS) else url

    def target(self, reference: str) -> str | None:
        """A reference in stored form without its fragment, if it is short enough to store."""
        url = self.resolve(reference.partition("#")[0])
        return url if url and len(url) <= urls.MAX_BYTES else None

    def add(self, references: Iterable[str], kind: str, unless: str = "") -> None:
        """Add references as `kind`, but not the URLs that are already there as `unless`."""
        for reference in dict.fromkeys([each.partition("#")[0] for each in references]):
            url = self.resolve(reference)
            if url and (url, unless) not in self._found and not self.add_url(url, kind):
                return

    def add_url(self, url: str, kind: str) -> bool:
        """Add a URL in stored form. False if there is no more room."""
        if len(url) > urls.MAX_BYTES:
            self.problem = self.problem or "link_too_long"
        elif len(self._found) < MAX_LINKS:
            self._found[url, kind] = None
        elif (url, kind) not in self._found:
            self.problem = "too_many_links"
            return False
        return True

    def pairs(self) -> tuple[tuple[str, str], ...]:
        return tuple(self._found)


def is_related(attributes: Mapping[str, str]) -> bool:
    """Whether a `link` element or header names a translation, or the next or previous page."""
    relations = attributes.get("rel", "").lower().split()
    if "alternate" in relations:
        # A feed may have a language too.
        return "hreflang" in attributes and "html" in attributes.get("type", "html").lower()
    return not {"next", "prev", "previous"}.isdisjoint(relations)


def _encode_query(reference: str, base: str, encoding: str) -> str:
    """Browsers send an HTTP URL's query, unlike its path, in the encoding of the page."""
    path, mark, query = reference.partition("?")
    if query.isascii() or not (urls.resolve(path, base) or "").startswith(("http:", "https:")):
        return reference
    encode = codec(encoding).encode

    def escape(run: re.Match[str]) -> str:
        encoded = encode(run[0], "xmlcharrefreplace")[0]
        return quote_from_bytes(encoded, safe="!$()*+,/:=?@[\\]^`{|}")

    return path + mark + _BEYOND_ASCII.sub(escape, query)
