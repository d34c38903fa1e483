"""Each row exactly once, in a stable order, from a database that is only read."""

import random
import uuid
from datetime import date, datetime

import pytest
import sqlalchemy as sa

from exportgate import UNSCOPED, Batch, Decimal, In, Scene, Text
from tests.support.files import read
from tests.support.site import refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")

KEYS = {
    "scattered integers": (
        [sa.BigInteger],
        [(n,) for n in (-(2**63), -7, 0, 1, 900, 2**31, 2**63 - 1)],
    ),
    "text": (
        [sa.Text],
        [
            (text,)
            for text in ("", " a", "A", "a", 'q"{,}\\', "NULL", "1", "01", "张三", "\ufeffx^")
        ],
    ),
    "uuid": (
        [sa.Uuid],
        [(uuid.UUID(int=random.Random(n).getrandbits(128), version=4),) for n in range(7)],
    ),
    "day and number": (
        [sa.Date, sa.Integer],
        [(date(2024, 1, day), n) for day in (1, 2) for n in (1, 2)],
    ),
    "composite": (
        [sa.String(6), sa.Integer],
        [(kind, n) for kind in ("card", "device", "1") for n in (1, 2, 30)],
    ),
}


@pytest.mark.parametrize("shard_rows", [2, 1000])
@pytest.mark.parametrize("kind", KEYS)
def test_any_kind_of_key_under_any_order(db, deploy, kind, shard_rows):
    types, keys = KEYS[kind]
    columns = {f"k{index}": type_ for index, type_ in enumerate(types)} | {"place": sa.Integer}
    places = random.Random(1).sample(range(len(keys)), len(keys))
    table = db.table(
        "thing", columns, [(*key, place) for key, place in zip(keys, places, strict=True)]
    )
    *key, place = table.c
    scene = Scene(
        "things",
        source=db.source(),
        rows=table,
        key=key,
        order=place.desc(),
        scope=UNSCOPED,
        fields=[Text("p", "P", place)],
    )
    assert deploy(scene, shard_rows=shard_rows).admin.column("things") == [
        str(n) for n in sorted(places, reverse=True)
    ]


def test_tied_and_null_sort_values_with_rows_deleted_before_and_after_the_read(db, deploy, format):
    rows = [(n, datetime(2024, 1, 1)) for n in range(1, 11)] + [(11, None), (12, None)]
    table = db.table("log", {"id": sa.Integer, "at": sa.DateTime}, reversed(rows))
    fields = [Text("id", "Id", table.c.id)]
    order = table.c.at.desc().nulls_last()
    site = deploy(
        Scene(
            "log",
            source=db.source(),
            rows=table,
            key=table.c.id,
            order=order,
            scope=UNSCOPED,
            fields=fields,
        ),
        shard_rows=2,
    )
    task = site.admin.submit("log", format)
    db.execute(table.delete().where(table.c.id.in_([4, 7, 8])))
    site.service.work()
    db.execute(table.delete().where(table.c.id.in_([1, 12])))
    assert [int(row[0]) for row in read(site.admin.download(task), format)[1:]] == [
        1,
        2,
        3,
        5,
        6,
        9,
        10,
        11,
        12,
    ]
    for reported in (site.admin.task(task), site.events("export.completed")[0]):
        assert (reported["row_count"], reported["vanished_rows"]) == (9, 3)


def test_scope_applies_to_the_rows_as_they_are_at_the_read(db, site, person):
    site.host.scopes["1"] = In("dept", [10, 20])
    task = site.admin.submit("people")
    db.execute(person.update().where(person.c.id == 2).values(dept=30))
    site.service.work()
    db.execute(person.update().where(person.c.id == 2).values(dept=10))
    db.execute(person.update().where(person.c.id == 3).values(dept=30))
    assert [row[0] for row in read(site.admin.download(task), "csv")[1:]] == ["1", "3", "4"]


@pytest.mark.parametrize("when", ["in key order", "in another order"])
def test_a_join_that_multiplies_rows_fails_and_names_the_key(db, deploy, people, person, when):
    pet = db.table(
        "pet", {"owner": sa.Integer, "name": sa.Text}, [(1, "b"), (2, "a"), (3, "c"), (4, "d")]
    )
    order = [pet.c.name] if when == "in another order" else []
    site = deploy(
        people(rows=person.join(pet, pet.c.owner == person.c.id), order=order), shard_rows=2
    )
    task = site.admin.submit("people")
    db.insert(pet, [(2, "z")])
    error = site.admin.finish(task)["error"]
    assert error["code"] == "duplicate_key"
    assert "key '2'" in error["detail"]


@pytest.mark.slow
@pytest.mark.backends("sqlite")
def test_a_key_that_repeats_over_a_million_rows_later_is_found(db, deploy):
    table = db.table("many", {"id": sa.Integer, "place": sa.Integer})
    db.fill("many", 1_100_000, "n % 1099999, n")
    fields = [Text("id", "Id", table.c.id)]
    scene = Scene(
        "many",
        source=db.source(),
        rows=table,
        key=table.c.id,
        order=table.c.place,
        scope=UNSCOPED,
        fields=fields,
    )
    site = deploy(scene)
    task = site.approved(site.admin.submit("many"))
    site.service.work()
    assert "key '1'" in site.admin.task(task)["error"]["detail"]


def test_a_null_key_fails(deploy, people, person):
    assert (
        deploy(people(key=person.c.dept, where=person.c.id > 3)).admin.failure("people")["code"]
        == "unusable_key"
    )


def test_the_limit_on_rows_holds_at_the_request_and_at_dispatch(db, deploy, people, person):
    site = deploy(people(), max_rows=5)
    task = site.admin.submit("people")
    db.insert(person, [(6, "Fay", None, None, 0)])
    assert site.admin.finish(task)["error"]["code"] == "rows_grew"
    assert "5 rows" in refused(site.admin.request("people"), 422, "too_many_rows")["detail"]


@pytest.mark.lengthy
def test_long_values_are_read_in_pieces_and_none_is_lost(deploy, values):
    cells = [f"{n}:" + "x" * 30_000 for n in range(600)]
    assert [row[1] for row in deploy(values(sa.Text, cells)).admin.export("values")[1:]] == cells


@pytest.mark.lengthy
def test_separators_and_empty_first_values_shift_nothing(deploy, values):
    cells = ["", "a\x1fb", None, '","', "", 'c\\"]', "null", ",null,", "\\.", "ÿþý", "\r", '\n"\n']
    for shard_rows in (1, 2, 6):
        site = deploy(values(sa.Text, cells), shard_rows=shard_rows)
        assert [row[1] for row in site.admin.export("values")[1:]] == [cell or "" for cell in cells]


@pytest.mark.backends("sqlite")
@pytest.mark.lengthy
def test_json_stays_text_and_any_number_of_columns_is_read(db, deploy):
    db.execute("CREATE TABLE t (id integer, made text AS (json_array(id, 'a,b')))")
    db.execute("INSERT INTO t (id) VALUES (1)")
    t = sa.Table("t", sa.MetaData(), sa.Column("id", sa.Integer), sa.Column("made", sa.Text))
    fields = [Text("made", "M", t.c.made), *(Text(f"n{n}", "N", t.c.id + n) for n in range(250))]
    site = deploy(Scene("t", source=db.source(), rows=t, key=t.c.id, scope=UNSCOPED, fields=fields))
    assert site.admin.export("t")[1] == ['[1,"a,b"]', *map(str, range(1, 251))]


def test_the_business_database_cannot_be_written(db, deploy, people, person):
    def load(wanted):
        wanted.connection.execute(person.delete())

    site = deploy(people(fields=[Text("x", "X", Batch(load, by=person.c.id)["x"])]))
    assert site.admin.failure("people")["code"] == "source_unavailable"
    assert site.events("export.failed")[0]["causes"][-1]["sqlstate"] in ("25006", "SQLITE_READONLY")


def test_a_value_that_the_database_rejects_is_reported_as_that_and_not_retried(
    backend, deploy, people
):
    choking = {
        "sqlite": ["CAST(x'ff' AS TEXT)", "abs(-9223372036854775807 - person.id)"],
        "postgresql": ["1 / (person.id - 1)", "(SELECT person.id FROM generate_series(1, 2))"],
        "mariadb": ["9223372036854775807 + person.id", "(SELECT person.id UNION ALL SELECT 0)"],
    }
    for sql in choking[backend]:
        site = deploy(people(fields=[Text("x", "X", sa.literal_column(sql, sa.Text))]))
        before = site.clock()
        assert (site.admin.failure("people")["code"], site.clock()) == ("data_unfit", before)


@pytest.mark.parametrize("part", ["where", "fields"])
def test_a_query_that_takes_too_long_is_stopped(db, deploy, people, part):
    endless = sa.literal_column(
        f"({db.series(10**12)} SELECT max(n + person.id) FROM series)", sa.Integer
    )
    slow = {"where": endless > 0} if part == "where" else {"fields": [Text("x", "X", endless)]}
    site = deploy(people(source=db.source(statement_timeout=0.3), **slow))
    error = site.admin.request("people").json() if part == "where" else site.admin.failure("people")
    assert error["code"] == "query_timeout"


@pytest.mark.parametrize("copy", [True, False])
def test_percent_signs_and_floats_in_a_scenes_sql_mean_the_same_on_every_path(
    db, deploy, people, person, copy
):
    odd = sa.text("id % 2 = 1 AND replace(name, 'A', '%') <> '%nn'")
    assert deploy(people(source=db.source(copy=copy), where=odd, scope=UNSCOPED)).admin.column(
        "people"
    ) == ["3", "5"]
    rounded_as_float = Decimal(
        "x",
        "X",
        (person.c.id + sa.literal(1 << 60, sa.BigInteger)) * sa.literal(0.5, sa.Double),
        places=0,
    )
    site = deploy(people(source=db.source(copy=copy), fields=[rounded_as_float]))
    assert len(set(site.admin.column("people"))) == 1
