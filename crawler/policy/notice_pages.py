"""Telling a notice from content: a bot check, a queue or a maintenance page sent as 200."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self
from urllib.parse import unquote

from crawler.policy.visit_results import Body, Result
from webbase import page_content, urls
from webbase.page_content import Content
from webbase.records import Page

FEWEST_PAGES = 3
MOST_CHARACTERS = 12_000
"""A longer text is never a notice, even with a site's menus around it."""
_ALIKE = 0.85
_NEIGHBOURS = 16
_WORD = re.compile(r"[^\W_]+")
_REFERENCE = re.compile(r"(?=\w*\d)(?:[0-9a-f]+|\w{12,})")
_DIGITS = re.compile(r"\d+")


def without_numbers(text: str) -> tuple[str, ...]:
    """A text's words, with one `#` for each reference number, time or address."""
    words: list[str] = []
    for word in _WORD.findall(text.lower()):
        if not word.isalpha():
            word = "#" if _REFERENCE.fullmatch(word) else _DIGITS.sub("#", word)
        if word != "#" or words[-1:] != ["#"]:
            words.append(word)
    return tuple(words)


@dataclass(frozen=True)
class Gist:
    """What a page says, without what a notice says anew for each request."""

    title: tuple[str, ...]
    text: tuple[str, ...]

    @classmethod
    def of(cls, url: str, title: str, text: str) -> Self:
        path = urls.split(url)[2]
        for quoted in (url, unquote(url), path, unquote(path)):
            if quoted != "/":
                title, text = title.replace(quoted, ""), text.replace(quoted, "")
        return cls(without_numbers(title), without_numbers(text[: 2 * MOST_CHARACTERS]))

    @classmethod
    def parse(cls, stored: str) -> Self:
        title, _, text = stored.partition("\n")
        return cls(tuple(title.split()), tuple(text.split()))

    def __str__(self) -> str:
        return f"{' '.join(self.title)}\n{' '.join(self.text)}"

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        return frozenset(self.text)

    def text_without_title(self) -> list[str]:
        title = set(self.title)
        return [word for word in self.text if word not in title]

    def is_like(self, other: "Gist") -> bool:
        """Whether the two texts are nearly the same.

        The words of the titles do not count, since a notice may stand under a page's own title.
        """
        titles = {*self.title, *other.title}
        ours, theirs = self._vocabulary - titles, other._vocabulary - titles
        # Most pairs have little in common, which sets show sooner.
        if 4 * len(ours & theirs) < len(ours) + len(theirs):
            return False
        from rapidfuzz.distance import Indel  # Workers import this module, and never need it.

        one, two = ([word for word in each.text if word not in titles] for each in (self, other))
        return Indel.normalized_similarity(one, two, score_cutoff=_ALIKE) > 0

    def first_like(self, others: Iterable["Gist"]) -> "Gist | None":
        return next(filter(self.is_like, others), None)


class Rewrite(NamedTuple):
    """A page that now says something else altogether."""

    url_id: int
    before: Gist | None
    """None if the page had no text. It can then join a notice, but not make one."""
    after: Gist


def rewrite_of(page: Page, old: Content, result: Result) -> Rewrite | None:
    """What a page has turned into, if that could be a notice."""
    if not isinstance(result, Body) or result.reading is None or result.reading.refresh_to:
        return None
    is_text = result.content_type.startswith("text/") or result.content_type.endswith("html+xml")
    if not is_text or len(result.reading.content.packed) > MOST_CHARACTERS:
        return None
    new = page_content.unpack(result.reading.content)
    if len(new.text) > MOST_CHARACTERS:
        return None
    before = Gist.of(page.url, old.title, old.text) if old.text else None
    after = Gist.of(page.url, new.title, new.text)
    is_rewritten = not after.is_like(before) if before else bool(new.text)
    return Rewrite(page.url_id, before, after) if is_rewritten else None


def find(
    rewrites: Iterable[Rewrite], held: Sequence[Gist], accepted: Sequence[Gist]
) -> dict[int, Gist]:
    """The notice that each page of a site has turned into, for those that have."""
    groups: dict[Gist, list[Rewrite]] = {gist: [] for gist in held}
    # Comparing all with all would cost the square of a rebuilt site's pages. Sorting brings like
    # texts together, so each is compared only with the groups that were last added to.
    recent: deque[Gist] = deque(maxlen=_NEIGHBOURS)
    for rewrite in sorted(rewrites, key=lambda each: each.after.text_without_title()):
        if rewrite.after.first_like(accepted):
            continue
        gist = rewrite.after.first_like(chain(held, recent)) or rewrite.after
        groups.setdefault(gist, []).append(rewrite)
        if gist in recent:
            recent.remove(gist)
        recent.appendleft(gist)
    return {
        rewrite.url_id: gist
        for gist, group in groups.items()
        if gist in held or _is_notice(group)
        for rewrite in group
    }


def _is_notice(group: list[Rewrite]) -> bool:
    earlier = [rewrite.before for rewrite in group if rewrite.before]
    return len(earlier) >= FEWEST_PAGES and not all(map(earlier[0].is_like, earlier))
