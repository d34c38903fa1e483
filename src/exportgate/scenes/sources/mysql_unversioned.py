"""Finding changes to MyISAM and Aria tables, which have no snapshots.

A second statement may see such a table in a later state than the first did. So if an export reads
one with several statements, we compare its checksums before and after. We learn which tables those
are only from a read, so the first try is always thrown away.
"""

from collections.abc import Collection

import sqlalchemy as sa

_CHECKSUMS = "exportgate_checksums"

# The tables without transactions among these names. For a view, also those in its definition.
_UNVERSIONED = sa.text(
    "SELECT t.table_schema, t.table_name FROM information_schema.tables t"
    " JOIN information_schema.engines e ON e.engine = t.engine AND e.transactions = 'NO'"
    " WHERE t.table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"
    " AND (t.table_schema = database() OR t.table_schema IN :names)"
    " AND (t.table_name IN :names OR EXISTS (SELECT 1 FROM information_schema.views v"
    "  WHERE v.table_name IN :names AND instr(v.view_definition, concat('`', t.table_name, '`'))))"
).bindparams(sa.bindparam("names", expanding=True))


def take_checksums(connection: sa.Connection, quoted_names: Collection[str]) -> None:
    """Remember the checksums of these tables, at the start of a transaction."""
    names: set[str] = set()
    for quoted_name in quoted_names:  # Each is `schema`.`table`.
        names.update(part.strip("`") for part in quoted_name.split("`.`"))
    tables = _unversioned(connection, names).intersection(quoted_names)
    connection.info[_CHECKSUMS] = {table: _checksum(connection, table) for table in tables}


def possibly_changed(connection: sa.Connection, names: Collection[str]) -> set[str]:
    """The quoted names of the unversioned tables whose checksum is new or has changed."""
    before = connection.info[_CHECKSUMS]
    changed = set()
    for table in _unversioned(connection, names):
        if table not in before or before[table] != _checksum(connection, table):
            changed.add(table)
    return changed


def _unversioned(connection: sa.Connection, names: Collection[str]) -> set[str]:
    if not names:
        return set()
    quote = connection.dialect.identifier_preparer.quote_identifier
    tables = connection.execute(_UNVERSIONED, {"names": sorted(names)})
    return {f"{quote(schema)}.{quote(name)}" for schema, name in tables}


def _checksum(connection: sa.Connection, quoted_name: str) -> object:
    return connection.exec_driver_sql(f"CHECKSUM TABLE {quoted_name}", ()).one()[1]
