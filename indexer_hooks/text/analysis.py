"""Text as the words that are indexed and searched for.

Every engine is given the output of `normalize` and only splits it at spaces, which is why a
query means the same on all of them.
"""

import codecs
import re
import unicodedata
from collections.abc import Iterator

MAX_WORD = 100

# Scripts written without spaces: each character is a word, and a run of them is a phrase.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u31f0-\u31ff"
    "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff]"
)
# Marks that people leave out when they type. The vowel signs of Indic scripts are not among them.
_ACCENT = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640"
    "\u064b-\u065f\u0670\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe0f\ufe20-\ufe2f"
    "\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed\u0730-\u074a\u08d3-\u08ff"
    "\u093c\u09bc\u0a3c\u0abc\u0b3c\u0cbc\U000e0100-\U000e01ef]"
)
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")
_UNDECOMPOSED = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "ʼ": " "}
    # Arabic letters that differ by their dots or by the keyboard, and Devanagari's two nasal signs.
    | dict(
        zip(
            "\u0671\u0649\u06cc\u06a9\u0629\u0901",
            "\u0627\u064a\u064a\u0643\u0647\u0902",
            strict=True,
        )
    )
)
_KANA = "[\u3041-\u3096\u309d-\u30ff]"
_VOICING = "\u3099\u309a"
_BEFORE_VOICING = re.compile(f"(?<={_KANA}) (?=[{_VOICING}])")

_STRETCH = re.compile(r".{1,40}[^\x00-\x7f]*", re.DOTALL)
# `c++` and `c#` are words. Any other plus or hash separates words.
_PLUS_PLUS = re.compile(rb"\+\+(?<=(?<![^ +#])[a-z]\+\+)")
_SHARP = re.compile(rb"#(?<=(?<![^ +#\x01])[a-z]#)(?![^ ])")
_NO_SIGNS = bytes.maketrans(b"+#", b"  ")
_WORD = re.compile(rf"(?<![^ +#])[a-z](?:\+\+|#(?![^ ]))|{_KANA} [{_VOICING}]|[^ +#]+")
_OVERLONG = re.compile(rf"(?<![^ ])([^ ]{{{MAX_WORD}}})[^ ]+")


def fold(text: str) -> str:
    """The text without case and accents, with ASCII digits, and otherwise as it is."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    plain = _ACCENT.sub("", decomposed).translate(_UNDECOMPOSED)
    return _FOREIGN_DIGIT.sub(lambda digit: str(int(digit[0])), plain)


def _spell(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" and character != "\u200b":
        return ""
    if category[0] not in "LMN" and character not in "+#＋＃":
        return " "
    parts = unicodedata.normalize("NFC", fold(character))
    if "\u3040" <= parts[:1] <= "\u30ff":
        parts = unicodedata.normalize("NFD", parts)
    return "".join(map(_spell_folded, parts))


def _spell_folded(character: str) -> str:
    if character in _VOICING:
        return f"{character} "
    if unicodedata.category(character)[0] not in "LMN" and character not in "+#":
        return " "
    return f" {character} " if _UNSPACED.match(character) else character


class _Spellings(dict[int, str]):
    """A table for `str.translate` that learns each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        spelling = self[code] = _spell(chr(code))
        return spelling


_SPELLINGS = _Spellings()
_ASCII = bytes(ord(_SPELLINGS[code]) if code < 128 else code for code in range(256))
_SHAPE = bytes(code if code == ord(" ") else ord("x") for code in range(256))


def _spell_stretch(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    stretch = _STRETCH.match(error.object, error.start)
    assert stretch
    spelling = unicodedata.normalize("NFC", stretch[0]).translate(_SPELLINGS)
    if "\u3099" in spelling or "\u309a" in spelling:
        spelling = _BEFORE_VOICING.sub("", spelling)
    return spelling.encode(), stretch.end()


# The ASCII encoder is the fastest way to skip to the characters that need a look-up each.
codecs.register_error("webbase.spell", _spell_stretch)


def normalize(text: str) -> str:
    """The words of a text, with one or more spaces between them."""
    data = text.encode("ascii", "webbase.spell").translate(_ASCII)
    if b"+" in data or b"#" in data:
        data = _SHARP.sub(b"\2", _PLUS_PLUS.sub(b"\1", data))
        data = data.translate(_NO_SIGNS).replace(b"\1", b"++ ").replace(b"\2", b"#")
    text = data.decode()
    if b"x" * (MAX_WORD + 1) in data.translate(_SHAPE):
        text = _OVERLONG.sub(r"\1", text)
    return text


def words(text: str) -> list[str]:
    return normalize(text).split() if text else []


def locate(text: str) -> Iterator[tuple[str, int, int]]:
    """Each word of a short text in NFC, with its start and end there."""
    spellings = [_SPELLINGS[ord(character)] for character in text]
    origins = [index for index, spelling in enumerate(spellings) for _ in spelling]
    for match in _WORD.finditer("".join(spellings)):
        end = origins[match.end() - 1] + 1
        while end < len(text) and not spellings[end]:
            end += 1
        yield match[0].replace(" ", "")[:MAX_WORD], origins[match.start()], end


def is_unspaced(word: str) -> bool:
    """Whether the word starts in a script that is written without spaces."""
    return _UNSPACED.match(word) is not None
