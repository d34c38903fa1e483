"""A field that is not granted cannot be read through a filter, an order or a list."""

import pytest
import sqlalchemy as sa

from exportgate import (
    ALL,
    UNSCOPED,
    AtLeast,
    Batch,
    Contains,
    Equals,
    Ids,
    In,
    Integer,
    OneOf,
    Scene,
    Text,
    Where,
    masks,
)
from exportgate.web import list_router
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")

COLUMNS = {
    "id": sa.Integer,
    "name": sa.Text,
    "salary": sa.Integer,
    "grade": sa.Integer,
    "site": sa.Integer,
}


@pytest.fixture
def staff(db):
    return db.table(
        "staff", COLUMNS, [(1, "Ann", 300, 3, 1), (2, "Bob", 100, 1, 1), (3, "Cai", 200, 2, 2)]
    )


@pytest.fixture
def start(db, deploy, staff):
    """`ann` is granted only the name."""

    def start(rows=staff, **parts):
        def name_grades(wanted):
            return {code: {"v": f"Grade {code}"} for code in wanted.ids}

        fields = [
            Text("number", "Number", rows.c.id),
            Text("name", "Name", rows.c.name),
            Text("greeting", "Greeting", "Dear " + rows.c.name),
            Integer("salary", "Salary", rows.c.salary),
            Text("grade", "Grade", Batch(name_grades, by=rows.c.grade)["v"]),
        ]
        filters = {
            "ids": Ids(rows.c.id),
            "from_number": AtLeast(rows.c.id),
            "name": Contains(rows.c.name),
            "earns": AtLeast(rows.c.salary),
            "earns_twice": Where(int, lambda value, _: rows.c.salary * 2 >= value),
            "grade": Equals(rows.c.grade),
            "site": Equals(rows.c.site),
        }
        usual = {
            "rows": rows,
            "key": rows.c.id,
            "scope": {"self": rows.c.id},
            "fields": fields,
            "filters": filters,
        }
        site = deploy(
            Scene("s", source=db.source(), **usual | parts), routers=[list_router({"/staff": "s"})]
        )
        site.host.add("ann", roles=["sales"], permissions=["export:s"])
        site.admin.grant("sales", "s", [parts["fields"][-1].key if "fields" in parts else "name"])
        return site

    return start


def test_filters_keep_to_granted_fields_in_exports_and_in_lists(start):
    ann = start().user("ann")
    for name in ("earns", "earns_twice", "grade", "from_number"):
        refused(ann.request("s", filters={name: 2}), 403, "filter_forbidden")
        refused(ann.get("/staff", **{name: 2}), 403, "filter_forbidden")
    # The ticked rows, a granted field, and a column that is no field at all.
    assert [
        ann.column("s", filters) for filters in ({"ids": [2]}, {"name": "bo"}, {"site": 2})
    ] == [
        ["Bob"],
        ["Bob"],
        ["Cai"],
    ]


def test_a_list_has_the_granted_fields_and_none_without_a_grant(start):
    site = start()
    page = ok(site.user("ann").get("/staff", ids=1))
    assert (page["items"], [column["key"] for column in page["columns"]]) == (
        [{"id": "1", "name": "Ann"}],
        ["name"],
    )
    site.admin.grant("sales", "s", [])
    refused(site.user("ann").get("/staff"), 403, "no_export_fields")


def test_a_scenes_order_does_not_rank_by_an_ungranted_field(start, staff):
    site = start(order=staff.c.salary)
    assert site.user("ann").column("s") == ["Ann", "Bob", "Cai"]
    assert [item["name"] for item in ok(site.user("ann").get("/staff"))["items"]] == [
        "Ann",
        "Bob",
        "Cai",
    ]
    site.admin.grant("sales", "s", ["name", "salary"])
    assert site.user("ann").column("s") == ["Bob", "Cai", "Ann"]


def test_under_per_role_scope_a_filter_and_a_list_reach_only_the_rows_where_the_field_is_granted(
    start,
):
    site = start()
    site.admin.grant("support", "s", ["salary"])
    scopes = {"sales": ALL, "support": In("self", [2])}
    site.host.add("cai", scopes, roles=scopes, permissions=["export:s"])
    cai = site.user("cai")
    assert (cai.column("s", {"earns": 0}), cai.column("s", {"name": "a"})) == (
        ["Bob"],
        ["Ann", "Cai"],
    )
    assert [item["salary"] for item in ok(cai.get("/staff"))["items"]] == [None, "100", None]


def test_a_scene_can_say_that_its_list_shows_all_fields(start, staff):
    site = start(list_shows_all_fields=True, order=staff.c.salary)
    assert site.user("ann").export("s", filters={"earns": 200}) == [["Name"], ["Cai"], ["Ann"]]
    site.admin.grant("sales", "s", [])
    assert [item["salary"] for item in ok(site.user("ann").get("/staff"))["items"]] == [
        "100",
        "200",
        "300",
    ]


def test_saying_so_fails_no_waiting_task(start):
    task = start().user("ann").submit("s")
    assert start(list_shows_all_fields=True).user("ann").finish(task)["status"] == "completed"


def test_in_a_view_any_column_may_be_a_copy_of_an_ungranted_field(db, start):
    db.execute("CREATE VIEW copied AS SELECT id, name, salary, grade, salary AS site FROM staff")
    view = sa.Table("copied", sa.MetaData(), *(sa.Column(*column) for column in COLUMNS.items()))
    ann = start(rows=view).user("ann")
    refused(ann.request("s", filters={"site": 100}), 403, "filter_forbidden")
    assert ann.column("s", {"name": "bo"}) == ["Bob"]


def test_the_list_of_a_report_does_not_show_an_ungranted_group_as_its_id(start, staff):
    fields = [
        Text("salary", "Salary", staff.c.salary),
        Integer("people", "People", sa.func.count()),
    ]
    site = start(key=(), group_by=staff.c.salary, fields=fields, filters={})
    assert ok(site.user("ann").get("/staff"))["items"] == [{"id": None, "people": "1"}] * 3


def test_nor_does_a_list_show_an_ungranted_text_key(start, staff):
    fields = [Text("login", "Login", staff.c.name), Integer("salary", "Salary", staff.c.salary)]
    ann = start(key=staff.c.name, fields=fields, filters={"ids": Ids(staff.c.name)}).user("ann")
    assert {item["id"] for item in ok(ann.get("/staff"))["items"]} == {None}
    refused(ann.request("s", filters={"ids": ["Ann"]}), 403, "filter_forbidden")


def test_a_join_or_a_subquery_is_no_way_around(db, deploy, staff):
    twin = db.table("twin", {"name": sa.Text})
    grade = db.table("grade", {"id": sa.Integer, "label": sa.Text})
    bonus = db.table("bonus", {"staff_id": sa.Integer, "amount": sa.Integer})
    fields = [
        Text("name", "Name", staff.c.name, mask=masks.NAME),
        Text("grade", "Grade", grade.c.label),
        Text("bonus", "Bonus", Batch(lambda wanted: {}, by=staff.c.id)["amount"]),
    ]

    def has_bonus(value, _):
        return sa.exists().where(bonus.c.staff_id == staff.c.id, bonus.c.amount >= value)

    filters = {
        "twin": Contains(twin.c.name),
        "grade": Equals(staff.c.grade),
        "bonus": Where(int, has_bonus),
    }
    rows = staff.outerjoin(twin, twin.c.name == staff.c.name).outerjoin(
        grade, grade.c.id == staff.c.grade
    )
    parts = {
        "rows": rows,
        "key": staff.c.id,
        "scope": {"self": staff.c.id},
        "fields": fields,
        "filters": filters,
    }
    site = deploy(Scene("s", source=db.source(), **parts))
    site.host.add("ann", roles=["sales"], permissions=["export:s"])
    site.admin.grant("sales", "s", ["name"])
    for name in filters:
        refused(site.user("ann").request("s", filters={name: 1}), 403, "filter_forbidden")
    site.admin.grant("sales", "s", ["name", "grade", "bonus"])
    assert site.user("ann").column("s", {"grade": 1}) == ["B**"]
    assert site.user("ann").column("s", {"bonus": 1}) == []


def test_a_long_list_of_ids_is_no_subquery(db, deploy, staff):
    notes = Batch(lambda wanted: {}, by=staff.c.id)
    fields = [Text("id", "Id", staff.c.id), Text("note", "Note", notes["note"], sensitive=True)]
    parts = {"rows": staff, "key": staff.c.id, "filters": {"ids": Ids(staff.c.id)}}
    site = deploy(
        Scene("s", source=db.source(), permission="s", scope=UNSCOPED, fields=fields, **parts)
    )
    site.host.add("bob", roles=["sales"], permissions=["s"])
    site.admin.grant("sales", "s", ["id"])
    assert site.user("bob").column("s", {"ids": [1, *range(9000, 9500)]}) == ["1"]


def test_the_reading_of_pasted_text_tells_nothing_of_a_masked_value(start, staff):
    fields = [Text("name", "Name", staff.c.name, mask=masks.NAME)]
    admin = start(fields=fields, filters={"names": OneOf(staff.c.name)}).admin
    tasks = [
        admin.submit("s", filters={"names": f"{guess} zz\nother"}) for guess in ("Ann", "Nobody")
    ]
    assert [(task["status"], task["row_count"]) for task in tasks] == [
        ("awaiting_approval", None)
    ] * 2
