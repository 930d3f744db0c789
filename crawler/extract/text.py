"""Text as it is stored: one line for each block, folded, with no control characters."""

import re

MAX_TITLE = 1000

# Soft hyphens and byte order marks are invisible, and would split a word in the index.
_INVISIBLE = re.compile("[\x7f-\x84\x86-\x9f\xad\ud800-\udfff\ufeff\ufffe\uffff]")
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x1C), 0x7F])


def fold(text: str, separator: str = "\n") -> str:
    """One line for each part between separators that is not blank."""
    text = text.encode(errors="ignore").translate(None, _CONTROLS).decode()
    if not text.isascii():
        text = _INVISIBLE.sub("", text)
    return "\n".join(filter(None, map(" ".join, map(str.split, text.split(separator)))))


def fold_lines(text: str) -> str:
    """Fold a text whose lines end in LF, CRLF or CR."""
    return fold(text.replace("\r", "\n"))


def fold_title(text: str) -> str:
    return fold(text).replace("\n", " ")[:MAX_TITLE].rstrip()
