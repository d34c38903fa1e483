"""From a column of the database's text to the text that both file formats show.

Each function gives null for a value that it cannot read; the caller fails the task on that.
"""

import decimal
from zoneinfo import ZoneInfo

import polars as pl

ENDLESS = ["infinity", "-infinity"]
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"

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
        exponent = raw.str.contains(r"^-?[0-9](\.[0-9]{1,15})?e\+?(1[5-9]|2[0-9])$")  # A whole float, in short.
        spelled_out = raw.cast(pl.Decimal(_WIDEST, 0), strict=False).cast(pl.String).zip_with(exponent, raw)
        whole = spelled_out.str.replace(r"\.0*$", "").cast(pl.Int128, strict=False)
    return whole.cast(pl.String)


def decimals(raw: pl.Series, places: int, shift: int = 0, *, from_float: bool) -> pl.Series:
    """Divide by ten to the `shift` and round half away from zero. Decimal arithmetic has no negative zero."""
    if shift == places and (whole := raw.cast(pl.Int64, strict=False)).null_count() == raw.null_count():
        return pl.select(pl.lit(whole).cast(pl.Decimal(_WIDEST, 0)) * _tenth(shift)).to_series().cast(pl.String)
    if not shift and places and raw.str.contains(rf"^(-?[1-9][0-9]{{0,15}}|0)\.[0-9]{{{places}}}$").all():
        return raw
    if not from_float:  # Cut, not rounded, or 0.49999999999 would become a half and then 1.
        raw = raw.str.replace(rf"^(-?[0-9]*\.[0-9]{{{places + _GUARD_DIGITS}}})[0-9]+$", "$1")
    exact = raw.cast(pl.Decimal(_WIDEST, places + _GUARD_DIGITS), strict=False)
    if shift:
        exact = pl.select(pl.lit(exact) * _tenth(shift)).to_series()
    return exact.round(places, mode="half_away_from_zero").cast(pl.Decimal(_WIDEST, places)).cast(pl.String)


def _tenth(times: int) -> pl.Expr:
    return pl.lit(decimal.Decimal(10) ** -times)


def truths(raw: pl.Series, yes: str, no: str) -> pl.Series:
    word = pl.lit(raw).str.strip_chars().str.to_lowercase()
    number = word.cast(pl.Int64, strict=False)
    true, false = word.is_in(["true", "t"]) | (number != 0), word.is_in(["false", "f"]) | (number == 0)
    return pl.select(pl.when(true).then(pl.lit(yes)).when(false).then(pl.lit(no))).to_series()


def dates(raw: pl.Series) -> pl.Series:
    days = raw.str.extract(r"^(\d{4}-\d\d-\d\d)(?:[ T][\d:.]+)?$").str.to_date("%Y-%m-%d", strict=False)
    return _with_endless(raw, days.cast(pl.String))


def times(raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
    """Times to the second in `zone`. One that has an offset is an instant; one without is in `naive_zone`."""
    wall, offset = _parse_times(raw)
    local = _moved(pl.lit(wall) - pl.duration(minutes=pl.lit(offset)), ZoneInfo("UTC"), zone)
    if naive_zone is not None and offset.null_count() > raw.null_count():
        local = pl.when(offset.is_null()).then(_moved(pl.lit(wall), naive_zone, zone)).otherwise(local)
    return _with_endless(raw, pl.select(local.dt.strftime(TIME_FORMAT).str.strip_prefix("+")).to_series())


def _parse_times(raw: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each time's wall clock, and its offset from UTC in minutes if it has one."""
    wall = raw.str.head(19).str.to_datetime(TIME_FORMAT, time_unit="ms", strict=False, cache=False)
    if wall.null_count() == raw.null_count() and raw.str.contains(r"^[0-9]{4}.{15}(\.[0-9]+)?(\+00)?$").all():
        return wall, pl.select(pl.when(pl.lit(raw).str.ends_with("+00")).then(0)).to_series()
    # Only SQLite, where a time is whatever text a program wrote, and loaded values come this way.
    text = pl.concat_str("day", pl.lit(" "), pl.col("minute").fill_null("00:00"), pl.col("second").fill_null(":00"))
    minutes = pl.col("hours").cast(pl.Int32).fill_null(0) * 60 + pl.col("minutes").cast(pl.Int32).fill_null(0)
    parsed = (
        raw.str.extract_groups(_TIME)
        .struct.unnest()
        .select(
            wall=text.str.to_datetime(TIME_FORMAT, time_unit="ms", strict=False),
            offset=pl.when(pl.col("sign") == "-").then(-minutes).when(pl.col("zone").is_not_null()).then(minutes),
        )
    )
    return parsed["wall"], parsed["offset"]


def _moved(time: pl.Expr, source: ZoneInfo, target: ZoneInfo) -> pl.Expr:
    if source.key == target.key:
        return time

    def placed(moment: pl.Expr) -> pl.Expr:
        return moment.dt.replace_time_zone(source.key, ambiguous="earliest", non_existent="null")

    instant = placed(time)
    if source.key != "UTC":  # A time that the clocks skipped keeps the offset from before the change.
        instant = instant.fill_null(placed(time - pl.duration(days=1)) + pl.duration(hours=24))
    return instant.dt.convert_time_zone(target.key).dt.replace_time_zone(None)


def _with_endless(raw: pl.Series, shown: pl.Series) -> pl.Series:
    """PostgreSQL's `infinity` is a value in good standing, and is shown as it is."""
    return raw.zip_with(raw.is_in(ENDLESS), shown) if shown.null_count() > raw.null_count() else shown
