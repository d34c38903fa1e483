"""Faults in one expression of a scene's declaration.

In each function, `what` is how the message names the expression.
"""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from exportgate.i18n import LANGUAGES
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Expression, Holds, adds_orm_condition, holds, joined_in, tables_of

ID_TYPES = frozenset([Holds.INTEGER, Holds.TEXT, Holds.UUID])
KEY_TYPES = ID_TYPES | {Holds.DATE, Holds.TIME}


def label_faults(what: str, label: object) -> Iterator[str]:
    """Check a label that is not empty."""
    if isinstance(label, str):
        return
    if not isinstance(label, dict):
        yield f"{what} must be a text, or a dict such as {{'en': 'Name', 'zh': '姓名'}}."
        return
    for language, text in label.items():
        if language not in LANGUAGES:
            yield f"{what} has the language {language!r}. Use {' or '.join(LANGUAGES)}."
        if not isinstance(text, str) or not text.strip():
            yield f"{what} has no text for {language!r}. Give one, or leave that language out."


def time_faults(scene: Scene, what: str, time: Expression) -> Iterator[str]:
    dialect = scene.source.dialect
    if holds(time) not in (Holds.TIME, Holds.TEXT, Holds.UNKNOWN):
        yield f"{what} is not a time. For a day use Date; turn a number into a time in SQL."
    if dialect.naive_timezone is None and not dialect.knows_zone(time):
        yield (
            f"{what} is a time without a zone. "
            "Say which zone it is in: Source(url, naive_timezone='Asia/Shanghai')."
        )


def id_faults(
    what: str, expression: Any, rows: sa.FromClause, allowed: frozenset[Holds] = ID_TYPES
) -> Iterator[str]:
    yield from column_faults(what, expression, rows)
    if holds(expression) not in allowed:
        yield f"{what} must be an integer, text or a UUID. Use another column, or sqlalchemy.cast."


def column_faults(what: str, expression: Any, rows: sa.FromClause) -> Iterator[str]:
    if not isinstance(expression, sa.ColumnElement):
        yield f"{what} must be an SQLAlchemy column or expression, such as table.c.name."
    yield from join_faults(what, expression, rows)
    if adds_orm_condition(expression, rows):
        yield (
            f"{what} is of an ORM subclass that shares its table, "
            "and selecting it would drop the rows of other classes. "
            "Join the base class, with its kind in the ON clause, and use the table's own column."
        )


def join_faults(what: str, clause: Any, rows: sa.FromClause) -> Iterator[str]:
    """Check that the clause is SQL, and uses only tables that `rows` joins.

    SQL would pair every row with every row of any other table. A condition on that table would
    then hold for all rows.
    """
    if clause is None:
        return
    if isinstance(clause, bool):
        yield (
            f"{what} is a Python bool, not SQL. "
            "Compare with == or .is_(), and combine with & and |."
        )
    for table in tables_of(clause) - joined_in(rows):
        yield f"{what} uses the table {table.description}, which is not joined. Join it in `rows`."
