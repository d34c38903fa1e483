"""Alembic's entry point.

`Database.migrate` passes a connection that is already in a transaction.
"""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table="tb_iot_version"
)
context.run_migrations()
