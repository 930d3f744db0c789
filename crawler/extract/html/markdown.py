"""The content of an HTML page as Markdown."""

import re
from typing import NamedTuple
from urllib.parse import quote

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from lxml import etree

from crawler.extract.html.page import base_of, parse_page, read_content
from crawler.extract.html.tree import BLOCKS, HEADINGS, NOT_TEXT, Element, is_inside
from crawler.extract.layout import NO_LAYOUT, Layout
from crawler.extract.links import Links
from webbase.content import Content

# The library is to convert all that it is given: what counts as content is decided already.
_OPTIONS = ConversionOptions(
    preprocessing=PreprocessingOptions(enabled=False),
    hidden_content="all",
    extract_metadata=False,
    expand_abbreviations=False,
    compact_tables=True,
    bullets="-",
    sup_symbol="^",
)
_DEEPEST = 300
"""The library leaves out what is nested much deeper."""
_LONGEST_CELL = 2000
_MOST_SPANNED = 50
_MOST_CELLS_PER_CELL = 50

_UNSHOWN = {*NOT_TEXT.split("|"), "iframe"}
_BLOCKS = set(BLOCKS.split("|"))
_CODE = ("pre", "code", "kbd", "samp", "tt")
_INLINE = ("a", "img", "br", "b", "strong", "i", "em", "del", "s", "sup")
_TABLE_PARTS = ("caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_STRUCTURE = ("p", "hr", "blockquote", "ul", "ol", "li", "table")
_CONVERTED = frozenset(HEADINGS + _CODE + _INLINE + _TABLE_PARTS + _STRUCTURE)
_SHOWN_WHEN_EMPTY = ("img", "br", "hr", "td", "th")
_SCHEMES = ("http:", "https:", "mailto:", "tel:", "ftp:", "gopher:")

# The library escapes either nothing, so that text turns into markup, or every dash and full stop.
# So what needs a backslash passes through it as one of Unicode's non-characters.
_STAND_INS = {mark: chr(0xFDD1 + number) for number, mark in enumerate("\\`*_[]<&~")}
_ESCAPED = {ord(stand_in): f"\\{mark}" for mark, stand_in in _STAND_INS.items()}
_MARKUP = re.compile(r"[\\`*\[\]<]|~(?=~)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_WHITE_SPACE = re.compile(r"[ \t\n]+")
_SECTION = "\ufdd0"
_NOT_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\ufdd0-\ufdef\ufeff\ufffe\uffff]")


class Markdown(NamedTuple):
    """A page's Markdown, in one part for each section of its text."""

    said: Content
    """The text and outline that were converted."""
    parts: list[str]
    """What precedes the outline's first entry, and then a part for each entry."""


def read_markdown(
    url: str,
    body: bytes,
    content_type: str,
    charset: str | None,
    *,
    ignore_css: str | None,
    content: str,
    layout: Layout = NO_LAYOUT,
) -> Markdown | None:
    """None if the page cannot be converted whole."""
    xhtml = content_type != "text/html"
    page, encoding = parse_page(body, charset, xhtml=xhtml, ignore_css=ignore_css, content=content)
    links = Links(base_of(page, url), encoding)
    said, _ = read_content(page, content, layout)
    if not _simplify(page.root, links, url):
        return None
    for heading in said.headings:
        heading.text = _SECTION + (heading.text or "").lstrip()
    source = etree.tostring(page.root, method="html", encoding=str)
    parts = _split((convert(source, _OPTIONS).content or "").translate(_ESCAPED))
    if len(parts) != 1 + len(said.outline):
        return None
    return Markdown(Content(text=said.text, outline=said.outline), parts)


def _split(markdown: str) -> list[str]:
    parts: list[list[str]] = [[]]
    for line in markdown.split("\n"):
        parts += [[] for _ in range(line.count(_SECTION))]
        parts[-1].append(line.replace(_SECTION, ""))
    return ["\n".join(lines).strip("\n") for lines in parts]


def _simplify(root: Element, links: Links, url: str) -> bool:
    """Leave only what Markdown can say. False if the tree is too deep."""
    for element in list(root.iter(*_UNSHOWN)):
        element.clear(keep_tail=True)
    for table in root.iter("table"):
        if _is_layout(table):
            _dissolve(table)
    waiting = [(root, 0, False)]
    while waiting:
        element, depth, is_in_code = waiting.pop()
        if depth > _DEEPEST:
            return False
        is_code = is_in_code or element.tag in _CODE
        element.text = _text(element.text, is_code)
        element.tail = _text(element.tail, is_in_code)
        attributes = _attributes(element, links, url)
        element.attrib.clear()
        element.attrib.update(attributes)
        # Markdown shows a link or a bold word in code as its markup.
        if not _is_converted(element) or (is_in_code and element.tag not in ("pre", "code", "br")):
            element.tag = "div" if element.tag in _BLOCKS else "span"
        waiting += [(child, depth + 1, is_code) for child in element]
    for link in list(root.iter("a")):
        if _shows_anything(link):
            _move_into_heading(link)
        else:
            # Its image has no address, and the library would show the URL in its place.
            link.tag = "span"
    return True


def _is_converted(element: Element) -> bool:
    if element.tag in ("a", "img") and not element.attrib:
        return False
    if element.tag in _SHOWN_WHEN_EMPTY:
        return True
    return element.tag in _CONVERTED and _shows_anything(element)


def _shows_anything(element: Element) -> bool:
    return any(text.strip() for text in element.itertext()) or element.find(".//img") is not None


def _text(text: str | None, is_code: bool = False) -> str:
    text = _NOT_CHARACTERS.sub("", text or "").replace("\xa0", " ")
    if is_code:
        return text
    # How the source is wrapped must not change a section's hash.
    return _MARKUP.sub(lambda mark: _STAND_INS[mark[0]], _WHITE_SPACE.sub(" ", text))


def _attributes(element: Element, links: Links, url: str) -> dict[str, str]:
    if element.tag == "a" and (reference := element.get("href")):
        is_permalink = reference.startswith("#") and is_inside(element, *HEADINGS)
        target = None if is_permalink else _absolute(reference, links, url)
        return {"href": target} if target else {}
    if element.tag == "img" and (reference := element.get("src")):
        source = _absolute(reference, links, url)
        return {"src": source, "alt": " ".join(_text(element.get("alt")).split())} if source else {}
    if element.tag in ("pre", "code"):
        language = re.search(r"\blang(?:uage)?-[\w+#-]+", element.get("class", ""))
        return {"class": language[0]} if language else {}
    numbers = {name: element.get(name, "") for name in ("colspan", "rowspan", "start")}
    return {
        name: value
        for name, value in numbers.items()
        if re.fullmatch("[0-9]{1,6}", value) and (name == "start" or int(value) <= _MOST_SPANNED)
    }


def _absolute(reference: str, links: Links, url: str) -> str | None:
    address, mark, fragment = reference.strip().partition("#")
    target = links.target(address) if address else url
    if target is None or not target.startswith(_SCHEMES):
        return None
    return quote(target + mark + fragment, safe="%/:?#@!$&'*+,;=()[]")


def _is_layout(table: Element) -> bool:
    """Whether it holds what the rows of a table in Markdown cannot."""
    if next(table.iterdescendants("table", "pre", *HEADINGS), None) is not None:
        return True
    if any(sum(map(len, cell.itertext())) > _LONGEST_CELL for cell in table.iter("td")):
        return True
    # Markdown fills each row up to the widest, so one wide row would multiply all the others.
    rows = list(table.iter("tr"))
    widest = max((sum(map(_columns, row)) for row in rows), default=0)
    return widest * len(rows) > _MOST_CELLS_PER_CELL * sum(map(len, rows))


def _columns(cell: Element) -> int:
    span = cell.get("colspan", "")
    return int(span) if re.fullmatch("[0-9]{1,6}", span) and int(span) <= _MOST_SPANNED else 1


def _dissolve(table: Element) -> None:
    waiting = [table]
    while waiting:
        part = waiting.pop()
        part.tag = "div"
        waiting += part.iterchildren(*_TABLE_PARTS)


def _move_into_heading(link: Element) -> None:
    """A link in Markdown cannot hold a heading, as the card of a product or a post does."""
    heading = next(link.iter(*HEADINGS), None)
    if heading is not None:
        inner = etree.Element("a", href=link.get("href", ""))
        inner.text, heading.text = heading.text, None
        inner.extend(heading)
        heading.append(inner)
        link.tag = "div"
