"""The live display on a terminal: what the run is doing, and how far each busy site has come."""

import contextlib
import threading
from collections.abc import Iterator
from time import monotonic

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from crawler.reports.safe_output import counted, duration, printable
from crawler.reports.time_remaining import Forecaster, Outlook
from crawler.workspace import Workspace
from webbase import WebbaseError

_SECONDS = 1.0
_PAUSE_FACTOR = 30
"""Counting a large base is slow, so the pause after a look is this many times what it took."""


class Display:
    """Draws a run's progress on stderr, with a forecast that another thread keeps fresh."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._progress = workspace, workspace.progress
        self._spinner = Spinner("dots")
        self._outlook: Outlook | None = None
        self._closed = threading.Event()

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        # Apart from the drawing, and never waited for, since the database may be away.
        threading.Thread(target=self._keep_looking, daemon=True).start()
        live = Live(
            console=Console(stderr=True),
            get_renderable=self._render,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=8,
        )
        try:
            with live:
                yield
        finally:
            self._closed.set()

    def _keep_looking(self) -> None:
        forecaster, pause = None, _SECONDS
        while not self._closed.wait(pause):
            if (plan := self._progress.plan) is None:
                continue
            if forecaster is None or forecaster.plan is not plan:
                forecaster = Forecaster(plan)
            began, requests = monotonic(), self._progress.counts["requests"]
            # The run itself reports a database that fails.
            with contextlib.suppress(WebbaseError):
                self._outlook = self._workspace.base.db.read(forecaster.look, requests)
            pause = min(60, max(_SECONDS, _PAUSE_FACTOR * (monotonic() - began)))

    def _render(self) -> Group:
        self._spinner.update(text=Text(printable(self._progress.describe())))
        outlook = self._outlook
        if self._progress.plan is None or outlook is None or not outlook.left:
            return Group(self._spinner)
        return Group(self._spinner, table(outlook))


def table(outlook: Outlook) -> Table:
    rows = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    rows.add_column(max_width=30, no_wrap=True)
    for site in outlook.sites:
        bar = ProgressBar(total=site.done + site.left, completed=site.done, width=12)
        counts = f"{site.done:,} done, {_remaining(site.left, site.seconds)}"
        rows.add_row(Text(printable(site.name)), bar, counts)
    sites = len(outlook.sites) + outlook.other_sites
    if sites != 1 or outlook.other_sites or outlook.is_limited:
        name = f"in all, {counted(sites, 'site')}" if sites > 1 else "in this run"
        rows.add_row(name, "", _remaining(outlook.left, outlook.seconds))
    return rows


def _remaining(pages: int, seconds: float | None) -> str:
    return f"{pages:,} left" + ("" if seconds is None else f", about {duration(round(seconds))}")
