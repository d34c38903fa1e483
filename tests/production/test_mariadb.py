"""What is particular to MySQL and MariaDB. The scenes' other tests run on MariaDB too."""

import pytest
import sqlalchemy as sa

from exportgate import (
    UNSCOPED,
    AtLeast,
    AtMost,
    Batch,
    Boolean,
    Choice,
    Contains,
    Date,
    DateTime,
    Equals,
    FromDay,
    In,
    Integer,
    Money,
    Scene,
    SetupError,
    Text,
    ToDay,
)
from exportgate.web import list_router
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("mariadb")


@pytest.fixture
def reflected(db):
    """Creates the table `t`, with these columns after its id.

    Returns its columns, and a function that declares its scene.
    """

    def create(columns, rows, zone="Asia/Shanghai"):
        db.execute(f"CREATE TABLE t (id int PRIMARY KEY AUTO_INCREMENT, {columns})")
        with db.engine.begin() as connection:
            connection.exec_driver_sql("SET time_zone = '+00:00', sql_mode = ''")
            connection.exec_driver_sql(
                f"INSERT INTO t VALUES {', '.join(f'(NULL, {row})' for row in rows)}"
            )
        (table,) = (source := db.source(naive_timezone=zone)).tables("t")

        def scene(*fields, **parts):
            return Scene(
                "t",
                source=source,
                rows=table,
                fields=fields,
                **{"key": table.c.id, "scope": UNSCOPED} | parts,
            )

        return table.c, scene

    return create


@pytest.mark.parametrize("ordered", [False, True])
def test_keys_that_differ_only_in_case_accent_or_padding_are_each_exported_once(
    deploy, reflected, ordered
):
    keys = ["e", "E", "é", "e ", "😀", "😁", "f"]
    c, scene = reflected("k varchar(9)", [f"'{key}'" for key in keys])
    site = deploy(
        scene(Text("k", "K", c.k), key=c.k, order=[c.id] if ordered else []), shard_rows=2
    )
    assert sorted(site.admin.column("t")) == sorted(keys)


@pytest.mark.backends("sqlite", "postgresql", "mariadb")
def test_a_scope_and_a_tenant_match_only_their_very_text(db, deploy, backend):
    loose = {"sqlite": "text COLLATE NOCASE", "postgresql": "citext", "mariadb": "varchar(9)"}[
        backend
    ]
    if db.is_postgresql:
        db.execute("CREATE EXTENSION citext")
    db.execute(f"CREATE TABLE t (id int, owner {loose})")
    db.execute("INSERT INTO t VALUES (1, 'ann'), (2, 'ANN'), (3, 'ann '), (4, 'ánn')")
    (t,) = (source := db.source()).tables("t")
    parts = {"source": source, "rows": t, "key": t.c.id, "fields": [Text("id", "Id", t.c.id)]}
    site = deploy(
        Scene("owned", scope={"owner": t.c.owner}, filters={"owner": Equals(t.c.owner)}, **parts),
        Scene("let", scope=UNSCOPED, tenant=t.c.owner, **parts),
        Scene("keyed", scope={"id": t.c.id}, **parts | {"key": t.c.owner}),
    )
    # As the host's list page has it.
    assert site.admin.column("owned", {"owner": "ann"})[:2] == ["1", "2"]
    site.host.scopes["1"] = In("owner", ["ann"])
    site.host.add("boss", super_admin=True, tenant="ANN")
    assert (site.admin.column("owned"), site.user("boss").column("let")) == (["1"], ["2"])
    site.host.scopes["1"] = In("id", [1])
    seen = [site.service.lists.can_see(site.admin.caller, "keyed", [key]) for key in ("ann", "ANN")]
    assert seen == [True, False]


def test_a_timestamp_is_an_instant_and_a_datetime_is_in_the_sources_zone(deploy, reflected):
    rows = [
        "'2024-01-31 15:59:59', '2024-01-31 23:59:59'",
        "'2024-01-31 16:30:00.5', '2024-02-01 00:30:00.5'",
    ]
    c, scene = reflected("ts timestamp(3) NULL, dt datetime(3)", rows)
    filters = {
        "ts_from": FromDay(c.ts),
        "ts_to": ToDay(c.ts),
        "dt_from": FromDay(c.dt),
        "dt_to": ToDay(c.dt),
    }
    declared = scene(DateTime("ts", "Ts", c.ts), DateTime("dt", "Dt", c.dt), filters=filters)
    site = deploy(declared, timezone="Asia/Shanghai")
    for name in ("ts", "dt"):
        assert site.admin.export("t", filters={f"{name}_from": "2024-02-01"})[1:] == [
            ["2024-02-01 00:30:00"] * 2
        ]
        assert site.admin.export("t", filters={f"{name}_to": "2024-01-31"})[1:] == [
            ["2024-01-31 23:59:59"] * 2
        ]
    assert (
        deploy(declared, timezone="America/New_York").admin.export("t")[2]
        == ["2024-01-31 11:30:00"] * 2
    )
    with pytest.raises(SetupError, match="the field 'ts' is a TIMESTAMP in the database"):
        deploy(scene(DateTime("ts", "Ts", sa.type_coerce(c.ts, sa.DateTime))))


def test_zero_dates_bits_floats_and_bytes(deploy, reflected):
    rows = [
        "'0000-00-00', '0000-00-00 00:00:00', 0, 123456.78, x'00ff'",
        "'2024-02-01', '2024-02-01', 1, 0.1, NULL",
    ]
    c, scene = reflected("d date, dt datetime, b bit(1), f float, raw varbinary(4)", rows)
    fields = [
        Date("d", "D", c.d),
        DateTime("dt", "Dt", c.dt),
        Boolean("b", "B", c.b),
        Money("f", "F", c.f),
    ]
    filters = {"to": ToDay(c.dt), "b": Equals(c.b), "min": AtLeast(c.f), "max": AtMost(c.f)}
    site = deploy(
        scene(*fields, Text("raw", "Raw", c.raw), filters=filters), timezone="Asia/Shanghai"
    )
    first = ["", "", "no", "123456.78", "00FF"]
    second = ["2024-02-01", "2024-02-01 00:00:00", "yes", "0.10", ""]
    assert site.admin.export("t")[1:] == [first, second]
    for given, row in [
        ({"to": "2030-01-01"}, second),
        ({"b": False}, first),
        ({"min": 0.1, "max": 0.1}, second),
    ]:
        assert site.admin.export("t", filters=given)[1:] == [row]


def test_older_character_sets(deploy, reflected):
    c, scene = reflected(
        "g varchar(9) CHARSET gbk, u varchar(9) CHARSET utf8mb3", ["'张三', 'a'", "'李四', '?'"]
    )
    site = deploy(
        scene(Text("g", "G", c.g), key=c.g, filters={"has": Contains(c.u), "is": Equals(c.u)})
    )
    assert sorted(site.admin.column("t")) == ["张三", "李四"]
    assert site.admin.column("t", {"has": "😀"}) == []
    refused(site.admin.request("t", filters={"is": "😀"}), 422, "value_unfit")


@pytest.mark.parametrize("shard_rows", [2, 2000])
@pytest.mark.parametrize(("charset", "letters"), [("latin1", "éüx"), ("gbk", "中文x")])
def test_no_row_is_missed_by_its_key_in_an_older_character_set(
    deploy, reflected, charset, letters, shard_rows
):
    keys = [f"{letters[n % 3]}{n}" for n in range(5 if shard_rows == 2 else 1200)]
    c, scene = reflected(
        f"k varchar(9) CHARSET {charset}, UNIQUE (k, id)", [f"'{key}'" for key in keys]
    )
    for key in ([c.k, c.id], c.k):
        site = deploy(scene(Text("k", "K", c.k), key=key), shard_rows=shard_rows)
        assert sorted(site.admin.column("t")) == sorted(keys)


def test_padded_numbers_years_short_floats_and_the_largest_keys(deploy, reflected):
    c, scene = reflected(
        "z int(5) zerofill, y year, f float, k bigint unsigned", [f"42, 2024, 2.675, {2**64 - 1}"]
    )
    fields = [
        Choice("z", "Z", c.z, {42: "found"}),
        Text("p", "P", c.z),
        Integer("y", "Y", c.y),
        Money("f", "F", c.f),
    ]
    assert deploy(scene(*fields, key=c.k)).admin.export("t")[1:] == [
        ["found", "00042", "2024", "2.68"]
    ]


def test_a_list_has_each_row_once_under_any_order(deploy, reflected):
    rows = [
        "'a', 'z', 0.1, 2, '30:00'",
        "'A', 'b', 0.1, 1, '99:00'",
        "'a ', 'z', 4.7, 10, '1:00'",
        "'á', 'b', 0, 1, 0",
    ]
    c, scene = reflected("k varchar(9), e enum('z', 'b'), f float, b bit(4), t time", rows)
    for order in ([], c.e, c.f, c.b.desc(), c.t):
        site = deploy(
            scene(Text("n", "N", c.id), key=c.k, order=order), routers=[list_router({"/t": "t"})]
        )
        page, listed = {"next": ""}, []
        for _ in rows:
            page = ok(site.admin.get("/t", limit=1, cursor=page["next"]))
            listed += [item["n"] for item in page["items"]]
        assert (listed, page["next"]) == (site.admin.column("t"), None)


@pytest.mark.parametrize("engine", ["MyISAM", "Aria"])
def test_a_table_without_snapshots_is_still_one_state_with_its_loaded_values(db, deploy, engine):
    table = db.table("balance", {"id": sa.Integer, "amount": sa.Integer}, [(1, 0)])
    db.execute(f"ALTER TABLE balance ENGINE = {engine}")
    db.let_tables_age()
    changes = [2]

    def load(wanted):
        if changes[0]:
            changes[0] -= 1
            db.execute("UPDATE balance SET amount = amount + 1")
        return {row.id: {"v": row.amount} for row in wanted.connection.execute(table.select())}

    fields = [
        Text("read", "R", table.c.amount),
        Text("loaded", "L", Batch(load, by=table.c.id)["v"]),
    ]
    site = deploy(
        Scene("s", source=db.source(), rows=table, key=table.c.id, scope=UNSCOPED, fields=fields)
    )
    assert site.admin.export("s")[1:] == [["2", "2"]]
    changes[0] = 1000
    assert site.admin.failure("s")["code"] == "source_changing"
