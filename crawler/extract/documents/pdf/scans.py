"""Telling the pages that show words, but whose text does not hold them."""

import re

import pypdfium2
import regex
from pypdfium2 import raw

_LONGEST_STAMP = 400
"""The characters that a scanner, a registry or a signature may add to a scan."""
_SHARE_OF_A_SCAN = 0.4
_SAMPLES = 50
_NO_CHARACTER = regex.compile(r"[\p{Cc}\p{Co}\p{Cn}\ufffd]")
_LEADER = re.compile(r"(.)\1{3,}")
_NOT_OF_A_WORD = re.compile(r"[\s\d.,-]")
_VOWEL = re.compile("[aeiouy]", re.IGNORECASE)
_FEWEST_VOWELS = 0.22


def is_scan(page: pypdfium2.PdfPage, text: str) -> bool:
    """Whether it is drawn but has no text, or is mostly pictures with no more than a stamp."""
    if not text.strip():
        return bool(raw.FPDFPage_CountObjects(page))
    if len(text) > _LONGEST_STAMP:
        return False
    areas = []
    for each in page.get_objects():
        if each.level == 0:
            # What lies within a group is measured in the group's own units.
            left, bottom, right, top = each.get_bounds()
            uncounted = (right - left) * (top - bottom)
        if each.type == raw.FPDF_PAGEOBJ_IMAGE:
            areas.append(uncounted)
            uncounted = 0
        elif raw.FPDFTextObj_GetTextRenderMode(each) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            return False  # The scanner has recognised the text itself.
    return bool(sum(areas) > _SHARE_OF_A_SCAN * page.get_width() * page.get_height())


def is_gibberish(characters: pypdfium2.PdfTextPage, text: str) -> bool:
    """Whether most of the text is the numbers of a font's glyphs, in place of letters."""
    text = _LEADER.sub(" ", text)
    # A single odd character in a word is a bullet or a ligature.
    words = text.split()
    spoilt = (w for w in words if not w.isprintable() or "\ufffd" in w)
    lost = sum(len(word) for word in spoilt if len(_NO_CHARACTER.findall(word)) > 1)
    if 2 * lost > sum(map(len, words)):
        return True
    count = characters.count_chars()
    sample = range(0, count, count // _SAMPLES + 1)
    if 2 * sum(raw.FPDFText_HasUnicodeMapError(characters, at) for at in sample) <= len(sample):
        return False
    # Old TeX fonts name no letters either, but number their glyphs as ASCII does.
    letters = _NOT_OF_A_WORD.sub("", text)
    return len(_VOWEL.findall(letters)) < _FEWEST_VOWELS * len(letters)
