"""Bringing stored pages in line with changed rules, with no network."""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Mapping

from crawler.loop.visitor import reread_task
from crawler.policy import decide
from crawler.policy.visits import Reading
from crawler.state.ledger import Ledger
from crawler.state.recorder import Recorder
from crawler.state.session import Session
from crawler.state.sitemaps import reschedule
from crawler.waiting import in_background
from crawler.workers.pool import Workers
from crawler.workers.tasks import Task
from webbase import members, pages, sitemaps, starts
from webbase.starts import Selection
from webbase.tx import Tx, chunks


def member_batches(session: Session, start_ids: Iterable[int]) -> Iterator[list[int]]:
    """The ids of the URLs that these home pages know."""
    for chunk in chunks(sorted(start_ids), 200):
        after = (0, 0)
        while pairs := session.db.read(members.url_ids, chunk, after):
            after = pairs[-1]
            yield list({url_id for _, url_id in pairs})


def review(session: Session, selection: Selection) -> None:
    """Apply to these home pages whatever has changed in their options or around them."""
    number = session.context.number
    changed = session.db.read(starts.unreviewed, selection, number)
    if not changed:
        return
    edits = session.db.write(_begin, session, changed)
    for batch in member_batches(session, changed):
        session.change(Ledger.touch, batch)
    reread(session, changed)

    def end(tx: Tx) -> None:
        same = [s.id for s in starts.load(tx, changed).values() if s.options == edits.get(s.id)]
        starts.update(tx, same, context=number)

    session.db.write(end)


def _begin(tx: Tx, session: Session, changed: list[int]) -> dict[int, str]:
    homes = session.homes.load(tx, changed)
    for home in homes.values():
        columns = {name: getattr(home.stored, name) for name in ("depth", "level", "tag")}
        if any(getattr(home.start, name) != value for name, value in columns.items()):
            starts.update(tx, [home.id], **columns)
    starts.edited(tx, changed)
    reschedule(tx, session.homes, sitemaps.of_starts(tx, changed))
    return {key: home.start.options for key, home in homes.items()}


def reread(session: Session, start_ids: Collection[int]) -> None:
    """Read again the cached bodies that were read by another recipe."""
    for batch in member_batches(session, start_ids):
        if tasks := session.db.read(lambda tx, ids: _outdated(session.ledger(tx), ids), batch):
            readings = in_background(_read_all(Workers(session.base), tasks))
            session.change(_record, session.db.max_packet, tasks, readings)


def _outdated(ledger: Ledger, url_ids: list[int]) -> dict[int, Task]:
    ledger.load(url_ids)
    tasks = {}
    for page in ledger.pages.values():
        keepers = ledger.keepers(page.url_id) if page.is_document and page.cache_file else ()
        if keepers and page.recipe != keepers[0][1].stored.recipe.number:
            tasks[page.url_id] = reread_task(page, keepers[0][1])
    return tasks


async def _read_all(workers: Workers, tasks: dict[int, Task]) -> list[Reading | None]:
    try:
        return list(await asyncio.gather(*map(workers.perform, tasks.values())))
    finally:
        await workers.close()


def _record(
    ledger: Ledger, max_packet: int, tasks: dict[int, Task], readings: list[Reading | None]
) -> None:
    found = dict(zip(tasks, readings, strict=True))
    Recorder(ledger, max_packet).rereadings({k: reading for k, reading in found.items() if reading})
    _lose_copies(ledger, {k: tasks[k].known_file for k, reading in found.items() if not reading})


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
    ledger.load(files)
    for url_id, name in files.items():
        if (page := ledger.pages.get(url_id)) and page.cache_file == name:
            ledger.put(decide.without_copy(page, ledger.tx.now))
