"""A full disk, or no memory, in the database or the cache is one true line."""

import os
import sys

import pytest
import sqlalchemy as sa

from tests.support.harness import Crawler
from tests.support.mariadb import MariaDB
from tests.support.servers import hub, page
from webbase import WebbaseError, compression
from webbase.cache import file_name, open_cache

LOAD_IN_LITTLE_MEMORY = """
import pathlib, resource, sys, zstandard, webbase.cache.local
resource.setrlimit(resource.RLIMIT_DATA, (150 << 20, 150 << 20))
try:
    webbase.cache.open_cache(pathlib.Path(sys.argv[1]), None).load(sys.argv[2])
except webbase.WebbaseError as error:
    print(error)
"""


def the_line(done):
    (line,) = done.stderr.splitlines()
    return line


def test_a_full_sqlite_base_says_to_make_room(crawler_on_sqlite):
    def grow(tx):
        tx.run(sa.text("PRAGMA max_page_count = 1"))
        tx.run(sa.text("UPDATE meta SET data_dir = zeroblob(1000000)"))

    full = pytest.raises(WebbaseError, match="disk is full; make room")
    with crawler_on_sqlite.library() as library, full:
        library._workspace.base.db.write(grow)
    crawler_on_sqlite.run("-rehook")


@pytest.fixture
def crawler_on_sqlite(shell):
    crawler = Crawler(shell, None, fork=True)
    crawler.run("-create")
    return crawler


def test_a_limit_on_file_size_is_no_mere_io_error(crawler_on_sqlite, shell):
    limited = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", *crawler_on_sqlite.command]
    # Python would leave its compiled modules cut short.
    done = shell.run(*limited, "-prune", env={"PYTHONDONTWRITEBYTECODE": "1"}, code=1)
    assert "ulimit -f" in the_line(done)


def test_sqlite_without_memory_is_one_line(crawler_on_sqlite, shell):
    limited = ["sh", "-c", 'ulimit -d 400000; exec "$@"', "sh", *crawler_on_sqlite.command]
    done = shell.run(*limited, "-sql", "SELECT length(randomblob(900000000))", code=1)
    assert "out of memory" in the_line(done)


def test_a_mysql_without_room_is_one_line_and_loses_nothing(shell, serve):
    site = serve(hub(1))
    site["/p0"] = page(" ".join(os.urandom(8).hex() for _ in range(100_000)))
    one_file = "--innodb-data-file-path=ibdata1:12M:autoextend"
    with MariaDB("--innodb-file-per-table=0", f"{one_file}:max:20M") as server:
        crawler = Crawler(shell, server.socket, fork=True)
        crawler.run("-create")
        crawler.sql("CREATE TABLE filler (bytes LONGBLOB)")
        with pytest.raises(Exception, match="is full"):
            for _ in range(100):
                crawler.sql("INSERT INTO filler VALUES (REPEAT('x', 300000))")
        done = crawler.run("-quiet", "-robot_delay", 0, "-depth", -1, site.url(), code=1)
        assert "make room on the server's disk" in the_line(done)
        server.stop()
        server.start(one_file)
        crawler.crawl(site.url())
        assert crawler.indexed() == site.urls("/", "/p0")

        # Outside InnoDB, as for its binary log, the server reports nothing and waits for room.
        crawler.sql("CREATE TABLE stuck (n INT) ENGINE = MyISAM")
        crawler.sql("FLUSH TABLES")
        (server.data / crawler.base / "stuck.MYD").unlink()
        (server.data / crawler.base / "stuck.MYD").symlink_to("/dev/full")
        try:
            stuck = pytest.raises(WebbaseError, match="waiting for disk space; make room")
            insert = sa.text("INSERT INTO stuck VALUES (1)")
            with crawler.library() as library, stuck:
                library._workspace.base.db.write(lambda tx: tx.run(insert))
            # That session still has the write lock.
            assert "waiting for disk space" in the_line(crawler.run("-update", code=1))
        finally:
            server.process.kill()


def test_a_cache_file_too_big_for_memory_is_not_called_damaged(shell, tmp_path):
    body = bytes(200 << 20)
    name = file_name("http://h.test/", body)
    open_cache(tmp_path, None).store(name, body)
    done = shell.run(sys.executable, "-c", LOAD_IN_LITTLE_MEMORY, tmp_path, name)
    assert b"out of memory while reading the cache file" in done.stdout


def test_damage_is_not_called_a_lack_of_memory():
    packed = compression.pack(b"words")
    magic, claims_a_petabyte = packed[:4], b"\xc0\x00" + (1 << 50).to_bytes(8, "little")
    for damaged in (b"", packed[:-1], magic + claims_a_petabyte + packed[6:]):
        with pytest.raises(ValueError, match="damaged"):
            compression.unpack(damaged)
