"""`doctor` points out what is likely to leak, or to mislead the audit."""

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from exportgate import UNSCOPED, Date, Scene, Text, masks
from exportgate.cli import doctor
from tests.support.site import build_gate


@pytest.fixture
def warnings(place, command, monkeypatch):
    def run(check, *scenes, **settings):
        monkeypatch.setattr(doctor, "load_gate", lambda _: build_gate(scenes, place, **settings))
        return [
            line
            for line in command("doctor").stdout.splitlines()
            if line.startswith(f"WARN  {check}")
        ]

    return run


@pytest.mark.backends("sqlite", "postgresql", "mariadb")
def test_secrets_id_numbers_and_deleted_rows(db, warnings):
    values = {
        "password": "x",
        "h": "$2a$10$sample",
        "no": "11000019900101123X",
        "id_card": "",
        "city": "Oslo",
    }
    table = db.table(
        "u", dict.fromkeys(["id", *values, "del_flag"], sa.Text), [("1", *values.values(), "0")]
    )

    def scene(*fields, **parts):
        fields = [Text("id", "Id", table.c.id, identifying=True), *fields]
        return Scene(
            "s",
            source=db.source(),
            rows=table,
            key=table.c.id,
            scope=UNSCOPED,
            fields=fields,
            **parts,
        )

    said = warnings(
        "scenes", scene(*(Text(f"f{n}", "F", table.c[name]) for n, name in enumerate(values)))
    )
    expected = ["'f0' of 's' looks like a password", "'f1' of 's' looks like a password"]
    expected += [
        "'f2' of 's' looks like an ID",
        "'f3' of 's' looks like an ID",
        "where= on u.del_flag",
    ]
    assert [part in line for part, line in zip(expected, said, strict=True)] == [True] * 5
    assert "sample" not in "".join(said)
    for where in (table.c.del_flag == "0", sa.text("del_flag = '0'")):
        assert (
            warnings(
                "scenes", scene(Text("no", "No", table.c.no, mask=masks.ID_NUMBER), where=where)
            )
            == []
        )
    assert (
        len(
            warnings(
                "scenes",
                scene(Text("f", "F", sa.func.coalesce(table.c.h, "")), where=table.c.city == ""),
            )
        )
        == 2
    )


@pytest.fixture
def about_people(db, warnings):
    """The warnings for a scene whose parts `declare` makes of the table's columns."""
    columns = {"id": sa.Integer, "number": sa.Text, "born": sa.Date, "gone": sa.Text}
    table = db.table("people", columns, [])

    def run(declare):
        parts = {"fields": []} | declare(table.c)
        parts["fields"].append(Text("id", "Id", table.c.id, identifying=True))
        scene = Scene("s", source=db.source(), rows=table, key=table.c.id, scope=UNSCOPED, **parts)
        return warnings("scenes", scene)

    return run


@pytest.mark.backends("sqlite")
def test_a_date_of_birth_beside_a_masked_id_number(about_people):
    def said(mask, **options):
        def declare(columns):
            born = Date("born", "出生日期", columns.born, **options)
            return {"fields": [Text("number", "Number", columns.number, mask=mask), born]}

        return about_people(declare)

    (warning,) = said(masks.ID_NUMBER)
    assert "'born' of 's' looks like a date of birth" in warning
    assert said(masks.ID_NUMBER, sensitive=True) == said(masks.PHONE) == []


@pytest.mark.backends("sqlite", "mariadb")
def test_a_text_that_is_compared_with_a_number(about_people):
    def said(condition):
        return about_people(lambda columns: {"where": condition(columns)})

    for condition in (
        lambda columns: columns.gone == 0,
        lambda columns: (columns.id > 0) & columns.gone.in_([0, 1]),
        lambda columns: columns.gone == sa.false(),
    ):
        (warning,) = said(condition)
        assert "compares the text people.gone with a number" in warning
    assert said(lambda columns: (columns.id > 0) & (columns.gone == "0")) == []


@pytest.mark.backends("sqlite")
def test_a_proxy_that_is_not_trusted(site, people, warnings):
    assert warnings("proxy", people()) == []
    assert len(warnings("proxy", people(), root_path="/gate")) == 1
    for address in ("10.0.0.9", "8.8.8.8"):
        TestClient(site.app, client=(address, 1)).get(
            "/healthz", headers={"X-Forwarded-For": "198.51.100.1"}
        )
    site.do_chores()
    (said,) = warnings("proxy", people())
    assert "came from 10.0.0.9, so" in said
    assert warnings("proxy", people(), root_path="/gate", trusted_proxies="10.0.0.0/8") == []
