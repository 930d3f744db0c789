"""Words that a text has without showing them: the parts of `camelCase`, and `10000` in 10,000."""

import re
from collections.abc import Iterator

from indexer_hooks.text import analysis

_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_AFTER_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))[^\W_]*")
"""The same places, with the rest of the name. Starting at a capital makes the search quick."""
_NAME = re.compile(r"[^\W_]+")
# Thousands, also as India groups them, or a telephone number. Neither takes in `3.11` or `12.50`.
_GROUPED = re.compile(
    r"\d(?<!\w\d)(?:\d{0,2}(?:[,.'’٬ \xa0\u2009\u202f]\d{2,3})*[,.'’٬ \xa0\u2009\u202f]\d{3}"
    r"|\d{1,6}(?:[-/.() \xa0\u202f]{1,3}\d{2,8}){2,5}"
    r"|\d{1,6}[-/() \xa0\u202f]{1,3}\d{3,8})(?!\d)"
)


def humps(name: str) -> list[str]:
    """`get`, `HTTP` and `Header` for `getHTTPHeader`."""
    return _HUMP.split(name)


def grouped_numbers(text: str) -> Iterator[tuple[str, int, int]]:
    """The digits of each number that is written in groups, with its start and end."""
    for match in _GROUPED.finditer(text):
        yield "".join(analysis.words(match[0])), *match.span()


def of(text: str) -> list[str]:
    """A text's hidden words. A name or number counts once, to weigh less than a shown word."""
    chunks = {_from_space(text, *found.span()) for found in _AFTER_HUMP.finditer(text)}
    names = map(humps, sorted(set(_NAME.findall(" ".join(chunks)))))
    parts = " ".join(part for name in names if len(name) > 1 for part in name)
    return analysis.words(parts) + sorted({digits for digits, _, _ in grouped_numbers(text)})


def _from_space(text: str, start: int, end: int) -> str:
    """The stretch, with what stands between it and the space before."""
    return text[max(0, start - analysis.MAX_WORD) : end].rpartition(" ")[2]
