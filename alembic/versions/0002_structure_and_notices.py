"""A page's outline and metadata, and all kinds of answer in the log of runs."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
HASH = sa.LargeBinary().with_variant(sa.BINARY(16), "mysql")
BLOB = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql")
TIME = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")


def _add(table: str, *columns: sa.Column[Any]) -> None:
    """Safe to repeat, since MySQL commits each statement on its own."""
    present = {column["name"] for column in sa.inspect(op.get_bind()).get_columns(table)}
    for column in columns:
        if column.name not in present:
            op.add_column(table, column)


def _create(name: str, *parts: sa.Column[Any]) -> None:
    op.create_table(
        name,
        *parts,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
        if_not_exists=True,
    )


def _index(name: str, table: str, *columns: str) -> None:
    if name not in {index["name"] for index in sa.inspect(op.get_bind()).get_indexes(table)}:
        op.create_index(name, table, list(columns))


def _count(name: str) -> sa.Column[Any]:
    return sa.Column(name, ID, nullable=False, server_default="0")


def _widen_text_index() -> None:
    _index("fetches_copies", "fetches", "text_key", "duplicate_of")
    present = {index["name"] for index in sa.inspect(op.get_bind()).get_indexes("fetches")}
    if "fetches_text" in present:
        op.drop_index("fetches_text", "fetches")


def _add_rendering() -> None:
    _add("fetches", sa.Column("built_file", sa.String(100)), sa.Column("render", sa.String(16)))
    _add("start", sa.Column("route_404", sa.Text))
    _add("run_log", _count("rendered"))
    op.create_table(
        "page_reads",
        sa.Column("url_id", ID, primary_key=True, autoincrement=False),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("method", sa.String(16), nullable=False),
        sa.Column("sent_headers", sa.Text),
        sa.Column("sent_body", BLOB),
        sa.Column("answer", sa.String(32), nullable=False),
        sa.Column("detail", sa.String(255)),
        sa.Column("headers", sa.Text, nullable=False),
        sa.Column("body_hash", HASH),
        sa.Column("cache_file", sa.String(100)),
        sa.Column("etag", sa.String(1000)),
        sa.Column("last_modified", sa.String(1000)),
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
        if_not_exists=True,
    )
    if not sa.inspect(op.get_bind()).get_indexes("page_reads"):
        op.create_index("page_reads_file", "page_reads", ["cache_file"])


def _keep_old_defaults() -> None:
    """Home pages go on as under 1.0.0, so that nothing leaves their index."""
    start, bind = sa.table("start", sa.column("id"), sa.column("options")), op.get_bind()
    for start_id, stored in bind.execute(sa.select(start.c.id, start.c.options)).all():
        options = {"content": "all", "all_links": True} | json.loads(stored)
        stored = json.dumps(options, sort_keys=True, ensure_ascii=False)
        bind.execute(start.update().where(start.c.id == start_id).values(options=stored))


def _retry_possible_documents() -> None:
    """1.0.0 stored these types for files that may now be read, under another name."""
    kinds = ["application/x-ole-storage", "text/rtf", "application/x-rtf", "text/x-markdown"]
    kinds += ["application/csv", "text/x-csv", "text/comma-separated-values"]
    kinds += ["application/download", "application/x-download", "application/force-download"]
    names = ("reason", "content_type", "scheduled", "due_at", "checked_at")
    fetches = sa.table("fetches", *map(sa.column, names))
    statement = fetches.update().where(
        fetches.c.reason == "type", fetches.c.content_type.in_(kinds), fetches.c.due_at.is_not(None)
    )
    op.get_bind().execute(statement.values(scheduled=False, due_at=fetches.c.checked_at))


def upgrade() -> None:
    _widen_text_index()
    _add("texts", sa.Column("outline", BLOB), sa.Column("metadata", sa.Text))
    _add(
        "fetches",
        sa.Column("details_hash", HASH),
        sa.Column("loaded_at", TIME),
        sa.Column("modified_at", TIME),
        sa.Column("headers", sa.Text),
    )
    _add(
        "fetches",
        sa.Column("lastmod_claims", sa.SmallInteger, nullable=False, server_default="0"),
        sa.Column("recheck_at", TIME),
    )
    _add("listings", sa.Column("is_day", sa.Boolean, nullable=False, server_default="0"))
    _add(
        "start_sitemaps", sa.Column("source", sa.String(16), nullable=False, server_default="named")
    )
    _add("run_log", _count("redirected"), _count("denied"), _count("excluded"))
    _add("run_log", sa.Column("sites", sa.Text), sa.Column("causes", sa.Text))
    _add("start", sa.Column("held_cause", sa.Text))
    _create(
        "logins",
        sa.Column("server_id", ID, primary_key=True, autoincrement=False),
        sa.Column("witness", sa.Text),
        sa.Column("failed_run", ID),
        sa.Column("failure", sa.Text),
    )
    _create(
        "recipients",
        sa.Column("address_hash", HASH, primary_key=True, autoincrement=False),
        sa.Column("last_event", ID, nullable=False),
        sa.Column("open_runs", sa.Text, nullable=False),
        sa.Column("failing", sa.Boolean, nullable=False),
        sa.Column("alarms", BLOB, nullable=False),
    )
    _create(
        "notices",
        sa.Column("url_id", ID, primary_key=True, autoincrement=False),
        sa.Column("server_id", ID, nullable=False),
        sa.Column("gist", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("cache_file", sa.String(100), nullable=False),
        sa.Column("labels", sa.Text, nullable=False),
    )
    _index("notices_server", "notices", "server_id")
    _create(
        "accepted_notices",
        sa.Column("id", ID, primary_key=True),
        sa.Column("server_id", ID, nullable=False),
        sa.Column("gist", sa.Text, nullable=False),
    )
    _add_rendering()
    _retry_possible_documents()
    _keep_old_defaults()
