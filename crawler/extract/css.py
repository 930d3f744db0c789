"""The URLs in a style sheet."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_ESCAPED = r"\\(?:[0-9a-f]{1,6}\s?|\r\n|.)"
_STRING = (
    rf"""(?:"(?P<double>(?:[^"\\\n]|{_ESCAPED})*+)"?|'(?P<single>(?:[^'\\\n]|{_ESCAPED})*+)'?)"""
)
_TOKEN = re.compile(
    r"/\*.*?(?:\*/|\Z)"
    r"|@namespace[^;]*+"
    r"|\\."
    rf"""|(?<![\w-])url\(\s*+(?!["'])(?P<bare>(?:[^\s)\\]|{_ESCAPED})*+)"""
    rf"|(?P<opening>(?<![\w-])url\(\s*+|@import\s*+)?{_STRING}",
    re.I | re.S,
)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\r\n|\n|(.))", re.S)


class Reference(NamedTuple):
    """A URL in a style sheet, and where it stands."""

    start: int
    end: int
    """`css[start:end]` is the URL as written, inside any quotes."""
    value: str
    """The URL with its CSS escapes undone."""


def references(css: str) -> Iterator[Reference]:
    """Each URL of a `url()` or an `@import`, in order. Comments and other strings have none."""
    lower = css.lower()
    if "url(" not in lower and "@import" not in lower:
        return
    for token in _TOKEN.finditer(css):
        group = token.lastgroup
        if group and token[group] and (group == "bare" or token["opening"]):
            yield Reference(*token.span(group), _ESCAPE.sub(_unescape, token[group]))


def _unescape(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\ufffd"
