"""MySQL's column types that need more than a cast to become text."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from exportgate.scenes.sql import Expression, as_stored, stored_type

_BYTES = (sa.BINARY, sa.VARBINARY, sa.LargeBinary, mysql.TINYBLOB, mysql.MEDIUMBLOB, mysql.LONGBLOB)
_SHAPES = (
    *("geometry", "point", "linestring", "polygon"),
    *("multipoint", "multilinestring", "multipolygon", "geometrycollection", "geomcollection"),
)


class Geometry(sa.types.NullType):
    """SQLAlchemy does not know these types, and would reflect them as no type at all."""


def reflect_geometry(engine: sa.Engine) -> None:
    dialect: Any = engine.dialect
    dialect.ischema_names = {**dialect.ischema_names, **dict.fromkeys(_SHAPES, Geometry)}


def is_geometry(expression: Expression) -> bool:
    """By its name, so that GeoAlchemy's type counts too."""
    return type(stored_type(expression)).__name__.lower() in _SHAPES


def is_bytes(expression: Expression) -> bool:
    return isinstance(stored_type(expression), _BYTES)


def is_float(expression: Expression) -> bool:
    """A 4-byte one."""
    type_ = stored_type(expression)
    return (
        isinstance(type_, sa.Float)
        and not isinstance(type_, sa.Double | sa.REAL)
        and not getattr(type_, "scale", 0)
    )


def can_hold(column: Expression, text: str) -> bool:
    """False if the column is known to have an older character set that lacks one of the text's characters."""
    from pymysql.charset import charset_by_name

    table_options = getattr(getattr(column, "table", None), "kwargs", {})
    name = getattr(stored_type(column), "charset", None) or table_options.get(
        "mysql_default charset"
    )
    if name in ("utf8", "utf8mb3"):
        return all(ord(character) <= 0xFFFF for character in text)
    charset = charset_by_name(name or "utf8mb4")
    with suppress(LookupError):  # Python has no codec for some.
        return (
            charset is None
            or text.encode(charset.encoding, "ignore").decode(charset.encoding) == text
        )
    return True


def as_number(expression: Expression) -> Expression:
    return as_stored(expression) + sa.literal_column("0")


def as_double(expression: Expression) -> Expression:
    return as_stored(expression) + sa.literal_column("0e0")


def float_as_text(expression: Expression) -> Expression:
    """With the fewest digits that give the same float back. The server shows six, and a float can need nine."""
    double = as_double(expression)
    magnitude = sa.func.floor(sa.func.log10(sa.func.abs(double)))
    texts = [sa.cast(expression, sa.Text)]
    for digits in (7, 8, 9):
        texts.append(
            sa.cast(sa.func.round(double, sa.literal_column(str(digits - 1)) - magnitude), sa.Text)
        )
    exact = [(sa.cast(text, sa.FLOAT) == expression, text) for text in texts]
    return sa.case(*exact, else_=sa.cast(double, sa.Text))
