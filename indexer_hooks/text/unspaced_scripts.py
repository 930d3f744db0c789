"""Scripts without spaces: the pieces of a run of characters that are worth looking for."""

import re

_HIRAGANA = re.compile("[\u3041-\u309f]+")
_HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_FIRST_IDEOGRAPHIC = "\u3000"
"""Thai, Lao, Burmese and Khmer come before it. They are alphabets, so two letters say little."""


def pieces(run: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Overlapping pairs of characters, which are about as long as words are."""
    size = 4 if run[0] < _FIRST_IDEOGRAPHIC else 2
    if len(run) <= size and not _lone_characters(run):
        return [run]
    found = [run[start : start + size] for start in range(len(run) - size + 1)]
    # Beside other characters, hiragana are mostly particles and endings.
    telling = [piece for piece in found if not _HIRAGANA.fullmatch("".join(piece))]
    return (telling or found) + _lone_characters(run)


def _lone_characters(run: tuple[str, ...]) -> list[tuple[str, ...]]:
    """A kanji with only hiragana beside it is a word by itself."""
    parts = _HIRAGANA.split("".join(run))
    return [(part,) for part in parts if _HAN.fullmatch(part)]
