"""Finding MySQL tables that may have been altered or replaced after an export's snapshot.

A scene's own tables are locked before the snapshot. We learn which tables a loader reads only when
it runs, so we call those "late". The server reports some changes to them. It does not report a
rename, a dropped partition or a new view.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from exportgate.scenes.sources import mysql_unversioned
from exportgate.scenes.sources.dialect import is_run_on_driver

# Keys in `connection.info`.
_NAMES = "exportgate_late_names"
_SCENE_SQL = "exportgate_scene_sql"
_SINCE = "exportgate_late_since"

# Every word of a statement counts as a possible table name, so that we need not parse SQL.
_NAME = re.compile(r"`([^`]+)`|([^\W\d][\w$]*)")

# Any ALTER or RENAME renews create_time, which is in whole seconds. A view has no such time, so it
# always counts as possibly changed.
_POSSIBLY_CHANGED = sa.text(
    "SELECT table_schema, table_name FROM information_schema.tables WHERE table_name IN :names"
    " AND table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"
    " AND (table_schema = database() OR table_schema IN :names)"
    " AND (table_type = 'VIEW' OR create_time >= :since - INTERVAL 1 SECOND)"
).bindparams(sa.bindparam("names", expanding=True))


def watch(engine: sa.Engine) -> None:
    """Install the hook that records the names in each statement, after `start_recording`."""

    @sa.event.listens_for(engine, "before_cursor_execute")
    def record(
        connection: sa.Connection, cursor: Any, sql: str, parameters: Any, context: Any, many: bool
    ) -> None:
        if _NAMES in connection.info and not is_run_on_driver(context):
            connection.info[_NAMES].update(_names_in(sql))


def lock(connection: sa.Connection, quoted_names: Collection[str]) -> None:
    """Lock these tables, at the start of a transaction.

    Opening a table locks its definition until the transaction ends, and takes no snapshot.
    """
    connection.info.pop(_NAMES, None)
    connection.info.pop(_SCENE_SQL, None)
    for name in sorted(quoted_names):
        connection.exec_driver_sql(f"SELECT 1 FROM {name} LIMIT 0", ())  # noqa: S608
    mysql_unversioned.take_checksums(connection, quoted_names)


def start_recording(connection: sa.Connection, statements: Sequence[sa.Select[Any]]) -> None:
    connection.info[_SCENE_SQL] = statements
    connection.info[_SINCE] = connection.exec_driver_sql("SELECT now()").scalar()
    connection.info[_NAMES] = set()


def possibly_changed(connection: sa.Connection, locked_first: Collection[str]) -> set[str]:
    """The quoted names of the tables that may have changed, of all that the statements name."""
    late_names = connection.info.pop(_NAMES, set())
    statements = connection.info.pop(_SCENE_SQL, ())
    if not late_names and len(statements) <= 1:
        return set()
    names = set(late_names)
    for statement in statements:
        names |= _names_in(str(statement.compile(connection)))
    replaced = _possibly_replaced(connection, late_names).difference(locked_first)
    return replaced | mysql_unversioned.possibly_changed(connection, names)


def _names_in(sql: str) -> set[str]:
    return {quoted or bare for quoted, bare in _NAME.findall(sql)}


def _possibly_replaced(connection: sa.Connection, names: Collection[str]) -> set[str]:
    if not names:
        return set()
    parameters = {"names": sorted(names), "since": connection.info[_SINCE]}
    tables = connection.execute(_POSSIBLY_CHANGED, parameters)
    quote = connection.dialect.identifier_preparer.quote_identifier
    return {f"{quote(schema)}.{quote(name)}" for schema, name in tables}
