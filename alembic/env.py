"""Run by `crawler -create`, which supplies the connection."""

from alembic import context

from webbase.db.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
with context.begin_transaction():
    context.run_migrations()
