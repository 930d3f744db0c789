"""Text as it is stored: one line for each block, folded, with no control characters."""

import re
from collections.abc import Iterable

MAX_TITLE = 1000

# Folding works on UTF-8, where it takes half the time that it does on a `str`.
_TO_SPACE = bytes.maketrans(b"\t\n\v\f", b"    ")
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x20), 0x7F])
_BEYOND_ASCII = (
    # C1 controls; and soft hyphens and byte order marks, which would split a word in the index.
    (0xC2, re.compile(b"\xc2[\x80-\x84\x86-\x9f\xad]"), b""),
    (0xEF, re.compile(b"\xef(?:\xbb\xbf|\xbf[\xbe\xbf])"), b""),
    # Unicode's other spaces.
    (0xC2, re.compile(b"\xc2[\x85\xa0]"), b" "),
    (0xE1, re.compile(b"\xe1\x9a\x80"), b" "),
    (0xE2, re.compile(b"\xe2(?:\x80[\x80-\x8a\xa8\xa9\xaf]|\x81\x9f)"), b" "),
    (0xE3, re.compile(b"\xe3\x80\x80"), b" "),
)
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def xml_safe(text: str | None) -> str | None:
    """lxml parses control characters into a tree, but refuses to have them put back there."""
    return text and NOT_IN_XML.sub(" ", text)


def fold_blocks(text: bytes) -> str:
    """One line for each block that is not blank, from UTF-8 in which CR ends a block."""
    text = text.translate(_TO_SPACE, _CONTROLS)
    for first_byte, pattern, replacement in _BEYOND_ASCII:
        if first_byte in text:
            text = pattern.sub(replacement, text)
    return _rejoin(_rejoin(text, b"\r", b"\n"), b"  ", b" ").decode(errors="replace")


def _rejoin(text: bytes, old: bytes, new: bytes) -> bytes:
    return new.join(filter(None, map(bytes.strip, text.split(old))))


def fold_lines(text: str) -> str:
    """Fold a text whose lines end in LF, CRLF or CR."""
    return fold_blocks(text.encode(errors="ignore").replace(b"\n", b"\r"))


def fold_title(text: str) -> str:
    return fold_lines(text).replace("\n", " ")[:MAX_TITLE].rstrip()


def fold_keywords(phrases: Iterable[str], room: int) -> tuple[str, ...]:
    """The first distinct phrases that fit in `room` characters, with a separator after each."""
    kept = []
    for phrase in dict.fromkeys(filter(None, map(fold_title, dict.fromkeys(phrases)))):
        room -= len(phrase) + 1
        if room < 0:
            break
        kept.append(phrase)
    return tuple(kept)
