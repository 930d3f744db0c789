"""Where a page, as a browser shows it, differs from its source.

Few pages have any of these things, so the tree is searched for one only if the source names it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import cast

from lxml import etree

from crawler.extract.normalize_text import xml_safe

Element = etree._Element

_BOUNDARY = re.compile(rb'<!--(/)?\$[?!]?-->(?:<template id="([^"]*)B:(\w+)"></template>)?')
_STREAMED = etree.XPath("descendant::*/@id[contains(., 'S:')]")
_PLACE = re.compile(r"(.*)[BP]:(\w+)").fullmatch
_PROTECTED = "/cdn-cgi/l/email-protection"
_SCRAMBLED = etree.XPath("descendant::*/@data-cfemail")

_SWITCH = re.compile(
    rb"<!--\s*(?:(googleoff:\s*(?:all|index)|(?:htdig_|sphider_)?noindex|zoomstop)"
    rb"|googleon:\s*(?:all|index)|(?:/|end)(?:htdig_|sphider_)?noindex|zoomrestart)\s*-->",
    re.I,
)
_OFF, _ON = "webbase-search-off", "webbase-search-on"
_NOT_FOR_SEARCH = ("nocontent", "robots-nocontent", "noindex", "robots-noindex")
_IS_ICON = re.compile(r"(?:material|google)-(?:icons|symbols)|mat-icon").match
_IS_LIGATURE = re.compile(r"\s*\w+\s*", re.ASCII).fullmatch
_COPIES_OF_FORMULA = ("katex-html", "mwe-math-fallback", "MathJax_Preview", "MJX_Assistive_MathML")
_IN_CLASSES = (
    "nocontent",
    "noindex",
    "material-icons",
    "-symbols",
    "mat-icon",
    *_COPIES_OF_FORMULA,
)
_CLASSES = etree.XPath("body/descendant::*/@class[contains(., $part)]")
_LEFT_OUT = {
    b"data-pagefind-ignore": etree.XPath("descendant::*[@data-pagefind-ignore]"),
    b"data-search-exclude": etree.XPath("descendant::*[@data-search-exclude]"),
    b"data-elastic-exclude": etree.XPath("descendant::*[@data-elastic-exclude]"),
    b"data-swiftype-index": etree.XPath("descendant::*[@data-swiftype-index='false']"),
    b"-icon>": etree.XPath("descendant::md-icon | descendant::mat-icon[not(@class)]"),
    b"</noindex": etree.XPath("descendant::noindex"),
    b"<annotation": etree.XPath("descendant::semantics/*[starts-with(name(), 'annotation')]"),
}


def prepare(source: bytes) -> bytes:
    """Act on the comments that mean something, since the parser keeps none."""
    if b"<!--$?-->" in source:
        source = _without_loading_notes(source)
    # A `meta` may stand anywhere, and changes nothing around it.
    return _SWITCH.sub(lambda found: f"<meta name={_OFF if found[1] else _ON}>".encode(), source)


def assemble(root: Element, source: bytes) -> None:
    """Put everything where a browser would, and in the words that it would show."""
    if b"<template" in source:
        templates = list(root.iter("template"))
        _place_streamed(root, templates)
        for template in reversed(templates):
            if template.get("shadowrootmode") or template.get("shadowroot"):
                _attach_shadow(template)
    if b"data-cfemail" in source or _PROTECTED.encode() in source:
        _reveal_addresses(root)


def drop_unread(root: Element, metas: list[Element], lower_source: bytes) -> None:
    """Empty icons' names, the copies of a formula, and what is marked as not for search."""
    unread = [
        element
        for cue, find in _LEFT_OUT.items()
        if cue in lower_source
        for element in cast(list[Element], find(root))
    ]
    for element in _with_classes(root, lower_source):
        names = element.get("class", "").split()
        if any(map(_IS_ICON, names)) and _IS_LIGATURE(element.text or ""):
            # The icon may be all that parts two words.
            element.text = " "
        elif any(name in _NOT_FOR_SEARCH or name.startswith(_COPIES_OF_FORMULA) for name in names):
            unread.append(element)
    start = None
    for meta in metas:
        if meta.get("name") == _OFF and start is None:
            start = meta
        elif meta.get("name") == _ON and start is not None:
            _drop_between(start, meta)
            start = None
    for element in unread:
        element.clear(keep_tail=True)


def _with_classes(root: Element, lower_source: bytes) -> Iterator[Element]:
    for part in _IN_CLASSES:
        if part.lower().encode() in lower_source:
            yield from (names.getparent() for names in _CLASSES(root, part=part))


def _drop_between(start: Element, end: Element) -> None:
    """The two need not have the same parent."""
    around_end, element = set(end.iterancestors()), start
    while True:
        element.tail = None
        if (following := element.getnext()) is None:
            if (parent := element.getparent()) is None:
                return
            element = parent
            continue
        while following in around_end:
            following.text, following = None, following[0]
        if following is end:
            return
        following.clear()
        element = following


def _without_loading_notes(source: bytes) -> bytes:
    """Cut what React shows in each place until its content comes, if that content did come."""
    came = set(re.findall(rb' id="([^"]*)S:(\w+)"', source))
    kept: list[bytes] = []
    cuts: list[int | None] = []
    copied = 0
    for mark in _BOUNDARY.finditer(source):
        kept.append(source[copied : mark.end()])
        copied = mark.end()
        if not mark[1]:
            cuts.append(len(kept) if (mark[2], mark[3]) in came else None)
        elif cuts and (cut := cuts.pop()) is not None:
            del kept[cut:]
    return b"".join([*kept, source[copied:]])


def _place_streamed(root: Element, templates: list[Element]) -> None:
    """React sends a late part at the end, hidden, as `S:1` for the template `B:1` or `P:1`."""
    places = {each: found for each in templates if (found := _PLACE(each.get("id", "")))}
    parts = {str(name): name.getparent() for name in _STREAMED(root)} if places else {}
    for place, found in places.items():
        part = parts.pop(f"{found[1]}S:{found[2]}", None)
        if part is not None and part is not place and part not in place.iterancestors():
            _fill(place, part.text, list(part))
            part.text = None
            _unwrap(place)


def _attach_shadow(template: Element) -> None:
    """The host shows the template, with its own children in the slots."""
    if (host := template.getparent()) is None:
        return
    own = list(template.iter("slot"))
    slots = {slot.get("name", ""): slot for slot in reversed(own)}
    assigned: defaultdict[str, list[Element]] = defaultdict(list)
    for child in host:
        if child is not template:
            assigned[child.get("slot", "")].append(child)
    words = (host.text or "") + (template.tail or "")
    if "" in slots and words.strip():
        assigned.setdefault("", [])
        host.text = template.tail = None
    # A child that has no slot stays where it is, since lost text is worse than unseen text.
    for name in assigned.keys() & slots.keys():
        _fill(slots[name], None if name else words, assigned[name])
    for element in (*own, template):
        _unwrap(element)


def _fill(element: Element, text: str | None, children: list[Element]) -> None:
    element.text, element[:] = xml_safe(text), children


def _unwrap(element: Element) -> None:
    """Put its content in its place, since the rules for content look at who is whose child."""
    element.tag = "span"
    element.attrib.clear()
    if len(element):
        element[-1].tail = xml_safe((element[-1].tail or "") + (element.tail or ""))
        element.tail = None
    for child in reversed(list(element)):
        element.addnext(child)


def _reveal_addresses(root: Element) -> None:
    """Cloudflare scrambles whatever looks like a mail address, anew for each request."""
    for code in _SCRAMBLED(root):
        _fill(code.getparent(), _unscrambled(code), [])
    for link in root.iter("a"):
        _, is_protected, code = link.get("href", "").partition(_PROTECTED)
        if is_protected and (address := _unscrambled(code.lstrip("#"))):
            link.set("href", f"mailto:{address}")
        elif is_protected:
            del link.attrib["href"]


def _unscrambled(code: str) -> str:
    try:
        key, *rest = bytes.fromhex(code)
    except ValueError:
        return ""
    address = bytes(byte ^ key for byte in rest).decode(errors="replace")
    return address if address.isprintable() else ""
