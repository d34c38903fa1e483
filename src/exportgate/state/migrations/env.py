"""Alembic's entry point. `versions.migrate` gives it a connection with an open transaction."""

from alembic import context

from exportgate.state.versions import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
