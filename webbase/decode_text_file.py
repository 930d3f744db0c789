"""The text of a file that a person typed and saved."""

import re

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def decode(data: bytes) -> str:
    """With `\\n` for every line end. A ValueError says why the bytes are no text."""
    import chardet  # It is slow to load, and most commands read no such file.

    # Ctrl-Z is the end-of-file mark that `copy` adds on Windows. The detector takes it for binary.
    data = data.removesuffix(b"\x1a")
    guess = chardet.detect(
        data, include_encodings=_ENCODINGS, compat_names=False, max_bytes=len(data) + 1
    )
    if guess["encoding"] is None:
        raise ValueError("it is not plain text; save it as UTF-8 text")
    try:
        text = data.decode(guess["encoding"])
    except UnicodeDecodeError as error:
        raise ValueError(f"it is damaged {error.encoding}") from None
    return re.sub(r"\r+\n|\r", "\n", text.lstrip("\ufeff"))
