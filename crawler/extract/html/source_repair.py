"""Repairs to HTML source, for the faults on which libxml2 would lose text or links."""

import html
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from crawler.extract.html import tag_scanner

_MISREAD_END = re.compile(rb"</(?:body|html|(br))(?:[\s/][^<>]*)?>", re.I)
_COMMENT_END = re.compile(rb"--!?>")
_NOFRAMES = re.compile(rb"(</?)noframes(?=[\s/>])", re.I)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)
_LONG_TAG = 16384
_MOST_ATTRIBUTES = 1000
_VOID = frozenset(b"area base br col embed frame hr img input link meta param".split())
_NEVER_NESTED = _VOID | {*tag_scanner.RAW_TEXT, b"html", b"head", b"body"}


def prepare(source: bytes) -> bytes:
    """The repairs that are cheap enough for every page."""
    if 0 in source:
        source = source.replace(b"\0", b"")
    source = _MISREAD_END.sub(lambda tag: b"<br>" if tag[1] else b"", source)
    last_comment = source.rfind(b"<!--")
    if last_comment >= 0 and not _COMMENT_END.search(source, last_comment):
        closed = max(source.rfind(b"-->"), source.rfind(b"--!>"), 0)
        source = source[:closed] + source[closed:].replace(b"<!--", b"")
    stretches = range(0, len(source) - _LONG_TAG, _LONG_TAG)
    if any(source.find(b">", start, start + _LONG_TAG) < 0 for start in stretches):
        source = _drop_excess_attributes(source)
    return source


def _drop_excess_attributes(source: bytes) -> bytes:
    """libxml2's time grows with the square of the number of one element's attributes."""
    pieces, copied = [], 0
    for tag in tag_scanner.scan(source):
        start, end = tag.span("attributes")
        if end - start > _LONG_TAG:
            excess = islice(
                tag_scanner.ATTRIBUTE.finditer(source, start, end), _MOST_ATTRIBUTES, None
            )
            if first := next(excess, None):
                pieces.append(source[copied : first.start()])
                copied = end
    return b"".join([*pieces, source[copied:]])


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


def close_inner(source: bytes, inner: str, names: Iterable[str]) -> bytes:
    """Close each `inner` left open in these elements: libxml2 would ignore their own end tags."""
    opening, closing = f"<{inner}".encode(), f"</{inner}".encode()
    for name in names:
        lower = source.lower()
        pieces, copied, counted = [], 0, 0
        unclosed: list[int] = []
        # A search for the name is many times as fast as one for what comes before it.
        pattern = rb"%b(?:(?<=<%b)|(?<=</%b)())[\s>]" % ((re.escape(name.encode()),) * 3)
        for tag in re.finditer(pattern, lower):
            start = tag.start() - (1 if tag[1] is None else 2)
            if unclosed:
                between = lower[counted:start]
                unclosed[-1] += between.count(opening) - between.count(closing)
            counted = tag.end()
            if tag[1] is None:
                unclosed.append(0)
            elif unclosed and (missing := unclosed.pop()) > 0:
                pieces += [source[copied:start], (closing + b">") * missing]
                copied = start
        source = b"".join([*pieces, source[copied:]])
    return source


def flatten(source: bytes, depth: int) -> bytes:
    """Put what lies below `depth` beside its elements instead of inside them."""
    pieces, copied = [], 0
    stack: list[tuple[bytes, bool]] = []
    open_count: Counter[bytes] = Counter()
    nested = 0
    for tag in tag_scanner.scan(source):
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
