"""Filters on instants, and keys with a time, are exact to the microsecond."""

from datetime import datetime

import pytest
import sqlalchemy as sa

from exportgate import (
    UNSCOPED,
    BeforeTime,
    ExportGate,
    FromTime,
    Group,
    Scene,
    SetupError,
    Text,
    ToTime,
)
from exportgate.web import list_router
from tests.support.host import Host
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")

LISTS = [list_router({"/log": "log"})]


def time_type(db, *, aware):
    if db.is_mariadb:
        return "timestamp(6)" if aware else "datetime(6)"
    if db.is_postgresql:
        return "timestamptz" if aware else "timestamp"
    return "datetime"


def with_offset(db, utc):
    return utc if db.is_mariadb else f"{utc}+00:00"


def insert(db, table, rows):
    with db.engine.begin() as connection:
        if db.is_mariadb:
            connection.exec_driver_sql("SET time_zone = '+00:00'")
        for first, second in rows:
            statement = sa.text(f"INSERT INTO {table} VALUES (:first, :second)")
            connection.execute(statement, {"first": first, "second": second})


@pytest.fixture
def log(db, deploy):
    """Starts a site in Berlin, with a row for each time. The rows' ids are a, b, c and so on."""

    def start(times, *, aware=False, zone="Europe/Berlin"):
        db.execute(f"CREATE TABLE log (id char(1), at {time_type(db, aware=aware)} NULL)")
        db.execute("CREATE INDEX by_time ON log (at)")
        insert(db, "log", zip("abcdefghij", times, strict=False))
        source = db.source(naive_timezone=zone)
        (table,) = source.tables("log")
        at = table.c.at
        scene = Scene(
            "log",
            source=source,
            rows=table,
            key=table.c.id,
            scope=UNSCOPED,
            fields=[Text("id", "Id", table.c.id)],
            filters={"from": FromTime(at), "to": ToTime(at), "before": BeforeTime(at)},
        )
        return deploy(scene, timezone="Europe/Berlin", routers=LISTS).admin

    return start


def matches(admin, value):
    """The ids that `from`, `before` and `to` give for the value."""
    pages = [ok(admin.get("/log", **{name: value})) for name in ("from", "before", "to")]
    return tuple("".join(item["id"] for item in page["items"]) for page in pages)


def test_an_aware_column_is_compared_by_instant_while_the_clocks_change(db, log):
    in_utc = [
        "2026-03-29 00:59:59.999999",  # a: the last of winter time, 01:59:59.999999.
        "2026-03-29 01:00:00",  # b: 03:00.
        "2026-03-29 01:00:00.000001",
        "2026-10-25 00:30:00",  # d: the first 02:30.
        "2026-10-25 01:30:00",  # e: the second.
        "2026-10-25 02:00:00",  # f: 03:00.
    ]
    admin = log([*(with_offset(db, time) for time in in_utc), None], aware=True)
    expected = {
        "2026-03-29T03:00": ("bcdef", "a", "ab"),
        "2026-03-29 02:30:00": ("bcdef", "a", "a"),
        "2026-03-29T01:00:00.000001Z": ("cdef", "ab", "abc"),
        "2026-03-29T01:00:00.000000001Z": ("cdef", "ab", "ab"),
        "2026-10-25 02:30:00": ("def", "abc", "abcd"),
        "2026-10-25 02:30:00+02:00": ("def", "abc", "abcd"),
        "2026-10-25 02:30:00+01:00": ("ef", "abcd", "abcde"),
        "2026-10-24T20:30:00-0500": ("ef", "abcd", "abcde"),
    }
    assert {value: matches(admin, value) for value in expected} == expected
    assert admin.column("log", {"from": "2026-03-29 03:00", "to": "2026-10-25 02:30"}) == [*"bcd"]


def test_a_naive_column_is_compared_in_its_own_zone_while_the_clocks_change(log):
    in_new_york = [
        "2026-03-08 01:59:59.999999",
        "2026-03-08 03:00:00",  # b: 07:00 UTC.
        "2026-11-01 01:15:00",  # c: it occurs twice, and counts as 05:15 UTC.
        "2026-11-01 01:45:00",
        "2026-11-01 02:00:00",  # e: 07:00 UTC.
    ]
    admin = log([*in_new_york, None], zone="America/New_York")
    expected = {
        "2026-03-08T06:59:59.999999Z": ("abcde", "", "a"),
        "2026-03-08 08:00": ("bcde", "a", "ab"),
        "2026-11-01 01:30:00-04:00": ("de", "abc", "abc"),
        "2026-11-01 01:00:00-05:00": ("e", "abcd", "abcd"),
        "2026-11-01 01:30:00.5-05:00": ("e", "abcd", "abcd"),
        "2026-11-01T07:00Z": ("e", "abcd", "abcde"),
    }
    assert {value: matches(admin, value) for value in expected} == expected


@pytest.mark.backends("sqlite")
def test_every_spelling_of_a_time_in_sqlite_is_compared_exactly(log):
    at_midnight = [
        "2026-12-24",
        "2026-12-24T00:00",
        "2026-12-24 00:00:00.000",
        "2026-12-23T23:00:00.000000Z",
        "2026-12-24 07:00:00+08",
        "2026-12-24 07:00:00.0 +0800",
    ]
    admin = log([*at_midnight, "2026-12-23 22:59:59.999999+00:00", "2026-12-24 00:00:00.0001", ""])
    assert matches(admin, "2026-12-24 00:00:00+01:00") == ("abcdefh", "g", "abcdefg")


@pytest.mark.backends("sqlite")
def test_a_time_is_read_as_people_type_it_or_refused(log):
    admin = log(["2026-12-24 09:29:59", "2026-12-24 09:30:00"])
    for typed in (" 2026/12/24 9:30 ", "2026年12月24日 09：30：00", "2026-12-24T08:30:00.000Z"):
        assert matches(admin, typed) == ("b", "a", "ab")
    assert admin.column("log", {"from": "2026-12-24", "before": "2026-12-25", "to": ""}) == [*"ab"]
    wrong = ["2026-12-24 25:00", "2026-12-24 09:30 01:00", "0001-01-01 00:00", "now", 1798100000000]
    for filters in [{"to": "2026-12-24"}, *({"from": value} for value in wrong)]:
        answer = refused(admin.request("log", filters=filters), 422, "invalid_filter")
        assert "a day with a time" in answer["detail"]
    refused(admin.request("log", filters={"to": "01/02/2026 09:30"}), 422, "ambiguous_date")
    described = ok(admin.get("/export-account"))["scenes"]["log"]["filters"]
    assert {one["type"] for one in described} == {"time"}


@pytest.mark.backends("sqlite")
def test_a_filter_on_instants_needs_a_time_column_with_a_known_zone(db, values):
    def filters(column):
        return {"from": FromTime(column)}

    with pytest.raises(SetupError, match="needs a column of type time"):
        ExportGate([values(sa.Date, [], filters=filters)], Host())
    without_zone = db.source(naive_timezone=None)
    with pytest.raises(SetupError, match="is a time without a zone"):
        ExportGate([values(sa.DateTime, [], source=without_zone, filters=filters)], Host())


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize("key_names", [["at"], ["name", "at"]])
def test_keys_one_microsecond_apart_are_different_rows(db, deploy, aware, key_names):
    times = ["2026-10-25 01:30:00", "2026-10-25 01:30:00.000001", "2026-10-25 01:30:00.000002"]
    if aware:
        times = [with_offset(db, time) for time in times]
    type_ = time_type(db, aware=aware)
    db.execute(f"CREATE TABLE log (name varchar(9), at {type_} NOT NULL)")
    db.execute(f"CREATE TABLE note (body varchar(9), at {type_} NOT NULL)")
    insert(db, "log", [("é", time) for time in reversed(times)])
    insert(db, "note", zip("abc", times, strict=True))
    source = db.source(naive_timezone="Europe/Berlin")
    table, note = source.tables("log", "note")
    notes = Group(
        "notes",
        "Notes",
        rows=note,
        on=note.c.at == table.c.at,
        slot=sa.func.length(note.c.body),
        fields=[Text("body", "Body", note.c.body)],
    )
    key = [table.c[name] for name in key_names]
    scene = Scene("log", source=source, rows=table, key=key, scope=UNSCOPED, fields=[notes])
    site = deploy(scene, routers=LISTS, shard_rows=2)
    assert site.admin.column("log") == [*"abc"]

    listed, cursor = [], ""
    while cursor is not None:
        page = ok(site.admin.get("/log", limit=1, cursor=cursor))
        listed += [item["notes"][0]["body"] for item in page["items"]]
        cursor = page["next"]
    assert listed == [*"abc"]

    def can_see(microsecond):
        time = str(datetime(2026, 10, 25, 1, 30, 0, microsecond)) + ("+00:00" if aware else "")
        row_key = ["é", time][-len(key) :]
        return site.service.lists.can_see(site.admin.caller, "log", row_key)

    assert [can_see(2), can_see(3)] == [True, False]
