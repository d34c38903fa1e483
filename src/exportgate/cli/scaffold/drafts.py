"""Drafting a scene for each table: its name, its fields and what its rows can be scoped by."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from exportgate.cli.scaffold.columns import (
    SAMPLE_ROWS,
    Choice,
    choose,
    is_opaque,
    refers_to_something,
    snake_case,
)
from exportgate.errors import ProblemError, SetupError
from exportgate.scenes.sources import Source
from exportgate.scenes.sql import Holds, holds

Column = sa.Column[object]

_ID_TYPES = (Holds.INTEGER, Holds.TEXT, Holds.UUID)
_PRIMARY_KEY_TYPES = (*_ID_TYPES, Holds.DATE)
_VALID_KEY = re.compile(r"[a-z][a-z0-9_]{0,63}")
_HASHED_KEY = re.compile(r"(table|column)_[0-9a-f]{6}")


@dataclass(frozen=True)
class Draft:
    """One table's scene."""

    name: str
    table: sa.Table
    choices: dict[Column, Choice]
    keys: dict[Column, str]
    """The field key of each column."""

    @property
    def dimensions(self) -> list[Column]:
        """What rows could be scoped by: the key, and the columns that refer to something."""
        candidates = [
            column
            for column, choice in self.choices.items()
            if choice.is_plain and holds(column) in _ID_TYPES
        ]
        references = [
            column
            for column in candidates
            if refers_to_something(column) or self.keys[column].endswith("_by")
        ]
        return references or candidates[:1]

    @property
    def has_hashed_keys(self) -> bool:
        return any(_HASHED_KEY.fullmatch(key) for key in (self.name, *self.keys.values()))


def draft_scenes(source: Source, names: Sequence[str], schema: str | None) -> list[Draft]:
    known = source.table_names(schema)
    unique_names = dict.fromkeys(_match_case(name, known) for name in names)
    tables = source.tables(*unique_names, schema=schema)
    scene_names = _keys_for([table.name for table in tables], "table")
    return [
        _draft_scene(source, name, table) for name, table in zip(scene_names, tables, strict=True)
    ]


def _match_case(name: str, known: Sequence[str]) -> str:
    """Find the database's spelling of a table's name. An exact match wins."""
    if name in known:
        return name
    for candidate in known:
        if candidate.lower() == name.lower():
            return candidate
    return name


def _draft_scene(source: Source, name: str, table: sa.Table) -> Draft:
    samples = _read_samples(source, table)
    choices = {column: choose(column, values) for column, values in samples.items()}
    if not _has_usable_primary_key(table, choices):
        raise SetupError(
            f"The table {table.name} needs a primary key of integers, text or UUIDs "
            "that is no secret or phone. Leave it out, and declare its scene by hand."
        )
    keys = _keys_for([column.name for column in table.c], "column")
    draft = Draft(name, table, choices, keys=dict(zip(table.c, keys, strict=True)))
    if not draft.dimensions:
        raise SetupError(
            f"The table {table.name} has no integer or text column to scope by. Declare it by hand."
        )
    return draft


def _has_usable_primary_key(table: sa.Table, choices: dict[Column, Choice]) -> bool:
    """A row's key may appear in logs and messages, so it must need no mask."""
    parts = list(table.primary_key)
    if not parts:
        return False
    return all(holds(part) in _PRIMARY_KEY_TYPES and choices[part].is_plain for part in parts)


def _read_samples(source: Source, table: sa.Table) -> dict[Column, list[str]]:
    """Read the non-empty values of a few rows, as text."""
    selected: list[sa.Label[Any]] = []
    for column in table.c:
        if is_opaque(column):
            selected.append(sa.null().label(None))
        else:
            selected.append(sa.func.substr(source.dialect.as_text(column), 1, 500).label(None))
    statement = sa.select(*selected).select_from(table).limit(SAMPLE_ROWS)
    try:
        with source.reading() as connection:
            rows = connection.execute(statement).all()
    except ProblemError as error:
        # Only the type of the driver's error is shown, because its message may quote a value.
        cause = getattr(error.__cause__, "orig", error)
        raise SetupError(
            f"The table {table.name} cannot be read ({type(cause).__name__}). "
            "Init reads every column."
        ) from None
    samples = {}
    for index, column in enumerate(table.c):
        samples[column] = [row[index] for row in rows if row[index]]
    return samples


def _keys_for(names: Sequence[str], kind: str) -> list[str]:
    """Turn the names of tables or columns into keys.

    A name that gives no valid and unique key gets one from its hash. A key from its position
    would move grants to another column when the order changes.
    """
    candidates = [snake_case(name) for name in names]
    keys = []
    for name, candidate in zip(names, candidates, strict=True):
        if _VALID_KEY.fullmatch(candidate) and candidates.count(candidate) == 1:
            keys.append(candidate)
        else:
            digest = hashlib.sha256(name.encode()).hexdigest()
            keys.append(f"{kind}_{digest[:6]}")
    return keys
