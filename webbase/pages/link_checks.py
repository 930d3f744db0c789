"""The URLs that pages name but no crawl visits, and what each answered to `-check_links`."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from webbase.db.conditions import IS_KEPT
from webbase.db.schema import edges, fetches, link_checks, members, start, urls
from webbase.db.transaction import KEYS, Tx
from webbase.records import LinkKind, Status


class Check(NamedTuple):
    """What a URL last answered."""

    url_id: int
    checked_at: datetime
    http_code: int | None
    reason: str | None
    """Why there is no code, such as `dns` or `robots`."""
    redirect_id: int | None
    is_dead: bool


def starts_with_option(tx: Tx) -> list[int]:
    """The home pages whose stored options say anything about `-check_links`."""
    return tx.column(sa.select(start.c.id).where(start.c.options.contains('"check_links"')))


def named_by(tx: Tx, start_id: int) -> dict[int, bool]:
    """The URLs that a home page's pages name, each with whether it is only ever embedded."""
    query = sa.select(edges.c.target_id, sa.func.min(edges.c.kind)).where(
        members.c.start_id == start_id,
        IS_KEPT,
        fetches.c.url_id == members.c.url_id,
        fetches.c.gone_since.is_(None),
        edges.c.source_id == members.c.url_id,
        edges.c.kind <= LinkKind.EMBED.value,
    )
    rows = tx.rows(query.group_by(edges.c.target_id))
    return {url_id: kind == LinkKind.EMBED for url_id, kind in rows}


def unvisited(tx: Tx, url_ids: Iterable[int]) -> dict[int, str]:
    """Those of the URLs for which no crawl has an answer or will get one."""
    is_visited = sa.exists().where(
        fetches.c.url_id == urls.c.id,
        fetches.c.due_at.is_not(None) | (fetches.c.status == Status.NOT_FOUND.value),
    )
    query = sa.select(urls.c.id, urls.c.url).where(urls.c.id.in_(KEYS), ~is_visited)
    return dict(tx.among(query, url_ids))


def load(tx: Tx, url_ids: Iterable[int] | None = None) -> dict[int, Check]:
    rows = tx.within(sa.select(link_checks), link_checks.c.url_id.in_(KEYS), url_ids)
    return {row.url_id: Check._make(row) for row in rows}


def save(tx: Tx, check: Check) -> None:
    tx.insert(link_checks, [check], replace=True)


def delete(tx: Tx, url_ids: Iterable[int]) -> None:
    tx.delete(link_checks.c.url_id, url_ids)
