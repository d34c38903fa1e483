"""An account gets its own rows, and an unclear scope gives fewer, never more."""

import pytest
import sqlalchemy as sa

from exportgate import (
    ALL,
    NONE,
    SHARED,
    UNSCOPED,
    Equals,
    In,
    Related,
    Text,
    Where,
    all_of,
    any_of,
    given,
)
from tests.support.files import read_csv
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")


def test_scopes_combine_and_fail_closed(site):
    for scope, ids in [
        (ALL, "12345"),
        (NONE, ""),
        (In("dept", [10]), "12"),
        (In("dept", ["20"]), "34"),
        (In("dept", [10]) | In("self", [5]), "125"),
        (In("dept", [10, 20]) & In("self", [2, 3, 5]), "23"),
        (In("self", range(3, 50_000)), "345"),
        (In("self", [2, 1 << 40]), "2"),
        (In("dept", []), ""),
        (In("dept", [None]), ""),
        (any_of([]), ""),
        (all_of([]), ""),
    ]:
        site.host.scopes["ann"] = scope
        assert site.user("ann").column("people") == list(ids), scope


def test_scopes_cannot_be_combined_in_a_way_that_drops_one():
    with pytest.raises(TypeError, match="with & and"):
        _ = In("dept", [10]) and ALL
    with pytest.raises(TypeError, match="not one string"):
        In("dept", "10")


def test_a_scope_that_does_not_fit_refuses(site):
    for scope, status, code in [
        (In("region", [1]), 500, "scope_invalid"),
        (In("dept", ["ten"]), 500, "scope_invalid"),
        (None, 503, "identity_unavailable"),
        ({"sales": True}, 503, "identity_unavailable"),
    ]:
        site.host.scopes["ann"] = scope
        refused(site.user("ann").request("people"), status, code)
    assert site.sql("SELECT id FROM tb_export_task") == []


def test_a_filter_only_narrows_the_scope(site):
    ann = site.user("ann")
    assert ann.column("people", {"ids": [2, 3, 4]}) == ["2"]
    assert ann.column("people", {"dept": 20}) == []


@pytest.mark.parametrize(
    "raw", [sa.text, sa.literal_column, lambda sql: sa.and_(sa.text("id > 0"), sa.text(sql))]
)
def test_raw_sql_cannot_escape_the_scope(deploy, people, raw):
    either = "status = 0 OR status = 1"
    site = deploy(people(where=raw(either), filters={"any": Where(bool, lambda *_: raw(either))}))
    site.host.scopes["1"] = In("dept", [10])
    assert site.admin.column("people") == site.admin.column("people", {"any": True}) == ["1", "2"]


def test_a_dimension_may_lie_in_a_related_table(db, deploy, people, person):
    member = db.table(
        "member", {"person": sa.Integer, "club": sa.Text}, [(1, "a"), (1, "b"), (3, "b"), (4, "c")]
    )
    site = deploy(people(scope={"club": Related(member.c.club, on=member.c.person == person.c.id)}))
    site.host.scopes["1"] = In("club", ["a", "b"])
    assert site.admin.column("people") == ["1", "3"]


def test_an_unscoped_scene_gives_all_rows(deploy, people):
    site = deploy(people(scope=UNSCOPED))
    site.host.scopes["1"] = In("dept", [10])
    assert site.admin.column("people") == list("12345")


def test_a_column_has_values_only_in_the_rows_of_the_roles_that_grant_it(site, format):
    site.admin.grant("support", "people", ["phone"])
    scopes = {"sales": In("dept", [10]), "support": In("self", [2, 3]), "idle": ALL}
    site.host.add("bob", scopes, roles=scopes, permissions=["people"])
    assert site.user("bob").export("people", format)[1:] == [
        ["1", "Ann", ""],
        ["2", "Bob", "13800000002"],
        ["", "", "13800000003"],
    ]


def test_a_role_without_a_scope_has_no_rows(site):
    site.host.scopes["ann"] = {"support": ALL}
    assert site.user("ann").column("people") == []


def test_given_values_come_from_the_viewer_as_they_were_at_the_request(deploy, people, person):
    own = given(lambda context: context.viewer.attributes.get("dept"), sa.Integer)
    today = given(lambda context: context.today.isoformat(), sa.Text)
    site = deploy(
        people(where=person.c.dept == own, fields=[Text("d", "D", person.c.name + " " + today)])
    )
    site.host.add("ten", super_admin=True, attributes={"dept": 10})
    task = site.user("ten").submit("people")
    site.clock.advance(days=1)
    site.host.add("ten", super_admin=True, attributes={"dept": 20})
    assert read_csv(site.user("ten").download(task))[1:3] == [
        ["Ann 2026-03-01"],
        ["Bob 2026-03-01"],
    ]
    assert site.admin.column("people") == []


def test_a_field_can_be_blank_for_some_viewers(db, deploy, people, person):
    staff_only = Text(
        "phone", "Phone", person.c.phone, visible_to=lambda viewer: viewer.attributes.get("staff")
    )
    scene = people(
        fields=[Text("id", "Id", person.c.id), staff_only],
        filters={"p": Equals(person.c.phone + "")},
    )
    site = deploy(scene)
    site.host.add("staff", super_admin=True, attributes={"staff": True})
    assert site.user("staff").export("people", filters={"p": "13800000001"})[1:] == [
        ["1", "13800000001"]
    ]

    statements = []
    sa.event.listen(
        scene.source.engine, "before_cursor_execute", lambda *call: statements.append(call[2])
    )
    refused(site.admin.request("people", filters={"p": "13800000001"}), 403, "filter_forbidden")
    assert statements == []
    assert site.admin.export("people")[:2] == [["Id", "Phone"], ["1", ""]]
    assert statements
    assert not any("phone" in statement for statement in statements)


def test_no_kind_of_filter_reveals_a_blank_field(deploy, people, person):
    filters = {
        "raw": Where(
            str, lambda value, _: sa.text("PHONE LIKE :start").bindparams(start=f"{value}%")
        ),
        "search": Where(
            str, lambda value, _: (person.c.phone if len(value) == 11 else person.c.name) == value
        ),
    }
    site = deploy(
        people(
            fields=[Text("phone", "Phone", person.c.phone, visible_to=lambda _: False)],
            filters=filters,
        )
    )
    refused(site.admin.request("people", filters={"raw": "138"}), 403, "filter_forbidden")
    refused(
        site.admin.request("people", filters={"search": "13800000001"}), 403, "filter_forbidden"
    )
    assert site.admin.column("people", {"search": "Ann"}) == [""]


class TestTenants:
    @pytest.fixture
    def site(self, deploy, people, person):
        site = deploy(
            people(tenant=person.c.dept), people("plain"), people("shared", tenant=SHARED)
        )
        for tenant in (10, 20):
            site.host.add(f"boss{tenant}", id="9", super_admin=True, tenant=tenant)
            site.host.add(
                f"clerk{tenant}", id="8", roles=["sales"], permissions=["people"], tenant=tenant
            )
        return site

    def test_neither_all_nor_a_super_admin_lifts_the_tenant(self, site):
        assert site.user("boss10").column("people") == ["1", "2"]
        assert site.user("boss20").column("people") == ["3", "4"]

    def test_account_and_scene_must_agree_on_having_a_tenant(self, site):
        refused(site.admin.request("people"), 403, "scene_forbidden")
        refused(site.user("boss10").request("plain"), 403, "scene_forbidden")
        assert site.user("boss10").column("shared") == list("12345")

    def test_grants_tasks_and_events_stay_in_their_tenant(self, site):
        ten, twenty = site.user("boss10"), site.user("boss20")
        ten.grant("sales", "people", ["id"])
        refused(site.user("clerk20").request("people"), 403, "no_export_fields")
        twenty.grant("sales", "people", ["id", "name"])
        assert site.user("clerk10").export("people")[0] == ["Id"]

        task = ten.submit("people")
        refused(twenty.get(f"/export-tasks/{task['id']}"), 404, "task_not_found")
        assert ok(twenty.get("/export-tasks"))["items"] == []
        assert {event["tenant"] for event in ok(twenty.get("/export-audit"))["items"]} == {"20"}
