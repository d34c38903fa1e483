"""Filters mean what people mean by them, or are refused by name. None is ever dropped."""

import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa

from exportgate import (
    AtLeast,
    AtMost,
    Contains,
    Date,
    DateTime,
    Equals,
    FromDay,
    OneOf,
    SetupError,
    ToDay,
)
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")


def days(column):
    return {"from": FromDay(column), "to": ToDay(column)}


def test_zero_filters_a_typo_is_refused_and_no_ids_are_no_rows(site):
    assert site.admin.column("people", {"status": 0}) == ["1", "3"]
    assert (
        site.admin.column("people", {"ids": []}) == site.admin.column("people", {"ids": " "}) == []
    )
    detail = refused(site.admin.request("people", filters={"staus": 0}), 422, "unknown_filter")[
        "detail"
    ]
    assert "'staus'" in detail
    assert "status" in detail


def test_empty_boxes_and_paging_are_no_filter(site):
    assert site.admin.column(
        "people", {"status": "", "name": None, "page": 2, "page_size": 1}
    ) == list("12345")


def test_a_filter_in_the_wrong_place_is_refused(site):
    for members in (
        {"filters": {"status": 0}},
        {"status": 0},
        {"query": {"status": 0}},
        {"query": {"filter": {}}},
        {"querry": {"filters": {}}},
    ):
        answer = site.admin.post("/export-tasks", {"scene": "people", "format": "csv", **members})
        assert "query.filters" in refused(answer, 422, "invalid_request")["detail"]


@pytest.mark.lengthy
def test_values_as_people_type_them(site):
    for status in (1, "1", " 1 ", "１", 1.0, "\u30001\n"):
        assert site.admin.column("people", {"status": status}) == ["2", "4", "5"]
    for ids in (["1", 3], "1,3", " 1， 3 ", "1\r\n3\r\n", "1 3", [3, 1, 3], ["1,3", "1"]):
        assert site.admin.column("people", {"ids": ids}) == ["1", "3"]
    assert site.admin.column("people", {"name": " aNN "}) == ["1"]
    assert site.admin.column("people", {"status": 1 << 40}) == []


def test_a_wrong_value_is_refused_by_name(site):
    for name, value in [
        ("status", "one"),
        ("status", True),
        ("status", 1.5),
        ("status", "1.000"),
        ("status", [1]),
        ("status", {"$ne": 1}),
        ("status", 1 << 63),
        ("ids", [1, None]),
        ("ids", [[1]]),
        ("name", "a\0b"),
    ]:
        assert (
            f"'{name}'"
            in refused(site.admin.request("people", filters={name: value}), 422, "invalid_filter")[
                "detail"
            ]
        )
    assert site.sql("SELECT id FROM tb_export_task") == []


def test_limits_on_filters(site):
    assert site.admin.column("people", {"ids": list(range(4, 10_004))}) == ["4", "5"]
    assert site.admin.column("people", {"name": "x" * 1000}) == []
    refused(
        site.admin.request("people", filters={"ids": list(range(10_001))}), 422, "too_many_values"
    )
    refused(site.admin.request("people", filters={"name": "x" * 1001}), 422, "filter_too_long")


@pytest.mark.parametrize("copy", [True, False])
def test_wildcards_and_quotes_are_matched_literally(db, deploy, values, copy):
    cells = ["100%", "1000", "a_b", "axb", "c\\d", "c/d", "it's", "%(x)s", '{"a",b}']

    def filters(column):
        return {"has": Contains(column), "is": OneOf(column)}

    site = deploy(values(sa.Text, cells, source=db.source(copy=copy), filters=filters))
    for part, ids in [
        ("100%", "1"),
        ("a_b", "3"),
        ("\\", "5"),
        ("/", "6"),
        ("'", "7"),
        ("%(", "8"),
        ("' OR ''='", ""),
    ]:
        assert site.admin.column("values", {"has": part}) == list(ids)
    assert site.admin.column("values", {"is": cells[4:]}) == list("56789")


def test_choices_take_the_code_or_its_name(deploy, people, person):
    site = deploy(
        people(
            filters={
                "status": Equals(person.c.status, label="状态", choices={0: "停用", 1: "正常"})
            }
        )
    )
    assert (
        site.admin.column("people", {"status": " 停用"})
        == site.admin.column("people", {"status": "0"})
        == ["1", "3"]
    )
    assert (
        "0 (停用)"
        in refused(site.admin.request("people", filters={"status": 7}), 422, "invalid_filter")[
            "detail"
        ]
    )
    (described,) = ok(site.admin.get("/export-scenes"))["items"][0]["filters"]
    choices = [{"value": 0, "label": "停用"}, {"value": 1, "label": "正常"}]
    usual = {"many": False, "required": False}
    assert described == {
        "name": "status",
        "label": "状态",
        "type": "integer",
        "choices": choices,
        **usual,
    }


def test_decimal_bounds_are_included(deploy, values):
    def filters(column):
        return {"min": AtLeast(column), "max": AtMost(column), "is": Equals(column)}

    site = deploy(
        values(
            sa.Numeric(10, 2), [Decimal("0.99"), Decimal("1.98"), Decimal("10")], filters=filters
        )
    )
    assert site.admin.column("values", {"min": "1.98", "max": 10}) == ["2", "3"]
    assert site.admin.column("values", {"is": 1.98}) == ["2"]
    refused(site.admin.request("values", filters={"min": "1,980"}), 422, "invalid_filter")


def test_booleans_and_uuids(deploy, values):
    site = deploy(
        values(sa.Boolean, [True, False, None], filters=lambda column: {"is": Equals(column)})
    )
    assert (
        site.admin.column("values", {"is": False})
        == site.admin.column("values", {"is": "否"})
        == ["2"]
    )
    ids = [uuid.UUID(int=n << 100 | 0xABC) for n in (1, 2)]
    site = deploy(values(sa.Uuid, ids, filters=lambda column: {"is": Equals(column)}))
    assert site.admin.export("values", filters={"is": str(ids[1]).upper()})[1:] == [
        ["2", str(ids[1])]
    ]


@pytest.mark.lengthy
def test_dates_as_people_type_them(deploy, values):
    cells = [date(2024, 1, 2), date(2024, 2, 1), date(2024, 2, 13)]
    site = deploy(values(sa.Date, cells, Date, filters=days), timezone="Pacific/Honolulu")
    for day in (
        "2024-02-01",
        " 2024/2/1 ",
        "2024.2.1",
        "2024年2月1日",
        "20240201",
        20240201,
        "２０２４－０２－０１",
    ):
        assert site.admin.column("values", {"from": day, "to": day}) == ["2"]
    assert site.admin.column("values", {"from": "13/2/2024", "to": "2/13/2024"}) == ["3"]
    assert site.admin.column(
        "values", {"from": "2024-02-01 00:00:00", "to": "2024-02-01 23:59:59"}
    ) == ["2"]
    for day in ("01/02/2024", "1.2.2024", "24/2/1"):
        assert (
            "'from'"
            in refused(site.admin.request("values", filters={"from": day}), 422, "ambiguous_date")[
                "detail"
            ]
        )
    for day in ("2024-02-30", "some day", "2024-02-01 10:00:00", "9999-12-31x", 45000):
        refused(site.admin.request("values", filters={"to": day}), 422, "invalid_filter")


def test_the_first_and_last_day_that_programs_send_for_no_bound(deploy, values):
    site = deploy(
        values(sa.DateTime, [datetime(2024, 1, 1)], DateTime, filters=days),
        timezone="Asia/Shanghai",
    )
    assert site.admin.column("values", {"from": "0001-01-01", "to": "9999-12-31"}) == ["1"]


@pytest.mark.parametrize("aware", [True, False])
def test_days_are_those_of_the_deployment(deploy, values, aware):
    times = [
        (1, 31, 15, 59, 59, 999999),
        (1, 31, 16),
        (1, 31, 16, 30),
        (2, 1, 15, 59, 59, 999999),
        (2, 1, 16),
    ]
    cells = [datetime(2024, *time, tzinfo=UTC if aware else None) for time in times]
    site = deploy(
        values(sa.DateTime(timezone=aware), cells, DateTime, filters=days), timezone="Asia/Shanghai"
    )
    assert site.admin.export("values", filters={"from": "2024-02-01", "to": "2024-02-01"})[1:] == [
        ["2", "2024-02-01 00:00:00"],
        ["3", "2024-02-01 00:30:00"],
        ["4", "2024-02-01 23:59:59"],
    ]


@pytest.mark.parametrize("backend", ["sqlite"])
def test_times_in_each_spelling_that_sqlite_holds(db, deploy, values):
    scene = values(sa.DateTime, [], DateTime, db.source(naive_timezone="Asia/Shanghai"), days)
    inside = {
        "2021-02-01": "2021-02-01 00:00:00",
        "2021-02-01 00:00": "2021-02-01 00:00:00",
        "2021-02-01T23:59:59.9": "2021-02-01 23:59:59",
        "2021-01-31T16:00:00Z": "2021-02-01 00:00:00",
        "2021-01-31 17:00:00+00": "2021-02-01 01:00:00",
        "2021-02-01 03:04:05 +0800": "2021-02-01 03:04:05",
        "2021-01-31 12:00:00-04:30": "2021-02-01 00:30:00",
    }
    outside = [
        "2021-02-02",
        "2021-01-31T23:59:59",
        "2021-02-01T16:00:00Z",
        "2021-02-01 00:30:00+09:00",
    ]
    for number, text in enumerate([*inside, *outside]):
        db.execute(scene.rows.insert().values(id=number, v=sa.literal(text, sa.Text)))
    rows = deploy(scene, timezone="Asia/Shanghai").admin.export(
        "values", filters={"from": "2021-02-01", "to": "2021-02-01"}
    )
    assert [row[1] for row in rows[1:]] == list(inside.values())


@pytest.mark.parametrize("backend", ["sqlite"])
def test_what_is_not_a_time_is_before_no_day(db, deploy, values):
    scene = values(sa.DateTime, [], filters=days)
    db.execute(f"INSERT INTO {scene.rows.name} VALUES (1, ''), (2, '2024-01-31')")
    assert deploy(scene).admin.column("values", {"to": "2030-01-01"}) == ["2"]
    db.execute(f"UPDATE {scene.rows.name} SET v = 1706718600")
    with pytest.raises(SetupError, match=r"filter 'from' does not hold text.*unixepoch"):
        deploy(scene)


def test_a_float_column_meets_its_own_value(deploy, values):
    site = deploy(
        values(
            sa.REAL,
            [0.1, 4.7],
            filters=lambda column: {"min": AtLeast(column), "max": AtMost(column)},
        )
    )
    assert site.admin.column("values", {"min": "0.1", "max": "0.1"}) == ["1"]
    assert site.admin.column("values", {"min": "4.7"}) == ["2"]
