"""Ids and names, as people select and paste them, find their own rows and no others."""

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from exportgate import UNSCOPED, Choice, Contains, Equals, Ids, In, OneOf, Scene, Text
from exportgate.web import list_router
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")

CODES = [
    "A1 ",
    "A1",
    "B2",
    "004",
    "Acme, Inc",
    "Acme",
    "Bolt",
    "x,y",
    "x",
    "y",
    '5" disk',
    '7" disk',
    "New York",
]


@pytest.fixture
def site(db, deploy):
    table = db.table("item", {"n": sa.Integer, "code": sa.Text}, enumerate(CODES))
    scene = Scene(
        "items",
        source=db.source(),
        rows=table,
        key=table.c.code,
        order=table.c.n,
        scope={"n": table.c.n},
        fields=[Text("n", "N", table.c.n), Text("code", "Code", table.c.code)],
        filters={"ids": Ids(table.c.code), "codes": OneOf(table.c.code), "numbers": Ids(table.c.n)},
    )
    return deploy(scene, routers=[list_router({"/items": "items"})])


def found(user, **filters):
    return [CODES[int(number)] for number in user.column("items", filters)]


def test_a_selected_id_is_that_very_row(site):
    assert [found(site.admin, ids=[code]) for code in ("A1 ", "A1", "Acme, Inc")] == [
        ["A1 "],
        ["A1"],
        ["Acme, Inc"],
    ]
    assert found(site.admin, ids=["\tB2", "\u202d004\u202c", "nothing"]) == ["B2", "004"]
    for gone in ("B2 ", "B2;Bolt"):
        refused(site.admin.request("items", filters={"ids": [gone]}), 422, "ambiguous_list")


@pytest.mark.parametrize("name", ["ids", "codes"])
def test_pasted_text(site, name):
    cases = {
        "Acme, Inc\nBolt": ["Acme, Inc", "Bolt"],
        "Acme, Inc": ["Acme, Inc"],
        "Acme, Bolt, nothing": ["Acme", "Bolt"],
        "B2,004\r\nBolt\r\n": ["B2", "004", "Bolt"],
        "\u202dB2\u202c\n\u200bBolt\u00a0": ["B2", "Bolt"],
        "B2;Bolt； 004": ["B2", "004", "Bolt"],
        "Acme, Inc; Bolt": ["Acme, Inc", "Bolt"],
        "B2 Bolt": ["B2", "Bolt"],
        "'B2', 'Bolt'": ["B2", "Bolt"],
        '"\t004","Acme, Inc",B2': ["B2", "004", "Acme, Inc"],
        '5" disk\n7" disk\nNew York': ['5" disk', '7" disk', "New York"],
        "Ｂ２": ["B2"],
        "B\u200b2|'004": ["B2", "004"],
        '["B2","Bolt"]': ["B2", "Bolt"],
        "('B2', 'Bolt')": ["B2", "Bolt"],
        '="004"': ["004"],
        "x,y\n": ["x,y"],
    }
    for text, expected in cases.items():
        listed = ok(site.admin.get("/items", **{name: text}))["items"]
        assert [item["code"] for item in listed] == expected, text
    assert found(site.admin, **{name: "Acme, Inc\nBolt"}) == ["Acme, Inc", "Bolt"]


def test_a_column_copied_from_our_own_csv_finds_its_rows(db, site):
    site.host.add(
        "ann", In("n", range(2, len(CODES))), roles=["sales"], permissions=["export:items"]
    )
    site.admin.grant("sales", "items", ["code"])
    for _ in range(3):  # The mark quotes other cells each time.
        copied = site.user("ann").file("items").decode()
        assert found(site.admin, ids=copied) == CODES[2:]


def test_what_can_be_read_in_two_ways_is_refused_with_the_cause(site):
    for text, piece in [
        ("x,y", "x,y"),
        ("Acme, Inc, Bolt", "Acme, Inc"),
        ("Acme, Ltd; Bolt", "Acme, Ltd"),
        ("Acme, Ltd\nBolt", "Acme, Ltd"),
        ("Acme Ltd", "Acme Ltd"),
    ]:
        assert (
            piece
            in refused(site.admin.request("items", filters={"codes": text}), 422, "ambiguous_list")[
                "detail"
            ]
        )


@pytest.mark.slow
def test_rows_outside_the_scope_have_no_say(site):
    site.host.add("ann", In("n", [8, 9]), roles=["sales"], permissions=["export:items"])
    site.admin.grant("sales", "items", ["n", "code"])
    assert found(site.user("ann"), codes="x,y") == ["x", "y"]


def test_pasted_numbers(site):
    assert found(site.admin, numbers='\ufeff\u202d2\u202c；"3"\n"\t6" 5') == [
        "B2",
        "004",
        "Acme",
        "Bolt",
    ]
    assert found(site.admin, numbers="2,100") == ["B2"]
    for text in ("1,234\n1,235", "1 234\n7", "1\u202f234", "1,005"):
        refused(site.admin.request("items", filters={"numbers": text}), 422, "ambiguous_list")


def test_choices_with_commas_in_them(db, deploy):
    kind = sa.Enum("a, b", "c", name="kind")
    table = db.table(
        "bill", {"id": sa.Integer, "kind": kind, "paid": sa.Integer}, [(1, "a, b", 1), (2, "c", 0)]
    )
    names = {1: "Paid, in full", 0: "Open"}
    fields = [Text("id", "Id", table.c.id), Choice("paid", "Paid", table.c.paid, names)]
    filters = {
        "kind": OneOf(table.c.kind),
        "is": Equals(table.c.kind),
        "paid": OneOf(table.c.paid, choices=names),
    }
    parts = {
        "rows": table,
        "key": table.c.id,
        "scope": UNSCOPED,
        "fields": fields,
        "filters": filters,
    }
    admin = deploy(Scene("bills", source=db.source(), **parts)).admin
    for given in ({"kind": "a, b"}, {"kind": ["a, b"]}, {"is": "a, b"}, {"paid": "Paid, in full"}):
        assert admin.column("bills", given) == ["1"]
    for given in ({"kind": "a, b\nc"}, {"paid": ["Paid, in full", "Open"]}, {"paid": "1, Open"}):
        assert admin.column("bills", given) == ["1", "2"]


@pytest.mark.backends("mariadb")
@pytest.mark.parametrize(
    ("collation", "expected"), [("utf8mb4_general_ci", ["1", "2"]), ("utf8mb4_bin", ["2"])]
)
def test_contains_follows_the_collation_as_like_does(deploy, values, collation, expected):
    type_ = mysql.VARCHAR(20, charset="utf8mb4", collation=collation)
    scene = values(type_, ["Café", "CAFE", "100%"], filters=lambda column: {"v": Contains(column)})
    admin = deploy(scene).admin
    assert (admin.column("values", {"v": "cafe"}), admin.column("values", {"v": "%"})) == (
        expected,
        ["3"],
    )


@pytest.mark.backends("mariadb")
def test_the_largest_unsigned_key(db, deploy):
    largest = 2**64 - 1
    table = db.table("big", {"id": mysql.BIGINT(unsigned=True)}, [(largest,), (largest - 1,)])
    parts = {
        "rows": table,
        "key": table.c.id,
        "scope": {"id": table.c.id},
        "filters": {"ids": Ids(table.c.id)},
    }
    site = deploy(Scene("big", source=db.source(), fields=[Text("id", "Id", table.c.id)], **parts))
    for ids in ([largest], str(largest)):
        assert site.admin.column("big", {"ids": ids}) == [str(largest)]
    refused(site.admin.request("big", filters={"ids": [2**64]}), 422, "invalid_filter")
    site.host.scopes["1"] = In("id", [largest])
    assert site.admin.column("big") == [str(largest)]
