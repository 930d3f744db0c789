"""A text as one byte for each character, in which words are found at the speed of C.

Analysing a long page takes far longer than a search does. A shadow has no case or accents and
keeps every offset. Different letters may share a byte, so it only proposes places to look at.
"""

import codecs
import re
import unicodedata
from functools import lru_cache
from itertools import takewhile

from indexer_hooks.text import analysis

_STRETCH = re.compile(r"[^\x00-\x7f]+(?:[\x00-\x7f]{1,4}[^\x00-\x7f]+)*")
_TWO_FOR_ONE = re.compile(rb"(?<=s)s|(?<=[ao])e|(?<=f)[il]")
"""The second letters of what `ß`, `æ`, `œ` and ligatures are indexed as."""


class _Shades(dict[int, int]):
    """A table for `str.translate` that learns each character when it first meets it."""

    def __missing__(self, code: int) -> int:
        spelling = analysis.normalize(chr(code))
        letter = ord(spelling.strip()[:1] or " ")
        shade = self[code] = letter if letter < 128 else 128 + letter % 128
        return shade


_SHADES = _Shades()
_ASCII = bytes(_SHADES[code] if code < 128 else code for code in range(256))


def _shade_stretch(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    stretch = _STRETCH.match(error.object, error.start)
    assert stretch
    return stretch[0].translate(_SHADES).encode("latin-1"), stretch.end()


codecs.register_error("webbase.shade", _shade_stretch)


def shadow(text: str) -> bytes:
    return text.encode("ascii", "webbase.shade").translate(_ASCII)


@lru_cache(maxsize=256)
def starting_with(prefix: str) -> re.Pattern[bytes]:
    """Finds, in a shadow, the words that may start so."""
    return re.compile(_first_word(prefix) + _letter(prefix) + b"*")


@lru_cache(maxsize=256)
def containing(part: str, most_before: int) -> re.Pattern[bytes]:
    """Finds, in a shadow, the words that may have this after up to so many other letters."""
    return re.compile(b"(?<![^ ])[^ ]{0,%d}?" % most_before + b"".join(_shades(part)) + b"[^ ]*")


@lru_cache(maxsize=256)
def phrase(words: tuple[str, ...]) -> re.Pattern[bytes]:
    """Finds, in a shadow, the places that may have these words next to each other."""
    pattern = b" *".join([_first_word(words[0]), *(b"".join(_shades(w)) for w in words[1:])])
    if analysis.is_unspaced(words[-1]):
        return re.compile(pattern)
    return re.compile(pattern + b"(?!" + _letter(words[-1]) + b")")


def _first_word(word: str) -> bytes:
    shades = _shades(word)
    if analysis.is_unspaced(word):
        return b"".join(shades)
    certain = list(takewhile(lambda shade: not shade.endswith(b"?"), shades))
    head, rest = b"".join(certain), b"".join(shades[len(certain) :])
    # With letters before the look behind, the search can skip to the places that have them.
    return head + b"(?<!" + _letter(word) + head + b")" + rest


def _shades(word: str) -> list[bytes]:
    """A pattern for each letter."""
    shade = shadow(unicodedata.normalize("NFC", word)).rstrip() or b" "
    optional = {match.start() for match in _TWO_FOR_ONE.finditer(shade)}
    return [
        re.escape(bytes([byte])) + (b"?" if place in optional else b"")
        for place, byte in enumerate(shade)
    ]


def _letter(word: str) -> bytes:
    """What would continue the word. Chinese has no space beside a Latin one."""
    return b"[a-z0-9]" if word.isascii() else b"[^ ]"
