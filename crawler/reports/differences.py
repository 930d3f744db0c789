"""What changed between two texts, by line and by word, for the dashboard, the feed and messages.

`compare` finds a difference, `group` tells the same edit on many pages once, and
`Difference.brief` shortens one for a list. Whatever leaves out an edit sets `is_cut`. `unified`
writes the same alignment as a patch, and leaves out nothing.
"""

import bisect
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, groupby
from typing import Generic, Literal, NamedTuple, TypeVar

from rapidfuzz.distance import Indel, Postfix, Prefix

from webbase import merge_ranges, urls
from webbase.db.transaction import Tx
from webbase.pages import texts
from webbase.reports import dashboard

P = TypeVar("P", bound=Hashable)

MOST_ALIGNED = 20_000
"""Lines of a text, or words of a line, that are aligned at once. The cost grows as its square."""
MOST_LINES = 2000
MOST_CHARACTERS = 500_000
MOST_PACKED_BYTES = 8_000_000
_REACH = 30
"""How many lines away a line's new form is looked for."""

# Thai, Lao, Myanmar, Khmer, hiragana and Han have no spaces, so each character is a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u309f\u3400-\u9fff"
_KATAKANA = "\u30a1-\u30ff"
_PUNCTUATION = r"!-/:-@\[-`{-~¡«»¿،؟।\u2010-\u205e\u3001-\u303f！（），：；？"
_TOKEN = re.compile(
    rf"\d+(?:[.,:]\d+)+|[{_KATAKANA}]+|[^\s{_PUNCTUATION}{_UNSPACED}{_KATAKANA}]+|\s+|."
)
_LAST_WORD, _FIRST_WORD = re.compile(r"\S*\s*\S*$"), re.compile(r"\S*\s*\S*")


class Piece(NamedTuple):
    """A part of a line. An empty mark is the place of words that only the other form has."""

    text: str
    is_marked: bool


class DiffLine(NamedTuple):
    """A line of a difference. An edited one has marks, and its old form stands before its new.

    A `gap` stands for unchanged lines. It and `same` occur only where context was asked for.
    """

    kind: Literal["same", "old", "new", "gap"]
    pieces: tuple[Piece, ...] = ()
    edit: Hashable = None
    """Equal wherever the same edit was made. The two forms of a line share it."""

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


@dataclass(frozen=True)
class Difference:
    """The lines in which two texts differ."""

    lines: tuple[DiffLine, ...]
    is_cut: bool = False
    """There are, or may be, more edits than the lines show."""

    def brief(self, lines: int = 6, margin: int = 40, width: int = 400) -> "Difference":
        """The first lines, with `margin` characters around each edit and `width` in all."""
        kept = list(self.lines[:lines])
        if 1 < lines < len(self.lines) and _is_pair(kept[-1], self.lines[lines]):
            kept.pop()
        is_cut, shown = self.is_cut or len(kept) < len(self.lines), []
        for line in kept:
            line = _around_marks(line, margin)
            is_cut = is_cut or len(line.text) > width
            shown.append(_start_of(line, width))
        return Difference(tuple(shown), is_cut)


@dataclass(frozen=True)
class PageChange:
    """The difference between two versions of a page, whose first line is the title."""

    old_at: datetime
    new_at: datetime
    difference: Difference


@dataclass(frozen=True)
class EditGroup(Generic[P]):
    """Edits that were made on exactly these pages, as they read on the first."""

    pages: list[P]
    difference: Difference


def last_change(
    tx: Tx,
    url_id: int,
    at: datetime | None = None,
    context: int = 0,
    most_bytes: int = MOST_PACKED_BYTES,
) -> PageChange | None:
    """A page's last change, or the last by the time `at`. None unless two texts are known."""
    found = dashboard.last_two_texts(tx, url_id, at, most_bytes)
    if len(found) < 2:
        return None
    new, old = found
    if new.packed is None or old.packed is None:
        return PageChange(old.at, new.at, Difference((), is_cut=True))
    before, after = (f"{each.title}\n{texts.content(each)}" for each in (old, new))
    return PageChange(old.at, new.at, compare(before, after, context))


def compare(old: str, new: str, context: int = 0) -> Difference:
    """The changed lines, each whole, with `context` unchanged lines around them."""
    before, after = ([line for line in text.splitlines() if line.strip()] for text in (old, new))
    stretches, is_cut = _align(before, after)
    if is_cut and len(stretches) > 3:
        # The last stretch that differs was not compared to its end, so it may not differ at all.
        stretches = stretches[:-2]
    lines: list[DiffLine] = []
    room = MOST_CHARACTERS
    for line in _lines(stretches, context):
        if len(lines) == MOST_LINES or room <= 0:
            return Difference(tuple(lines), is_cut=True)
        # A line that is too long by itself still shows its edits.
        if len(line.text) > MOST_CHARACTERS / 2:
            line, is_cut = _start_of(_around_marks(line, 500), MOST_CHARACTERS // 4), True
        lines.append(line)
        room -= len(line.text)
    return Difference(tuple(lines), is_cut)


def unified(old: Sequence[str], new: Sequence[str], context: int = 3) -> Iterator[str]:
    """The hunks of a unified diff."""
    lines: list[str] = []
    for each in _align(old, new, most=None)[0]:
        for sign, side in [(" ", each.old)] if each.is_same else [("-", each.old), ("+", each.new)]:
            lines += (sign + text for text in side)
    old_counts = list(accumulate((line[0] != "+" for line in lines), initial=0))
    new_counts = list(accumulate((line[0] != "-" for line in lines), initial=0))
    edits = (index for index, line in enumerate(lines) if line[0] != " ")
    shown = ((max(at - context, 0), min(at + context + 1, len(lines))) for at in edits)
    for start, end in merge_ranges.merged(shown):
        yield f"@@ -{_range(old_counts, start, end)} +{_range(new_counts, start, end)} @@"
        yield from lines[start:end]


def _range(counts: list[int], start: int, end: int) -> str:
    """A hunk's first line and length on one side. An empty one names the line before it."""
    length = counts[end] - counts[start]
    first = counts[start] + 1 if length else counts[start]
    return str(first) if length == 1 else f"{first},{length}"


def group(differences: Mapping[P, Difference], url_of: Callable[[P], str]) -> list[EditGroup[P]]:
    """Each edit once, with the pages that have it.

    A page with an edit of its own and one that it shares is in two groups. Every page is in one.
    Sites share a group only as a whole, so a line that two happen to have splits no entry.
    """
    by_site: dict[str, dict[P, Difference]] = {}
    for page, difference in differences.items():
        by_site.setdefault(urls.server(url_of(page)), {})[page] = difference
    groups: list[EditGroup[P]] = []
    by_edits: dict[frozenset[Hashable], EditGroup[P]] = {}
    for own in by_site.values():
        for found in _group_on_site(own):
            edits = frozenset(line.edit for line in found.difference.lines)
            can_be_shared = edits and not found.difference.is_cut
            first = by_edits.setdefault(edits, found) if can_be_shared else found
            if first is found:
                groups.append(found)
            else:
                first.pages.extend(found.pages)
    return groups


def _group_on_site(differences: Mapping[P, Difference]) -> list[EditGroup[P]]:
    pages_by_edit: dict[Hashable, list[P]] = {}
    for page, difference in differences.items():
        for edit in {line.edit for line in difference.lines}:
            pages_by_edit.setdefault(edit, []).append(page)
    groups = []
    for page, difference in differences.items():
        lines_by_pages: dict[tuple[P, ...], list[DiffLine]] = {}
        for line in difference.lines:
            if line.edit is not None and pages_by_edit[line.edit][0] == page:
                lines_by_pages.setdefault(tuple(pages_by_edit[line.edit]), []).append(line)
        # What was cut may be this page's alone.
        if difference.is_cut or not difference.lines:
            lines_by_pages.setdefault((page,), [])
        for pages in sorted(lines_by_pages, key=len):
            is_cut = difference.is_cut and len(pages) == 1
            groups.append(EditGroup(list(pages), Difference(tuple(lines_by_pages[pages]), is_cut)))
    return groups


class _Stretch(NamedTuple):
    is_same: bool
    old: Sequence[str]
    new: Sequence[str]


def _align(
    old: Sequence[str], new: Sequence[str], most: int | None = MOST_ALIGNED
) -> tuple[list[_Stretch], bool]:
    """Stretches that are the same and that differ, in turn, and whether `most` was met.

    What lies over `most` items past the first difference joins the last stretch that differs.
    """
    numbers: dict[str, int] = {}
    a, b = ([numbers.setdefault(each, len(numbers)) for each in side] for side in (old, new))
    head = Prefix.similarity(a, b)
    tail = Postfix.similarity(a[head:], b[head:])
    a, b = a[head : len(a) - tail], b[head : len(b) - tail]
    matches = [(head + i, head + j, size) for i, j, size in _matches(a[:most], b[:most])]
    stretches = [_Stretch(True, old[:head], new[:head])]
    i = j = head
    for k, m, size in [*matches, (len(old) - tail, len(new) - tail, tail)]:
        if k > i or m > j:
            stretches.append(_Stretch(False, old[i:k], new[j:m]))
        i, j = k + size, m + size
        stretches.append(_Stretch(True, old[k:i], new[m:j]))
    return stretches, most is not None and max(len(a), len(b)) > most


def _matches(a: list[int], b: list[int]) -> list[tuple[int, int, int]]:
    """Where each common run starts on either side, and its length. The time is linear."""
    # What only one side has cannot match. Without it, no insertion is too long to see past.
    common = set(a) & set(b)
    left, right = ([at for at, each in enumerate(side) if each in common] for side in (a, b))
    runs: list[tuple[int, int, int]] = []
    while left and right:
        window = [a[at] for at in left[:MOST_ALIGNED]], [b[at] for at in right[:MOST_ALIGNED]]
        blocks = Indel.editops(*window).as_matching_blocks()
        pairs = [(block.a + n, block.b + n) for block in blocks for n in range(block.size)]
        done = MOST_ALIGNED, MOST_ALIGNED
        if max(len(left), len(right)) > MOST_ALIGNED:
            # Near its end a window may miss a better match, so its second half is aligned again.
            pairs = [pair for pair in pairs if min(pair) < MOST_ALIGNED // 2]
            if pairs and max(pairs[-1]) >= MOST_ALIGNED // 4:
                done = pairs[-1][0] + 1, pairs[-1][1] + 1
        for i, j in ((left[k], right[m]) for k, m in pairs):
            size = runs[-1][2] if runs else 0
            if runs and runs[-1] == (i - size, j - size, size):
                runs[-1] = i - size, j - size, size + 1
            else:
                runs.append((i, j, 1))
        left, right = left[done[0] :], right[done[1] :]
    return runs


def _lines(stretches: list[_Stretch], context: int) -> Iterator[DiffLine]:
    if all(each.is_same for each in stretches):
        return
    for index, stretch in enumerate(stretches):
        if not stretch.is_same:
            # One more than is ever shown, so that a cut is noticed.
            yield from _replaced(stretch.old[: MOST_LINES + 1], stretch.new[: MOST_LINES + 1])
        elif context:
            same = [_whole("same", text) for text in stretch.old]
            if index == 0:
                yield from same[-context:]
            elif index == len(stretches) - 1:
                yield from same[:context]
            elif len(same) > 2 * context:
                yield from (*same[:context], DiffLine("gap"), *same[-context:])
            else:
                yield from same


def _whole(kind: Literal["same", "old", "new"], text: str) -> DiffLine:
    return DiffLine(kind, (Piece(text, False),), None if kind == "same" else (kind, text))


def _replaced(gone: Sequence[str], come: Sequence[str]) -> Iterator[DiffLine]:
    i = j = 0
    for k, m in _pairs(gone, come):
        if edited := _edited(gone[k], come[m]):
            yield from (_whole("old", text) for text in gone[i:k])
            yield from (_whole("new", text) for text in come[j:m])
            yield from edited
            i, j = k + 1, m + 1
    yield from (_whole("old", text) for text in gone[i:])
    yield from (_whole("new", text) for text in come[j:])


def _pairs(gone: Sequence[str], come: Sequence[str]) -> list[tuple[int, int]]:
    """Which old line became which new one: the most alike first, and no two pairs crossing."""
    if not gone or not come:
        return []
    old, new = ([set(_TOKEN.findall(text[:2000])) - {" "} for text in s] for s in (gone, come))
    candidates = []
    for i, words in enumerate(old):
        # Lines may have been inserted before it, or after.
        places = (i, i + len(new) - len(old))
        for j in {j for at in places for j in range(at - _REACH, at + _REACH + 1)}:
            if 0 <= j < len(new) and (shared := len(words & new[j])):
                candidates.append((-shared / (len(words) + len(new[j])), abs(i - j), i, j))
    pairs = [(-1, -1), (len(old), len(new))]
    for _, _, i, j in sorted(candidates):
        place = bisect.bisect(pairs, (i, j))
        (i_before, j_before), (i_after, j_after) = pairs[place - 1], pairs[place]
        if i_before < i < i_after and j_before < j < j_after:
            pairs.insert(place, (i, j))
    return pairs[1:-1]


def _edited(old: str, new: str) -> tuple[DiffLine, DiffLine] | None:
    """Both forms with their changed words marked, or None if they have little in common."""
    stretches, _ = _align(_TOKEN.findall(old), _TOKEN.findall(new))
    inner = range(1, len(stretches) - 1)
    # A space or an "of" that two different phrases happen to share would shred the marks.
    stretches = [
        each._replace(is_same=False) if index in inner and _is_slight(each.old) else each
        for index, each in enumerate(stretches)
    ]
    before, after, edit = [], [], []
    for is_same, run in groupby(stretches, key=lambda each: each.is_same):
        parts = list(run)
        gone = "".join(token for each in parts for token in each.old)
        come = "".join(token for each in parts for token in each.new)
        before.append(Piece(gone, not is_same))
        after.append(Piece(come, not is_same))
    if 3 * sum(len(p.text) for p in before if not p.is_marked) < min(len(old), len(new)):
        return None
    # The first and last pieces are unchanged, if empty, so each edit has two neighbours.
    for index in range(1, len(before), 2):
        left = _LAST_WORD.findall(before[index - 1].text[-12:])[0]
        right = _FIRST_WORD.findall(before[index + 1].text[:12])[0]
        edit.append((left, before[index].text, after[index].text, right))
    return DiffLine("old", tuple(before), tuple(edit)), DiffLine("new", tuple(after), tuple(edit))


def _is_slight(tokens: Sequence[str]) -> bool:
    words = [token for token in tokens if token.isalnum()]
    return len(words) <= 1 and len("".join(words)) <= 3


def _is_pair(old: DiffLine, new: DiffLine) -> bool:
    return (old.kind, new.kind) == ("old", "new") and old.edit == new.edit


def _around_marks(line: DiffLine, margin: int) -> DiffLine:
    """An edited line, with an ellipsis for what is far from every edit."""
    if not any(piece.is_marked for piece in line.pieces):
        return line
    pieces = list(line.pieces)
    for index, (text, is_marked) in enumerate(line.pieces):
        if not is_marked:
            start = _head(text, margin) if index > 0 else ""
            end = _head(text[::-1], margin)[::-1] if index < len(pieces) - 1 else ""
            short = " ".join(filter(None, (start, "…", end)))
            if len(short) < len(text):
                pieces[index] = Piece(short, False)
    return line._replace(pieces=tuple(pieces))


def _head(text: str, length: int) -> str:
    """At most so much of a text, ending with a whole word where there are spaces."""
    space = text.rfind(" ", length // 2, length + 1)
    return text[: length if space < 0 or len(text) <= length else space]


def _start_of(line: DiffLine, width: int) -> DiffLine:
    pieces = []
    for piece in line.pieces:
        if len(piece.text) > width:
            pieces += [piece._replace(text=_head(piece.text, width)), Piece(" …", False)]
            break
        pieces.append(piece)
        width -= len(piece.text)
    return line._replace(pieces=tuple(pieces))
