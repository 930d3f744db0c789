"""The text that the index holds for a page, in parts."""

import bisect
from dataclasses import dataclass
from datetime import datetime

from fastapi import HTTPException

from crawler.web.data_source import DataSource
from crawler.web.parameters import stored_url
from webbase.page_content import Content, unpack
from webbase.registry import indexes

PART_LENGTH = 100_000

Span = tuple[int, int]


@dataclass(frozen=True)
class CachedText:
    """The text that the index holds for a page, which is shown in parts if it is long."""

    url: str
    content_type: str
    at: datetime
    content: Content

    @property
    def parts(self) -> list[Span]:
        """Where each part starts and ends. A part ends at a line break, if there is one near."""
        text = self.content.text
        offsets = range(PART_LENGTH, len(text), PART_LENGTH)
        breaks = [text.rfind("\n", at - 2000, at) + 1 or at for at in offsets]
        return list(zip([0, *breaks], [*breaks, len(text)], strict=True))

    def part(self, number: int) -> Span:
        if number > len(self.parts):
            raise HTTPException(404, f"this text ends with part {len(self.parts)}")
        return self.parts[number - 1]

    def number_of_part_at(self, offset: int) -> int:
        return bisect.bisect([start for start, _ in self.parts], offset)


def load(source: DataSource, address: str) -> CachedText:
    url, scope = stored_url(address), source.options.scope
    row = next(iter(source.db.read(indexes.entries_for, url)), None)
    # The same words whatever the cause, which is not the public's business.
    if (
        row is None
        or row.packed is None
        or (row.withheld and source.options.is_public)
        or (scope and not source.searcher.admits(url, scope=scope))
    ):
        raise HTTPException(404, "this page is not in the index")
    return CachedText(url, row.content_type, row.at, unpack(row))
