"""Text files and lists of URLs, read as editors and spreadsheets save them."""

import re
import sys
from collections.abc import Callable
from pathlib import Path

from crawler.policy import values
from webbase import typed_text
from webbase.errors import UsageError

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202c\u2060\xad"))
_COMMENT = re.compile(r"(?:^|\s)#.*")
_PADDING = re.compile(r'(?:[\s,;]|"")*+')
_QUOTES = ('""', "''", "“”", "‘’", "<>")
# A URL may hold another after = or /, as those of redirectors and archives do.
_SECOND_URL = re.compile(r"""[\s,;|"'<](?:https?|gopher)://""", re.IGNORECASE)


def read_text(path: str | Path) -> str:
    """A file's text, with `\\n` for every line end. `-` is standard input."""
    try:
        data = _read_stdin() if str(path) == "-" else Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {_name(path)}: {error.strerror or error}") from None
    except ValueError:
        raise UsageError(f"cannot read {_name(path)}: it is no file name") from None
    try:
        return typed_text.decode(data)
    except ValueError as error:
        raise UsageError(f"cannot read {_name(path)}: {error}") from None


def read_urls(path: str | Path, parse: Callable[[str], str] = values.home_url) -> list[str]:
    """The URLs of a list with one a line, in stored form and in order, each once."""
    is_table = str(path).lower().endswith(".csv")
    found = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        try:
            if entry := _entry(line, is_table):
                found.append(parse(entry))
        except ValueError as error:
            raise UsageError(f"{_name(path)}, line {number}: {error}") from None
    return list(dict.fromkeys(found))


def _read_stdin() -> bytes:
    if sys.stdin is None:
        raise OSError("it is closed")
    return sys.stdin.buffer.read()


def _name(path: str | Path) -> str:
    name = str(path)
    if name == "-":
        return "standard input"
    return name if name and name.isprintable() else repr(name)


def _entry(line: str, is_table: bool) -> str:
    """What a line holds besides comments and a spreadsheet's quotes and empty cells."""
    cell = _trim(line.translate(_INVISIBLE))
    if not _is_quoted(cell):
        cell = _trim(_COMMENT.sub("", cell))
    entry = _COMMENT.sub("", cell[1:-1]).strip() if _is_quoted(cell) else cell
    if entry.startswith('"#') or entry == "sep=":
        return ""
    if "://" not in entry:
        return entry
    if _SECOND_URL.search(entry, entry.index("://")):
        raise ValueError("expected one URL, found more: put each on a line of its own")
    if re.search('"[,;]|[,;]"' if _is_quoted(cell) or not is_table else "[,;]", entry):
        raise ValueError(
            "expected one column, found more: keep only the URLs, and quote any with , or ; in it"
        )
    if re.search(r"\s", entry):
        raise ValueError(
            "expected only a URL: start a comment with #, and write a space in a URL as %20"
        )
    return entry


def _is_quoted(cell: str) -> bool:
    return len(cell) > 1 and cell[0] + cell[-1] in _QUOTES


def _trim(line: str) -> str:
    backwards = _PADDING.sub("", line[::-1], count=1)
    return _PADDING.sub("", backwards[::-1], count=1)
