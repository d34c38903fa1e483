"""Scopes and tenants as SQL conditions on a scene's rows."""

import sqlalchemy as sa

from exportgate.errors import ProblemError, problems, shown
from exportgate.scenes import filter_values
from exportgate.scenes.scene import Declared, Related, Scene
from exportgate.scenes.sql import Enclosed, Expression, joined_in, stored_code, stored_type
from exportgate.scope import And, Everything, In, Or, Scope, ScopeValue


def within(scene: Scene, scope: Scope) -> Expression:
    """Return the condition that a row is in the scope. An empty or unknown scope gives no rows."""
    match scope:
        case Everything():
            return sa.true()
        case Or(parts):
            return sa.or_(sa.false(), *(within(scene, part) for part in parts))
        case And(parts) if parts:
            return sa.and_(*(within(scene, part) for part in parts))
        case In():
            return Enclosed(_in_dimension(scene, scope))
    return sa.false()


def of_tenant(scene: Scene, column: Expression | Declared | None, tenant: str | None) -> Expression:
    """Return the condition that a row belongs to the tenant."""
    if not scene.serves_tenant(tenant):
        return sa.false()
    if column is None or isinstance(column, Declared) or tenant is None:
        return sa.true()
    return _among(scene, "tenant", column, (tenant,))


def _in_dimension(scene: Scene, scope: In) -> Expression:
    dimensions = scene.scope
    if dimensions is None or isinstance(dimensions, Declared) or scope.dimension not in dimensions:
        raise problems.SCOPE_INVALID(dimension=shown(scope.dimension), scene=shown(scene.name))
    mapped = dimensions[scope.dimension]
    if not isinstance(mapped, Related):
        return _among(scene, scope.dimension, mapped, scope.values)
    in_scope = _among(scene, scope.dimension, mapped.column, scope.values)
    related = sa.exists().where(Enclosed(mapped.on), in_scope)
    return related.correlate(*joined_in(scene.rows))


def _among(
    scene: Scene, dimension: str, column: Expression, values: tuple[ScopeValue, ...]
) -> Expression:
    try:
        clean = [_as_stored(dimension, column, value) for value in values]
    except ProblemError:
        raise problems.SCOPE_INVALID(dimension=shown(dimension), scene=shown(scene.name)) from None
    if not clean:
        return sa.false()
    return scene.source.dialect.exactly_among(column, clean)


def _as_stored(dimension: str, column: Expression, value: ScopeValue) -> filter_values.Clean:
    """Convert an id, which a host may give as a number or as text, to what the column stores."""
    reader = filter_values.reader_for(column)
    type_ = stored_type(column)
    if isinstance(type_, sa.Enum) and type_.enum_class and value not in type_.enums:
        # The host may have given a member's value, while the column stores its name.
        for member in type_.enum_class:
            if member.value == value:
                return str(stored_code(member, column))
        return str(value)
    if reader is filter_values.text:
        # That reader trims the text, which could make it someone else's id.
        return str(value)
    return reader(dimension, value)
