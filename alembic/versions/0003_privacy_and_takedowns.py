"""Which pages are private, and which texts were taken down."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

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


def upgrade() -> None:
    _takedowns()
    _tags_and_paused_passes()
