"""How much text an element holds, in UTF-8 bytes without white space: fair to all scripts."""

from typing import TYPE_CHECKING

from lxml import etree

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

SENTENCE, PARAGRAPH, COLUMN = 60, 400, 1500
FAIR_SHARE, MOST, NEARLY_ALL = 0.3, 0.5, 0.7


def size(element: "Element") -> int:
    text = etree.tostring(element, method="text", encoding="utf-8", with_tail=False)
    return len(text.translate(None, b" \t\r\n"))


def linked(element: "Element") -> int:
    """The size of the text in links."""
    return sum([size(link) for link in element.iter("a") if link.get("href") is not None])


def prose(element: "Element") -> int:
    """The size of the text outside links."""
    return max(size(element) - linked(element), 0)


def is_links(block: "Element") -> bool:
    return linked(block) >= NEARLY_ALL * size(block)
