"""Telling a page's own content from the site's furniture around it.

Each page is judged by itself, so that an index equals that of a fresh crawl. For search, lost
text is worse than a kept menu: whatever is in doubt stays.

A size is in bytes of UTF-8 without white space, which is fair to all scripts. Prose is the text
outside links.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from lxml import etree

from crawler.extract.kinds import CONTAINERS, Kind, classified
from crawler.extract.tree import NOT_TEXT, Tree, keep_only

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_FAIR_SHARE, _MOST, _NEARLY_ALL = 0.3, 0.5, 0.7
_SENTENCE, _PARAGRAPH, _COLUMN = 60, 400, 1500
"""Sizes of text."""
_MANY = 3
_DEEPEST_LAYOUT = 40

_IS_HOME = re.compile(r"(?:(?:https?:)?//[^/]+)?[./]*(?:index\.\w+)?").fullmatch
_IS_INTRODUCTION = re.compile(r"head|hero|banner|title|intro", re.I).search


def drop_marks(root: "Element") -> None:
    """Empty the skip links, permalink marks and the like."""
    for element, kind in list(classified(root)):
        if kind is Kind.MARK and _is_only_a_mark(element):
            _drop(element)


def keep_main(tree: Tree) -> None:
    """Empty all the elements that are not the page's own content."""
    for element in list(tree.root.iter(*NOT_TEXT.split("|"), "iframe", "select", "svg")):
        if element.tag != "svg" or next(element.iter("text"), None) is None:
            _drop(element)
    page = _Page(tree)
    page.drop_furniture()
    page.narrow_to_main()
    page.drop_links_apart()


class _Page:
    """A tree, with the two elements that show where its content is."""

    def __init__(self, tree: Tree) -> None:
        self.root = root = tree.root
        sizes = {each: _size(each) for each in tree.mains if root in each.iterancestors()}
        self.mains = [each for each, size in sizes.items() if size]
        self.main = max(self.mains, key=sizes.__getitem__, default=None)
        self.scope = root if self.main is None else self.main
        self.scope_size = _size(root) if self.main is None else sizes[self.main]
        self.title = self._title()
        self.title_size = 0 if self.title is None else _size(self.title)
        self.spared = {*_lineage(self.main), *_lineage(self.title)}
        self.is_titled_main = self.main is not None and self.main in _lineage(self.title)
        self.menus: set[Element] = set()

    def _title(self) -> "Element | None":
        headings = chain(self.scope.iter("h1"), self.root.iter("h1"))
        return next((each for each in headings if _size(each) and not _is_site_name(each)), None)

    def drop_furniture(self) -> None:
        """Drop what says that it is furniture, where its place and its text bear that out."""
        found = list(classified(self.root))
        likes = Counter((element.tag, element.get("class")) for element, _ in found)
        gone: set[Element] = set()
        for element, kind in found:
            if element in gone or element in self.spared:
                continue
            if kind is Kind.MENU:
                self.menus.add(element)
                continue
            # Each post of a thread and each card of a list may have a header and a footer.
            is_repeated = likes[element.tag, element.get("class")] >= _MANY
            if self._is_furniture(element, kind, is_repeated):
                gone.update(element.iter())
                _drop(element)

    def _is_furniture(self, element: "Element", kind: Kind, is_repeated: bool) -> bool:
        if kind is Kind.MARK:
            return _is_only_a_mark(element)
        around = list(element.iterancestors())
        holds_most = self.scope in around and _size(element) > _MOST * self.scope_size
        if holds_most and not self._can_spare(element, kind):
            return False
        if kind is Kind.OVERLAY:
            return True
        is_in_content = is_repeated or any(
            each is self.main or each.tag in ("article", "blockquote", "figure") for each in around
        )
        if kind is Kind.HEADER:
            return not is_in_content and not _has_subheading(element)
        if kind is Kind.FRAME and not is_in_content:
            return True
        return _is_for_leaving(element)

    def _can_spare(self, large: "Element", kind: Kind) -> bool:
        """Whether what holds most of the text is only the furniture of a short page."""
        # A class may name a layout, such as `sidebar-left`, where a tag names the thing.
        is_certain = large.tag in ("aside", "footer", "dialog") and _size(large) < _COLUMN
        if not is_certain and not (_is_for_leaving(large) and _size(large) < _COLUMN):
            return False
        besides = _prose(self.scope) - _prose(large)
        if self.title is None or kind is Kind.PROMOTION:
            return besides >= _SENTENCE + self.title_size
        return besides > self.title_size

    def narrow_to_main(self) -> None:
        if self.main is None:
            return
        inside = _prose(self.main)
        outside = _prose(self.root) - inside
        is_fair = inside >= _FAIR_SHARE * (inside + outside)
        if not is_fair and not (self.is_titled_main and outside < _COLUMN):
            return
        kept = list(self.mains)
        if self.title is not None and not self.is_titled_main:
            # A title that stands before `main` often has the opening words beside it.
            around_main = set(_lineage(self.main))
            kept += [each for each in _lineage(self.title) if each not in around_main]
        keep_only(self.root, kept)

    def drop_links_apart(self) -> None:
        """Drop the blocks of links that stand outside the column with the page's prose."""
        path = self._path_to_column()
        column = path[-1]
        size, prose = _size(column), _prose(column)
        if prose - self.title_size >= _SENTENCE:
            for outer, inner in pairwise(path):
                is_before = True
                for block in outer:
                    if block is inner:
                        is_before = False
                    # Far more links than text, after that text, are what it introduces.
                    elif is_before or prose >= _PARAGRAPH or _size(block) < 5 * size:
                        self._drop_link_blocks(block)
        menus = [each for each in self.menus if self.root in each.iterancestors()]
        menus = [each for each in menus if _is_links(each)]
        if menus and sum(map(_size, menus)) < _MOST * _size(self.root):
            for menu in menus:
                _drop(menu)

    def _path_to_column(self) -> list["Element"]:
        """From the root down to the smallest block with the title and nearly all the prose."""
        linked = _linked(self.root)
        enough = _NEARLY_ALL * max(_size(self.root) - linked, 0)

        def has_enough(block: "Element") -> bool:
            # Measuring links is slow, and a block has no more of them than the page.
            spare = _size(block) - enough
            return spare >= 0 and (spare >= linked or spare >= _linked(block))

        around_title = set(_lineage(self.title))
        path = [self.root]
        while enough and len(path) < _DEEPEST_LAYOUT:
            blocks = path[-1].iterchildren(*CONTAINERS, "body", "main", "article", "tbody", "tr")
            candidates = (each for each in blocks if not around_title or each in around_title)
            inner = next(filter(has_enough, candidates), None)
            if inner is None or _is_introduction(inner):
                break
            path.append(inner)
        return path

    def _drop_link_blocks(self, outermost: "Element") -> None:
        waiting = [outermost]
        while waiting:
            block = waiting.pop()
            if block in self.spared or block.find(".//a") is None:
                continue
            if _is_links(block):
                _drop(block)
            else:
                waiting.extend(block.iterchildren(*CONTAINERS, "tbody", "tr", "aside"))


def _drop(element: "Element") -> None:
    element.clear(keep_tail=True)


def _lineage(element: "Element | None") -> Iterator["Element"]:
    if element is not None:
        yield element
        yield from element.iterancestors()


def _size(element: "Element") -> int:
    text = etree.tostring(element, method="text", encoding="utf-8", with_tail=False)
    return len(text.translate(None, b" \t\r\n"))


def _linked(element: "Element") -> int:
    return sum([_size(link) for link in element.iter("a") if link.get("href") is not None])


def _prose(element: "Element") -> int:
    return max(_size(element) - _linked(element), 0)


def _is_links(block: "Element") -> bool:
    return _linked(block) >= _NEARLY_ALL * _size(block)


def _is_for_leaving(block: "Element") -> bool:
    """Whether it is mostly links, or a form with a few words."""
    prose = _prose(block)
    has_field = next(block.iter("input", "textarea", "select"), None) is not None
    return prose <= _MOST * _size(block) or (has_field and prose < _COLUMN)


def _is_only_a_mark(element: "Element") -> bool:
    # A column of line numbers is as long as its code.
    return _size(element) <= 2 * _SENTENCE or "lineno" in element.get("class", "")


def _has_subheading(header: "Element") -> bool:
    return next(header.iter("h2", "h3", "h4"), None) is not None and header.find(".//ul") is None


def _is_introduction(block: "Element") -> bool:
    """Whether it only opens the content, which then follows outside it."""
    is_so_named = block.tag != "body" and _IS_INTRODUCTION(block.get("class", ""))
    return bool(is_so_named) and _size(block) < _COLUMN


def _is_site_name(heading: "Element") -> bool:
    links = [*heading.iter("a"), *heading.iterancestors("a")]
    return any(link.get("href") and _IS_HOME(link.get("href", "")) for link in links)
