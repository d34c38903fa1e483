"""Rows from hand-written SQL, and the filters that fill its named parameters."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from datetime import date
from enum import Enum
from typing import Any

import sqlalchemy as sa

from exportgate.errors import SetupError
from exportgate.scenes.context import Context, parameter_values
from exportgate.scenes.filters import PYTHON_TYPES, Filter
from exportgate.scenes.sources import Dialect
from exportgate.scenes.sql import Holds

_SQL_TYPES: dict[type, Any] = {int: sa.BigInteger, str: sa.String, bool: sa.Boolean, date: sa.Date}


class _Default(Enum):
    REQUIRED = "A request must give a value."


@dataclass(frozen=True, eq=False)
class Parameter(Filter):
    """A filter whose value goes into `sql_rows`.

    A request must give it unless it has a `default`, which may be None.
    """

    type: type[int | str | bool | date]
    _: KW_ONLY
    default: Any = _Default.REQUIRED

    @property
    def takes(self) -> Holds:
        return PYTHON_TYPES[self.type]

    @property
    def required(self) -> bool:
        return self.default is _Default.REQUIRED

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Any:
        return sa.true()  # The value is bound inside the scene's `rows`.

    def bound(self, value: Any) -> Any:
        """Return what the database gets for a value that `read` gave, or for None."""
        if value is None:
            return self.default
        return date.fromisoformat(value) if self.type is date else value

    def current_value(self) -> Any:
        values = parameter_values()
        if self not in values:
            raise SetupError(
                "A Parameter of sql_rows is not among the scene's filters. Add it to `filters`."
            )
        return values[self]

    def is_used_in(self, rows: sa.FromClause) -> bool:
        return any(
            isinstance(part, sa.BindParameter) and part.callable == self.current_value
            for part in sa.sql.visitors.iterate(rows)
        )


def sql_rows(
    sql: str, *, columns: Mapping[str, Any], parameters: Mapping[str, Any] | None = None
) -> sa.Subquery:
    """Turn a SELECT into a scene's `rows`.

    `columns` gives the SQLAlchemy type of each column that the scene uses. Each `:name` in the text
    takes its value from `parameters`: a `Parameter`, a `given` value or a constant.
    """
    # The line break ends a comment on the last line, which would hide the closing bracket.
    text = sa.text(sql.strip().removesuffix(";") + "\n")
    parameters = parameters or {}
    named = set(text.compile().params)
    if named != set(parameters):
        in_text = ", ".join(sorted(named)) or "none"
        raise SetupError(
            "`parameters` of sql_rows must have exactly the names in its SQL, "
            f"which are: {in_text}. Write CAST(:name AS type), not :name::type."
        )
    binds = [_bind(name, value) for name, value in parameters.items()]
    return text.bindparams(*binds).columns(**columns).subquery()


def _bind(name: str, value: Any) -> sa.BindParameter[Any]:
    if isinstance(value, Parameter):
        return sa.bindparam(
            name, type_=_SQL_TYPES[value.type], callable_=value.current_value, unique=True
        )
    if isinstance(value, sa.BindParameter):
        return sa.bindparam(
            name, value.value, type_=value.type, callable_=value.callable, unique=True
        )
    return sa.bindparam(name, value, unique=True)
