"""A fingerprint of a page's header, footer and menus, by which a site's own pages are known."""

import re
from itertools import islice
from zlib import crc32

from crawler.extract.html.tree import NOT_TEXT, Element, is_inside

_NAMES_FURNITURE = re.compile(r"header|footer|nav|menu|masthead|banner|contentinfo", re.I).search
_NOT_LETTERS = re.compile(r"[\W\d]+")
_EDGE = 120
"""Furniture begins within this many elements of either end of the body."""
_PIECES_OF_EACH, _PIECES = 6, 32


def of_furniture(root: Element) -> bytes | None:
    """Two bytes for each of some pieces of its text. None for a page that has no furniture."""
    elements = [each for body in root.iter("body") for each in body.iterdescendants("*")]
    pieces: dict[bytes, None] = {}
    for edge in (elements[:_EDGE], elements[: -_EDGE - 1 : -1]):
        own = (piece for each in edge if _is_furniture(each) for piece in _pieces(each))
        pieces |= dict.fromkeys(islice(own, _PIECES // 2))
    return b"".join(pieces) or None


def _is_furniture(element: Element) -> bool:
    names = " ".join((str(element.tag), *(element.get(key, "") for key in ("id", "class", "role"))))
    return bool(_NAMES_FURNITURE(names)) and not is_inside(element, "main", "article")


def _pieces(element: Element) -> list[bytes]:
    # Without its numbers, a footer is the same on another day.
    texts = (each.text for each in element.iter("*") if each.tag not in NOT_TEXT.split("|"))
    letters = filter(None, (_NOT_LETTERS.sub("", text) for text in texts if text))
    return [crc32(each.encode()).to_bytes(4)[:2] for each in islice(letters, _PIECES_OF_EACH)]
