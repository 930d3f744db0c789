"""`-forever`: the sites file, the updates and the web server, in one process."""

import contextlib
import gc
import os
import sys
from collections.abc import Callable
from datetime import timedelta
from typing import NoReturn

from crawler import run
from crawler.cli.commands import crawl, serve, sitefile
from crawler.cli.invocation import Invocation
from crawler.notify.sending import tell_directly
from crawler.policy.timing.wakeup import Wakeup
from crawler.schedule.due_jobs import own_delays
from crawler.sitefile import read
from crawler.state.home_scopes import Context
from crawler.work.plan_and_progress import Progress
from webbase import UsageError, WebbaseError
from webbase.errors import named_errors, one_line
from webbase.pages import frontier
from webbase.records import utcnow
from webbase.sleep import sleep

_LOOK_SECONDS = 1
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 5, 300


def do_forever(call: Invocation) -> NoReturn:
    given = call.given
    if "update" not in given:
        raise UsageError("-forever goes with -update")
    for name in sorted(given.keys() & {"dry_run", "noheuristics", "urls"}):
        raise UsageError(f"-forever cannot be combined with -{name}")
    crawl.refuse_stored(call)
    crawl.check_cluster(call)
    if "apply" in given:
        if given["apply"] == "-":
            raise UsageError("-forever reads the sites file again, so -apply needs a file's name")
        # A file that is wrong from the start is wrong usage, and must not make a base.
        read(given["apply"], Context(call.workspace.config))
        call.workspace.create_if_embedded()
    call.workspace.check_directory()
    server = serve.serving(call) if "serve" in given else contextlib.nullcontext(_sleep)
    with server as pause:
        _Service(call, pause).run()


def _sleep() -> None:
    sleep(_LOOK_SECONDS)


class _WatchedFile:
    """Tells when a file differs from the one that was last taken up."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._seen = self._stamp()
        self._seen_at = utcnow() - timedelta(seconds=_LOOK_SECONDS)
        self._taken: tuple[int, ...] | None = None

    def _stamp(self) -> tuple[int, ...]:
        try:
            found = os.stat(self._path)
        except OSError:
            return ()
        return found.st_ino, found.st_size, found.st_ctime_ns

    def has_changed(self) -> bool:
        # It must have stood still, since with -remove_others half a file would forget sites.
        if (stamp := self._stamp()) != self._seen:
            self._seen, self._seen_at = stamp, utcnow()
        has_settled = abs(utcnow() - self._seen_at).total_seconds() >= _LOOK_SECONDS
        return has_settled and stamp != self._taken

    def note_taken(self) -> None:
        self._taken = self._seen


class _Service:
    """Applies the sites file when it changes, and updates when something is due."""

    def __init__(self, call: Invocation, sleep: Callable[[], None]) -> None:
        self._call, self._workspace, self._sleep = call, call.workspace, sleep
        self._how = crawl.for_this_run(call)
        self._file = _WatchedFile(call.given["apply"]) if "apply" in call.given else None
        self._wakeup = Wakeup(min(own_delays(self._how), default=None), call.given.get("budget"))
        self._has_run = False
        self._troubles: set[str] = set()
        """What people were told is failing."""

    def run(self) -> NoReturn:
        retry_seconds = _FIRST_RETRY_SECONDS
        while True:
            try:
                with named_errors():
                    self._work()
            except BrokenPipeError:
                raise
            except Exception as error:
                if isinstance(error, UsageError) and not self._has_run:
                    raise
                self._failed("the update", error, f"it is tried again in {retry_seconds} s")
                self._wakeup.ring()
                for _ in range(retry_seconds // _LOOK_SECONDS):
                    self._sleep()
                retry_seconds = min(2 * retry_seconds, _LAST_RETRY_SECONDS)
            else:
                retry_seconds = _FIRST_RETRY_SECONDS
            self._sleep()

    def _work(self) -> None:
        if self._file and self._file.has_changed():
            self._apply()
            self._file.note_taken()
        due = self._workspace.base.db.read(frontier.first_due, self._wakeup.began)
        if self._wakeup.is_time(utcnow(), *due):
            self._update()

    def _apply(self) -> None:
        try:
            sitefile.do_apply(self._call)
        except UsageError as error:
            self._failed("the sites file", error, "the last good one still holds")
        else:
            self._wakeup.ring()
            self._works("the sites file")

    def _update(self) -> None:
        call, workspace, began = self._call, self._workspace, utcnow()
        workspace.progress = Progress(should_give_way=self._has_other_work)
        self._wakeup.begin(began)
        with call.showing_progress():
            summary = run.update(
                workspace, self._how, workspace.select(self._how.get("where_start"))
            )
        self._wakeup.end(utcnow(), summary.requests)
        self._has_run = True
        if summary.requests or summary.needs_a_look:
            crawl.report(call.console, summary)
        sys.stdout.flush()
        self._works("the update")
        # The collector's thresholds are set for speed, and would let many runs' garbage pile up.
        gc.collect()

    def _has_other_work(self) -> bool:
        """A run asks for each page once, so a long one would keep other sites waiting."""
        if self._file and self._file.has_changed():
            return True
        db = self._workspace.base.db
        return self._wakeup.interrupts(utcnow(), lambda since: db.read(frontier.fell_due, since))

    def _failed(self, what: str, error: Exception, sequel: str) -> None:
        is_known = isinstance(error, WebbaseError)
        cause = str(error) if is_known else f"unexpected {type(error).__name__}: {one_line(error)}"
        line = f"{what} failed: {cause}; {sequel}"
        self._call.console.warn(line)
        if what not in self._troubles and self._tell(f"{what} failed", line):
            self._troubles.add(what)

    def _works(self, what: str) -> None:
        if what in self._troubles:
            self._troubles.remove(what)
            line = f"{what} works again"
            self._call.console.say(line)
            self._tell(line, f"For {self._workspace.address}, {line}.")

    def _tell(self, subject: str, line: str) -> bool:
        """Returns False if there are addresses, and none could be reached."""
        addresses = [a for a in self._workspace.config.addresses if a.wants("attention", None)]
        failures = [(a, why) for a, why in tell_directly(addresses, subject, line) if why]
        for address, why in failures:
            self._call.console.warn(f"{address.name} could not be told: {why}")
        return not addresses or len(failures) < len(addresses)
