"""Telling a notice from content: a bot check, a queue or a maintenance page sent as 200."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self
from urllib.parse import unquote

from rapidfuzz.distance import Indel

from webbase import urls

FEWEST_PAGES = 3
MOST_CHARACTERS = 12_000
"""A longer text is never a notice, even with a site's menus around it."""
_ALIKE = 0.85
_WORD = re.compile(r"\w+")
_REFERENCE = re.compile(r"(?=\w*\d)(?:[0-9a-f]+|\w{12,})")
_DIGITS = re.compile(r"\d+")


def without_numbers(text: str) -> tuple[str, ...]:
    """Its words, with one `#` for each reference number, time or address."""
    words: list[str] = []
    for word in _WORD.findall(text.lower()):
        word = "#" if _REFERENCE.fullmatch(word) else _DIGITS.sub("#", word)
        if word != "#" or words[-1:] != ["#"]:
            words.append(word)
    return tuple(words)


class Gist(NamedTuple):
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

    def is_like(self, other: "Gist") -> bool:
        return _alike(self.title, other.title) and _alike(self.text, other.text)

    def first_like(self, others: Iterable["Gist"]) -> "Gist | None":
        return next(filter(self.is_like, others), None)


def _alike(one: Sequence[str], other: Sequence[str]) -> bool:
    return Indel.normalized_similarity(one, other, score_cutoff=_ALIKE) > 0


class Rewrite(NamedTuple):
    """A page that now says something else altogether."""

    url_id: int
    before: Gist
    after: Gist


def find(
    rewrites: Iterable[Rewrite], held: Sequence[Gist], accepted: Sequence[Gist]
) -> dict[int, Gist]:
    """The notice that each page of a site has turned into, for those that have."""
    groups: dict[Gist, list[Rewrite]] = {gist: [] for gist in held}
    for rewrite in rewrites:
        if not rewrite.after.first_like(accepted):
            groups.setdefault(rewrite.after.first_like(groups) or rewrite.after, []).append(rewrite)
    return {
        rewrite.url_id: gist
        for gist, group in groups.items()
        if gist in held or _is_notice(group)
        for rewrite in group
    }


def _is_notice(group: list[Rewrite]) -> bool:
    were_alike = all(rewrite.before.is_like(group[0].before) for rewrite in group)
    return len(group) >= FEWEST_PAGES and not were_alike
