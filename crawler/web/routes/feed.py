"""The changes as an Atom feed."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid5

from fastapi import APIRouter, Request, Response

from crawler.reports.differences import EditGroup
from crawler.web import grouped_changes, templating
from crawler.web.data_source import Served
from crawler.web.parameters import Days, HomeId, Kind
from crawler.web.routes.api import PROBLEMS
from crawler.web.thread_pools import reporting
from webbase.db.transaction import Tx
from webbase.records import utcnow
from webbase.reports import dashboard

_ENTRIES = 100

router = APIRouter(responses=PROBLEMS)


class Atom(Response):
    """A response that holds an Atom feed."""

    media_type = "application/atom+xml"


def _edits(tx: Tx, events: Sequence[Any]) -> dict[int, list[EditGroup[Any]]]:
    """The groups that each event is in, by its id."""
    previews, found = grouped_changes.Previews(tx), dict[int, list[EditGroup[Any]]]()
    previews.add(events)
    for group in previews.groups():
        for event in group.pages:
            found.setdefault(event.id, []).append(group)
    return found


@router.get("/changes.atom", response_class=Atom)
@reporting
def feed(
    request: Request, source: Served, days: Days = 30, kind: Kind = "", home: HomeId = None
) -> Response:
    """The last 100 changes as an Atom feed."""
    start, now, base_id = source.home(home), utcnow(), UUID(source.base.id)
    rows = source.db.read(dashboard.changes, home, now - timedelta(days=days), kind, _ENTRIES)
    return Atom(
        templating.fill(
            request,
            "changes.xml",
            home=start,
            id=uuid5(base_id, f"changes {home} {kind}").urn,
            updated=rows[0].happened_at if rows else now,
            entries=[(uuid5(base_id, str(row.id)).urn, row) for row in rows],
            edits=source.db.read(_edits, rows),
        )
    )
