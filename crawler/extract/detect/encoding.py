"""Choosing a body's character encoding, by the WHATWG's labels or else by a detector."""

import codecs
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import webencodings

from crawler.extract.html import tag_scanner

UTF_8 = "utf-8"
FALLBACK = "windows-1252"
PRESCAN_BYTES = 65536

_BOMS = {codecs.BOM_UTF8: UTF_8, codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
_MULTIBYTE = frozenset({"big5", "euc-jp", "euc-kr", "gb18030", "gbk", "shift_jis"})
_GUESSED = {
    **{f"cp{number}": f"windows-{number}" for number in (874, *range(1250, 1258))},
    **{name: name for name in ("koi8-r", "koi8-u", "gb18030")},
    "big5hkscs": "big5",
    "cp932": "shift_jis",
    "cp949": "euc-kr",
    "euc_jis_2004": "euc-jp",
    "utf-16-be": "utf-16be",
    "utf-16-le": "utf-16le",
}
"""What the detector may choose from: Python's name for each, and the WHATWG's."""
_CLEAR_LEAD = 0.02
"""A guess must beat the fallback's score by this. Scores of a short text are all low."""
_CONTENT_CHARSET = re.compile(rb"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))""", re.I)
_MAY_DECLARE = re.compile(rb"<meta[\s/].{0,1000}?charset", re.I | re.S)
_XML_DECLARATION = re.compile(rb"""\s*<\?xml\s[^>]{0,200}?encoding\s*=\s*["']([^"'>]*)""")
_CSS_DECLARATION = re.compile(rb"""@charset\s*["']([^"';]*)""")


class Decoded(NamedTuple):
    """A body as text, and the encoding that it was read in."""

    text: str
    encoding: str
    """The WHATWG's name for it, in lower case."""


def decode(
    body: bytes, charset: str | None, declared: Callable[[bytes], str | None] | None = None
) -> Decoded:
    """Decode by the first of BOM, header, declaration and UTF-8 that fits, or by a guess."""
    for bom, name in _BOMS.items():
        if body.startswith(bom):
            body = body[len(bom) :]
            if name != UTF_8:
                return Decoded(_decode(body, name), name)
            if (text := _fit(body, name)) is not None:
                return Decoded(text, name)
            break
    # Markup does not begin with a zero byte, unless it is UTF-16 and has no BOM.
    if 0 in body[:2] and (name := _guess(body)).startswith("utf-16"):
        return Decoded(_decode(body, name), name)
    for label in _labels(body, charset, declared):
        if label and (text := _fit(body, label)) is not None:
            return Decoded(text, label)
    name = FALLBACK if body.isascii() else _guess(body)
    return Decoded(_decode(body, name), name)


def codec(encoding: str) -> codecs.CodecInfo:
    """Python's codec for one of the WHATWG's encodings."""
    found = webencodings.lookup(encoding)
    return found.codec_info if found else codecs.lookup(UTF_8)


def declared_in_html(body: bytes) -> str | None:
    """The encoding of the first `<meta>` that names a known one, or of an XML declaration."""
    head = body[:PRESCAN_BYTES]
    if _MAY_DECLARE.search(head):
        for tag in tag_scanner.scan(head, skip_raw_text=False):
            is_meta = tag["name"].lower() == b"meta" and not tag["slash"]
            if is_meta and (name := _declared(_meta_label(tag_scanner.attributes(tag)))):
                return name
    return declared_in_xml(head)


def declared_in_xml(body: bytes) -> str | None:
    match = _XML_DECLARATION.match(body)
    return _declared(match[1]) if match else None


def declared_in_css(body: bytes) -> str | None:
    match = _CSS_DECLARATION.match(body)
    return _declared(match[1]) if match else None


def _meta_label(attributes: dict[bytes, bytes]) -> bytes:
    if b"charset" in attributes:
        return attributes[b"charset"]
    if attributes.get(b"http-equiv", b"").lower() != b"content-type":
        return b""
    match = _CONTENT_CHARSET.search(attributes.get(b"content", b""))
    return b"".join(match.groups(b"")) if match else b""


def _declared(label: bytes) -> str | None:
    name = _known(label.decode("latin-1"))
    # A declaration that could be read as ASCII is not in UTF-16.
    return UTF_8 if name in ("utf-16le", "utf-16be") else name


def _known(label: str | None) -> str | None:
    found = webencodings.lookup(label) if label and label.isascii() else None
    if found is None or found.name == "replacement":
        return None
    return FALLBACK if found.name == "x-user-defined" else str(found.name)


def _labels(
    body: bytes, charset: str | None, declared: Callable[[bytes], str | None] | None
) -> Iterator[str | None]:
    yield _known(charset and charset.strip("\"' "))
    if declared:
        yield declared(body)
    # ASCII reads the same either way, but browsers encode its links' queries in the fallback.
    if not body.isascii():
        yield UTF_8


def _guess(body: bytes) -> str:
    import chardet  # Few pages need it, and it is slow to load.

    guesses = chardet.detect_all(
        body, ignore_threshold=True, include_encodings=_GUESSED, compat_names=False
    )
    best = guesses[0]
    # A pound sign or an accent in English text fits many encodings about equally.
    rivals = [each for each in guesses if best["confidence"] - each["confidence"] < _CLEAR_LEAD]
    if best["encoding"] is None or any(each["encoding"] == "cp1252" for each in rivals):
        return FALLBACK
    return _GUESSED.get(codecs.lookup(best["encoding"]).name, FALLBACK)


def _decode(body: bytes, encoding: str) -> str:
    # Browsers read GBK with the decoder of its superset.
    return codec("gb18030" if encoding == "gbk" else encoding).decode(body, "replace")[0]


def _fit(body: bytes, encoding: str) -> str | None:
    """The text, unless the bytes plainly contradict the encoding. A stray byte does not."""
    if encoding.startswith("utf-16"):
        wide = 0 in body or not (_utf8_characters(body) or body.isascii() or b"</" in body)
        return _decode(body, encoding) if wide else None
    text = _decode(body, encoding)
    if body.isascii():
        return text
    errors = text.count("\ufffd")
    if encoding == UTF_8:
        errors = errors and errors - body.count("\ufffd".encode())
        return text if not errors or 2 * errors <= _beyond_ascii(text) else None
    # Legacy text is hardly ever valid UTF-8, but a few double-byte characters can be.
    if _utf8_characters(body) >= (8 if encoding in _MULTIBYTE and not errors else 1):
        return None
    return text if errors <= 1 or 4 * errors <= _beyond_ascii(text) else None


def _utf8_characters(body: bytes) -> int:
    """How many characters beyond ASCII there are, if all of the body is UTF-8."""
    try:
        return _beyond_ascii(body.decode())
    except UnicodeDecodeError:
        return 0


def _beyond_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))
