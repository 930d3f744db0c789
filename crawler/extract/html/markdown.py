"""The content of an HTML page as Markdown."""

import re
from urllib.parse import quote

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from lxml import etree

from crawler.extract.html.page import base_of, parse_page, read_content
from crawler.extract.html.tree import BLOCKS, HEADINGS, NOT_TEXT, Element, holds, is_inside
from crawler.extract.links import Links
from crawler.extract.site_layout import NO_LAYOUT, Layout
from webbase.page_content import Content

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


def read_markdown(
    url: str,
    body: bytes,
    content_type: str,
    charset: str | None,
    *,
    ignore_css: str | None,
    content: str,
    layout: Layout = NO_LAYOUT,
) -> tuple[Content, list[str]] | None:
    """The text that was converted, and its Markdown. None if it cannot be converted whole.

    The Markdown is in parts: what precedes the outline's first entry, and one for each entry.
    """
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
    return Content(text=said.text, outline=said.outline), parts


def _split(markdown: str) -> list[str]:
    parts: list[list[str]] = [[]]
    for line in markdown.split("\n"):
        parts += [[] for _ in range(line.count(_SECTION))]
        parts[-1].append(line.replace(_SECTION, ""))
    return ["\n".join(lines).strip("\n") for lines in parts]


def _simplify(root: Element, links: Links, url: str) -> bool:
    """Leave only what Markdown can say. False if the tree is too deep."""
    for element in list(root.iter(*NOT_TEXT, "iframe")):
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
            element.tag = "div" if element.tag in BLOCKS else "span"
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
    return any(text.strip() for text in element.itertext()) or holds(element, "img")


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
    numbers = ("colspan", "rowspan", "start")
    return {name: value for name in numbers if (value := _number(element, name))}


def _number(element: Element, name: str) -> str | None:
    """An attribute that holds a number, unless it spans more cells than a table should."""
    value = element.get(name, "")
    fits = re.fullmatch("[0-9]{1,6}", value) and (name == "start" or int(value) <= _MOST_SPANNED)
    return value if fits else None


def _absolute(reference: str, links: Links, url: str) -> str | None:
    address, mark, fragment = reference.strip().partition("#")
    target = links.target(address) if address else url
    if target is None or not target.startswith(_SCHEMES):
        return None
    return quote(target + mark + fragment, safe="%/:?#@!$&'*+,;=()[]")


def _is_layout(table: Element) -> bool:
    """Whether it holds what the rows of a table in Markdown cannot."""
    if holds(table, "table", "pre", *HEADINGS):
        return True
    if any(sum(map(len, cell.itertext())) > _LONGEST_CELL for cell in table.iter("td")):
        return True
    # Markdown fills each row up to the widest, so one wide row would multiply all the others.
    rows = list(table.iter("tr"))
    widths = (sum(int(_number(cell, "colspan") or 1) for cell in row) for row in rows)
    return max(widths, default=0) * len(rows) > _MOST_CELLS_PER_CELL * sum(map(len, rows))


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
