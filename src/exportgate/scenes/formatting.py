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
_MOST_ZEROS = 20
# MySQL can store a date without its year, month or day.
_INCOMPLETE = r"^(0000-[01]\d-[0-3]\d|\d{4}-00-[0-3]\d|\d{4}-[01]\d-00)"
# Polars knows no change of the clocks from this year on.
_END_OF_ZONE_TABLES = 2100
_WIDEST = 38
# Digits past these are float noise: 1.00499999999999989 was typed as 1.005 and must round like it.
_GUARD_DIGITS = 10
_TIME = (
    r"^(?<day>\d{4}-\d\d-\d\d)(?:[ T](?<minute>\d\d:\d\d)(?<second>:\d\d)?(?:\.\d+)?"
    r" ?(?<zone>Z|(?<sign>[+-])(?<hours>0\d|1[0-4]):?(?<minutes>[0-5]\d)?)?)?$"
)


def integers(raw: pl.Series) -> pl.Series:
    whole = raw.cast(pl.Int64, strict=False)
    if whole.null_count() > raw.null_count():
        exponent = raw.str.contains(
            r"^-?[0-9](\.[0-9]{1,15})?e\+?(1[5-9]|2[0-9])$"
        )  # A whole float, in short.
        spelled_out = (
            raw.cast(pl.Decimal(_WIDEST, 0), strict=False).cast(pl.String).zip_with(exponent, raw)
        )
        whole = spelled_out.str.replace(r"\.0*$", "").cast(pl.Int128, strict=False)
    return whole.cast(pl.String)


def decimals(raw: pl.Series, places: int, shift: int = 0, *, from_float: bool) -> pl.Series:
    """Divide by ten to the `shift` and round half away from zero. Decimal arithmetic has no negative zero."""
    if (
        shift == places
        and (whole := raw.cast(pl.Int64, strict=False)).null_count() == raw.null_count()
    ):
        return (
            pl.select(pl.lit(whole).cast(pl.Decimal(_WIDEST, 0)) * _tenth(shift))
            .to_series()
            .cast(pl.String)
        )
    if (
        not shift
        and places
        and raw.str.contains(rf"^(-?[1-9][0-9]{{0,15}}|0)\.[0-9]{{{places}}}$").all()
    ):
        return raw
    if not from_float:  # Cut, not rounded, or 0.49999999999 would become a half and then 1.
        raw = raw.str.replace(rf"^(-?[0-9]*\.[0-9]{{{places + _GUARD_DIGITS}}})[0-9]+$", "$1")
    exact = raw.cast(pl.Decimal(_WIDEST, places + _GUARD_DIGITS), strict=False)
    if shift:
        exact = pl.select(pl.lit(exact) * _tenth(shift)).to_series()
    shown = (
        exact.round(places, mode="half_away_from_zero")
        .cast(pl.Decimal(_WIDEST, places))
        .cast(pl.String)
    )
    too_wide = (shown.is_null() & raw.str.contains(r"^-?[0-9]{1,100}(\.[0-9]*)?$")).arg_true()
    if len(too_wide):
        shown = shown.scatter(
            too_wide, [_wide_decimal(text, places, shift) for text in raw.gather(too_wide)]
        )
    return shown


def _wide_decimal(text: str, places: int, shift: int) -> str:
    """One with more digits than Polars holds."""
    with decimal.localcontext(prec=200, rounding=decimal.ROUND_HALF_UP):
        return format(decimal.Decimal(text).scaleb(-shift), f".{places}f")


def numbers(raw: pl.Series) -> pl.Series:
    """With the digits that each has. NaN and the infinities, which a float may be, stay as they are."""
    text = raw.str.strip_chars()
    with_exponent = text.filter(text.str.contains(_WITH_EXPONENT)).unique().to_list()
    text = text.replace({one: _without_exponent(one) for one in with_exponent})
    text = text.str.replace(r"^(-?[0-9]+)\.0*$|^(-?[0-9]+\.[0-9]*[1-9])0+$", "${1}${2}").replace(
        "-0", "0"
    )
    return pl.select(
        pl.when(text.str.contains(f"{NUMBER}|^(NaN|-?Inf(inity)?)$")).then(text)
    ).to_series()


def _without_exponent(text: str) -> str:
    """A very large or very small number keeps it."""
    shortest = decimal.Decimal(repr(float(text)))
    return (
        format(shortest, "f") if abs(shortest.adjusted()) <= _MOST_ZEROS else format(shortest, "e")
    )


def _tenth(times: int) -> pl.Expr:
    return pl.lit(decimal.Decimal(10) ** -times)


def truths(raw: pl.Series, yes: str, no: str) -> pl.Series:
    word = pl.lit(raw).str.strip_chars().str.to_lowercase()
    number = word.cast(pl.Int64, strict=False)
    true, false = (
        word.is_in(["true", "t"]) | (number != 0),
        word.is_in(["false", "f"]) | (number == 0),
    )
    return pl.select(pl.when(true).then(pl.lit(yes)).when(false).then(pl.lit(no))).to_series()


def dates(raw: pl.Series) -> pl.Series:
    days = raw.str.extract(r"^(\d{4}-\d\d-\d\d)(?:[ T][\d:.]+)?$").str.to_date(
        "%Y-%m-%d", strict=False
    )
    return _with_odd_values(raw, days.cast(pl.String), len("0000-00-00"))


def times(raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
    """Times to the second in `zone`. One that has an offset is an instant; one without is in `naive_zone`."""
    wall, offset = _parse_times(raw)
    shift = _shift_into_zone_tables(wall)
    moved = pl.lit(wall) if shift is None else pl.lit(wall) - shift
    local = _moved(moved - pl.duration(minutes=pl.lit(offset)), ZoneInfo("UTC"), zone)
    if naive_zone is not None and offset.null_count() > raw.null_count():
        local = pl.when(offset.is_null()).then(_moved(moved, naive_zone, zone)).otherwise(local)
    if shift is not None:
        local += shift
    shown = pl.select(local.dt.strftime(TIME_FORMAT).str.strip_prefix("+")).to_series()
    return _with_odd_values(raw, shown, len("0000-00-00 00:00:00"))


def _shift_into_zone_tables(wall: pl.Series) -> pl.Expr | None:
    """For far years, the distance to an earlier year with the same calendar, and so with the same summer time."""
    years = wall.dt.year()
    far_years = years.filter(years >= _END_OF_ZONE_TABLES).unique().to_list()
    if not far_years:
        return None

    def calendar_of(year: int) -> tuple[bool, int]:
        return calendar.isleap(year), calendar.weekday(year, 1, 1)

    alike = {
        calendar_of(year): year for year in range(_END_OF_ZONE_TABLES - 30, _END_OF_ZONE_TABLES - 1)
    }
    days = {
        year: (date(year, 1, 1) - date(alike[calendar_of(year)], 1, 1)).days for year in far_years
    }
    return pl.duration(days=pl.lit(years.replace_strict(days, default=0)), time_unit="ms")


def _parse_times(raw: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each time's wall clock, and its offset from UTC in minutes if it has one."""
    wall = raw.str.head(19).str.to_datetime(TIME_FORMAT, time_unit="ms", strict=False, cache=False)
    if (
        wall.null_count() == raw.null_count()
        and raw.str.contains(r"^[0-9]{4}.{15}(\.[0-9]+)?(\+00)?$").all()
    ):
        return wall, pl.select(pl.when(pl.lit(raw).str.ends_with("+00")).then(0)).to_series()
    # Only SQLite, where a time is whatever text a program wrote, and loaded values come this way.
    text = pl.concat_str(
        "day", pl.lit(" "), pl.col("minute").fill_null("00:00"), pl.col("second").fill_null(":00")
    )
    minutes = pl.col("hours").cast(pl.Int32).fill_null(0) * 60 + pl.col("minutes").cast(
        pl.Int32
    ).fill_null(0)
    parsed = (
        raw.str.extract_groups(_TIME)
        .struct.unnest()
        .select(
            wall=text.str.to_datetime(TIME_FORMAT, time_unit="ms", strict=False),
            offset=pl.when(pl.col("sign") == "-")
            .then(-minutes)
            .when(pl.col("zone").is_not_null())
            .then(minutes),
        )
    )
    return parsed["wall"], parsed["offset"]


def _moved(time: pl.Expr, source: ZoneInfo, target: ZoneInfo) -> pl.Expr:
    if source.key == target.key:
        return time

    def placed(moment: pl.Expr) -> pl.Expr:
        return moment.dt.replace_time_zone(source.key, ambiguous="earliest", non_existent="null")

    instant = placed(time)
    if (
        source.key != "UTC"
    ):  # A time that the clocks skipped keeps the offset from before the change.
        instant = instant.fill_null(placed(time - pl.duration(days=1)) + pl.duration(hours=24))
    return instant.dt.convert_time_zone(target.key).dt.replace_time_zone(None)


def _with_odd_values(raw: pl.Series, shown: pl.Series, length: int) -> pl.Series:
    """PostgreSQL's `infinity` and MySQL's incomplete dates are valid values, and are shown as they are stored."""
    if shown.null_count() == raw.null_count() and not raw.str.starts_with("0000").any():
        return shown
    return raw.str.head(length).zip_with(raw.is_in(ENDLESS) | raw.str.contains(_INCOMPLETE), shown)
