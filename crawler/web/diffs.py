"""What changed between two texts of a page, by line and by word, at a bounded cost."""

import re
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from crawler.web.finding import Pieces
from webbase import dashboard, texts
from webbase.tx import Tx

_TOKEN = re.compile(r"\w+|\s+|.")
_MOST_TOKENS = 1000


class Effort(NamedTuple):
    """Comparing takes time with the square of the length, so only so much is compared."""

    packed_bytes: int
    lines_compared: int
    lines_shown: int
    context: int
    steady_characters: int


PREVIEW = Effort(200_000, 500, 4, 0, 40)
FULL = Effort(8_000_000, 4000, 600, 2, 500)


class Line(NamedTuple):
    kind: Literal["same", "old", "new", "gap"]
    pieces: Pieces


@dataclass(frozen=True)
class Diff:
    old_at: datetime
    new_at: datetime
    lines: list[Line]
    is_cut: bool


def last_change(tx: Tx, url_id: int, at: datetime | None, effort: Effort) -> Diff | None:
    """None unless two texts are known."""
    found = dashboard.last_two_texts(tx, url_id, at, effort.packed_bytes)
    if len(found) < 2:
        return None
    new, old = found
    if new.packed is None or old.packed is None:
        return Diff(old.at, new.at, [], is_cut=True)
    before, after = ([each.title, *texts.content(each).splitlines()] for each in (old, new))
    return Diff(old.at, new.at, *_compare(before, after, effort))


def _common(old: list[str] | str, new: list[str] | str) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(old), len(new)))


def _compare(old: list[str], new: list[str], effort: Effort) -> tuple[list[Line], bool]:
    head = max(0, _common(old, new) - effort.context)
    old, new = old[head:], new[head:]
    tail = max(0, _common(old[::-1], new[::-1]) - effort.context)
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    is_cut = max(len(old), len(new)) > effort.lines_compared
    old, new = old[: effort.lines_compared], new[: effort.lines_compared]
    groups = list(SequenceMatcher(None, old, new).get_grouped_opcodes(effort.context))
    # A last difference that reaches the cut may only be an effect of it.
    if is_cut and len(groups) > 1 and groups[-1][-1][0] != "equal":
        groups.pop()
    lines: list[Line] = []
    for group in groups:
        if lines and effort.context:
            lines.append(Line("gap", []))
        for tag, i, j, k, m in group:
            room = effort.lines_shown + 1
            gone, come = old[i:j][:room], new[k:m][:room]
            if tag == "equal":
                lines += [Line("same", [(_short(line, 300), False)]) for line in gone]
            else:
                lines += _replaced(gone, come, effort)
            if len(lines) > effort.lines_shown:
                return lines[: effort.lines_shown], True
    return lines, is_cut


def _replaced(gone: list[str], come: list[str], effort: Effort) -> list[Line]:
    lines = []
    for old, new in zip(gone, come, strict=False):
        before, after = _by_word(old, new, effort.steady_characters)
        lines += [Line("old", before), Line("new", after)]
    most = 4 * effort.steady_characters
    lines += [Line("old", [(_short(line, most), False)]) for line in gone[len(come) :]]
    return lines + [Line("new", [(_short(line, most), False)]) for line in come[len(gone) :]]


def _by_word(old: str, new: str, steady: int) -> tuple[Pieces, Pieces]:
    a, b = (_TOKEN.findall(line) for line in _around_difference(old, new, steady))
    plain = [("".join(a), False)], [("".join(b), False)]
    if max(len(a), len(b)) > _MOST_TOKENS:
        return plain
    matcher = SequenceMatcher(str.isspace, a, b)
    if matcher.ratio() < 0.5:
        return plain
    steps = matcher.get_opcodes()
    return (
        [("".join(a[i:j]), tag != "equal") for tag, i, j, _, _ in steps if j > i],
        [("".join(b[k:m]), tag != "equal") for tag, _, _, k, m in steps if m > k],
    )


def _around_difference(old: str, new: str, steady: int) -> list[str]:
    """Both lines, with about `steady` characters of what they share at each end."""
    same = _common(old, new)
    head = max(0, same - steady)
    head = old.rfind(" ", max(0, head - 20), head) + 1 or head
    tail = max(0, _common(old[same:][::-1], new[same:][::-1]) - steady)
    if tail:
        space = old.find(" ", len(old) - tail)
        tail = len(old) - space if space >= 0 else tail
    return [
        _short("… " * bool(head) + line[head : len(line) - tail] + " …" * bool(tail), 8 * steady)
        for line in (old, new)
    ]


def _short(line: str, most: int) -> str:
    return line if len(line) <= most else f"{line[:most]} …"
