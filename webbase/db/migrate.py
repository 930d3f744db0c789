"""Creating and upgrading the tables and views."""

from collections.abc import Callable
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, InvalidRequestError

from webbase.db import file_locks, schema
from webbase.db.database import Database, DatabaseError
from webbase.db.transaction import Tx
from webbase.db.views import views
from webbase.errors import WebbaseError
from webbase.urls import digest

_NO_SUCH_BASE, _NO_SUCH_TABLE = 1049, 1146
_LOCK_SECONDS = 600
"""How long an upgrade on MySQL waits for other programs to let go of the tables."""

IsPrivate = Callable[[str], bool]
"""Whether the config file has credentials for a URL, which earlier releases did not record."""


def revision_of(db: Database) -> str | None:
    """The base's schema, or None. It is read by SQL, since Alembic is slow to import."""
    if not db.address.is_mysql and not Path(str(db.address.url.database)).exists():
        return None
    try:
        revision: str | None = db.read(Tx.value, sa.text("SELECT version_num FROM alembic_version"))
    except DatabaseError as error:
        if error.code in (_NO_SUCH_BASE, _NO_SUCH_TABLE) or "no such table" in str(error):
            return None
        raise
    if revision is not None and not (revision.isdecimal() and revision <= schema.REVISION):
        raise WebbaseError(
            f"{db.address} has the schema {revision}, which is newer than this program's"
            f" {schema.REVISION}; upgrade webbase"
        )
    return revision


def scripts() -> Path:
    packaged = Path(__file__).parents[1] / "_migrations"
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "alembic"


def upgrade(db: Database, is_private: IsPrivate | None = None) -> None:
    """Bring the base to today's schema. Safe beside another upgrade, and after a kill."""
    try:
        if revision_of(db) is None:
            _create_database(db)
        if db.address.is_mysql:
            with db.engine.connect() as connection:
                _upgrade_mysql(db, connection, is_private)
        else:
            with db.turn_to_write():
                # Not `write`, which needs the tables that may be yet to come.
                db.read(_upgrade_sqlite, is_private)
    except DBAPIError as error:
        raise db.explain(error) from error
    except InvalidRequestError as error:
        raise WebbaseError(f"cannot use {db.address}: {error}") from error
    finally:
        db.close()


def _upgrade_sqlite(tx: Tx, is_private: IsPrivate | None) -> None:
    """Upgrade in one transaction, so that others see the old base or the new one."""
    sql, queries = tx.connection.exec_driver_sql, views(is_mysql=False)
    sql("PRAGMA journal_mode = WAL")
    sql("BEGIN IMMEDIATE")
    for name in queries:
        sql(f"DROP VIEW IF EXISTS {name}")
    _run_migrations(tx.connection, is_private)
    for name, query in queries.items():
        sql(f"CREATE VIEW {name} AS {query}")
    sql("COMMIT")


def _upgrade_mysql(db: Database, connection: sa.Connection, is_private: IsPrivate | None) -> None:
    """Upgrade under a named lock. MySQL commits each step on its own, so each can be repeated."""
    sql = connection.exec_driver_sql
    # Its holder is at work, or the server would have dropped it.
    name = f"webbase-{digest(str(db.address.url.database)).hex()}"
    if not connection.scalar(sa.select(sa.func.get_lock(name, file_locks.BUSY_HOURS * 3600))):
        raise WebbaseError(f"another -create is still at work on {db.address}")
    sql(f"SET lock_wait_timeout = {_LOCK_SECONDS}")
    _run_migrations(connection, is_private)
    # A view's own strings keep this collation, and only a binary one compares with any other.
    sql("SET NAMES utf8mb4 COLLATE utf8mb4_bin")
    for name, query in views(is_mysql=True).items():
        # INVOKER, so that they work on a server that lacks our account.
        sql(f"CREATE OR REPLACE SQL SECURITY INVOKER VIEW {name} AS {query}")


def _run_migrations(connection: sa.Connection, is_private: IsPrivate | None) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "is_private": is_private})
    config.set_main_option("script_location", str(scripts()).replace("%", "%%"))
    command.upgrade(config, "head")


def _create_database(db: Database) -> None:
    url = db.address.url
    if not db.address.is_mysql:
        Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
        return
    engine = db.make_engine(url._replace(database=None))
    try:
        with engine.connect() as connection:
            if url.database not in connection.exec_driver_sql("SHOW DATABASES").scalars().all():
                connection.exec_driver_sql(
                    f"CREATE DATABASE IF NOT EXISTS `{url.database}`"
                    " CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
                )
    finally:
        engine.dispose()
