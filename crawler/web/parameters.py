"""The query parameters that several routes take, with their bounds."""

from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Annotated, Literal, get_args

from fastapi import Query, Request
from pydantic import AfterValidator, Field

from crawler.policy.options import values
from webbase import UsageError, urls

LAST_PAGE = 1000
MOST_HITS = 10_000
_Kind = Literal["added", "changed", "moved", "removed", "held", "returned"]
KINDS: tuple[str, ...] = get_args(_Kind)


def _as_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except OverflowError:
        raise ValueError("the time is out of range") from None


def stored_url(address: str) -> str:
    with values.blaming("url"):
        return values.page_url(address)


async def refuse_ignored(request: Request) -> None:
    """A filter that is misspelt or given twice must not pass for one that was applied."""
    known = [each.alias for each in request.scope["route"].dependant.query_params]
    is_page = not request.scope["path"].startswith("/api/")
    for name in request.query_params:
        # Mail programs and social networks add these to the links that people share.
        if is_page and any(fnmatchcase(name, each) for each in urls.TRACKING.split()):
            continue
        if name not in known:
            takes = ", ".join(known) or "none"
            raise UsageError(f'there is no parameter "{name[:80]}"; this address takes {takes}')
        if len(request.query_params.getlist(name)) > 1:
            raise UsageError(f'"{name}" stands more than once in the address, and takes one value')


Words = Annotated[str, Query(description="The query.")]
Site = Annotated[str, Query(max_length=300, description="Only this host and its subdomains.")]
Type = Annotated[str, Query(max_length=255, description="Only this type: html, pdf, text/*, ...")]
Lang = Annotated[
    str,
    Query(max_length=100, description="The language to prefer. By default, Accept-Language's."),
]
Url = Annotated[str, Query(description="The page's URL.")]
PageNumber = Annotated[int, Query(ge=1, le=LAST_PAGE)]
Part = Annotated[int, Query(ge=1, le=100_000, description="Which part of a long text.")]
AnyPart = Annotated[int | None, Query(ge=1, le=100_000)]
HomeId = Annotated[
    Annotated[int, Field(ge=1, lt=2**63)] | None,
    Query(description="Only this home page's, by its id."),
]
Days = Annotated[float, Query(ge=0, le=36_500, description="How far to look back.")]
Kind = Annotated[Literal["", _Kind], Query(description="Only changes of this kind.")]
Moment = Annotated[datetime, AfterValidator(_as_utc)]
