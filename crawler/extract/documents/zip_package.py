"""Zip archives of XML: the container of Office Open XML, OpenDocument and EPUB."""

import io
import lzma
import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple, NoReturn
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from crawler.extract.documents.text_builder import Properties
from crawler.extract.result import Unreadable

MAX_UNPACKED_BYTES = 1 << 30

_CHUNK_BYTES = 1 << 18
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_PROPERTIES = {
    "title": "title",
    "language": "language",
    "description": "description",
    "keywords": "keywords",
    "keyword": "keywords",
    "created": "created",
    "creation-date": "created",
    "modified": "modified",
}
"""From the name of an element to that of a field of `Properties`."""


class XmlEvent(NamedTuple):
    """A step in a stream of XML: an element's start or end, or its text."""

    kind: Literal["start", "end", "text"]
    value: str
    """The text, or the element's name without its prefix."""
    attributes: dict[str, str]

    def get(self, name: str) -> str:
        """An attribute, whatever its prefix."""
        for key, value in self.attributes.items():
            if key.rpartition(":")[2] == name:
                return value
        return ""


class Relationship(NamedTuple):
    """A reference from one part of an Office file to another part, or to a URL."""

    role: str
    target: str
    """The name of a part, or a URL."""


class Package:
    """A zip archive whose parts are read as streams, within a limit on what is unpacked."""

    def __init__(self, body: bytes) -> None:
        # Office wraps an encrypted package in the container of its older formats.
        if body.startswith(_COMPOUND_FILE) and "EncryptedPackage".encode("utf-16-le") in body:
            raise Unreadable("encrypted")
        with _as_damage():
            self._archive = ZipFile(io.BytesIO(body))
        self._members = {member.filename.lower(): member for member in self._archive.infolist()}
        self._unpacked = 0
        if any(member.flag_bits & 1 for member in self._members.values()):
            raise Unreadable("encrypted")

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._members

    def numbered(self, pattern: str) -> list[str]:
        """The parts that match, in the order of the number in the pattern's group."""
        matches = [match for name in self._members if (match := re.fullmatch(pattern, name, re.I))]
        matches.sort(key=lambda match: (len(match[1]), match[1], match[0]))
        return [match[0] for match in matches]

    def chunks(self, part: str) -> Iterator[bytes]:
        """A part's bytes, piece by piece. A missing part is empty."""
        if not (member := self._members.get(part.lower())):
            return
        # zipfile never gives more of a part than its declared size.
        self._unpacked += member.file_size
        if self._unpacked > MAX_UNPACKED_BYTES:
            raise Unreadable("too_big")
        with _as_damage(), self._archive.open(member) as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    def events(self, part: str, skipped: frozenset[str] = frozenset()) -> Iterator[XmlEvent]:
        """A part's XML as a stream, without the elements named in `skipped`."""
        depth = 0
        for event in _parse(self.chunks(part)):
            if event.kind != "text" and event.value in skipped:
                depth += 1 if event.kind == "start" else -1
            elif not depth:
                yield event

    def elements(self, part: str, name: str) -> Iterator[XmlEvent]:
        return (each for each in self.events(part) if each.kind == "start" and each.value == name)

    def relationships(self, part: str) -> dict[str, Relationship]:
        """What a part of an Office file refers to, by id."""
        folder, name = posixpath.split(part)
        found = {}
        for element in self.elements(f"{folder}/_rels/{name}.rels", "Relationship"):
            role, target = posixpath.basename(element.get("Type")), element.get("Target")
            if role != "hyperlink":
                target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
            found[element.get("Id")] = Relationship(role, target)
        return found

    def targets(self, part: str, *roles: str) -> list[str]:
        """The parts or URLs that a part refers to in one of these roles."""
        return [each.target for each in self.relationships(part).values() if each.role in roles]

    def properties(self, part: str, *, date_is: str = "modified") -> Properties:
        """`date_is` names the field for `dc:date`, which each format reads in its own way."""
        fields = _PROPERTIES | {"date": date_is}
        values: dict[str, list[str]] = {}
        # The text is worth having without them.
        with suppress(Unreadable):
            text = ""
            for event in self.events(part):
                if event.kind == "end" and event.value in fields:
                    values.setdefault(fields[event.value], []).append(text)
                text = text + event.value if event.kind == "text" else ""
        keywords = ",".join(values.pop("keywords", []))
        return Properties(keywords=keywords, **{name: each[0] for name, each in values.items()})


@contextmanager
def _as_damage() -> Iterator[None]:
    """The many ways in which zipfile and expat refuse their input."""
    try:
        yield
    except (
        BadZipFile,
        EOFError,
        LookupError,
        NotImplementedError,
        OSError,
        OverflowError,
        ValueError,
        expat.ExpatError,
        lzma.LZMAError,
        zlib.error,
    ) as error:
        raise Unreadable("damaged") from error


def _parse(chunks: Iterator[bytes]) -> Iterator[XmlEvent]:
    events: list[XmlEvent] = []
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, attributes: events.append(
        XmlEvent("start", tag.rpartition(":")[2], attributes)
    )
    parser.EndElementHandler = lambda tag: events.append(
        XmlEvent("end", tag.rpartition(":")[2], {})
    )
    parser.CharacterDataHandler = lambda text: events.append(XmlEvent("text", text, {}))
    parser.EntityDeclHandler = _refuse_entity
    chunk = next(chunks, b"")
    while chunk:
        following = next(chunks, b"")
        try:
            with _as_damage():
                parser.Parse(chunk, not following)
        except Unreadable:
            yield from events
            raise
        yield from events
        events.clear()
        chunk = following


def _refuse_entity(*declaration: object) -> NoReturn:
    raise Unreadable("damaged")
