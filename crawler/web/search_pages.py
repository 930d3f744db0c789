"""The search page and the text view: what the public may see."""

from fastapi import APIRouter, Request, Response

from crawler.web import finding, render
from crawler.web.parameters import LAST_PAGE, PageNumber, Part, Site, Type, Url, Words
from crawler.web.patience import reading, searching
from crawler.web.source import Served, type_name
from indexer_hooks import query

HITS_A_PAGE = 10
_MOST_TITLE = 200

router = APIRouter(include_in_schema=False)


@router.get("/")
@searching
def search(
    request: Request,
    source: Served,
    q: Words = "",
    site: Site = "",
    type: Type = "",
    page: PageNumber = 1,
) -> Response:
    form = {"q": q, "site": site, "type": type, "filters": source.filters()}
    if not (q + site + type).strip():
        return render.page(request, "search", result=None, **form)
    result = finding.search(source, q, site, type, HITS_A_PAGE, (page - 1) * HITS_A_PAGE)
    parsed, last = query.parse(q), min(LAST_PAGE, -(-result.total // HITS_A_PAGE))
    hits = [
        {
            "url": hit.url,
            "title": finding.marked((hit.title or hit.url)[:_MOST_TITLE], parsed),
            "snippet": finding.cut(hit.snippet, hit.highlights),
            "type": type_name(hit.content_type),
            "at": hit.changed_at,
        }
        for hit in result.hits
    ]
    first = max(1, min(page - 2, last - 4))
    return render.page(
        request,
        "search",
        result=result,
        hits=render.Paged(hits, page, page < last),
        skipped=(page - 1) * HITS_A_PAGE,
        numbers=range(first, min(last, first + 4) + 1),
        **form,
    )


@router.get("/text")
@reading
def text(request: Request, source: Served, url: Url, q: Words = "", page: Part = 1) -> Response:
    found, parsed = finding.indexed_text(source, url, page), query.parse(q)
    lines = [finding.marked(line, parsed) for line in found.text.splitlines() if line.strip()]
    return render.page(
        request,
        "text",
        found=found,
        q=q,
        pieces=render.Paged(lines, page, page < found.parts),
    )
