"""Leaving granted columns out changes no row, and drops only the guards that have no cause left."""

import io
from zipfile import ZipFile

import httpx2
import pytest
import sqlalchemy as sa

from exportgate import Contains, Group, In, Number, Scene, Text, masks
from tests.support.files import read
from tests.support.site import UNENCRYPTED, ok, refused

sqlite_only = pytest.mark.backends("sqlite")


@pytest.fixture
def start(deploy, people, person):
    """Starts a site whose scene has a masked phone and a sensitive status."""

    def start(**parts):
        fields = [
            Text("id", "Id", person.c.id, identifying=True),
            Text("name", "Name", person.c.name),
            Text("phone", "Phone", person.c.phone, mask=masks.PHONE),
            Text("status", "Status", person.c.status, sensitive=True),
        ]
        usual = {"fields": fields, "optional_columns": True}
        return deploy(people(**usual | parts), policy=UNENCRYPTED)

    return start


def guards(site, **members):
    answer = site.admin.request("people", **members)
    if answer.status_code == 202:
        site.work()
        return []
    challenge = refused(answer, 403, "step_up_required")
    return [guard["code"] for guard in challenge["guards"] if guard["code"] != "needs_approval"]


def test_the_file_lacks_the_columns_and_the_log_says_so(start, format):
    site = start()
    assert ok(site.admin.get("/export-fields", scene="people"))["can_omit"] is True
    rows = site.admin.export("people", format, omit=["status", "phone.full", "status"])
    assert rows[:2] == [["Id", "Name"], ["1", "Ann"]]
    (event,) = site.events("export.requested")
    assert (event["fields"], event["options"]) == (
        ["id", "name"],
        {"omit": ["phone.full", "status"]},
    )
    (scene,) = ok(site.security.get("/export-audit/access-report"))["items"]
    assert set(scene["accounts"][0]["last_used"]) == {"id", "name"}


@sqlite_only
def test_it_is_off_by_default(start):
    site = start(optional_columns=False)
    assert "can_omit" not in ok(site.admin.get("/export-fields", scene="people"))
    refused(site.admin.request("people", omit=["name"]), 422, "omit_unavailable")
    assert site.admin.submit("people", omit=[])["options"] == {}


@sqlite_only
def test_an_unknown_key_and_no_column_at_all_are_refused(start):
    site = start()
    site.host.add("ann", roles=["sales"], permissions=["people"])
    site.admin.grant("sales", "people", ["id", "name"])
    ann = site.user("ann")
    problem = refused(ann.request("people", omit=["nmae"]), 422, "unknown_field")
    assert problem["detail"].endswith("Your export has: id, name.")
    refused(ann.request("people", omit=["name", "id"]), 422, "no_columns_left")
    for omit in (1, [1], {"id": True}):
        refused(ann.request("people", omit=omit), 422, "invalid_request")
    assert ann.export("people", omit=["id", "status"])[0] == ["Name"]


@pytest.mark.lengthy
def test_a_roles_rows_and_cap_stay_when_its_only_field_is_left_out(start):
    site = start()
    scopes = {"sales": In("dept", [10]), "support": In("dept", [20])}
    site.host.add("bob", scopes, roles=["sales", "support"], permissions=["people"])
    site.admin.grant("sales", "people", ["id"])
    site.admin.grant("support", "people", ["name"])
    bob = site.user("bob")
    whole = bob.export("people", order=["-name"])
    assert len(whole) == 5
    assert bob.export("people", order=["-name"], omit=["name"]) == [row[:1] for row in whole]
    # A reader of workbooks drops empty rows at the end, so count them in the sheet itself.
    workbook = ZipFile(io.BytesIO(bob.file("people", "xlsx", order=["-name"], omit=["name"])))
    assert workbook.read("xl/worksheets/sheet1.xml").count(b"<row ") == 5
    ok(site.admin.put("/roles/support/export-limits", {"scene": "people", "max_rows": 3}))
    refused(bob.request("people", omit=["name"]), 403, "over_cap")


def test_a_filter_and_either_order_still_read_an_omitted_field(start, person):
    site = start(order=[person.c.name.desc()])
    omit = ["name", "status"]
    assert site.admin.column("people", omit=omit) == list("54321")
    assert site.admin.column("people", order=["status"], omit=omit) == list("31542")
    assert site.admin.column("people", {"name": "e"}, omit=omit) == ["5", "4"]


@sqlite_only
def test_omitting_a_field_gives_no_order_by_its_hidden_values(start, person):
    site = start(order=[person.c.phone.desc()])
    assert site.admin.column("people", omit=["phone", "status"]) == list("12345")
    assert guards(site, omit=["phone", "status"]) == []
    refused(site.admin.request("people", omit=["phone"], order=["phone"]), 403, "order_forbidden")


@sqlite_only
def test_an_omitted_field_asks_for_its_guard_only_if_it_is_read(start, person):
    filters = {
        "phone": Contains(person.c.phone),
        "status": Contains(sa.cast(person.c.status, sa.Text)),
    }
    site = start(filters=filters)
    both = {"omit": ["phone", "status"], "plain": True}
    assert guards(site, plain=True) == ["sensitive_fields", "plain_text"]
    assert guards(site, plain=True, omit=["phone"]) == ["sensitive_fields"]
    assert guards(site, **both) == []
    assert site.events("export.plain_text_access") == []
    assert guards(site, order=["status"], **both) == ["sensitive_fields"]
    assert guards(site, order=["phone"], **both) == ["plain_text"]
    assert guards(site, filters={"status": "1"}, **both) == ["guarded_filter"]
    assert guards(site, filters={"phone": "138"}, **both) == ["guarded_filter", "masked_filter"]

    site = start(order=[person.c.status, person.c.phone])
    assert guards(site, **both) == ["sensitive_fields", "plain_text"]
    detail = site.admin.request("people", **both).json()["detail"]
    assert "Status (left out, but the rows are sorted by it)" in detail


@sqlite_only
def test_a_proof_does_not_cover_more_columns_and_a_rerun_adds_none(start):
    site = start()
    challenge = refused(site.admin.request("people", omit=["name"]), 403, "step_up_required")
    proof = site.admin.prove(challenge)
    refused(site.admin.request("people", headers=proof), 403, "step_up_required")
    task = site.admin.finish(site.admin.submit("people", omit=["status"]))
    site.clock.advance(hours=1)
    again = ok(site.admin.post(f"/export-tasks/{task['id']}/rerun"), 202)
    assert read(site.admin.download(again), "csv")[0] == ["Id", "Name", "Phone"]


@sqlite_only
def test_turning_the_option_off_fails_no_waiting_task(start):
    task = start().admin.submit("people", omit=["status"])
    content = start(optional_columns=False).admin.download(task)
    assert read(content, "csv")[0] == ["Id", "Name", "Phone"]


def test_a_report_keeps_its_groups_without_their_column(deploy, db, person):
    fields = [Text("status", "Status", person.c.status), Number("n", "People", sa.func.count())]
    report = Scene(
        "report",
        source=db.source(),
        rows=person,
        group_by=person.c.status,
        scope={"dept": person.c.dept},
        fields=fields,
        optional_columns=True,
    )
    assert deploy(report).admin.export("report", omit=["status"]) == [["People"], ["2"], ["3"]]


def test_a_group_is_left_out_whole_or_kept_without_the_field_that_sorts_it(start, db, person):
    columns = {"id": sa.Integer, "owner": sa.Integer, "slot": sa.Integer, "kind": sa.Text}
    pet = db.table("pet", columns, [(1, 1, 1, "cat"), (2, 1, 2, "dog"), (3, 4, 1, "fish")])
    pets = Group(
        "pets",
        "Pet",
        rows=pet,
        on=pet.c.owner == person.c.id,
        slot=pet.c.slot,
        fields=[Text("kind", "Kind", pet.c.kind)],
    )
    fields = [Text("id", "Id", person.c.id), Text("name", "Name", person.c.name), pets]
    admin = start(fields=fields).admin
    whole = admin.export("people", order=["-name"])
    assert (len(whole), len(whole[0])) == (6, 4)
    assert admin.export("people", order=["-name"], omit=["pets"]) == [row[:2] for row in whole]
    without_name = admin.export("people", order=["-name"], omit=["name"])
    assert without_name == [[row[0], *row[2:]] for row in whole]


@sqlite_only
@pytest.mark.slow
def test_a_file_without_its_identifying_field_is_looked_up_and_traced(start, db, person):
    db.insert(person, [(n, f"Sample person number {n}", "", 10, 0) for n in range(6, 90)])
    site = start()
    site.admin.file("people", omit=["status"])
    task = site.admin.submit("people", omit=["id", "status"])
    content = site.admin.download(task)
    found = ok(site.security.post("/export-lookups", {"value": "Sample person number 42"}))
    assert [(item["task_id"], item["field"]) for item in found["items"]] == [(task["id"], "name")]
    excerpt = b"\n".join(content.split(b"\n")[10:80])
    answer = ok(site.security.call("POST", "/export-inquiries", files={"file": excerpt}))
    assert answer["verdict"] == "marked"
    assert [match["task_id"] for match in answer["matches"]] == [task["id"]]


@sqlite_only
def test_the_command_sends_it(start, command, monkeypatch, tmp_path):
    site = start()
    client = httpx2.Client
    hooks = {"request": [lambda request: site.work()]}

    def connect(**options):
        return client(**options | {"transport": site.http._transport, "event_hooks": hooks})

    monkeypatch.setattr(httpx2, "Client", connect)
    out = tmp_path / "people.csv"
    command(
        "export",
        "people",
        "--omit",
        "status,id",
        "--omit",
        "phone",
        "--out",
        out,
        "--token",
        "admin",
    )
    assert read(out.read_bytes(), "csv")[:2] == [["Name"], ["Ann"]]
