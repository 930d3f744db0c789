"""Pointing a body's links at local copies. No byte changes but those of the URLs."""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from urllib.parse import quote

from crawler.extract import css
from crawler.extract.detect.encoding import UTF_8, codec, declared_in_css, declared_in_html, decode
from crawler.extract.links import Links
from crawler.mirror import url_positions
from crawler.mirror.url_positions import UrlPosition
from webbase import urls

CSS = "text/css"

_MOST_KNOWN = 50_000
_quote = lru_cache(maxsize=8192)(quote)
_Edit = tuple[int, int, bytes]
_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*://", re.I)
_NEEDS_FILE_NAME = re.compile(rb"(?:[a-zA-Z]++:)?(?:\?|\Z)").match
_CSS_SPECIAL = re.compile(r"""[\\()'"]""")
# In these encodings a byte of a longer character can look like markup, or like CSS's backslash.
_DOUBLE_BYTE = re.compile(rb"[\x81-\xfe][\x40-\xfe]")
_DISGUISED = dict.fromkeys(("big5", "gbk", "gb18030"), _DOUBLE_BYTE) | {
    "shift_jis": re.compile(rb"[\x81-\x9f\xe0-\xfc][\x40-\xfc]"),
    "iso-2022-jp": re.compile(rb"\x1b(?:\$[@B]|\(I)[^\x1b]*+(?:\x1b\([BJ])?"),
}


class Rewriter:
    """Rewrites the URLs in HTML and CSS, and remembers those that pages have in common."""

    def __init__(self, local: Mapping[str, str], prefix: str = "") -> None:
        """`local` has the file of each URL. Links start with `prefix`, or else are relative."""
        self._local, self._prefix = local, prefix
        self._directory = ("", "")
        self._known: dict[bytes, bytes] = {}
        """What plain links become. The pages of one directory share most of theirs."""
        self._known_tags: dict[bytes, list[_Edit]] = {}

    def rewrite(
        self, url: str, path: str, body: bytes, content_type: str, charset: str | None
    ) -> bytes:
        """The body of the page at `url`, as it is to be saved at `path`."""
        page = _LinkedBody(url, path, body, content_type, charset)
        if page.may_be_wide and page.encoding.startswith("utf-16"):
            return self._rewrite_wide(page, content_type)
        if content_type == CSS:
            edits = [self._edit(page, place) for place in url_positions.in_css(page.source)]
        else:
            edits = self._html_edits(page)
        pieces, copied = list[bytes](), 0
        for start, end, new in filter(None, edits):
            pieces += (body[copied:start], new)
            copied = end
        return b"".join([*pieces, body[copied:]]) if pieces else body

    def _rewrite_wide(self, page: "_LinkedBody", content_type: str) -> bytes:
        even = len(page.body) & ~1
        narrow = page.body[:even].decode(page.encoding, "surrogatepass")
        # The mark settles the encoding, whatever the page declares.
        marked = ("\ufeff" + narrow).encode(UTF_8, "surrogatepass")
        done = self.rewrite(page.url, page.path, marked, content_type, UTF_8)
        text = done.decode(UTF_8, "surrogatepass")[1:]
        return text.encode(page.encoding, "surrogatepass") + page.body[even:]

    def _html_edits(self, page: "_LinkedBody") -> list[_Edit | None]:
        directory = (page.base.partition("?")[0].rpartition("/")[0], page.folder)
        if directory != self._directory or len(self._known) + len(self._known_tags) > _MOST_KNOWN:
            self._directory, self._known, self._known_tags = directory, {}, {}
        edits: list[_Edit | None] = []
        source, known, next_tag = page.source, self._known, url_positions.NEXT_TAG.match
        position = 0
        unclosed: set[bytes] = set()
        while tag := next_tag(source, position):
            if (written := tag[1]) is not None:
                position = tag.end()
                if (new := known.get(written)) is None:
                    if not written and not page.has_base:
                        continue
                    edit = self._edit(page, UrlPosition(*tag.span(1), "url"))
                    new = edit[2] if edit else written
                    if not _NEEDS_FILE_NAME(written):
                        known[written] = new
                if new != written:
                    edits.append((*tag.span(1), new))
                continue
            name, start, end = tag["name"].lower(), tag.start("name"), tag.end()
            if name == b"base" and not page.has_base:
                for place in url_positions.in_tag(source, tag):
                    if place.syntax == "base":
                        # It also governs the links that came before it.
                        page.rebase(page.reference(place))
                        return self._html_edits(page)
            if (own := self._known_tags.get(source[start:end])) is None:
                own = self._tag_edits(page, tag)
            for first, last, new in own:
                edits.append((start + first, start + last, new))
            position = url_positions.content_end(source, name, end, unclosed)
            if name == b"style":
                edits += (
                    self._edit(page, at) for at in url_positions.in_css(source[end:position], end)
                )
        return edits

    def _tag_edits(self, page: "_LinkedBody", tag: re.Match[bytes]) -> list[_Edit]:
        """A tag's edits, counted from its name so that they serve wherever it comes again."""
        start, places = tag.start("name"), list(url_positions.in_tag(page.source, tag))
        found = filter(None, (self._edit(page, place) for place in places))
        edits = [(first - start, last - start, new) for first, last, new in found]
        written = page.source[start : tag.end()]
        if written.isascii() and not any(
            place.syntax == "base" or _NEEDS_FILE_NAME(page.reference(place).encode())
            for place in places
        ):
            self._known_tags[written] = edits
        return edits

    def _edit(self, page: "_LinkedBody", place: UrlPosition) -> _Edit | None:
        if place.syntax == "base":
            new: str | None = self._link(page, page.path)
        else:
            new = self._target(page, page.reference(place), place)
        if new is None:
            return None
        if place.syntax in ("css", "style"):
            new = _CSS_SPECIAL.sub(r"\\\g<0>", new)
        if place.syntax != "css":
            new = new.replace("&", "&amp;").replace("'", "&#39;").replace('"', "&quot;")
        return place.start, place.end, new.encode()

    def _target(self, page: "_LinkedBody", reference: str, place: UrlPosition) -> str | None:
        """What a reference is to become. None leaves it as it is."""
        if reference:
            is_plain = page.source[place.start : place.end].isascii() and reference.isascii()
            url = (page.plain_links if is_plain else page.links).resolve(reference)
        else:
            url = None if page.base == page.url else page.base
        if url is None:
            return None
        if path := self._local.get(url):
            return self._link(page, path)
        return url if urls.is_fetchable(url) and not _ABSOLUTE.match(reference) else None

    def _link(self, page: "_LinkedBody", path: str) -> str:
        if self._prefix:
            return self._prefix + _quote(path)
        folder, ups = page.folder, ""
        while not path.startswith(folder):
            folder, ups = folder[: folder.rfind("/", 0, -1) + 1], ups + "../"
        return ups + _quote(path[len(folder) :])


class _LinkedBody:
    """A body with what its references mean. Few pages need their encoding to be worked out."""

    def __init__(
        self, url: str, path: str, body: bytes, content_type: str, charset: str | None
    ) -> None:
        self.url, self.path, self.body = url, path, body
        self.folder = path[: path.rfind("/") + 1]
        self.base, self.has_base = url, False
        self.plain_links = Links(url)
        self._charset, self._is_css = charset, content_type == CSS

    def rebase(self, reference: str) -> None:
        base = urls.normalize(reference, self.url)
        self.base = base if base and urls.resolve("x", base) else self.url
        self.has_base, self.plain_links = True, Links(self.base)
        vars(self).pop("links", None)

    @property
    def may_be_wide(self) -> bool:
        return 0 in self.body[:64] or self.body.startswith((b"\xff\xfe", b"\xfe\xff"))

    @cached_property
    def encoding(self) -> str:
        declared = declared_in_css if self._is_css else declared_in_html
        return decode(self.body, self._charset, declared).encoding

    @cached_property
    def links(self) -> Links:
        return Links(self.base, self.encoding)

    @cached_property
    def source(self) -> bytes:
        """The body, at the same length, with no byte that only seems to be ASCII."""
        body = self.body
        is_suspect = 0x1B in body or (0x5C in body and not body.isascii())
        if is_suspect and (disguised := _DISGUISED.get(self.encoding)):
            return disguised.sub(lambda run: b"\x80" * len(run[0]), body)
        return body

    def reference(self, place: UrlPosition) -> str:
        written = self.body[place.start : place.end]
        if self.source[place.start : place.end].isascii():
            text = written.decode()
        else:
            text = codec(self.encoding).decode(written, "replace")[0]
        if "&" in text and place.syntax != "css":
            text = url_positions.unescape(text)
        if "\\" in text and place.syntax in ("css", "style"):
            mark = "'" if '"' in text else '"'
            text = next((each.value for each in css.references(f"url({mark}{text}{mark})")), "")
        return text
