"""Where the URLs stand in the bytes of a page or a style sheet."""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from typing import Literal, NamedTuple

from crawler.extract import css
from crawler.extract.html import tag_scanner
from crawler.extract.html.page import URL_ATTRIBUTES, srcset_urls

_ATTRIBUTES = {
    tag.encode(): {name.encode() for name, _ in own} for tag, own in URL_ATTRIBUTES.items()
} | {b"a": {b"href"}, b"base": {b"href"}, b"link": {b"href", b"imagesrcset"}}
_RAW_END = {name: re.compile(rb"</%b[\s/>]" % name, re.I) for name in tag_scanner.RAW_TEXT}
_ENTITY = re.compile(r"&(?:#[0-9]{1,8};?|#[xX][0-9a-fA-F]{1,8};?|([a-zA-Z][a-zA-Z0-9]*+;?))")
_REFRESH = re.compile(
    r"""\s*+[0-9.]++[\s;,]++(?:url\s*+=\s*+)?(?:"([^"]*+)|'([^']*+)|(.*))""", re.I | re.S
)
_BEFORE_FRAGMENT = re.compile(r"[\x00- ]*+((?:[^#]*[^#\x00- ])?)")


def _next_tag() -> re.Pattern[bytes]:
    """Passes over all that can hold no URL in one match, which is what makes rewriting cheap."""
    names = b"|".join(sorted({*_ATTRIBUTES, *tag_scanner.RAW_TEXT, b"meta"}))
    plain = rb'(?:\s++(?!style)[a-z-]++="[^"]*+")'
    inside = rb"""[^>=]*+(?:=\s*+(?:"[^"%b]*+"%b|'[^'%b]*+'%b|(?!["'])[^\s>%b]*+%b)[^>=]*+)*+"""
    # A parenthesis may be that of a style's url().
    harmless = inside % (b"(", b"", b"(", b"", b"(", rb"(?!\()")
    whole = inside % (b"", b"?", b"", b"?", b"", b"")
    return re.compile(
        rb'[^<]*+(?:<(?:/|span(?: class="[^"]*+")?>|(?!(?i:%b)[\s/>])[a-zA-Z]%b>'
        % (names, harmless)
        + rb"|!--(?:-?>|.*?(?:--!?>|\Z))|[!?][^>]*+|(?![a-zA-Z]))[^<]*+)*+"
        + rb'<(?:a(?: class="[^"]*+")? href="(?P<path>[!$%%(-~]*+)(?:#[^"]*+)?"%b*+>' % plain
        + rb"|(?P<name>[^\s/>]++)(?P<attributes>%b)>)" % whole,
        re.S,
    )


NEXT_TAG = _next_tag()
"""Either a plain `<a>`, whose `path` needs no decoding, or a tag that needs `in_tag`."""


class UrlPosition(NamedTuple):
    """Where one URL is written in a body, and in which syntax."""

    start: int
    end: int
    """The URL as written, without padding and fragment."""
    syntax: Literal["url", "base", "css", "style"]
    """`style` is CSS in an attribute, and so escaped twice."""


def in_tag(source: bytes, tag: re.Match[bytes]) -> Iterator[UrlPosition]:
    name = tag["name"].lower()
    attributes: dict[bytes, re.Match[bytes]] = {}
    for found in tag_scanner.ATTRIBUTE.finditer(source, *tag.span("attributes")):
        attributes.setdefault(found[1].lower(), found)
    wanted = _ATTRIBUTES.get(name, ())
    for key, found in attributes.items():
        is_refresh = (name, key) == (b"meta", b"content") and _is_refresh(attributes)
        if found[2] and (key in wanted or key == b"style" or is_refresh):
            quoted = found[2][0] in b"\"'"
            value = _text(found[2][1:-1] if quoted else found[2])
            yield from _in_attribute(name, key, value, found.start(2) + quoted)


def content_end(source: bytes, name: bytes, start: int, unclosed: set[bytes]) -> int:
    """Where markup goes on after a start tag, which is later for a script or the like.

    `unclosed` gathers the end tags that this source lacks, so that each is looked for only once.
    """
    if name not in _RAW_END or name in unclosed or source.endswith(b"/>", 0, start):
        return start
    if closing := _RAW_END[name].search(source, start):
        return closing.start()
    unclosed.add(name)
    return len(source) if name in (b"script", b"style") else start


def in_css(sheet: bytes, offset: int = 0) -> Iterator[UrlPosition]:
    text = _text(sheet)
    for reference in css.references(text):
        start, end = _trimmed(text, reference.start, reference.end)
        if start < end:
            yield UrlPosition(offset + start, offset + end, "css")


def _text(source: bytes) -> str:
    """One character for each byte, so that positions agree."""
    return source.decode("ascii", "surrogateescape")


def _is_refresh(attributes: dict[bytes, re.Match[bytes]]) -> bool:
    found = attributes.get(b"http-equiv")
    return found is not None and (found[2] or b"").strip(b"\"' ").lower() == b"refresh"


def _in_attribute(tag: bytes, name: bytes, written: str, offset: int) -> Iterator[UrlPosition]:
    text, positions = _unescaped(written)
    if name == b"style":
        spans = [(each.start, each.end) for each in css.references(text)]
    elif name.endswith(b"srcset"):
        spans = [(start, start + len(url)) for start, url in srcset_urls(text)]
    elif name == b"content":
        refresh = _REFRESH.match(text)
        spans = [refresh.span(refresh.lastindex or 0)] if refresh else []
    else:
        spans = [(0, len(text))]
    for span in spans:
        start, end = (offset + positions[at] for at in _trimmed(text, *span))
        if name == b"style":
            if start < end:
                yield UrlPosition(start, end, "style")
        elif start < end or name == b"href":
            yield UrlPosition(start, end, "base" if tag == b"base" else "url")


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    found = _BEFORE_FRAGMENT.match(text, start, end)
    return found.span(1) if found else (start, end)


def _unescaped(written: str) -> tuple[str, range | list[int]]:
    """An attribute's value, and where each of its characters, and its end, was written."""
    if "&" not in written:
        return written, range(len(written) + 1)
    text, positions, copied = "", list[int](), 0
    for entity in _ENTITY.finditer(written):
        if (meant := _meaning(entity)) != entity[0]:
            text += written[copied : entity.start()] + meant
            positions += [*range(copied, entity.start()), *[entity.start()] * len(meant)]
            copied = entity.end()
    return text + written[copied:], [*positions, *range(copied, len(written) + 1)]


def _meaning(entity: re.Match[str]) -> str:
    if entity[1] is None:
        return html.unescape(entity[0])
    # Unlike in text, `&copy=1` in an attribute is a parameter and no sign.
    if not entity[1].endswith(";") and entity.string.startswith("=", entity.end()):
        return entity[0]
    return html5.get(entity[1], entity[0])


def unescape(written: str) -> str:
    return _ENTITY.sub(_meaning, written)
