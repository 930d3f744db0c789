"""The text that the index holds for a page, in parts, and where a search matches in it."""

import bisect
from dataclasses import dataclass
from datetime import datetime

from fastapi import HTTPException

from crawler.web.data_source import DataSource
from crawler.web.parameters import stored_url
from indexer_hooks.text import analysis
from webbase import content
from webbase.reports import dashboard

PART_LENGTH = 100_000
MOST_SEARCHED = 2_000_000
_PASSAGE = 200
_MARKS_IN_A_PASSAGE = 16

Span = tuple[int, int]


@dataclass(frozen=True)
class CachedText:
    """The text that the index holds for a page, which is shown in parts if it is long."""

    url: str
    title: str
    content_type: str
    at: datetime
    language: str | None
    text: str

    @property
    def parts(self) -> list[Span]:
        """Each starts with a line, if there is one near."""
        offsets = range(PART_LENGTH, len(self.text), PART_LENGTH)
        breaks = [self.text.rfind("\n", at - 2000, at) + 1 or at for at in offsets]
        return list(zip([0, *breaks], [*breaks, len(self.text)], strict=True))

    def part(self, number: int) -> Span:
        if number > len(self.parts):
            raise HTTPException(404, f"this text ends with part {len(self.parts)}")
        return self.parts[number - 1]

    def number_of_part_at(self, offset: int) -> int:
        return bisect.bisect([start for start, _ in self.parts], offset)


def load(source: DataSource, address: str) -> CachedText:
    url, scope = stored_url(address), source.options.scope
    row = source.db.read(dashboard.indexed_text, url)
    # The same words whatever the cause, which is not the public's business.
    is_hidden = row is None or (row.withheld and source.options.is_public)
    if is_hidden or (scope and not source.searcher.admits(url, scope=scope)):
        raise HTTPException(404, "this page is not in the index")
    said = content.unpack(row)
    return CachedText(url, row.title, row.content_type, row.at, said.metadata.language, said.text)


def best_match(text: str, marks: list[Span]) -> int | None:
    """Where the first passage with the most of the query starts."""
    words = [analysis.words(text[start:end]) for start, end in marks]

    def merit(index: int) -> tuple[int, int]:
        """The letters of the query in the passage, and then the words in its first mark."""
        limit = marks[index][0] + _PASSAGE
        following = range(index, min(index + _MARKS_IN_A_PASSAGE, len(marks)))
        near = {word for each in following if marks[each][0] < limit for word in words[each]}
        return sum(map(len, near)), len(words[index])

    return marks[max(range(len(marks)), key=merit)][0] if marks else None
