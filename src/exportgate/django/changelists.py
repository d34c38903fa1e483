"""A changelist's rows, as the SQL that Django compiles for them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.admin.views.main import ALL_VAR, PAGE_VAR
from django.core.exceptions import EmptyResultSet, PermissionDenied, SuspiciousOperation
from django.db import connections
from django.db.models import F, ForeignKey, OneToOneRel, QuerySet, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest, QueryDict
from django.urls import get_script_prefix, resolve, reverse

from exportgate.django.accounts import user_with_id
from exportgate.django.mixin import ExportMixin, scene_name
from exportgate.django.ordering import key_order_of, order_of
from exportgate.django.visits import in_django, request_as
from exportgate.errors import SetupError, problems, shown
from exportgate.i18n import Message
from exportgate.scenes import filter_values
from exportgate.scenes.host_rows import KEY_COLUMN, PLACE_COLUMN, BoundValue, HostRows
from exportgate.scope import Viewer

QUERY_FILTER = "changelist"
"""The filter that holds the changelist's query string."""

_PLACEHOLDER = re.compile("(%[s%])")


@dataclass(frozen=True)
class ChangelistRows:
    """The `host_rows` of a scene. `database` is the alias of the one that the scene reads."""

    model_admin: ExportMixin
    database: str

    def __call__(self, viewer: Viewer, filters: Mapping[str, Any]) -> HostRows | None:
        def compiled(request: HttpRequest | None) -> HostRows | None:
            asking = request_as(user_with_id(viewer.id), request)
            if request and not self.model_admin.admin_site.has_permission(asking):
                raise problems.SCENE_FORBIDDEN(scene=shown(scene_name(self.model_admin)))
            return self._compile(self._queryset(asking, filters.get(QUERY_FILTER, "")))

        return in_django(compiled)

    def _queryset(self, request: HttpRequest, query_string: str) -> QuerySet[Any]:
        """Call the view itself, since a host may narrow the rows anywhere in it."""
        self._turn_into_page_request(request, query_string)
        try:
            response = self.model_admin.changelist_view(request)
        except PermissionDenied:
            raise problems.SCENE_FORBIDDEN(scene=shown(scene_name(self.model_admin))) from None
        except SuspiciousOperation:
            response = None
        # Django answers a filter that it cannot read with a redirect to the whole list.
        changelist = (getattr(response, "context_data", None) or {}).get("cl")
        if changelist is None:
            raise filter_values.invalid(QUERY_FILTER, query_string, Message("expected.changelist"))
        queryset: QuerySet[Any] = changelist.queryset
        return queryset

    def _turn_into_page_request(self, request: Any, query_string: str) -> None:
        options = self.model_admin.opts
        view_name = f"admin:{options.app_label}_{options.model_name}_changelist"
        request.path = reverse(view_name, current_app=self.model_admin.admin_site.name)
        request.path_info = "/" + request.path.removeprefix(get_script_prefix())
        request.resolver_match = resolve(request.path_info)
        request.method = "GET"
        request.POST = QueryDict()
        request.GET = QueryDict(query_string.removeprefix("?"), mutable=True)
        for paging in (PAGE_VAR, ALL_VAR):
            request.GET.pop(paging, None)
        request.META = request.META | {
            "REQUEST_METHOD": "GET",
            "QUERY_STRING": request.GET.urlencode(),
        }

    def _compile(self, queryset: QuerySet[Any]) -> HostRows | None:
        if queryset.db != self.database:
            raise SetupError(
                f"{type(self.model_admin).__name__} lists rows of the database {queryset.db!r}, "
                f"but the model's own is {self.database!r}. Let a database router choose it."
            )
        key_order = key_order_of(queryset)
        columns: dict[str, Any] = {KEY_COLUMN: F("pk")}
        if key_order is None:
            columns[PLACE_COLUMN] = Window(RowNumber(), order_by=order_of(queryset))
        keys = queryset.values(**columns)
        if not queryset.query.distinct_fields:  # DISTINCT ON picks its rows by the order.
            keys = keys.order_by()
        try:
            sql, values = _sql_of(keys)
        except EmptyResultSet:
            return None
        all_rows: QuerySet[Any] = QuerySet(queryset.model, using=queryset.db)
        all_keys = all_rows.values(**{KEY_COLUMN: F("pk")})
        parts = [""]
        for piece in _PLACEHOLDER.split(sql):
            if piece == "%s":
                parts.append("")
            else:
                parts[-1] += "%" if piece == "%%" else piece
        return HostRows(
            parts=tuple(parts),
            values=tuple(map(self._bound, values)),
            may_repeat_keys=_may_repeat_rows(keys),
            key_order=key_order,
            is_whole_table=(sql, values) == _sql_of(all_keys.order_by()),
        )

    def _bound(self, value: object) -> BoundValue:
        if BoundValue.can_hold(value):
            return BoundValue.of(value)
        if connections[self.database].vendor != "postgresql":
            raise SetupError(f"A changelist's filter has a value of type {type(value).__name__}.")
        # JSON, a range or an IP address. PostgreSQL reads each from text.
        from psycopg.adapt import PyFormat, Transformer

        text = Transformer().get_dumper(value, PyFormat.TEXT).dump(value)
        return BoundValue.of(bytes(text or b"").decode())


def _sql_of(queryset: QuerySet[Any]) -> tuple[str, Sequence[object]]:
    sql, values = queryset.query.get_compiler(queryset.db).as_sql(with_col_aliases=True)
    return sql, values


def _may_repeat_rows(queryset: QuerySet[Any]) -> bool:
    """False if every join leads to at most one row. Removing repeats would then only cost time."""
    query = queryset.query
    if query.extra_tables or query.combinator or query.group_by or query.distinct_fields:
        return True
    joins = [table for table in query.alias_map.values() if hasattr(table, "join_field")]
    return not all(isinstance(join.join_field, ForeignKey | OneToOneRel) for join in joins)
