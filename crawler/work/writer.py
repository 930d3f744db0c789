"""The run's one writer. It gathers what the lanes bring and records it in batches."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import monotonic
from typing import Concatenate, NamedTuple, ParamSpec, Protocol, TypeVar

from crawler.async_helpers import Signal
from crawler.policy.visit_results import (
    AnyVisit,
    ProbeVisit,
    RobotsVisit,
    SitemapVisit,
    Visit,
    reading_of,
)
from crawler.state import layouts, robotstxt
from crawler.state.doubt import suspect_visits
from crawler.state.links.learn_traps import Traps, Visited, visited
from crawler.state.links.reachability import walk_dirty, walk_on
from crawler.state.recorder import Recorded, Recorder
from crawler.state.removal import soft404s
from crawler.state.session import Session
from crawler.state.sitemaps import sitemaps
from crawler.work.plan_and_progress import Plan
from crawler.work.watchdog import Watchdog
from webbase.db.liveness import Presence
from webbase.db.transaction import Tx
from webbase.records import Server
from webbase.registry import servers, starts
from webbase.registry.starts import Selection

log = logging.getLogger("webbase.webbase")
P = ParamSpec("P")
T = TypeVar("T")

Item = AnyVisit | None
"""None gives the lease back."""

_SECONDS = 0.5
_BATCH = 25_000
"""The weight of a full batch. A link weighs one, and a page a hundred."""


class HasServer(Protocol):
    """Keeps a server's row up to date. The latest is stored along with each item."""

    server: Server


class _QueuedVisit(NamedTuple):
    pace: HasServer
    item: Item
    weight: int
    done: Callable[[bool], None]
    """Told whether the server was still ours."""


def _weight(item: Item) -> int:
    if isinstance(item, SitemapVisit):
        return 100 + 3 * len(item.entries or ())
    reading = reading_of(item.result) if isinstance(item, Visit) else None
    return 100 + (len(reading.links) + len(reading.content.packed) // 200 if reading else 0)


class _WrittenBatch(NamedTuple):
    ours: set[int]
    """The servers whose leases we still had. What came from others was dropped."""
    recorded: Recorded
    probed: list[int]
    """The home pages with a new not-found page."""
    waiting: suspect_visits.Waiting
    visited: list[Visited]


class Writer:
    """All of a crawl's use of the database goes through its one thread."""

    def __init__(
        self, session: Session, plan: Plan, presence: Presence, watchdog: Watchdog
    ) -> None:
        self._session, self._plan, self._presence = session, plan, presence
        self._watchdog = watchdog
        self._thread = ThreadPoolExecutor(1, "webbase-db")
        self._entries: list[_QueuedVisit] = []
        self._waiting: suspect_visits.Waiting = {}
        self._traps = Traps(session)
        self._weight = 0
        self._visits: Counter[int] = Counter()
        """How many visits were recorded, by server."""
        self._closing = False
        self._write_at = 0.0
        self._generation: int | None = None
        self.rule_changes = 0
        """How often others were seen to have changed the rules, which outdates jobs in hand."""
        self._arrived, self._drained = Signal(), Signal()

    async def call(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run something in the database's thread, after all that is already there."""
        loop = asyncio.get_running_loop()
        with self._watchdog.excused():
            return await loop.run_in_executor(self._thread, partial(work, *args, **kwargs))

    async def read(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self.call(lambda: self._session.db.read(work, *args, **kwargs))

    async def write(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self.call(lambda: self._session.db.write(work, *args, **kwargs))

    async def walk(self, selection: Selection) -> None:
        """Work out again which pages these home pages reach, where that is out of date."""
        if dirty := await self.read(starts.dirty, selection):
            await self.call(walk_on, self._session, dirty)

    async def review_traps(self) -> bool:
        """Judge the patterns of URLs once more. Returns whether that may have made a page due."""
        return bool(await self.call(self._traps.finish))

    async def until_room(self) -> None:
        await self._drained.until(lambda: self._weight < 6 * _BATCH)

    def submit(
        self, pace: HasServer, item: Item, done: Callable[[bool], None] = lambda _: None
    ) -> None:
        entry = _QueuedVisit(pace, item, _weight(item), done)
        self._entries.append(entry)
        self._weight += entry.weight
        if len(self._entries) == 1:
            self._write_at = monotonic() + _SECONDS
        if len(self._entries) == 1 or self._weight >= _BATCH:
            self._arrived.announce()

    def hurry(self, within: float = 0) -> None:
        """Write sooner, since a lane has nothing to do until its results are recorded."""
        if monotonic() + within < self._write_at:
            self._write_at = monotonic() + within
            self._arrived.announce()

    def finish(self) -> None:
        self._closing = True
        self._arrived.announce()

    def notice_rule_change(self, tx: Tx) -> None:
        if self._generation not in (None, tx.generation):
            self.rule_changes += 1
        self._generation = tx.generation

    async def run(self, tell: Callable[[Recorded], None]) -> None:
        """Record what is submitted until `finish` is called, and `tell` of each batch."""
        while True:
            await self._arrived.until(lambda: self._entries or self._closing)
            if not self._entries:
                return
            await self._gather()
            count = weight = 0
            while count < len(self._entries) and weight < _BATCH:
                weight += self._entries[count].weight
                count += 1
            batch, self._entries = self._entries[:count], self._entries[count:]
            items = [(entry.pace.server, entry.item) for entry in batch]
            ours, recorded = await self.call(self._record, items)
            self._weight -= weight
            self._watchdog.allow()
            tell(recorded)
            for entry in batch:
                entry.done(entry.pace.server.id in ours)
            self._drained.announce()

    async def _gather(self) -> None:
        while not self._closing and self._weight < _BATCH and self._write_at > monotonic():
            await self._arrived.once(self._write_at - monotonic())

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _record(self, items: list[tuple[Server, Item]]) -> tuple[set[int], Recorded]:
        session = self._session
        visits = (item for _, item in items if isinstance(item, Visit))
        session.base.cache.make_durable(name for visit in visits for name in visit.cache_files())
        ours, recorded, probed, self._waiting, seen = session.db.write(self._write, items)
        log.debug("recorded a batch of %d", len(items))
        for start_id in probed:
            soft404s.check_loaded(session, start_id)
        for server, item in items:
            if isinstance(item, Visit):
                self._visits[server.id] += 1
                # Sites that share the server may begin late, so it is tried at each doubling.
                rounds, rest = divmod(self._visits[server.id], 2 * layouts.SAMPLE_SIZE)
                if rest == 0 and rounds.bit_count() == 1:
                    layouts.during_crawl(session, server.id)
        recorded.woken |= walk_dirty(session, sorted(recorded.rerouted))
        recorded.woken |= self._traps.note(seen)
        session.db.read(self.notice_rule_change)
        return ours, recorded

    def _write(self, tx: Tx, items: list[tuple[Server, Item]]) -> _WrittenBatch:
        """Record a batch. The writer's state is left alone, since this may be tried again."""
        session, start = self._session, self._plan.started_at
        self.notice_rule_change(tx)
        states = {server.id: server for server, _ in items}
        released = {server.id for server, item in items if item is None}
        ours = self._save_servers(tx, states, released)
        items = [(server, item) for server, item in items if server.id in ours]
        lost = states.keys() - ours
        waiting = {k: each for k, each in self._waiting.items() if each.visit.server_id not in lost}
        recorded, probed, urgent = Recorded(), [], set()
        ledger = session.ledger(tx)
        for server, item in items:
            if isinstance(item, RobotsVisit):
                urgent.update(robotstxt.record(tx, server.id, item))
            elif isinstance(item, ProbeVisit) and soft404s.record_probe(ledger, item):
                probed.append(item.start_id)
        visits = [item for _, item in items if isinstance(item, Visit)]
        is_last = bool(released and waiting) and not servers.holds_any(tx, self._presence)
        visits, left = suspect_visits.Sifter(ledger, start).sift(visits, waiting, released, is_last)
        if visits:
            recorded = Recorder(ledger).visits(visits, start, session.run_id)
        for _, item in items:
            if isinstance(item, SitemapVisit):
                urgent |= sitemaps.record(ledger, item, start)
        ledger.close()
        recorded.woken |= ledger.woken
        recorded.progressed = bool(visits) or any(
            isinstance(each, SitemapVisit) for _, each in items
        )
        if urgent := recorded.rerouted | urgent:
            recorded.rerouted = set(starts.dirty(tx, urgent))
        self._generation = tx.generation
        return _WrittenBatch(ours, recorded, probed, left, visited(ledger, visits))

    def _save_servers(self, tx: Tx, states: dict[int, Server], released: set[int]) -> set[int]:
        """Store the pace of the servers that are still ours, and return their ids."""
        rows = [
            states[key]._replace(
                holder=None if key in released else stored.holder, wanted_by=stored.wanted_by
            )
            for key, stored in servers.load(tx, states).items()
            if stored.holder == self._presence.token
        ]
        servers.save(tx, rows)
        return {row.id for row in rows}
