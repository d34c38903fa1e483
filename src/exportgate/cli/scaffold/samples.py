"""Reading a few of a table's values, from which its fields are guessed."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from exportgate.cli.scaffold.columns import SAMPLE_ROWS, Choice, Column, choose, is_opaque
from exportgate.errors import ProblemError, SetupError, problems
from exportgate.scenes.sources import Source


def choose_fields(source: Source, table: sa.Table) -> dict[Column, Choice]:
    """Choose each column's field. A column that cannot be read is left out."""
    try:
        return _choose_together(source, table, list(table.c))
    except ProblemError as error:
        if error.problem is problems.QUERY_TIMEOUT:  # Each column alone would take as long.
            raise unreadable(error) from None
        failure = error
    choices: dict[Column, Choice] = {}
    unread = []
    for column in table.c:
        try:
            choices |= _choose_together(source, table, [column])
        except ProblemError as error:
            choices[column] = Choice.left_out(f"it cannot be read ({_cause_of(error)})")
            unread.append(column)
    if all(column in unread or is_opaque(column) for column in table.c):
        raise unreadable(failure)
    return choices


def unreadable(error: ProblemError) -> SetupError:
    return SetupError(f"It cannot be read ({_cause_of(error)}).")


def _cause_of(error: ProblemError) -> str:
    """Give only the type of the driver's error, because its message may quote a value."""
    if error.problem is not problems.SOURCE_UNAVAILABLE:
        return error.code
    return type(getattr(error.__cause__, "orig", error)).__name__


def _choose_together(
    source: Source, table: sa.Table, columns: Sequence[Column]
) -> dict[Column, Choice]:
    selected: list[sa.Label[Any]] = []
    for column in columns:
        if is_opaque(column):
            selected.append(sa.null().label(None))
        else:
            selected.append(sa.func.substr(source.dialect.as_text(column), 1, 500).label(None))
    statement = sa.select(*selected).select_from(table).limit(SAMPLE_ROWS)
    with source.reading() as connection:
        rows = connection.execute(statement).all()
    choices = {}
    for index, column in enumerate(columns):
        samples = [row[index] for row in rows if row[index]]
        choices[column] = choose(column, samples)
    return choices
