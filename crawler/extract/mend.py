"""Repairs to HTML source, for the faults on which libxml2 would lose text or links."""

import html
import re
from collections import Counter
from collections.abc import Iterable

from crawler.extract import tags

_DOCUMENT_END = re.compile(rb"</(?:body|html)(?:\s[^<>]*)?>", re.I)
_NOFRAMES = re.compile(rb"(</?)noframes(?=[\s/>])", re.I)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)
_VOID = frozenset(b"area base br col embed frame hr img input link meta param".split())
_NEVER_NESTED = _VOID | {*tags.RAW_TEXT, b"html", b"head", b"body"}


def prepare(source: bytes) -> bytes:
    """The repairs that are cheap enough for every page."""
    if 0 in source:
        source = source.replace(b"\0", b"")
    source = _DOCUMENT_END.sub(b"", source)
    comment = source.rfind(b"<!--")
    if comment >= 0 and source.find(b"-->", comment) < 0 and source.find(b"--!>", comment) < 0:
        source = source[:comment] + source[comment + len(b"<!--") :]
    return source


def unwrap_cdata(xhtml: str) -> str:
    """A CDATA section is text in XHTML, but a comment to an HTML parser."""
    return _CDATA.sub(lambda section: html.escape(section[1], quote=False), xhtml)


def open_noframes(source: bytes) -> bytes:
    """What a frameset offers to readers without frames is parsed as raw text otherwise."""
    return _NOFRAMES.sub(rb"\1div", source)


def close_raw_text(source: bytes, name: str) -> bytes:
    """End a `title` or the like at the next tag, if it would run to the end of the page."""
    lower, tag = source.lower(), name.encode()
    start = lower.find(b"<" + tag, lower.rfind(b"</" + tag) + 1)
    end = lower.find(b"<", start + 1)
    if start < 0 or end < 0:
        return source
    return b"%b</%b>%b" % (source[:end], tag, source[end:])


def close_divs(source: bytes, names: Iterable[str]) -> bytes:
    """Close the `div`s left open in these elements: libxml2 would ignore their own end tags."""
    for name in names:
        pattern = re.compile(rb"<(/?)%b[\s>]" % re.escape(name.encode()), re.I)
        pieces, copied, opened = [], 0, None
        for tag in pattern.finditer(source):
            if tag[1] and opened is not None:
                inside = source[opened : tag.start()].lower()
                missing = inside.count(b"<div") - inside.count(b"</div")
                if missing > 0:
                    pieces += [source[copied : tag.start()], b"</div>" * missing]
                    copied = tag.start()
            opened = None if tag[1] else tag.end()
        source = b"".join([*pieces, source[copied:]])
    return source


def flatten(source: bytes, depth: int) -> bytes:
    """Put what lies below `depth` beside its elements instead of inside them."""
    pieces, copied = [], 0
    stack: list[tuple[bytes, bool]] = []
    open_count: Counter[bytes] = Counter()
    nested = 0
    for tag in tags.scan(source):
        name = tag["name"].lower()
        if name in _NEVER_NESTED:
            continue
        pieces.append(source[copied : tag.start()])
        copied = tag.end()
        if not tag["slash"]:
            # What is not text must keep its content, so it has some room of its own.
            hides = name in (b"nav", b"template") or b"navigation" in tag["attributes"]
            nests = nested < (2 * depth if hides else depth)
            nested += nests
            stack.append((name, nests))
            open_count[name] += 1
            pieces.append(tag[0] if nests else b"%b</%b>" % (tag[0], name))
            continue
        while open_count[name]:
            inner, nests = stack.pop()
            open_count[inner] -= 1
            nested -= nests
            # An empty element still ends the word, if it is a block.
            pieces.append(b"</%b>" % inner if nests else b"<%b></%b>" % (inner, inner))
            if inner == name:
                break
    return b"".join([*pieces, source[copied:]])
