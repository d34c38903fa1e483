"""SQLAlchemy's tables for Django's models. No database is asked."""

from typing import Any

import sqlalchemy as sa
from django.core.exceptions import FieldDoesNotExist
from django.db import connections, models
from django.db.models.constants import LOOKUP_SEP
from sqlalchemy.dialects.postgresql import INTERVAL

from exportgate.errors import SetupError
from exportgate.scenes.sql import Expression


class JoinedTables:
    """A model's table, with an outer join for each foreign key that a path follows."""

    def __init__(self, model: type[models.Model], database: str) -> None:
        self._options = model._meta  # noqa: SLF001
        self._connection = connections[database]
        self._tables = {(): self._table_of(self._options, "t0")}
        self.rows: sa.FromClause = self._tables[()]

    def follow(self, path: str) -> tuple[Expression, list[Any]]:
        """Return the column behind a path such as `customer__name`, and the fields on the way."""
        options = self._options
        route: tuple[Any, ...] = ()
        fields: list[Any] = []
        for name in path.split(LOOKUP_SEP):
            if fields:
                if not fields[-1].is_relation:
                    raise SetupError(f"{path!r}: {fields[-1].name!r} is no foreign key.")
                route = self._join(route, fields[-1].path_infos)
                options = fields[-1].related_model._meta  # noqa: SLF001
            field = _field_of(options, name, path)
            # An inherited field lies in the table of a parent.
            owner = field.model._meta.concrete_model  # noqa: SLF001
            if owner is not options.concrete_model:
                route = self._join(route, options.get_path_to_parent(owner))
            fields.append(field)
        if not fields[-1].concrete:
            raise SetupError(f"{path!r} has no column. Name a field of it, as in '{path}__id'.")
        return self._tables[route].c[fields[-1].column], fields

    def _join(self, route: tuple[Any, ...], steps: list[Any]) -> tuple[Any, ...]:
        for step in steps:
            near = self._tables[route]
            route = (*route, step.join_field)
            if route not in self._tables:
                far = self._table_of(step.to_opts, f"t{len(self._tables)}")
                pairs = step.join_field.get_joining_fields()
                on = sa.and_(*(near.c[one.column] == far.c[other.column] for one, other in pairs))
                self._tables[route] = far
                self.rows = self.rows.outerjoin(far, on)
        return route

    def _table_of(self, options: Any, alias: str) -> Any:
        options = options.concrete_model._meta  # noqa: SLF001
        columns = {
            field.column: sa.Column(field.column, self._type_of(field))
            for field in options.local_concrete_fields
        }
        # A model may name a schema, as in '"sales"."order"'.
        *schema, name = options.db_table.strip('"').split('"."')
        table = sa.Table(name, sa.MetaData(), *columns.values(), schema=next(iter(schema), None))
        return table.alias(alias)

    def _type_of(self, field: Any) -> sa.types.TypeEngine[Any]:
        features = self._connection.features
        stored = stored_field(field)
        match stored:
            case models.BooleanField():
                return sa.Boolean()
            case models.IntegerField():
                return sa.BigInteger()
            case models.DecimalField():
                return sa.Numeric(stored.max_digits, stored.decimal_places)
            case models.FloatField():
                return sa.Double()
            case models.DateTimeField():
                return sa.DateTime(timezone=features.supports_timezones)
            case models.DateField():
                return sa.Date()
            case models.DurationField():
                return INTERVAL() if features.has_native_duration_field else sa.BigInteger()
            case models.UUIDField():
                return sa.Uuid(native_uuid=features.has_native_uuid_field)
            case models.BinaryField():
                return sa.LargeBinary()
            case models.CharField() | models.TextField() | models.FileField():
                return sa.Text()
        return sa.types.NullType()


def stored_field(field: Any) -> Any:
    """The field that says what a column holds: a foreign key's target, or a generated result."""
    while field.is_relation:
        field = field.target_field
    return field.output_field if field.generated else field


def _field_of(options: Any, name: str, path: str) -> Any:
    try:
        field = options.pk if name == "pk" else options.get_field(name)
    except FieldDoesNotExist:
        raise SetupError(
            f"{path!r}: {options.label} has no field {name!r}. "
            "Methods and annotations cannot be exported."
        ) from None
    if field.many_to_many or field.one_to_many:
        raise SetupError(f"{path!r}: {name!r} has many values for one row. Export its own model.")
    if field.is_relation and field.related_model is None:
        raise SetupError(f"{path!r}: {name!r} is a generic foreign key. Export its two fields.")
    if isinstance(field, models.CompositePrimaryKey):
        raise SetupError(f"{options.label} has a composite primary key, which cannot be exported.")
    return field
