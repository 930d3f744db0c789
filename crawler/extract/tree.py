"""Parsing HTML into a tree, and reading the text of it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, cast

from lxml import etree

from crawler.extract import mend
from crawler.extract.text import fold_blocks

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


Elements = defaultdict[object, list["Element"]]
"""By tag, in the order of the page."""


class Tree(NamedTuple):
    root: "Element"
    source: bytes
    """What was parsed, in lower case, to tell cheaply what the tree cannot hold."""
    elements: Elements
    hidden: list["Element"]
    """The elements whose links count, and whose text does not."""


def parse(source: bytes, wanted: Iterable[str], ignore_css: str | None) -> Tree:
    """The tree of UTF-8 source, which is mended and parsed again if the parser lost some of it."""
    tags = (*wanted, *_SWALLOWING, "nav", "template")
    root, source = _parse_whole(mend.prepare(source))
    tree = _survey(root, source, tags, ignore_css)
    mended = source
    for name in _SWALLOWING:
        if any("<" in (element.text or "") for element in tree.elements[name]):
            noframes = name == "noframes"
            mended = mend.open_noframes(mended) if noframes else mend.close_raw_text(mended, name)
    # An element that is followed by another was closed, and so has swallowed nothing.
    suspects = {
        str(element.tag)
        for element in (*tree.hidden, *tree.elements["template"])
        if element.getnext() is None and element.find(".//div") is not None
    }
    mended = mend.close_divs(mended, sorted(suspects - {"div"})[:_MOST_MENDED])
    return tree if mended == source else _survey(*_parse_whole(mended), tags, ignore_css)


def text_of(tree: Tree) -> str:
    """The text of the page. This empties the hidden elements, so read their links first."""
    for element in reversed(tree.hidden):
        element.clear(keep_tail=True)
    # The result is a buffer, which the stubs do not know.
    return fold_blocks(bytes(cast(bytes, _TEXT(tree.root))))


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


def _survey(root: "Element", source: bytes, tags: Iterable[str], ignore_css: str | None) -> Tree:
    lower = source.lower()
    elements: Elements = defaultdict(list)
    for element in root.iter(*tags):
        elements[element.tag].append(element)
    # A `nav` with no end tag has swallowed the page's own text.
    hidden = list(elements["nav"]) if elements["nav"] and b"</nav" in lower else []
    if b"navigation" in lower and b"role" in lower:
        hidden += [r.getparent() for r in _ROLES(root) if "navigation" in r.lower().split()]
    if ignore_css:
        from crawler.extract.selector import matcher

        hidden += cast("list[Element]", matcher(ignore_css)(root))
    return Tree(root, lower, elements, hidden)
