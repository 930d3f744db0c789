"""The client's side of a crawl: give each worker a share, watch them, and join their outcomes.

The workers divide the servers among themselves by leases. Whether one is alive is asked of the
database too, so a worker counts as lost just when others may take over its servers.
"""

import logging
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

from crawler.cluster import worker_task
from crawler.cluster.dask_connection import ANSWER_SECONDS
from crawler.cluster.vetted_workers import WorkerPool
from crawler.reports.safe_output import counted
from crawler.schedule.due_jobs import Queue
from crawler.settings import options
from crawler.work.plan_and_progress import ActiveRun, Outcome, Plan, Wait
from webbase import WebbaseError
from webbase.db.database import IDLE_SECONDS
from webbase.db.liveness import Presence
from webbase.db.transaction import Tx, chunks
from webbase.pages import pages
from webbase.registry import runs, starts
from webbase.sleep import sleep

log = logging.getLogger("webbase.main")

_LOOK_SECONDS = 0.5
_ABSENT_SECONDS = 2
"""A presence is gone for a moment before a result arrives, and after MySQL has restarted."""
_STOP_SECONDS = 3.5
_IDLE_ROUNDS = 3


@dataclass
class _Share:
    worker: str
    token: str
    future: Any
    lost_at: float | None
    """When it will count as lost, unless it shows itself before."""
    outcome: Outcome | None = None
    has_ended: bool = False

    @property
    def is_working(self) -> bool:
        return not self.has_ended and (self.lost_at is None or monotonic() < self.lost_at)


class Supervisor:
    """Runs one crawl on the workers, and goes on without those that are lost."""

    def __init__(self, pool: WorkerPool, run: ActiveRun) -> None:
        self._pool, self._plan = pool, run.plan
        self._session, self._db = run.session, run.session.db
        self._presence, self._progress, self._tick = run.presence, run.progress, run.tick
        self._reports: dict[str, tuple[int, dict[int, Wait]]] = {}
        self._tokens: set[str] = set()
        self._lost: list[_Share] = []

    def run(self) -> Outcome:
        """One round does it all, unless a worker is lost: then another sees to what is left."""
        self._pool.client.subscribe_topic(worker_task.TOPIC, self._hear)
        outcome, idle = Outcome(), 0
        while True:
            before = self._count()
            shares = self._round(self._pool.wait_for_workers(self._silent()), before)
            outcome.busy.clear()
            for each in shares:
                if each.outcome is None:
                    self._lost.append(each)
                    self._pool.say(f"the worker {each.worker} was lost; others take over its work")
                else:
                    outcome.absorb(each.outcome)
            idle = 0 if self._count() > before else idle + 1
            if outcome.cut_short or all(each.outcome for each in shares):
                break
            if not self._db.read(Queue(self._session, self._plan).servers):
                break
            if idle >= _IDLE_ROUNDS:
                raise WebbaseError("-cluster: workers keep being lost before they get anywhere")
        if self._lost:
            for ids in chunks(self._db.read(starts.ids, self._plan.selection)):
                outcome.findings.tried |= self._db.read(_tried, ids, self._plan)
        return outcome

    def _silent(self) -> set[str]:
        """The lost workers that Dask may still count on, as it does on frozen ones."""
        return {each.worker for each in self._lost if not each.future.done()}

    def _round(self, workers: list[str], requests: int) -> list[_Share]:
        plan, shares = replace(self._plan, standby=True), list[_Share]()
        if self._plan.options.budget is not None:
            # Workers that each picked the most useful pages would all pick the same.
            plan = self._plan.with_options(budget=max(0, self._plan.options.budget - requests))
            workers = workers[:1]
        try:
            with Presence(self._db) as client_presence:
                shares += (self._give(worker, plan, client_presence) for worker in workers)
                looked_at = float("-inf")
                while any(each.is_working for each in shares):
                    if monotonic() - looked_at >= _LOOK_SECONDS:
                        looked_at = monotonic()
                        self._look(shares)
                        for worker in self._new_workers(shares):
                            shares.append(self._give(worker, plan, client_presence))
                    sleep(0.05)
                    self._tick()
                    self._collect(shares)
        finally:
            # The client's presence is gone, so workers still at work save what they have and stop.
            deadline = monotonic() + _STOP_SECONDS
            while monotonic() < deadline and any(
                each.is_working and not each.future.done() for each in shares
            ):
                sleep(0.02)
            self._progress.under_way, self._progress.waits = 0, {}
        return shares

    def _give(self, worker: str, plan: Plan, client_presence: Presence) -> _Share:
        names = (f"webbase.{channel}" for channel, _ in options.CHANNELS.values())
        verbose = tuple(n for n in names if logging.getLogger(n).isEnabledFor(logging.DEBUG))
        session, token = self._session, os.urandom(16).hex()
        assignment = worker_task.Assignment(
            location=self._pool.location,
            context=session.context,
            plan=plan,
            run_id=session.run_id,
            token=token,
            client_presence=client_presence.token,
            loggers=verbose,
        )
        self._tokens.add(token)
        log.debug("the worker %s joins the run", worker)
        future = self._pool.submit(worker, worker_task.crawl, assignment)
        return _Share(worker, token, future, monotonic() + IDLE_SECONDS)

    def _new_workers(self, shares: list[_Share]) -> list[str]:
        fit, problems = self._pool.look()
        for problem in problems:
            self._pool.say(problem)
        for each in shares:
            if each.worker not in fit and each.lost_at:
                each.lost_at = min(each.lost_at, monotonic() + _ABSENT_SECONDS)
        if self._plan.options.budget is not None or any(each.outcome for each in shares):
            return []
        return sorted(set(fit) - {each.worker for each in shares} - self._silent())

    def _look(self, shares: list[_Share]) -> None:
        for each in shares:
            if not each.has_ended and self._db.read(self._presence.is_alive, each.token):
                each.lost_at = None
            elif each.lost_at is None:
                each.lost_at = monotonic() + _ABSENT_SECONDS
        working = [each.token for each in shares if each.is_working]
        reports = [self._reports[token] for token in working if token in self._reports]
        progress = self._progress
        progress.stage = f"crawling on {counted(len(working), 'worker')}"
        progress.under_way = sum(under_way for under_way, _ in reports)
        progress.waits = {key: wait for _, waits in reports for key, wait in waits.items()}
        self._count()

    def _count(self) -> int:
        """Show the run's counts, and return its requests."""
        assert self._session.run_id is not None
        for name, count in self._db.read(runs.counts, self._session.run_id).items():
            self._progress.counts[name] = count
        return self._progress.counts["requests"]

    def _collect(self, shares: list[_Share]) -> None:
        for each in shares:
            if each.has_ended or not each.future.done():
                continue
            each.has_ended = True
            try:
                result = each.future.result(timeout=ANSWER_SECONDS)
            except Exception as error:
                log.debug("no result from the worker %s: %r", each.worker, error)
                continue
            if isinstance(result, str):
                raise WebbaseError(f"on the worker {each.worker}: {result}")
            each.outcome = result

    def _hear(self, event: tuple[float, Any]) -> None:
        """Called in Dask's thread, for the reports of every run on the cluster."""
        report, now = worker_task.WorkerReport(*event[1]), monotonic()
        if report.token in self._tokens:
            waits = {k: Wait(name, now + left, why) for k, name, left, why in report.waits}
            self._reports[report.token] = (report.under_way, waits)
            for name, line in report.lines:
                logging.getLogger(name).debug("%s", line)


def _tried(tx: Tx, start_ids: Collection[int], plan: Plan) -> set[int]:
    """The home pages that this run has requested, which a lost worker cannot tell us."""
    homes = starts.load(tx, start_ids).values()
    own, tried = pages.load(tx, [start.url_id for start in homes]), set()
    for start in homes:
        if page := own.get(start.url_id):
            chain = pages.redirect_chain(tx, page.url_id) if page.redirect_id else [page]
            if any(each.checked_at and each.checked_at >= plan.started_at for each in chain):
                tried.add(start.id)
    return tried
