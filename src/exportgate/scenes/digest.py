"""A digest of a scene's declaration, by which a worker sees that the scene has changed since a task was made.

It covers all SQL, labels and options. Of a Python function it covers the name only.
"""

import dataclasses
import hashlib
from collections.abc import Mapping
from enum import Enum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

from exportgate.scenes.context import SAMPLE_CONTEXT
from exportgate.scenes.fields import DIGESTED_WHEN_SET
from exportgate.scenes.filters import Filter
from exportgate.scenes.scene import Scene
from exportgate.scenes.sources import Source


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
    if dataclasses.is_dataclass(part) and not isinstance(part, type):
        members = _members(part)
        if isinstance(part, Filter):
            members.append(part.clause(part.sample(), SAMPLE_CONTEXT, source.dialect))
        return type(part).__name__, _describe(members, source)
    if isinstance(part, Mapping):
        return sorted(repr(_describe(item, source)) for item in part.items())
    if isinstance(part, list | tuple):
        return [_describe(item, source) for item in part]
    if callable(part):
        return getattr(part, "__qualname__", type(part).__qualname__)
    return part


def _members(part: Any) -> list[object]:
    members: list[object] = []
    for field in dataclasses.fields(part):
        value = getattr(part, field.name)
        if field.metadata != DIGESTED_WHEN_SET:
            members.append(value)
        elif value:
            members.append((field.name, value))
    return members


def _describe_sql(clause: sa.ClauseElement, source: Source) -> object:
    statement = sa.select(sa.literal_column("1")).select_from(clause) if isinstance(clause, sa.FromClause) else clause
    compiled = statement.compile(dialect=source.engine.dialect)
    binds = compiled.bind_names if isinstance(compiled, SQLCompiler) else {}
    # A list may have come from a set, whose order differs between processes.
    values = [sorted(map(repr, bind.value)) if bind.expanding and bind.value else repr(bind.value) for bind in binds]
    return str(compiled), values
