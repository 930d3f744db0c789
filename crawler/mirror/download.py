"""Some URLs under one set of gromit's settings: run the engine, try again, write the files."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from time import monotonic

from crawler import run
from crawler.mirror.export import Style, Written, export
from crawler.mirror.headers_and_log import GaveUp, Memory, MirrorMiddleware
from crawler.mirror.settings import TEXT_TYPES, MirrorSettings
from crawler.policy.options.stored_options import FOR_COPYING
from crawler.policy.reasons import MOVED_AWAY
from crawler.reports.safe_output import counted
from crawler.schedule.due_jobs import Queue
from crawler.schedule.run_event_loop import locally
from crawler.settings import options
from crawler.settings.config import Config
from crawler.settings.run_options import RunOptions
from crawler.state.doubt import report_and_approve
from crawler.state.reapply import check_cache
from crawler.state.register_homes import register
from crawler.work.plan_and_progress import ActiveRun, Outcome, Plan
from crawler.workspace import Workspace
from indexer_hooks.feed import rebuild
from webbase import WebbaseError
from webbase.db.base_location import SQLITE_FILE, locate
from webbase.db.file_locks import Lock
from webbase.db.transaction import chunks
from webbase.pages import frontier, pages
from webbase.records import IN_DOUBT, Page, Reason, utcnow
from webbase.registry import starts
from webbase.reports import cached_pages
from webbase.sleep import sleep

_SAVE_SECONDS = 10
_SECONDS_WHEN_STOPPED = 1.5
_WORDINGS = {
    Reason.TYPE: "its type is kept only with -mirror",
    Reason.SIZE: "it is larger than 1 GB",
    MOVED_AWAY: "name that URL, or -include it",
}


@dataclass
class Result:
    """What one download did, for gromit's last line and its exit code."""

    requests: int = 0
    taken: int = 0
    """The files that were loaded or found unchanged, which is what `max_files` counts."""
    failed: int = 0
    written: Written = field(default_factory=Written)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Download:
    """Crawls some URLs into gromit's own base, and exports the pages as they come."""

    def __init__(
        self,
        settings: MirrorSettings,
        memory: Memory,
        say: Callable[[str], None],
        on_error: Callable[[OSError], None],
    ) -> None:
        self._settings, self._memory, self._on_error = settings, memory, on_error
        self.workspace = Workspace(
            locate(directory=settings.state.absolute()),
            Config(FOR_COPYING),
            say=say,
            wordings=_WORDINGS,
        )
        self._style = Style(
            types=TEXT_TYPES if settings.text_only and not settings.skip_download else None,
            prefix=settings.link_prefix,
            restore=not settings.skip_download,
            verify=bool(settings.force_cache),
        )
        self._middleware = MirrorMiddleware(settings, memory, self.workspace)
        self._selection: frozenset[int] | None = None
        self._tried: set[int] = set()
        self._result = Result()

    def run(self, addresses: list[str], most_files: int | None) -> Result:
        with contextlib.closing(self.workspace), contextlib.ExitStack() as stack:
            self._open_state()
            if log := self._settings.log:
                self._middleware.log = stack.enter_context(log.open("a", encoding="utf-8"))
            try:
                if self._settings.skip_download:
                    self._choose_known(addresses)
                    self._save()
                else:
                    self._download(addresses, most_files)
            except WebbaseError as error:
                self._middleware.note(str(error))
                raise
            for url in self._result.written.lost:
                self._result.problems.append(f"{url} was not written: its cached copy is damaged")
            self._middleware.note(f"{len(self._result.written.files)} files were written")
        return self._result

    def _open_state(self) -> None:
        settings, workspace = self._settings, self.workspace
        is_there = (settings.state / SQLITE_FILE).exists()
        if settings.skip_download and not is_there:
            raise WebbaseError(f"--skip_download: nothing was downloaded to {settings.root} yet")
        settings.root.mkdir(parents=True, exist_ok=True)
        with Lock(settings.state / "setup.lock"):
            with contextlib.suppress(WebbaseError):
                if is_there and workspace.base.directory and rebuild.current_name(workspace.base):
                    return
            workspace.create(index="none")

    def _choose_known(self, addresses: list[str]) -> None:
        known = self.workspace.base.db.read(starts.find, addresses)
        for url in addresses:
            if url not in known:
                root = self._settings.root
                raise WebbaseError(f"--skip_download: {url} was never downloaded to {root}")
        self._selection = frozenset(start.id for start in known.values()) or None

    def _download(self, addresses: list[str], most_files: int | None) -> None:
        given = self._settings.home_options()
        unset = options.DEFAULTS.keys() - given.keys()
        homes = register(self.workspace.session(), addresses, given, unset)
        self._selection = frozenset(home.id for home in homes)
        self.workspace.base.db.write(self._memory.tell)
        try:
            self._fetch_patiently(most_files)
        except KeyboardInterrupt:
            self._save_in_passing(_SECONDS_WHEN_STOPPED)
            raise
        except GaveUp:
            self._save()
            raise

    def _fetch_patiently(self, most_files: int | None) -> None:
        settings, db, began = self._settings, self.workspace.base.db, utcnow()
        plan = Plan(began, RunOptions(noheuristics=True, no_hook=True), self._selection)
        retries, has_mended = 0, False
        while True:
            requests = self._result.requests
            is_full = self._fetch(plan, began, most_files)
            if settings.force_cache:
                list(
                    report_and_approve.approve(
                        self.workspace.session(), self._selection, dry_run=False
                    )
                )
            self._save()
            failed = db.read(cached_pages.failing, self._selection, began)
            self._result.failed = len(failed)
            failing = self._without_doubted(failed)
            # The engine gave these up with their server. Here `max_consec_errors` is to decide.
            unasked = [page for page in failing if page.reason == Reason.SERVER_DOWN]
            if is_full:
                self._result.notes.append("stopped by --max_files")
                return
            if self._result.written.lost and not has_mended:
                check_cache(self.workspace.session(), mend=True)
                has_mended = True
            elif failing and retries < settings.retry_max:
                retries += 1
                self._wait(len(failing), retries)
                self._force(failing)
            elif self._result.requests > requests and unasked:
                self._force(unasked)
            else:
                return
            plan = Plan(utcnow(), RunOptions(no_hook=True), self._selection)

    def _without_doubted(self, failing: list[int]) -> list[Page]:
        """An answer in doubt is told of, and not asked for again within minutes."""
        found = self.workspace.base.db.read(pages.load, failing).values()
        if doubted := [page for page in found if page.marks & IN_DOUBT]:
            self._result.notes.append(
                f"{counted(len(doubted), 'file')} kept, since the new answers are in doubt, such as"
                f" that of {doubted[0].url}; --force_cache -1 takes them"
            )
        return [page for page in found if not page.marks & IN_DOUBT]

    def _force(self, failing: list[Page]) -> None:
        for ids in chunks([page.url_id for page in failing]):
            self.workspace.base.db.write(frontier.force, ids, utcnow())

    def _wait(self, failing: int, retry: int) -> None:
        seconds, most = self._settings.retry_delay, self._settings.retry_max
        message = f"{failing:,} URLs failed; retry {retry} of {most} in {seconds:g} s"
        self._middleware.note(message)
        self.workspace.say(f"{message} (--retry_delay): {self._middleware.last_error}")
        self.workspace.progress.stage = "waiting to try again"
        sleep(seconds)

    def _fetch(self, plan: Plan, began: datetime, most_files: int | None) -> bool:
        """Request all that is due. Returns whether `most_files` is reached."""
        result, manners = self._result, self._settings.manners()
        while True:
            # Not every request brings a file, so a limit may take several budgets.
            budget = None if most_files is None else most_files - result.taken
            limited, result.notes = plan.with_options(budget=budget), []
            summary = run.run(self.workspace, limited, one_run=manners, crawl=self._crawl)
            result.requests += summary.requests
            result.problems = list(summary.problems)
            if most_files is not None:
                db = self.workspace.base.db
                result.taken = db.read(cached_pages.count_confirmed, self._selection, began)
                result.taken += len(self._middleware.refreshing_pages())
                if result.taken >= most_files:
                    return True
            plan = replace(plan, resume=True)
            if not (summary.requests and self._has_work(plan)):
                return False

    def _has_work(self, plan: Plan) -> bool:
        session = self.workspace.session()
        return bool(session.db.read(Queue(session, plan).servers))

    def _crawl(self, active: ActiveRun) -> Outcome:
        """The engine's own crawl. It may take days, so files are written as it goes."""
        counts = active.progress.counts
        due, loaded = monotonic() + _SAVE_SECONDS, counts["loaded"]

        def save_now_and_then() -> None:
            nonlocal due, loaded
            active.tick()
            if (now := monotonic()) > due and loaded != counts["loaded"]:
                loaded = counts["loaded"]
                self._save_in_passing()
                due = monotonic() + max(_SAVE_SECONDS, 10 * (monotonic() - now))

        outcome = locally(self._middleware)(replace(active, tick=save_now_and_then))
        self._result.notes = list(outcome.work_left(counts["requests"]))
        # The engine reports on the home pages that it has tried, and a retry tries only some.
        self._tried |= outcome.findings.tried
        outcome.findings.tried |= self._tried
        return outcome

    def _save(self) -> None:
        self.workspace.progress.stage = "writing files"
        base, root = self.workspace.base, self._settings.root
        further = self._middleware.refreshing_pages()
        written = export(base, root, self._selection, self._style, self._on_error, further=further)
        written.files |= self._result.written.files
        self._result.written = written

    def _save_in_passing(self, seconds: float = float("inf")) -> None:
        """Write only the new files. The last save mends the links, and reports what fails."""
        base, root = self.workspace.base, self._settings.root
        style = replace(self._style, relink=False, verify=False)
        further = self._middleware.refreshing_pages()
        written = export(base, root, self._selection, style, lambda _: None, seconds, further)
        self._result.written.files |= written.files
