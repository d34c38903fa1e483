"""A scene: one list of an admin system, declared for export."""

from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, Final

import sqlalchemy as sa

from exportgate.errors import ProblemError, problems, shown
from exportgate.i18n import Label, Message
from exportgate.scenes import filter_values
from exportgate.scenes.aggregates import is_same
from exportgate.scenes.context import SAMPLE_CONTEXT, Context
from exportgate.scenes.digest_marks import DIGESTED_WHEN_SET, NOT_DIGESTED
from exportgate.scenes.fields import Field, Single
from exportgate.scenes.filters import Filter, ValueRejectedError
from exportgate.scenes.host_rows import HostRows
from exportgate.scenes.sources import Source
from exportgate.scenes.sql import Expression, take_models
from exportgate.scope import Viewer

# An export has all pages, and takes its order from `query.order`, so these say nothing.
# Any other unknown name is refused: ignoring it would widen the export.
PAGING_KEYS = frozenset(
    [
        "page",
        "page_size",
        "pageNo",
        "pageNum",
        "pageSize",
        "per_page",
        "limit",
        "offset",
        "cursor",
        "orderByColumn",
        "isAsc",
    ]
)


class Declared(Enum):
    UNSCOPED = "Everyone with access to the scene has all its rows."
    SHARED = "The rows belong to no tenant."


UNSCOPED: Final = Declared.UNSCOPED
SHARED: Final = Declared.SHARED


@dataclass(frozen=True, eq=False)
class Related:
    """A scope dimension that lies in another table.

    A row is in scope if `column` of a related row is. `on` relates that table to the scene's row.
    """

    column: Expression
    on: Expression

    def __post_init__(self) -> None:
        take_models(self, "column", "on")


@dataclass(frozen=True, eq=False)
class Scene:
    """docs/scenes.md explains each part. `ExportGate` checks the declaration."""

    name: str
    _: KW_ONLY
    source: Source
    rows: sa.FromClause
    key: Expression | Sequence[Expression] = ()
    fields: Sequence[Field]
    scope: Mapping[str, Expression | Related] | Declared | None = None
    label: Label = ""
    permission: str = ""
    where: Any = None
    order: Sequence[Expression] = ()
    tenant: Expression | Declared | None = None
    filters: Mapping[str, Filter] = field(default_factory=dict)
    group_by: Sequence[Expression] = field(default=(), metadata=DIGESTED_WHEN_SET)
    rows_grouped_by: Sequence[Expression] = field(default=(), metadata=DIGESTED_WHEN_SET)
    list_shows_all_fields: bool = field(default=False, metadata=NOT_DIGESTED)
    optional_columns: bool = field(default=False, metadata=NOT_DIGESTED)
    host_rows: Callable[[Viewer, Mapping[str, Any]], HostRows | None] | None = field(
        default=None, metadata=DIGESTED_WHEN_SET
    )
    """For `exportgate.django`: picks and sorts a request's rows. It gives None for no rows."""

    def __post_init__(self) -> None:
        take_models(
            self, "rows", "key", "scope", "where", "order", "tenant", "group_by", "rows_grouped_by"
        )
        object.__setattr__(self, "label", self.label or self.name)
        object.__setattr__(self, "permission", self.permission or f"export:{self.name}")
        for name in ("order", "group_by", "rows_grouped_by"):
            object.__setattr__(self, name, _as_tuple(getattr(self, name)))

    @cached_property
    def key_parts(self) -> tuple[Expression, ...]:
        return _as_tuple(self.key) or tuple(self.group_by)

    @cached_property
    def catalogue(self) -> dict[str, Field]:
        """The fields by each key that can be granted, in the order of the file's columns."""
        return {key: field for field in self.fields for key in field.grantable}

    @cached_property
    def is_translated(self) -> bool:
        """Whether its files have a name or a header that is given by language."""
        labels = [self.label, *(label for one in self.fields for label in one.labels)]
        return any(isinstance(label, dict) for label in labels)

    def field_showing(self, value: Expression) -> Single | None:
        """Return the field that shows exactly this value. If several do, prefer a guarded one."""
        singles = [one for one in self.fields if isinstance(one, Single)]
        showing = [one for one in singles if is_same(one.value, value)]
        return max(showing, key=lambda one: one.guarded, default=None)

    def resolve(self, granted: Container[str], *, plain: bool = True) -> tuple[str, ...]:
        """Return one key for each granted field.

        With `plain`, a granted `.full` key takes the place of the masked key. Without `plain`, it
        counts as a grant of the masked key.
        """
        keys = []
        for one in self.fields:
            if plain and one.plain_key in granted:
                keys.append(one.plain_key)
            elif one.key in granted or one.plain_key in granted:
                keys.append(one.key)
        return tuple(keys)

    def serves_tenant(self, tenant: str | None) -> bool:
        """Whether an account of this tenant, or of none, may use the scene.

        Unless the scene is `SHARED`, both must have a tenant, or neither.
        """
        if self.tenant is SHARED:
            return True
        return (self.tenant is None) == (tenant is None)

    def without_paging(self, filters: Mapping[str, object]) -> dict[str, object]:
        """Return a request's filters without the paging keys.

        An object is flattened if the scene has dotted names for its members, such as
        `params.beginTime`.
        """
        flat: dict[str, object] = {}
        for name, value in filters.items():
            if isinstance(value, Mapping) and self._has_filters_under(name):
                for inner, member in value.items():
                    dotted = f"{name}.{inner}"
                    if dotted in filters:
                        raise filter_values.invalid(name, inner, Message("expected.given_once"))
                    flat[dotted] = member
            elif name in self.filters or name not in PAGING_KEYS:
                flat[name] = value
        return flat

    def _has_filters_under(self, name: str) -> bool:
        return any(known.startswith(f"{name}.") for known in self.filters)

    def read_filters(self, filters: Mapping[str, object]) -> dict[str, Any]:
        """Validate a request's filters, and return their values in the clean form."""
        clean = {}
        for name, value in self.without_paging(filters).items():
            declared = self.filters.get(name)
            if declared is None:
                known = ", ".join(self.filters) or "-"
                raise problems.UNKNOWN_FILTER(
                    scene=shown(self.name), filter=shown(name), known=known
                )
            if not declared.is_unset(value):
                clean[name] = declared.read(name, value)
        for name, declared in self.filters.items():
            if declared.required and name not in clean:
                raise problems.FILTER_REQUIRED(scene=shown(self.name), filter=shown(name))
        return clean

    def condition(self, name: str, value: Any, context: Context) -> Any:
        """Return the SQL of a filter, for a value in its clean form."""
        try:
            return self.filters[name].clause(value, context, self.source.dialect)
        except ValueRejectedError:
            raise filter_values.invalid(name, value, Message("expected.own_form")) from None

    @cached_property
    def sample_conditions(self) -> dict[str, Any]:
        """Each filter's SQL for a sample value, for the checks at start-up.

        A filter that rejects its sample is left out. It is checked when a request uses it.
        """
        conditions = {}
        for name, declared in self.filters.items():
            with suppress(ProblemError):
                conditions[name] = self.condition(name, declared.sample(), SAMPLE_CONTEXT)
        return conditions


def _as_tuple(expressions: Any) -> tuple[Expression, ...]:
    if isinstance(expressions, list | tuple):
        return tuple(expressions)
    return (expressions,)
