"""The scene of a `ModelAdmin`. Labels, choices and types come from its model."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from django.contrib.auth.base_user import AbstractBaseUser
from django.db import models
from django.utils.text import capfirst
from django.utils.translation import gettext
from sqlalchemy.dialects.postgresql import INTERVAL

from exportgate.django.changelists import QUERY_FILTER, ChangelistRows
from exportgate.django.mixin import ExportMixin, scene_name
from exportgate.django.tables import JoinedTables, stored_field
from exportgate.errors import SetupError
from exportgate.scenes import fields
from exportgate.scenes.filters import Ids, Where
from exportgate.scenes.scene import UNSCOPED, Scene
from exportgate.scenes.sources import Source
from exportgate.scenes.sql import Expression

_OPTIONS = ("label", "mask", "identifying", "sensitive")
_QUERY_LABEL = {"en": "The admin list's query", "zh": "后台列表的查询参数"}
_IDS_LABEL = {"en": "Selected rows", "zh": "选中的行"}


def scene_of(model_admin: ExportMixin, database: str, source: Source) -> Scene:
    try:
        _check_options(model_admin)
        tables = JoinedTables(model_admin.model, database)
        key, _ = tables.follow("pk")
        declared = [_field(model_admin, tables, path) for path in model_admin.export_fields]
    except SetupError as error:
        raise SetupError(f"{type(model_admin).__name__}: {error}") from None
    return Scene(
        scene_name(model_admin),
        label=str(capfirst(model_admin.opts.verbose_name_plural)),
        source=source,
        rows=tables.rows,
        key=key,
        fields=declared,
        host_rows=ChangelistRows(model_admin, database),
        scope=UNSCOPED,
        # The changelist itself answers the same filters, so an export's count reveals no more.
        list_shows_all_fields=True,
        filters={
            QUERY_FILTER: Where(
                str, lambda value, context: sa.true(), reveals=[], label=_QUERY_LABEL
            ),
            "ids": Ids(key, label=_IDS_LABEL),
        },
    )


def _check_options(model_admin: ExportMixin) -> None:
    """A misspelt name would leave a field without its mask."""
    if isinstance(model_admin.export_fields, str):
        raise SetupError("`export_fields` is a list of names, not a string.")
    for path, options in model_admin.export_options.items():
        if not isinstance(options, Mapping):
            raise SetupError(f"The options of {path!r} are a dictionary, as in {{'mask': …}}.")
        if path not in model_admin.export_fields:
            raise SetupError(f"`export_options` names {path!r}, which is not in `export_fields`.")
        for name in set(options) - set(_OPTIONS):
            raise SetupError(f"{path!r} has the option {name!r}. Use {', '.join(_OPTIONS)}.")


def _field(model_admin: ExportMixin, tables: JoinedTables, path: str) -> fields.Field:
    column, on_the_way = tables.follow(path)
    options: dict[str, Any] = {"identifying": on_the_way == [model_admin.opts.pk]}
    options |= model_admin.export_options.get(path, {})
    label = str(options.pop("label", None) or _label(on_the_way))
    field = on_the_way[-1]
    if field.name == "password" and issubclass(field.model, AbstractBaseUser):
        raise SetupError(f"{path!r} is a password's hash, which is never exported.")
    stored = stored_field(field)
    parts = (path, label, column)
    is_id = field.is_relation or field.primary_key or options["identifying"]
    if "mask" in options or (is_id and not isinstance(stored, models.DateField)):
        return fields.Text(*parts, **options)
    if field.choices:
        names = {code: str(name) for code, name in field.flatchoices if code is not None}
        return fields.Choice(*parts, names, **options)
    match stored:
        case models.BooleanField():
            return fields.Boolean(*parts, yes=gettext("Yes"), no=gettext("No"), **options)
        case models.IntegerField():
            return fields.Integer(*parts, **options)
        case models.DecimalField():
            return fields.Decimal(*parts, places=stored.decimal_places, **options)
        case models.FloatField():
            return fields.Number(*parts, **options)
        case models.DurationField():
            return fields.Number(path, f"{label} (s)", _seconds_of(column), **options)
        case models.DateTimeField():
            return fields.DateTime(*parts, **options)
        case models.DateField():
            return fields.Date(*parts, **options)
    return fields.Text(*parts, **options)


def _seconds_of(duration: Expression) -> Expression:
    """Where a database has no type for durations, Django stores microseconds."""
    if isinstance(duration.type, INTERVAL):
        return sa.cast(sa.extract("epoch", duration), sa.Double)
    return sa.type_coerce(duration.op("/")(sa.literal_column("1e6")), sa.Double)


def _label(on_the_way: list[Any]) -> str:
    """The far side of a one-to-one field has no name of its own, so it takes its model's."""
    names = []
    for field in on_the_way:
        named = field if field.concrete else field.related_model._meta  # noqa: SLF001
        names.append(str(named.verbose_name))
    return str(capfirst(" ".join(names)))
