"""Parsing HTML into a tree, and emptying the parts of it that are not text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, cast

from lxml import etree

from crawler.extract.html import as_shown, source_repair
from crawler.extract.normalize_text import xml_safe
from webbase.errors import one_line

Element = etree._Element

ANY_BLOCK = (
    "address|article|aside|blockquote|body|br|button|caption|center|dd|details|dialog|dir|div|dl"
    "|dt|fieldset|figcaption|figure|footer|form|h1|h2|h3|h4|h5|h6|header|hgroup|hr|legend|li"
    "|listing|main|marquee|menu|nav|ol|optgroup|option|p|plaintext|pre|search|section|select"
    "|summary|table|td|text|textarea|th|tr|ul|xmp"
)
BLOCKS = frozenset(ANY_BLOCK.split("|"))
# Ruby annotations would split the words that they stand over.
NOT_TEXT = ("script", "style", "template", "title", "noembed", "rp", "rt")
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_ANCHORS = etree.XPath("descendant::a/@href", smart_strings=False)
_ROLES = etree.XPath("descendant::*/@role")
_FLATTENED_DEPTHS = (200, 0)
_SWALLOWING = ("title", "textarea", "iframe", "noembed", "noframes")
_MOST_MENDED = 16
_TABLE = ("td", "th", "tr", "thead", "tbody", "tfoot", "table")

_CODE = re.compile(rb"<pre[\s>](?:[^<]++|<(?!/?pre[\s>]))*+</pre>")
_STYLING = re.compile(rb'(?:<span(?: class="[\w -]*+")?>|</span>)++')
# The parser skips this where a tag could stand, and keeps it where a tag would be mere text.
_NO_TAG = "</>"
_LITERAL = ("title", "textarea", "xmp", "plaintext", "style")
_HIDING = ("nav", "template", "rp", "rt")


Elements = defaultdict[object, list[Element]]
"""The elements of each tag, in the order of the page."""


class Tree(NamedTuple):
    """A parsed page, with the elements that its readers ask for most."""

    root: Element
    source: bytes
    """What was parsed, in lower case, to tell cheaply what the tree cannot hold."""
    elements: Elements
    anchors: list[str]
    """The `href` of each `a`."""
    mains: list[Element]
    navigation: list[Element]
    ignored: list[Element]
    aside: Element
    """A second root, to which `set_aside` and `keep_only` move what they take out."""

    @property
    def hidden(self) -> list[Element]:
        """The elements whose links count, and whose text does not."""
        return self.navigation + self.ignored

    def set_aside(self, element: Element) -> None:
        """Empty a block, and keep what it held."""
        self._block_aside(element.text).extend(list(element))
        element.clear(keep_tail=True)

    def keep_only(self, kept: Iterable[Element]) -> None:
        """Set aside all that lies outside these elements. Each becomes a block of its own."""
        chosen = set(kept)
        around = {ancestor for element in chosen for ancestor in element.iterancestors()}
        waiting = [] if self.root in chosen else [self.root]
        while waiting:
            element = waiting.pop()
            holder, element.text = self._block_aside(element.text), None
            for child in list(element):
                if child not in chosen and child not in around:
                    holder.append(child)
                    continue
                holder, child.tail = self._block_aside(child.tail), None
                if child in chosen:
                    child.addprevious(etree.Element("div"))
                else:
                    waiting.append(child)

    def _block_aside(self, text: str | None) -> Element:
        block = etree.SubElement(self.aside, "div")
        block.text = xml_safe(text)
        return block


def parse(source: bytes, wanted: Iterable[str], ignore_css: str | None, *, whole: bool) -> Tree:
    """The tree of UTF-8 source, which is mended and parsed again if the parser lost some of it.

    `whole` asks for every element, as a selector needs them.
    """
    tags = (*wanted, "main", "meta", *_SWALLOWING, *_LITERAL, *_HIDING)
    source = as_shown.prepare(source_repair.prepare(source))
    if not (whole or ignore_css) and (quick := _parse_unstyled(source, tags)):
        return quick
    root, source = _parse_whole(source)
    tree = _survey(root, source, tags, ignore_css)
    mended = _mend(tree, source)
    return tree if mended == source else _survey(*_parse_whole(mended), tags, ignore_css)


def _parse_unstyled(source: bytes, tags: Iterable[str]) -> Tree | None:
    """The tree without the tags that colour code, unless that would change what it says.

    They are many of the elements of a technical page, and a reader's time goes by elements.
    """
    unstyled = _CODE.sub(_unstyle, source)
    if len(unstyled) == len(source):
        return None
    source = unstyled
    root, whole = _parse(source)
    if not whole:
        return None
    tree = _survey(root, source, tags, None)
    return None if _misses_styling(tree) or _mend(tree, source) != source else tree


def _unstyle(code: re.Match[bytes]) -> bytes:
    # Line numbers are known by their tags, and the end of any other span must stay.
    if b"lineno" in code[0] or b'class="ln' in code[0]:
        return code[0]
    plain = _STYLING.sub(_NO_TAG.encode(), code[0])
    return code[0] if b"<span" in plain else plain


def _misses_styling(tree: Tree) -> bool:
    """Whether a styling tag that was left out was text, or may have ended a hidden element."""
    elements = tree.elements
    strings = [value for own in elements.values() for each in own for value in each.values()]
    strings += [element.text or "" for tag in _LITERAL for element in elements[tag]]
    return (
        _NO_TAG in "".join(strings + tree.anchors)
        or any(element.tag == "span" for element in tree.hidden)
        or any(
            len(own) > tree.source.count(b"</" + tag.encode())
            for tag in _HIDING
            if (own := elements[tag])
        )
    )


def _mend(tree: Tree, source: bytes) -> bytes:
    mended = source
    for name in _SWALLOWING:
        if any("<" in (element.text or "") for element in tree.elements[name]):
            if name == "noframes":
                mended = source_repair.open_noframes(mended)
            else:
                mended = source_repair.close_raw_text(mended, name)
    if any(each.getnext() is None and holds(each, *_TABLE) for each in tree.elements["template"]):
        for part in _TABLE:
            mended = source_repair.close_inner(mended, part, ["template"])
    # An element that is followed by another was closed, and so has swallowed nothing.
    suspects = {
        str(element.tag)
        for element in (*tree.hidden, *tree.elements["template"])
        if element.getnext() is None and holds(element, "div")
    }
    return source_repair.close_inner(mended, "div", sorted(suspects - {"div"})[:_MOST_MENDED])


def hide(tree: Tree, sparing: Iterable[Element]) -> None:
    """Empty the navigation and what is ignored. Their links count, so read those first."""
    spared = {each for element in sparing for each in lineage(element)}
    menus = [m for m in tree.navigation if m not in spared and not _has_swallowed(m, tree.source)]
    as_shown.drop_unread(tree.root, tree.elements["meta"], tree.source)
    for element in reversed(menus + tree.ignored):
        element.clear(keep_tail=True)


def is_inside(element: Element, *tags: str) -> bool:
    return next(element.iterancestors(*tags), None) is not None


def holds(element: Element, *tags: str) -> bool:
    return next(element.iterdescendants(*tags), None) is not None


def lineage(element: Element | None) -> Iterator[Element]:
    """The element, and then its ancestors."""
    if element is not None:
        yield element
        yield from element.iterancestors()


def text_of(element: Element) -> str:
    return etree.tostring(element, method="text", encoding=str, with_tail=False)


def shown_without_scripts(root: Element, most: int) -> str | None:
    """What a browser shows before any script has run, menus aside. None if it is longer."""
    unseen = {*NOT_TEXT, "noscript", "iframe", "nav"}
    shown, waiting = "", [root]
    while waiting and len(shown) <= most:
        element = waiting.pop()
        shown += (element.tail or "").strip()
        if element.tag not in unseen:
            shown += (element.text or "").strip()
            waiting.extend(element)
    return shown if len(shown) <= most else None


def _has_swallowed(menu: Element, source: bytes) -> bool:
    """Whether navigation lacks its end tag, and so holds the page's own text."""
    if menu.tag in ("html", "body", "main") or holds(menu, "main"):
        return True
    for element in lineage(menu):
        if element.getnext() is not None or (element.tail or "").strip():
            return False
    tag = str(menu.tag).encode()
    return len(re.findall(rb"<%b[\s>]" % re.escape(tag), source)) > source.count(b"</" + tag)


def _parse_whole(source: bytes) -> tuple[Element, bytes]:
    root, whole = _parse(source)
    for depth in _FLATTENED_DEPTHS:
        if whole:
            break
        source = source_repair.flatten(source, depth)
        root, whole = _parse(source)
    return root, source


def _parse(source: bytes) -> tuple[Element, bool]:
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


def _survey(root: Element, source: bytes, tags: Iterable[str], ignore_css: str | None) -> Tree:
    lower = source.lower()
    as_shown.assemble(root, lower)
    elements: Elements = defaultdict(list)
    for element in root.iter(*tags):
        elements[element.tag].append(element)
    # A `nav` with no end tag has swallowed the page's own text.
    menus = list(elements["nav"]) if elements["nav"] and b"</nav" in lower else []
    roles = _ROLES(root) if b"role" in lower else []
    menus += [role.getparent() for role in roles if "navigation" in role.lower().split()]
    mains = elements["main"] or [role.getparent() for role in roles if role == "main"]
    ignored = select(root, ignore_css) if ignore_css else []
    aside = root.makeelement("div")
    return Tree(root, lower, elements, _ANCHORS(root), mains, menus, ignored, aside)


def select(root: Element, css: str) -> list[Element]:
    return cast(list[Element], compile_selector(css)(root))


@lru_cache(maxsize=64)
def compile_selector(css: str) -> etree.XPath:
    """The selector as a query of a tree. Raises ValueError, in one line, if it is bad."""
    from cssselect import HTMLTranslator, SelectorError  # Few crawls have a selector.

    try:
        query = etree.XPath(HTMLTranslator().css_to_xpath(css))
        # A namespace prefix only fails when it is used.
        query(etree.fromstring("<html><a/></html>"))
    except (SelectorError, etree.XPathError, ValueError, RecursionError) as error:
        raise ValueError(f"{css!r} is not a usable CSS selector: {one_line(error)}") from None
    return query
