"""The Python API has the same rules as the HTTP API."""

import re
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
import sqlalchemy as sa

from exportgate import Equals, ExportGate, ExportRequest, ProblemError, Scene, Text
from exportgate.gate.api.audit_search import TypedPeriod
from tests.support.files import read
from tests.support.host import PASSWORD
from tests.support.site import ok

PAGE = Path(__file__).parents[2] / "docs" / "python-api.md"
FEW = {"max": 2}


def refusal_of(call, *arguments):
    with pytest.raises(ProblemError) as raised:
        call(*arguments)
    return raised.value


def file_of(site, user, request):
    service = site.service
    task = service.intake.submit(user.caller, request)
    site.work()
    ticket = service.downloads.ticket(user.caller, task.id)
    return b"".join(service.downloads.begin(user.caller, ticket.code).chunks)


@pytest.fixture
def orders(db, deploy):
    table = db.table("orders", {"id": sa.Integer, "status": sa.Text, "note": sa.Text})
    db.fill("orders", 200, "n, 'paid', '=1+1'")
    fields = [Text("id", "Id", table.c.id), Text("note", "Note", table.c.note)]
    filters = {"status": Equals(table.c.status), "id": Equals(table.c.id)}
    parts = {"rows": table, "key": table.c.id, "scope": {"id": table.c.id}, "filters": filters}
    return deploy(Scene("orders", source=db.source(), permission="orders", fields=fields, **parts))


def test_the_program_in_the_manual_works(orders):
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
    gate = ExportGate(orders.gate.scenes, orders.host, settings=orders.gate.settings)
    assert len(read(names["export_orders"](gate, "admin", PASSWORD), "csv")) == 201
    assert len(orders.events("step_up.passed")) == 1


def test_every_method_in_the_manual_exists(site):
    paths = set(re.findall(r"`service\.([\w.]+)\(", PAGE.read_text()))
    assert len(paths) > 15
    for path in paths:
        member = site.service
        for name in path.split("."):
            member = getattr(member, name)
        assert callable(member)


def test_a_refusal_is_one_event_in_python_and_over_http(site):
    asked = ExportRequest("clients", "csv", {"earns": 5})
    assert refusal_of(site.service.intake.submit, site.bob.caller, asked).code == "filter_forbidden"
    site.bob.request("clients", filters={"earns": 5})
    recorded = ("route", "account_id", "code", "scene", "filters")
    assert [[event[name] for name in recorded] for event in site.events("export.denied")] == [
        ["intake.submit", "bob", "filter_forbidden", "clients", {"earns": 5}],
        ["POST /export-tasks", "bob", "filter_forbidden", "clients", {"earns": 5}],
    ]


def test_every_part_records_its_refusals(site):
    service, task = site.service, site.ann.submit("clients", filters=FEW)
    calls = {
        "tasks.get": (service.tasks.get, task["id"]),
        "tasks.cancel": (service.tasks.cancel, task["id"]),
        "tasks.page": (service.tasks.page, None, 0),
        "intake.rerun": (service.intake.rerun, task["id"]),
        "intake.verify": (service.intake.verify, "none", "fax", "1"),
        "approvals.approve": (service.approvals.approve, task["id"]),
        "approvals.reject": (service.approvals.reject, task["id"], "\0"),
        "downloads.ticket": (service.downloads.ticket, task["id"]),
        "downloads.begin": (service.downloads.begin, "none"),
        "grants.replace": (service.grants.replace, "sales", "clients", ["salary"]),
        "audit.volume": (service.audit.volume, TypedPeriod()),
    }
    for call, *arguments in calls.values():
        refusal_of(call, site.bob.caller, *arguments)
    refusal_of(lambda: site.user("nobody").caller)
    assert [event["route"] for event in site.events("export.denied")] == [*calls, "log_in"]


def test_the_rate_limit_holds(guarded):
    site = guarded(max_events_per_minute=3)
    request = ExportRequest("clients", "csv", FEW)
    for _ in range(3):
        site.service.intake.submit(site.bob.caller, request)
    refusal = refusal_of(site.service.intake.submit, site.bob.caller, request)
    assert refusal.code == "too_many_requests"


def test_a_guarded_count_is_hidden(site):
    site.admin.grant("sales", "clients", ["id", "phone.full"])
    intake, request = site.service.intake, ExportRequest("clients", "csv", {"phone": "00001"})
    challenge = refusal_of(intake.submit, site.bob.caller, request).members
    proof = intake.verify(site.bob.caller, challenge["challenge_id"], "password", PASSWORD)
    task = intake.submit(site.bob.caller, request, proof)
    assert (task.status, challenge["row_count"], task.row_count) == (
        "awaiting_approval",
        None,
        None,
    )
    assert site.service.tasks.get(site.bob.caller, task.id).row_count is None
    assert site.service.approvals.page(site.security.caller).items[0].row_count > 0


def test_a_format_and_a_profile_are_read_in_any_case(orders):
    request = ExportRequest("orders", " CSV", {"id": 1}, csv_profile="Excel")
    content = file_of(orders, orders.admin, request)
    assert content.endswith(b'"\t=1+1"\r\n')  # The tab keeps it from being a formula.
    assert ok(orders.admin.get("/export-tasks"))["items"][-1]["format"] == "csv"


@pytest.mark.parametrize(
    ("members", "named"),
    [
        ({"format": "docx"}, "'format' must be 'xlsx'"),
        ({"csv_profile": "safe"}, "csv_profile"),
        ({"reason": "x" * 1001}, "reason"),
        ({"encrypt": "maybe"}, "encrypt"),
        ({"filters": [1]}, "filters"),
        ({"filters": {"id": object()}}, "filters"),
        ({"filters": {(1, 2): 3}}, "filters"),
        ({"order": 5}, "order"),
        ({"scene": None}, "scene"),
    ],
)
def test_a_bad_member_is_refused_by_name(orders, members, named):
    request = ExportRequest(**{"scene": "orders", "format": "csv", **members})
    refusal = refusal_of(orders.service.intake.submit, orders.admin.caller, request)
    assert (refusal.code, named in str(refusal)) == ("invalid_request", True)
    assert orders.sql("SELECT id FROM tb_export_task") == []


@pytest.mark.parametrize(
    "change",
    [{"reason": "another"}, {"csv_profile": "raw"}, {"encrypt": False}, {"order": ["-id"]}],
    ids=str,
)
def test_a_proof_is_bound_to_every_member(orders, change):
    intake, caller = orders.service.intake, orders.admin.caller
    challenge = refusal_of(intake.submit, caller, ExportRequest("orders", "csv")).members
    proof = intake.verify(caller, challenge["challenge_id"], "password", PASSWORD)
    refusal = refusal_of(intake.submit, caller, ExportRequest("orders", "csv", **change), proof)
    assert refusal.members["proof_rejected"]
    assert intake.submit(caller, ExportRequest("orders", "csv"), proof).status == "pending"


def test_a_filter_may_hold_pythons_own_types(orders):
    content = file_of(orders, orders.admin, ExportRequest("orders", "csv", {"id": Decimal(7)}))
    assert read(content, "csv")[1][0] == "7"


def test_a_wrong_type_is_a_recorded_refusal_and_no_fault(site):
    service = site.service
    calls = [
        (service.intake.submit, None),
        (service.intake.submit, ExportRequest("clients", "csv"), 5),
        (service.intake.submit, ExportRequest("none", "csv", {"day": date.today()})),
        (service.intake.verify, None, "password", PASSWORD),
        (service.tasks.get, 5),
        (service.tasks.page, 5),
        (service.grants.replace, "sales", "clients", None),
        (service.grants.replace, "sales", "clients", "id"),
        (service.lists.can_see, "clients", "12"),
        (service.lists.can_see, "clients", [1, 2]),
    ]
    for call, *arguments in calls:
        assert refusal_of(call, site.admin.caller, *arguments).problem.status in (404, 422)
    assert len(site.events("export.denied")) == len(calls)


def test_an_approver_and_the_log_see_every_option(site):
    task = site.bob.submit("clients", filters={"max": 6000}, csv_profile="raw")
    assert (
        task["options"] == site.events("export.requested")[0]["options"] == {"csv_profile": "raw"}
    )
