"""From a column of the database's text to the text that both file formats show.

Each function gives null for a value that it cannot read; the caller fails the task on that.
"""

import calendar
import decimal
from datetime import date
from zoneinfo import ZoneInfo

import polars as pl

ENDLESS = ["infinity", "-infinity"]
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"

NUMBER = r"^-?[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?$"

_WITH_EXPONENT = r"^-?[0-9]+(\.[0-9]*)?[eE][+-]?[0-9]{1,3}$"
# A large whole float in its short form, such as 1.5e+15.
_WHOLE_WITH_EXPONENT = r"^-?[0-9](\.[0-9]{1,15})?e\+?(1[5-9]|2[0-9])$"
_NEEDLESS_ZEROS = r"^(-?[0-9]+)\.0*$|^(-?[0-9]+\.[0-9]*[1-9])0+$"
_MAX_ZEROS = 20
# MySQL can store a date without its year, month or day.
_INCOMPLETE = r"^(0000-[01]\d-[0-3]\d|\d{4}-00-[0-3]\d|\d{4}-[01]\d-00)"
# Polars knows no daylight saving time from this year on.
_END_OF_ZONE_TABLES = 2100
_MAX_DIGITS = 38  # Of a decimal in Polars.
# Digits past these are float noise: 1.00499999999999989 was typed as 1.005 and must round like it.
_GUARD_DIGITS = 10
_TIME = (
    r"^(?<day>\d{4}-\d\d-\d\d)(?:[ T](?<minute>\d\d:\d\d)(?<second>:\d\d)?(?:\.\d+)?"
    r" ?(?<zone>Z|(?<sign>[+-])(?<hours>0\d|1[0-4]):?(?<minutes>[0-5]\d)?)?)?$"
)


def integers(raw: pl.Series) -> pl.Series:
    whole = raw.cast(pl.Int64, strict=False)
    if whole.null_count() > raw.null_count():
        # Some value is past 64 bits, is written like a float, or is no integer.
        has_exponent = raw.str.contains(_WHOLE_WITH_EXPONENT)
        expanded = raw.cast(pl.Decimal(_MAX_DIGITS, 0), strict=False).cast(pl.String)
        spelled_out = expanded.zip_with(has_exponent, raw)
        whole = spelled_out.str.replace(r"\.0*$", "").cast(pl.Int128, strict=False)
    return whole.cast(pl.String)


def decimals(raw: pl.Series, places: int, shift: int = 0, *, from_float: bool) -> pl.Series:
    """Divide by ten to the power of `shift`, and round half away from zero.

    It uses decimal arithmetic, which has no negative zero.
    """
    # Fast path: whole numbers, such as cents, that need no rounding.
    if shift == places:
        whole = raw.cast(pl.Int64, strict=False)
        if whole.null_count() == raw.null_count():
            shifted = pl.lit(whole).cast(pl.Decimal(_MAX_DIGITS, 0)) * _shift_factor(shift)
            return pl.select(shifted).to_series().cast(pl.String)
    # Fast path: the text is already as it is shown.
    if places and not shift:
        final_form = rf"^(-?[1-9][0-9]{{0,15}}|0)\.[0-9]{{{places}}}$"
        if raw.str.contains(final_form).all():
            return raw
    return _rounded(raw, places, shift, from_float=from_float)


def _rounded(raw: pl.Series, places: int, shift: int, *, from_float: bool) -> pl.Series:
    kept_places = places + _GUARD_DIGITS
    if not from_float:  # Cut, not rounded, or 0.49999999999 would become a half and then 1.
        raw = raw.str.replace(rf"^(-?[0-9]*\.[0-9]{{{kept_places}}})[0-9]+$", "$1")
    exact = raw.cast(pl.Decimal(_MAX_DIGITS, kept_places), strict=False)
    if shift:
        exact = pl.select(pl.lit(exact) * _shift_factor(shift)).to_series()
    rounded = exact.round(places, mode="half_away_from_zero")
    shown = rounded.cast(pl.Decimal(_MAX_DIGITS, places)).cast(pl.String)

    is_number = raw.str.contains(r"^-?[0-9]{1,100}(\.[0-9]*)?$")
    too_wide = (shown.is_null() & is_number).arg_true()
    if len(too_wide):
        texts = [_wide_decimal(text, places, shift) for text in raw.gather(too_wide)]
        shown = shown.scatter(too_wide, texts)
    return shown


def _wide_decimal(text: str, places: int, shift: int) -> str:
    """Shift and round a number that has more digits than Polars can hold."""
    with decimal.localcontext(prec=200, rounding=decimal.ROUND_HALF_UP):
        return format(decimal.Decimal(text).scaleb(-shift), f".{places}f")


def numbers(raw: pl.Series) -> pl.Series:
    """Show each number with the digits that it has. A float's NaN or infinity stays as it is."""
    text = raw.str.strip_chars()
    with_exponent = text.filter(text.str.contains(_WITH_EXPONENT)).unique().to_list()
    text = text.replace({one: _without_exponent(one) for one in with_exponent})
    text = text.str.replace(_NEEDLESS_ZEROS, "${1}${2}")
    text = text.replace("-0", "0")
    is_valid = text.str.contains(f"{NUMBER}|^(NaN|-?Inf(inity)?)$")
    return pl.select(pl.when(is_valid).then(text)).to_series()


def _without_exponent(text: str) -> str:
    """Write the number out in full, unless it is very large or very small."""
    shortest = decimal.Decimal(repr(float(text)))
    if abs(shortest.adjusted()) <= _MAX_ZEROS:
        return format(shortest, "f")
    return format(shortest, "e")


def _shift_factor(shift: int) -> pl.Expr:
    return pl.lit(decimal.Decimal(10) ** -shift)


def booleans(raw: pl.Series, yes: str, no: str) -> pl.Series:
    word = pl.lit(raw).str.strip_chars().str.to_lowercase()
    number = word.cast(pl.Int64, strict=False)
    is_true = word.is_in(["true", "t"]) | (number != 0)
    is_false = word.is_in(["false", "f"]) | (number == 0)
    shown = pl.when(is_true).then(pl.lit(yes)).when(is_false).then(pl.lit(no))
    return pl.select(shown).to_series()


def dates(raw: pl.Series) -> pl.Series:
    day_texts = raw.str.extract(r"^(\d{4}-\d\d-\d\d)(?:[ T][\d:.]+)?$")
    days = day_texts.str.to_date("%Y-%m-%d", strict=False)
    return _with_odd_values(raw, days.cast(pl.String), len("0000-00-00"))


def times(raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
    """Show times to the second, in `zone`.

    A time with an offset is an instant. One without is in `naive_zone`.
    """
    wall, offset = _parse_times(raw)
    shift = _shift_into_zone_tables(wall)
    shifted = pl.lit(wall)
    if shift is not None:
        shifted -= shift
    utc = shifted - pl.duration(minutes=pl.lit(offset))
    local = _convert_zone(utc, ZoneInfo("UTC"), zone)
    if naive_zone is not None and offset.null_count() > raw.null_count():
        from_naive = _convert_zone(shifted, naive_zone, zone)
        local = pl.when(offset.is_null()).then(from_naive).otherwise(local)
    if shift is not None:
        local += shift
    shown = pl.select(local.dt.strftime(TIME_FORMAT).str.strip_prefix("+")).to_series()
    return _with_odd_values(raw, shown, len("0000-00-00 00:00:00"))


def _shift_into_zone_tables(wall: pl.Series) -> pl.Expr | None:
    """For each time in a far year, return the distance to an earlier year with the same calendar.

    That year has the same daylight saving time, and Polars knows it. None if no year is far.
    """
    years = wall.dt.year()
    far_years = years.filter(years >= _END_OF_ZONE_TABLES).unique().to_list()
    if not far_years:
        return None

    def calendar_of(year: int) -> tuple[bool, int]:
        return calendar.isleap(year), calendar.weekday(year, 1, 1)

    known_years = range(_END_OF_ZONE_TABLES - 30, _END_OF_ZONE_TABLES - 1)
    year_by_calendar = {calendar_of(year): year for year in known_years}
    days = {}
    for year in far_years:
        known_year = year_by_calendar[calendar_of(year)]
        days[year] = (date(year, 1, 1) - date(known_year, 1, 1)).days
    return pl.duration(days=pl.lit(years.replace_strict(days, default=0)), time_unit="ms")


def _parse_times(raw: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return each time's wall clock, and its offset from UTC in minutes if it has one."""
    wall = raw.str.head(19).str.to_datetime(TIME_FORMAT, time_unit="ms", strict=False, cache=False)
    all_parsed = wall.null_count() == raw.null_count()
    if all_parsed and raw.str.contains(r"^[0-9]{4}.{15}(\.[0-9]+)?(\+00)?$").all():
        is_utc = pl.lit(raw).str.ends_with("+00")
        return wall, pl.select(pl.when(is_utc).then(0)).to_series()
    return _parse_irregular_times(raw)


def _parse_irregular_times(raw: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The slow path, for loaded values and for SQLite, where a time is any text a program wrote."""
    parts = raw.str.extract_groups(_TIME).struct.unnest()

    minute = pl.col("minute").fill_null("00:00")
    second = pl.col("second").fill_null(":00")
    text = pl.concat_str("day", pl.lit(" "), minute, second)
    wall = text.str.to_datetime(TIME_FORMAT, time_unit="ms", strict=False)

    offset_hours = pl.col("hours").cast(pl.Int32).fill_null(0)
    offset_minutes = pl.col("minutes").cast(pl.Int32).fill_null(0)
    minutes = offset_hours * 60 + offset_minutes
    is_negative = pl.col("sign") == "-"
    has_zone = pl.col("zone").is_not_null()
    offset = pl.when(is_negative).then(-minutes).when(has_zone).then(minutes)

    parsed = parts.select(wall=wall, offset=offset)
    return parsed["wall"], parsed["offset"]


def _convert_zone(time: pl.Expr, source: ZoneInfo, target: ZoneInfo) -> pl.Expr:
    if source.key == target.key:
        return time

    def in_source_zone(moment: pl.Expr) -> pl.Expr:
        return moment.dt.replace_time_zone(source.key, ambiguous="earliest", non_existent="null")

    instant = in_source_zone(time)
    if source.key != "UTC":
        # A time that the clocks skipped keeps the offset from before the change.
        day_before = in_source_zone(time - pl.duration(days=1))
        instant = instant.fill_null(day_before + pl.duration(hours=24))
    return instant.dt.convert_time_zone(target.key).dt.replace_time_zone(None)


def _with_odd_values(raw: pl.Series, shown: pl.Series, length: int) -> pl.Series:
    """Show PostgreSQL's `infinity` and MySQL's incomplete dates as stored. They are valid."""
    if shown.null_count() == raw.null_count() and not raw.str.starts_with("0000").any():
        return shown
    is_odd = raw.is_in(ENDLESS) | raw.str.contains(_INCOMPLETE)
    return raw.str.head(length).zip_with(is_odd, shown)
