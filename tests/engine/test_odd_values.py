"""Values that are rare, but that real databases hold."""

import re
import runpy
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from exportgate import (
    ALL,
    UNSCOPED,
    Account,
    Date,
    DateTime,
    Decimal,
    ExportGate,
    Number,
    Scene,
    SetupError,
    Text,
)
from exportgate.testing import export
from tests.support.host import Host

ALL_BACKENDS = pytest.mark.backends("sqlite", "postgresql", "mariadb")


def shown(site, format="csv"):
    return [row[1] for row in site.admin.export("values", format)[1:]]


def reflected(db, field, source=None):
    source = source or db.source()
    (table,) = source.tables("t")
    fields = [Text("id", "Id", table.c.id), field("v", "V", table.c.v)]
    return Scene("values", source=source, rows=table, key=table.c.id, scope=UNSCOPED, fields=fields)


@ALL_BACKENDS
def test_the_readmes_application_shows_stored_times_and_no_deleted_user(db, monkeypatch):
    columns = {
        "user_id": sa.Integer,
        "dept_id": sa.Integer,
        "user_name": sa.Text,
        "status": sa.Text,
    }
    columns |= {"del_flag": sa.Text, "create_time": sa.DateTime}
    created = datetime(2024, 2, 1, 7, 30)
    db.table(
        "sys_user",
        columns,
        [(1, 1, "kept", "0", "0", created), (2, 1, "deleted", "0", "2", created)],
    )
    db.table("sys_dept", {"dept_id": sa.Integer, "dept_name": sa.Text}, [(1, "Sales")])
    monkeypatch.setenv("REPLICA_URL", db.url)
    (code,) = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "README.md").read_text(), re.DOTALL
    )
    names = {"MyIdentity": Host}
    exec(f"import os\nfrom exportgate import *\n{code}", names)
    rows = export(names["gate"], "user", "1", filters={"from": "2024-02-01"})
    assert [(row["user_name"], row["created_at"]) for row in rows] == [
        ("kept", "2024-02-01 07:30:00")
    ]


@pytest.mark.backends("sqlite")
def test_sources_in_several_zones_need_the_setting(db, people):
    scenes = [
        people(name, source=db.source(naive_timezone=name.replace("_", "/")))
        for name in ("UTC", "Asia_Tokyo")
    ]
    with pytest.raises(SetupError, match="EXPORTGATE_TIMEZONE"):
        ExportGate(scenes, Host())


@pytest.mark.backends("postgresql")
@pytest.mark.parametrize("zone", ["Europe/Oslo", "America/New_York", "Australia/Sydney"])
def test_summer_time_goes_on_after_2099(db, deploy, values, zone):
    site = deploy(values(sa.DateTime(timezone=True), [], DateTime), timezone=zone)
    table = site.service.scenes["values"].rows

    @settings(max_examples=3)
    @given(
        st.lists(
            st.datetimes(datetime(2090, 1, 1), datetime(9999, 12, 29)), min_size=200, max_size=200
        )
    )
    def check(moments):
        moments = [moment.replace(tzinfo=UTC) for moment in [datetime(2100, 7, 1, 12), *moments]]
        db.execute(table.delete())
        db.insert(table, enumerate(moments))
        assert shown(site) == [
            f"{moment.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M:%S}" for moment in moments
        ]

    check()


@pytest.mark.backends("mariadb")
@pytest.mark.parametrize(
    ("type_", "field", "time"), [("date", Date, ""), ("datetime(3)", DateTime, " 10:00:00")]
)
def test_an_incomplete_date_is_shown_as_stored(db, deploy, format, type_, field, time):
    stored = [f"{day}{time}" for day in ("0000-05-17", "2024-00-00", "2024-05-00")]
    rows = ", ".join(f"({n}, '{value}')" for n, value in enumerate([*stored, "0000-00-00"]))
    db.execute(f"CREATE TABLE t (id int, v {type_})")
    db.execute(f"SET STATEMENT sql_mode = '' FOR INSERT INTO t VALUES {rows}".replace(":", "\\:"))
    assert shown(deploy(reflected(db, field), timezone="Asia/Shanghai"), format) == [*stored, ""]


@pytest.mark.backends("mariadb")
def test_a_geometry_is_shown_as_wkt(db, deploy, command, tmp_path):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v point)")
    db.execute("INSERT INTO t VALUES (1, point(1.5, 2)), (2, NULL)")
    assert shown(deploy(reflected(db, Text))) == ["POINT(1.5 2)", ""]
    assert [row["v"] for row in export(initialised(db, command, tmp_path), "t", "1")] == [
        "POINT(1.5 2)",
        "",
    ]
    untyped = sa.Table("t", sa.MetaData(), sa.Column("id", sa.Integer), sa.Column("v"))
    parts = {
        "rows": untyped,
        "key": untyped.c.id,
        "scope": UNSCOPED,
        "fields": [Text("v", "V", untyped.c.v)],
    }
    with pytest.raises(SetupError, match="'v' is a geometry"):
        deploy(Scene("s", source=db.source(), **parts))


@pytest.mark.backends("sqlite")
@pytest.mark.parametrize(("type_", "of_text"), [("blob", "6869"), ("", "6869"), ("text", "hi")])
def test_a_blob_is_shown_in_hexadecimal(db, deploy, type_, of_text):
    db.execute(f"CREATE TABLE t (id int, v {type_})")
    db.execute("INSERT INTO t VALUES (1, x'e6ff0010'), (2, x'6869'), (3, 'text')")
    assert shown(deploy(reflected(db, Text))) == ["E6FF0010", of_text, "text"]


@pytest.mark.backends("sqlite")
@pytest.mark.parametrize("bad", ["e6ff", "0a22e6ff"])
def test_text_that_is_not_utf8_names_its_row(db, deploy, bad):
    db.execute("CREATE TABLE t (id int, v text)")
    db.execute(f"INSERT INTO t VALUES (1, 'a\"b'), (27, CAST(x'{bad}' AS text)), (30, 'c')")
    error = deploy(reflected(db, Text)).admin.failure("values")
    assert (error["code"], "key '27'" in error["detail"]) == ("data_unfit", True)


def initialised(db, command, tmp_path):
    """The gate that `init` writes for the table `t`, with accounts of the tests."""
    command("init", "--database", db.url, "--table", "t", "--out", tmp_path / "app.py")
    host = Host()
    host.scopes["1"] = ALL
    return ExportGate(runpy.run_path(str(tmp_path / "app.py"))["scenes"], host)


@ALL_BACKENDS
def test_init_shows_floats_as_the_numbers_that_were_stored(db, deploy, command, tmp_path):
    numbers = ["1234567", "12345.67", "-0.33333334", "0.00001", "0", "16777216"]
    db.execute(f"CREATE TABLE t (id int PRIMARY KEY, v {'float' if db.is_mariadb else 'real'})")
    db.execute(
        f"INSERT INTO t VALUES {', '.join(f'({n}, {number})' for n, number in enumerate(numbers))}"
    )
    gate = initialised(db, command, tmp_path)
    assert [row["v"] for row in export(gate, "t", "1")] == numbers
    workbook = deploy(*gate.scenes).admin.export("t", "xlsx")
    assert [row[1] for row in workbook[1:]] == [float(number) for number in numbers]


@pytest.mark.backends("postgresql")
def test_a_number_keeps_every_digit_and_what_is_no_number_stays_text(db, deploy):
    cells = {
        "1e300": 1e300,
        "NaN": "NaN",
        "-Infinity": "-Infinity",
        "0.30000000000000004": "0.30000000000000004",
    }
    db.execute("CREATE TABLE t (id serial, v float8)")
    db.execute(f"INSERT INTO t (v) VALUES {', '.join(f'({text!r})' for text in cells)}")
    site = deploy(reflected(db, Number))
    assert shown(site, "xlsx") == list(cells.values())
    assert shown(site) == ["1e+300", *list(cells)[1:]]


@pytest.mark.backends("postgresql", "mariadb")
def test_a_decimal_may_be_as_wide_as_its_column(db, deploy):
    db.execute("CREATE TABLE t (id int, v decimal(65, 11))")
    db.execute(
        f"INSERT INTO t VALUES (1, 12345678901234567890.01234567895), (2, -{'9' * 50}), (3, 1)"
    )
    expected = ["12345678901234567890.0123456790", f"-{'9' * 50}.0000000000", "1.0000000000"]
    assert shown(deploy(reflected(db, partial(Decimal, places=10)))) == expected


def test_an_attribute_that_cannot_be_stored_is_named_at_once():
    with pytest.raises(TypeError, match="'session'"):
        Account("1", "Sample", attributes={"session": object()})
