"""The oldest SQLite that will do."""

import re
import sqlite3

import pytest
import sqlalchemy as sa

from crawler import Crawler
from tests.support.servers import hub, page
from webbase import WebbaseError
from webbase.db import sqlite_diagnostics

NEWER_THAN_3_34 = re.compile(
    r"ON CONFLICT DO UPDATE|\bRETURNING\b|DROP COLUMN|MATERIALIZED|->|(RIGHT|FULL)( OUTER)? JOIN"
    r"|DISTINCT FROM|\b(CEIL|FLOOR|POW|POWER|SQRT|LN|LOG|EXP|CONCAT|UNIXEPOCH|OCTET_LENGTH)\(",
    re.IGNORECASE,
)


def test_an_older_sqlite_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.26.0")
    sqlite_diagnostics.check_library.cache_clear()
    with pytest.raises(WebbaseError, match=r"SQLite 3\.26\.0, and webbase needs 3\.34"):
        Crawler(dir=tmp_path, config="/dev/null").create()


def test_a_life_of_a_base_needs_nothing_newer(tmp_path, serve, monkeypatch):
    # SQLAlchemy goes by this.
    monkeypatch.setattr(sqlite3.dbapi2, "sqlite_version_info", (3, 34, 1))
    site, statements = serve(hub(3)), set()

    def note(connection, cursor, statement, *_):
        statements.add(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        with Crawler(dir=tmp_path, config="/dev/null") as crawler:
            crawler.create()
            crawler.add(site.url(), depth=3, robot_delay=0)
            crawler.update()
            site["/"] = page("home", "p2")
            crawler.update(noheuristics=True)
            crawler.rehook()
            assert crawler.search("word2").total == 1
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert any("ON CONFLICT" in statement for statement in statements)
    assert not list(filter(NEWER_THAN_3_34.search, statements))
