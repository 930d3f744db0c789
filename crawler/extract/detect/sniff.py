"""The type of a body, from its label and its first bytes."""

import codecs
import re
from pathlib import PurePosixPath

from crawler.extract.detect import containers, mime_types
from crawler.extract.detect.containers import COMPOUND, ZIP

SAMPLE_BYTES = 1024
BINARY = "application/octet-stream"

_UNINFORMATIVE = re.compile(r"|\w+/(?:octet-stream|unknown|(?:x-|force-)?download)")
_SYNONYMS = {
    **dict.fromkeys(("application/csv", "application/x-csv", "text/x-csv"), mime_types.CSV),
    "text/comma-separated-values": mime_types.CSV,
    "text/x-markdown": mime_types.MARKDOWN,
}
_TEXT_EXTENSIONS = {
    **dict.fromkeys((".csv", ".tsv"), mime_types.CSV),
    **dict.fromkeys((".md", ".markdown"), mime_types.MARKDOWN),
}
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-[0-9]")
_RTF = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")
_HTML = re.compile(
    rb"\s*<(?:!--|(?:!doctype\s+html|html|head|body|title|meta|link|base|script|style|iframe"
    rb"|frameset|h[1-6]|div|span|font|center|table|form|nav|main|header|article|section|ul|ol"
    rb"|pre|img|a|b|br|p)[\s>/])",
    re.IGNORECASE,
)
_HTML_FURTHER_ON = re.compile(rb"<(?:!doctype\s+html|html)[\s>]", re.IGNORECASE)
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
        (rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", COMPOUND),
        (rb"\x7fELF|MZ.[\0\x01]|\0asm|SQLite format 3\0", "application/octet-stream"),
    ]
]


def is_trusted(declared: str | None) -> bool:
    """Whether a label stands whatever the bytes are, so that none need be read to refuse it."""
    return (declared or "").startswith(("image/", "audio/", "video/", "font/"))


def is_binary(sample: bytes) -> bool:
    return not _is_utf16(sample) and _BINARY_BYTE.search(sample) is not None


def signature_type(sample: bytes) -> str | None:
    """The format that a body starts like."""
    if _PDF.match(sample):
        return mime_types.PDF
    if _RTF.match(sample):
        return mime_types.RTF
    if is_binary(sample) or sample.startswith((b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")):
        return next((kind for pattern, kind in _SIGNATURES if pattern.match(sample)), None)
    return None


def possible_types(declared: str | None, sample: bytes) -> tuple[str, ...]:
    """What a body that starts so may be: one type, then any documents that its end may show."""
    if declared and is_trusted(declared):
        return (declared,)
    kind = signature_type(sample)
    inside = containers.candidates(kind, declared, sample) if kind in (ZIP, COMPOUND) else ()
    return (_outer_type(declared or "", kind, sample), *inside)


def sniff(declared: str | None, body: bytes) -> str:
    """The type of a whole body."""
    sample = body[:SAMPLE_BYTES]
    outer, *inside = possible_types(declared, sample)
    container = signature_type(sample)
    if inside and container:
        return containers.document_in(container, declared, body) or outer
    return outer


def text_type(file_name: str) -> str:
    """What a plain text is. Its bytes cannot tell, and many servers know neither extension."""
    return _TEXT_EXTENSIONS.get(PurePosixPath(file_name).suffix.lower(), "text/plain")


def _outer_type(label: str, signature: str | None, sample: bytes) -> str:
    if signature in mime_types.DOCUMENTS:
        return signature
    if _UNINFORMATIVE.fullmatch(label):
        return signature or _unlabelled_type(sample)
    if signature and label.startswith("text/"):
        return signature
    # Sites label HTML and CSV so, to have them open in Word or Excel.
    if label in (mime_types.DOC, mime_types.XLS) and sample and not signature:
        kind = _unlabelled_type(sample)
        if kind in mime_types.HTML:
            return kind
        if kind == "text/plain" and label == mime_types.XLS:
            return mime_types.CSV
    return _SYNONYMS.get(label, label)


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
