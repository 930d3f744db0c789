"""Feeding an index with all that is past its cursor."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from time import monotonic

from indexer_hooks.hook import Document, Hook, Section
from indexer_hooks.text.sections import joined, sections
from webbase import page_content
from webbase.base import Base
from webbase.db import file_locks
from webbase.page_content import Content
from webbase.records import Index, IndexEntry, Withheld
from webbase.registry import indexes

log = logging.getLogger("webbase.hooks")

COMMIT_SECONDS = 10
BATCH = 200
_MOST_UNCOMMITTED = 30_000
"""Engines keep something in memory for each page that is not yet committed."""

MarkdownReader = Callable[[str, Content], Sequence[str] | None]
"""Makes a page's Markdown from its cached body, in the parts that `sections` takes, if it can."""


def no_markdown(url: str, page: Content) -> None:
    """A `MarkdownReader` that reads no body, so the Markdown is made from the stored text."""


def document(entry: IndexEntry, read_markdown: MarkdownReader = no_markdown) -> Document:
    """The page as a hook receives it."""
    page = page_content.unpack(entry)
    made = Document(
        url=entry.url,
        revision=entry.revision,
        title=page.title,
        text=page.text,
        content_type=entry.content_type,
        tags=tuple(filter(None, entry.tags.split("\n"))),
        changed_at=entry.at,
        language=page.metadata.language,
        description=page.metadata.description,
        published_at=page.metadata.published_at,
        keywords=page.metadata.keywords,
        headings=page.headings(),
        aside=page.aside,
        withheld=entry.withheld == Withheld.EVERYTHING,
    )

    def make_markdown() -> tuple[str, tuple[Section, ...]]:
        found = sections(page, read_markdown(entry.url, page))
        return joined(found), found

    made._defer(make_markdown)
    return made


def send(
    entry: IndexEntry, index: Index, hook: Hook, read_markdown: MarkdownReader = no_markdown
) -> None:
    """Put the page or delete it. An index never held a page that left before it was made."""
    if entry.packed is not None:
        hook.put(document(entry, read_markdown))
    elif entry.revision > index.first_revision:
        hook.delete(entry.url)


@contextlib.contextmanager
def holding(base: Base, index: Index) -> Iterator[Index | None]:
    """Be the index's only writer. Gives its row as it is now, or None if it has been dropped."""
    with file_locks.Lock(base.directory / "locks" / f"index-{index.id}"):
        yield next((row for row in base.db.read(indexes.everyone) if row.id == index.id), None)


def is_behind(base: Base, index: Index) -> bool:
    return bool(base.db.read(indexes.has_entries_after, index.synced_revision))


def feed(
    base: Base,
    index: Index,
    hook: Hook,
    count: Callable[[int], None] = lambda _: None,
    linger: Callable[[], bool] = lambda: False,
) -> bool:
    """Deliver for one commit's worth of time, under `holding`. Returns whether it has caught up.

    At the end of the backlog it waits for more as long as `linger` says so.
    """
    cursor, deadline = index.synced_revision, monotonic() + COMMIT_SECONDS
    delivered, caught_up = 0, False
    while not caught_up and monotonic() < deadline and delivered < _MOST_UNCOMMITTED:
        entries = base.db.read(indexes.entries_after, cursor, BATCH)
        for entry in entries:
            send(entry, index, hook)
            cursor = entry.revision
        delivered += len(entries)
        count(len(entries))
        caught_up = len(entries) < BATCH and not linger()
    if cursor != index.synced_revision:
        hook.commit()
        base.db.write(indexes.update, index.id, synced_revision=cursor)
        log.debug("%s has committed %d more", index.name, delivered)
    return caught_up


def catch_up(base: Base, index: Index, hook: Hook, count: Callable[[int], None]) -> None:
    """Deliver the whole backlog. Other processes may take the lock between two commits."""
    while True:
        with holding(base, index) as current:
            if current is None or feed(base, current, hook, count):
                return
