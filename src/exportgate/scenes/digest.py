"""A digest of a scene's declaration, by which a worker sees that the scene has changed since a task was made.

It covers all SQL, labels and options. Of a Python function, or any other object of the
application's own, it covers the name only: what such an object holds may differ between processes.
"""

import dataclasses
import hashlib
import re
from collections.abc import Mapping, Set
from datetime import date, time, timedelta
from enum import Enum
from numbers import Number
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

from exportgate.errors import ProblemError
from exportgate.scenes.context import SAMPLE_CONTEXT
from exportgate.scenes.fields import DIGESTED_WHEN_SET, NOT_DIGESTED
from exportgate.scenes.filters import Contains, Filter, ValueRejectedError
from exportgate.scenes.scene import Scene
from exportgate.scenes.sources import Dialect, Source

_VALUES = (str, bytes, Number, date, time, timedelta, UUID, type(None))


def digest_of(scene: Scene) -> str:
    return hashlib.sha256(repr(_describe(scene, scene.source)).encode()).hexdigest()


def _describe(part: Any, source: Source) -> object:
    """Something whose `repr` is the same in every process that loads the same declaration."""
    if isinstance(part, Source):
        return str(part.dialect.naive_timezone)
    if isinstance(part, sa.ClauseElement):
        return _describe_sql(part, source)
    if isinstance(part, Enum):
        return str(part)
    if callable(part):
        return getattr(part, "__qualname__", type(part).__qualname__)
    if dataclasses.is_dataclass(part):
        members = _members(part)
        if isinstance(part, Filter):
            members.append(_sample_clause(part, source))
        return type(part).__name__, _describe(members, source)
    if isinstance(part, Mapping):
        return sorted(repr(_describe(item, source)) for item in part.items())
    if isinstance(part, list | tuple):
        return [_describe(item, source) for item in part]
    if isinstance(part, Set):
        return sorted(repr(_describe(item, source)) for item in part)
    return part if isinstance(part, _VALUES) else type(part).__qualname__


def _sample_clause(declared: Filter, source: Source) -> object:
    if isinstance(
        declared, Contains
    ):  # Stored tasks have this form in their digest, whatever the database.
        return Dialect.contains(source.dialect, declared.column, declared.sample())
    try:
        return declared.clause(declared.sample(), SAMPLE_CONTEXT, source.dialect)
    except (ValueRejectedError, ProblemError):
        return None


def _members(part: Any) -> list[object]:
    members: list[object] = []
    for field in dataclasses.fields(part):
        value = getattr(part, field.name)
        if field.metadata == DIGESTED_WHEN_SET:
            if value:
                members.append((field.name, value))
        elif field.metadata != NOT_DIGESTED:
            members.append(value)
    return members


def _describe_sql(clause: sa.ClauseElement, source: Source) -> object:
    statement = (
        sa.select(sa.literal_column("1")).select_from(clause)
        if isinstance(clause, sa.FromClause)
        else clause
    )
    compiled = statement.compile(dialect=source.engine.dialect)
    binds = compiled.bind_names if isinstance(compiled, SQLCompiler) else {}
    # A list may have come from a set, whose order differs between processes.
    values = [
        sorted(map(_repr, bind.value)) if bind.expanding and bind.value else _repr(bind.value)
        for bind in binds
    ]
    return str(compiled), values


def _repr(value: object) -> str:
    """Without an object's address."""
    return re.sub(r" at 0x[0-9a-f]+>", ">", repr(value))
