"""One run from its start to its summary: open passes, crawl, settle, index."""

import contextlib
import logging
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

from crawler.notify.dispatch import run_and_notify
from crawler.policy import decide
from crawler.policy.attention import Cause
from crawler.policy.options import values
from crawler.reports import advice
from crawler.schedule.due_jobs import Queue
from crawler.schedule.run_event_loop import Crawl, check_links, locally
from crawler.settings import options
from crawler.settings.run_options import RunOptions
from crawler.state import end_of_run, home_health, layouts, retract_copied_edits
from crawler.state.doubt import first_crawl, report_and_approve
from crawler.state.links.reachability import walk_dirty
from crawler.state.page_ledger import Ledger
from crawler.state.reapply import OutOfTime, reapply
from crawler.state.removal import takedown
from crawler.state.removal.removals import Removals
from crawler.state.session import Session
from crawler.state.sitemaps import sitemaps
from crawler.summary import Summary
from crawler.work.plan_and_progress import ActiveRun, Outcome, Plan
from crawler.workers.tasks import ReaderFailure
from crawler.workspace import Workspace
from indexer_hooks.engines import registry
from indexer_hooks.feed import sync
from indexer_hooks.feed.indexer_process import IndexerProcess
from webbase import UsageError, WebbaseError
from webbase.db.liveness import Presence
from webbase.db.schema import EFFECTS
from webbase.db.transaction import Tx, chunks
from webbase.maintenance import clock_skew
from webbase.pages import doubted_answers, frontier, lessons, page_events, pages
from webbase.records import utcnow
from webbase.registry import runs, servers, starts

log = logging.getLogger("webbase.main")


def update(
    workspace: Workspace,
    given: Mapping[str, Any],
    selection: frozenset[int] | None,
    *,
    resume: bool = False,
    named: bool = False,
    only: tuple[int, ...] | None = None,
    engine: bool = True,
) -> Summary:
    """Run under these checked options, and those of the config file.

    `named` says that the home pages were given by URL.
    """
    how = {**workspace.config.settings, **given}
    chosen = RunOptions(**{name: how[name] for name in options.RUN if name in how})
    plan = Plan(utcnow(), chosen, selection, resume, only)
    if only:
        # The config file's limits are for passes, not for pages asked for by name.
        plan = plan.with_options(budget=None, max_time=None)
    one_run = {name: how[name] for name in options.ONE_RUN if name in how}
    if one_run.get("min_delay", 0) > one_run.get("max_delay", values.MAX_DAYS):
        raise UsageError("-min_delay is above -max_delay")
    crawl = None
    if chosen.cluster is not None:
        from crawler.cluster.check_and_start import on_cluster

        crawl = on_cluster(workspace, chosen.cluster, plan)
    by_url = selection if named and selection else ()
    work = partial(run, workspace, plan, one_run=one_run, named=by_url, engine=engine, crawl=crawl)
    return run_and_notify(workspace, work, plan.started_at)


def run(
    workspace: Workspace,
    plan: Plan,
    *,
    one_run: Mapping[str, Any] | None = None,
    named: Collection[int] = (),
    engine: bool = True,
    crawl: Crawl | None = None,
) -> Summary:
    """`named` are home pages given by URL. Without `engine` only the hooks are fed."""
    session = workspace.session(one_run, obeys=not plan.options.norobot_exclusion)
    db, hooks = workspace.base.db, not plan.options.no_hook
    session.forced_since = plan.forced_since
    workspace.base.cache.check()
    workspace.check_hooks()
    deadline = monotonic() + (math.inf if plan.options.max_time is None else plan.options.max_time)
    db.hurry.clear()
    with Presence(db) as presence:
        if ahead := db.write(clock_skew.take_back, plan.started_at):
            workspace.say(
                f"an earlier run's clock said {ahead:%Y-%m-%d %H:%M} UTC, which is ahead of this"
                " one's; what it checked is due again"
            )
        run_id = session.run_id = db.write(runs.begin, presence, plan.started_at)
        log.debug("run %d on %s", run_id, workspace.address)
        try:
            active = ActiveRun(session, plan, presence, workspace.progress)
            with _feeding(workspace, hooks, engine, deadline) as tick:
                feeding = replace(active, tick=tick)
                outcome, causes = _stages(feeding, run_id, crawl or locally(), named, deadline)
            if plan.only is None and not outcome.cut_short:
                causes += check_links(active)
        except BaseException as error:
            db.hurry.set()
            with contextlib.suppress(WebbaseError):
                ending = runs.outcome_after(error)
                db.write(lambda tx: runs.finish(tx, run_id, ending, _totals(tx, run_id, plan)))
                if isinstance(error, WebbaseError):
                    db.write(runs.add_causes, run_id, [str(error)])
            db.hurry.clear()
            raise

        def finish(tx: Tx) -> Summary:
            totals = _totals(tx, run_id, plan)
            problems = tuple(dict.fromkeys(cause.message for cause in causes))
            look = any(cause.is_news for cause in causes) or pages.count_braked(tx) > 0
            runs.finish(tx, run_id, "attention" if look else "done", totals)
            runs.add_causes(tx, run_id, problems)
            tried, requests = outcome.findings.tried, totals["requests"]
            stop = f"stopped by {outcome.cut_short}; the next run goes on from here"
            notes = (
                *([stop] if outcome.cut_short else []),
                *outcome.work_left(requests),
                *advice.depth_notes(tx, run_id, named),
                *advice.lessons_in_words(lessons.of_run(tx, run_id)),
                *advice.after_run(tx, session.homes, tried, requests),
            )
            return Summary(
                **totals,
                needs_a_look=look,
                problems=problems,
                notes=notes,
                run_id=run_id,
                tried=frozenset(tried),
                causes=tuple(causes),
            )

        return db.write(finish)


def _stages(
    active: ActiveRun, run_id: int, crawl: Crawl, named: Collection[int], deadline: float
) -> tuple[Outcome, list[Cause]]:
    """Apply the rules, crawl what is due, and settle. Also returns what went wrong."""
    session, plan, progress = active.session, active.plan, active.progress
    db, causes = session.db, []
    try:
        takedown.finish(session)
    except WebbaseError as error:
        causes.append(Cause("takedown", None, f"a takedown is unfinished: {error}"))

    progress.stage = "applying the rules"
    try:
        reapply(session, plan.selection, deadline=deadline)
    except ReaderFailure as failure:
        causes.append(Cause("reader", None, str(failure)))
    except OutOfTime:
        return Outcome(cut_short="-max_time"), causes

    _open(session, plan, named)
    if plan.only:
        server_ids = sorted({page.server_id for page in db.read(pages.load, plan.only).values()})
    else:
        server_ids = db.read(Queue(session, plan).servers)
    db.write(runs.note_sites, run_id, server_ids)
    outcome = Outcome()
    if plan.only or server_ids:
        progress.stage, progress.plan = "crawling", plan
        outcome = crawl(active)
    if outcome.did_everything:
        # A home page that was taken down is never tried, and the user should hear of it.
        outcome.findings.tried.update(named)

    progress.stage, progress.plan = "settling", None
    if plan.only is None:
        try:
            visits = outcome.findings.visits
            layouts.after_crawl(session, plan.selection, server_ids, visits, plan.started_at)
        except ReaderFailure as failure:
            causes.append(Cause("reader", None, str(failure)))
    causes += _settle(session, plan, active.presence, outcome)
    retract_copied_edits.retract(session, run_id)
    return outcome, causes


def _open(session: Session, plan: Plan, named: Collection[int]) -> None:
    db, at = session.db, plan.started_at
    walk_dirty(session, db.read(starts.dirty, plan.selection))
    if plan.only is not None:
        return
    db.write(starts.open_passes, plan.selection, at, plan.options.noheuristics and not plan.resume)
    if plan.options.noheuristics:
        began: dict[Any, list[int]] = {}
        for start in db.read(starts.load, db.read(starts.ids, plan.selection)).values():
            began.setdefault(start.pass_started_at, []).append(start.id)
        for since, ids in began.items():
            for batch in session.member_batches(ids):
                db.write(frontier.force, batch, since)
            db.write(sitemaps.make_due, ids, since, also_absent=True)
    for ids in chunks(db.read(starts.tried, named), 200):
        session.change(_retry_failing, ids)


def _retry_failing(ledger: Ledger, start_ids: list[int]) -> None:
    for home in ledger.homes.load(ledger.tx, start_ids).values():
        if home_health.check(ledger.tx, ledger.homes, home).failure:
            chain = [page.url_id for page in pages.redirect_chain(ledger.tx, home.start.url_id)]
            ledger.load(chain)
            for page in (ledger.pages[key] for key in chain if home.id in ledger.members[key]):
                ledger.put(decide.due_now(page, ledger.tx.now))


def _settle(session: Session, plan: Plan, presence: Presence, outcome: Outcome) -> list[Cause]:
    if plan.only is None:
        trust = outcome.did_everything and Queue(session, plan).has_own_delays
        new = set(session.db.read(doubted_answers.first_crawls, plan.selection))
        end_of_run.complete_passes(session, plan.selection, plan.started_at, trust)
        for start_id in new.difference(session.db.read(doubted_answers.first_crawls, new)):
            first_crawl.review(session, start_id)
        end_of_run.apply_deferred(session, plan.selection)
    else:
        walk_dirty(session, session.db.read(starts.dirty, plan.selection))
    spared = session.db.read(servers.held_by_others, presence) | outcome.locked_out
    held = report_and_approve.settle(session, plan.selection, plan.started_at)
    held += Removals(session, plan.selection, plan.started_at, spared).run()
    findings = outcome.findings
    failing = end_of_run.failing_homes(session, findings.tried)
    explained = {cause.start_id for cause in failing}
    outages = [
        c for c in session.db.read(end_of_run.outages, findings) if c.start_id not in explained
    ]
    return [*findings.causes.values(), *failing, *outages, *held]


@contextlib.contextmanager
def _feeding(
    workspace: Workspace, hooks: bool, engine: bool, deadline: float
) -> Iterator[Callable[[], None]]:
    """Index beside the crawl once it is worth a process, and to the end after it.

    The vectors come last, and have only the time until the deadline.
    """
    if not hooks:
        yield lambda: None
        return
    catalog, progress, counts = workspace.catalog, workspace.progress, workspace.progress.counts
    present = catalog.present(engine)
    live = next((row for row in present if row.kind == "engine"), None)
    for notice in registry.notices(live.name, catalog.tuning) if live else ():
        workspace.say(notice)
    follower, began, fed = None, monotonic(), monotonic()

    def tick() -> None:
        nonlocal follower, fed
        is_slow = monotonic() - began > 5 and (progress.waits or progress.under_way)
        worth_it = counts["loaded"] >= 20 or (counts["loaded"] and is_slow)
        if live and follower is None and worth_it:
            follower = IndexerProcess(catalog.base, catalog.tuning)
        if monotonic() - fed > sync.COMMIT_SECONDS:
            # A hook that fails now is tried again at the end, and reported then.
            with contextlib.suppress(WebbaseError):
                catalog.catch_up(catalog.present(engine=False))
            fed = monotonic()

    try:
        yield tick
        progress.stage = "indexing"
        if follower and (trouble := follower.finish()):
            workspace.say(trouble)
    finally:
        if follower:
            follower.close()
    if engine:
        workspace.upgrade_index()
    failure = None
    try:
        workspace.sync(engine)
    except WebbaseError as error:
        # A hook that fails holds up the vectors no more than it does the index.
        failure = error
    if engine:
        workspace.embed(deadline)
    if failure:
        raise failure


def _totals(tx: Tx, run_id: int, plan: Plan) -> dict[str, Any]:
    events = page_events.counts_of_run(tx, run_id)
    return {
        **runs.counts(tx, run_id),
        **{kind: events.get(kind, 0) for kind in EFFECTS},
        "held": pages.count_held(tx),
        "seconds": round((utcnow() - plan.started_at).total_seconds(), 3),
    }
