"""Which document a zip archive or a compound file holds.

This runs in the crawl loop on bytes from anywhere, so it searches them and follows no structure.
"""

import re

from crawler.extract.detect import mime_types

ZIP = "application/zip"
COMPOUND = "application/x-ole-storage"
OFFICE = {b"word": mime_types.DOCX, b"xl": mime_types.XLSX, b"ppt": mime_types.PPTX}

_FIRST_NAME = 30
"""Where the name of the first file starts in a zip archive."""
_NAMED_TYPE = re.compile(
    rb"mimetype.{0,64}?(application/(?:vnd\.oasis\.opendocument\.[a-z-]+|epub\+zip))", re.DOTALL
)
_PART_OF_A_DOCUMENT = re.compile(
    rb"\[Content_Types\]|\[trash\]|mimetype|(?:_rels|docProps|customXml|word|xl|ppt|META-INF|OEBPS)/"
)
_DIRECTORY_ENTRY = re.compile(rb"PK\x01\x02.{42}(word|xl|ppt)/", re.DOTALL)

_CLASS_IDS = {
    bytes.fromhex("06090200"): mime_types.DOC,
    bytes.fromhex("20080200"): mime_types.XLS,
    bytes.fromhex("10080200"): mime_types.XLS,
    bytes.fromhex("108d8164"): mime_types.PPT,
}
"""How the id of the program that wrote a compound file starts."""
_STREAMS = {
    "WordDocument": mime_types.DOC,
    "PowerPoint Document": mime_types.PPT,
    "Workbook": mime_types.XLS,
    "Book": mime_types.XLS,
}


def candidates(container: str, declared: str | None, sample: bytes) -> tuple[str, ...]:
    """The documents that a container which starts so may turn out to be."""
    if container == COMPOUND:
        # An encrypted DOCX, XLSX or PPTX is a compound file too.
        return (*mime_types.COMPOUND, *OFFICE.values())
    if named := _NAMED_TYPE.match(sample, _FIRST_NAME):
        return (named[1].decode(),)
    if _PART_OF_A_DOCUMENT.match(sample, _FIRST_NAME) or declared in mime_types.DOCUMENTS:
        return (*OFFICE.values(), mime_types.XLSB, mime_types.EPUB)
    return ()


def document_in(container: str, declared: str | None, body: bytes) -> str | None:
    return _in_zip(declared, body) if container == ZIP else _in_compound_file(declared, body)


def _in_zip(declared: str | None, body: bytes) -> str | None:
    if named := _NAMED_TYPE.match(body, _FIRST_NAME):
        return named[1].decode()
    end = max(body.rfind(b"PK\x05\x06"), 0)
    size = int.from_bytes(body[end + 12 : end + 16], "little")
    directory = body[max(end - size, 0) : end]
    if not (entry := _DIRECTORY_ENTRY.search(directory)):
        return mime_types.EPUB if b"META-INF/container.xml" in directory else None
    if entry[1] == b"xl" and b"xl/workbook.bin" in directory:
        return mime_types.XLSB
    if entry[1] == b"xl" and declared == mime_types.XLSM:
        return mime_types.XLSM
    return OFFICE[entry[1]]


def _in_compound_file(declared: str | None, body: bytes) -> str | None:
    sector_bytes = 4096 if body[30:31] == b"\x0c" else 512
    root = (int.from_bytes(body[48:52], "little") + 1) * sector_bytes
    # The id comes first, because a document has the streams of those embedded in it too.
    if kind := _CLASS_IDS.get(body[root + 80 : root + 84]):
        return kind
    if _has_stream(body, "EncryptedPackage"):
        # Only the password would tell which of them it is.
        return declared if declared in mime_types.ZIPPED else mime_types.DOCX
    kinds = [kind for name, kind in _STREAMS.items() if _has_stream(body, name)]
    return declared if declared in kinds else next(iter(kinds), None)


def _has_stream(body: bytes, name: str) -> bool:
    """An entry of the directory starts with the name, padded to 64 bytes, and its length."""
    encoded = f"{name}\0".encode("utf-16-le")
    return encoded.ljust(64, b"\0") + bytes([len(encoded)]) in body
