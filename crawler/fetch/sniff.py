"""The type of a body, from its label and its first bytes."""

import codecs
import re

SAMPLE_BYTES = 1024
BINARY = "application/octet-stream"
ZIP = "application/zip"
OFFICE = {
    b"word": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    b"xl": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    b"ppt": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}

_UNINFORMATIVE = {None, BINARY, "binary/octet-stream", "application/unknown", "unknown/unknown"}
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-[0-9]")
# These count only in a sample with binary bytes, so a text may start with "BM" or "GIF89a".
_SIGNATURES = [
    (re.compile(signature, re.DOTALL), kind)
    for signature, kind in [
        (rb"\x89PNG\r\n\x1a\n", "image/png"),
        (rb"\xff\xd8\xff", "image/jpeg"),
        (rb"GIF8[79]a", "image/gif"),
        (rb"RIFF....WEBP", "image/webp"),
        (rb"BM....\0\0\0\0", "image/bmp"),
        (rb"II\*\0|MM\0\*", "image/tiff"),
        (rb"\0\0\x01\0[^\0]\0", "image/x-icon"),
        (rb"....ftypavi[fs]", "image/avif"),
        (rb"....ftyp", "video/mp4"),
        (rb"\x1a\x45\xdf\xa3", "video/webm"),
        (rb"RIFF....AVI ", "video/x-msvideo"),
        (rb"RIFF....WAVE", "audio/wav"),
        (rb"ID3[\x02-\x04]", "audio/mpeg"),
        (rb"fLaC", "audio/flac"),
        (rb"OggS\0", "application/ogg"),
        (rb"wOFF", "font/woff"),
        (rb"wOF2", "font/woff2"),
        (rb"PK\x03\x04|PK\x05\x06", ZIP),
        (rb"\x1f\x8b\x08", "application/gzip"),
        (rb"\x28\xb5\x2f\xfd", "application/zstd"),
        (rb"BZh[1-9]1AY&SY", "application/x-bzip2"),
        (rb"\xfd7zXZ\0", "application/x-xz"),
        (rb"7z\xbc\xaf\x27\x1c", "application/x-7z-compressed"),
        (rb"Rar!\x1a\x07", "application/vnd.rar"),
        (rb".{257}ustar[\0 ]", "application/x-tar"),
        (rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "application/x-ole-storage"),
        (rb"\x7fELF|MZ.[\0\x01]|\0asm|SQLite format 3\0", BINARY),
    ]
]
_HTML = re.compile(
    rb"\s*<(?:!--|(?:!doctype\s+html|html|head|body|title|meta|link|base|script|style|iframe"
    rb"|frameset|h[1-6]|div|span|font|center|table|form|nav|main|header|article|section|ul|ol"
    rb"|pre|img|a|b|br|p)[\s>/])",
    re.IGNORECASE,
)
_HTML_FURTHER_ON = re.compile(rb"<(?:!doctype\s+html|html)[\s>]", re.IGNORECASE)
_OPEN_DOCUMENT = re.compile(
    rb"mimetype.{0,64}?(application/(?:vnd\.oasis\.opendocument\.[a-z-]+|epub\+zip))", re.DOTALL
)
_OFFICE_PART = re.compile(
    rb"\[Content_Types\]|\[trash\]|_rels/|docProps/|customXml/|(word|xl|ppt)/"
)
_DIRECTORY_ENTRY = re.compile(rb"PK\x01\x02.{42}(word|xl|ppt)/", re.DOTALL)
_FIRST_NAME = 30
"""Where the name of the first file starts in a zip archive."""


def is_trusted(declared: str | None) -> bool:
    """Whether a label stands whatever the bytes are."""
    return declared not in _UNINFORMATIVE and not str(declared).startswith("text/")


def is_binary(sample: bytes) -> bool:
    return not _is_utf16(sample) and _BINARY_BYTE.search(sample) is not None


def signature_type(sample: bytes) -> str | None:
    """The binary format that a body starts like."""
    if _PDF.match(sample):
        return "application/pdf"
    if is_binary(sample) or sample.startswith((b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")):
        return next((kind for pattern, kind in _SIGNATURES if pattern.match(sample)), None)
    return None


def possible_types(declared: str | None, sample: bytes) -> tuple[str, ...]:
    """What a body that starts so may be. That is one type, unless a zip's directory must tell."""
    if declared and is_trusted(declared):
        return (declared,)
    kind = signature_type(sample)
    if kind == ZIP:
        if named := _OPEN_DOCUMENT.match(sample, _FIRST_NAME):
            return (named[1].decode(),)
        return (ZIP, *OFFICE.values()) if _OFFICE_PART.match(sample, _FIRST_NAME) else (ZIP,)
    if kind is None and declared not in _UNINFORMATIVE:
        kind = declared
    return (kind or _unlabelled_type(sample),)


def sniff(declared: str | None, body: bytes) -> str:
    """The type of a whole body."""
    kinds = possible_types(declared, body[:SAMPLE_BYTES])
    if len(kinds) == 1:
        return kinds[0]
    end = body.rfind(b"PK\x05\x06")
    size = int.from_bytes(body[end + 12 : end + 16], "little")
    entry = _DIRECTORY_ENTRY.search(body, max(end - size, 0), max(end, 0))
    return OFFICE[entry[1]] if entry else ZIP


def _is_utf16(sample: bytes) -> bool:
    return sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _unlabelled_type(sample: bytes) -> str:
    if _is_utf16(sample):
        sample = sample.decode("utf-16", "ignore").encode()
    sample = sample.removeprefix(codecs.BOM_UTF8)
    if _HTML.match(sample):
        return "text/html"
    if is_binary(sample):
        return BINARY
    if sample.lstrip().startswith(b"<?xml"):
        return "application/xhtml+xml" if _HTML_FURTHER_ON.search(sample) else "application/xml"
    return "text/html" if _HTML_FURTHER_ON.search(sample) else "text/plain"
