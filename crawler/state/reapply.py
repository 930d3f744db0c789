"""Bringing stored pages in line with changed rules, with no network."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from time import monotonic

from crawler.extract.detect import mime_types
from crawler.policy import attention, decide
from crawler.policy.options.stored_options import shared
from crawler.policy.visit_results import Reading
from crawler.state.page_ledger import Ledger
from crawler.state.recorder import Recorder
from crawler.state.session import Session
from crawler.state.sitemaps.sitemaps import reschedule
from crawler.workers.pool import read_all
from crawler.workers.tasks import ReaderFailure, Reread
from webbase.db.transaction import Tx, chunks
from webbase.pages import members, pages, sitemaps
from webbase.registry import starts
from webbase.registry.starts import Selection

_PDFS_AT_ONCE = 32

Rereading = dict[int, tuple[Reread, Reading | ReaderFailure | None]]
"""A batch of cached bodies that were read again, by URL id."""


class OutOfTime(Exception):
    """Some cached pages have yet to be read again. The next call goes on with them."""


def reapply(
    session: Session,
    selection: Selection,
    read: Callable[[], Iterable[Rereading]] | None = None,
    deadline: float = math.inf,
) -> None:
    """Apply to these home pages whatever has changed in their options or around them.

    `read` gives the cached bodies, if they were read beforehand. After a `ReaderFailure` all
    else is done, and the next call tries again. Past the monotonic `deadline` it raises
    `OutOfTime`.
    """
    number = session.context.number
    changed = session.db.read(starts.unreviewed, selection, number)
    if not changed:
        return
    edits = session.db.write(_begin, session, changed)
    for batch in session.member_batches(changed):
        session.change(_review, batch)
    tasks = _until(deadline, outdated(session, session.member_batches(changed)))
    _take_in(session, read() if read else read_cached(session, tasks))

    def end(tx: Tx) -> None:
        same = [s.id for s in starts.load(tx, changed).values() if s.options == edits.get(s.id)]
        starts.update(tx, same, context=number)

    session.db.write(end)


def _until(deadline: float, batches: Iterable[dict[int, Reread]]) -> Iterator[dict[int, Reread]]:
    """The batches until the deadline, and always the first, so that short runs get on too."""
    for number, batch in enumerate(batches):
        if number and monotonic() > deadline:
            raise OutOfTime
        yield batch


def _review(ledger: Ledger, url_ids: list[int]) -> None:
    """Judge pages again, and make those due that were read under another `-render`."""
    ledger.touch(url_ids)
    for page in ledger.existing(url_ids):
        keepers = ledger.keepers(page.url_id)
        may_be_html = page.content_type is None or page.content_type in mime_types.HTML
        if keepers and page.checked_at and may_be_html:
            mode = shared([home.rules for _, home in keepers]).render_mode
            if page.render != mode:
                ledger.put(decide.due_now(page, ledger.tx.now))


def _begin(tx: Tx, session: Session, changed: list[int]) -> dict[int, str]:
    homes = session.homes.load(tx, changed)
    for home in homes.values():
        columns = home.stored.columns
        if any(getattr(home.start, name) != value for name, value in columns.items()):
            starts.update(tx, [home.id], **columns)
    starts.edited(tx, changed)
    reschedule(tx, session.homes, sitemaps.of_starts(tx, changed))
    return {key: home.start.options for key, home in homes.items()}


def reread(session: Session, batches: Iterable[list[int]]) -> None:
    """Read again those of these pages whose cached bodies were read by another recipe."""
    _take_in(session, read_cached(session, outdated(session, batches)))


def reread_all(session: Session) -> None:
    """`reread` for the whole base, which loads only the pages that may need it."""

    def candidates(tx: Tx, start_ids: list[int]) -> set[int]:
        found: set[int] = set()
        for home in session.homes.load(tx, start_ids).values():
            recipes = {home.recipe.number(kind) for kind in ("text/html", mime_types.PDF)}
            found.update(members.read_by_others(tx, home.id, recipes))
        return found

    for start_ids in chunks(session.db.read(starts.ids), 200):
        reread(session, chunks(sorted(session.db.read(candidates, start_ids)), 1000))


def outdated(session: Session, batches: Iterable[list[int]]) -> Iterator[dict[int, Reread]]:
    for batch in batches:
        tasks = session.db.read(lambda tx, ids: _outdated(session.ledger(tx), ids), batch)
        # A batch is stored as a whole, and a run that is stopped should lose little OCR.
        slow = [k for k, t in tasks.items() if t.recipe.ocr and t.content_type == mime_types.PDF]
        for url_ids in (tasks.keys() - slow, *chunks(slow, _PDFS_AT_ONCE)):
            if url_ids:
                yield {url_id: tasks[url_id] for url_id in sorted(url_ids)}


def _outdated(ledger: Ledger, url_ids: list[int]) -> dict[int, Reread]:
    tasks = {}
    for page in ledger.existing(url_ids):
        keepers = ledger.keepers(page.url_id) if page.is_document and page.cache_file else ()
        if keepers:
            _, reader = keepers[0]
            if page.recipe != reader.recipe.number(page.content_type):
                tasks[page.url_id] = Reread.of(page, reader.recipe)
    return tasks


def read_cached(session: Session, batches: Iterable[dict[int, Reread]]) -> Iterator[Rereading]:
    for tasks in batches:
        found = zip(tasks.values(), read_all(session.base, tasks.values()), strict=True)
        yield dict(zip(tasks, found, strict=True))


def _take_in(session: Session, batches: Iterable[Rereading]) -> None:
    failure = None
    for batch in batches:
        session.change(_record, batch)
        for task, result in batch.values():
            if isinstance(result, ReaderFailure) and failure is None:
                failure = ReaderFailure(attention.reader_failed(task.url, str(result)).message)
    if failure:
        raise failure


def _record(ledger: Ledger, batch: Rereading) -> None:
    readings = {key: found for key, (_, found) in batch.items() if isinstance(found, Reading)}
    Recorder(ledger).rereadings(readings)
    lost = {key: task.cache_file for key, (task, found) in batch.items() if found is None}
    _lose_copies(ledger, lost)


def check_cache(session: Session, mend: bool) -> int:
    """Count the pages whose cache file is missing or damaged."""
    db, cache, damaged, after = session.db, session.base.cache, 0, 0
    while files := db.read(pages.cache_files, after):
        after = max(files)
        cache.expect(files.values())
        lost = {url_id: name for url_id, name in files.items() if cache.load(name) is None}
        # A run may have replaced a file since it was listed.
        now = db.read(pages.load, lost)
        lost = {k: name for k, name in lost.items() if k in now and now[k].cache_file == name}
        damaged += len(lost)
        if mend and lost:
            session.change(_lose_copies, lost)
    return damaged


def _lose_copies(ledger: Ledger, files: Mapping[int, str | None]) -> None:
    """Have pages fetched again in full, if these damaged files are still theirs."""
    for page in ledger.existing(files):
        if page.cache_file == files[page.url_id]:
            ledger.put(decide.without_copy(page, ledger.tx.now))
