"""Naming the blocks of a page by their place, which is the same on all pages of one template.

A place is a path and the blocks that it starts with: `div#page > div.box (h3 ul)`. Some templates
defeat that, so a block also has two *loose* places. `* > div.box (h3 ul)` leaves out the names
around it, which may differ by page, and `div.col (h3 ul "News")` tells it from its like neighbours.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from lxml import etree

from crawler.extract.html import blocks
from crawler.extract.html.furniture import SENTENCE, size
from crawler.extract.html.furniture_kinds import CONTAINERS
from crawler.extract.html.tree import BLOCKS, HEADINGS, Element, Tree, text_of
from crawler.extract.site_layout import ANY_STEP, Layout, path_of

_BOXES = {*CONTAINERS, "aside", "header", "footer", "address", "h1"}
_LEAVES = {"head", "p", "a", "pre", "li", "svg"}
_NEED_NO_NAME = {*_BOXES, "blockquote", "details", "fieldset", "figure", "marquee"}
_LONGEST_PATH, _LONGEST_HEADING = 300, 40
_LARGEST_BOX = 20_000
_IS_STEADY = re.compile(r"[^\d\s]+").fullmatch
"""An id with a number, such as `post-12`, differs from page to page."""
_LETTERS = re.compile(r"[^\W\d_]+")


def texts(root: Element) -> dict[str, str]:
    """The text in each place, without white space."""
    found = {}
    for place, boxes in _places(root, lambda path: len(path) < _LONGEST_PATH):
        text = "".join("".join(map(text_of, boxes)).split())
        # A few words in another element are more often a label in the page's own text.
        is_box = boxes[0].tag in (*_BOXES, "p") or len(text) >= SENTENCE
        if is_box and 0 < len(text) <= _LARGEST_BOX:
            found[place] = text
    return found


def drop_layout(tree: Tree, layout: Layout) -> None:
    """Set aside the places of the layout, unless one holds most of what the page has to say."""
    paths = [path_of(place) for place in layout.places]
    found = _places(tree.root, lambda path: any(each.startswith(path) for each in paths))
    chosen = dict.fromkeys(box for place, own in found if place in layout.places for box in own)
    boxes = [box for box in chosen if chosen.keys().isdisjoint(box.iterancestors())]
    rest = size(tree.root) - sum(map(size, boxes)) if boxes else 0
    if rest <= 0:
        return
    known = set(layout.lines)
    for box in boxes:
        if size(box) <= rest or _size_of_own_lines(box, known) <= rest:
            tree.set_aside(box)


def _size_of_own_lines(box: Element, known: set[str]) -> int:
    own = "".join(line for line in blocks.lines(box) if line not in known)
    return len("".join(own.split()).encode())


def _places(root: Element, enters: Callable[[str], bool]) -> Iterator[tuple[str, list[Element]]]:
    """Each place with its blocks, along the paths that it `enters`."""
    found: defaultdict[str, list[Element]] = defaultdict(list)
    # The classes of `body` name the page, and not its template.
    waiting = [("", "", body) for body in root.iterchildren("body")]
    while waiting:
        prefix, loose_prefix, parent = waiting.pop()
        for child in parent.iterchildren(etree.Element):
            name = _name(child)
            is_named, inner_prefix = name != child.tag, loose_prefix + ANY_STEP
            paths = {prefix + name, loose_prefix + name} if is_named else {prefix + name}
            paths = set(filter(enters, paths))
            if paths and (is_named or name in _NEED_NO_NAME or "-" in name):
                for opening in _openings(child):
                    for path in paths:
                        found[f"{path} ({opening})"].append(child)
            if child.tag not in _LEAVES and (prefix + name in paths or enters(inner_prefix)):
                waiting.append((f"{prefix}{name} > ", inner_prefix, child))
    for place, own in found.items():
        # What several items have, such as the label in each row of a form, belongs to those items.
        if len({box.getparent() for box in own}) == 1:
            yield place, own


def _name(element: Element) -> str:
    if _IS_STEADY(name := element.get("id", "")):
        return f"{element.tag!s}#{name}"
    if classes := element.get("class", "").split():
        return f"{element.tag!s}.{classes[0]}"
    # Before there was `footer`, a rule parted the page's own text from it.
    previous = element.getprevious() if element.tag == "p" else None
    return "hr + p" if previous is not None and previous.tag == "hr" else str(element.tag)


def _openings(box: Element) -> Iterator[str]:
    """A box's first two kinds of block, which tell it from a neighbour with no name either."""
    kinds = dict.fromkeys(str(child.tag) for child in box if child.tag in BLOCKS)
    yield (opening := " ".join(list(kinds)[:2]) or "text")
    if len(box) > 1 and box[0].tag in HEADINGS[1:]:
        heading = " ".join(_LETTERS.findall(text_of(box[0])))
        yield f'{opening} "{heading[:_LONGEST_HEADING]}"'
