"""The dashboard. Counts come from `DataSource`, and lists are read one page at a time."""

import contextlib
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from crawler.policy.options import values
from crawler.policy.reasons import describe
from crawler.reports import explain as explaining
from crawler.reports.status import HomeStatus
from crawler.state import url_lookup
from crawler.state.session import Session
from crawler.web import chart_geometry, templating
from crawler.web.data_source import CHART_DAYS, DataSource, Served
from crawler.web.grouped_changes import listing, whole
from crawler.web.parameters import KINDS, Days, HomeId, Kind, Moment, PageNumber, Url, stored_url
from crawler.web.thread_pools import Busy, reporting
from webbase import urls
from webbase.db.transaction import Tx
from webbase.pages import links, pages
from webbase.records import Page, utcnow
from webbase.registry import searches, starts
from webbase.reports import dashboard

ROWS = 25
_GLANCE = 5
_HOMES_AT_A_GLANCE = 10

router = APIRouter(prefix="/dashboard", include_in_schema=False)


def _by_urgency(homes: list[HomeStatus]) -> list[HomeStatus]:
    return sorted(homes, key=lambda home: (not home.failing, not home.held, home.id))


def _broken(
    source: DataSource, home: int | None, size: int, page: int
) -> templating.Paged[tuple[dashboard.Broken, list[str]]]:
    rows = source.trends(home).worst_broken[(page - 1) * size : page * size + 1]

    def with_sources(tx: Tx) -> list[tuple[dashboard.Broken, list[str]]]:
        return [(row, dashboard.sources(tx, row.url_id, home, 3)) for row in rows]

    return templating.paged(source.db.read(with_sources), page, size)


def _troubled(
    tx: Tx, find: Callable[..., list[int]], home: int | None, size: int, page: int = 1
) -> templating.Paged[tuple[Page, str]]:
    """Held or failing pages, each with what is wrong with it."""
    ids = find(tx, home, size + 1, (page - 1) * size)
    found = pages.load(tx, ids)
    rows = [(found[key], describe(found[key])) for key in ids if key in found]
    return templating.paged(rows, page, size)


def _since(days: float) -> datetime:
    return utcnow() - timedelta(days=days)


@router.get("")
@reporting
def overview(request: Request, source: Served, home: HomeId = None) -> Response:
    start, census = source.home(home), source.census()
    homes, trends = census.report.home_pages, source.trends(home)
    own = next((each for each in homes if each.id == home), None)
    if start and own is None:
        raise Busy("this home page is new, and has not been counted yet")
    figures = own or census.totals
    return templating.page(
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
        due_chart=chart_geometry.due(trends, figures.due),
        changes_chart=chart_geometry.changes(trends),
        days=CHART_DAYS,
        changes=source.db.read(listing, home, _since(CHART_DAYS), "", 1).entries[:_GLANCE],
        held=source.db.read(_troubled, dashboard.held, home, 3).rows,
        failing_urls=sum(figures.counts.get(status, 0) for status in dashboard.FAILING),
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
        if sought in " ".join([home.url, *home.tags]).casefold()
    ]
    rows = templating.paged(_by_urgency(homes)[(page - 1) * size :], page, size)
    return templating.page(request, "homes", q=q, total=len(homes), homes=rows)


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
    start, found = source.home(home), source.db.read(listing, home, _since(days), kind, page)
    return templating.page(
        request, "changes", home=start, changes=found, page=page, days=days, kind=kind, kinds=KINDS
    )


@router.get("/diff")
@reporting
def diff(
    request: Request, source: Served, url: Url, at: Annotated[Moment | None, Query()] = None
) -> Response:
    if (found := source.db.read(whole, stored_url(url), at)) is None:
        raise HTTPException(404, "no two texts of this page are known, so there is no difference")
    url, change, has_earlier = found
    return templating.page(request, "diff", url=url, change=change, has_earlier=has_earlier)


@router.get("/held")
@reporting
def held(request: Request, source: Served, home: HomeId = None, page: PageNumber = 1) -> Response:
    start, rows = source.home(home), source.db.read(_troubled, dashboard.held, home, 4 * ROWS, page)
    ids = [key for key in source.db.read(dashboard.holders) if home in (None, key)]
    holders = source.db.read(starts.load, ids[:ROWS]).values()
    return templating.page(request, "held", home=start, held=rows, holders=holders)


@router.get("/failing")
@reporting
def failing(
    request: Request, source: Served, home: HomeId = None, page: PageNumber = 1
) -> Response:
    start, rows = source.home(home), source.db.read(_troubled, dashboard.failing, home, ROWS, page)
    return templating.page(request, "failing", home=start, failing=rows)


@router.get("/links")
@reporting
def linking(
    request: Request, source: Served, url: Url, home: HomeId = None, page: PageNumber = 1
) -> Response:
    start, url, size = source.home(home), stored_url(url), 4 * ROWS
    if (url_id := source.db.read(links.find, [url]).get(url)) is None:
        raise HTTPException(404, "no known page links to this URL")
    rows = source.db.read(dashboard.sources, url_id, home, size + 1, (page - 1) * size)
    return templating.page(
        request, "links", home=start, url=url, rows=templating.paged(rows, page, size)
    )


@router.get("/broken")
@reporting
def broken(request: Request, source: Served, home: HomeId = None, page: PageNumber = 1) -> Response:
    start, rows = source.home(home), _broken(source, home, ROWS, page)
    return templating.page(request, "broken", home=start, broken=rows, trends=source.trends(home))


@router.get("/runs")
@reporting
def runs(request: Request, source: Served, page: PageNumber = 1) -> Response:
    found = templating.paged(source.runs(ROWS + 1, (page - 1) * ROWS), page, ROWS)
    return templating.page(request, "runs", runs=found, chart=chart_geometry.runs(found.rows))


@router.get("/searches")
@reporting
def queries(request: Request, source: Served, days: Days = CHART_DAYS) -> Response:
    since = _since(days).date()
    return templating.page(
        request,
        "searches",
        days=days,
        asked=source.db.read(searches.commonest, since, 4 * ROWS, only_missed=False),
        missed=source.db.read(searches.commonest, since, 4 * ROWS, only_missed=True),
        is_logging=source.options.search_log is not None,
    )


def _with_scheme(tx: Tx, session: Session, address: str) -> str:
    """Complete a pasted address with the scheme of a home page on its server, or else https."""
    typed = address.strip()
    with contextlib.suppress(ValueError):
        return values.page_url(typed)
    if "://" in typed:
        return address
    try:
        guesses = [values.page_url(f"{scheme}://{typed}") for scheme in ("https", "http")]
    except ValueError:
        return address
    for url in guesses:
        homes = url_lookup.homes_on_server(tx, session.homes, url)
        if any(urls.origin(home.start.url) == urls.origin(url) for home in homes):
            return url
    return guesses[0]


def explanation(source: DataSource, url: str) -> explaining.Explanation:
    session = source.workspace.session()
    return explaining.explain(session, source.db.read(_with_scheme, session, url), place="url")


@router.get("/explain")
@reporting
def explain(request: Request, source: Served, url: Url = "") -> Response:
    try:
        found = explanation(source, url) if url.strip() else None
    except explaining.BadAddress as error:
        return templating.page(request, "explain", 400, url=url, found=None, problem=error.problem)
    return templating.page(request, "explain", url=url, found=found, problem=None)
