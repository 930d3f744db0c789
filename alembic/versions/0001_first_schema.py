"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
HASH = sa.LargeBinary().with_variant(sa.BINARY(16), "mysql")
SMALL = sa.LargeBinary().with_variant(sa.VARBINARY(255), "mysql")
BLOB = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql")
TIME = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")


def _create(name: str, *parts: sa.Column[Any] | sa.Index, **options: Any) -> None:
    """Safe to repeat, since MySQL commits each statement on its own."""
    options |= {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}
    table = sa.Table(name, sa.MetaData(), *parts, mysql_engine="InnoDB", **options)
    if not sa.inspect(op.get_bind()).has_table(name):
        table.create(op.get_bind())
        return
    found = {column["name"] for column in sa.inspect(op.get_bind()).get_columns(name)}
    if not found >= set(table.columns.keys()):
        raise sa.exc.InvalidRequestError(f"its table {name} belongs to another program")
    for index in table.indexes:
        index.create(op.get_bind(), checkfirst=True)


def upgrade() -> None:
    _create(
        "meta",
        sa.Column("id", ID, primary_key=True, autoincrement=False),
        sa.Column("base_id", sa.String(32), nullable=False),
        sa.Column("data_dir", sa.Text, nullable=False),
        sa.Column("cache_url", sa.Text),
        sa.Column("last_revision", ID, nullable=False),
        sa.Column("last_url_id", ID, nullable=False),
        sa.Column("generation", ID, nullable=False),
    )
    _create(
        "start",
        sa.Column("id", ID, primary_key=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("depth", sa.Integer, nullable=False),
        sa.Column("level", sa.Integer),
        sa.Column("tag", sa.String(255)),
        sa.Column("options", sa.Text, nullable=False),
        sa.Column("crawled_at", TIME),
        sa.Column("base", sa.Text, nullable=False),
        sa.Column("url_id", ID, nullable=False),
        sa.Column("server_id", ID, nullable=False),
        sa.Column("pass_started_at", TIME),
        sa.Column("context", ID),
        sa.Column("dirty", sa.Boolean, nullable=False),
        sa.Column("edits", ID, nullable=False),
        sa.Column("full", sa.Boolean, nullable=False),
        sa.Column("failing", sa.Boolean, nullable=False),
        sa.Column("held_limit", sa.Double),
        sa.Column("moved_from", sa.Text),
        sa.Column("moved_by_user", sa.Boolean, nullable=False),
        sa.Column("soft_404", sa.Text),
        sa.Column("probed_at", TIME),
        sa.Index("start_dirty", "dirty"),
        sa.Index("start_server", "server_id"),
        sa.Index("start_url", "url_id", unique=True),
        sqlite_autoincrement=True,
    )
    _create(
        "servers",
        sa.Column("id", ID, primary_key=True),
        sa.Column("name", sa.String(300), nullable=False),
        sa.Column("holder", sa.String(32)),
        sa.Column("wanted_by", sa.String(32)),
        sa.Column("last_request_at", TIME),
        sa.Column("retry_at", TIME),
        sa.Column("banner", sa.String(255)),
        sa.Index("servers_holder", "holder"),
        sa.Index("servers_name", "name", unique=True),
        sqlite_autoincrement=True,
    )
    _create(
        "robots",
        sa.Column("origin", sa.String(320), primary_key=True, autoincrement=False),
        sa.Column("server_id", ID, nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("body", BLOB, nullable=False),
        sa.Column("read_at", TIME),
        sa.Index("robots_server", "server_id"),
    )
    _create(
        "urls",
        sa.Column("id", ID, primary_key=True, autoincrement=False),
        sa.Column("hash", HASH, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Index("urls_hash", "hash", unique=True),
    )
    _create(
        "fetches",
        sa.Column("url_id", ID, primary_key=True, autoincrement=False),
        sa.Column("server_id", ID, nullable=False),
        sa.Column("first_seen_at", TIME, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("reason", sa.String(32)),
        sa.Column("detail", sa.String(255)),
        sa.Column("answers", sa.String(255), nullable=False),
        sa.Column("is_document", sa.Boolean, nullable=False),
        sa.Column("redirect_id", ID),
        sa.Column("canonical_id", ID),
        sa.Column("http_code", sa.SmallInteger),
        sa.Column("content_type", sa.String(255)),
        sa.Column("charset", sa.String(64)),
        sa.Column("size", ID),
        sa.Column("etag", sa.String(1000)),
        sa.Column("last_modified", sa.String(1000)),
        sa.Column("cache_file", sa.String(100)),
        sa.Column("recipe", ID),
        sa.Column("links_hash", HASH),
        sa.Column("text_hash", HASH),
        sa.Column("problem", sa.String(32)),
        sa.Column("marks", sa.SmallInteger, nullable=False),
        sa.Column("checked_at", TIME),
        sa.Column("visited_at", TIME),
        sa.Column("confirmed_at", TIME),
        sa.Column("changed_at", TIME),
        sa.Column("failing_since", TIME),
        sa.Column("due_at", TIME),
        sa.Column("scheduled", sa.Boolean, nullable=False),
        sa.Column("history", SMALL, nullable=False),
        sa.Column("tags", sa.Text, nullable=False),
        sa.Column("text_key", HASH),
        sa.Column("duplicate_of", ID),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("indexed_version", sa.Integer),
        sa.Column("indexed_at", TIME),
        sa.Column("revision", ID),
        sa.Column("removal", sa.String(16)),
        sa.Index("fetches_canonical", "canonical_id"),
        sa.Index("fetches_due", "due_at"),
        sa.Index("fetches_queue", "server_id", "due_at"),
        sa.Index("fetches_removal", "removal"),
        sa.Index("fetches_revision", "revision"),
        sa.Index("fetches_text", "text_key"),
    )
    _create(
        "members",
        sa.Column("start_id", ID, primary_key=True, autoincrement=False),
        sa.Column("url_id", ID, primary_key=True, autoincrement=False),
        sa.Column("level", sa.Integer, nullable=False),
        sa.Column("hops", sa.SmallInteger, nullable=False),
        sa.Column("parent_id", ID),
        sa.Column("reason", sa.String(16)),
        sa.Column("deferred", sa.Boolean),
        sa.Index("members_deferred", "deferred"),
        sa.Index("members_url", "url_id"),
        sqlite_with_rowid=False,
    )
    _create(
        "edges",
        sa.Column("source_id", ID, primary_key=True, autoincrement=False),
        sa.Column("target_id", ID, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.SmallInteger, primary_key=True, autoincrement=False),
        sa.Index("edges_target", "target_id"),
        sqlite_with_rowid=False,
    )
    _create(
        "sitemaps",
        sa.Column("url_id", ID, primary_key=True, autoincrement=False),
        sa.Column("server_id", ID, nullable=False),
        sa.Column("due_at", TIME, nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("etag", sa.String(1000)),
        sa.Column("last_modified", sa.String(1000)),
        sa.Column("checked_at", TIME),
        sa.Column("visited_at", TIME),
        sa.Index("sitemaps_due", "due_at"),
        sa.Index("sitemaps_server", "server_id"),
    )
    _create(
        "start_sitemaps",
        sa.Column("start_id", ID, primary_key=True, autoincrement=False),
        sa.Column("sitemap_id", ID, primary_key=True, autoincrement=False),
        sa.Index("start_sitemaps_sitemap", "sitemap_id"),
        sqlite_with_rowid=False,
    )
    _create(
        "listings",
        sa.Column("sitemap_id", ID, primary_key=True, autoincrement=False),
        sa.Column("is_sitemap", sa.Boolean, primary_key=True, autoincrement=False),
        sa.Column("target_id", ID, primary_key=True, autoincrement=False),
        sa.Column("lastmod", TIME),
        sa.Index("listings_target", "target_id"),
        sqlite_with_rowid=False,
    )
    _create(
        "texts",
        sa.Column("url_id", ID, primary_key=True, autoincrement=False),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("content_type", sa.String(255), nullable=False),
        sa.Column("packed", BLOB, nullable=False),
        sa.Column("cache_file", sa.String(100)),
    )
    _create(
        "takedowns",
        sa.Column("place_hash", HASH, primary_key=True, autoincrement=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("asked_for", sa.Text, nullable=False),
        sa.Column("at", TIME, nullable=False),
    )
    _create(
        "cookie_names",
        sa.Column("server_id", ID, primary_key=True, autoincrement=False),
        sa.Column("name", sa.String(255), primary_key=True, autoincrement=False),
    )
    _create(
        "indexes",
        sa.Column("id", ID, primary_key=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("location", sa.String(64), nullable=False),
        sa.Column("first_revision", ID, nullable=False),
        sa.Column("synced_revision", ID, nullable=False),
        sqlite_autoincrement=True,
    )
    _create(
        "events",
        sa.Column("id", ID, primary_key=True),
        sa.Column("url_id", ID, nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("happened_at", TIME, nullable=False),
        sa.Column("run_id", ID),
        sa.Index("events_run", "run_id"),
        sa.Index("events_time", "happened_at"),
        sa.Index("events_url", "url_id"),
        sqlite_autoincrement=True,
    )
    _create(
        "removals",
        sa.Column("id", ID, primary_key=True),
        sa.Column("start_id", ID, nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("pages", sa.Integer, nullable=False),
        sa.Index("removals_start", "start_id", "at"),
        sqlite_autoincrement=True,
    )
    _create(
        "run_log",
        sa.Column("id", ID, primary_key=True),
        sa.Column("holder", sa.String(32), nullable=False),
        sa.Column("started_at", TIME, nullable=False),
        sa.Column("finished_at", TIME),
        sa.Column("outcome", sa.String(16), nullable=False),
        sa.Column("requests", ID, nullable=False),
        sa.Column("loaded", ID, nullable=False),
        sa.Column("not_modified", ID, nullable=False),
        sa.Column("not_found", ID, nullable=False),
        sa.Column("timeout", ID, nullable=False),
        sa.Column("added", ID, nullable=False),
        sa.Column("changed", ID, nullable=False),
        sa.Column("removed", ID, nullable=False),
        sa.Column("held", ID, nullable=False),
        sa.Column("seconds", sa.Double),
        sa.Index("run_log_outcome", "outcome"),
        sqlite_autoincrement=True,
    )
