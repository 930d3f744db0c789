"""Sites where most requests bring nothing to index, and the `-filter` that would spare them."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawler.policy.options.rules import Rules
from crawler.policy.options.spelling import advised
from webbase import urls
from webbase.db.transaction import Tx
from webbase.pages import links
from webbase.records import NOFOLLOW, LinkKind, Start, Status
from webbase.reports import stats
from webbase.reports.stats import Asked

FEW = 10
"""So many fruitless requests are not worth a word."""
_SAMPLE = 5000
_MOST_LOOKS = 500
_MOST_PATTERNS = 6
_FEWEST_MATCHES = 3
_PLAIN = re.compile(r"[\w.%~:@-]{1,40}")


class _Place(NamedTuple):
    level: int
    parent_id: int | None


def filter_advice(tx: Tx, start: Start, rules: Rules) -> str | None:
    """Advise a filter if most of the home page's URLs were fruitless at their latest request.

    It includes the present filter, and leaves out no indexed page, nor the only way to one.
    """
    requests, unindexed = stats.count_asked(tx, start.id)
    if not _is_most(unindexed, requests):
        return None
    fruitless = _fruitless(tx, start, rules)
    if not _is_most(len(fruitless), requests):
        return None
    step = len(fruitless) // _SAMPLE + 1
    sampled = set(sorted(fruitless)[::step])
    sample = [page.url for page in stats.asked(tx, start.id) if page.url_id in sampled]
    needed = (page.url for page in stats.asked(tx, start.id) if page.url_id not in fruitless)
    patterns, matched = _telling_patterns(sample, needed)
    finding = f"{len(fruitless):,} of {requests:,} requests brought nothing to index"
    if not patterns:
        return f"{finding}, and their URLs have nothing in common"
    spared = len(fruitless) * matched // len(sample)
    term = f"!/{'|'.join(patterns)}/"
    expression = f"( {rules.filter} ) && {term}" if rules.filter else term
    command = shlex.join(["crawler", "-set", "-filter", expression, start.url])
    remedy = advised(start.sites_file, "filter", expression) if start.sites_file else command
    return f"{finding}; to spare {spared:,} of them: {remedy}"


def _is_most(fruitless: int, requests: int) -> bool:
    return fruitless > FEW and 2 * fruitless > requests


def _fruitless(tx: Tx, start: Start, rules: Rules) -> set[int]:
    """The pages that are not indexed, and are not on the way to one that is."""

    def is_wanted(page: Asked) -> bool:
        is_followed_only = rules.noindex_filter and rules.noindex_filter.matches(page.url)
        # An outage says nothing about what a page holds.
        is_unknown = page.status == Status.TIMEOUT
        return page.is_indexed or page.level == 1 or is_unknown or bool(is_followed_only)

    parents: dict[int, int | None] = {}
    wanted: dict[int, _Place] = {}
    for page in stats.asked(tx, start.id):
        if is_wanted(page):
            wanted[page.url_id] = _Place(page.level, page.parent_id)
        else:
            parents[page.url_id] = page.parent_id
    led_to = {url_id for url_id, place in wanted.items() if place.parent_id in parents}
    # Another way costs a query to find, and may be a step longer than `-level` allows.
    may_look = len(led_to) <= _MOST_LOOKS and rules.level is None
    for url_id in led_to:
        if may_look and _has_another_way(tx, url_id, wanted, led_to):
            continue
        step = wanted[url_id].parent_id
        while step in parents:
            step = parents.pop(step)
    return set(parents)


def _has_another_way(tx: Tx, url_id: int, wanted: dict[int, _Place], led_to: set[int]) -> bool:
    """Whether a wanted page links to it that is itself reached without it."""

    def comes_first(source: int) -> bool:
        level, own = wanted[source].level, wanted[url_id].level
        return level < own or (level == own and source not in led_to)

    sources = {
        source
        for source, _, kind in links.arriving(tx, url_id)
        if kind == LinkKind.LINK and source in wanted and comes_first(source)
    }
    return bool(sources - links.marks(tx, sources, NOFOLLOW))


def _telling_patterns(fruitless: list[str], needed: Iterable[str]) -> tuple[list[str], int]:
    """A few patterns that match many of the first URLs and none of the others, and how many."""
    remaining = [list(_patterns(url)) for url in fruitless]
    usable = {pattern for patterns in remaining for pattern in patterns}
    for url in needed:
        usable.difference_update(_patterns(url))
    chosen: list[str] = []
    while len(chosen) < _MOST_PATTERNS:
        counts = Counter(
            p for patterns in remaining for p in dict.fromkeys(patterns) if p in usable
        )
        best = max(counts, key=counts.__getitem__, default=None)
        if best is None or counts[best] < _FEWEST_MATCHES:
            break
        chosen.append(best)
        remaining = [patterns for patterns in remaining if best not in patterns]
    return chosen, len(fruitless) - len(remaining)


def _patterns(url: str) -> Iterator[str]:
    """Regular expressions that match a URL. Of equally good ones, the first is advised.

    Any other URL that one of them matches yields it too, so that none need be tried.
    """
    target = urls.split(url)[2]
    for parameter in re.split("[?&;]", target)[1:]:
        name, equals, value = parameter.partition("=")
        if equals and _PLAIN.fullmatch(name):
            yield f"[?&;]{_escape(name)}="
            if _PLAIN.fullmatch(value):
                yield f"[?&;]{_escape(name)}={_escape(value)}([?&;]|$)"
    for segment in re.findall(r"/([^/?]+)(?=[/?]|$)", url):
        if _PLAIN.fullmatch(segment):
            yield rf"\/{_escape(segment)}([/?]|$)"
    for extension in re.findall(r"\.(\w{1,5})(?=\?|$)", url):
        yield rf"\.{extension}(\?|$)"
    for stem in re.findall(r"/([A-Za-z_-]{1,40})\d", url):
        yield rf"\/{stem}\d"


def _escape(plain: str) -> str:
    return plain.replace(".", r"\.")
