"""The dashboard. Counts come from `Source`, and lists are read one page at a time."""

from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from crawler.reports import explain as explaining
from crawler.reports.status import HomeStatus
from crawler.web import charts, diffs, render
from crawler.web.parameters import KINDS, Days, HomeId, Kind, Moment, PageNumber, Url, stored_url
from crawler.web.patience import Busy, reporting
from crawler.web.source import CHART_DAYS, Served, Source
from webbase import UsageError, dashboard, links
from webbase.tx import Tx

ROWS = 25
_GLANCE = 5
_HOMES_AT_A_GLANCE = 10

router = APIRouter(prefix="/dashboard", include_in_schema=False)


def _by_urgency(homes: list[HomeStatus]) -> list[HomeStatus]:
    return sorted(homes, key=lambda home: (not home.failing, not home.held, home.id))


def _changes(
    tx: Tx, home: int | None, days: float, kind: str, size: int, page: int
) -> render.Paged[tuple[Any, diffs.Diff | None]]:
    since = tx.now - timedelta(days=days)
    rows = dashboard.changes(tx, home, since, kind, size + 1, (page - 1) * size)

    def preview(row: Any) -> diffs.Diff | None:
        if row.kind != "changed":
            return None
        return diffs.last_change(tx, row.url_id, row.happened_at, diffs.PREVIEW)

    return render.paged([(row, preview(row)) for row in rows], page, size)


def _broken(
    source: Source, home: int | None, size: int, page: int
) -> render.Paged[tuple[dashboard.Broken, list[str]]]:
    rows = source.trends(home).worst_broken[(page - 1) * size : page * size + 1]
    sources = source.db.read(dashboard.some_sources, [row.url_id for row in rows], 3)
    return render.paged([(row, sources[row.url_id]) for row in rows], page, size)


@router.get("")
@reporting
def overview(request: Request, source: Served, home: HomeId = None) -> Response:
    start, census = source.home(home), source.census()
    homes, trends = census.report.home_pages, source.trends(home)
    own = next((each for each in homes if each.id == home), None)
    if start and own is None:
        raise Busy("this home page is new, and has not been counted yet")
    figures = own or census.totals
    return render.page(
        request,
        "overview",
        home=start,
        own=own,
        census=census,
        figures=figures,
        freshness=own.freshness if own else census.freshness,
        failing=[each for each in ([own] if own else homes) if each.failing],
        homes=_by_urgency(homes)[:_HOMES_AT_A_GLANCE],
        trends=trends,
        due_chart=charts.due(trends, figures.due),
        changes_chart=charts.changes(trends),
        days=CHART_DAYS,
        changes=source.db.read(_changes, home, CHART_DAYS, "", _GLANCE, 1),
        held=source.db.read(dashboard.held, home, 3),
        broken=_broken(source, home, _GLANCE, 1),
        runs=source.runs(_GLANCE),
    )


@router.get("/homes")
@reporting
def home_pages(request: Request, source: Served, q: str = "", page: PageNumber = 1) -> Response:
    sought, size = q.strip().casefold(), 4 * ROWS
    homes = [
        home
        for home in source.census().report.home_pages
        if sought in f"{home.url} {home.tag or ''}".casefold()
    ]
    rows = render.paged(_by_urgency(homes)[(page - 1) * size :], page, size)
    return render.page(request, "homes", q=q, total=len(homes), homes=rows)


@router.get("/changes")
@reporting
def changes(
    request: Request,
    source: Served,
    home: HomeId = None,
    days: Days = CHART_DAYS,
    kind: Kind = "",
    page: PageNumber = 1,
) -> Response:
    start, rows = source.home(home), source.db.read(_changes, home, days, kind, ROWS, page)
    return render.page(
        request, "changes", home=start, changes=rows, days=days, kind=kind, kinds=KINDS
    )


@router.get("/diff")
@reporting
def diff(
    request: Request, source: Served, url: Url, at: Annotated[Moment | None, Query()] = None
) -> Response:
    url = stored_url(url)
    url_id = source.db.read(links.find, [url]).get(url)
    found = source.db.read(diffs.last_change, url_id, at, diffs.FULL) if url_id else None
    if url_id is None or found is None:
        raise HTTPException(404, "no two texts of this page are known, so there is no difference")
    earlier = source.db.read(dashboard.last_two_texts, url_id, found.old_at, 0)
    return render.page(request, "diff", url=url, diff=found, has_earlier=len(earlier) == 2)


@router.get("/held")
@reporting
def held(request: Request, source: Served, home: HomeId = None, page: PageNumber = 1) -> Response:
    start, size = source.home(home), 4 * ROWS
    rows = source.db.read(dashboard.held, home, size + 1, (page - 1) * size)
    return render.page(request, "held", home=start, held=render.paged(rows, page, size))


@router.get("/broken")
@reporting
def broken(request: Request, source: Served, home: HomeId = None, page: PageNumber = 1) -> Response:
    start, rows = source.home(home), _broken(source, home, ROWS, page)
    return render.page(request, "broken", home=start, broken=rows, trends=source.trends(home))


@router.get("/runs")
@reporting
def runs(request: Request, source: Served, page: PageNumber = 1) -> Response:
    found = render.paged(source.runs(ROWS + 1, (page - 1) * ROWS), page, ROWS)
    return render.page(request, "runs", runs=found, chart=charts.runs(found.rows))


def explanation(source: Source, url: str) -> explaining.Explanation:
    try:
        return explaining.explain(source.workspace.session(), url)
    except UsageError as error:
        raise UsageError(f"url: {str(error).removeprefix('-explain: ')}") from None


@router.get("/explain")
@reporting
def explain(request: Request, source: Served, url: Url = "") -> Response:
    try:
        found = explanation(source, url) if url.strip() else None
    except UsageError as error:
        problem = str(error).removeprefix("url: ")
        return render.page(request, "explain", 400, url=url, found=None, problem=problem)
    return render.page(request, "explain", url=url, found=found, problem=None)
