"""A list takes its filters in a body too, and says how its rows can be picked for an export."""

import pytest
import sqlalchemy as sa

from exportgate import Ids, In, Policy, Text
from exportgate.web import list_router
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")
on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])


@pytest.fixture
def start(deploy, people):
    def started(policy=None, **parts):
        site = deploy(people(**parts), policy=policy, routers=[list_router({"/people": "people"})])
        site.host.add("ann", In("dept", [10]), roles=["sales"], permissions=["people"])
        site.admin.grant("sales", "people", ["name"])
        return site

    return started


@on_sqlite
def test_a_body_gives_the_pages_of_the_get_within_the_same_budget(start):
    site = start(policy=Policy(list_rows=3))
    ann = site.user("ann")
    search = {"filters": {"ids": list(range(1, 5201))}, "limit": 1}
    first = ok(ann.post("/people/search", search))
    second = ok(ann.post("/people/search", search | {"cursor": first["next"]}))
    assert (first["items"], first["total"]) == ([{"id": "1", "name": "Ann"}], 2)
    assert second == ok(ann.get("/people", cursor=first["next"]))
    assert [event["row_count"] for event in site.events("list.read")] == [1, 1, 1]
    refused(ann.post("/people/search", search), 429, "list_budget_spent")


@on_sqlite
def test_a_filter_in_the_wrong_place_is_refused_and_not_ignored(start):
    site = start()
    for body in ({"status": 1}, {"filters": None}, {"filters": []}, {"limit": 101}, None):
        refused(site.admin.post("/people/search", body), 422, "invalid_request")
    refused(site.admin.post("/people/search?status=1", {}), 422, "invalid_request")
    refused(site.admin.post("/people/search", {"filters": {"x": 1}}), 422, "unknown_filter")
    for value in ({"a": 1}, [[1]], "x"):
        answer = site.admin.post("/people/search", {"filters": {"status": value}})
        refused(answer, 422, "invalid_filter")
    assert site.events("list.read") == []


@on_sqlite
def test_selected_rows_are_anded_with_the_scope(start):
    site = start()
    selection = ok(site.admin.get("/people", limit=3))["selection"]
    assert selection == {"filter": "ids", "values": ["1", "2", "3"]}
    assert site.user("ann").column("people", {"ids": selection["values"]}) == ["Ann", "Bob"]


@on_sqlite
def test_a_field_named_id_does_not_decide_which_row_is_selected(start, person):
    site = start(fields=[Text("id", "Id", person.c.dept), Text("name", "Name", person.c.name)])
    page = ok(site.admin.get("/people", limit=2))
    assert [item["id"] for item in page["items"]] == ["10", "10"]
    assert page["selection"]["values"] == ["1", "2"]


def as_text(column):
    return sa.cast(column, sa.String(20))


def test_a_key_of_two_columns_is_selected_only_by_a_filter_that_spells_it(start, person):
    c = person.c
    filters = {
        "part": Ids(c.status),
        "swapped": Ids(as_text(c.id) + ":" + as_text(c.status)),
        "both": Ids(as_text(c.status) + ":" + as_text(c.id)),
    }
    site = start(key=[c.status, c.id], filters=filters)
    selection = ok(site.admin.get("/people", limit=3))["selection"]
    assert selection == {"filter": "both", "values": ["0:1", "0:3", "1:2"]}
    assert site.admin.column("people", {"both": selection["values"][1:]}) == ["3", "2"]


@on_sqlite
def test_no_selection_is_offered_that_would_give_other_rows_or_show_a_hidden_key(start, person):
    for filters in ({}, {"ids": Ids(person.c.dept)}, {"ids": Ids(person.c.id + 1)}):
        assert ok(start(filters=filters).admin.get("/people"))["selection"] is None
    site = start(key=person.c.phone, filters={"ids": Ids(person.c.phone)})
    assert ok(site.admin.get("/people"))["selection"]["values"][0] == "13800000001"
    assert ok(site.user("ann").get("/people"))["selection"] is None
