"""The pages that have a cached body, and how others lead to them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webbase.db.conditions import IS_HEALTHY, IS_KEPT
from webbase.db.database import Database
from webbase.db.schema import fetches, members, urls
from webbase.db.transaction import Tx
from webbase.records import Status
from webbase.registry.starts import Selection

_BATCH = 2000


class CachedBody(NamedTuple):
    """A cached body, and what it takes to write it out."""

    url_id: int
    url: str
    cache_file: str
    content_type: str
    charset: str | None
    confirmed_at: datetime


def _kept_by(selection: Selection) -> Any:
    kept = sa.exists().where(members.c.url_id == fetches.c.url_id, IS_KEPT)
    if selection is None:
        return kept
    # Written into the statement, since there may be more than a driver takes as parameters.
    ids = sorted(selection)
    return kept.where(members.c.start_id.in_(sa.bindparam("ids", ids, literal_execute=True)))


def _batch(tx: Tx, selection: Selection, after: int) -> list[CachedBody]:
    query = sa.select(
        fetches.c.url_id,
        urls.c.url,
        fetches.c.cache_file,
        sa.func.coalesce(fetches.c.content_type, "application/octet-stream"),
        fetches.c.charset,
        sa.func.coalesce(fetches.c.confirmed_at, fetches.c.first_seen_at),
    ).where(
        urls.c.id == fetches.c.url_id,
        fetches.c.url_id > after,
        _kept_by(selection),
        fetches.c.is_document == 1,
        fetches.c.cache_file.is_not(None),
        # A hash route has no file of its own on the server.
        ~urls.c.url.contains("#"),
    )
    return list(map(CachedBody._make, tx.rows(query.order_by(fetches.c.url_id).limit(_BATCH))))


def every(db: Database, selection: Selection) -> Iterator[CachedBody]:
    """The documents that these home pages keep. A page that was taken down is kept by none."""
    after = 0
    while batch := db.read(_batch, selection, after):
        yield from batch
        after = batch[-1].url_id


def redirects(tx: Tx) -> dict[str, str]:
    target = urls.alias("target")
    query = sa.select(urls.c.url, target.c.url).where(
        urls.c.id == fetches.c.url_id, target.c.id == fetches.c.redirect_id
    )
    return dict(tx.rows(query))


def count_confirmed(tx: Tx, selection: Selection, since: datetime) -> int:
    """How many documents were loaded, or found unchanged, since then."""
    return tx.count(IS_HEALTHY, fetches.c.checked_at >= since, _kept_by(selection))


def failing(tx: Tx, selection: Selection, since: datetime) -> list[int]:
    """The pages that met a passing error since then."""
    query = sa.select(fetches.c.url_id).where(fetches.c.status == Status.TIMEOUT.value)
    return tx.column(query.where(fetches.c.checked_at >= since, _kept_by(selection)))
