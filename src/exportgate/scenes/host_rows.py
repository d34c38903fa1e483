"""Rows that the host picks and sorts with SQL of its own, such as a Django changelist's.

The host's code gives that SQL on the server, at the request. It is sealed with the plan.
"""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Literal
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, TypeAdapter

from exportgate.scenes.sql import untyped

KEY_COLUMN = "exportgate_key"
PLACE_COLUMN = "exportgate_place"

# A subclass comes before its base.
_TYPES = (type(None), bool, int, float, str, bytes, Decimal, datetime, date, time, timedelta, UUID)
_AS_JSON = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex", ser_json_inf_nan="strings")
_ADAPTERS: dict[str, TypeAdapter[Any]] = {
    one.__name__: TypeAdapter(one, config=_AS_JSON) for one in _TYPES
}
_LOOKS_LIKE_PARAMETER = re.compile(r"(?<![:\w]):(?=\w)")


class BoundValue(BaseModel):
    """A parameter's value, in a form that comes back from JSON with its type."""

    model_config = ConfigDict(frozen=True)

    type: str
    text: str = ""
    items: tuple["BoundValue", ...] = ()

    @classmethod
    def can_hold(cls, value: object) -> bool:
        if isinstance(value, list):
            return all(map(cls.can_hold, value))
        return isinstance(value, _TYPES)

    @classmethod
    def of(cls, value: object) -> "BoundValue":
        if isinstance(value, list):
            return cls(type="list", items=tuple(map(cls.of, value)))
        name = next(one.__name__ for one in _TYPES if isinstance(value, one))
        return cls(type=name, text=_ADAPTERS[name].dump_json(value).decode())

    @property
    def value(self) -> object:
        if self.type == "list":
            return [item.value for item in self.items]
        return _ADAPTERS[self.type].validate_json(self.text)


class HostRows(BaseModel):
    """A SELECT of the scene's key as `KEY_COLUMN`, and a number to sort by as `PLACE_COLUMN`."""

    model_config = ConfigDict(frozen=True)

    parts: tuple[str, ...]
    """The SQL before, between and after the values."""
    values: tuple[BoundValue, ...]
    may_repeat_keys: bool = True
    key_order: Literal["ascending", "descending"] | None = None
    """Set if the rows are sorted by their key alone. The SELECT then has no `PLACE_COLUMN`."""
    is_whole_table: bool = False
    """Whether the SELECT gives every key and no `PLACE_COLUMN`. Then it need not be run."""

    def places(self) -> sa.Subquery:
        """Each `key` once. Unless there is a `key_order`, with the `place` where it first comes."""
        columns: list[sa.ColumnClause[Any]] = [sa.column(KEY_COLUMN)]
        if self.key_order is None:
            columns.append(sa.column(PLACE_COLUMN))
        key, *place = self._text().columns(*columns).subquery("host_rows").c
        rows = sa.select(key.label("key"))
        if self.may_repeat_keys:
            rows = rows.group_by(key)
        if place:
            first_place = sa.func.min(place[0]) if self.may_repeat_keys else place[0]
            rows = rows.add_columns(first_place.label("place"))
        return rows.subquery("host")

    def _text(self) -> sa.TextClause:
        parts = [_LOOKS_LIKE_PARAMETER.sub(r"\\:", part) for part in self.parts]
        sql = parts[0]
        parameters = []
        for number, (bound, part) in enumerate(zip(self.values, parts[1:], strict=True)):
            name = f"host_{number}"
            sql += f" :{name} {part}"
            parameters.append(sa.bindparam(name, bound.value, type_=untyped("").type))
        return sa.text(sql).bindparams(*parameters)
