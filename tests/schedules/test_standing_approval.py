"""One step-up and one approval cover a schedule's runs, and nothing beyond them."""

import re

import pytest

from exportgate import ALL, FolderDestination, In, Policy
from tests.support.files import read
from tests.support.schedules import act, active, ask, body, current, run_until, tick
from tests.support.site import UNENCRYPTED, ok, refused

ANN = {"roles": ["sales"], "permissions": ["sales"], "email": "ann@example.com"}


def test_a_schedule_needs_step_up_and_approval_and_then_runs_without(site):
    challenge = refused(site.ann.post("/export-schedules", body({})), 403, "step_up_required")
    assert (challenge["row_count"], challenge["needs_approval"]) == (300, True)
    schedule = ok(ask(site.ann, {}), 201)
    assert (schedule["status"], schedule["max_rows"]) == ("awaiting_approval", 1000)
    refused(act(site.ann, schedule, "run"), 409, "wrong_status")
    refused(act(site.ann, schedule, "approve"), 403, "own_request")
    (seen,) = ok(site.security.get("/export-schedules", whose="to_decide"))["items"]
    assert (seen["columns"], seen["row_count"]) == (["Id", "Day"], 300)
    assert ok(act(site.security, schedule, "approve", {"comment": "ok"}))["status"] == "active"
    assert "Sample security approved" in act(site.admin, schedule, "reject").json()["detail"]

    task = ok(act(site.ann, schedule, "run"), 202)
    assert len(read(site.ann.download(task), "csv")) == 301
    (requested,) = site.events("export.requested")
    assert (requested["schedule_id"], requested["approval"]["comment"]) == (schedule["id"], "ok")
    assert [run["id"] for run in current(site, schedule)["runs"]] == [task["id"]]
    refused(site.ann.request("sales"), 403, "step_up_required")
    for user in (site.admin, site.security):
        refused(act(user, schedule, "run"), 404, "schedule_not_found")
    site.host.add("bob", **ANN)
    refused(site.user("bob").get(f"/export-schedules/{schedule['id']}"), 404, "schedule_not_found")


@pytest.mark.parametrize(
    "other",
    [{"cron": "* * * * *"}, {"destination": "partner"}, {"max_rows": 9999}, {"days": 89}],
)
def test_a_proof_holds_for_just_the_schedule_that_was_challenged(site, other):
    challenge = site.ann.post("/export-schedules", body()).json()
    proof = site.ann.prove(challenge)
    answer = site.ann.post("/export-schedules", body(**other), headers=proof)
    assert refused(answer, 403, "step_up_required")["proof_rejected"]
    ok(site.ann.post("/export-schedules", body(), headers=proof), 201)
    refused(site.ann.post("/export-schedules", body(), headers=proof), 403, "step_up_required")


def test_the_proof_of_an_export_makes_no_schedule(site):
    challenge = site.ann.request("sales", reason="For the partner").json()
    proof = site.ann.prove(challenge)
    refused(site.ann.post("/export-schedules", body({}), headers=proof), 403, "step_up_required")


CHANGES = {
    "columns": (lambda site: site.admin.grant("sales", "sales", ["id", "day", "phone"]), "Phone"),
    "scope": (lambda site: site.host.add("ann", In("dept", [1, 2]), **ANN), "data permissions"),
    "all rows": (lambda site: site.host.add("ann", ALL, **ANN), "data permissions"),
    "other rows": (lambda site: site.host.add("ann", In("dept", [2]), **ANN), "data permissions"),
    "owner": (lambda site: site.host.accounts.pop("ann"), "no longer active"),
    "scene": (lambda site: site.host.add("ann", **ANN | {"permissions": []}), "sales"),
    "grants": (lambda site: site.admin.grant("sales", "sales", []), "field"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_the_owners_rights_pauses_it_and_tells_them(start, mail, outgoing, change):
    site = start(**mail.settings)
    schedule = active(site, destination="partner")
    make_change, cause = CHANGES[change]
    make_change(site)
    run_until(site, "2026-03-02T07:00Z", hours=9)
    assert list(outgoing.iterdir()) == site.events("export.requested") == []
    (paused,) = site.events("schedule.paused")
    assert cause in paused["detail"]
    assert paused["detail"] in mail.to("ann@example.com")[-1]
    if change != "owner":
        assert act(site.ann, schedule, "resume").status_code in (403, 409)
        refused(act(site.ann, schedule, "run"), 409, "wrong_status")

    site.host.add("ann", In("dept", [1]), **ANN)
    site.admin.grant("sales", "sales", ["id", "day"])
    assert ok(act(site.ann, schedule, "resume"))["status"] == "active"
    run_until(site, "2026-03-02T07:05Z", minutes=1)
    assert len(list(outgoing.iterdir())) == 2


def test_messages_follow_the_owners_address_and_approvers_hear_of_an_inactive_owner(start, mail):
    site = start(**mail.settings)
    active(site)
    site.host.add("ann", In("dept", [1]), **ANN | {"email": "new@example.com"})
    run_until(site, "2026-03-01T07:00Z")
    assert "is due" in mail.to("new@example.com")[0]
    del site.host.accounts["ann"]
    run_until(site, "2026-03-02T07:00Z", hours=6)
    assert "its owner is inactive" in mail.to("security@example.com")[-1]


def test_an_approver_is_told_if_the_first_run_would_pause_it(site):
    ok(ask(site.ann), 201)
    site.host.add("ann", ALL, **ANN)
    site.admin.grant("sales", "sales", ["id", "day", "phone"])
    (seen,) = ok(site.security.get("/export-schedules", whose="to_decide"))["items"]
    assert sum("paused at its first run" in text for text in seen["context"]["changes"]) == 2


def test_fewer_columns_and_a_narrower_scope_run_with_just_those(site):
    site.host.add("ann", In("dept", [1]) | In("dept", [2, 3]), **ANN)
    schedule = active(site, {"ids": [1, 2]})
    site.host.add("ann", In("dept", [2, 3]), **ANN)
    site.admin.grant("sales", "sales", ["id"])
    task = ok(act(site.ann, schedule, "run"), 202)
    assert read(site.ann.download(task), "csv") == [["Id"], ["2"]]


def test_a_column_that_gains_rows_under_per_role_scope_pauses_it(site):
    scopes = {"sales": In("dept", [1, 2]), "support": In("dept", [1])}
    site.host.add("ann", scopes, **ANN | {"roles": ["sales", "support"]})
    site.admin.grant("support", "sales", ["phone"])
    schedule = active(site)
    ok(act(site.ann, schedule, "run"), 202)
    site.admin.grant("sales", "sales", ["id", "day", "phone"])
    refused(act(site.ann, schedule, "run"), 409, "beyond_approval")
    assert current(site, schedule)["status"] == "paused"


def test_more_rows_than_the_ceiling_pause_it_or_fail_the_run(db, site):
    refused(ask(site.ann, {}, max_rows=299), 409, "over_ceiling")
    schedule = active(site, {}, max_rows=300)
    task = ok(act(site.ann, schedule, "run"), 202)
    db.execute("UPDATE sale SET dept = 1 WHERE id = 2")
    assert site.ann.finish(task)["error"]["code"] == "rows_grew"
    refused(act(site.ann, schedule, "run"), 409, "over_ceiling")
    assert current(site, schedule)["status"] == "paused"


def test_a_destination_that_now_points_elsewhere_pauses_it(start, tmp_path):
    schedule = active(start(), destination="partner")
    (tmp_path / "other").mkdir()
    site = start(destinations=[FolderDestination("partner", tmp_path / "other")])
    run_until(site, "2026-03-01T07:00Z")
    assert current(site, schedule)["error"]["code"] == "beyond_approval"
    assert list((tmp_path / "other").iterdir()) == []


def test_a_guarded_count_stays_hidden_until_the_approval(start):
    site = start(policy=UNENCRYPTED)
    site.admin.grant("sales", "sales", ["id", "day", "phone.full"])
    asked = body({"phone": "138"}, max_rows=5)
    assert site.ann.post("/export-schedules", asked).json()["row_count"] is None
    schedule = ok(ask(site.ann, {"phone": "138"}, max_rows=5), 201)
    assert (schedule["row_count"], schedule["max_rows"]) == (None, 5)
    assert ok(site.security.get(f"/export-schedules/{schedule['id']}"))["row_count"] == 300


def test_without_a_destination_the_owner_gets_a_link_that_makes_the_periods_file(start, mail):
    site = start(**mail.settings)
    schedule = active(site)
    run_until(site, "2026-03-02T23:00Z", hours=3)
    assert site.events("export.requested") == site.stored_files() == []
    links = re.findall(r"http://\S+", "".join(mail.to("ann@example.com")))
    page = f"http://testserver/console/#/schedules/{schedule['id']}"
    assert links == [f"{page}?period=2026-03-0{day}T06%3A00%3A00.000Z" for day in (1, 2)]
    task = ok(act(site.ann, schedule, "run", {"period": "2026-03-01T06:00:00.000Z"}), 202)
    assert read(site.ann.download(task), "csv")[1][1] == "2026-02-28"
    assert site.ann.task(task)["expires_at"] == "2026-03-02T23:30:00.000Z"
    for other in ("2026-02-28T06:00Z", "2026-03-03T06:00Z", "2026-03-01T07:00Z"):
        refused(act(site.ann, schedule, "run", {"period": other}), 422, "not_a_period")


@pytest.mark.lengthy
def test_runs_on_request_are_limited_and_count_towards_the_days_rows(start):
    site = start(policy=Policy(daily_rows=20))
    schedule = active(site)
    for _ in range(24):
        site.ann.download(ok(act(site.ann, schedule, "run"), 202))
    refused(act(site.ann, schedule, "run"), 429, "too_many_runs")
    assert current(site, schedule)["status"] == "active"
    assert site.ann.request("sales", filters={"ids": [1]}).json()["needs_approval"]


def test_an_approver_can_cancel_it_and_no_older_row_brings_it_back(site, outgoing):
    schedule = active(site, destination="partner")
    task = ok(act(site.ann, schedule, "run"), 202)
    (before,) = site.sql("SELECT record, seal, due_at FROM tb_export_schedule")
    (seen,) = ok(site.security.get("/export-schedules", whose="overseen"))["items"]
    assert ok(act(site.security, seen, "cancel"))["status"] == "cancelled"
    assert site.ann.task(task)["status"] == "cancelled"
    older = "UPDATE tb_export_schedule SET status = 'active', record = :record, seal = :seal"
    site.sql(f"{older}, due_at = :due_at", **before._asdict())
    refused(act(site.ann, schedule, "run"), 409, "wrong_status")
    run_until(site, "2026-03-01T07:00Z")
    assert list(outgoing.iterdir()) == []


def test_a_schedule_that_was_changed_in_the_database_is_stopped(start, mail, outgoing):
    site = start(**mail.settings)
    schedule = active(site, destination="partner")
    site.sql("UPDATE tb_export_schedule SET record = replace(record, 'yesterday', 'this year')")
    refused(act(site.ann, schedule, "run"), 500, "schedule_damaged")
    run_until(site, "2026-03-01T08:00Z")
    assert list(outgoing.iterdir()) == []
    assert len(site.events("schedule.damaged")) == 1
    assert "was changed in the database" in mail.to("ann@example.com")[-1]


def test_a_request_that_nobody_decides_on_expires(site):
    schedule = ok(ask(site.ann), 201)
    site.let_days_pass(7)
    refused(act(site.security, schedule, "approve"), 409, "wrong_status")
    tick(site)
    assert len(site.events("schedule.expired")) == 1
