"""No query of an ordinary refresh reads a whole large table."""

import re

import sqlalchemy as sa

from tests.support.servers import hub, page
from webbase.db import schema
from webbase.db.views import views

LARGE = "fetches|members|edges|urls|texts|events"


def test_a_refresh_finds_its_rows_by_index(crawler, serve):
    site, seen = serve(hub(600)), {}

    def note(connection, cursor, statement, parameters, context, many):
        if re.match("SELECT|UPDATE|DELETE", statement) and not many:
            seen[statement] = parameters

    with crawler.library() as library:
        library.rebuild(index="none")
        library.add(site.url(), depth=-1, robot_delay=0)
        library.update()
        if crawler.socket:
            # Unlike ANALYZE, this also drops the index entries that are only marked as deleted.
            crawler.sql(f"OPTIMIZE TABLE {LARGE.replace('|', ', ')}")
        due = ", ".join(f"'{url}'" for url in site.urls("/p0", "/p1", "/p2"))
        ids = f"SELECT id FROM urls WHERE url IN ({due})"
        crawler.sql(f"UPDATE fetches SET due_at = first_seen_at WHERE url_id IN ({ids})")
        site["/p0"] = page("rewritten", "/p1", "/new")
        del site["/p1"]
        engine = library._workspace.base.db.engine
        sa.event.listen(engine, "before_cursor_execute", note)
        summary = library.update()
        sa.event.remove(engine, "before_cursor_execute", note)
        assert (summary.changed, summary.removed, summary.not_modified) == (1, 1, 1)
        with engine.connect() as connection:
            explain = "EXPLAIN " if crawler.socket else "EXPLAIN QUERY PLAN "
            for statement, parameters in seen.items():
                for step in connection.exec_driver_sql(explain + statement, parameters).mappings():
                    if crawler.socket:
                        is_large = re.fullmatch(LARGE, step["table"] or "")
                        assert not is_large or int(step["rows"] or 0) < 100, (statement, step)
                    else:
                        assert not re.match(f"SCAN ({LARGE})", step["detail"]), statement


def test_the_links_to_redirects_take_sqlite_no_more_steps_than_there_are_links():
    query = """SELECT l.source_url, r.target_url FROM links l JOIN links r
        ON r.source_url = l.target_url WHERE l.kind = 'link' AND r.kind = 'redirect'"""

    def steps(count):
        with sa.create_engine("sqlite://").connect() as connection:
            schema.metadata.create_all(connection)
            connection.exec_driver_sql(f"CREATE VIEW links AS {views(is_mysql=False)['links']}")
            base, ticks = connection.connection.driver_connection, []
            base.executemany("INSERT INTO urls VALUES (?1, ?1, ?1)", zip(range(count + 1)))
            for ends in ("0, ?", "?, 0"):
                base.executemany(f"INSERT INTO edges VALUES ({ends}, 0)", zip(range(1, count)))
            base.execute("INSERT INTO edges VALUES (1, ?, 1)", [count])
            base.set_progress_handler(lambda: ticks.append(1), 100)
            assert base.execute(query).fetchall() == [("0", str(count))]
            return len(ticks)

    assert steps(500) < 12 * steps(50)


def test_changes_are_listed_a_batch_at_a_time(crawler, serve):
    one, other = serve(hub(1)), serve({"/": page("other")})
    crawler.crawl(one.url())
    crawler.crawl(other.url())
    columns = "url_id, kind, happened_at"
    for _ in range(11):
        crawler.sql(f"INSERT INTO events ({columns}) SELECT {columns} FROM events")
    listed = crawler.json("-changes")
    times = [row["happened_at"] for row in listed]
    assert len(listed) == 3 * 2048 and times == sorted(times, reverse=True)
    own = crawler.json("-changes", "-where_start", f"url = '{other.url()}'")
    assert [row["url"] for row in own] == [other.url()] * 2048
