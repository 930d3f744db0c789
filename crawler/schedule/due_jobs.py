"""What is due in this run, with the rules under which to ask for it."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from crawler.policy.options.stored_options import Rules, shared
from crawler.policy.timing import due_dates, revisit
from crawler.state.home_scopes import Home
from crawler.state.page_ledger import is_watched
from crawler.state.session import Session
from crawler.state.sitemaps.sitemaps import delay as sitemap_delay
from crawler.work.pending_job import Job
from crawler.work.plan_and_progress import Plan
from webbase.db.transaction import Tx
from webbase.pages import frontier, members, pages, sitemaps
from webbase.pages.frontier import Cursor
from webbase.records import Member, Page, Reason, Sitemap, utcnow

_NOT_SCHEDULING = {"robot_delay", "give_up_delay"}
_NEW_PAGE_GAIN = 365.0
"""A page that we lack is worth a copy that has been stale for about this many days."""


def own_delays(one_run: Mapping[str, Any]) -> list[float]:
    """The days between visits that are given for one run, and so are in no stored due date."""
    names = one_run.keys() - _NOT_SCHEDULING
    delays = [one_run[name] for name in names if name.endswith("_delay")]
    return [*delays, Rules.min_delay] if "adaptive" in names else delays


class _Candidate(NamedTuple):
    """A page for a limited run. The greater one is the more useful."""

    is_untried: bool
    gain: float
    seniority: int
    job: Job


class Batch(NamedTuple):
    """Some of a server's jobs, and where to go on reading if there are more."""

    jobs: list[Job]
    cursor: Cursor | None
    more: bool


class Queue:
    """Reads jobs from the base. It stores nothing: a job is a row that is due."""

    def __init__(self, session: Session, plan: Plan) -> None:
        self._homes, self._plan = session.homes, plan
        self.has_own_delays = bool(own_delays(session.context.one_run))

    def _horizon(self) -> datetime:
        if self.has_own_delays:
            return datetime(9000, 1, 1)
        return max(utcnow(), self._plan.started_at + due_dates.GRACE)

    def servers(self, tx: Tx) -> list[int]:
        return frontier.servers(tx, self._horizon(), self._plan.started_at, self._plan.selection)

    def with_work(self, tx: Tx, server_ids: Iterable[int]) -> list[int]:
        """The servers that may still have something due, after the work of other processes."""
        since = self._plan.started_at
        return [
            key
            for key in server_ids
            if frontier.any_due(tx, key, self._horizon(), since) or any(self._sitemap_jobs(tx, key))
        ]

    def take(
        self, tx: Tx, server_id: int, after: Cursor | None, limit: int, skip: Collection[int] = ()
    ) -> Batch:
        """The next jobs on a server: home pages, then sitemaps, then the longest due."""
        found = frontier.due(tx, server_id, self._horizon(), self._plan.started_at, after, limit)
        jobs = self._page_jobs(tx, [page for page in found if page.url_id not in skip])
        if after is None:
            jobs += (job for job in self._sitemap_jobs(tx, server_id) if job.key not in skip)
        jobs.sort(key=lambda job: min(job.level, 3))
        if found and found[-1].due_at:
            after = (found[-1].due_at, found[-1].url_id)
        return Batch(jobs, after, len(found) == limit)

    def named(self, tx: Tx) -> list[Job]:
        return self._page_jobs(tx, pages.load(tx, self._plan.only or ()).values())

    def still_due(self, tx: Tx, server_id: int, chosen: list[Job]) -> list[Job]:
        """Jobs that were chosen earlier, as they are now: others may have done or dropped some."""
        keys = [job.key for job in chosen]
        found = pages.load(tx, [key for key in keys if key > 0]).values()
        unchecked = [page for page in found if self._plan.only or self._is_unchecked(page)]
        jobs = self._page_jobs(tx, unchecked)
        jobs += self._sitemap_jobs(tx, server_id) if min(keys) < 0 else ()
        current = {job.key: job for job in jobs}
        return [current[key] for key in keys if key in current]

    def _is_unchecked(self, row: Page | Sitemap) -> bool:
        return not row.checked_at or row.checked_at < self._plan.started_at

    def _is_selected(self, start_id: int) -> bool:
        return self._plan.selection is None or start_id in self._plan.selection

    def _page_jobs(self, tx: Tx, found: Collection[Page]) -> list[Job]:
        memberships = members.of_urls(tx, [page.url_id for page in found])
        homes = self._homes.load(tx, {key for own in memberships.values() for key in own})
        jobs = []
        for page in found:
            own = sorted(memberships[page.url_id].values(), key=Member.precedence)
            claims = [(m, homes[m.start_id]) for m in own if m.start_id in homes]
            admitted = [(m, home) for m, home in claims if _asks_for(m, page)] or [
                (m, home) for m, home in claims if m.is_banned_home
            ]
            ours = [home for _, home in admitted if self._is_selected(home.id)]
            if ours and (self._plan.only or self._is_due(page, ours, is_watched(page, admitted))):
                level = min(member.level for member, _ in admitted)
                rules = shared([home.rules for _, home in admitted])
                _, first = admitted[0]
                others = tuple(home.start.url for _, home in admitted[1:])
                jobs.append(Job(page, rules, first, 1 if level == 1 else level + 1, others))
        return jobs

    def _is_due(self, page: Page, homes: list[Home], watched: bool) -> bool:
        if not page.scheduled or page.due_at is None:
            return page.due_at is not None
        if self._plan.resume and all(_has_tried(home, page) for home in homes):
            return False
        due = page.due_at
        if self.has_own_delays:
            due = due_dates.due_at(page, (home.rules for home in homes), watched)
        return due_dates.is_due(due, page.checked_at, self._plan.started_at)

    def _sitemap_jobs(self, tx: Tx, server_id: int) -> Iterator[Job]:
        rows = list(filter(self._is_unchecked, sitemaps.on_server(tx, server_id)))
        readers = sitemaps.readers(tx, [row.url_id for row in rows])
        for row in rows:
            ours = filter(self._is_selected, readers.get(row.url_id, ()))
            homes = [home for _, home in sorted(self._homes.load(tx, ours).items())]
            if not homes:
                continue
            if row.visited_at is not None:
                due = row.visited_at + sitemap_delay(row, (home.rules for home in homes))
                tried = self._plan.resume and all(_has_tried(home, row) for home in homes)
                if tried or not due_dates.is_due(due, row.checked_at, self._plan.started_at):
                    continue
            yield Job(row, shared([home.rules for home in homes]), homes[0], 2)

    def most_useful(
        self, tx: Tx, server_ids: Iterable[int], limit: int, skip: Collection[int] = ()
    ) -> list[Job]:
        """The best `limit` pages for a limited run, and the sitemaps that are due.

        A new home page comes first, and then the sitemaps. After that the sites take turns, and
        what an open pass has tried comes last.
        """
        best: dict[int, list[_Candidate]] = {}
        chosen: list[Job] = []
        for server_id in server_ids:
            batch = Batch([], None, True)
            while batch.more:
                batch = self.take(tx, server_id, batch.cursor, 1000, skip)
                for job in batch.jobs:
                    if isinstance(job.row, Sitemap):
                        chosen.append(job)
                        continue
                    heap = best.setdefault(job.home.id, [])
                    candidate = _Candidate(
                        is_untried=not _has_tried(job.home, job.row),
                        gain=self._gain(job.row, job.level),
                        seniority=-job.row.url_id,
                        job=job,
                    )
                    push = heapq.heappush if len(heap) < limit else heapq.heappushpop
                    push(heap, candidate)
                if sum(map(len, best.values())) > 4 * limit + 10_000:
                    kept, best = _in_turns(best.values(), limit), {}
                    for entry in reversed(kept):
                        heapq.heappush(best.setdefault(entry.job.home.id, []), entry)
        chosen += (entry.job for entry in _in_turns(best.values(), limit))
        return sorted(chosen, key=_is_new_home_page, reverse=True)

    def _gain(self, page: Page, level: int) -> float:
        if page.checked_at is None:
            return _NEW_PAGE_GAIN * (1 + 1 / level)
        age = (self._plan.started_at - page.checked_at) / timedelta(days=1)
        return revisit.usefulness(page.history, age)


def _is_new_home_page(job: Job) -> bool:
    return job.level == 1 and job.row.checked_at is None


def _asks_for(member: Member, page: Page) -> bool:
    """An indexed orphan that is due at once gets a last visit, to learn what became of it."""
    if member.reason == Reason.ORPHAN and member.deferred:
        return page.indexed_version is not None and not page.scheduled
    return member.reason is None


def _in_turns(heaps: Iterable[list[_Candidate]], limit: int) -> list[_Candidate]:
    turns = (
        ((not entry.is_untried, turn, -entry.gain, -entry.seniority), entry)
        for heap in heaps
        for turn, entry in enumerate(sorted(heap, reverse=True))
    )
    return [entry for _, entry in heapq.nsmallest(limit, turns)]


def _has_tried(home: Home, row: Page | Sitemap) -> bool:
    began = home.start.pass_started_at
    return row.checked_at is not None and began is not None and row.checked_at >= began
