"""Counts for reports."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from webbase.db.conditions import IS_HEALTHY, IS_HELD, IS_KEPT, count_where
from webbase.db.schema import fetches, members, texts
from webbase.db.transaction import Tx
from webbase.records import UNWANTED, Reason

_JOINED = members.join(fetches, fetches.c.url_id == members.c.url_id)


def by_status(tx: Tx) -> list[Any]:
    """For each home page and status: `pages`, `indexed`, `due`, `held` and `next_due`."""
    query = sa.select(
        members.c.start_id,
        fetches.c.status,
        sa.func.count().label("pages"),
        sa.func.count(fetches.c.indexed_version).label("indexed"),
        count_where(fetches.c.due_at <= tx.now).label("due"),
        count_where(IS_HELD).label("held"),
        sa.func.min(fetches.c.due_at).label("next_due"),
    )
    is_out = (fetches.c.status == "excluded") | fetches.c.due_at.is_(None)
    query = query.select_from(_JOINED).where(IS_KEPT | is_out)
    return tx.rows(query.group_by(members.c.start_id, fetches.c.status))


def copies(tx: Tx, one_in: dict[int, int]) -> Iterator[Any]:
    """The facts that freshness is estimated from, for the copies that home pages keep or hold.

    `one_in` names the large home pages, each with the step by which it is sampled.
    """
    query = sa.select(members.c.start_id, *fetches.c["history", "confirmed_at", "status"])
    query = query.select_from(_JOINED).where(
        sa.or_(IS_KEPT, IS_HELD), fetches.c.confirmed_at.is_not(None)
    )
    yield from tx.rows(query.where(members.c.start_id.not_in(list(one_in))))
    for start_id, step in one_in.items():
        sample = query.where(members.c.start_id == start_id, members.c.url_id % step == 0)
        yield from tx.rows(sample)


def left_out(tx: Tx) -> list[Any]:
    """The `pages` that could not be read or were not taken, by home page, type and reason."""
    keys = (members.c.start_id, fetches.c.content_type, fetches.c.reason)
    unread = sa.and_(
        IS_HEALTHY,
        fetches.c.indexed_version.is_(None),
        fetches.c.reason.not_in([Reason.NOINDEX, Reason.DUPLICATE]),
    )
    query = sa.select(*keys, sa.func.count().label("pages")).select_from(_JOINED)
    query = query.where(IS_KEPT, sa.or_(fetches.c.reason.in_(UNWANTED), unread))
    return tx.rows(query.group_by(*keys))


def unread_scans(tx: Tx) -> list[Any]:
    """The `files` and `pages` of each home page that have no text, and have not had OCR."""
    pages = sa.cast(sa.func.json_extract(texts.c.metadata, "$.pages_without_text"), sa.Integer)
    query = sa.select(
        members.c.start_id, sa.func.count().label("files"), sa.func.sum(pages).label("pages")
    )
    is_current = sa.and_(texts.c.url_id == fetches.c.url_id, texts.c.version == fetches.c.version)
    query = query.select_from(_JOINED.join(texts, is_current)).where(
        IS_KEPT,
        fetches.c.content_type == "application/pdf",
        fetches.c.text_key.is_not(None),
        fetches.c.duplicate_of.is_(None),
        pages > 0,
        sa.func.json_extract(texts.c.metadata, "$.is_recognised").is_(None),
    )
    return tx.rows(query.group_by(members.c.start_id))
