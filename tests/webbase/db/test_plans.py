"""No query of an ordinary refresh reads a whole large table."""

import re

import sqlalchemy as sa

from tests.support.servers import hub, page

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
