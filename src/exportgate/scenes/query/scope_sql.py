"""Scopes and tenants as SQL conditions on a scene's rows."""

import sqlalchemy as sa

from exportgate.errors import ProblemError, problems, shown
from exportgate.scenes import filter_values
from exportgate.scenes.scene import Declared, Related, Scene
from exportgate.scenes.sql import Enclosed, Expression, joined_in, stored_code, stored_type
from exportgate.scope import And, Everything, In, Or, Scope, ScopeValue


def within(scene: Scene, scope: Scope) -> Expression:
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
    related = sa.exists().where(
        Enclosed(mapped.on), _among(scene, scope.dimension, mapped.column, scope.values)
    )
    return related.correlate(*joined_in(scene.rows))


def _among(
    scene: Scene, dimension: str, column: Expression, values: tuple[ScopeValue, ...]
) -> Expression:
    try:
        clean = [_as_stored(dimension, column, value) for value in values]
    except ProblemError:
        raise problems.SCOPE_INVALID(dimension=shown(dimension), scene=shown(scene.name)) from None
    return scene.source.dialect.exactly_among(column, clean) if clean else sa.false()


def _as_stored(dimension: str, column: Expression, value: ScopeValue) -> filter_values.Clean:
    """Hosts give ids as numbers or as text. Text is not trimmed, since that could make it someone else's id."""
    reader, type_ = filter_values.reader_for(column), stored_type(column)
    if (
        isinstance(type_, sa.Enum) and type_.enum_class and value not in type_.enums
    ):  # A member's value, for its name.
        return next(
            (str(stored_code(one, column)) for one in type_.enum_class if one.value == value),
            str(value),
        )
    return str(value) if reader is filter_values.text else reader(dimension, value)
