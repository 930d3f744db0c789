"""A fingerprint of a page's header, footer and menus, by which a site's own pages are known."""

import re
from functools import lru_cache
from itertools import islice
from zlib import crc32

from crawler.extract.html.furniture_kinds import CONTAINERS
from crawler.extract.html.tree import NOT_TEXT, Element, is_inside

_NAMES_FURNITURE = re.compile(r"header|footer|nav|menu|masthead|banner|contentinfo", re.I).search
_NOT_LETTERS = re.compile(r"[\W\d]+")
_BOXES = (*CONTAINERS, "header", "footer", "nav", "aside", "menu", "address", "p")
_EDGE = 40
"""Furniture begins within this many boxes of either end of the page."""
_PIECES_OF_EACH, _PIECES = 6, 32


def of_furniture(root: Element) -> bytes | None:
    """Two bytes for each of some pieces of its text. None for a page that has no furniture."""
    boxes = list(root.iter(*_BOXES))
    pieces: dict[bytes, None] = {}
    for edge in (boxes[:_EDGE], boxes[: -_EDGE - 1 : -1]):
        own = (piece for each in edge if _is_furniture(each) for piece in _pieces(each))
        pieces |= dict.fromkeys(islice(own, _PIECES // 2))
    return b"".join(pieces) or None


def _is_furniture(element: Element) -> bool:
    names = (str(element.tag), element.get("id"), element.get("class"), element.get("role"))
    return _names_furniture(names) and not is_inside(element, "main", "article")


@lru_cache(maxsize=8192)
def _names_furniture(names: tuple[str | None, ...]) -> bool:
    return any(map(_NAMES_FURNITURE, filter(None, names)))


def _pieces(element: Element) -> list[bytes]:
    # Without its numbers, a footer is the same on another day.
    texts = (each.text for each in element.iter("*") if each.tag not in NOT_TEXT)
    letters = filter(None, (_NOT_LETTERS.sub("", text) for text in texts if text))
    return [crc32(each.encode()).to_bytes(4)[:2] for each in islice(letters, _PIECES_OF_EACH)]
