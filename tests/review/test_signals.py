"""A signal leads to its events, can be closed, and can lead to a suspension."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from exportgate import Permission
from tests.support.site import ok, refused


def signals(site, status="open"):
    site.do_chore("signals")
    return ok(site.security.get("/export-signals", status=status))["items"]


def behind(site, signal):
    return ok(site.security.get(f"/export-signals/{signal['id']}"))["events"]


def suspend(site, account_id="ann", by="security"):
    return site.user(by).post("/export-suspensions", {"account_id": account_id, "note": "leak?"})


def lift(site, by="security"):
    return site.user(by).post("/export-suspensions/lift", {"account_id": "ann", "note": "cleared"})


@pytest.fixture
def signal(site):
    """Ann tries five times to read bob's task."""
    task = site.bob.submit("people")
    for _ in range(5):
        site.ann.get(f"/export-tasks/{task['id']}")
        site.ann.request("people", filters={"nothing": 1})
    site.bob.get("/export-audit")
    (signal,) = signals(site)
    return signal


def test_a_signal_opens_exactly_the_events_behind_it(site, signal):
    events = behind(site, signal)
    assert [(event["account_id"], event["code"]) for event in events] == [
        ("ann", "task_not_found")
    ] * 5
    assert (signal["kind"], signal["account_id"]) == ("Repeated refusals", "ann")


def test_a_file_that_nobody_took_leads_to_its_export(site):
    site.ann.file("people")
    task = site.bob.finish(site.bob.submit("people"))
    site.clock.advance(minutes=31)
    site.service.sweep()
    (signal,) = signals(site)
    assert [(event["task_id"], event["type"][7:]) for event in behind(site, signal)] == [
        (task["id"], kind) for kind in ("requested", "started", "completed", "expired")
    ]


def test_it_is_closed_once_with_a_note_by_someone_else(site, signal):
    path = f"/export-signals/{signal['id']}/close"
    site.host.add("reader", permissions=[Permission.READ_AUDIT])
    site.host.add("ann", super_admin=True)
    refused(site.user("reader").post(path, {"note": "fine"}), 403, "permission_denied")
    refused(site.ann.post(path, {"note": "fine"}), 403, "own_case")
    refused(site.security.post(path, {"note": " "}), 422, "invalid_request")
    refused(site.security.post("/export-signals/1/close", {"note": "x"}), 404, "signal_not_found")
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda _: site.security.post(path, {"note": "a script"}), range(4))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    assert signal["id"] not in [one["id"] for one in signals(site)]
    (closed,) = signals(site, "closed")
    assert (closed["closed"]["by"], closed["closed"]["note"]) == (
        "Sample security (security)",
        "a script",
    )


def test_another_tenant_sees_and_suspends_nothing(site, signal):
    site.host.add("other", super_admin=True, tenant="elsewhere")
    refused(site.user("other").get(f"/export-signals/{signal['id']}"), 404, "signal_not_found")
    refused(suspend(site, by="other"), 404, "account_not_found")


def test_a_suspension_ends_tasks_and_files_until_it_is_lifted(site):
    done = site.ann.finish(site.ann.submit("people"))
    others = site.bob.finish(site.bob.submit("people"))
    ticket = site.ann.ticket(done)
    running = site.ann.submit("people")
    result = ok(suspend(site))
    assert (result["cancelled_tasks"], result["withdrawn_files"]) == (1, 1)
    site.work()
    assert [path.parent.name for path in site.stored_files()] == [others["id"]]
    assert ok(site.ann.get(f"/export-tasks/{running['id']}"))["status"] == "cancelled"
    refused(site.ann.get(ticket), 403, "account_suspended")
    refused(site.ann.request("people"), 403, "account_suspended")
    refused(site.ann.post(f"/export-tasks/{done['id']}/rerun"), 403, "account_suspended")
    with pytest.raises(Exception, match="suspended"):
        site.service.lists.page(site.ann.caller, "people", {})
    refused(suspend(site), 409, "already_suspended")
    assert [one["name"] for one in ok(site.security.get("/export-suspensions"))["items"]] == [
        "Sample ann"
    ]
    assert site.bob.download(others)

    assert lift(site).status_code == 204
    refused(lift(site), 409, "not_suspended")
    refused(site.ann.post(f"/export-tasks/{done['id']}/download-ticket"), 410, "file_expired")
    assert site.ann.column("people") == ["1", "2"]
    by_officer = [event["type"] for event in site.events() if event["account_id"] == "security"]
    assert {
        "export.withdrawn",
        "export.cancelled",
        "account.suspended",
        "account.reinstated",
    } < set(by_officer)


def test_nobody_lifts_their_own_and_not_everybody_suspends(site):
    refused(suspend(site, "bob", by="ann"), 403, "permission_denied")
    refused(suspend(site, "nobody"), 404, "account_not_found")
    site.host.add("ann", super_admin=True)
    ok(suspend(site))
    for attempt in [
        lift(site, by="ann"),
        suspend(site, "bob", by="ann"),
        site.ann.get("/export-audit"),
    ]:
        refused(attempt, 403, "account_suspended")
    refused(site.ann.get("/export-approvals"), 403, "account_suspended")
    ok(site.ann.get("/export-account"))
    refused(suspend(site, "security"), 403, "own_case")


def test_a_suspension_that_cannot_be_recorded_changes_nothing(site):
    task = site.ann.finish(site.ann.submit("people"))
    site.ann.submit("people")
    site.break_table("tb_export_step")
    assert suspend(site).status_code == 503
    site.repair_table("tb_export_step")
    assert site.events("account.suspended") == site.events("export.withdrawn") == []
    assert site.ann.download(task)


def test_no_request_slips_past_a_suspension(site):
    with ThreadPoolExecutor(6) as pool:
        requests = [pool.submit(site.ann.request, "people") for _ in range(4)]
        ok(suspend(site))
    assert {request.result().status_code for request in requests} <= {202, 403}
    site.work()
    assert site.sql("SELECT id FROM tb_export_task WHERE status <> 'cancelled'") == []


def test_a_download_under_way_breaks_off(site):
    task = site.ann.finish(site.ann.submit("people"))
    downloads, caller = site.service.downloads, site.ann.caller
    download = downloads.begin(caller, downloads.ticket(caller, task["id"]).code)
    ok(suspend(site))
    site.clock.advance(seconds=3)
    with pytest.raises(Exception, match="suspended"):
        next(download.chunks)
    assert site.events("export.denied")[-1]["task_id"] == task["id"]
