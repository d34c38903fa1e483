"""Choosing the columns that tell a table's or a view's rows apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.cli.scaffold.columns import Choice, Column, refers_to_something
from exportgate.cli.scaffold.relations import Relation, match_case
from exportgate.cli.scaffold.samples import unreadable
from exportgate.errors import ProblemError, SetupError
from exportgate.scenes.sources import Source

CHECKED_ROWS = 100_000
_MOST_GUESSES = 3


@dataclass(frozen=True)
class RowKey:
    columns: list[Column]
    is_guess: bool = False


@dataclass(frozen=True)
class KeyOption:
    """One `--key`. Without a table, it is for those that have no primary key."""

    table: str | None
    columns: list[str]


def read_key_options(arguments: Sequence[str], relations: Sequence[Relation]) -> list[KeyOption]:
    options: list[KeyOption] = []
    for argument in arguments:
        table, _, listed = (part.strip() for part in argument.rpartition("="))
        columns = [name.strip() for name in listed.split(",") if name.strip()]
        if not columns:
            raise SetupError(f"--key {argument} names no column. Write TABLE=COLUMN,COLUMN.")
        if table and not any(relation.is_called(table) for relation in relations):
            raise SetupError(f"--key names {table}, which is not among the tables to declare.")
        if not table and len(relations) == 1:
            table = str(relations[0])
        if table and any(table.lower() == (one.table or "").lower() for one in options):
            raise SetupError(f"--key is given twice for {table}. Put commas between its columns.")
        options.append(KeyOption(table or None, columns))
    return options


def given_key(options: Sequence[KeyOption], relation: Relation, table: sa.Table) -> list[Column]:
    """Return the columns that `--key` names for this table, if any."""
    known = table.c.keys()
    for option in sorted(options, key=lambda option: option.table is None):
        names = dict.fromkeys(match_case(name, known) for name in option.columns)
        missing = [name for name in names if name not in known]
        if option.table is None:
            if missing or table.primary_key.columns:
                continue
        elif not relation.is_called(option.table):
            continue
        elif missing:
            raise SetupError(f"It has no column {missing[0]} for --key. It has {', '.join(known)}.")
        return [table.c[name] for name in names]
    return []


def choose_key(
    source: Source, table: sa.Table, choices: Mapping[Column, Choice], given: list[Column]
) -> RowKey:
    """Take the given key, the primary key, a unique index, or in a view an id that is unique."""

    def is_plain(columns: Sequence[Column]) -> bool:
        # A row's key may appear in logs and messages, so it must need no mask.
        return all(choices[column].is_plain for column in columns)

    if given:
        if not is_plain(given):
            raise SetupError("Its --key must be readable, and no secret or phone.")
        if not _tells_rows_apart(source, table, given):
            raise SetupError("Its --key is null or repeats in some rows. Give other columns.")
        return RowKey(given)
    for columns in _declared_keys(table):
        if is_plain(columns):
            return RowKey(columns)
    if source.views.is_view(table.name, table.schema):
        ids = [column for column in table.c if is_plain([column]) and refers_to_something(column)]
        for column in ids[:_MOST_GUESSES]:
            if _tells_rows_apart(source, table, [column]):
                return RowKey([column], is_guess=True)
    raise SetupError(
        "It needs a primary key, or other columns that tell its rows apart and are "
        f"no secret or phone. Name them with --key {table.name}=COLUMN."
    )


def _declared_keys(table: sa.Table) -> list[list[Column]]:
    """List the primary key, then the unique indexes that cover every row, the shortest first."""
    unique = [
        list(one.columns) for one in table.constraints if isinstance(one, sa.UniqueConstraint)
    ]
    for index in table.indexes:
        is_partial = any(name.endswith("_where") for name in index.dialect_kwargs)
        is_on_columns = all(isinstance(part, sa.Column) for part in index.expressions)
        if index.unique and is_on_columns and not is_partial:
            unique.append(list(index.columns))
    never_null = [columns for columns in unique if not any(one.nullable for one in columns)]
    never_null.sort(key=lambda columns: (len(columns), [one.name for one in columns]))
    return [columns for columns in (list(table.primary_key), *never_null) if columns]


def _tells_rows_apart(source: Source, table: sa.Table, columns: Sequence[Column]) -> bool:
    """Look at the first rows only. An export checks all of its own."""
    dialect = source.dialect
    texts = [dialect.as_text(column).label(None) for column in columns]
    rows = sa.select(*texts).select_from(table).limit(CHECKED_ROWS).subquery()
    is_null = sa.or_(*(sa.func.count(text) == 0 for text in rows.c))
    faulty = (
        sa.select(sa.func.count())
        .select_from(rows)
        .group_by(*map(dialect.exact, rows.c))
        .having((sa.func.count() > 1) | is_null)
    )
    try:
        with source.reading() as connection:
            return connection.execute(faulty.limit(1)).first() is None
    except ProblemError as error:
        raise unreadable(error) from None
