"""A preview tells what a request would come to, and no more than the request would."""

import pytest

from exportgate import ExportRequest, Policy, ProblemError
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite")


def preview(user, filters, format="csv", **members):
    body = {"scene": "clients", "format": format, "query": {"filters": filters}, **members}
    return user.post("/export-previews", body)


@pytest.mark.parametrize(
    ("rows", "step_up", "approval"), [(3, False, False), (5_001, True, True), (0, False, False)]
)
def test_it_gives_the_rows_columns_and_guards_and_stores_only_its_event(
    site, rows, step_up, approval
):
    assert ok(preview(site.bob, {"max": rows, "pageNum": 1})) == {
        "row_count": rows,
        "columns": ["Id", "Phone"],
        "needs_step_up": step_up,
        "needs_approval": approval,
        "encrypted": False,
    }
    assert site.sql("SELECT id FROM tb_export_task UNION SELECT id FROM tb_export_step_up") == []
    (event,) = site.events("export.previewed")
    told = [event[name] for name in ("account_id", "filters", "row_count")]
    assert told == ["bob", {"max": rows}, rows]


@pytest.mark.parametrize(
    ("name", "values", "approval"), [("earns", [1, 29_999, 40_000], None), ("phone", "19x", True)]
)
def test_a_guarded_filter_is_never_run(guarded, db, name, values, approval):
    site = guarded(policy=Policy(encryption="on_request"), max_rows=10)
    answers = [ok(preview(site.admin, {name: value})) for value in values]
    db.execute("DROP TABLE client")
    answers.append(ok(preview(site.admin, {name: values[0]})))
    hidden = {"row_count": None, "columns": None, "needs_approval": approval}
    assert answers == [hidden | {"needs_step_up": True, "encrypted": False}] * 4
    assert {event["row_count"] for event in site.events("export.previewed")} == {None}
    assert len(ok(site.security.get("/export-audit", type="export.previewed"))["items"]) == 4


@pytest.mark.parametrize(
    ("filters", "members", "status", "code"),
    [
        ({"max": "many"}, {}, 422, "invalid_filter"),
        ({"earns": 1}, {}, 403, "filter_forbidden"),
        ({"max": 6_001}, {}, 403, "over_cap"),
        ({"max": 6_000}, {}, 403, "no_approver"),
        ({"max": 3}, {"encrypt": True}, 422, "no_password_channel"),
        ({"max": 3}, {"encrpyt": True}, 422, "invalid_request"),
    ],
)
def test_it_refuses_as_the_request_would(site, filters, members, status, code):
    ok(site.admin.put("/roles/sales/export-limits", {"scene": "clients", "max_rows": 6_000}))
    del site.host.accounts["security"], site.host.accounts["admin"]
    foreseen = refused(preview(site.bob, filters, **members), status, code)
    real = refused(site.bob.request("clients", "csv", filters, **members), status, code)
    assert foreseen["detail"] == real["detail"]
    assert [event["code"] for event in site.events("export.denied")] == [code] * 2


def test_nothing_is_told_without_its_event(site):
    with site.log_refusing_events():
        refused(preview(site.ann, {}), 503, "state_unavailable")


def test_previews_count_towards_the_rate_limit(guarded):
    site = guarded(max_events_per_minute=3)
    assert [preview(site.ann, {}).status_code for _ in range(4)] == [200, 200, 200, 429]


def test_past_the_list_budget_there_is_no_count_but_still_an_export(guarded):
    site = guarded(policy=Policy(list_rows=2))
    request = ExportRequest("clients", "csv", filters={"max": 3})
    assert site.service.intake.preview(site.ann.caller, request).row_count == 3
    site.service.lists.page(site.ann.caller, "clients", {}, limit=2)
    with pytest.raises(ProblemError) as refusal:
        site.service.intake.preview(site.ann.caller, request)
    assert refusal.value.code == "list_budget_spent"
    assert site.service.intake.submit(site.ann.caller, request).row_count == 3
