"""The JSON routes. `public` is the part that `-search_only` keeps.

Answers are written as the commands write theirs, so a `response_model` only describes one.
"""

from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict, with_config

from crawler.reports.explain import Explanation
from crawler.reports.safe_output import to_json
from crawler.reports.status import BaseStatus
from crawler.web import cached_text, templating, visitor_search
from crawler.web.data_source import Served
from crawler.web.parameters import MOST_HITS, Days, HomeId, Kind, Lang, Part, Site, Type, Url, Words
from crawler.web.routes.dashboard import explanation
from crawler.web.thread_pools import checking, reading, reporting, searching
from crawler.web.visitor_search import SearchRequest
from indexer_hooks.search.results import Hit
from webbase.records import utcnow
from webbase.registry import indexes
from webbase.reports import dashboard

_with_field_docs = with_config(
    ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)
)


@dataclass
class Problem:
    """The answer to a request that failed."""

    error: str


@_with_field_docs
@dataclass
class Findings:
    """The best pages for what a visitor typed."""

    total: int
    hits: list[Hit]
    searched_for: str
    """The query, with unknown words completed or respelled."""


@dataclass
class ExactHit:
    """A page that holds the words. Its snippet is plain text, never markup."""

    url: str
    title: str
    snippet: str
    score: float


@dataclass
class ExactHits:
    """The pages that hold the words. With none, `suggestion` may give a respelling that has."""

    total: int
    hits: list[ExactHit]
    suggestion: str = ""


@dataclass
class TextPart:
    """One part of the text that the index holds for a page."""

    url: str
    title: str
    content_type: str
    at: datetime
    language: str | None
    text: str
    part: int
    parts: int


@_with_field_docs
@dataclass(kw_only=True)
class Status(BaseStatus):
    """The state of the base, with some of its `total` home pages."""

    total: int
    counted_at: datetime


@dataclass
class Change:
    """Something that happened to a page."""

    url: str
    kind: str
    reason: str | None
    happened_at: datetime
    run_id: int | None


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "A wrong parameter (400), or not found (404)."},
    503: {"model": Problem, "description": "The database or the index is away or busy."},
}
Limit = Annotated[int, Query(ge=0, le=1000, description="The most rows given.")]
Offset = Annotated[int, Query(ge=0, le=1_000_000, description="The rows skipped.")]
HitLimit = Annotated[int, Query(ge=0, le=1000, description="The most hits given.")]
HitOffset = Annotated[int, Query(ge=0, le=MOST_HITS, description="The hits skipped.")]
Brief = Annotated[
    bool,
    Query(description="While a visitor types: omit lists that only quote a hit, and log nothing."),
]

public, private = APIRouter(responses=PROBLEMS), APIRouter(responses=PROBLEMS)


def as_json(value: object, code: int = 200) -> Response:
    return Response(to_json(value), code, media_type="application/json")


@public.get("/api/find", response_model=Findings)
@searching
def find(
    request: Request,
    source: Served,
    q: Words = "",
    limit: HitLimit = 10,
    offset: HitOffset = 0,
    site: Site = "",
    type: Type = "",
    lang: Lang = "",
    brief: Brief = False,
) -> Response:
    """The best pages for what a visitor types, as -find gives them."""
    languages = visitor_search.preferred_languages(request, lang)
    question = SearchRequest(q, site, type, languages=languages, is_brief=brief)
    return as_json(visitor_search.counted_answer(source, question, limit, offset).as_json())


@public.get("/api/search", response_model=ExactHits)
@searching
def search(
    source: Served,
    q: Words = "",
    limit: HitLimit = 10,
    offset: HitOffset = 0,
    site: Site = "",
    type: Type = "",
) -> Response:
    """The pages that hold exactly these words, as -search gives them."""
    question = SearchRequest(q, site, type, is_exact=True)
    return as_json(visitor_search.counted_answer(source, question, limit, offset).as_json())


@public.get("/api/text", response_model=TextPart)
@reading
def text(source: Served, url: Url, part: Part = 1) -> Response:
    """The text that the index holds for a page, in parts of about 100,000 characters."""
    found = cached_text.load(source, url)
    start, end = found.part(part)
    shown = TextPart(
        url=found.url,
        title=found.content.title,
        content_type=found.content_type,
        at=found.at,
        language=found.content.metadata.language,
        text=found.content.text[start:end],
        part=part,
        parts=len(found.parts),
    )
    return as_json(shown)


@public.get("/healthz", response_model=dict[str, str])
@checking
def health(source: Served) -> Response:
    """200 if the database answers and the index, if there is one, can be searched."""
    if source.db.read(indexes.of_kind, "engine"):
        source.searcher.search("tag:healthz", 0)
    return as_json({"status": "ok"})


@private.get("/api/explain", response_model=_with_field_docs(Explanation))
@reporting
def explain(source: Served, url: Url) -> Response:
    """Why a URL is or is not in the index. It need never have been seen."""
    return as_json(explanation(source, url))


@private.get("/api/status", response_model=Status)
@reporting
def status(source: Served, limit: Limit = 1000, offset: Offset = 0) -> Response:
    """The state of the base and of its home pages, in the order of their ids."""
    census = source.census()
    homes = census.report.home_pages
    report = replace(census.report, home_pages=homes[offset : offset + limit])
    return as_json(asdict(report) | {"total": len(homes), "counted_at": census.at})


@private.get("/api/changes", response_model=list[Change])
@reporting
def changes(
    source: Served,
    days: Days = 7,
    kind: Kind = "",
    home: HomeId = None,
    limit: Limit = 1000,
    offset: Offset = 0,
) -> Response:
    """What happened to pages of late, the newest first."""
    source.home(home)
    since = utcnow() - timedelta(days=days)
    rows = source.db.read(dashboard.changes, home, since, kind, limit, offset)
    return as_json([Change(r.url, r.kind, r.reason, r.happened_at, r.run_id) for r in rows])


@public.get("/api", include_in_schema=False)
async def reference(request: Request) -> Response:
    return templating.page(request, "api", routes=request.app.openapi()["paths"])
