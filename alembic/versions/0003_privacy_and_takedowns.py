"""Which pages are private, and which texts were taken down."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import context, op
from sqlalchemy.dialects import mysql

from webbase.urls import digest

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
HASH = sa.LargeBinary().with_variant(sa.BINARY(16), "mysql")
BLOB = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql")
TIME = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")

# MySQL commits each statement on its own, so every step here is safe to repeat.


def _add(table: str, *columns: sa.Column[Any]) -> None:
    present = {column["name"] for column in sa.inspect(op.get_bind()).get_columns(table)}
    for column in columns:
        if column.name not in present:
            op.add_column(table, column)


def _create(name: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        *columns,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
        if_not_exists=True,
    )


def _takedowns() -> None:
    _create(
        "banned_texts",
        sa.Column("fingerprint", HASH, primary_key=True, autoincrement=False),
        sa.Column("asked_for", sa.Text, nullable=False),
    )
    _create("erasures", sa.Column("file_prefix", sa.String(100), primary_key=True))
    _add("indexes", sa.Column("has_residue", sa.Boolean))
    # Earlier releases left the words of a page that was taken down in the index's files.
    op.execute(
        "UPDATE indexes SET has_residue = 1"
        " WHERE kind IN ('engine', 'building') AND EXISTS (SELECT 1 FROM takedowns)"
    )


def _tags_and_paused_passes() -> None:
    _add("start", sa.Column("further_tags", sa.Text), sa.Column("paused", sa.Boolean))


def _private_pages() -> None:
    """Mark the pages of servers that had a login, or have credentials in the config file."""
    _add(
        "fetches",
        sa.Column("private", sa.Boolean, nullable=False, server_default="0"),
        sa.Column("withheld", sa.SmallInteger, nullable=False, server_default="0"),
    )
    run, is_private = op.get_bind().execute, context.config.attributes.get("is_private")
    had_login = set(run(sa.text("SELECT server_id FROM logins")).scalars())
    following = sa.text(
        "SELECT url_id, url, server_id, text_key FROM fetches JOIN urls ON urls.id = url_id"
        " WHERE url_id > :after AND private = 0 AND checked_at IS NOT NULL"
        " ORDER BY url_id LIMIT 5000"
    )
    mark = sa.text("UPDATE fetches SET private = 1, text_key = :text_key WHERE url_id = :url_id")
    after = 0
    while rows := run(following, {"after": after}).all():
        after = rows[-1].url_id
        marked = [
            {"url_id": row.url_id, "text_key": row.text_key and digest(b"private" + row.text_key)}
            for row in rows
            if row.server_id in had_login or (is_private and is_private(row.url))
        ]
        if marked:
            run(mark, marked)


def _withheld_pages() -> None:
    """Keep those, and held pages that say noindex, from the public."""
    # Adding the last revision gives each page a new one, so that the index hears of it.
    withheld = op.get_bind().exec_driver_sql(
        "UPDATE fetches SET withheld = 2, revision = revision + (SELECT last_revision FROM meta)"
        " WHERE withheld = 0 AND indexed_version IS NOT NULL"
        " AND (private = 1 OR reason = 'noindex')"
    )
    if withheld.rowcount:
        op.execute("UPDATE meta SET last_revision = 2 * last_revision")


def _refusals() -> None:
    _create(
        "refusals",
        sa.Column("index_id", ID, primary_key=True, autoincrement=False),
        sa.Column("url_id", ID, primary_key=True, autoincrement=False),
        sa.Column("tried_at", TIME, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
    )


def _take_todays_defaults() -> None:
    """Take back the two options that 0002 gave to the home pages of 1.0.0."""
    run = op.get_bind().execute
    # Since 1.1.0 a run notes its sites. If all have, the user chose these options.
    noted = run(sa.text("SELECT DISTINCT sites IS NOT NULL FROM run_log WHERE requests > 0"))
    if set(noted.scalars()) == {1}:
        return
    store = sa.text("UPDATE start SET options = :options WHERE id = :id")
    for start_id, stored in run(sa.text("SELECT id, options FROM start")).all():
        options = json.loads(stored)
        if options.pop("content", None) == "all" and options.pop("all_links", False):
            stored = json.dumps(options, sort_keys=True, ensure_ascii=False)
            run(store, {"id": start_id, "options": stored})


def _moves_and_returns_of_runs() -> None:
    for kind in ("moved", "returned"):
        _add("run_log", sa.Column(kind, ID, nullable=False, server_default="0"))
        op.execute(
            f"UPDATE run_log SET {kind} ="
            f" (SELECT COUNT(*) FROM events WHERE run_id = run_log.id AND kind = '{kind}')"
        )


def _gone_pages() -> None:
    _add("fetches", sa.Column("gone_since", TIME))


def _doubt() -> None:
    small = sa.LargeBinary().with_variant(sa.VARBINARY(255), "mysql")
    _add("fetches", sa.Column("furniture", small), sa.Column("doubted_at", TIME))
    _add("robots", sa.Column("doubted_at", TIME))
    _add("start", sa.Column("doubted_404s", sa.Text))
    _create(
        "doubts",
        sa.Column("url_id", ID, primary_key=True, autoincrement=False),
        sa.Column("server_id", ID, nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("gist", sa.Text, nullable=False),
        sa.Column("shows", sa.Text, nullable=False),
        sa.Column("cache_file", sa.String(100)),
        sa.Column("built_file", sa.String(100)),
        sa.Column("answer", sa.Text, nullable=False),
    )
    stored = sa.inspect(op.get_bind())
    if not stored.has_index("doubts", "doubts_server"):
        op.create_index("doubts_server", "doubts", ["server_id"])
    if stored.has_table("notices"):
        # Every answer that 1.1.0 kept was a notice.
        op.execute(
            "REPLACE INTO doubts (url_id, server_id, kind, gist, shows, cache_file, answer)"
            " SELECT url_id, server_id, 'notice', gist, title, cache_file, labels FROM notices"
        )
        op.drop_table("notices")


def _layouts() -> None:
    _add(
        "start",
        sa.Column("layout", sa.Text),
        sa.Column("layout_sample", ID),
        sa.Column("learning_wait", ID),
    )
    _add("texts", sa.Column("aside", BLOB))


def _url_lessons() -> None:
    _create(
        "url_lessons",
        sa.Column("start_id", ID, primary_key=True, autoincrement=False),
        sa.Column("subject_hash", HASH, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("example", sa.Text, nullable=False),
        sa.Column("run_id", ID),
    )


def _link_checks() -> None:
    _create(
        "link_checks",
        sa.Column("url_id", ID, primary_key=True, autoincrement=False),
        sa.Column("checked_at", TIME, nullable=False),
        sa.Column("http_code", sa.SmallInteger),
        sa.Column("reason", sa.String(32)),
        sa.Column("redirect_id", ID),
        sa.Column("is_dead", sa.Boolean, nullable=False),
    )
    if not sa.inspect(op.get_bind()).has_index("link_checks", "link_checks_redirect"):
        op.create_index("link_checks_redirect", "link_checks", ["redirect_id"])


def _search_counts() -> None:
    _create(
        "search_counts",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("query", sa.String(190), primary_key=True),
        sa.Column("times", ID, nullable=False),
        sa.Column("hits", ID, nullable=False),
    )


def upgrade() -> None:
    _search_counts()
    _link_checks()
    _url_lessons()
    _doubt()
    _moves_and_returns_of_runs()
    _gone_pages()
    _take_todays_defaults()
    _refusals()
    _takedowns()
    _private_pages()
    _withheld_pages()
    _tags_and_paused_passes()
    _add("start", sa.Column("sites_file", sa.Text))
    _layouts()
