"""Scopes, which say what rows an account may have, and the viewer that they are for.

A scope is plain data, so it can be stored with a task.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from exportgate.i18n import Language

ScopeValue = int | str


class Scope:
    """`ALL`, `NONE` or `In(...)`, combined with `&` and `|`."""

    def __and__(self, other: "Scope") -> "Scope":
        return all_of([self, other])

    def __or__(self, other: "Scope") -> "Scope":
        return any_of([self, other])

    def __bool__(self) -> bool:
        # `a and b` would silently be just `b`, which is more rows than was meant.
        raise TypeError("Combine scopes with & and |, not with `and` and `or`.")


@dataclass(frozen=True, init=False)
class In(Scope):
    """Rows whose dimension has one of the values.

    None matches no row, and neither does an empty list.
    """

    dimension: str
    values: tuple[ScopeValue, ...]

    def __init__(self, dimension: str, values: Iterable[ScopeValue | UUID | None]) -> None:
        if isinstance(values, str | bytes):
            raise TypeError(f"In({dimension!r}, …) takes a list of values, not one string.")
        present = [value for value in values if value is not None]
        kept = {str(value) if isinstance(value, UUID) else value for value in present}
        if not all(isinstance(value, int | str) for value in kept):
            raise TypeError(f"In({dimension!r}, …) takes integers, strings and UUIDs.")
        # Sorted, integers first, so that the same values always give an equal scope.
        ordered = sorted(kept, key=lambda value: (isinstance(value, str), value))
        object.__setattr__(self, "dimension", dimension)
        object.__setattr__(self, "values", tuple(ordered))


@dataclass(frozen=True)
class And(Scope):
    parts: tuple[Scope, ...]


@dataclass(frozen=True)
class Or(Scope):
    parts: tuple[Scope, ...]


@dataclass(frozen=True)
class Everything(Scope):
    pass


ALL: Scope = Everything()
NONE: Scope = Or(())


def any_of(scopes: Iterable[Scope]) -> Scope:
    """Return the rows in at least one of the scopes. An empty list gives no rows."""
    parts = tuple(dict.fromkeys(scope for scope in scopes if scope != NONE))
    if ALL in parts:
        return ALL
    return parts[0] if len(parts) == 1 else Or(parts)


def all_of(scopes: Iterable[Scope]) -> Scope:
    """Return the rows in every one of the scopes. An empty list gives no rows, to fail closed."""
    given = tuple(dict.fromkeys(scopes))
    if not given or NONE in given:
        return NONE
    parts = tuple(scope for scope in given if scope != ALL)
    if not parts:
        return ALL
    return parts[0] if len(parts) == 1 else And(parts)


def is_within(inner: Scope, outer: Scope) -> bool:
    """Whether every row of `inner` is surely in `outer`. In doubt it is False."""
    if outer == ALL or inner == outer:
        return True
    if isinstance(inner, Or):
        return all(is_within(part, outer) for part in inner.parts)
    if isinstance(outer, And):
        return all(is_within(inner, part) for part in outer.parts)
    if isinstance(inner, In):
        if isinstance(outer, In) and outer.dimension == inner.dimension:
            return set(inner.values) <= set(outer.values)
        if isinstance(outer, Or):
            return _is_covered(inner, outer)
        return not inner.values
    if isinstance(inner, And) and any(is_within(part, outer) for part in inner.parts):
        return True
    return isinstance(outer, Or) and any(is_within(inner, part) for part in outer.parts)


def _is_covered(inner: In, outer: Or) -> bool:
    """Its values may be spread over several parts of `outer`."""
    left = set(inner.values)
    for part in outer.parts:
        if isinstance(part, In) and part.dimension == inner.dimension:
            left -= set(part.values)
    rest = In(inner.dimension, left)
    return not left or any(is_within(rest, part) for part in outer.parts)


def scope_to_json(scope: Scope) -> Any:
    match scope:
        case Everything():
            return "all"
        case In():
            return {"in": scope.dimension, "values": list(scope.values)}
        case And(parts):
            return {"and": [scope_to_json(part) for part in parts]}
        case Or(parts):
            return {"or": [scope_to_json(part) for part in parts]}
    raise TypeError(f"{type(scope).__name__} is not a scope.")


def scope_from_json(data: Any) -> Scope:
    match data:
        case "all":
            return ALL
        case {"in": str(dimension), "values": list(values)}:
            return In(dimension, values)
        case {"and": list(parts)}:
            return all_of(map(scope_from_json, parts))
        case {"or": list(parts)}:
            return any_of(map(scope_from_json, parts))
    raise ValueError("This is not a stored scope.")


@dataclass(frozen=True)
class Viewer:
    """What a scene may know of the account that it is exported for. It is stored with the task."""

    id: str
    name: str
    tenant: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Contact:
    """A person's own addresses, and their language if it is known."""

    email: str | None = None
    phone: str | None = None
    language: Language | None = None
