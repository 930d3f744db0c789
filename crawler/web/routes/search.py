"""The search page and the text view: what the public may see."""

import contextlib
import math
import re
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from crawler.reports.differences import Piece
from crawler.web import cached_text, templating, visitor_search
from crawler.web.data_source import Served, type_name
from crawler.web.parameters import LAST_PAGE, AnyPart, Lang, PageNumber, Site, Type, Url, Words
from crawler.web.thread_pools import searching
from crawler.web.visitor_search import SearchRequest
from indexer_hooks import Hit, SearchResult
from indexer_hooks.engines import query
from indexer_hooks.text import analysis
from webbase import UsageError
from webbase.reports import dashboard

HITS_A_PAGE = 10
_MOST_TITLE = 150

router = APIRouter(include_in_schema=False)


class ShownHit:
    """A hit with its texts cut into marked and plain pieces."""

    def __init__(self, hit: Hit, result: SearchResult, site_name: str | None) -> None:
        def heading(text: str) -> list[Piece]:
            if len(text) > _MOST_TITLE:
                space = text.rfind(" ", _MOST_TITLE - 30, _MOST_TITLE)
                text = f"{text[: space if space > 0 else _MOST_TITLE]}…"
            return visitor_search.pieces(text, result.marks(text, hit.language))

        self.hit = hit
        self.title = heading(_short_title(hit, site_name))
        self.section = heading(hit.section) if hit.section and hit.section not in hit.title else []
        self.snippet = visitor_search.pieces(hit.snippet, hit.highlights)
        self.type = type_name(hit.content_type)
        self.variants = [(url, _difference(url, hit.url)) for url in hit.variants]
        """The URL of each variant, and what tells it from the hit's."""


def _short_title(hit: Hit, site_name: str | None) -> str:
    """Without the site's name, which most titles repeat."""
    if site_name is None:
        return hit.title or hit.url
    name, dash = re.escape(site_name), " [-–—|·•»:]+ "
    return re.sub(f"{dash}{name}$|^{name}{dash}", "", hit.title, count=1) or hit.url


def _difference(url: str, other: str) -> str:
    """The parts of an address that the other lacks, such as `fr/1.0`."""
    shared = other.split("/")
    return "/".join(part for part in url.split("/") if part and part not in shared) or url


@router.get("/")
@searching
def search(
    request: Request,
    source: Served,
    q: Words = "",
    site: Site = "",
    type: Type = "",
    exact: bool = False,
    lang: Lang = "",
    typed: bool = False,
    page: PageNumber = 1,
) -> Response:
    languages = visitor_search.preferred_languages(request, lang)
    question = SearchRequest(q, site, type, exact, languages, typed)
    form = {"question": question, "lang": lang, "filters": source.filters()}
    if not (q + site + type).strip():
        return templating.page(request, "search", result=None, problem=None, **form)
    skipped = (page - 1) * HITS_A_PAGE
    try:
        result = visitor_search.counted_answer(source, question, HITS_A_PAGE, skipped)
    except UsageError as error:
        return templating.page(request, "search", 400, result=None, problem=str(error), **form)
    last = min(LAST_PAGE, math.ceil(result.total / HITS_A_PAGE))
    first = max(1, min(page - 2, last - 4))
    hits = [ShownHit(hit, result, source.options.site_name) for hit in result.hits]
    addresses = [hit.url for hit in result.hits] if source.options.is_public else []
    is_reworded = analysis.words(result.searched_for or q) != analysis.words(q)
    return templating.page(
        request,
        "search",
        result=result,
        problem=None,
        reworded=result.searched_for if is_reworded and q.strip() else None,
        exclusions=query.exclusions(q),
        hits=templating.Paged(hits, page, page < last),
        uncached=source.db.read(dashboard.withheld_texts, addresses),
        skipped=skipped,
        numbers=range(first, min(last, first + 4) + 1),
        **form,
    )


class Paragraph(NamedTuple):
    """One line of the text view, cut into marked and plain pieces."""

    pieces: list[Piece]
    match: int | None
    """The index of the piece at which the page opens."""


def _paragraphs(text: str, marks: list[cached_text.Span], match: int | None) -> list[Paragraph]:
    paragraphs, current, own_match, offset = [], list[Piece](), None, 0
    for piece in visitor_search.pieces(f"{text}\n", marks):
        if piece.is_marked and match is not None and offset <= match < offset + len(piece.text):
            own_match = len(current)
        *ended, rest = piece.text.split("\n")
        for line in ended:
            current.append(piece._replace(text=line))
            if any(each.text.strip() for each in current):
                paragraphs.append(Paragraph(current, own_match))
            current, own_match = [], None
        current.append(piece._replace(text=rest))
        offset += len(piece.text)
    return paragraphs


@router.get("/text")
@searching
def text(
    request: Request,
    source: Served,
    url: Url,
    q: Words = "",
    site: Site = "",
    type: Type = "",
    exact: bool = False,
    lang: Lang = "",
    typed: bool = False,
    results: PageNumber = 1,
    page: AnyPart = None,
) -> Response:
    """`results` is the page of hits that the visitor came from."""
    found = cached_text.load(source, url)
    question = SearchRequest(q, site, type, exact, as_typed=typed)
    result = SearchResult(0, [])
    if q.strip():
        # A query that is refused costs the marks, and not the text.
        with contextlib.suppress(UsageError):
            result = visitor_search.answer(source, question, 0)
    passage = result.offset_of_passage(found.content)
    page = page or found.number_of_part_at(passage or 0)
    start, end = found.part(page)
    part = found.content.text[start:end]
    marks = result.marks(part, found.content.metadata.language)
    paragraphs = _paragraphs(part, marks, None if passage is None else passage - start)
    return templating.page(
        request,
        "text",
        found=found,
        question=question,
        lang=lang,
        results=results,
        paragraphs=templating.Paged(paragraphs, page, page < len(found.parts)),
    )
