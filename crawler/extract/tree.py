"""Parsing HTML into a tree, and reading the text of it."""

from typing import TYPE_CHECKING, NamedTuple, cast

from lxml import etree

from crawler.extract import mend
from crawler.extract.text import fold

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

BLOCKS = (
    "address|article|aside|blockquote|body|br|button|caption|center|dd|details|dialog|dir|div|dl"
    "|dt|fieldset|figcaption|figure|footer|form|h1|h2|h3|h4|h5|h6|header|hgroup|hr|legend|li"
    "|listing|main|marquee|menu|nav|ol|optgroup|option|p|plaintext|pre|search|section|select"
    "|summary|table|td|text|textarea|th|tr|ul|xmp"
)
# Ruby annotations would split the words that they stand over.
NOT_TEXT = "script|style|template|title|noembed|rp|rt"

# The parser turns every CR of the source into LF, which frees CR to mark the ends of blocks.
_TEXT = etree.XSLT(
    etree.fromstring(
        f"""<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
          <output method="text" encoding="utf-8"/>
          <template match="{BLOCKS}"><text>&#13;</text><apply-templates/><text>&#13;</text>
          </template>
          <template match="iframe"><text>&#13;</text></template>
          <template match="{NOT_TEXT}"/>
        </stylesheet>"""
    )
)
_ROLES = etree.XPath("descendant::*/@role")
_FLATTENED_DEPTHS = (200, 0)
_SWALLOWING = ("title", "textarea", "iframe", "noembed", "noframes")
_MOST_MENDED = 16


class Tree(NamedTuple):
    root: "Element"
    hidden: list["Element"]
    """The elements whose links count, and whose text does not."""


def parse(source: bytes, ignore_css: str | None) -> Tree:
    """The tree of UTF-8 source, which is mended and parsed again if the parser lost some of it."""
    source = mend.prepare(source)
    root, source = _parse_whole(source)
    mended = source
    for name in {e.tag for e in root.iter(*_SWALLOWING) if "<" in (e.text or "")}:
        if name == "noframes":
            mended = mend.open_noframes(mended)
        else:
            mended = mend.close_raw_text(mended, str(name))
    hidden = _hidden(root, source, ignore_css)
    containers = {e.tag for e in [*hidden, *root.iter("template")] if len(e)} - {"div"}
    mended = mend.close_divs(mended, sorted(map(str, containers))[:_MOST_MENDED])
    if mended != source:
        root, source = _parse_whole(mended)
        hidden = _hidden(root, source, ignore_css)
    return Tree(root, hidden)


def text_of(tree: Tree) -> str:
    """The text of the page. This empties the hidden elements, so read their links first."""
    for element in reversed(tree.hidden):
        element.clear(keep_tail=True)
    return fold(str(_TEXT(tree.root)), "\r")


def _parse_whole(source: bytes) -> tuple["Element", bytes]:
    root, whole = _parse(source)
    for depth in _FLATTENED_DEPTHS:
        if whole:
            break
        source = mend.flatten(source, depth)
        root, whole = _parse(source)
    return root, source


def _parse(source: bytes) -> tuple["Element", bool]:
    parser = etree.HTMLParser(
        encoding="utf-8",
        huge_tree=True,
        remove_comments=True,
        collect_ids=False,
        default_doctype=False,
    )
    root: Element | None = etree.fromstring(source or b" ", parser)
    whole = not parser.error_log.filter_from_fatals()
    return etree.Element("html") if root is None else root, whole


def _hidden(root: "Element", source: bytes, ignore_css: str | None) -> list["Element"]:
    hidden = list(root.iter("nav"))
    if hidden and b"</nav" not in source and b"</nav" not in source.lower():
        # With no end tag it has swallowed the page's own text.
        hidden = []
    if b"role" in source or b"ROLE" in source:
        hidden += [r.getparent() for r in _ROLES(root) if "navigation" in r.lower().split()]
    if ignore_css:
        from crawler.extract.selector import matcher

        hidden += cast("list[Element]", matcher(ignore_css)(root))
    return hidden
