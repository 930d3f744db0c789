"""The answers that are in doubt after a run: telling of them, and taking them in after all."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from crawler.policy import brake, decide, doubt
from crawler.policy.attention import Cause
from crawler.policy.doubt import DoubtKind
from crawler.policy.visit_results import Body, Reading, Visit
from crawler.state import robotstxt
from crawler.state.doubt import suspect_visits
from crawler.state.home_scopes import Home
from crawler.state.page_ledger import Ledger
from crawler.state.recorder import Recorder
from crawler.state.removal import removals, soft404s
from crawler.state.session import Session
from crawler.workers.pool import read_all
from crawler.workers.tasks import ReaderFailure, Reread
from webbase.db.transaction import Tx
from webbase.pages import doubted_answers, page_events
from webbase.records import IN_DOUBT, Doubt, Page, Removal
from webbase.registry import starts
from webbase.registry.starts import Selection

_ADVICE = {
    True: "they keep their text until they return, or -approve accepts it",
    False: "they keep their text for now; -approve -dry_run lists them",
}
"""By whether the answer is a notice."""


class _Case(NamedTuple):
    """A page, with its answer in doubt and the oldest home page that is concerned."""

    kept: Doubt
    page: Page
    home: Home
    is_guarded: bool

    def task(self) -> Reread:
        body = doubt.answer_of(self.kept)
        assert isinstance(body, Body)
        as_answered = self.page._replace(
            content_type=body.content_type,
            charset=body.charset,
            headers=body.headers,
            cache_file=self.kept.cache_file,
            built_file=self.kept.built_file,
        )
        return Reread.of(as_answered, self.home.recipe)


class _DoubtCount(NamedTuple):
    """The pages of one home page that are in doubt."""

    example: _Case
    pages: int
    found_now: int


def _cases(session: Session, selection: Selection) -> Iterator[list[_Case]]:
    def read(tx: Tx, rows: list[Doubt]) -> Iterator[_Case]:
        ledger = session.ledger(tx)
        ledger.load(row.url_id for row in rows)
        for row in rows:
            homes = [home for _, home in ledger.keepers(row.url_id)]
            if homes := [home for home in homes if selection is None or home.id in selection]:
                is_guarded = suspect_visits.guardian(ledger, row.url_id) is not None
                yield _Case(row, ledger.pages[row.url_id], homes[0], is_guarded)

    after = 0
    while rows := session.db.read(doubted_answers.scan, after):
        after = rows[-1].url_id
        yield session.db.read(lambda tx, batch: list(read(tx, batch)), rows)


def settle(session: Session, selection: Selection, since: datetime) -> list[Cause]:
    """Take in what the rules no longer doubt, and tell of the doubt that needs a look."""
    tallies: dict[tuple[int, bool], _DoubtCount] = {}
    for batch in _cases(session, selection):
        _take_in(session, [case for case in batch if not case.is_guarded])
        for case in (case for case in batch if case.is_guarded):
            key = case.home.id, case.kept.kind == DoubtKind.NOTICE
            example, pages, found_now = tallies.get(key, _DoubtCount(case, 0, 0))
            is_new = (case.page.checked_at or since) >= since
            tallies[key] = _DoubtCount(example, pages + 1, found_now + is_new)
    causes: dict[int, Cause] = {}
    for (start_id, is_notice), tally in sorted(tallies.items()):
        if why := session.db.read(_alarm, tally, since):
            session.db.write(starts.update, [start_id], held_cause=why)
            message = f"{tally.example.home.start.url}: {why}; {_ADVICE[is_notice]}"
            causes[start_id] = Cause("held", start_id, message)
    if over := set(session.db.read(doubted_answers.alarmed_homes, selection)) - causes.keys():
        session.db.write(starts.update, over, held_cause=None)
    return list(causes.values())


def _alarm(tx: Tx, tally: _DoubtCount, since: datetime) -> str | None:
    """Why these pages need a look: they show a notice, or the brake would hold as many."""
    (kept, _, home, _), pages = tally.example, tally.pages
    if kept.kind == DoubtKind.NOTICE:
        return f"{pages:,} of its pages turned into the same notice, {kept.shows}"
    if pages <= brake.FEW:
        return None
    indexed, requested = page_events.count_indexed(tx, [home.id], tx.now, since)
    losses = brake.Losses(pages, 0, indexed, requested, tally.found_now)
    if brake.cause(losses, home.rules.max_removal):
        return f"{pages:,} of its pages give answers that are in doubt, such as {kept.shows}"
    return None


def approve(session: Session, selection: Selection, dry_run: bool) -> Iterator[str]:
    """Take in all that is in doubt, and name the URLs. A notice is accepted for good."""
    yield from session.db.write(robotstxt.approve, selection, dry_run)
    if not dry_run:
        for start_id in session.change(soft404s.approve, selection):
            soft404s.check_loaded(session, start_id)
    for batch in _cases(session, selection):
        if not dry_run:
            notices = (case.kept for case in batch if case.kept.kind == DoubtKind.NOTICE)
            for server_id, gist in {(each.server_id, each.gist) for each in notices}:
                session.db.write(doubted_answers.accept, server_id, gist)
            _take_in(session, batch)
            session.change(_remove_at_once, [case.page.url_id for case in batch])
        yield from (case.page.url for case in batch)


def _take_in(session: Session, cases: list[_Case]) -> None:
    def record(ledger: Ledger) -> None:
        now, visits = ledger.tx.now, []
        ledger.load(case.page.url_id for case in cases)
        for case in cases:
            page, reading = ledger.pages[case.page.url_id], readings.get(case.page.url_id)
            if isinstance(reading, ReaderFailure):
                raise reading
            if not page.marks & IN_DOUBT:
                continue  # It has returned meanwhile.
            if isinstance(reading, Reading) or not case.kept.cache_file:
                result = doubt.answer_of(case.kept, reading)
                visits.append(Visit(page.url_id, page.server_id, now, result, requested=False))
            else:
                # The answer's cache file is lost, so the next run asks for it.
                ledger.put(decide.due_now(decide.undoubted(page), now))
        Recorder(ledger).visits(visits, now, run_id=None)

    if cases:
        tasks = {case.page.url_id: case.task() for case in cases if case.kept.cache_file}
        found = read_all(session.base, list(tasks.values())) if tasks else []
        readings = dict(zip(tasks, found, strict=True))
        session.change(record)


def _remove_at_once(ledger: Ledger, url_ids: list[int]) -> None:
    """Apply these pages' removals, or the brake would hold what has just been approved."""
    for page in ledger.existing(url_ids):
        if page.removal in (Removal.PENDING, Removal.HELD):
            removals.remove(ledger, page)
