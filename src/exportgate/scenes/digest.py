"""The digest of a scene's declaration.

A worker compares it to see whether the scene has changed since the task was made.

It covers all SQL, labels and options. For a Python function, or any other object of the
application's own, it covers only the name. What such an object holds may differ between processes.

Stored tasks hold digests. The names of the declaration classes and the order of their members go
into it, so changing either fails those tasks.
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
from exportgate.scenes.digest_marks import DIGESTED_WHEN_SET, NOT_DIGESTED
from exportgate.scenes.filters import Contains, Filter, ValueRejectedError
from exportgate.scenes.scene import Scene
from exportgate.scenes.sources import Dialect, Source

_PLAIN_TYPES = (str, bytes, Number, date, time, timedelta, UUID, type(None))


def digest_of(scene: Scene) -> str:
    return hashlib.sha256(repr(_describe(scene, scene.source)).encode()).hexdigest()


def _describe(part: Any, source: Source) -> object:
    """Return a value whose `repr` is the same in every process that loads this declaration."""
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
    if isinstance(part, _PLAIN_TYPES):
        return part
    return type(part).__qualname__


def _sample_clause(declared: Filter, source: Source) -> object:
    """Return the filter's SQL for its sample value, or None if it rejects the sample."""
    if isinstance(declared, Contains):
        # Stored tasks have the base dialect's form in their digest, whatever the database.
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
    statement = clause
    if isinstance(clause, sa.FromClause):
        statement = sa.select(sa.literal_column("1")).select_from(clause)
    compiled = statement.compile(dialect=source.engine.dialect)
    binds = compiled.bind_names if isinstance(compiled, SQLCompiler) else {}
    return str(compiled), [_describe_bind(bind) for bind in binds]


def _describe_bind(bind: sa.BindParameter[Any]) -> object:
    if bind.expanding and bind.value:
        # A list may have come from a set, whose order differs between processes.
        return sorted(map(_repr, bind.value))
    return _repr(bind.value)


def _repr(value: object) -> str:
    """Return the `repr` without memory addresses, which differ between processes."""
    return re.sub(r" at 0x[0-9a-f]+>", ">", repr(value))
