"""What the web pages ask of a base. `start_id` narrows a question to one home page."""

import contextlib
from datetime import date, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webbase.db.conditions import IS_HELD, IS_INDEXED, IS_KEPT, count_where
from webbase.db.liveness import Presence
from webbase.db.schema import (
    edges,
    events,
    fetches,
    listings,
    members,
    run_log,
    servers,
    start,
    start_sitemaps,
    texts,
    urls,
)
from webbase.db.transaction import Tx
from webbase.db.views import DEAD_URLS
from webbase.records import LinkKind
from webbase.registry.runs import listed
from webbase.urls import digest

FAILING = ("timeout", "denied")
_SMALL_HOME = 1000
_COUNT = sa.func.count()
_REMEMBERED = sa.func.coalesce(fetches.c.removal, "") != "forgotten"


class Totals(NamedTuple):
    """The figures of the whole base. A URL counts once, however many home pages keep it."""

    counts: dict[str, int]
    in_index: int
    due: int
    held: int


class Broken(NamedTuple):
    """A missing page, and how many links lead to it."""

    url_id: int
    url: str
    http_code: int | None
    reason: str | None
    links: int


def _under(tx: Tx, url_id: Any, start_id: int | None) -> Any:
    """The URL is a member of the home page, whether or not that keeps it."""
    if start_id is None:
        return sa.true()
    own = sa.select(members.c.url_id).where(members.c.start_id == start_id)
    # SQLite starts from the list after IN, which is the short way only for a small home page.
    if tx.rows(own.limit(1).offset(_SMALL_HOME)):
        return own.where(members.c.url_id == url_id).exists()
    return url_id.in_(own)


def _kept_by(url_id: Any, start_id: int | None) -> Any:
    """The home page keeps the URL: it neither merely links to it, nor has let it go."""
    if start_id is None:
        return sa.true()
    own = sa.exists().where(members.c.start_id == start_id, members.c.url_id == url_id, IS_KEPT)
    return own.correlate_except(members)


def _day(value: str | date) -> date:
    return date.fromisoformat(str(value))


def totals(tx: Tx) -> Totals:
    conditions = {"in_index": IS_INDEXED, "due": fetches.c.due_at <= tx.now, "held": IS_HELD}
    counts = [count_where(each).label(name) for name, each in conditions.items()]
    query = sa.select(fetches.c.status, _COUNT.label("pages"), *counts).where(_REMEMBERED)
    rows = tx.rows(query.group_by(fetches.c.status))
    return Totals(
        counts={row.status: row.pages for row in rows},
        in_index=sum(row.in_index for row in rows),
        due=sum(row.due for row in rows),
        held=sum(row.held for row in rows),
    )


def indexed_kinds(tx: Tx, by_language: bool) -> list[Any]:
    """The `url`, `site`, `content_type` and `withheld` of an indexed page of each kind."""
    first = sa.select(sa.func.min(fetches.c.url_id).label("url_id")).where(IS_INDEXED)
    first = first.group_by(*fetches.c["server_id", "content_type", "tags", "withheld"])
    if by_language:
        first = first.where(
            texts.c.url_id == fetches.c.url_id, texts.c.version == fetches.c.indexed_version
        ).group_by(sa.func.json_extract(texts.c.metadata, "$.language"))
    samples = first.subquery()
    facts = fetches.c["content_type", "withheld"]
    query = sa.select(urls.c.url, servers.c.name.label("site"), *facts).where(
        fetches.c.url_id == samples.c.url_id,
        urls.c.id == samples.c.url_id,
        servers.c.id == fetches.c.server_id,
    )
    return tx.rows(query)


def withheld_texts(tx: Tx, addresses: list[str]) -> set[str]:
    """Those of these URLs whose cached text the public does not get."""
    query = sa.select(urls.c.url).join(fetches, fetches.c.url_id == urls.c.id)
    query = query.where(urls.c.hash.in_(list(map(digest, addresses))), fetches.c.withheld > 0)
    return set(tx.column(query))


def due_by_day(tx: Tx, start_id: int | None) -> dict[date, int]:
    """How many pages fall due on each day to come."""
    day = sa.func.date(fetches.c.due_at)
    query = sa.select(day, _COUNT).where(
        fetches.c.due_at > tx.now, _under(tx, fetches.c.url_id, start_id)
    )
    return {_day(key): count for key, count in tx.rows(query.group_by(day))}


def changes_by_day(tx: Tx, start_id: int | None, since: datetime) -> dict[tuple[date, str], int]:
    day = sa.func.date(events.c.happened_at)
    query = sa.select(day, events.c.kind, _COUNT).where(
        events.c.happened_at >= since, _under(tx, events.c.url_id, start_id)
    )
    return {(_day(key), kind): n for key, kind, n in tx.rows(query.group_by(day, events.c.kind))}


def changes(
    tx: Tx, start_id: int | None, since: datetime, kind: str | None, limit: int, offset: int = 0
) -> list[Any]:
    """Rows of `events` with their `url`, the newest first."""
    query = sa.select(events).where(
        events.c.happened_at >= since, _under(tx, events.c.url_id, start_id)
    )
    if kind:
        query = query.where(events.c.kind == kind)
    query = query.order_by(events.c.happened_at.desc(), events.c.id.desc())
    page = query.limit(limit).offset(offset).subquery()
    named = sa.select(page, urls.c.url).where(urls.c.id == page.c.url_id)
    return tx.rows(named.order_by(page.c.happened_at.desc(), page.c.id.desc()))


def last_two_texts(tx: Tx, url_id: int, at: datetime | None, most_bytes: int) -> list[Any]:
    """A page's last two versions, the newest first. `packed` is None above `most_bytes`."""
    packed = sa.case((sa.func.length(texts.c.packed) <= most_bytes, texts.c.packed))
    query = sa.select(texts.c.at, texts.c.title, packed.label("packed"))
    query = query.where(texts.c.url_id == url_id, sa.true() if at is None else texts.c.at <= at)
    return tx.rows(query.order_by(texts.c.version.desc()).limit(2))


def moved_to(tx: Tx, url_id: int) -> str | None:
    query = sa.select(events.c.reason).where(events.c.url_id == url_id, events.c.kind == "moved")
    return next(iter(tx.column(query.order_by(events.c.id.desc()).limit(1))), None)


def held(tx: Tx, start_id: int | None, limit: int, offset: int = 0) -> list[int]:
    query = sa.select(fetches.c.url_id).where(IS_HELD, _under(tx, fetches.c.url_id, start_id))
    return tx.column(query.order_by(fetches.c.url_id).limit(limit).offset(offset))


def holders(tx: Tx) -> dict[int, str]:
    """Why each home page holds pages, whether as removals or against a notice."""
    with_held = sa.select(members.c.start_id).where(IS_HELD, members.c.url_id == fetches.c.url_id)
    # A cause stays in its row after the pages have returned.
    query = sa.select(start.c.id, start.c.held_cause).where(
        start.c.held_cause.is_not(None), start.c.id.in_(with_held)
    )
    return {row.id: row.held_cause for row in tx.rows(query.order_by(start.c.id))}


def failing(tx: Tx, start_id: int | None, limit: int, offset: int = 0) -> list[int]:
    """The URLs that last gave no answer or a refusal, those with a copy in the index first."""
    is_let_go = fetches.c.due_at.is_(None) & _under(tx, fetches.c.url_id, start_id)
    query = sa.select(fetches.c.url_id).where(
        fetches.c.status.in_(FAILING), _REMEMBERED, _kept_by(fetches.c.url_id, start_id) | is_let_go
    )
    return tx.column(query.order_by(~IS_INDEXED, fetches.c.url_id).limit(limit).offset(offset))


def _naming(target_id: Any, start_id: int | None) -> tuple[Any, Any]:
    """The conditions on `edges` and on `listings` for what a home page has that names a URL."""
    source = fetches.alias("source")
    is_gone = sa.exists().where(
        source.c.url_id == edges.c.source_id, source.c.gone_since.is_not(None)
    )
    linking = sa.and_(
        edges.c.target_id == target_id,
        edges.c.kind != LinkKind.REDIRECT.value,
        ~is_gone,
        _kept_by(edges.c.source_id, start_id),
    )
    listing = listings.c.target_id == target_id
    if start_id is not None:
        own = sa.select(start_sitemaps.c.sitemap_id).where(start_sitemaps.c.start_id == start_id)
        listing &= listings.c.sitemap_id.in_(own)
    return linking, listing


def broken(tx: Tx, start_id: int | None, limit: int) -> tuple[int, list[Broken]]:
    """How many missing pages something links to, and those with the most links.

    A link belongs to the home page that keeps the page on which it stands.
    """
    query = sa.text(DEAD_URLS).columns(url_id=sa.Integer, http_code=sa.Integer, reason=sa.String)
    dead = query.subquery("dead_urls")
    linking, listing = _naming(dead.c.url_id, start_id)
    on_pages = sa.select(sa.func.count(edges.c.source_id.distinct())).where(linking)
    in_sitemaps = sa.select(_COUNT).select_from(listings).where(listing)
    links = (on_pages.scalar_subquery() + in_sitemaps.scalar_subquery()).label("links")
    missing = (
        sa.select(dead.c.url_id, urls.c.url, dead.c.http_code, dead.c.reason, links)
        .where(urls.c.id == dead.c.url_id)
        .subquery()
    )
    linked = missing.c.links > 0
    worst = sa.select(missing).where(linked).order_by(missing.c.links.desc(), missing.c.url_id)
    rows = list(map(Broken._make, tx.rows(worst.limit(limit))))
    if len(rows) < limit:
        return len(rows), rows
    return tx.value(sa.select(_COUNT).select_from(missing).where(linked)), rows


def sources(tx: Tx, target_id: int, start_id: int | None, limit: int, offset: int = 0) -> list[str]:
    """The pages and sitemaps that name a URL."""
    linking, listing = _naming(target_id, start_id)
    both = sa.union(
        sa.select(edges.c.source_id.label("id")).where(linking),
        sa.select(listings.c.sitemap_id).where(listing),
    )
    page = both.order_by("id").limit(limit).offset(offset).subquery()
    return tx.column(sa.select(urls.c.url).where(urls.c.id == page.c.id).order_by(page.c.id))


def runs(tx: Tx, witness: Presence, limit: int, offset: int = 0) -> list[dict[str, Any]]:
    """The runs, the newest first. One that died is `killed` before the next has noted that."""
    query = sa.select(run_log).order_by(run_log.c.id.desc()).limit(limit).offset(offset)
    found = [dict(row._mapping) for row in tx.rows(query)]
    for run in found:
        holder = run.pop("holder")
        run |= {"sites": listed(run["sites"]), "causes": listed(run["causes"])}
        with contextlib.suppress(OSError):
            if run["outcome"] == "running" and not witness.is_alive(tx, holder):
                # It may have ended well since it was read.
                now = tx.value(sa.select(run_log.c.outcome).where(run_log.c.id == run["id"]))
                run["outcome"] = "killed" if now == "running" else now
    return found
