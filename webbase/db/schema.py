"""The tables. They are created only through Alembic; a test holds the two equal."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Boolean, Column, Index, Integer, SmallInteger, String, Table
from sqlalchemy.engine import Dialect
from sqlalchemy.types import TypeEngine

REVISION = "0003"
"""The Alembic revision that these tables are."""


class Time(sa.TypeDecorator[datetime]):
    """A time that keeps microseconds on MySQL too, without loading that dialect for SQLite."""

    impl = sa.DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name != "mysql":
            return sa.DateTime()
        from sqlalchemy.dialects.mysql import DATETIME

        return DATETIME(fsp=6)


class Blob(sa.TypeDecorator[bytes]):
    """Bytes of any length, on MySQL too."""

    impl = sa.LargeBinary
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name != "mysql":
            return sa.LargeBinary()
        from sqlalchemy.dialects.mysql import LONGBLOB

        return LONGBLOB()


# SQLite takes only INTEGER, which has 64 bits there, as a row's own id.
Id = sa.BigInteger().with_variant(Integer(), "sqlite")
Hash = sa.LargeBinary().with_variant(sa.BINARY(16), "mysql")
Small = sa.LargeBinary().with_variant(sa.VARBINARY(255), "mysql")

metadata = sa.MetaData()


def _table(name: str, *parts: Column[Any] | Index, **options: Any) -> Table:
    options |= {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}
    return Table(name, metadata, *parts, mysql_engine="InnoDB", **options)


def _key(name: str, kind: Any = Id) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _must(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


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
    Column("id", Id, primary_key=True),
    _must("url", sa.Text),
    _must("status", String(16)),
    _must("depth", Integer),
    Column("level", Integer),
    Column("tag", String(255)),
    _must("options", sa.Text),
    Column("crawled_at", Time),
    _must("base", sa.Text),
    _must("url_id", Id),
    _must("server_id", Id),
    Column("pass_started_at", Time),
    Column("context", Id),
    _must("dirty", Boolean),
    _must("edits", Id),
    _must("full", Boolean),
    _must("failing", Boolean),
    Column("held_limit", sa.Double),
    Column("moved_from", sa.Text),
    _must("moved_by_user", Boolean),
    Column("soft_404", sa.Text),
    Column("probed_at", Time),
    Column("route_404", sa.Text),
    Column("held_cause", sa.Text),
    Column("further_tags", sa.Text),
    Column("paused", Boolean),
    Column("sites_file", sa.Text),
    Column("doubted_404s", sa.Text),
    Column("layout", sa.Text),
    Column("layout_sample", Id),
    Column("learning_wait", Id),
    Index("start_url", "url_id", unique=True),
    Index("start_server", "server_id"),
    Index("start_dirty", "dirty"),
    sqlite_autoincrement=True,
)

servers = _table(
    "servers",
    Column("id", Id, primary_key=True),
    _must("name", String(300)),
    Column("holder", String(32)),
    Column("wanted_by", String(32)),
    Column("last_request_at", Time),
    Column("retry_at", Time),
    Column("banner", String(255)),
    Index("servers_name", "name", unique=True),
    Index("servers_holder", "holder"),
    sqlite_autoincrement=True,
)

robots = _table(
    "robots",
    _key("origin", String(320)),
    _must("server_id", Id),
    _must("status", String(32)),
    _must("body", Blob),
    Column("read_at", Time),
    Column("doubted_at", Time),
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
    _key("url_id"),
    _must("server_id", Id),
    _must("first_seen_at", Time),
    _must("status", String(16)),
    Column("reason", String(32)),
    Column("detail", String(255)),
    _must("answers", String(255)),
    _must("is_document", Boolean),
    Column("redirect_id", Id),
    Column("canonical_id", Id),
    Column("http_code", SmallInteger),
    Column("content_type", String(255)),
    Column("charset", String(64)),
    Column("size", Id),
    Column("etag", String(1000)),
    Column("last_modified", String(1000)),
    Column("cache_file", String(100)),
    Column("recipe", Id),
    Column("links_hash", Hash),
    Column("text_hash", Hash),
    Column("problem", String(32)),
    _must("marks", SmallInteger),
    Column("checked_at", Time),
    Column("visited_at", Time),
    Column("confirmed_at", Time),
    Column("changed_at", Time),
    Column("failing_since", Time),
    Column("due_at", Time),
    _must("scheduled", Boolean),
    _must("history", Small),
    _must("tags", sa.Text),
    Column("text_key", Hash),
    Column("duplicate_of", Id),
    _must("version", Integer),
    Column("indexed_version", Integer),
    Column("indexed_at", Time),
    Column("revision", Id),
    Column("removal", String(16)),
    Column("details_hash", Hash),
    Column("loaded_at", Time),
    Column("modified_at", Time),
    Column("headers", sa.Text),
    _must("lastmod_claims", SmallInteger),
    Column("recheck_at", Time),
    Column("built_file", String(100)),
    Column("render", String(16)),
    _must("private", Boolean),
    _must("withheld", SmallInteger),
    Column("gone_since", Time),
    Column("furniture", Small),
    Column("doubted_at", Time),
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
    _must("url", sa.Text),
    _must("method", String(16)),
    Column("sent_headers", sa.Text),
    Column("sent_body", Blob),
    _must("answer", String(32)),
    Column("detail", String(255)),
    _must("headers", sa.Text),
    Column("body_hash", Hash),
    Column("cache_file", String(100)),
    Column("etag", String(1000)),
    Column("last_modified", String(1000)),
    Index("page_reads_file", "cache_file"),
)

members = _table(
    "members",
    _key("start_id"),
    _key("url_id"),
    _must("level", Integer),
    _must("hops", SmallInteger),
    Column("parent_id", Id),
    Column("reason", String(16)),
    Column("deferred", Boolean),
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
    _key("url_id"),
    _must("server_id", Id),
    _must("due_at", Time),
    _must("status", String(32)),
    Column("etag", String(1000)),
    Column("last_modified", String(1000)),
    Column("checked_at", Time),
    Column("visited_at", Time),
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
    _key("url_id"),
    _key("version", Integer),
    _must("at", Time),
    _must("title", sa.Text),
    _must("content_type", String(255)),
    _must("packed", Blob),
    Column("cache_file", String(100)),
    Column("outline", Blob),
    Column("metadata", sa.Text),
    Column("aside", Blob),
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
    Column("id", Id, primary_key=True),
    _must("kind", String(16)),
    _must("name", sa.Text),
    _must("location", String(64)),
    _must("first_revision", Id),
    _must("synced_revision", Id),
    Column("has_residue", Boolean),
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
    _must("url_id", Id),
    _must("kind", String(16)),
    Column("reason", sa.Text),
    _must("happened_at", Time),
    Column("run_id", Id),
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
    _key("url_id"),
    _must("server_id", Id),
    _must("kind", String(16)),
    _must("gist", sa.Text),
    _must("shows", sa.Text),
    Column("cache_file", String(100)),
    Column("built_file", String(100)),
    _must("answer", sa.Text),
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
