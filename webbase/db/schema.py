"""The tables. They are created only through Alembic; a test holds the two equal."""

from collections.abc import Collection, Iterator
from datetime import datetime
from types import NoneType
from typing import Any, get_args

import sqlalchemy as sa
from sqlalchemy import Boolean, Column, Index, Integer, SmallInteger, String, Table
from sqlalchemy.ext.compiler import compiles

from webbase import records

REVISION = "0003"
"""The Alembic revision that these tables are."""


class Time(sa.DateTime):
    """A time that keeps microseconds on MySQL too."""


class Blob(sa.LargeBinary):
    """Bytes of any length, on MySQL too."""


@compiles(Time, "mysql")
@compiles(Blob, "mysql")
def _name_on_mysql(kind: Time | Blob, *_: object, **__: object) -> str:
    """MySQL's name for the type. `with_variant` would load that dialect for SQLite too."""
    return "DATETIME(6)" if isinstance(kind, Time) else "LONGBLOB"


# SQLite takes only INTEGER, which has 64 bits there, as a row's own id.
Id = sa.BigInteger().with_variant(Integer(), "sqlite")
Hash = sa.LargeBinary().with_variant(sa.BINARY(16), "mysql")

_COLUMN_TYPES: dict[Any, Any] = {
    bool: Boolean,
    int: Id,
    float: sa.Double,
    str: sa.Text,
    bytes: Blob,
    datetime: Time,
    records.Int16: SmallInteger,
    records.Int32: Integer,
    records.Hash16: Hash,
    records.ShortBytes: sa.LargeBinary().with_variant(sa.VARBINARY(255), "mysql"),
}

metadata = sa.MetaData()


def _table(name: str, *parts: Column[Any] | Index, **options: Any) -> Table:
    options |= {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}
    return Table(name, metadata, *parts, mysql_engine="InnoDB", **options)


def _key(name: str, kind: Any = Id) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _must(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _fields(record: type, key: Collection[str] = (), omit: str = "") -> Iterator[Column[Any]]:
    """A column for each field of a record. The database numbers the rows if the key is `id`."""
    for name, hint in record.__annotations__.items():
        is_nullable = NoneType in get_args(hint)
        if is_nullable:
            hint, _ = get_args(hint)
        kind = _COLUMN_TYPES.get(hint) or String(hint.__metadata__[0])
        if name in key:
            yield Column(name, kind, primary_key=True, autoincrement=name == "id")
        elif name != omit:
            yield Column(name, kind, nullable=is_nullable)


meta = _table(
    "meta",
    _key("id"),
    _must("base_id", String(32)),
    _must("data_dir", sa.Text),
    Column("cache_url", sa.Text),
    _must("last_revision", Id),
    _must("last_url_id", Id),
    _must("generation", Id),
)

start = _table(
    "start",
    *_fields(records.Start, key=["id"]),
    Index("start_url", "url_id", unique=True),
    Index("start_server", "server_id"),
    Index("start_dirty", "dirty"),
    sqlite_autoincrement=True,
)

servers = _table(
    "servers",
    *_fields(records.Server, key=["id"]),
    Index("servers_name", "name", unique=True),
    Index("servers_holder", "holder"),
    sqlite_autoincrement=True,
)

robots = _table(
    "robots",
    *_fields(records.RobotsFile, key=["origin"]),
    Index("robots_server", "server_id"),
)

urls = _table(
    "urls",
    _key("id"),
    _must("hash", Hash),
    _must("url", sa.Text),
    Index("urls_hash", "hash", unique=True),
)

fetches = _table(
    "fetches",
    *_fields(records.Page, key=["url_id"], omit="url"),
    Index("fetches_queue", "server_id", "due_at"),
    Index("fetches_due", "due_at"),
    Index("fetches_revision", "revision"),
    Index("fetches_copies", "text_key", "duplicate_of"),
    Index("fetches_canonical", "canonical_id"),
    Index("fetches_removal", "removal"),
)

page_reads = _table(
    "page_reads",
    _key("url_id"),
    _key("position", Integer),
    *_fields(records.Read),
    Index("page_reads_file", "cache_file"),
)

members = _table(
    "members",
    *_fields(records.Member, key=["start_id", "url_id"]),
    Index("members_url", "url_id"),
    Index("members_deferred", "deferred"),
    sqlite_with_rowid=False,
)

edges = _table(
    "edges",
    _key("source_id"),
    _key("target_id"),
    _key("kind", SmallInteger),
    Index("edges_target", "target_id"),
    sqlite_with_rowid=False,
)

link_checks = _table(
    "link_checks",
    _key("url_id"),
    _must("checked_at", Time),
    Column("http_code", SmallInteger),
    Column("reason", String(32)),
    Column("redirect_id", Id),
    _must("is_dead", Boolean),
    Index("link_checks_redirect", "redirect_id"),
)

sitemaps = _table(
    "sitemaps",
    *_fields(records.Sitemap, key=["url_id"], omit="url"),
    Index("sitemaps_due", "due_at"),
    Index("sitemaps_server", "server_id"),
)

start_sitemaps = _table(
    "start_sitemaps",
    _key("start_id"),
    _key("sitemap_id"),
    _must("source", String(16)),
    Index("start_sitemaps_sitemap", "sitemap_id"),
    sqlite_with_rowid=False,
)

listings = _table(
    "listings",
    _key("sitemap_id"),
    _key("is_sitemap", Boolean),
    _key("target_id"),
    Column("lastmod", Time),
    _must("is_day", Boolean),
    Index("listings_target", "target_id"),
    sqlite_with_rowid=False,
)

texts = _table(
    "texts",
    *_fields(records.Text, key=["url_id", "version"]),
)

url_lessons = _table(
    "url_lessons",
    _key("start_id"),
    _key("subject_hash", Hash),
    _must("kind", String(16)),
    _must("subject", sa.Text),
    _must("example", sa.Text),
    Column("run_id", Id),
)

takedowns = _table(
    "takedowns",
    _key("place_hash", Hash),
    _must("url", sa.Text),
    _must("asked_for", sa.Text),
    _must("at", Time),
)

banned_texts = _table(
    "banned_texts",
    _key("fingerprint", Hash),
    _must("asked_for", sa.Text),
)

erasures = _table(
    "erasures",
    _key("file_prefix", String(100)),
)

cookie_names = _table(
    "cookie_names",
    _key("server_id"),
    _key("name", String(255)),
)

logins = _table(
    "logins",
    _key("server_id"),
    Column("witness", sa.Text),
    Column("failed_run", Id),
    Column("failure", sa.Text),
)

indexes = _table(
    "indexes",
    *_fields(records.Index, key=["id"]),
    sqlite_autoincrement=True,
)

refusals = _table(
    "refusals",
    _key("index_id"),
    _key("url_id"),
    _must("tried_at", Time),
    _must("cause", sa.Text),
)

events = _table(
    "events",
    Column("id", Id, primary_key=True),
    *_fields(records.Event),
    Index("events_url", "url_id"),
    Index("events_time", "happened_at"),
    Index("events_run", "run_id"),
    sqlite_autoincrement=True,
)

removals = _table(
    "removals",
    Column("id", Id, primary_key=True),
    _must("start_id", Id),
    _must("at", Time),
    _must("pages", Integer),
    Index("removals_start", "start_id", "at"),
    sqlite_autoincrement=True,
)

doubts = _table(
    "doubts",
    *_fields(records.Doubt, key=["url_id"]),
    Index("doubts_server", "server_id"),
)

accepted_notices = _table(
    "accepted_notices",
    Column("id", Id, primary_key=True),
    _must("server_id", Id),
    _must("gist", sa.Text),
)

recipients = _table(
    "recipients",
    _key("address_hash", Hash),
    _must("last_event", Id),
    _must("open_runs", sa.Text),
    _must("failing", Boolean),
    _must("alarms", Blob),
)

LONGEST_QUERY = 190

search_counts = _table(
    "search_counts",
    _key("day", sa.Date),
    _key("query", String(LONGEST_QUERY)),
    _must("times", Id),
    _must("hits", Id),
)

ANSWERS = ("loaded", "not_modified", "redirected", "not_found", "denied", "timeout", "excluded")
ANSWER_COUNTS = ("requests", *ANSWERS, "rendered")
EFFECTS = ("added", "changed", "moved", "removed", "returned")
COUNTS = (*ANSWER_COUNTS, *EFFECTS, "held")

run_log = _table(
    "run_log",
    Column("id", Id, primary_key=True),
    _must("holder", String(32)),
    _must("started_at", Time),
    Column("finished_at", Time),
    _must("outcome", String(16)),
    *(_must(name, Id) for name in COUNTS),
    Column("seconds", sa.Double),
    Column("sites", sa.Text),
    Column("causes", sa.Text),
    Index("run_log_outcome", "outcome"),
    sqlite_autoincrement=True,
)
