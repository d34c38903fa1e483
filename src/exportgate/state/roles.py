"""Granting the service's PostgreSQL role the least privileges that it needs."""

from collections.abc import Collection

import sqlalchemy as sa

from exportgate.errors import SetupError
from exportgate.state.database import State
from exportgate.state.schema import metadata
from exportgate.state.versions import VERSION_TABLE

_ROLE_EXISTS = sa.text("SELECT 1 FROM pg_roles WHERE rolname = :role")
_OWNS_TABLES = sa.text(
    "SELECT pg_has_role(:role, relowner, 'MEMBER') FROM pg_class"
    " WHERE oid = CAST(:table AS regclass)"
).bindparams(table=VERSION_TABLE)


def grant_to(state: State, role: str, insert_only: Collection[sa.Table]) -> None:
    """Let the role use the tables. It cannot change or delete the rows of those in `insert_only`.

    The tables' owner could drop a trigger that protects them. A role with only these rights cannot.
    """
    if state.engine.name != "postgresql":
        raise SetupError("--grant-to needs a PostgreSQL state database.")
    with state.writing() as connection:
        _require_grantable(connection, role)
        grantee = connection.dialect.identifier_preparer.quote_identifier(role)
        schema = connection.dialect.identifier_preparer.quote_identifier(
            connection.execute(sa.select(sa.func.current_schema())).scalar_one()
        )
        connection.exec_driver_sql(f"GRANT USAGE ON SCHEMA {schema} TO {grantee}")
        connection.exec_driver_sql(f"GRANT SELECT ON {VERSION_TABLE} TO {grantee}")
        for table in metadata.sorted_tables:
            rights = "SELECT, INSERT" if table in insert_only else "SELECT, INSERT, UPDATE, DELETE"
            connection.exec_driver_sql(
                f"REVOKE ALL ON {table.name} FROM {grantee};"
                f" GRANT {rights} ON {table.name} TO {grantee}"
            )
            _grant_sequence(connection, table, grantee)


def _require_grantable(connection: sa.Connection, role: str) -> None:
    if not connection.scalar(_ROLE_EXISTS, {"role": role}):
        raise SetupError(f"PostgreSQL has no role {role!r}. Create it first.")
    current_user = connection.scalar(sa.select(sa.func.current_user()))
    if not connection.scalar(_OWNS_TABLES, {"role": current_user}):
        raise SetupError(
            "Only the owner of the tables can grant. Give that role in EXPORTGATE_STATE_URL."
        )
    if connection.scalar(_OWNS_TABLES, {"role": role}):
        raise SetupError(
            f"{role!r} has the rights of the tables' owner, so it could change the log. "
            "Name another."
        )


def _grant_sequence(connection: sa.Connection, table: sa.Table, grantee: str) -> None:
    """To insert into a table with a serial column, a role must be able to use its sequence."""
    serial = table.autoincrement_column
    if serial is None:
        return
    sequence = connection.scalar(sa.select(sa.func.pg_get_serial_sequence(table.name, serial.name)))
    connection.exec_driver_sql(f"GRANT USAGE ON SEQUENCE {sequence} TO {grantee}")
