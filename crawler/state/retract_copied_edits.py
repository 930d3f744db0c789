"""Telling an edit once, although it also shows in copies of the page that are not indexed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawler.extract.ages import without_ages
from crawler.state.session import Session
from webbase.db.transaction import Tx, chunks
from webbase.pages import members, page_events, pages, texts
from webbase.records import Page


class _Edit(NamedTuple):
    page: Page
    key: int
    """The same for the pages of one server that lost and gained the same lines."""
    lines: list[str]
    """Those that the page has now."""


def retract(session: Session, run_id: int) -> None:
    """Take back this run's `changed` for the copies. They keep their versions."""
    if copies := session.db.read(_copies, run_id):
        session.db.write(page_events.retract_from_run, "changed", copies, run_id)


def _copies(tx: Tx, run_id: int) -> list[int]:
    """The pages outside the index whose edit, and most of whose text, indexed pages have too."""
    unindexed = page_events.changed_once(tx, run_id, is_indexed=False)
    # Somebody watches a home page for its own sake, whether it is indexed or not.
    memberships = members.of_urls(tx, unindexed)
    candidates = [key for key in unindexed if not any(m.is_home for m in memberships[key].values())]
    told: dict[int, set[int]] = {edit.key: set() for edit in _edits(tx, candidates)}
    if not told:
        return []
    for edit in _edits(tx, page_events.changed_once(tx, run_id, is_indexed=True)):
        if edit.key in told:
            told[edit.key].update(map(hash, edit.lines))
    return [edit.page.url_id for edit in _edits(tx, candidates) if _is_told(edit, told[edit.key])]


def _is_told(edit: _Edit, told: set[int]) -> bool:
    shared = sum(len(line) for line in edit.lines if hash(line) in told)
    return 2 * shared > sum(map(len, edit.lines))


def _edits(tx: Tx, url_ids: Iterable[int]) -> Iterator[_Edit]:
    for batch in chunks(url_ids, 1000):
        for page in pages.load(tx, batch).values():
            # A later version is only a new reading of the same bytes.
            versions = texts.latest(tx, page.url_id, 2, page.changed_at)
            if len(versions) < 2:
                continue
            new, old = (
                Counter(map(without_ages, [each.title, *texts.content(each).split("\n")]))
                for each in versions
            )
            if new != old:
                lost, gained = frozenset((old - new).items()), frozenset((new - old).items())
                yield _Edit(page, hash((page.server_id, lost, gained)), list(new))
