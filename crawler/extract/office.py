"""The title and text of DOCX, XLSX, PPTX and ODT files, which are zip archives of XML."""

import io
import re
from collections.abc import Iterator
from typing import NoReturn
from xml.parsers import expat
from zipfile import ZipFile

from crawler.extract import types
from crawler.extract.extraction import Unreadable

MAX_PART_BYTES = 1 << 30

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ODF_MANIFEST = "META-INF/manifest.xml"
_PARTS = {
    types.DOCX: (
        r"word/document(\d*)\.xml",
        r"word/(?:footnotes|endnotes|header|footer)(\d*)\.xml",
    ),
    types.PPTX: (r"ppt/slides/slide(\d*)\.xml", r"ppt/notesSlides/notesSlide(\d*)\.xml"),
    types.XLSX: (r"xl/worksheets/sheet(\d*)\.xml",),
    types.ODT: (r"content()\.xml",),
}
"""The parts that hold text. A file with none of the first kind is damaged."""

# Second renderings of the same content, deleted text, and reading aids.
_SKIPPED = frozenset({"Fallback", "moveFrom", "tracked-changes", "rPh", "rt", "note-citation"})
_SPACES = frozenset({"tab", "s", "note", "annotation", "creator", "date"})
_BREAKS = frozenset({"p", "h", "br", "cr", "line-break"})

_Event = tuple[str, str, dict[str, str]]
"""`start` or `end` with an element's local name and attributes, or `text` with the text."""


def read_office(body: bytes, content_type: str) -> tuple[str, Iterator[str]]:
    if body.startswith(_COMPOUND_FILE) and "EncryptedPackage".encode("utf-16-le") in body:
        raise Unreadable("encrypted")
    archive = ZipFile(io.BytesIO(body))
    if any(member.flag_bits & 1 for member in archive.infolist()) or any(
        name == "encryption-data" for _, name, _ in _events(archive, _ODF_MANIFEST)
    ):
        raise Unreadable("encrypted")
    main, *others = (_parts(archive, pattern) for pattern in _PARTS[content_type])
    if not main:
        raise Unreadable("damaged")
    parts = [part for group in (main, *others) for part in group]
    # zipfile never gives more of a part than its declared size.
    if sum(archive.getinfo(part).file_size for part in parts) > MAX_PART_BYTES:
        raise Unreadable("too_big")
    if content_type == types.XLSX:
        return _title(archive), _cells(archive, parts)
    return _title(archive), _paragraphs(archive, parts, odf=content_type == types.ODT)


def _parts(archive: ZipFile, pattern: str) -> list[str]:
    matches = filter(None, (re.fullmatch(pattern, name, re.I) for name in archive.namelist()))
    return [name for _, name in sorted({(int(match[1] or 0), match[0]) for match in matches})]


def _title(archive: ZipFile) -> str:
    pieces, inside = [], False
    for part in ("docProps/core.xml", "meta.xml"):
        try:
            for event, value, _ in _events(archive, part):
                if event != "text":
                    inside = (event, value) == ("start", "title")
                elif inside:
                    pieces.append(value)
        except expat.ExpatError:
            continue
    return "".join(pieces)


def _paragraphs(archive: ZipFile, parts: list[str], *, odf: bool) -> Iterator[str]:
    holders = ("p", "h") if odf else ("t",)
    for part in parts:
        inside = 0
        for event, value, _ in _events(archive, part):
            if event == "text":
                if inside:
                    yield value.replace("\n", " ")
                continue
            if value in holders:
                inside += 1 if event == "start" else -1
            if value in _BREAKS:
                yield "\n"
            elif value in _SPACES:
                yield " "
            elif value == "noBreakHyphen" and event == "start":
                yield "-"


def _cells(archive: ZipFile, sheets: list[str]) -> Iterator[str]:
    """One line for each row. Numbers and dates are as stored, not as formatted."""
    shared = [text for _, text in _values(archive, "xl/sharedStrings.xml", "si")]
    for sheet in sheets:
        for kind, text in _values(archive, sheet, "c"):
            if kind == "row":
                yield "\n"
            elif text:
                yield (shared[int(text)] if kind == "s" else text) + " "


def _values(archive: ZipFile, part: str, holder: str) -> Iterator[tuple[str, str]]:
    """The type and text of each cell or shared string, and the type `row` after each row."""
    kind, inside = "", False
    pieces: list[str] = []
    for event, value, attributes in _events(archive, part):
        if event == "text":
            if inside:
                pieces.append(value)
            continue
        inside = event == "start" and value in ("t", "v")
        if value == holder and event == "start":
            kind, pieces = attributes.get("t", ""), []
        elif value == holder:
            yield kind, "".join(pieces).replace("\n", " ")
        elif (event, value) == ("end", "row"):
            yield "row", ""


def _events(archive: ZipFile, part: str) -> Iterator[_Event]:
    """A part's XML as a stream, without the skipped elements. A missing part is empty."""
    try:
        member = archive.getinfo(part)
    except KeyError:
        return
    if member.file_size > MAX_PART_BYTES:
        raise Unreadable("too_big")
    events: list[_Event] = []
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, attributes: events.append(
        ("start", tag.rpartition(":")[2], attributes)
    )
    parser.EndElementHandler = lambda tag: events.append(("end", tag.rpartition(":")[2], {}))
    parser.CharacterDataHandler = lambda text: events.append(("text", text, {}))
    parser.EntityDeclHandler = _refuse_entity
    skipped = 0
    with archive.open(member) as file:
        while True:
            chunk = file.read(1 << 18)
            parser.Parse(chunk, not chunk)
            for event in events:
                if event[0] != "text" and event[1] in _SKIPPED:
                    skipped += 1 if event[0] == "start" else -1
                elif not skipped:
                    yield event
            events.clear()
            if not chunk:
                return


def _refuse_entity(*declaration: object) -> NoReturn:
    raise Unreadable("damaged")
