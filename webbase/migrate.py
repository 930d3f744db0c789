"""Creating and upgrading the tables and views."""

from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, InvalidRequestError

from webbase import schema
from webbase.db import Database, DatabaseError
from webbase.errors import WebbaseError
from webbase.tx import Tx
from webbase.urls import digest
from webbase.views import views

_NO_SUCH_BASE, _NO_SUCH_TABLE = 1049, 1146


def revision_of(db: Database) -> str | None:
    """Read by SQL, since importing Alembic would slow every command."""

    def read(tx: Tx) -> str | None:
        revision: str | None = tx.value(sa.text("SELECT version_num FROM alembic_version"))
        return revision

    if not db.address.is_mysql and not Path(str(db.address.url.database)).exists():
        return None
    try:
        revision = db.read(read)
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
    packaged = Path(__file__).parent / "_migrations"
    return packaged if packaged.is_dir() else Path(__file__).parent.parent / "alembic"


def upgrade(db: Database) -> None:
    """Bring the base to today's schema. Safe to repeat after a kill at any point."""
    from alembic import command
    from alembic.config import Config

    known, queries = revision_of(db), views(db.address.is_mysql)
    try:
        if known is None:
            _create_database(db)
        with db.engine.connect() as connection:
            sql = connection.exec_driver_sql
            if db.address.is_mysql:
                sql("SET lock_wait_timeout = 600")
                lock = f"webbase-{digest(str(db.address.url.database)).hex()}"
                connection.execute(sa.select(sa.func.get_lock(lock, 600)))
            else:
                sql("PRAGMA busy_timeout = 600000")
                sql("PRAGMA journal_mode = WAL")
                sql("BEGIN IMMEDIATE")
            if known != schema.REVISION or not db.address.is_mysql:
                for name in queries:
                    sql(f"DROP VIEW IF EXISTS {name}")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(scripts()).replace("%", "%%"))
            command.upgrade(config, "head")
            # INVOKER, so that a dump can be restored on a server that lacks our account.
            verb = "OR REPLACE SQL SECURITY INVOKER VIEW" if db.address.is_mysql else "VIEW"
            for name, query in queries.items():
                sql(f"CREATE {verb} {name} AS {query}")
            sql("COMMIT")
    except DBAPIError as error:
        raise db.explain(error) from error
    except InvalidRequestError as error:
        raise WebbaseError(f"cannot use {db.address}: {error}") from error
    finally:
        db.close()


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
