"""The base as the routes see it, with the counts that they share."""

import shlex
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request

from crawler.reports import status
from crawler.web.serve_options import ServeOptions
from crawler.web.thread_pools import Busy, SharedResults
from crawler.workspace import Workspace
from indexer_hooks.engines.query import TYPE_NAMES
from webbase.db.base_location import SQLITE_FILE, Address
from webbase.db.liveness import Presence
from webbase.db.transaction import Tx
from webbase.records import Start, Withheld
from webbase.registry import indexes, starts
from webbase.reports import dashboard

CHART_DAYS = 30
MOST_BROKEN = 5000


@dataclass(frozen=True)
class Census:
    """The counts of the whole base at one moment."""

    at: datetime
    report: status.BaseStatus
    totals: dashboard.Totals

    @property
    def freshness(self) -> float | None:
        homes = [home for home in self.report.home_pages if home.freshness is not None]
        pages = sum(home.in_index for home in homes)
        return sum((h.freshness or 0) * h.in_index for h in homes) / pages if pages else None


@dataclass(frozen=True)
class Trends:
    """What the charts and the list of broken links show, for the base or one home page."""

    today: date
    due: dict[date, int]
    changes: dict[tuple[date, str], int]
    broken: int
    worst_broken: list[dashboard.Broken]


@dataclass(frozen=True)
class SearchMenus:
    """The choices in the search form's menus."""

    sites: list[str]
    types: list[str]


class DataSource:
    """Reads the base for the routes, and shares the slow counts among them."""

    def __init__(self, workspace: Workspace, options: ServeOptions) -> None:
        self.workspace, self.options = workspace, options
        self.program = _command_start(workspace.address, options.config)
        self.base, self.searcher = workspace.base, workspace.searcher
        self.db = self.base.db
        # A visitor is better served by a prompt 503 than by waiting out an outage.
        self.db.hurry.set()
        self._census = SharedResults[None, Census](lambda _: self._count())
        self._trends = SharedResults[int | None, Trends](lambda key: self.db.read(_trends, key))
        self._filters = SharedResults[None, SearchMenus](lambda _: self._menus())

    def _count(self) -> Census:
        at, totals = self.db.read(lambda tx: (tx.now, dashboard.totals(tx)))
        context = self.workspace.session().context
        return Census(at, status.status(self.base, None, context, self.program), totals)

    def _menus(self) -> SearchMenus:
        scope, public = self.options.scope, self.options.is_public
        kinds = self.db.read(dashboard.indexed_kinds, "lang:" in scope.lower())
        if public:
            kinds = [kind for kind in kinds if kind.withheld != Withheld.EVERYTHING]
        if scope:
            kinds = [kind for kind in kinds if self.searcher.admits(kind.url, scope=scope)]
        types = {type_name(kind.content_type) for kind in kinds} - {""}
        return SearchMenus(sorted({kind.site for kind in kinds}), sorted(types))

    def census(self) -> Census:
        # Old counts must not hide that the database has gone.
        self.db.read(indexes.everyone)
        return self._census.get(None)

    def trends(self, start_id: int | None) -> Trends:
        return self._trends.get(start_id)

    def filters(self) -> SearchMenus | None:
        """None while they are being counted: a search does not wait for that."""
        try:
            return self._filters.get(None, seconds=1)
        except Busy:
            return None

    def home(self, start_id: int | None) -> Start | None:
        if start_id is None:
            return None
        if found := self.db.read(starts.load, [start_id]).get(start_id):
            return found
        raise HTTPException(404, f"there is no home page with the id {start_id}")

    def runs(self, limit: int, offset: int = 0) -> list[dict[str, Any]]:
        return self.db.read(dashboard.runs, Presence(self.db), limit, offset)


def _command_start(address: Address, config: Path | None) -> str:
    """How a command that the dashboard shows begins, to reach this base. It has no password."""
    url, directory = address.url, address.directory
    named: dict[str, object] = {}
    if address.is_mysql:
        socket = url.query.get("unix_socket")
        place = {"socket": socket} if socket else {"host": url.host, "port": url.port}
        named = {"base": url.database, **place, "user": url.username}
    elif directory is None or Path(str(url.database)) != directory / SQLITE_FILE:
        named = {"db": f"sqlite:///{url.database}"}
    named |= {"dir": directory, "config": config}
    options = (f"-{name} {shlex.quote(str(value))}" for name, value in named.items() if value)
    return f"crawler {' '.join(options)}"


def _trends(tx: Tx, start_id: int | None) -> Trends:
    today = tx.now.date()
    since = datetime.combine(today - timedelta(days=CHART_DAYS - 1), time())
    return Trends(
        today,
        dashboard.due_by_day(tx, start_id),
        dashboard.changes_by_day(tx, start_id, since),
        *dashboard.broken(tx, start_id, MOST_BROKEN),
    )


def type_name(content_type: str | None) -> str:
    """The shortest value of `type:` that finds this type."""
    mime = (content_type or "").partition(";")[0].strip().lower()
    return "gopher" if "gopher" in mime else TYPE_NAMES.get(mime, (mime,))[0]


async def _source(request: Request) -> DataSource:
    source: DataSource = request.app.state.source
    return source


Served = Annotated[DataSource, Depends(_source)]
