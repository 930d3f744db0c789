"""What a page says: the one record that readers make, the base stores and indexes are fed."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import NamedTuple

from webbase import compression
from webbase.records import IndexEntry, Text

_LONGEST_HEADING = 300


class Heading(NamedTuple):
    """Where a section of the text begins."""

    offset: int
    """In code points. It is the start of a line, and that line is the heading."""
    level: int
    """From 1 to 6. A part that has no heading, such as a page of a PDF, has 0."""
    anchor: str | None
    """The fragment that leads there, without its `#` and not escaped."""


class Anchor(NamedTuple):
    """A line of the text that is no heading, but that a fragment leads to."""

    offset: int
    name: str


@dataclass(frozen=True, slots=True)
class Metadata:
    """What a page says about itself. Times are naive UTC."""

    language: str | None = None
    """The primary tag, such as `en`."""
    description: str | None = None
    keywords: tuple[str, ...] = ()
    """Words that the text does not show: declared keywords, alt texts, a file's name."""
    translations: tuple[str, ...] = ()
    """The URLs that it names with `hreflang`."""
    times: tuple[str, ...] = ()
    """Of each `time` in the text, its `datetime` and on a second line its words."""
    published_at: datetime | None = None
    modified_at: datetime | None = None
    page_count: int | None = None
    """How many pages it has, if it is a PDF."""
    pages_without_text: int = 0
    """How many of a PDF's pages are scans, or have a font that gives gibberish."""
    is_recognised: bool = False
    """Whether OCR has been through the pages without text."""


@dataclass(frozen=True, slots=True)
class Content:
    """What a page says. Any difference is a revision, but only one in title or text a change."""

    title: str = ""
    text: str = ""
    """One line for each block."""
    outline: tuple[Heading, ...] = ()
    metadata: Metadata = Metadata()
    aside: str = ""
    """The lines that `-content main` sets aside, less those that the site repeats."""
    anchors: tuple[Anchor, ...] = field(default=(), kw_only=True)

    def headings(self) -> tuple[str, ...]:
        starts = (each.offset for each in self.outline if each.level)
        return tuple(self.text[at : at + _LONGEST_HEADING].partition("\n")[0] for at in starts)


class Packed(NamedTuple):
    """A `Content` as the table `texts` holds it."""

    title: str
    packed: bytes
    outline: bytes | None
    """JSON: the headings, and after them the anchors."""
    metadata: str | None
    """JSON, which the view `pages` reads. Like the outline, it is None in a text of 1.0.0."""
    aside: bytes | None = None


def pack(content: Content) -> Packed:
    known = {name: value for name, value in asdict(content.metadata).items() if value}
    known["words"] = len(content.text.split())
    return Packed(
        title=content.title,
        packed=compression.pack(content.text.encode()),
        outline=compression.pack(json.dumps([*content.outline, *content.anchors]).encode()),
        metadata=json.dumps(known, default=str, ensure_ascii=False),
        aside=compression.pack(content.aside.encode()) if content.aside else None,
    )


def unpack(row: Packed | Text | IndexEntry) -> Content:
    places = json.loads(compression.unpack(row.outline)) if row.outline else ()
    return Content(
        title=row.title,
        text=compression.unpack(row.packed).decode() if row.packed else "",
        outline=tuple(Heading(*each) for each in places if len(each) == len(Heading._fields)),
        anchors=tuple(Anchor(*each) for each in places if len(each) == len(Anchor._fields)),
        metadata=_metadata(row.metadata or "{}"),
        aside=compression.unpack(row.aside).decode() if row.aside else "",
    )


def word_count(row: IndexEntry) -> int:
    return int(json.loads(row.metadata or "{}").get("words", 0))


def _metadata(stored: str) -> Metadata:
    known = json.loads(stored)
    known.pop("words", None)
    for name, value in known.items():
        if name.endswith("_at"):
            known[name] = datetime.fromisoformat(value)
        elif isinstance(value, list):
            known[name] = tuple(value)
    return Metadata(**known)
