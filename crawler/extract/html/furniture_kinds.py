"""What an element's tag, role, class or id says that it is."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

from lxml import etree

from crawler.extract.html.tree import HEADINGS, Element, text_of


class Furniture(Enum):
    """What sort of furniture an element says that it is."""

    MARK = auto()
    """A few words that help to move about a page: a skip link, a permalink, `[edit]`."""
    OVERLAY = auto()
    """What lies over the page, or appears only on paper."""
    HEADER = auto()
    FRAME = auto()
    """A footer, a form for comments, or what stands aside."""
    SIDE_BAR = auto()
    PROMOTION = auto()
    """What leads away from the page: related posts, sharing, a newsletter."""
    MENU = auto()
    """A list of links, which may be what an index page is for."""


_TAGS = {
    "dialog": Furniture.OVERLAY,
    "header": Furniture.HEADER,
    "footer": Furniture.FRAME,
    "aside": Furniture.FRAME,
    "search": Furniture.PROMOTION,
}
_ROLES = {
    "dialog": Furniture.OVERLAY,
    "alertdialog": Furniture.OVERLAY,
    "banner": Furniture.HEADER,
    "contentinfo": Furniture.FRAME,
    "complementary": Furniture.FRAME,
    "search": Furniture.PROMOTION,
    "menu": Furniture.MENU,
    "menubar": Furniture.MENU,
}
# A name is matched as lower-case words: `siteFooter` and `site_footer` are both `site footer`.
_NAMES = {
    Furniture.MARK: (
        r"skip ?(?:links?|to|nav)|jump link|headerlink|hash link|linenos?"
        r"|edit ?(?:section|button|link)"
        r"|^(?:sr only|visually ?hidden|screen reader(?: text)?)$"
    ),
    Furniture.OVERLAY: (
        r"(?:cookies?|consent) ?(?:banner|bar|notice|consent|popup|dialog)|printfooter"
    ),
    Furniture.HEADER: r"^(?:(?:site|global|main|top|nav) ?)?header$|masthead",
    Furniture.FRAME: r"(?:nav|site)?footer|comment (?:respond|form)",
    Furniture.SIDE_BAR: r"side ?bar",
    Furniture.PROMOTION: (
        r"bread ?crumbs?|share|sharing|social|newsletter|subscribe|related(?:posts)?|recommended"
        r"|pagination|pager|respond|advert|advertisement|ads?|popup|modal|drawer|toolbar|navbox"
        r"|(?:post|posts) (?:nav|navigation)|filters?|facets?"
    ),
    Furniture.MENU: r"nav|navbar|navigation|menu|megamenu|submenu|toc|table of contents",
}
_IS_NAMED = {kind: re.compile(rf"\b(?:{names})\b").search for kind, names in _NAMES.items()}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IS_STATE = re.compile(r"\b(?:has|with|without|no|is|content|tag|cat|category)\b").search
"""A name such as `has-sidebar` or `tag-social` does not say what its element is."""

CONTAINERS = ("div", "section", "ul", "ol", "dl", "table", "td", "form", "center")
_PERMALINK_MARKS = ("¶", "#", "§", "🔗", "⚓", "⚓︎", "\uf0c1", "↩", "↩︎", "↑")
_IS_SKIP_LINK = re.compile(r"(?:skip|jump) (?:to|navigation|over)\b", re.I).match
_IS_EDIT_LINK = re.compile(r"\s*\[\s*edit\b[^\]]{0,30}\]\s*", re.I).fullmatch
_FOR_WRITING_IN = etree.XPath(
    "boolean(.//textarea | .//input[@type='email' or @type='password' or @type='search'])"
)


def classified(root: Element) -> Iterator[tuple[Element, Furniture]]:
    """The marks within lines, and then the blocks that are of some kind, in the page's order."""
    for mark in _inline_marks(root):
        yield mark, Furniture.MARK
    for block in root.iter(*CONTAINERS, *_TAGS):
        by_role = _ROLES.get(block.get("role", ""))
        if kind := by_role or _by_name(block.get("class")) or _by_id_or_tag(block):
            yield block, kind


def _inline_marks(root: Element) -> Iterator[Element]:
    # Most of a page's elements pass through these loops, so each asks as little as it can.
    for element in root.iter("span", "label"):
        if _is_named_as_mark(element.get("class")):
            yield element
    for link in root.iter("a"):
        if _is_named_as_mark(link.get("class")) or _reads_as_mark(link):
            yield link
    for heading in root.iter(*HEADINGS):
        yield from (each for each in heading if _IS_EDIT_LINK(text_of(each)))
    for code in root.iter("pre"):
        yield from filter(_is_line_number, code.iter("span"))


def _reads_as_mark(link: Element) -> bool:
    reference = link.get("href", "")
    if reference.startswith("#"):
        text = text_of(link).strip()
        return text in _PERMALINK_MARKS or bool(_IS_SKIP_LINK(text))
    # A forum's permalink names the post in its query too.
    return "#" in reference and link.text in _PERMALINK_MARKS and len(link) == 0


def _is_line_number(span: Element) -> bool:
    if not (span.text or "").strip().isdigit():
        return False
    return span.get("class") in ("ln", "lnt") or "user-select:none" in span.get("style", "")


def _by_id_or_tag(element: Element) -> Furniture | None:
    tag = str(element.tag)
    if tag == "aside" and "footnote" in element.get("class", ""):
        return None
    if tag == "form" and _FOR_WRITING_IN(element):
        return Furniture.PROMOTION
    return _by_id(element) or _TAGS.get(tag)


def _by_id(element: Element) -> Furniture | None:
    name = element.get("id")
    if not name or not (kind := _by_name(name)):
        return None
    # A manual names each section after its heading, which may well be "Sidebar" or "Sharing".
    heading = next(element.iterchildren("h1", "h2", "h3", "h4"), None)
    if heading is not None and _words(name) in _words(" ".join(heading.itertext())):
        return None
    return kind


@lru_cache(maxsize=8192)
def _is_named_as_mark(names: str | None) -> bool:
    return _by_name(names) is Furniture.MARK


@lru_cache(maxsize=8192)
def _by_name(names: str | None) -> Furniture | None:
    """Of the kinds that these names give, the first in the table."""
    kinds = set(map(_by_one_name, (names or "").split()))
    return next((kind for kind in _NAMES if kind in kinds), None) if any(kinds) else None


@lru_cache(maxsize=8192)
def _by_one_name(name: str) -> Furniture | None:
    words = _words(name)
    if _IS_STATE(words):
        return None
    return next((kind for kind, is_named in _IS_NAMED.items() if is_named(words)), None)


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
