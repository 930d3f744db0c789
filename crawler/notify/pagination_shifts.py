"""Lists that run over several pages. One new entry pushes others on, and that is no news."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from crawler.extract.ages import without_ages
from crawler.reports import differences
from crawler.reports.differences import Difference, DiffLine, Piece

_PAGE_IN_PATH = re.compile(r"/(?:page|seite|pagina)[/-]?\d+(?:/|\.html?)?$")
_PAGE_PARAMETER = re.compile(r"(?:paged?|seite|pagina|start|offset)=\d+")


class Texts(NamedTuple):
    """A page's text before and after. One is empty if the page came or went."""

    old: str
    new: str


def list_of(url: str) -> str:
    """A key that all the pages of one list share."""
    path, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if not _PAGE_PARAMETER.fullmatch(pair)]
    return f"{_PAGE_IN_PATH.sub('', path).rstrip('/')}?{'&'.join(kept)}"


class Shifts:
    """The lines that left one of a list's pages and came to another."""

    def __init__(self, pages: Iterable[Texts]) -> None:
        gone, come = set[str](), set[str]()
        self._repeated = set[str]()
        """Lines that many entries have, such as "Read more"."""
        for page in pages:
            old, new = Counter(page.old.splitlines()), Counter(page.new.splitlines())
            gone |= old.keys() - new.keys()
            come |= new.keys() - old.keys()
            self._repeated |= {line for line, count in (old | new).items() if count > 1}
        self._shifted = gone & come

    def compare(self, page: Texts) -> Difference:
        """The difference of one of the list's pages, without the lines that only shifted."""
        whole = differences.compare(page.old, page.new, context=1)
        lines: list[DiffLine] = []
        for is_edit, stretch in groupby(whole.lines, key=lambda line: line.kind in ("old", "new")):
            if is_edit:
                lines += self._news_in(_without_aged(list(stretch)))
        return Difference(tuple(lines), whole.is_cut)

    def _news_in(self, stretch: list[DiffLine]) -> Iterator[DiffLine]:
        if not any(line.text in self._shifted for line in stretch):
            yield from stretch
            return
        for line in stretch:
            if line.text not in self._shifted and line.text not in self._repeated:
                # Unmarked, since the line that it was compared with may be another entry's.
                yield DiffLine(line.kind, (Piece(line.text, False),), (line.kind, line.text))


def _without_aged(stretch: list[DiffLine]) -> list[DiffLine]:
    """An edit, without the lines in which only an age or a counter has moved."""
    steady = [(line, without_ages(line.text)) for line in stretch]
    old, new = ({text for line, text in steady if line.kind == kind} for kind in ("old", "new"))
    return [
        line for line, text in steady if text == line.text or text not in old or text not in new
    ]
