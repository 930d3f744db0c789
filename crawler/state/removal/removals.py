"""Applying removals, or holding them.

Three steps, each in short transactions that any later run can repeat: take out what is no removal
and count the rest, ask the brake, then hold or apply.
"""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from crawler.policy import brake, decide, doubt
from crawler.policy.attention import Cause
from crawler.state import home_health
from crawler.state.home_scopes import Home
from crawler.state.page_ledger import Ledger, belongs_in_index
from crawler.state.removal.moves import Moves, Successor
from crawler.state.session import Session
from webbase.db.transaction import Tx, chunks
from webbase.idset import IdSet
from webbase.pages import page_events, pages
from webbase.records import Page, Reason, Removal
from webbase.registry import starts
from webbase.registry.starts import Selection

log = logging.getLogger("webbase.crawl")

_LOOKALIKE = (Reason.DUPLICATE, Reason.SOFT_404)


class _BrakeGroup(NamedTuple):
    """What is braked together: a home page, or all those of `-depth 0` on one server."""

    start_id: int | None = None
    server_id: int | None = None


def _leaving(ledger: Ledger, url_ids: list[int]) -> list[tuple[Page, list[Home]]]:
    """The pages among these that wait to be removed, each with its home pages.

    A page that is held against a notice still belongs in the index, and so is not among them.
    """
    return [
        (page, [home for _, home in ledger.keepers(page.url_id) or ledger.claims(page.url_id)])
        for page in ledger.existing(url_ids)
        if page.removal in (Removal.PENDING, Removal.HELD) and not belongs_in_index(page)
    ]


def _group(home: Home) -> _BrakeGroup:
    if home.rules.depth == 0:
        return _BrakeGroup(server_id=home.start.server_id)
    return _BrakeGroup(home.id)


def in_state(session: Session, *states: Removal) -> Iterator[list[int]]:
    for state in states:
        after = 0
        while batch := session.db.read(pages.in_removal, state, after):
            after = batch[-1]
            yield batch


@dataclass
class _Count:
    """The pages that may be removed now, and what the brake needs to know of them."""

    eligible: list[int] = field(default_factory=list)
    leaving: Counter[_BrakeGroup] = field(default_factory=Counter)
    gone: Counter[_BrakeGroup] = field(default_factory=Counter)
    diverted: Counter[_BrakeGroup] = field(default_factory=Counter)
    """How many of the leaving pages now give a temporary redirect."""
    since: dict[_BrakeGroup, datetime] = field(default_factory=dict)
    homes: dict[int, Home] = field(default_factory=dict)
    unsettled: set[int] = field(default_factory=set)
    """Home pages with a removal that is not ours to judge now."""


class Removals:
    """Settles the pages that are to leave. `busy` servers are left to the runs that have them."""

    def __init__(
        self, session: Session, selection: Selection, since: datetime, busy: Collection[int] = ()
    ) -> None:
        self._session, self._selection, self._since, self._busy = session, selection, since, busy
        self._verdicts: dict[int, str | None] = {}
        """By home page: why its removals are held, or None. Absent if that cannot be told yet."""

    def run(self) -> list[Cause]:
        """Returns why removals were held, once for each home page or group of them."""
        total, eligible = _Count(), IdSet()
        for batch in in_state(self._session, Removal.PENDING, Removal.HELD):
            count = self._session.change(self._count, batch)
            for url_id in count.eligible:
                eligible.add(url_id)
            total.leaving.update(count.leaving)
            total.gone.update(count.gone)
            total.diverted.update(count.diverted)
            total.since |= {k: min(at, total.since.get(k, at)) for k, at in count.since.items()}
            total.homes |= count.homes
            total.unsettled |= count.unsettled
        self._session.db.read(self._judge, total)
        holding: set[int] = set()
        for batch in chunks(eligible):
            holding |= self._session.change(self._apply, batch)
        tidy(self._session, self._selection, holding | total.unsettled)
        causes = {}
        for home in (total.homes[key] for key in sorted(holding)):
            if why := self._verdicts.get(home.id):
                message = f"removals are held for {home.start.url}: {why}"
                causes[_group(home), why] = Cause("held", home.id, message)
        return list(causes.values())

    def _count(self, ledger: Ledger, batch: list[int]) -> _Count:
        count, leaving = _Count(), []
        for page, homes in _leaving(ledger, batch):
            selected = self._selection is None or any(home.id in self._selection for home in homes)
            if not selected or page.server_id in self._busy:
                count.unsettled.update(home.id for home in homes)
            elif page.indexed_version is None:
                count.eligible.append(page.url_id)
                count.homes |= {home.id: home for home in homes}
            else:
                leaving.append((page, homes))
        moved = {home.id for _, homes in leaving for home in homes if home.start.moved_from}
        moves, moving = Moves(ledger, leaving), starts.exploring(ledger.tx, moved)
        for page, homes in leaving:
            is_pending = page.removal == Removal.PENDING
            if is_pending and page.reason == Reason.SOFT_404 and page.checked_at:
                # Its last answer was taken for a new text if it came before the probe's.
                page_events.retract(ledger.tx, "changed", [page.url_id], page.checked_at)
            if _was_never_right(page, homes, self._since):
                page_events.retract(
                    ledger.tx, "added", [page.url_id], page.indexed_at or ledger.tx.now
                )
                ledger.put(decide.removed(page))
            elif isinstance(found := moves.find(page), Page):
                moves.apply(page, found, homes[0])
            elif found is Successor.PENDING or any(home.id in moving for home in homes):
                count.unsettled.update(home.id for home in homes)
            else:
                self._tally(count, page, homes)
        return count

    def _tally(self, count: _Count, page: Page, homes: list[Home]) -> None:
        count.eligible.append(page.url_id)
        count.homes |= {home.id: home for home in homes}
        checked = page.checked_at or self._since
        for group in {_group(home) for home in homes}:
            count.leaving[group] += 1
            count.diverted[group] += doubt.is_diverted(page)
            # A run that was killed leaves what it found to us.
            if not page.is_ruled_out and (
                page.removal == Removal.PENDING or checked >= self._since
            ):
                began = min(home.start.pass_started_at or self._since for home in homes)
                if checked >= min(began, self._since) or not page.is_document:
                    count.gone[group] += 1
                    found = min(page.visited_at or self._since, self._since)
                    count.since[group] = min(found, count.since.get(group, found))

    def _judge(self, tx: Tx, total: _Count) -> None:
        losses: dict[_BrakeGroup, brake.Losses | None] = {}
        for home in total.homes.values():
            group, cause = _group(home), None
            if home.rules.max_removal < brake.OFF:
                if home.rules.depth:
                    state = home_health.check(tx, self._session.homes, home)
                    is_unasked = state.is_untried and state.end.url_id == home.start.url_id
                    if is_unasked and home.start.crawled_at:
                        total.unsettled.add(home.id)
                        continue
                    cause = state.failure and "the home page is failing"
                    cause = cause or self._diversion(tx, home, total.diverted[group])
                if group not in losses:
                    losses[group] = self._losses(tx, total, home)
                if cause is None and (own := losses[group]):
                    cause = brake.cause(own, home.rules.max_removal)
            self._verdicts[home.id] = cause

    def _diversion(self, tx: Tx, home: Home, diverted: int) -> str | None:
        """Why to hold the removals, if temporary redirects take the home page and most others.

        Doubt catches this where all lead to one place. Where each leads to its own, only the texts
        found there show whether the site has moved, and the pages that have moved are not counted.
        """
        if diverted < 2:
            return None
        chain = pages.redirect_chain(tx, home.start.url_id)
        if not any(page.removal and doubt.is_diverted(page) for page in chain):
            return None
        indexed, _ = page_events.count_indexed(tx, [home.id], self._since, self._since)
        why = f"{diverted} of {indexed} pages redirect temporarily, the home page among them"
        return why if 2 * diverted > indexed else None

    def _losses(self, tx: Tx, total: _Count, home: Home) -> brake.Losses | None:
        group = _group(home)
        ids = starts.single_on_server(tx, group.server_id) if group.server_id else [home.id]
        removed = page_events.removals_since(tx, ids, tx.now - brake.WINDOW)
        if not total.leaving[group] or total.leaving[group] + removed <= brake.FEW:
            return None
        since = total.since.get(group, self._since)
        # What a pass adds must not make its losses look small, unless it had nothing to replace.
        began = _pass_start(home, since)
        before = min(began, since) if began and page_events.any_indexed(tx, ids, began) else since
        indexed, requested = page_events.count_indexed(tx, ids, before, since)
        return brake.Losses(total.leaving[group], removed, indexed, requested, total.gone[group])

    def _apply(self, ledger: Ledger, batch: list[int]) -> set[int]:
        holding: dict[int, Home] = {}
        removed: Counter[int] = Counter()
        for page, homes in _leaving(ledger, batch):
            holders = [home for home in homes if self._holds(home, page)]
            if holders and page.indexed_version is not None:
                holding |= {home.id: home for home in holders}
                _hold(ledger, page, holders[0])
            elif not holders and all(home.id in self._verdicts for home in homes):
                removed.update(home.id for home in homes if page.indexed_version is not None)
                remove(ledger, page)
        page_events.note_removals(ledger.tx, removed)
        for home in holding.values():
            if cause := self._verdicts.get(home.id):
                starts.update(ledger.tx, [home.id], held_cause=cause)
            if home.start.held_limit is None or home.rules.max_removal > home.start.held_limit:
                _set_held(ledger, home, home.rules.max_removal)
        return set(holding)

    def _holds(self, home: Home, page: Page) -> bool:
        """Whether a home page holds a page's removal.

        What is held stays so until it returns, or is approved, or the limit is raised.
        """
        limit = home.start.held_limit
        if self._verdicts.get(home.id):
            return True
        waits = page.removal == Removal.HELD or page.indexed_version is None
        return waits and limit is not None and home.rules.max_removal <= limit


def _pass_start(home: Home, since: datetime) -> datetime | None:
    """When the home page's latest pass began, unless it was complete before `since`."""
    began, completed = home.start.pass_started_at, home.start.crawled_at
    return None if began and completed and began <= completed < since else began


def _since_pass(moment: datetime | None, home: Home) -> bool:
    began = home.start.pass_started_at
    return moment is not None and began is not None and moment >= began


def _was_never_right(page: Page, homes: list[Home], since: datetime) -> bool:
    """Whether a page was indexed in this very pass, and only because something was not yet known.

    That may be its double, the not-found page, or a trap that it lies in or behind.
    """
    unchanged = page.indexed_at and page.changed_at and page.changed_at <= page.indexed_at
    is_fresh = all(_pass_start(h, since) and _since_pass(page.indexed_at, h) for h in homes)
    is_needless = page.reason in (*_LOOKALIKE, Reason.TRAP, Reason.ACTION)
    # A run reads each page once, so it is what the run learnt that cut off a page which it added.
    is_cut_off = page.reason == Reason.ORPHAN and (page.indexed_at or datetime.min) >= since
    return (is_needless or is_cut_off) and bool(unchanged) and is_fresh


def _repeats(ledger: Ledger, page: Page) -> bool:
    """Whether a page says what another page or the site's not-found page says."""
    return page.reason in _LOOKALIKE or (page.reason == Reason.ORPHAN and ledger.has_double(page))


def _hold(ledger: Ledger, page: Page, home: Home) -> None:
    if page.removal == Removal.HELD:
        return
    version = page.indexed_version
    has_changed = version == page.version > 1 and _since_pass(page.changed_at, home)
    if has_changed and _repeats(ledger, page):
        # It was the first to show a maintenance notice, which took the place of its text.
        version = page.version - 1
    log.debug("the removal of %s is held", page.url)
    ledger.event(page.url_id, "held", page.reason or page.status)
    ledger.put(page._replace(removal=Removal.HELD, indexed_version=version))


def remove(ledger: Ledger, page: Page) -> None:
    if page.indexed_version is not None:
        log.debug("%s is removed", page.url)
        ledger.event(page.url_id, "removed", page.reason or page.status)
    ledger.put(decide.removed(page))


def _set_held(ledger: Ledger, home: Home, limit: float | None) -> None:
    starts.update(ledger.tx, [home.id], held_limit=limit)
    ledger.tx.invalidate()
    ledger.touch([page.url_id for page in pages.redirect_chain(ledger.tx, home.start.url_id)])


def tidy(session: Session, selection: Selection, unsettled: Collection[int]) -> None:
    """End the holds and moves of all selected home pages but the `unsettled` ones."""

    def release(ledger: Ledger, released: list[int], arrived: list[int]) -> None:
        for home in ledger.homes.load(ledger.tx, released).values():
            _set_held(ledger, home, None)
        starts.update(ledger.tx, arrived, moved_from=None, moved_by_user=False)
        ledger.tx.invalidate()

    released, arrived = (
        [key for key in session.db.read(find, selection) if key not in unsettled]
        for find in (starts.holding, starts.moving)
    )
    if released or arrived:
        session.change(release, released, arrived)


def approve(session: Session, selection: Selection, dry_run: bool) -> Iterator[str]:
    """Apply held removals, and name the pages."""

    def work(ledger: Ledger, batch: list[int]) -> list[str]:
        named = []
        for page, homes in _leaving(ledger, batch):
            holders = {home.id for home in homes if home.start.held_limit is not None}
            is_held = page.removal == Removal.HELD
            waits = page.indexed_version is None and holders
            if (is_held or waits) and (selection is None or holders.intersection(selection)):
                if is_held:
                    named.append(page.url)
                if not dry_run:
                    remove(ledger, page)
        return named

    for batch in in_state(session, Removal.HELD, Removal.PENDING):
        yield from session.change(work, batch)
    if not dry_run:
        session.db.write(lambda tx: page_events.forgive_removals(tx, starts.ids(tx, selection)))
        moving = set(session.db.read(starts.moving, selection))
        tidy(session, selection, moving - set(session.db.read(starts.holding, selection)))
