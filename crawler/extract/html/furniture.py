"""Telling a page's own content from the site's furniture around it.

These rules judge a page by itself. They serve single pages, and the menus that differ from section
to section, which a site's learnt layout does not cover. Whatever is in doubt stays.
"""

import re
from collections import defaultdict
from itertools import chain, pairwise

from lxml import etree

from crawler.extract.html.furniture_kinds import CONTAINERS, Furniture, classified
from crawler.extract.html.tree import NOT_TEXT, Element, Tree, holds, is_inside, lineage

SENTENCE, PARAGRAPH, COLUMN = 60, 400, 1500
"""Sizes of text, as `size` measures them."""
FAIR_SHARE, MOST, NEARLY_ALL = 0.3, 0.5, 0.7
_DEEPEST_LAYOUT = 40
_IS_HOME = re.compile(r"(?:(?:https?:)?//[^/]+)?[./]*(?:index\.\w+)?").fullmatch
_IS_MAIN_ID = re.compile(r"main|(?:main|page|primary)?[-_]?content", re.I).fullmatch

Classified = list[tuple[Element, Furniture]]


def drop_marks(root: Element) -> Classified:
    """Empty what is no text, such as scripts and skip links. Returns what may be furniture."""
    for element in list(root.iter(*NOT_TEXT, "iframe", "select", "svg")):
        if element.tag != "svg" or not holds(element, "text"):
            element.clear(keep_tail=True)
    found = list(classified(root))
    for element, kind in found:
        if kind is Furniture.MARK and _is_only_a_mark(element):
            element.clear(keep_tail=True)
    return [(element, kind) for element, kind in found if kind is not Furniture.MARK]


def keep_main(tree: Tree, found: Classified) -> None:
    """Set aside all the elements that are not the page's own content."""
    page = _Landmarks(tree)
    page.drop_furniture(found)
    page.narrow_to_main()
    page.drop_links_apart()
    page.drop_menus()


class _Landmarks:
    """A tree, with the two elements that show where its content is: `main` and the title."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.root = root = tree.root
        sizes = {each: size(each) for each in tree.mains if root in each.iterancestors()}
        self.mains = [each for each in sizes if sizes[each]]
        self.main = max(self.mains, key=sizes.__getitem__, default=None)
        self.scope = root if self.main is None else self.main
        self.scope_size = size(root) if self.main is None else sizes[self.main]
        self.title = self._title()
        self.title_size = 0 if self.title is None else size(self.title)
        self.around_main, self.around_title = set(lineage(self.main)), set(lineage(self.title))
        self.spared = self.around_main | self.around_title
        self.before_title = {
            sibling for each in self.around_title for sibling in each.itersiblings(preceding=True)
        }
        self.menus: list[Element] = []

    def _title(self) -> Element | None:
        headings = list(self.scope.iter("h1")) or list(self.root.iter("h1"))
        if self.main is None:
            # An `h1` in the header, before an article's own, is the site's name.
            headings.sort(key=lambda each: not is_inside(each, "article"))
        return next((each for each in headings if size(each) and not _leads_home(each)), None)

    def drop_furniture(self, found: Classified) -> None:
        """Drop what says that it is furniture, where its place and its text bear that out."""
        repeated = _repeated(found)
        gone: set[Element] = set()
        for element, kind in found:
            if element in gone or element in self.spared:
                continue
            if kind is Furniture.MENU and not self._is_navigation_bar(element):
                self.menus.append(element)
            elif kind is Furniture.MENU or self._is_furniture(element, kind, element in repeated):
                gone.update(element.iter())
                self.tree.set_aside(element)

    def _is_navigation_bar(self, menu: Element) -> bool:
        """Whether it stands before the title, with only a label or the like beside its links."""
        return self._is_before_title(menu) and holds(menu, "a") and prose(menu) < SENTENCE

    def _is_before_title(self, block: Element) -> bool:
        return not self.before_title.isdisjoint(lineage(block))

    def _is_furniture(self, element: Element, kind: Furniture, is_repeated: bool) -> bool:
        is_in_scope = self.scope in element.iterancestors()
        holds_most = is_in_scope and size(element) > MOST * self.scope_size
        if holds_most and not self._can_spare(element, kind):
            return False
        if kind is Furniture.OVERLAY:
            return True
        is_in_item = is_repeated or is_inside(element, "article", "blockquote", "figure")
        is_in_main = is_in_scope and self.main is not None
        if kind is Furniture.HEADER:
            has_subheading = holds(element, "h2", "h3", "h4") and not holds(element, "ul")
            return not (is_in_item or is_in_main or has_subheading)
        is_frame = kind in (Furniture.FRAME, Furniture.SIDE_BAR) and not is_in_item
        if is_frame and (not is_in_main or self._is_beside_content(element, kind)):
            return True
        return _is_for_leaving(element)

    def _is_beside_content(self, frame: Element, kind: Furniture) -> bool:
        """Whether an aside or a footer in `main` is a part of the layout, and no boxed note."""
        neighbours = (frame.getprevious(), frame.getnext())
        if any(each is not None and each.tag in ("p", "pre") for each in neighbours):
            return False
        return kind is Furniture.SIDE_BAR or any(
            each.tag == "article" for each in self.around_title
        )

    def _can_spare(self, large: Element, kind: Furniture) -> bool:
        """Whether what holds most of the text is only the furniture of a short page."""
        if size(large) >= COLUMN:
            return False
        own = prose(large)
        besides = prose(self.scope) - own - self.title_size
        is_landmark = large.tag in ("aside", "footer", "dialog")
        if own > besides and not is_landmark:
            # Its class may name the layout around the text, as `layout-sidebar` does.
            is_brief = own < (SENTENCE if kind is Furniture.PROMOTION else 3 * SENTENCE)
            return is_brief and self.title is not None and besides > 0
        return besides > 0

    def narrow_to_main(self) -> None:
        main = self._main_by_id() if self.main is None else self.main
        if main is None or not self._can_trust(main):
            return
        kept = [main, *self.mains]
        if main not in self.around_title:
            # A title that stands before `main` often has the opening words beside it.
            kept += self.around_title - self.around_main
        self.tree.keep_only(kept)

    def _can_trust(self, main: Element) -> bool:
        """Whether it has a fair share of the prose, or the title and little beside it."""
        # Measuring links is slow, and needless if next to nothing stands outside.
        if self.main in self.around_title and size(self.root) - size(main) < PARAGRAPH:
            return True
        inside = prose(main)
        outside = prose(self.root) - inside
        has_title = self.main in self.around_title
        return inside >= FAIR_SHARE * (inside + outside) or (has_title and outside < PARAGRAPH)

    def _main_by_id(self) -> Element | None:
        """What a theme from before `main` has in its place."""
        named = [each for each in lineage(self.title) if _IS_MAIN_ID(each.get("id", ""))]
        return named[-1] if named and prose(named[-1]) > self.title_size else None

    def drop_links_apart(self) -> None:
        """Drop the blocks of links that stand outside the column with the page's prose."""
        if not self._may_have_links_apart():
            return
        path = self._path_to_column()
        column_size, column_prose = size(path[-1]), prose(path[-1])
        if column_prose - self.title_size < SENTENCE:
            return
        for outer, inner in pairwise(path):
            for block in inner.itersiblings(preceding=True):
                self._drop_link_blocks(block)
            # Links after the text are what it introduces, if they are in `main` or far outweigh it.
            if self.main not in list(lineage(outer)):
                for block in inner.itersiblings():
                    if column_prose >= PARAGRAPH or size(block) < 5 * column_size:
                        self._drop_link_blocks(block)

    def _may_have_links_apart(self) -> bool:
        """A quick look, which spares most pages with a `main` the search for their column."""
        if self.main not in self.around_title:
            return True
        before = (each.itersiblings(preceding=True) for each in self.around_title)
        after = (each.itersiblings() for each in self.around_main)
        return any(holds(block, "a") for block in chain(*before, *after))

    def drop_menus(self) -> None:
        """Drop the blocks that are named as menus, unless they are what the page is for."""
        menus = [each for each in self.menus if self.root in each.iterancestors()]
        menus = list(filter(is_links, menus))
        if menus and sum(map(size, menus)) >= MOST * size(self.root):
            menus = list(filter(self._is_before_title, menus))
        for menu in menus:
            self.tree.set_aside(menu)

    def _path_to_column(self) -> list[Element]:
        """The blocks from the root to the smallest with the title and nearly all the prose."""
        all_linked = linked(self.root)
        enough = NEARLY_ALL * max(size(self.root) - all_linked, 0)

        def is_column(block: Element) -> bool:
            if self.around_title and block not in self.around_title:
                return False
            # Measuring links is slow, and a block has no more of them than the page.
            spare = size(block) - enough
            return spare >= 0 and (spare >= all_linked or spare >= linked(block))

        path = [self.root]
        while enough and len(path) < _DEEPEST_LAYOUT:
            blocks = path[-1].iterchildren(*CONTAINERS, "body", "main", "article", "tbody", "tr")
            inner = next(filter(is_column, blocks), None)
            if inner is None:
                break
            path.append(inner)
        return path

    def _drop_link_blocks(self, outermost: Element) -> None:
        waiting = [outermost]
        while waiting:
            block = waiting.pop()
            if block in self.spared or not holds(block, "a"):
                continue
            if is_links(block):
                self.tree.set_aside(block)
            else:
                waiting.extend(block.iterchildren(*CONTAINERS, "tbody", "tr", "aside"))


def _repeated(found: Classified) -> set[Element]:
    """The parts that several like items have, as each post of a thread has a header."""
    likes: defaultdict[object, list[Element]] = defaultdict(list)
    for element, kind in found:
        if (item := element.getparent()) is not None:
            # Further names tell the items apart: `post odd`, `post post-12`.
            first_name = item.get("class", "").strip().partition(" ")[0]
            likes[kind, element.tag, element.get("class"), item.tag, first_name].append(element)
    in_several = (like for like in likes.values() if like[0].getparent() != like[-1].getparent())
    return set(chain.from_iterable(in_several))


def _is_for_leaving(block: Element) -> bool:
    """Whether it is mostly links, or a form with a few words."""
    unlinked = prose(block)
    has_field = holds(block, "input", "textarea", "select")
    return unlinked <= MOST * size(block) or (has_field and unlinked < COLUMN)


def _is_only_a_mark(element: Element) -> bool:
    if holds(element, "h1"):
        return False
    # A column of line numbers is as long as its code.
    return size(element) <= 2 * SENTENCE or "lineno" in element.get("class", "")


def _leads_home(heading: Element) -> bool:
    links = [*heading.iter("a"), *heading.iterancestors("a")]
    return any(link.get("href") and _IS_HOME(link.get("href", "")) for link in links)


def size(element: Element) -> int:
    """The size of its text, in UTF-8 bytes without white space, which is fair to all scripts."""
    return _size_of(_text(element))


def linked(element: Element) -> int:
    """The size of the text in links."""
    links = [link for link in element.iter("a") if link.get("href") is not None]
    texts = [_text(link) if len(link) else (link.text or "").encode() for link in links]
    return _size_of(b"".join(texts))


def _text(element: Element) -> bytes:
    return etree.tostring(element, method="text", encoding="utf-8", with_tail=False)


def _size_of(text: bytes) -> int:
    return len(text.translate(None, b" \t\r\n"))


def prose(element: Element) -> int:
    """The size of the text outside links."""
    return max(size(element) - linked(element), 0)


def is_links(block: Element) -> bool:
    return linked(block) >= NEARLY_ALL * size(block)
