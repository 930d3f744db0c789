import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from tests.support.servers import hub
from webbase.db import migrate, schema
from webbase.records import Index, Member, Page, RobotsFile, Server, Sitemap, Start, Text


def engine_of(crawler):
    if crawler.socket:
        return sa.create_engine(
            f"mysql+pymysql://root@/{crawler.base}?unix_socket={crawler.socket}"
        )
    return sa.create_engine(f"sqlite:///{crawler.dir}/webbase.sqlite3")


def test_the_migrations_equal_the_schema(crawler):
    engine = engine_of(crawler)
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        assert compare_metadata(context, schema.metadata) == []
    engine.dispose()


def test_the_schema_names_the_last_migration():
    assert ScriptDirectory(str(migrate.scripts())).get_current_head() == schema.REVISION


def test_records_have_the_columns_of_their_tables_in_order():
    pairs = {
        Page: schema.fetches,
        Member: schema.members,
        Start: schema.start,
        Server: schema.servers,
        RobotsFile: schema.robots,
        Sitemap: schema.sitemaps,
        Text: schema.texts,
        Index: schema.indexes,
    }
    for record, table in pairs.items():
        fields = record._fields[:-1] if record in (Page, Sitemap) else record._fields
        assert list(fields) == table.columns.keys()


def test_a_create_that_was_cut_short_can_be_repeated(crawler, serve):
    crawler.sql("DELETE FROM alembic_version")
    crawler.sql("DELETE FROM meta")
    (crawler.dir / "base_id").unlink()
    crawler.sql("DELETE FROM indexes")
    crawler.sql("DROP VIEW pages")
    crawler.sql("DROP TABLE run_log")
    assert "-create" in crawler.run("-status", code=1).stderr
    crawler.run("-create")
    assert crawler.crawl(serve(hub(1)).url())["added"] == 2


def test_a_newer_schema_is_refused_untouched(crawler):
    crawler.sql("UPDATE alembic_version SET version_num = '9999'")
    for command in ("-create", "-update", "-status"):
        assert "newer" in crawler.run(command, code=1).stderr
    assert crawler.sql("SELECT * FROM pages") == []
