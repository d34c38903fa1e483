"""A filter's named options tell an account nothing that its list could not."""

import pytest
import sqlalchemy as sa

from exportgate import (
    ALL,
    SHARED,
    Equals,
    In,
    Names,
    OneOf,
    Permission,
    Policy,
    SetupError,
    Text,
    masks,
)
from exportgate.web import list_router
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite")
on_all_databases = pytest.mark.backends("sqlite", "postgresql", "mariadb")


@pytest.fixture
def dept(db):
    columns = {"id": sa.Integer, "name": sa.Text, "firm": sa.Integer}
    return db.table("dept", columns, [(10, "North", 0), (20, "South", 0), (30, "Empty", 0)])


@pytest.fixture
def start(deploy, people, person, dept):
    """`ann` sees department 10, and is granted the people's names only."""

    def started(policy=None, names=None, **parts):
        names = names or Names(dept.c.id, dept.c.name, label="Department")
        filters = {
            "dept": Equals(person.c.dept, names=names),
            "depts": OneOf(person.c.dept, names=names),
            "status": Equals(person.c.status),
        }
        scene = people(**{"filters": filters} | parts)
        site = deploy(scene, policy=policy, routers=[list_router({"/people": "people"})])
        site.host.add("ann", In("dept", [10]), roles=["sales"], permissions=["people"])
        if "tenant" not in parts:
            site.admin.grant("sales", "people", ["name"])
        return site

    return started


@pytest.fixture
def with_dept_field(person, dept):
    def parts(**options):
        return {
            "rows": person.outerjoin(dept, dept.c.id == person.c.dept),
            "fields": [
                Text("name", "Name", person.c.name),
                Text("dept", "Department", dept.c.name, **options),
            ],
        }

    return parts


def ask(user, **members):
    return user.post("/export-filter-options", {"scene": "people", "filter": "dept"} | members)


def labels(user, **members):
    return [item["label"] for item in ok(ask(user, **members))["items"]]


@on_all_databases
def test_an_account_is_offered_only_what_its_own_rows_have(start, db):
    site = start()
    ann = site.user("ann")
    assert ok(ask(ann)) == {
        "items": [{"value": "10", "label": "North"}],
        "has_more": False,
        "offered": True,
    }
    assert labels(site.admin) == ["North", "South"]
    assert labels(site.admin, search="sOU") == labels(site.admin, search="20") == ["South"]
    assert labels(ann, search="South") == labels(ann, search="20") == labels(ann, search="%") == []
    assert labels(ann, values=[10, "20", 30, "x", 1 << 40]) == ["North"]
    assert labels(ann, values=[]) == []
    db.execute("UPDATE person SET dept = 20")
    assert labels(ann) == []


@on_all_databases
def test_text_ids_that_differ_in_case_are_different_options(start, db, person):
    owner = db.table("owner", {"id": sa.Text, "name": sa.Text}, [("Ann", "Ours"), ("ANN", "Other")])
    site = start(filters={"dept": Equals(person.c.name, names=Names(owner.c.id, owner.c.name))})
    db.insert(person, [(6, "ANN", None, 20, 0)])
    assert labels(site.user("ann")) == ["Ours"]
    assert labels(site.admin) == ["Other", "Ours"]


def test_options_are_bounded_and_a_search_reaches_each(start, db, person, dept):
    db.insert(dept, [(n, f"A {n} West", 0) for n in range(100, 130)] + [(130, "West", 0)])
    db.insert(person, [(n, "P", None, n, 0) for n in range(100, 131)])
    site = start(names=Names(dept.c.id, dept.c.name, where=dept.c.name != "North"))
    first = ok(ask(site.admin))
    assert (len(first["items"]), first["has_more"]) == (20, True)
    assert labels(site.admin, search="West")[0] == "West"
    assert labels(site.admin, search="129") == ["A 129 West"]
    assert labels(site.admin, search="North") == []


def test_another_tenants_name_for_the_same_id_is_not_offered(start, db, person, dept):
    db.insert(dept, [(10, "Theirs", 1)])
    site = start(tenant=person.c.status, names=Names(dept.c.id, dept.c.name, tenant=dept.c.firm))
    for tenant, expected in [("0", ["North", "South"]), ("1", ["Theirs"]), ("2", [])]:
        site.host.add(f"boss{tenant}", super_admin=True, tenant=tenant)
        assert labels(site.user(f"boss{tenant}")) == expected


def test_names_need_the_grant_of_the_field_that_shows_them(start, with_dept_field):
    site = start(**with_dept_field())
    ann = site.user("ann")
    for members in ({}, {"values": [10]}):
        assert ok(ask(ann, **members)) == {"items": [], "has_more": False, "offered": False}
    site.admin.grant("support", "people", ["dept"])
    site.host.add(
        "bob",
        {"sales": ALL, "support": In("dept", [20])},
        roles=["sales", "support"],
        permissions=["people"],
    )
    assert labels(site.user("bob")) == ["South"]


def test_the_grant_of_the_id_does_not_give_the_name(start, with_dept_field, person):
    parts = with_dept_field()
    parts["fields"].append(Text("dept_id", "Department id", person.c.dept))
    site = start(**parts)
    site.admin.grant("sales", "people", ["dept_id"])
    assert ok(site.user("ann").get("/people", dept=10))["total"] == 2
    assert labels(site.user("ann")) == []


@pytest.mark.parametrize(
    "guard", [{"mask": masks.NAME}, {"sensitive": True}, {"visible_to": lambda viewer: False}]
)
def test_guarded_names_are_offered_to_nobody(start, with_dept_field, guard):
    site = start(**with_dept_field(**guard), list_shows_all_fields=True)
    assert ok(ask(site.admin))["offered"] is False


def test_options_are_audited_and_taken_from_the_list_budget(start):
    site = start(policy=Policy(list_rows=3))
    assert labels(site.admin, search="th") == ["North", "South"]
    refused(ask(site.admin), 429, "list_budget_spent")
    ok(site.admin.get("/people", limit=1))
    refused(ask(site.admin, search="nothing"), 429, "list_budget_spent")
    event = site.events("list.read")[0]
    assert (event["options_of"], event["filters"], event["row_count"]) == (
        "dept",
        {"dept": "th"},
        2,
    )
    assert len(ok(site.security.get("/export-audit", type="list.read"))["items"]) == 2
    with site.log_refusing_events():
        assert "North" not in ask(site.user("ann")).text


def test_bad_requests_for_options_name_their_fault(start):
    site = start()
    refusal = refused(ask(site.admin, filter="status"), 422, "invalid_request")
    assert "dept, depts" in refusal["detail"]
    refused(ask(site.admin, values=list(range(21))), 422, "invalid_request")
    refused(ask(site.admin, values=[10], search="N"), 422, "invalid_request")
    refused(ask(site.admin, search="\0"), 422, "invalid_filter")
    refused(ask(site.security), 403, "scene_forbidden")


def test_an_approver_gets_the_names_that_the_requester_has(start):
    site = start(policy=Policy(approval_rows=1))
    ann = site.user("ann")
    task = ann.submit("people", filters={"dept": "10", "depts": [10, 20]}, reason="Count")
    path = f"/export-approvals/{task['id']}/filter-names"
    north = [{"value": "10", "label": "North"}]
    assert ok(site.security.get(path)) == {"dept": north, "depts": north}
    refused(ann.get(path), 403, "permission_denied")
    site.host.add("stranger", permissions=[Permission.APPROVE], tenant="other")
    refused(site.user("stranger").get(path), 404, "task_not_found")


def test_adding_names_fails_no_waiting_task(start, person, dept):
    before = start(filters={"dept": Equals(person.c.dept)})
    task = before.admin.submit("people", filters={"dept": 10})
    names = Names(dept.c.id, dept.c.name, label="Department")
    after = start(filters={"dept": Equals(person.c.dept, names=names)})
    assert after.admin.finish(task)["status"] == "completed"


def test_faulty_names_stop_the_start(start, person, dept):
    missing = sa.table("missing", sa.column("id", sa.Integer), sa.column("name", sa.Text))
    usual = (dept.c.id, dept.c.name)
    for fault, parts in {
        "two columns of one table": {"names": Names(dept.c.id, person.c.name)},
        "the filter's own type": {"names": Names(dept.c.name, dept.c.name)},
        "a name of type text": {"names": Names(dept.c.id, dept.c.firm)},
        "needs a `where`": {"names": Names(*usual, where=person.c.id > 0)},
        "has no `tenant`": {"tenant": person.c.status},
        "does not run": {"names": Names(missing.c.id, missing.c.name, tenant=SHARED)},
    }.items():
        with pytest.raises(SetupError, match=fault):
            start(**parts)
