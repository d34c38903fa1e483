"""The least that the service's own PostgreSQL role needs."""

from collections.abc import Collection

import sqlalchemy as sa

from exportgate.errors import SetupError
from exportgate.state.database import State
from exportgate.state.schema import metadata
from exportgate.state.versions import VERSION_TABLE

_OWNS = sa.text(
    "SELECT pg_has_role(:role, relowner, 'MEMBER') FROM pg_class WHERE oid = CAST(:table AS regclass)"
).bindparams(table=VERSION_TABLE)


def grant_to(state: State, role: str, insert_only: Collection[sa.Table]) -> None:
    """An owner can drop a trigger. A role that only has these rights cannot."""
    if state.engine.name != "postgresql":
        raise SetupError("--grant-to needs a PostgreSQL state database.")
    with state.writing() as connection:
        if not connection.scalar(
            sa.text("SELECT 1 FROM pg_roles WHERE rolname = :role"), {"role": role}
        ):
            raise SetupError(f"PostgreSQL has no role {role!r}. Create it first.")
        if not connection.scalar(
            _OWNS, {"role": connection.scalar(sa.select(sa.func.current_user()))}
        ):
            raise SetupError(
                "Only the owner of the tables can grant. Give that role in EXPORTGATE_STATE_URL."
            )
        if connection.scalar(_OWNS, {"role": role}):
            raise SetupError(
                f"{role!r} has the rights of the tables' owner, so it could change the log. Name another."
            )
        to = connection.dialect.identifier_preparer.quote_identifier(role)
        connection.exec_driver_sql(f"GRANT SELECT ON {VERSION_TABLE} TO {to}")
        for table in metadata.sorted_tables:
            rights = "SELECT, INSERT" if table in insert_only else "SELECT, INSERT, UPDATE, DELETE"
            connection.exec_driver_sql(
                f"REVOKE ALL ON {table.name} FROM {to}; GRANT {rights} ON {table.name} TO {to}"
            )
            if (counter := table.autoincrement_column) is not None:
                sequence = connection.scalar(
                    sa.select(sa.func.pg_get_serial_sequence(table.name, counter.name))
                )
                connection.exec_driver_sql(f"GRANT USAGE ON SEQUENCE {sequence} TO {to}")
