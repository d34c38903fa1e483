"""MySQL's column types that need special handling to be shown, compared or sorted."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from exportgate.scenes.sql import Expression, as_stored, stored_type

_BYTES = (sa.BINARY, sa.VARBINARY, sa.LargeBinary, mysql.TINYBLOB, mysql.MEDIUMBLOB, mysql.LONGBLOB)
_SHAPES = (
    "geometry",
    "point",
    "linestring",
    "polygon",
    "multipoint",
    "multilinestring",
    "multipolygon",
    "geometrycollection",
    "geomcollection",
)
_SORTED_CHARACTERS = 255


class Geometry(sa.types.NullType):
    """SQLAlchemy does not know these types, and would reflect them as no type at all."""


def reflect_geometry(engine: sa.Engine) -> None:
    dialect: Any = engine.dialect
    dialect.ischema_names = {**dialect.ischema_names, **dict.fromkeys(_SHAPES, Geometry)}


def is_geometry(expression: Expression) -> bool:
    """It goes by the type's name, so that GeoAlchemy's type counts too."""
    return type(stored_type(expression)).__name__.lower() in _SHAPES


def is_bytes(expression: Expression) -> bool:
    return isinstance(stored_type(expression), _BYTES)


def is_float(expression: Expression) -> bool:
    """Whether it is a 4-byte float without a fixed scale."""
    type_ = stored_type(expression)
    if not isinstance(type_, sa.Float) or isinstance(type_, sa.Double | sa.REAL):
        return False
    return not getattr(type_, "scale", 0)


def is_long_text(value: Expression) -> bool:
    """Whether it can be longer than the prefix that we sort by."""
    type_ = stored_type(value)
    if not isinstance(type_, sa.String) or isinstance(type_, sa.Enum | mysql.SET):
        return False
    return type_.length is None or type_.length > _SORTED_CHARACTERS


def sorted_prefix(value: Expression) -> Expression:
    """The start of a long text, or any other value as it is.

    The server sorts by only the start of a text, but compares all of it. Paging needs the sort and
    the comparison to agree.
    """
    if not is_long_text(value):
        return value
    return sa.func.left(value, sa.literal_column(str(_SORTED_CHARACTERS)))


def can_hold(column: Expression, text: str) -> bool:
    """False if we know that the column's character set lacks one of the text's characters."""
    from pymysql.charset import charset_by_name

    name = _charset_name(column)
    if name in ("utf8", "utf8mb3"):
        return all(ord(character) <= 0xFFFF for character in text)
    charset = charset_by_name(name)
    if charset is None:
        return True
    try:
        return text.encode(charset.encoding, "ignore").decode(charset.encoding) == text
    except LookupError:  # Python has no codec for some character sets.
        return True


def _charset_name(column: Expression) -> str:
    of_column = getattr(stored_type(column), "charset", None)
    table = getattr(column, "table", None)
    of_table = getattr(table, "kwargs", {}).get("mysql_default charset")
    return of_column or of_table or "utf8mb4"


def as_number(expression: Expression) -> Expression:
    return as_stored(expression) + sa.literal_column("0")


def as_double(expression: Expression) -> Expression:
    return as_stored(expression) + sa.literal_column("0e0")


def float_as_text(expression: Expression) -> Expression:
    """The text with the fewest digits that gives the same float back.

    The server shows six digits, and a float can need nine.
    """
    double = as_double(expression)
    magnitude = sa.func.floor(sa.func.log10(sa.func.abs(double)))
    texts = [sa.cast(expression, sa.Text)]
    for digits in (7, 8, 9):
        places: Expression = sa.literal_column(str(digits - 1)) - magnitude
        texts.append(sa.cast(sa.func.round(double, places), sa.Text))
    exact = [(sa.cast(text, sa.FLOAT) == expression, text) for text in texts]
    return sa.case(*exact, else_=sa.cast(double, sa.Text))
