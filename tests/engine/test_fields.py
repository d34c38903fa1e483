"""What each kind of field shows."""

import enum
import uuid
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal as Exact

import pytest
import sqlalchemy as sa

from exportgate import (
    ALL,
    UNSCOPED,
    Batch,
    Boolean,
    Choice,
    Date,
    DateTime,
    Decimal,
    Equals,
    Group,
    In,
    Integer,
    Money,
    Scene,
    SetupError,
    Text,
)
from tests.support.files import read
from tests.support.site import refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")


def shown(site):
    return [row[1] for row in site.admin.export("values")[1:]]


def test_money_from_cents_is_exact(deploy, values):
    site = deploy(values(sa.BigInteger, [0, -2, -4200, 199, 2**63 - 1, None], Money, cents=True))
    assert shown(site) == ["0.00", "-0.02", "-42.00", "1.99", "92233720368547758.07", ""]


def test_money_from_floats_has_no_float_error_and_no_negative_zero(deploy, values):
    cells = [0.1 + 0.2, 1.005, 2.675, -0.004, -0.0, -0.005, 1e-9, 12345678901234.56, 1e20]
    expected = [
        "0.30",
        "1.01",
        "2.68",
        "0.00",
        "0.00",
        "-0.01",
        "0.00",
        "12345678901234.56",
        f"1{'0' * 20}.00",
    ]
    assert shown(deploy(values(sa.Double, cells, Money))) == expected


def test_decimals_have_their_places(deploy, values):
    site = deploy(
        values(
            sa.Numeric(12, 4), [Exact("1.5"), Exact("-0.0004"), Exact("2.0005")], Decimal, places=3
        )
    )
    assert shown(site) == ["1.500", "0.000", "2.001"]


def test_an_integer_field_takes_whole_numbers_of_any_type(deploy, values):
    assert shown(deploy(values(sa.Numeric(12, 2), [Exact("3"), Exact("-40"), None], Integer))) == [
        "3",
        "-40",
        "",
    ]


@pytest.mark.backends("sqlite")
def test_the_word_null_is_no_number(db, deploy, values):
    scene = values(sa.Numeric(4, 1), [None], Decimal)
    assert shown(site := deploy(scene)) == [""]
    db.execute(scene.rows.update().values({list(scene.rows.c)[-1]: sa.literal_column("'NULL'")}))
    assert site.admin.failure("values")["code"] == "unreadable_value"


def test_a_value_that_is_not_what_its_field_says_fails_the_task_unquoted(deploy, values, caplog):
    for field in (Integer, Decimal, Date, DateTime):
        site = deploy(values(sa.Text, [None, "", "=secret()"], field))
        error = site.admin.failure("values")
        assert error["code"] == "unreadable_value"
        assert "key '3', the value of V" in error["detail"]
    assert "secret" not in repr([error, site.events(), [vars(record) for record in caplog.records]])
    assert (
        deploy(values(sa.Numeric(4, 1), [Exact("2.5")], Integer)).admin.failure("values")["code"]
        == "unreadable_value"
    )


def test_choices_show_names_and_unknown_codes_as_they_are(deploy, values):
    class Status(enum.IntEnum):
        ON = 1

    site = deploy(
        values(sa.Integer, [1, 0, 7, None], Choice, names={Status.ON: "正常", "0": "停用"})
    )
    assert shown(site) == ["正常", "停用", "7", ""]


def test_booleans(deploy, values):
    assert shown(deploy(values(sa.Boolean, [True, False, None], Boolean, yes="是", no="否"))) == [
        "是",
        "否",
        "",
    ]


def test_dates_do_not_shift(deploy, values):
    site = deploy(
        values(sa.Date, [date(2024, 2, 1), date(1, 1, 1), None], Date),
        timezone="America/Los_Angeles",
    )
    assert shown(site) == ["2024-02-01", "0001-01-01", ""]


def test_naive_times_move_from_their_zone_even_when_the_clocks_change(db, deploy, values):
    cells = [
        datetime(2024, 1, 1, 12),
        datetime(2024, 7, 1, 12),
        datetime(2024, 3, 31, 2, 30),
        datetime(2024, 10, 27, 2, 30),
    ]
    site = deploy(
        values(sa.DateTime, cells, DateTime, db.source(naive_timezone="Europe/Berlin")),
        timezone="UTC",
    )
    assert shown(site) == [
        "2024-01-01 11:00:00",
        "2024-07-01 10:00:00",
        "2024-03-31 01:30:00",
        "2024-10-27 00:30:00",
    ]


@pytest.mark.parametrize("backend", ["postgresql"])
def test_endless_times_are_shown_as_they_are(db, deploy, values, format):
    scene = values(sa.DateTime(timezone=True), [], DateTime, db.source(naive_timezone=None))
    db.execute(
        f"INSERT INTO {scene.rows.name}"
        " VALUES (1, 'infinity'), (2, '-infinity'), (3, '2024-01-01 00:00Z')"
    )
    rows = deploy(scene).admin.export("values", format)
    assert [str(row[1]) for row in rows[1:3]] == ["infinity", "-infinity"]
    assert str(rows[3][1]).startswith("2024-01-01")


@pytest.mark.slow
def test_a_column_that_is_null_throughout_the_first_shard(deploy, values, format):
    for type_, value, field, options, text in [
        (sa.Integer, 150, Money, {"cents": True}, "1.5"),
        (sa.Integer, 7, Integer, {}, "7"),
        (sa.DateTime, datetime(2024, 1, 1, 8), DateTime, {}, "2024-01-01 08:00:00"),
        (sa.Date, date(2024, 1, 1), Date, {}, "2024-01-01"),
        (sa.Boolean, True, Boolean, {}, "yes"),
        (sa.Text, "x", Text, {}, "x"),
    ]:
        scene = values(type_, [None, None, value], field, **options)
        rows = deploy(scene, shard_rows=2).admin.export("values", format)
        assert rows[1:3] == [["1", ""], ["2", ""]]
        assert str(rows[3][1]).startswith(text)


class TestLoadedValues:
    @pytest.fixture
    def calls(self):
        return []

    @pytest.fixture
    def site(self, db, deploy, people, person, calls):
        dept = db.table("dept", {"id": sa.Integer, "name": sa.Text}, [(10, "=Sales")])

        def load(wanted):
            calls.append((list(wanted.ids), set(wanted.names)))
            rows = wanted.connection.execute(dept.select().where(wanted.among(dept.c.id)))
            return {
                row.id: {"name": row.name, "opened": datetime(2024, 1, 1, tzinfo=UTC), "fee": 5}
                for row in rows
            }

        depts = Batch(load, by=person.c.dept)
        fields = [
            Text("id", "Id", person.c.id),
            Text("dept", "Dept", depts["name"]),
            DateTime("opened", "Opened", depts["opened"]),
            Money("fee", "Fee", depts["fee"], cents=True),
        ]
        db.let_tables_age()
        return deploy(people(fields=fields), shard_rows=4, timezone="Asia/Shanghai")

    def test_they_come_in_one_call_a_shard(self, site, calls):
        rows = site.admin.export("people")
        assert rows[2:4] == [["2", "=Sales", "2024-01-01 08:00:00", "0.05"], ["3", "", "", ""]]
        assert calls == [([10, 20], {"name", "opened", "fee"})]

    def test_only_granted_ones_are_asked_for_and_only_in_their_rows(self, site, calls):
        site.host.add(
            "ann",
            {"sales": ALL, "support": In("self", [1])},
            roles=["sales", "support"],
            permissions=["people"],
        )
        site.admin.grant("sales", "people", ["id"])
        assert site.user("ann").column("people") == list("12345")
        assert calls == []
        site.admin.grant("support", "people", ["dept"])
        assert site.user("ann").export("people")[1:3] == [["1", "=Sales"], ["2", ""]]
        assert calls == [([10], {"name"})]


class TestGroups:
    @pytest.fixture
    def card(self, db):
        rows = [(1, 1, "a", 100), (1, 2, "b", 250), (3, 3, "c", 1), (None, 9, "loose", 0)]
        return db.table(
            "card",
            {"owner": sa.Integer, "slot": sa.Integer, "code": sa.Text, "cents": sa.Integer},
            rows,
        )

    @pytest.fixture
    def site(self, deploy, people, person, card):
        members = [Text("code", "Code", card.c.code), Money("sum", "Sum", card.c.cents, cents=True)]
        cards = Group(
            "cards",
            "Cards",
            rows=card,
            on=card.c.owner == person.c.id,
            slot=card.c.slot,
            fields=members,
        )
        return deploy(
            people(
                fields=[Text("id", "Id", person.c.id), cards, Text("name", "Name", person.c.name)]
            ),
            shard_rows=2,
        )

    def test_slots_are_those_of_the_rows_in_scope_and_at_least_one(self, site):
        site.host.scopes["1"] = In("dept", [10])
        assert site.admin.export("people") == [
            ["Id", "Code 1", "Sum 1", "Code 2", "Sum 2", "Name"],
            ["1", "a", "1.00", "b", "2.50", "Ann"],
            ["2", "", "", "", "", "Bob"],
        ]
        assert site.admin.export("people", filters={"ids": [2]}) == [
            ["Id", "Code 1", "Sum 1", "Name"],
            ["2", "", "", "Bob"],
        ]

    def test_an_entry_stays_in_its_own_slot(self, site):
        assert site.admin.export("people")[3] == ["3", "", "", "", "", "c", "0.01", "Cai"]

    def test_the_headers_are_frozen(self, db, site, card):
        shrunk = site.admin.submit("people", filters={"ids": [3]})
        db.execute(card.delete().where(card.c.owner == 3))
        assert read(site.admin.download(shrunk), "csv")[1] == ["3", *[""] * 6, "Cai"]
        grown = site.admin.submit("people")
        db.insert(card, [(2, 3, "late", 0)])
        error = site.admin.finish(grown)["error"]
        assert error["code"] == "slots_grew"
        assert "key '2'" in error["detail"]

    def test_no_entry_is_dropped_or_overwritten(self, db, site, card):
        db.insert(card, [(1, 2, "twin", 0), (2, None, "nowhere", 0), (4, 101, "far", 0)])
        assert site.admin.failure("people", filters={"ids": [1]})["code"] == "slot_invalid"
        assert site.admin.failure("people", filters={"ids": [2]})["code"] == "slot_invalid"
        refused(site.admin.request("people"), 422, "too_many_slots")


def test_a_groups_entries_and_a_batchs_values_stay_in_their_tenant(db, deploy):
    head = db.table("head", {"tenant": sa.Text, "no": sa.Integer}, [("a", 1), ("b", 1)])
    line = db.table(
        "line",
        {"tenant": sa.Text, "no": sa.Integer, "item": sa.Text},
        [("a", 1, "own"), ("b", 1, "theirs")],
    )

    def scene(on):
        slot = sa.func.row_number().over(partition_by=line.c.no, order_by=line.c.item)
        lines = Group(
            "lines",
            "Lines",
            rows=line,
            on=on,
            slot=slot,
            fields=[Text("item", "Item", line.c.item)],
        )
        parts = {
            "rows": head,
            "key": list(head.c),
            "tenant": head.c.tenant,
            "scope": UNSCOPED,
            "fields": [lines],
        }
        return Scene("heads", source=db.source(), **parts)

    with pytest.raises(SetupError, match="other tenants' entries"):
        deploy(scene(line.c.no == head.c.no))
    site = deploy(scene((line.c.no == head.c.no) & (line.c.tenant == head.c.tenant)))
    site.host.add("boss", super_admin=True, tenant="a")
    assert site.user("boss").export("heads") == [["Item 1"], ["own"]]

    def load(wanted):
        return {
            row.no: row._mapping
            for row in wanted.connection.execute(line.select().where(wanted.among(line.c.no)))
        }

    def loaded(**tenant):
        return replace(
            site.gate.scenes["heads"],
            fields=[Text("i", "I", Batch(load, by=head.c.no, **tenant)["item"])],
        )

    with pytest.raises(SetupError, match="other tenants' values"):
        deploy(loaded())
    assert deploy(loaded(tenant=line.c.tenant), host=site.host).user("boss").column("heads") == [
        "own"
    ]


def test_a_loader_may_spell_a_uuid_any_way_but_a_near_miss_fails(deploy, values):
    def loaded(answer):
        return lambda key, label, column: Text(key, label, Batch(answer, by=column)["v"])

    id_ = uuid.UUID(int=0xABC << 100)
    assert shown(deploy(values(sa.Uuid, [id_], loaded(lambda _: {id_: {"v": "found"}})))) == [
        "found"
    ]
    site = deploy(values(sa.Text, ["ab"], loaded(lambda _: {"AB  ": {"v": "found"}})))
    assert site.admin.failure("values")["code"] == "batch_mismatch"


def test_the_last_time_of_the_calendar_survives_the_move_to_another_zone(deploy, values, format):
    site = deploy(
        values(sa.DateTime, [datetime(9999, 12, 31, 23, 59, 59)], DateTime),
        timezone="Asia/Shanghai",
    )
    assert site.admin.export("values", format)[1][1] == "10000-01-01 07:59:59"


def test_a_reflected_name_serves_as_a_label(db, deploy, people, person):
    (reflected,) = db.source().tables("person")
    every_column = [Text(c.name, c.name, person.c[c.name]) for c in reflected.c]
    assert deploy(people(fields=every_column)).admin.export("people")[0][0] == "id"


@pytest.mark.parametrize("backend", ["postgresql"])
def test_postgresqls_own_types(db, deploy):
    db.execute("CREATE TYPE mood AS ENUM ('calm', 'busy'); CREATE DOMAIN code AS int")
    db.execute("CREATE TABLE odd (id code, mood mood, address inet, price money)")
    db.execute("INSERT INTO odd VALUES (1, 'calm', '192.0.2.1', 1), (2, 'busy', NULL, 2)")
    (odd,) = (source := db.source()).tables("odd")

    def scene(field):
        parts = {
            "rows": odd,
            "key": odd.c.id,
            "scope": UNSCOPED,
            "filters": {"mood": Equals(odd.c.mood)},
        }
        return Scene("odd", source=source, fields=[field], **parts)

    site = deploy(scene(Text("address", "Address", odd.c.address)))
    assert site.admin.column("odd", {"mood": "calm"}) == ["192.0.2.1"]
    refused(site.admin.request("odd", filters={"mood": "cross"}), 422, "invalid_filter")
    with pytest.raises(SetupError, match="Cast it"):
        deploy(scene(Money("price", "Price", odd.c.price, cents=False)))


def test_whole_floats_keep_their_digits_and_find_their_names(deploy, values):
    assert shown(deploy(values(sa.Double, [13812345678.0, 0.5]))) == ["13812345678", "0.5"]
    assert shown(deploy(values(sa.Double, [1234567890123456.0, 1e15], Integer))) == [
        "1234567890123456",
        f"1{'0' * 15}",
    ]
    assert (
        deploy(values(sa.Double, [123456789012345.6], Integer)).admin.failure("values")["code"]
        == "unreadable_value"
    )
    assert shown(deploy(values(sa.Numeric(3, 1), [Exact("1.0")], Choice, names={1: "one"}))) == [
        "one"
    ]


@pytest.mark.backends("postgresql", "mariadb")
def test_an_exact_decimal_is_rounded_once(deploy, values):
    assert shown(deploy(values(sa.Numeric(30, 16), [Exact("1234.5649999999999999")], Money))) == [
        "1234.56"
    ]


def test_a_boolean_is_one_of_its_two_words_or_fails(deploy, values, people, person):
    assert shown(deploy(values(sa.Text, ["t", "FALSE", "-1", "0", ""], Boolean))) == [
        "yes",
        "no",
        "yes",
        "no",
        "",
    ]
    assert (
        deploy(values(sa.Text, ["banana"], Boolean)).admin.failure("values")["code"]
        == "unreadable_value"
    )
    typed_as_a_number = Choice("c", "C", person.c.status.op(">")(0), {True: "on", False: "off"})
    assert deploy(people(fields=[typed_as_a_number])).admin.column("people")[:2] == ["off", "on"]
