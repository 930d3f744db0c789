"""The changes as an Atom feed."""

from datetime import timedelta
from uuid import UUID, uuid5

from fastapi import APIRouter, Request, Response

from crawler.web import diffs, render
from crawler.web.api import PROBLEMS
from crawler.web.parameters import Days, HomeId, Kind
from crawler.web.patience import reporting
from crawler.web.source import Served
from webbase import dashboard
from webbase.records import utcnow

_ENTRIES = 100
_PREVIEWS = 25

router = APIRouter(responses=PROBLEMS)


class Atom(Response):
    media_type = "application/atom+xml"


@router.get("/changes.atom", response_class=Atom)
@reporting
def feed(
    request: Request, source: Served, days: Days = 30, kind: Kind = "", home: HomeId = None
) -> Response:
    """The last 100 changes as an Atom feed."""
    start, now, base_id = source.home(home), utcnow(), UUID(source.base.id)
    rows = source.db.read(dashboard.changes, home, now - timedelta(days=days), kind, _ENTRIES)
    previews = {
        row.id: source.db.read(diffs.last_change, row.url_id, row.happened_at, diffs.PREVIEW)
        for row in [row for row in rows if row.kind == "changed"][:_PREVIEWS]
    }
    return Atom(
        render.fill(
            request,
            "changes.xml",
            home=start,
            id=uuid5(base_id, f"changes {home} {kind}").urn,
            updated=rows[0].happened_at if rows else now,
            entries=[(uuid5(base_id, str(row.id)).urn, row, previews.get(row.id)) for row in rows],
        )
    )
