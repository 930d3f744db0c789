"""Filters that combine in a URL's path, as in `/shop/red/large/` or `/shop/large+red`.

Such a URL looks like any page in a tree of folders, so it is known by its links. A *step* is the
words that a URL's path adds to that of the page which led to it. In a tree, the steps from a page
and the steps from its children have other names. Filters can be taken first or second.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from typing import NamedTuple

from webbase import urls
from webbase.records import Member

SUFFIX = "*FILTERS*"
"""Ends the pattern of all URLs that start as a set of filters does."""
_FEWEST_PAIRS = 10
_WORD = re.compile(r"[^\W_]+")

_Step = frozenset[str]


class Filters(NamedTuple):
    """The filters among some URLs."""

    patterns: set[str]
    url_ids: set[int]
    """The URLs that add nothing but a filter to the one that led to them."""


class _Pair(NamedTuple):
    """Two steps in a row, and the URL that they lead to."""

    first: _Step
    second: _Step
    url: str


def among(patterns: Iterable[str]) -> list[str]:
    """The patterns of filters among these patterns, sorted."""
    return sorted(each for each in patterns if each.endswith(SUFFIX))


def extends(url: str, other: str) -> bool:
    """Whether a URL's path has all the words of another's, and more."""
    return _words(url) > _words(other)


def find(members: Iterable[tuple[Member, str]]) -> Filters:
    """The filters among members, which come with their URLs and need not have been requested."""
    names, parents = dict[int, str](), dict[int, int]()
    for member, url in members:
        names[member.url_id], parents[member.url_id] = url, member.parent_id or 0
    steps = {
        key: frozenset(_words(names[key]) - _words(names[parent]))
        for key, parent in parents.items()
        if parent in names
    }
    pairs_from = defaultdict[str, list[_Pair]](list)
    for key, step in steps.items():
        parent = parents[key]
        if step and steps.get(parent) and extends(names[key], names[parent]):
            pairs_from[names[parents[parent]]].append(_Pair(steps[parent], step, names[key]))
    prefixes, vocabulary = set[str](), set[str]()
    for start, pairs in pairs_from.items():
        if combined := _combined(pairs):
            # By characters and not by folders, since /shop.html may lead to /shop-red.html.
            prefixes.add(commonprefix([start, *(pair.url for pair in combined)]))  # noqa: RUF071
            vocabulary.update(word for pair in combined for word in pair.first | pair.second)
    return Filters(
        {prefix + SUFFIX for prefix in _outermost(prefixes)},
        {key for key, step in steps.items() if step and step <= vocabulary},
    )


def _words(url: str) -> Counter[str]:
    return Counter(_WORD.findall(urls.split(url)[2].partition("?")[0]))


def _combined(pairs: list[_Pair]) -> list[_Pair]:
    """Of the pairs of steps from one page, those that are filters."""
    either_way = {pair.first for pair in pairs} & {pair.second for pair in pairs}
    if sum({pair.first, pair.second} <= either_way for pair in pairs) < _FEWEST_PAIRS:
        return []
    # A site that sorts its filters never has the last of them as a first step, or the reverse.
    return [pair for pair in pairs if either_way & {pair.first, pair.second}]


def _outermost(prefixes: set[str]) -> list[str]:
    found: list[str] = []
    for prefix in sorted(prefixes):
        if not (found and prefix.startswith(found[-1])):
            found.append(prefix)
    return found
