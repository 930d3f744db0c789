"""What every reader of documents is given, and what it writes into."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from crawler.extract import file_names
from crawler.extract.date_formats import naive_utc
from crawler.extract.detect import mime_types
from crawler.extract.detect.language import primary_tag
from crawler.extract.links import Links
from crawler.extract.normalize_text import fold_keywords, fold_lines, fold_title
from crawler.extract.result import Extraction, Unreadable
from webbase.page_content import Heading, Metadata

MAX_CHARACTERS = 32 * 1024 * 1024
MAX_KEYWORD_CHARACTERS = 8000
"""The metadata must fit a column of 64 KB, whatever its script."""

_OPENING_LINES = 10
_AUTHORS_DISK = re.compile(r"file:|[a-z]:[/\\]|\\\\", re.IGNORECASE)


class File(NamedTuple):
    """A document's bytes, and what its server said of them."""

    body: bytes
    content_type: str
    url: str
    name: str | None
    """The file name that `Content-Disposition` gave."""
    charset: str | None
    ocr: str | None = None
    """The languages in which to recognise pages that have no text."""


@dataclass(slots=True)
class Properties:
    """What a file declares about itself, as it is written. Times are in ISO 8601."""

    title: str = ""
    language: str = ""
    description: str = ""
    keywords: str = ""
    created: str = ""
    modified: str = ""


class TextBuilder:
    """An `Extraction` in the making, which can be finished at any point."""

    def __init__(self, file: File) -> None:
        self.properties = Properties()
        self.page_count: int | None = None
        self.pages_without_text: list[int] = []
        self.is_recognised = False
        self._has_only_names = False
        self._file = file
        self._name = file.name or file_names.name_in(file.url)
        self._pieces: list[str] = []
        self._size = 0
        self._outline: list[Heading] = []
        self._opening: list[str] = []
        """The first lines that could serve as a title."""
        self._opening_heading = ""
        self._links = Links(file.url)

    def add(self, text: str) -> None:
        """Add one line or several."""
        text = fold_lines(text)
        if len(self._opening) < _OPENING_LINES:
            lines = filter(file_names.is_telling, text.split("\n"))
            self._opening += islice(lines, _OPENING_LINES)
        self._append(text)

    def add_heading(self, text: str, level: int) -> None:
        if text := fold_title(text):
            is_first = not self._opening_heading and len(self._opening) < _OPENING_LINES
            if is_first and file_names.is_telling(text):
                self._opening_heading = text
            self._outline.append(Heading(self._size, min(max(level, 1), 6), None))
            self._append(text)

    def add_sheet_name(self, name: str) -> None:
        """It heads a section, but is too terse for a title. `Sheet1` is left out."""
        name = fold_title(name)
        if file_names.is_telling(name) or name.isdigit():
            self._outline.append(Heading(self._size, 1, None))
            self._append(name)

    def add_row(self, cells: Iterable[str]) -> None:
        self.add(" ".join(cells).replace("\n", " ").replace("\r", " "))

    def add_page(self, text: str, number: int) -> None:
        if fold_lines(text):
            self._outline.append(Heading(self._size, 0, f"page={number}"))
            self.add(text)

    def add_names(self) -> None:
        """Stand in for a text that cannot be read, so that the file is found all the same."""
        self._has_only_names = True
        names = dict.fromkeys((self._title(), file_names.name_as_words(self._name)))
        self.add("\n".join(names).strip() or self._file.url)

    def add_html(self, page: Extraction, internal: str | None = None) -> None:
        """Add a page's text, headings and links, but for links that start with `internal`."""
        levels = {heading.offset: heading.level for heading in page.outline}
        offset = 0
        for line in page.text.split("\n"):
            if level := levels.get(offset):
                self.add_heading(line, level)
            else:
                self.add(line)
            offset += len(line) + 1
        for url, kind in page.links:
            if kind == "link" and not (internal and url.startswith(internal)):
                self.add_link(url)

    def add_link(self, reference: str) -> None:
        if not _AUTHORS_DISK.match(reference):
            self._links.add([reference], "related")

    def _append(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            self._size += len(text) + 1
            if self._size > MAX_CHARACTERS + 1:
                raise Unreadable("too_big")

    def finish(self, problem: str | None = None) -> Extraction:
        text = "\n".join(self._pieces)[:MAX_CHARACTERS]
        if problem and not text and not self.page_count:
            return Extraction(problem=problem)
        unread = 0 if self.is_recognised and not problem else len(self.pages_without_text)
        return Extraction(
            title=self._title(),
            text=text,
            outline=tuple(heading for heading in self._outline if heading.offset < len(text)),
            metadata=self._metadata(),
            links=self._links.pairs(),
            problem=problem or self._links.problem,
            is_mostly_unread=self._has_only_names or 2 * unread >= (self.page_count or 1),
        )

    def _title(self) -> str:
        declared, named = fold_title(self.properties.title), file_names.name_as_words(self._name)
        if file_names.is_telling(declared):
            return declared
        line = self._opening_heading or next(iter(self._opening), "")
        is_prose = len(line) > file_names.MAX_LINE
        names_columns = self._file.content_type == mime_types.CSV
        has_good_name = file_names.has_extension(self._name) and file_names.is_telling(named)
        if not line or ((is_prose or names_columns) and has_good_name):
            return named
        return line[: file_names.MAX_LINE].rsplit(" ", 1)[0] + "…" if is_prose else line

    def _metadata(self) -> Metadata:
        declared = self.properties
        keywords = re.split("[,;\n]", declared.keywords)
        if self._file.name or file_names.has_extension(self._name):
            keywords.insert(0, file_names.name_as_words(self._name))
        return Metadata(
            language=primary_tag(declared.language),
            description=fold_title(declared.description) or None,
            keywords=fold_keywords(keywords, MAX_KEYWORD_CHARACTERS),
            published_at=_time(declared.created),
            modified_at=_time(declared.modified),
            page_count=self.page_count,
            pages_without_text=len(self.pages_without_text),
            is_recognised=self.is_recognised,
        )


def _time(written: str) -> datetime | None:
    try:
        time = naive_utc(datetime.fromisoformat(written.strip()))
    except (ValueError, OverflowError):
        return None
    # Programs write the start of their clock, in 1601 or 1970, when they know no date.
    return time.replace(microsecond=0) if time.year > 1970 else None
