"""Patterns of URLs that are one thing without end, and so are judged together.

A calendar's month and list views each link to further URLs of the other. Judged alone, each would
seem to lead to other pages for ever.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from webbase import urls

_LONGEST_ROUND = 12
"""In links, as from one January to the next."""
_NUMBER = re.compile(r"\d+")
_IS_YEAR = re.compile(r"(?:19|20|21)\d\d").fullmatch


class Node(NamedTuple):
    """A URL that has a pattern, and the page by which the crawl reached it."""

    url: str
    pattern: str
    parent_id: int | None


def find(nodes: Mapping[int, Node]) -> set[frozenset[str]]:
    """The patterns of these URLs, which are given by id, in families. Most stand alone."""
    family_of = {node.pattern: {node.pattern} for node in nodes.values()}
    for one, other in {*_in_a_round(nodes), *_views_of_each_other(nodes)}:
        smaller, larger = sorted((family_of[one], family_of[other]), key=len)
        if smaller is not larger:
            larger |= smaller
            family_of |= dict.fromkeys(smaller, larger)
    distinct = {id(family): family for family in family_of.values()}
    return set(map(frozenset, distinct.values()))


def _in_a_round(nodes: Mapping[int, Node]) -> Iterator[tuple[str, str]]:
    """Each pattern with those that lie on the way from one of its URLs to a further one."""
    for node in nodes.values():
        between = list[str]()
        for ancestor in islice(_ancestors(node, nodes), _LONGEST_ROUND):
            if ancestor.pattern == node.pattern:
                yield from ((node.pattern, other) for other in between)
                break
            between.append(ancestor.pattern)


def _ancestors(node: Node, nodes: Mapping[int, Node]) -> Iterator[Node]:
    while node.parent_id is not None and node.parent_id in nodes:
        node = nodes[node.parent_id]
        yield node


def _views_of_each_other(nodes: Mapping[int, Node]) -> Iterator[tuple[str, str]]:
    """The patterns between which most links keep their numbers."""
    balance = Counter[tuple[str, str]]()
    for node in nodes.values():
        parent = nodes.get(node.parent_id or 0)
        if parent and parent.pattern != node.pattern:
            balance[parent.pattern, node.pattern] += 1 if _keeps_numbers(parent, node) else -1
    return (pair for pair, surplus in balance.items() if surplus > 0)


def _keeps_numbers(parent: Node, child: Node) -> bool:
    """As /week/7 and /week/7/print do. A year may also gain a month or a day."""
    old, new = (_NUMBER.findall(urls.split(each.url)[2]) for each in (parent, child))
    if any(map(_IS_YEAR, old)):
        return set(old) <= set(new)
    return bool(old) and old == new
