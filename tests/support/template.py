"""A migrated database that each test copies, since migrating takes longer than most tests."""

import contextlib
import functools
import tempfile
import uuid
from pathlib import Path

from tests.support.mariadb import connect
from webbase.db import migrate, schema
from webbase.db.base_location import locate
from webbase.db.database import Database


def copy_to(crawler):
    """Give a test's base today's tables, empty. `create` then has only the rest to do."""
    if not crawler.socket:
        crawler.dir.mkdir(mode=0o700)
        (crawler.dir / "webbase.sqlite3").write_bytes(_sqlite_file())
        return
    with contextlib.closing(connect(crawler.socket)) as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {crawler.base} CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
        cursor.execute(f"USE {crawler.base}")
        for statement in _mysql_statements(crawler.socket):
            cursor.execute(statement)


@functools.cache
def _sqlite_file():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "webbase.sqlite3")
        migrate.upgrade(Database(locate(f"sqlite:///{file}")))
        return file.read_bytes()


@functools.cache
def _mysql_statements(socket):
    name = f"t{uuid.uuid4().hex}"
    migrate.upgrade(Database(locate(f"mysql://root@/{name}?unix_socket={socket}")))
    with contextlib.closing(connect(socket, name)) as connection, connection.cursor() as cursor:
        cursor.execute("SHOW FULL TABLES WHERE table_type = 'BASE TABLE'")
        statements = []
        for table, _ in cursor.fetchall():
            cursor.execute(f"SHOW CREATE TABLE `{table}`")
            statements.append(cursor.fetchone()[1])
        cursor.execute(f"DROP DATABASE {name}")
    return [*statements, f"INSERT INTO alembic_version VALUES ('{schema.REVISION}')"]
