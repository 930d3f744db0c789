"""From a tree to its text, with one line for each block, and to the outline of that text."""

import os
import re
from typing import NamedTuple, cast

from lxml import etree

from crawler.extract.html.tree import ANY_BLOCK, BLOCKS, HEADINGS, NOT_TEXT, Element, holds, text_of
from crawler.extract.normalize_text import fold_blocks
from webbase.page_content import Anchor, Heading

_MAX_ANCHOR = 300
_MOST_ANCHORS = 5000
_MOST_STEPS = 10
"""The search from a named element to its block gives up after so many steps."""
_LONGEST_ROW = 1000
"""A row with more characters than this lays out a page."""
_NOT_IN_ROWS = ("table", "pre", "ul", "ol", "dl", *HEADINGS)

# What Python knows of an element reaches the style sheet in these attributes. They are in upper
# case, as no parsed attribute is.
_NUMBER, _ONE_LINE, _APART, _START = "NUMBER", "ONE-LINE", "APART", "START"

# The style sheet leaves marks in the text. No page can know the first, and the others are
# characters that Unicode sets aside for such use.
_HEADING = os.urandom(8).hex()
_LINK_START, _LINK_END = "\ufdd0", "\ufdd1"
_HEADING_LINE = re.compile(rf"{_HEADING}(\d*)\n?")
_LETTER = r"[^\W_\u0e00-\u0eff\u3040-\u30ff\u3400-\ud7af]"
"""A letter of any script that ends its words with spaces."""
_GLUE = re.compile(
    rf"{_LINK_START}(?<={_LETTER}.)(?={_LETTER})"
    rf"|{_LINK_END}(?<=\w.)(?:{_LINK_START}(?=\w)|(?=[A-Z0-9]))"
)

_BEFORE_HEADING = f'<text>&#13;{_HEADING}</text><value-of select="@{_NUMBER}"/><text>&#13;</text>'
_AFTER_HEADING = f"<text>&#13;{_HEADING}&#13;</text>"
_BEFORE_BLOCK = f'<text>&#13;</text><value-of select="@{_START}"/>'
_INLINE_RULES = """
    <template match="a|time" {mode}>
      <text>{start}</text><apply-templates {mode}/><text>{end}</text>
    </template>
    <template match="sup[@{apart}]" {mode}>
      <text> </text><apply-templates {mode}/><text> </text>
    </template>"""
_MARKS = {"start": _LINK_START, "end": _LINK_END, "apart": _APART}
_SHORT_HEADINGS = "|".join(f"{tag}[@{_ONE_LINE}]" for tag in HEADINGS)

# One template for each element is all that XSLT's limit on depth leaves room for.
# The parser turns every CR of the source into LF, which frees CR to mark the ends of blocks.
_RULES = f"""
    <template match="{ANY_BLOCK}">{_BEFORE_BLOCK}<apply-templates/><text>&#13;</text></template>
    <template match="iframe"><text>&#13;</text></template>
    <template match="{"|".join(NOT_TEXT)}"/>
    <template match="{"|".join(HEADINGS)}" priority="1">
      {_BEFORE_HEADING}<apply-templates/>{_AFTER_HEADING}
    </template>
    {_INLINE_RULES.format(mode="", **_MARKS)}
    <template match="{_SHORT_HEADINGS}" priority="2">
      {_BEFORE_HEADING}<apply-templates mode="line"/>{_AFTER_HEADING}
    </template>
    <template match="tr[@{_ONE_LINE}]">
      {_BEFORE_BLOCK}<apply-templates mode="line"/><text>&#13;</text>
    </template>
    <template match="{ANY_BLOCK}" mode="line">
      <text> </text><apply-templates mode="line"/><text> </text>
    </template>
    <template match="iframe|{"|".join(NOT_TEXT)}" mode="line"/>
    {_INLINE_RULES.format(mode='mode="line"', **_MARKS)}

    <template match="pre|xmp|listing|plaintext" priority="1">
      {_BEFORE_BLOCK}<apply-templates mode="code"/><text>&#13;</text>
    </template>
    <template match="{ANY_BLOCK}" mode="code">
      <text>&#13;</text><apply-templates mode="code"/><text>&#13;</text>
    </template>
    <template match="iframe|{"|".join(NOT_TEXT)}" mode="code"/>
    <template match="text()" mode="code">
      <value-of select="translate(., '&#10;', '&#13;')"/>
    </template>"""
_TO_TEXT = etree.XSLT(
    etree.fromstring(
        '<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">'
        f'<output method="text" encoding="utf-8"/>{_RULES}</stylesheet>'
    )
)
_NOTE_NUMBER = re.compile(r"[\d\s,–-]+").fullmatch
_ENDS_IN_WORD = re.compile(r"(?:[^\W\d_]{3}|\d)\Z").search
_NAMED = etree.XPath("descendant::*[@id] | descendant::a[@name]")
_NAMES_INSIDE = etree.XPath("descendant::*/@id | descendant::a/@name", smart_strings=False)


class Blocks(NamedTuple):
    """The text of a tree, and where its headings stand."""

    text: str
    outline: tuple[Heading, ...]
    headings: list[Element]
    """The element of each entry in the outline."""
    anchors: tuple[Anchor, ...]


def read(root: Element) -> Blocks:
    """Code keeps its lines, a table's row is one line, and no link is glued to a word."""
    headings = list(root.iter(*HEADINGS))
    for number, heading in enumerate(headings):
        heading.set(_NUMBER, str(number))
    named = list(_named_blocks(root).items())
    for number, (block, _) in enumerate(named, len(headings)):
        block.set(_START, f"{_HEADING}{number}\r")
    opening, *rest = _HEADING_LINE.split(_marked_text(root))
    pieces, offset, outline, shown = [opening], len(opening), [], []
    anchors: dict[int, str] = {}
    for digits, piece in zip(rest[::2], rest[1::2], strict=True):
        # The mark after a heading has no number, and the named blocks' follow the headings'.
        if digits and int(digits) >= len(headings):
            _, anchors[offset] = named[int(digits) - len(headings)]
        elif digits and piece:
            heading = headings[int(digits)]
            outline.append(Heading(offset, int(str(heading.tag)[1]), _anchor(heading)))
            shown.append(heading)
        pieces.append(piece)
        offset += len(piece)
    # The top of the text needs no anchor, and neither does a heading that has its own.
    needless = {0, offset, *(heading.offset for heading in outline if heading.anchor)}
    kept = tuple(Anchor(*each) for each in anchors.items() if each[0] not in needless)
    return Blocks("".join(pieces).rstrip("\n"), tuple(outline), shown, kept)


def lines(root: Element) -> list[str]:
    """The lines of the text alone."""
    return _HEADING_LINE.sub("", _marked_text(root)).split("\n")


def _marked_text(root: Element) -> str:
    """The text, with a line of its own before and after each heading."""
    _mark(root)
    # The result is a buffer, which the stubs do not know.
    marked = bytes(cast(bytes, _TO_TEXT(root))).decode(errors="replace")
    parted = _GLUE.sub(" ", marked).replace(_LINK_START, "").replace(_LINK_END, "")
    return fold_blocks(parted.encode())


def _named_blocks(root: Element) -> dict[Element, str]:
    """The blocks that a fragment leads to, other than headings, each with its first name."""
    named: dict[Element, str] = {}
    for element in _NAMED(root)[:_MOST_ANCHORS]:
        name, block = element.get("id") or element.get("name"), _block_at(element)
        if block is None or not name or len(name) > _MAX_ANCHOR or block.tag in HEADINGS:
            continue
        # An empty block may be a hidden one, to which a browser does not scroll.
        if (len(block) or block.text) and next(block.iterancestors(*HEADINGS), None) is None:
            named.setdefault(block, name)
    return named


def _block_at(element: Element) -> Element | None:
    """The block that starts where the element does. A cell stands for its row."""
    for _ in range(_MOST_STEPS):
        if element.tag in BLOCKS:
            return element.getparent() if element.tag in ("td", "th") else element
        parent, following = element.getparent(), element.getnext()
        if _is_blank(element) and following is not None:
            element = following
        elif parent is not None and not _follows_text(element, parent):
            element = parent
        else:
            break
    return None


def _follows_text(element: Element, parent: Element) -> bool:
    siblings = element.itersiblings(preceding=True)
    return bool((parent.text or "").strip()) or not all(map(_is_blank, siblings))


def _is_blank(element: Element) -> bool:
    """Whether it is empty, and no text comes between it and the next element."""
    return not (len(element) or (element.text or "").strip() or (element.tail or "").strip())


def _is_one_line(row: Element) -> bool:
    """Whether a row or a heading holds a few words, and not a part of the page."""
    if holds(row, *_NOT_IN_ROWS) or (row.tag == "tr" and len(row) < 2):
        return False
    return len(etree.tostring(row, method="text", encoding=str).strip()) <= _LONGEST_ROW


def _mark(root: Element) -> None:
    for element in root.iter("tr", "sup", *HEADINGS):
        if element.tag == "sup":
            if _is_note(element):
                element.set(_APART, "")
        elif _is_one_line(element):
            element.set(_ONE_LINE, "")


def _is_note(sup: Element) -> bool:
    """Whether it is a footnote's number, unlike the `st` of 1st or the 2 of a square metre."""
    parent, previous = sup.getparent(), sup.getprevious()
    if parent is None or parent.tag == "a" or holds(sup, "a"):
        return True
    before = parent.text if previous is None else previous.tail or previous.text
    return bool(_NOTE_NUMBER(text_of(sup)) and _ENDS_IN_WORD((before or "")[-3:]))


def _anchor(heading: Element) -> str | None:
    """A name on the heading, in it, on an empty element before it, or on a block that it opens."""
    name = heading.get("id") or next(iter(_NAMES_INSIDE(heading)), None)
    element: Element | None = heading
    while not name and element is not None:
        name, element = _name_before(element)
    return name if name and len(name) <= _MAX_ANCHOR else None


def _name_before(element: Element) -> tuple[str | None, Element | None]:
    """A name that leads to where the element starts, or else a block that starts there too."""
    parent, name = element.getparent(), None
    for sibling in element.itersiblings(preceding=True):
        if not _is_blank(sibling):
            return name, None
        if sibling.tag in ("a", "span"):
            name = name or sibling.get("id") or sibling.get("name")
    if parent is None or parent.tag in ("body", "main") or (parent.text or "").strip():
        return name, None
    own = parent.get("id") or (parent.get("name") if parent.tag == "a" else None)
    return own or name, parent
