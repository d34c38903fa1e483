"""A filter's named options, and who may see them.

An account gets a name only where its list could show it: in its own rows, and if it is granted
the fields that the id and the name reveal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from exportgate.scenes.context import Context
from exportgate.scenes.fields import Field
from exportgate.scenes.filters import UNDECLARED
from exportgate.scenes.query.options import NamedFilter
from exportgate.scenes.query.query import Query
from exportgate.scenes.reveals import (
    fields_needed_for,
    fields_needed_for_filter,
    revealed_by,
    revealed_by_filter,
)
from exportgate.scenes.scene import Scene
from exportgate.scope import ALL, Scope, all_of

MAX_OPTIONS = 20


@dataclass(frozen=True)
class Option:
    value: str
    label: str


@dataclass(frozen=True)
class Options:
    items: list[Option]
    has_more: bool
    """More options match. A longer search finds them."""
    offered: bool
    """False if the account may not see this filter's names."""


def read_options(
    query: Query, named: NamedFilter, *, search: str = "", ids: Sequence[Any] | None = None
) -> Options:
    """Read the options that have these ids or, without ids, those that match the search."""
    scope = _rows_with_names(query, named)
    if scope is None:
        return Options(items=[], has_more=False, offered=False)
    if ids is None:
        statement = named.matching(query, search, scope)
    else:
        statement = named.having_ids(query, ids, scope)
    limited = statement.limit(MAX_OPTIONS + 1)
    found = query.read(lambda connection: connection.execute(limited).all())
    items = [Option(value=row.option_id, label=row.option_name) for row in found[:MAX_OPTIONS]]
    return Options(items=items, has_more=len(found) > MAX_OPTIONS, offered=True)


def _rows_with_names(query: Query, named: NamedFilter) -> Scope | None:
    """Find the rows whose names the viewer may learn. None if there are none.

    Options need no step-up, so a masked or sensitive field never counts as granted.
    """
    scopes = query.plan.field_scopes
    granted = [field for field in query.plain_fields if not (field.masked or field.sensitive)]
    # Two fields may show the same column. Prefer the one that is granted in every row.
    granted.sort(key=lambda field: field.key in scopes)
    needed = _fields_needed(query.scene, named, query.plan.context, granted)
    if any(field not in granted for field in needed):
        return None
    return all_of([ALL, *(scopes[field.key] for field in needed if field.key in scopes)])


def _fields_needed(
    scene: Scene, named: NamedFilter, context: Context, granted: Sequence[Field]
) -> list[Field]:
    """List the fields that a filter on the id, and one on the name, would need."""
    sample = named.declared.sample()
    reveals = named.declared.reveals
    name = named.names.name
    revealed = revealed_by_filter(scene, named.key, sample, context)
    revealed += revealed_by(scene, name, reveals)
    needed = fields_needed_for(scene, name, granted, is_declared=reveals is not UNDECLARED)
    if scene.list_shows_all_fields:
        return [field for field in [*revealed, *needed] if field.guarded]
    needed += fields_needed_for_filter(scene, named.key, sample, context, granted)
    return needed + [field for field in revealed if field.guarded]
