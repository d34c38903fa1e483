"""Alembic's entry point. `versions.migrate` hands over a connection that is already in a transaction."""

from alembic import context

from exportgate.state.versions import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
