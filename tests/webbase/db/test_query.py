"""`-sql` reads, and does nothing else, even under an account that may do anything."""

import contextlib

import pytest

from tests.support.harness import Crawler
from tests.support.mariadb import connect
from tests.support.servers import hub
from webbase import UsageError
from webbase.db import user_sql
from webbase.db.views import views

WRITES = [
    "SELECT 1e0INTO OUTFILE '{}'",
    "SELECT 1.0INTO DUMPFILE '{}'",
    "SELECT \\NINTO OUTFILE '{}'",
    "SELECT 1 /*!50000 INTO OUTFILE '{}' */",
    "SELECT 1 /*M! INTO OUTFILE '{}' */",
    "SELECT 1 UNION SELECT 2 INTO OUTFILE '{}'",
    "WITH one AS (SELECT 1) SELECT * FROM one INTO OUTFILE '{}'",
    "SELECT 1 INTO @variable",
    "SELECT 1; DELETE FROM start",
    "EXPLAIN SELECT 1; DELETE FROM start",
    "WITH one AS (SELECT 1) DELETE FROM start RETURNING id",
    "SELECT * FROM meta FOR UPDATE",
    "VACUUM INTO '{}'",
    "ATTACH '{}' AS other",
    "PRAGMA query_only = OFF",
]


def rows_of(library, sql):
    with user_sql.select(library._workspace.base.db, sql) as (_, rows):
        return [tuple(row) for row in rows]


def test_sql_writes_no_file(crawler, tmp_path):
    crawler.run("-sql", f"SELECT 1e0INTO OUTFILE '{tmp_path}/written'", code=2)
    assert not (tmp_path / "written").exists()


def test_no_spelling_of_a_write_gets_through(crawler, serve, tmp_path):
    written = tmp_path / "written"
    with crawler.library() as library:
        library.add(serve({}).url())
        for sql in WRITES:
            if "/*" in sql and not crawler.socket:
                # Only MySQL runs what is in a comment.
                assert rows_of(library, sql.format(written)) == [(1,)]
                continue
            with pytest.raises(UsageError):
                rows_of(library, sql.format(written))
        # It may be answered, since a plan is only described.
        with contextlib.suppress(UsageError):
            rows_of(library, f"EXPLAIN SELECT * FROM start INTO OUTFILE '{written}'")
        assert rows_of(library, "SELECT COUNT(*) FROM start") == [(1,)]
    assert not written.exists()


def test_a_stored_function_changes_nothing(shell, scratch_mariadb):
    crawler = Crawler(shell, scratch_mariadb.socket, fork=True)
    crawler.run("-create")
    crawler.sql("CREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM meta; RETURN 1; END")
    assert "READ ONLY" in crawler.run("-sql", "SELECT wipe()", code=2).stderr


def test_what_only_reads_is_answered(crawler):
    with crawler.library() as library:
        assert rows_of(library, "SELECT 'a; b INTO c?' AS `into`;") == [("a; b INTO c?",)]
        assert rows_of(library, "-- first\nWITH t AS (SELECT 1) SELECT * FROM t") == [(1,)]
        assert rows_of(library, "/* plan */ explain SELECT * FROM pages")
        if crawler.socket:
            assert ("pages",) in rows_of(library, "SHOW TABLES")
            assert rows_of(library, "DESCRIBE pages")


@pytest.mark.parametrize("collation", ["utf8mb4_unicode_ci", "utf8mb4_general_ci"])
def test_the_views_are_queried_under_another_collation(shell, scratch_mariadb, serve, collation):
    """Grafana and Laravel connect with utf8mb4_unicode_ci."""
    crawler = Crawler(shell, scratch_mariadb.socket, fork=True)
    crawler.run("-create")
    crawler.crawl(serve(hub(1)).url())
    with connect(crawler.socket, crawler.base) as connection, connection.cursor() as cursor:
        cursor.execute(f"SET NAMES utf8mb4 COLLATE {collation}")
        assert cursor.execute("SELECT * FROM links WHERE kind = 'link'") == 1
        for view in views(is_mysql=True):
            cursor.execute(f"SELECT * FROM {view}")
            for name, *_ in cursor.description:
                cursor.execute(f"SELECT * FROM {view} WHERE {name} = '1' OR {name} LIKE 'x%'")
