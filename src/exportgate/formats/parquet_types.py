"""The type of each column of a Parquet file, and how its texts become values of that type."""

from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl

from exportgate.scenes.cells import Column, Kind
from exportgate.scenes.formatting import TIME_FORMAT

_DECIMAL_DIGITS = 38  # The most that common readers take.
_FLOAT_DIGITS = 17
_UNKNOWN_YEAR = "0000"  # As MySQL stores it.


def type_of(column: Column, zone: ZoneInfo) -> pl.DataType:
    if column.content == "integer":
        return pl.Int64()
    if column.content == "boolean":
        return pl.Boolean()
    match column.kind:
        case Kind.NUMBER:
            if column.places is None:
                return pl.Float64()
            return pl.Decimal(_DECIMAL_DIGITS, column.places)
        case Kind.DATE:
            return pl.Date()
        case Kind.TIME:
            return pl.Datetime("us", zone.key)
        case Kind.TEXT:
            return pl.String()


def name_of(type_: pl.DataType) -> str:
    """The type as SQL names it, for a message."""
    if isinstance(type_, pl.Decimal):
        return f"DECIMAL({type_.precision}, {type_.scale})"
    if isinstance(type_, pl.Datetime):
        return "TIMESTAMP"
    return {pl.Int64: "BIGINT", pl.Float64: "DOUBLE", pl.Date: "DATE"}[type(type_)]


def typed(texts: pl.Series, type_: pl.DataType) -> pl.Series:
    """Each value in that type, or null if the type cannot hold it exactly."""
    match type_:
        case pl.Boolean():
            return texts == "true"
        case pl.Float64():
            return _floats(texts)
        case pl.Date():
            return _dates(texts)
        case pl.Datetime():
            return _instants(texts).cast(type_)
        case _:
            return texts.cast(type_, strict=False)


def _dates(texts: pl.Series) -> pl.Series:
    text = pl.lit(texts)
    has_year = ~text.str.starts_with(_UNKNOWN_YEAR)
    day = text.str.to_date("%Y-%m-%d", strict=False)
    return pl.select(pl.when(has_year).then(day)).to_series()


def _instants(texts: pl.Series) -> pl.Series:
    """The texts are in UTC, where the years 1 to 9999 of another zone reach a day further."""
    text = pl.lit(texts)
    has_year = ~text.str.starts_with(_UNKNOWN_YEAR) | text.str.starts_with("0000-12-31")
    signed = text.str.replace("^10000-", "+10000-")  # Polars reads five digits only with a sign.
    instant = signed.str.to_datetime(
        TIME_FORMAT, time_unit="us", time_zone="UTC", strict=False, cache=False
    )
    return pl.select(pl.when(has_year).then(instant)).to_series()


def _floats(texts: pl.Series) -> pl.Series:
    floats = texts.cast(pl.Float64, strict=False)
    # Most numbers come back as the very same text. Python looks at the others.
    is_same = floats.cast(pl.String).str.strip_suffix(".0") == texts
    doubtful = texts.filter(~is_same).unique()
    rounded = [text for text in doubtful if not _fits_a_float(text)]
    if not rounded:
        return floats
    return floats.scatter(texts.is_in(rounded).arg_true(), None)


def _fits_a_float(text: str) -> bool:
    """Whether the text is a float, as databases write one: shortest, or with 17 digits."""
    exact = Decimal(text)
    nearest = float(text)
    if exact.is_nan() or exact in (Decimal(repr(nearest)), Decimal(f"{nearest:.17g}")):
        return True
    # Newer SQLite versions may be off by one in the 17th digit. A whole number must stay exact.
    last_digit = Decimal(1).scaleb(exact.adjusted() - _FLOAT_DIGITS + 1)
    is_short_enough = len(exact.as_tuple().digits) <= _FLOAT_DIGITS
    return is_short_enough and last_digit < 1 and abs(exact - Decimal(nearest)) <= last_digit
