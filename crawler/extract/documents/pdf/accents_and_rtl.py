"""A page's characters as they are read, which is not always as they were drawn."""

import ctypes
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import pypdfium2
import regex
from pypdfium2 import raw

_COMBINING = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{''.join(_COMBINING)}]")
_RTL = r"[\p{bc=R}\p{bc=AL}]"
_RTL_LETTER = regex.compile(_RTL)
_LTR_LETTER = regex.compile(r"\p{bc=L}")
_RUN = regex.compile(
    rf"(?P<rtl>\p{{M}}*{_RTL}(?:{_RTL}|[\p{{M}}\u200c])*)"
    r"|(?P<number>\d+(?:[.,:/-]\d+)*)(?!\w*\p{bc=L})"
    rf"|(?P<ltr>[\p{{bc=L}}\d](?:(?:(?!{_RTL})\S)*[\p{{bc=L}}\p{{M}}\d])?)"
    r"|\S"
)
_BACKWARD_LIGATURE = re.compile("[اأإآ]ل|هللا?")


class _Glyphs:
    """The characters of a page, and where each stands."""

    def __init__(self, page: pypdfium2.PdfTextPage) -> None:
        self._page = page
        codes = (raw.FPDFText_GetUnicode(page, at) for at in range(page.count_chars()))
        self.characters = [chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes]

    def span(self, at: int) -> tuple[float, float]:
        """A character's two ends, measured along its line, which need not be level."""
        left, bottom, right, top = self._page.get_charbox(at, loose=True)
        turn = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._page, at, ctypes.byref(turn))
        unit = abs(complex(turn.a, turn.b)) or 1
        ends = [(x * turn.a + y * turn.b) / unit for x, y in ((left, bottom), (right, top))]
        return min(ends), max(ends)

    def middle(self, at: int) -> float:
        return sum(self.span(at)) / 2


class _Run(NamedTuple):
    """Characters of one direction that stand together."""

    place: float
    kind: str | None
    text: str
    word: int


def text_of(page: pypdfium2.PdfTextPage) -> str:
    text: str = page.get_text_range()
    if not (_ACCENT.search(text) or _RTL_LETTER.search(text)):
        return text
    glyphs = _Glyphs(page)
    drawn = "".join(glyphs.characters)
    for accent in _ACCENT.finditer(drawn):
        _join_accent(glyphs, accent.start())
    return "\n".join(
        _in_order(glyphs, line)
        if _RTL_LETTER.search(line[0])
        else "".join(glyphs.characters[line.start() : line.end()])
        for line in re.finditer(r"[^\r\n]+", drawn)
    )


def _join_accent(glyphs: _Glyphs, at: int) -> None:
    """TeX draws an accent and its letter one after the other, in the same place."""
    characters, middle = glyphs.characters, glyphs.middle(at)
    for step in (1, -1):
        # PDFium may take the step from one to the other for a space or a new line.
        near = (n for n in range(at + step, at + 4 * step, step) if 0 <= n < len(characters))
        other = next((n for n in near if characters[n].strip()), at)
        start, end = glyphs.span(other)
        letter = characters[other].replace("ı", "i")
        if letter.isalpha() and letter not in _COMBINING and start < middle < end:
            joined = unicodedata.normalize("NFC", letter + _COMBINING[characters[at]])
            for between in range(at, other, step):
                characters[between] = ""
            characters[other] = joined
            return


def _in_order(glyphs: _Glyphs, line: re.Match[str]) -> str:
    """Put a line with Arabic or Hebrew in order by where its characters stand.

    PDFium turns some words and not others, depending on how the PDF's maker wrote them.
    """
    is_rtl = len(_RTL_LETTER.findall(line[0])) >= len(_LTR_LETTER.findall(line[0]))
    runs = sorted(_runs(glyphs, line), key=lambda run: run.place, reverse=is_rtl)
    # A phrase in the other direction reaches from its first word to its last.
    marks = "".join({"rtl": "r", "ltr": "l", "number": "n"}.get(r.kind or "", ".") for r in runs)
    for phrase in re.finditer("[ln][ln.]*l" if is_rtl else "r[rn.]*r", marks):
        runs[phrase.start() : phrase.end()] = reversed(runs[phrase.start() : phrase.end()])
    words = groupby(runs, key=lambda run: run.word)
    return " ".join("".join(run.text for run in word) for _, word in words)


def _runs(glyphs: _Glyphs, line: re.Match[str]) -> Iterator[_Run]:
    for number, word in enumerate(re.finditer(r"\S+", line[0])):
        for run in _RUN.finditer(word[0]):
            start = line.start() + word.start() + run.start()
            places = range(start, start + len(run[0]))
            if run.lastgroup == "rtl":
                text = _from_the_right(glyphs, places)
            else:
                text = "".join(glyphs.characters[at] for at in places)
            yield _Run(glyphs.middle(places[len(places) // 2]), run.lastgroup, text, number)


def _from_the_right(glyphs: _Glyphs, places: range) -> str:
    if glyphs.middle(places[0]) < glyphs.middle(places[-1]):
        places = places[::-1]
    # The letters of a ligature share one place, so only its spelling tells their order.
    shapes = ("".join(glyphs.characters[at] for at in g) for _, g in groupby(places, glyphs.span))
    return "".join(
        shape[::-1] if _BACKWARD_LIGATURE.fullmatch(shape) else shape for shape in shapes
    )
