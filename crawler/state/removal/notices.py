"""Pages that are held against a notice: telling of them, and taking the notice in after all."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from crawler.policy import decide
from crawler.policy.attention import Cause
from crawler.policy.visit_results import Body, Reading, Visit
from crawler.state.homes import Home
from crawler.state.ledger import Ledger
from crawler.state.recorder import Recorder
from crawler.state.removal import removals, rewrites
from crawler.state.session import Session
from crawler.workers.pool import read_all
from crawler.workers.tasks import ReaderFailure, Reread
from webbase.db.transaction import Tx
from webbase.pages import notices
from webbase.pages.notices import Held
from webbase.records import NOTICE, Page, Removal
from webbase.registry import starts
from webbase.registry.starts import Selection


class _Case(NamedTuple):
    """A held page, with its notice and the oldest home page that is concerned."""

    held: Held
    page: Page
    home: Home
    is_guarded: bool

    def body(self, reading: Reading | None = None) -> Body:
        return Body(**json.loads(self.held.labels), reading=reading)

    def task(self) -> Reread:
        body = self.body()
        return Reread(
            url=self.page.url,
            content_type=body.content_type,
            charset=body.charset,
            recipe=self.home.stored.recipe,
            cache_file=self.held.cache_file,
            headers=body.headers,
        )


def _cases(session: Session, selection: Selection) -> Iterator[list[_Case]]:
    def read(tx: Tx, rows: list[Held]) -> Iterator[_Case]:
        ledger = session.ledger(tx)
        ledger.load(row.url_id for row in rows)
        for row in rows:
            homes = [home for _, home in ledger.keepers(row.url_id)]
            if homes := [home for home in homes if selection is None or home.id in selection]:
                is_guarded = rewrites.is_guarded(ledger, row.url_id)
                yield _Case(row, ledger.pages[row.url_id], homes[0], is_guarded)

    after = 0
    while rows := session.db.read(notices.scan, after):
        after = rows[-1].url_id
        yield session.db.read(lambda tx, batch: list(read(tx, batch)), rows)


def settle(session: Session, selection: Selection) -> list[Cause]:
    """Take in the notices that the rules no longer hold, and tell of the others."""
    pages: Counter[int] = Counter()
    example: dict[int, _Case] = {}
    for batch in _cases(session, selection):
        _take_in(session, [case for case in batch if not case.is_guarded])
        for case in batch:
            if case.is_guarded and case.page.removal == Removal.HELD:
                pages[case.home.id] += 1
                example.setdefault(case.home.id, case)
    causes = []
    for start_id, case in sorted(example.items()):
        why = f'{pages[start_id]:,} of its pages turned into the same notice, "{case.held.title}"'
        session.db.write(starts.update, [start_id], held_cause=why)
        advice = "they keep their text until they return, or -approve accepts it"
        causes.append(Cause("held", start_id, f"{case.home.start.url}: {why}; {advice}"))
    return causes


def approve(session: Session, selection: Selection, dry_run: bool) -> Iterator[str]:
    """Accept notices as their pages' text, now and later. Names the pages."""
    for batch in _cases(session, selection):
        if not dry_run:
            for server_id, gist in {(case.held.server_id, case.held.gist) for case in batch}:
                session.db.write(notices.accept, server_id, gist)
            _take_in(session, batch)
            session.change(_remove_doubles, [case.page.url_id for case in batch])
        yield from (case.page.url for case in batch)


def _take_in(session: Session, cases: list[_Case]) -> None:
    def record(ledger: Ledger) -> None:
        now, visits = ledger.tx.now, []
        ledger.load(case.page.url_id for case in cases)
        for case, reading in zip(cases, readings, strict=True):
            page = ledger.pages[case.page.url_id]
            if isinstance(reading, ReaderFailure):
                raise reading
            if not page.marks & NOTICE:
                continue  # It has returned meanwhile.
            if isinstance(reading, Reading):
                body = case.body(reading)
                visits.append(Visit(page.url_id, page.server_id, now, body, requested=False))
            else:
                # The notice's cache file is lost, so the next run asks for it.
                ledger.put(decide.due_now(page._replace(marks=page.marks & ~NOTICE), now))
        Recorder(ledger, session.db.max_packet).visits(visits, now, run_id=None)

    if cases:
        readings = read_all(session.base, [case.task() for case in cases])
        session.change(record)


def _remove_doubles(ledger: Ledger, url_ids: list[int]) -> None:
    """Pages that now say the same are duplicates. The brake must not hold them a second time."""
    ledger.load(url_ids)
    for page in [ledger.pages[url_id] for url_id in url_ids]:
        if page.removal in (Removal.PENDING, Removal.HELD):
            removals.remove(ledger, page)
