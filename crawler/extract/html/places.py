"""Naming the blocks of a page by their place, which is the same on all pages of one template."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from lxml import etree

from crawler.extract.html import blocks
from crawler.extract.html.element_kinds import CONTAINERS
from crawler.extract.html.furniture import size
from crawler.extract.html.tree import BLOCKS, Element, Tree, set_aside
from crawler.extract.layout import Layout, path_of

_BOXES = {*CONTAINERS, "aside", "header", "footer", "address", "h1"}
_BLOCKS = set(BLOCKS.split("|"))
_LEAVES = {"head", "p", "a", "pre", "li", "svg"}
_LONGEST_PATH = 300
_LARGEST_BOX = 20_000
_IS_STEADY = re.compile(r"[^\d\s]+").fullmatch
"""An id with a number, such as `post-12`, differs from page to page."""


def texts(root: Element) -> dict[str, str]:
    """The text in each place, without white space."""
    found = {}
    for place, boxes in _places(root, lambda path: len(path) < _LONGEST_PATH):
        text = "".join("".join(map(_text, boxes)).split())
        if 0 < len(text) <= _LARGEST_BOX:
            found[place] = text
    return found


def drop_layout(tree: Tree, layout: Layout) -> None:
    """Set aside the places of the layout, unless one holds most of what the page has to say."""
    paths = [path_of(place) for place in layout.places]
    found = _places(tree.root, lambda path: any(each.startswith(path) for each in paths))
    boxes = [box for place, own in found if place in layout.places for box in own]
    rest = size(tree.root) - sum(map(size, boxes)) if boxes else 0
    if rest <= 0:
        return
    known = set(layout.lines)
    for box in boxes:
        if size(box) <= rest or _size_of_own_lines(box, known) <= rest:
            set_aside(tree, box)


def _size_of_own_lines(box: Element, known: set[str]) -> int:
    own = "".join(line for line in blocks.lines(box) if line not in known)
    return len("".join(own.split()).encode())


def _places(root: Element, enters: Callable[[str], bool]) -> Iterator[tuple[str, list[Element]]]:
    """Each place with its blocks, along the paths that it `enters`."""
    found: defaultdict[str, list[Element]] = defaultdict(list)
    # The classes of `body` name the page, and not its template.
    waiting = [("", body) for body in root.iterchildren("body")]
    while waiting:
        prefix, parent = waiting.pop()
        for child in parent.iterchildren(etree.Element):
            if not enters(path := prefix + _name(child)):
                continue
            if child.tag in _BOXES or (child.tag == "p" and child.get("class")):
                found[f"{path} ({_opening(child)})"].append(child)
            if child.tag not in _LEAVES:
                waiting.append((f"{path} > ", child))
    for place, own in found.items():
        # What several items have, such as the label in each row of a form, belongs to those items.
        if len({box.getparent() for box in own}) == 1:
            yield place, own


def _name(element: Element) -> str:
    if _IS_STEADY(name := element.get("id", "")):
        return f"{element.tag!s}#{name}"
    return ".".join([str(element.tag), *element.get("class", "").split()[:1]])


def _opening(box: Element) -> str:
    """Its first two kinds of block, which tell it from a neighbour that has no name either."""
    kinds = dict.fromkeys(str(child.tag) for child in box if child.tag in _BLOCKS)
    return " ".join(list(kinds)[:2]) or "text"


def _text(box: Element) -> str:
    return etree.tostring(box, method="text", encoding=str, with_tail=False)
