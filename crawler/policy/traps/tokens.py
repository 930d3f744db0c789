"""Parameters that only carry a token, so that one page has ever new URLs."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote

_TOKEN = re.compile(r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{6,}|\d{12,}|[a-z]{20,}", re.IGNORECASE)
_PARAMETER = re.compile(r"[?&;]([\w.-]{1,64})=([^?&;#]*)")
_LONG_NAME = re.compile(r"[\w-]{8,}", re.ASCII)
_IS_HEX = re.compile(r"[\da-f]+", re.IGNORECASE).fullmatch
_LETTER_BESIDE_DIGIT = re.compile(r"\d(?=[a-z])|[a-z](?=\d)", re.IGNORECASE)
_MANY_VALUES = 5


class TokenUrl(NamedTuple):
    """A URL with a token, and what is known of its page."""

    url_id: int
    parent_id: int | None
    text_hash: bytes | None
    """None unless it has loaded with some text."""
    visited_at: datetime | None
    is_linked: bool


def is_token(value: str) -> bool:
    """Whether a value looks random, as a number that people count with or a word does not."""
    return any(map(_TOKEN.fullmatch, re.split(r"[\W_]+", unquote(value))))


def without_random_names(path: str) -> str:
    """The path with `*` for each name that looks random.

    The test is stricter than `is_token`, since "page12" in a path names a page.
    """

    def gap(name: re.Match[str]) -> str:
        is_random = _IS_HEX(name[0]) or len(_LETTER_BESIDE_DIGIT.findall(name[0])) >= 3
        return "*" if is_random else name[0]

    return _LONG_NAME.sub(gap, path)


def names_in(url: str) -> set[str]:
    """The parameters of a URL whose values look like tokens."""
    return {name for name, value in _PARAMETER.findall(url) if is_token(value)}


def only_carries_a_token(groups: Iterable[Collection[TokenUrl]]) -> bool:
    """Whether a parameter chooses no page. The URLs of a group differ in nothing but its value.

    Equal texts in one group do not show that, since several ids may all lead to "access denied".
    It takes two such groups, or a page that hands out a new value for the same text.
    """
    repeated, is_renewed = set(), False
    for group in groups:
        loaded = {copy.url_id: copy for copy in group if copy.text_hash}
        texts = {copy.text_hash for copy in loaded.values()}
        # Between two runs the page may have been edited.
        answers = {(copy.visited_at, copy.text_hash) for copy in loaded.values()}
        is_untried = len(group) > _MANY_VALUES and sum(bool(c.visited_at) for c in group) < 2
        if is_untried or len(answers) > len({visited_at for visited_at, _ in answers}):
            return False
        if len(loaded) > 1 and len(texts) == 1:
            repeated |= texts
            is_renewed |= any(c.parent_id in loaded or not c.is_linked for c in loaded.values())
    return is_renewed or len(repeated) > 1
