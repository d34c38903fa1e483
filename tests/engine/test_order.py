"""A file has the order of the list that it was requested from.

An order reveals nothing that the file does not show.
"""

import pytest
import sqlalchemy as sa

from exportgate import ALL, Batch, In, Policy, Text, masks
from exportgate.web import list_router
from tests.support.files import read
from tests.support.site import UNENCRYPTED, ok, refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")


@pytest.fixture
def start(deploy, people, person):
    def start(order=(), **options):
        fields = [
            Text("id", "Id", person.c.id),
            Text("name", "Name", person.c.name),
            Text("status", "Status", person.c.status),
            Text("phone", "Phone", person.c.phone, mask=masks.PHONE),
            Text("hidden", "Hidden", person.c.dept, visible_to=lambda viewer: False),
            Text("note", "Note", Batch(lambda wanted: {}, by=person.c.id)["v"]),
        ]
        site = deploy(
            people(fields=fields, order=order), shard_rows=2, **{"policy": UNENCRYPTED} | options
        )
        site.host.add("ann", roles=["sales"], permissions=["people"])
        site.admin.grant("sales", "people", ["id", "status", "phone", "hidden", "note"])
        site.host.add(
            "cai",
            {"sales": ALL, "support": In("self", [2, 3])},
            roles=["sales", "support"],
            permissions=["people"],
        )
        site.admin.grant("support", "people", ["name", "phone.full"])
        return site

    return start


def ids(user, order=None, **members):
    return "".join(user.column("people", order=order, **members))


@pytest.mark.lengthy
def test_the_request_sorts_first_then_the_scene_then_the_key(start, person):
    admin = start().admin
    assert [ids(admin, order) for order in (["-name"], ["-status"], ["status", "-id"], [])] == [
        "54321",
        "24513",
        "31542",
        "12345",
    ]
    assert ids(admin, " -status， -phone.full,status", plain=True) == "54231"
    assert ids(start(order=person.c.name.desc()).admin, ["status"]) == "31542"


def test_only_fields_that_the_account_gets_in_plain_sort(start):
    site = start()
    for key in ("phone", "-phone.full", "name", "hidden"):
        refused(site.user("ann").request("people", order=[key]), 403, "order_forbidden")
    for key in ("note", "nothing", "", "id; DROP TABLE person", "--id"):
        assert (
            "id, status"
            in refused(site.user("ann").request("people", order=[key]), 422, "invalid_order")[
                "detail"
            ]
        )
    for order in (7, [7], ["id"] * 101):
        refused(site.admin.request("people", order=order), 422, "invalid_request")
    refused(
        site.admin.create({"scene": "people", "format": "csv", "order": ["id"]}),
        422,
        "invalid_request",
    )
    assert site.sql("SELECT id FROM tb_export_task") == []


@pytest.mark.parametrize("key", ["name", "phone"])
@pytest.mark.parametrize("by", ["request", "scene"])
def test_rows_without_the_plain_value_sort_as_if_they_had_none(start, person, key, by):
    site = start(order=person.c[key].desc() if by == "scene" else ())
    assert ids(site.user("cai"), [f"-{key}"] if by == "request" else None, plain=True) in (
        "32145",
        "14532",
    )


@pytest.mark.lengthy
def test_a_scenes_order_on_a_masked_field_is_only_for_those_who_get_it_in_plain(start, person):
    site = start(order=person.c.phone.desc(), routers=[list_router({"/people": "people"})])
    assert (ids(site.admin, plain=True), ids(site.admin), ids(site.user("ann"))) == (
        "54321",
        "12345",
        "12345",
    )
    assert [item["id"] for item in ok(site.user("ann").get("/people"))["items"]] == list("12345")


def test_the_order_is_on_record_bound_to_the_step_up_and_kept_by_a_rerun(start):
    site = start(policy=Policy(full_rows=1))
    ann = site.user("ann")
    proof = ann.prove(ann.request("people", order=["-id"]).json())
    refused(ann.request("people", headers=proof, order=["id"]), 403, "step_up_required")
    task = ann.finish(ann.submit("people", order=["-id"]))
    assert task["order"] == site.events("export.requested")[0]["order"] == ["-id"]
    site.clock.advance(hours=1)
    again = ok(
        ann.with_step_up(
            lambda proof: ann.post(f"/export-tasks/{task['id']}/rerun", headers=proof)
        ),
        202,
    )
    assert [row[0] for row in read(ann.download(again), "csv")[1:]] == list("54321")


@pytest.mark.backends("postgresql")
def test_a_type_without_an_order_sorts_as_text(deploy, values):
    assert deploy(values(sa.JSON, [{"b": 1}, {"a": 1}])).admin.column("values", order=["v"]) == [
        "2",
        "1",
    ]
