"""Text files and lists of URLs, read as editors and spreadsheets save them."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterator
from itertools import dropwhile, takewhile
from pathlib import Path

from crawler.policy.options import values
from webbase import decode_text_file
from webbase.errors import UsageError

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202c\u2060\xad"))
_COMMENT = re.compile(r"(?:^|\s)#.*")
_PADDING = re.compile(r'(?:[\s,;]|"")*+')
_QUOTES = ('""', "''", "“”", "‘’", "<>")
_URL = re.compile(r"\s*\w+://")
_LIKE_AN_ADDRESS = re.compile(r".*://|\s*\S*(?:\w\.\w|:\d)")

_Rows = list[tuple[int, list[str]]]
"""The line number and the cells of each row of a table."""


def read_text(path: str | Path) -> str:
    """A file's text, with `\\n` for every line end. `-` is standard input."""
    place = f"cannot read {_name(path)}"
    if str(path) == "-" and sys.stdin is None:
        raise UsageError(f"{place}: it is closed")
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"{place}: {error.strerror or error}") from None
    except ValueError:
        raise UsageError(f"{place}: it is no file name") from None
    with values.blaming(place):
        return decode_text_file.decode(data)


def read_urls(path: str | Path, parse: Callable[[str], str] = values.home_url) -> list[str]:
    """The URLs of a list or of a table's column, in stored form and in order, each once."""
    text, is_csv = read_text(path).translate(_INVISIBLE), str(path).lower().endswith(".csv")
    rows = _table(text, is_csv)
    cells = _url_column(rows, path) if rows else enumerate(text.split("\n"), start=1)
    found = []
    for number, cell in dropwhile(lambda numbered: _is_heading(numbered[1]), cells):
        try:
            if entry := _entry(cell, may_be_a_row=is_csv and not rows):
                found.append(parse(entry))
        except ValueError as error:
            raise UsageError(f"{_name(path)}, line {number}: {error}") from None
    return list(dict.fromkeys(found))


def _is_heading(cell: str) -> bool:
    """A mistyped first URL must not pass for a heading."""
    return not _LIKE_AN_ADDRESS.match(_COMMENT.sub("", cell))


def _table(text: str, is_csv: bool) -> _Rows | None:
    """The rows, if some delimiter makes columns of them. A URL may hold a comma of its own."""
    for delimiter in "\t;,":
        reader = csv.reader(
            io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            rows = [(reader.line_num, row) for row in reader if not _is_blank(row)]
        except csv.Error:
            continue
        widths = [len(row) for _, row in rows if _has_url(row)]
        if sum(width > 1 for width in widths) <= len(widths) / 2:
            continue
        if len(_header(rows)) >= max(widths):
            return rows
        is_plain_list = delimiter != "\t" and not is_csv and re.search(r"(?m)^\w+://\S*$", text)
        if min(widths) == max(widths) and not is_plain_list:
            return rows
    return None


def _is_blank(row: list[str]) -> bool:
    return not "".join(row).strip() or (row[0].startswith("#") and row[0] != "#")


def _has_url(row: list[str]) -> bool:
    return any(map(_URL.match, row))


def _header(rows: _Rows) -> list[str]:
    """The widest of the rows above the first URL, and of those the last, which follows a title."""
    above = takewhile(lambda row: not _has_url(row), (row for _, row in rows))
    return max(reversed(list(above)), key=len, default=[])


def _url_column(rows: _Rows, path: str | Path) -> Iterator[tuple[int, str]]:
    columns = {n for _, row in rows for n, cell in enumerate(row) if _URL.match(cell)}
    named = {n for n, cell in enumerate(_header(rows)) if cell.strip().lower() == "url"}
    column, *others = columns & named or columns
    if others:
        raise UsageError(f"{_name(path)}: several columns hold URLs; name one URL in a header row")
    return ((number, row[column]) for number, row in rows if len(row) > column)


def _name(path: str | Path) -> str:
    name = str(path)
    if name == "-":
        return "standard input"
    return name if name and name.isprintable() else repr(name)


def _entry(line: str, may_be_a_row: bool) -> str:
    """What a line holds besides comments and a spreadsheet's quotes and empty cells."""
    cell = _trim(line)
    if not _is_quoted(cell):
        cell = _trim(_COMMENT.sub("", cell))
    entry = _COMMENT.sub("", cell[1:-1]).strip() if _is_quoted(cell) else cell
    if entry.startswith('"#') or entry == "sep=":
        return ""
    if "://" not in entry:
        return entry
    if values.SECOND_URL.search(entry, entry.index("://")):
        raise ValueError("expected one URL, found more: put each on a line of its own")
    if re.search('"[,;]|[,;]"' if _is_quoted(cell) or not may_be_a_row else "[,;]", entry):
        raise ValueError(
            "expected one column, as in the other rows: quote a URL that has , or ; in it"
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
