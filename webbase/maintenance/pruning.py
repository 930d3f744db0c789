"""Deleting what is old or unused, a bounded step at a time."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from webbase.cache import owner_of
from webbase.db import schema
from webbase.db.conditions import IS_KEPT
from webbase.db.schema import events, fetches, members, removals, run_log, texts, urls
from webbase.db.transaction import KEYS, Tx
from webbase.pages import render_inputs
from webbase.records import Removal

_STEP = 2000
_BRAKE_MEMORY = timedelta(days=31)


def old_history(tx: Tx, before: datetime) -> dict[str, int]:
    tx.run(removals.delete().where(removals.c.at < min(before, tx.now - _BRAKE_MEMORY)))
    over = (run_log.c.started_at < before, run_log.c.outcome != "running")
    return {
        "changes": tx.run(events.delete().where(events.c.happened_at < before)),
        "runs": tx.run(run_log.delete().where(*over)),
    }


def _next_ids(tx: Tx, column: sa.Column[int], after: int) -> list[int]:
    return tx.column(sa.select(column).where(column > after).order_by(column).limit(_STEP))


def old_versions(tx: Tx, before: datetime, after: int) -> tuple[int, int | None]:
    """Delete versions that had ended by then. Returns how many, and where to go on from."""
    ids = _next_ids(tx, texts.c.url_id, after)
    if not ids:
        return 0, None
    later = texts.alias()
    ended = sa.exists().where(
        later.c.url_id == texts.c.url_id, later.c.version > texts.c.version, later.c.at < before
    )
    left = sa.and_(fetches.c.text_hash.is_(None), fetches.c.confirmed_at.is_(None))
    told = sa.exists().where(events.c.url_id == texts.c.url_id)
    query = sa.select(texts.c.url_id, texts.c.version).where(
        texts.c.url_id.between(ids[0], ids[-1]),
        texts.c.cache_file.is_(None),
        texts.c.at < before,
        fetches.c.url_id == texts.c.url_id,
        texts.c.version != sa.func.coalesce(fetches.c.indexed_version, 0),
        sa.or_(ended, sa.and_(left, ~told)),
    )
    doomed = [{"key": url_id, "number": version} for url_id, version in tx.rows(query)]
    if doomed:
        same = (texts.c.url_id == sa.bindparam("key"), texts.c.version == sa.bindparam("number"))
        tx.connection.execute(texts.delete().where(*same), doomed)
    return len(doomed), ids[-1]


def departed_pages(tx: Tx, before: datetime, after: int) -> tuple[int, int | None]:
    """Forget pages that left their site before then, and of which nothing is kept or told."""
    url_id = fetches.c.url_id
    ids = _next_ids(tx, url_id, after)
    if not ids:
        return 0, None
    users: list[sa.Column[Any]] = [
        schema.edges.c.target_id,
        schema.edges.c.source_id,
        schema.listings.c.target_id,
        schema.start.c.url_id,
        events.c.url_id,
    ]
    query = sa.select(url_id).where(
        url_id.between(ids[0], ids[-1]),
        sa.func.coalesce(fetches.c.checked_at, fetches.c.first_seen_at) < before,
        *(column.is_(None) for column in fetches.c["due_at", "indexed_version", "cache_file"]),
        fetches.c.removal.is_(None),
        ~sa.exists().where(members.c.url_id == url_id, IS_KEPT),
        ~sa.exists().where(texts.c.url_id == url_id, texts.c.cache_file.is_not(None)),
        *(~sa.exists().where(column == url_id) for column in users),
    )
    if doomed := tx.column(query):
        tx.delete(members.c.url_id, doomed)
        # The row itself must stay until every index has heard that the page left.
        forget = fetches.update().values(removal=Removal.FORGOTTEN.value)
        tx.among(forget.where(url_id.in_(KEYS)), doomed)
        tx.invalidate()
    return len(doomed), ids[-1]


def unused_urls(tx: Tx, after: int) -> tuple[int, int | None]:
    """Delete link targets that nothing names any more."""
    ids = _next_ids(tx, urls.c.id, after)
    if not ids:
        return 0, None
    users: list[sa.Column[Any]] = [
        fetches.c.url_id,
        fetches.c.canonical_id,
        fetches.c.redirect_id,
        events.c.url_id,
        texts.c.url_id,
        schema.edges.c.target_id,
        schema.link_checks.c.url_id,
        schema.link_checks.c.redirect_id,
        schema.listings.c.target_id,
        schema.sitemaps.c.url_id,
    ]
    unused = (~sa.exists().where(column == urls.c.id) for column in users)
    doomed = tx.column(sa.select(urls.c.id).where(urls.c.id.between(ids[0], ids[-1]), *unused))
    if doomed:
        tx.delete(urls.c.id, doomed)
        tx.invalidate()
    return len(doomed), ids[-1]


def used_files(tx: Tx, names: Collection[str]) -> set[str]:
    query = sa.select(fetches.c.cache_file, fetches.c.built_file).where(
        urls.c.hash.in_(KEYS), fetches.c.url_id == urls.c.id
    )
    rows = tx.among(query, set(filter(None, map(owner_of, names))))
    return {name for row in rows for name in row if name} | render_inputs.used_files(tx, names)
