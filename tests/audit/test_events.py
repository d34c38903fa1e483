"""No action without its event, and every event in one chain."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from exportgate import Permission
from tests.support.site import ok, refused

LOG = "tb_export_audit_event"


def test_an_exports_four_events_tell_who_took_what(site):
    ann, filters = site.user("ann"), {"status": " 1 ", "name": ""}
    task = ann.submit("people", filters=filters, reason="月度对账")
    site.clock.advance(milliseconds=7)
    digest = hashlib.sha256(ann.download(task)).hexdigest()
    events = ok(site.admin.get("/export-audit", trace_id=task["trace_id"]))["items"]
    assert [(event["type"], event["at"], event["sha256"]) for event in events] == [
        ("export.requested", "2026-03-01T04:00:00.000Z", None),
        ("export.started", "2026-03-01T04:00:00.007Z", None),
        ("export.completed", "2026-03-01T04:00:00.007Z", digest),
        ("export.downloaded", "2026-03-01T04:00:00.007Z", digest),
    ]
    common = {
        "account_id": "ann",
        "account_name": "Sample ann",
        "ip": "203.0.113.7",
        "user_agent": "sample-browser",
    }
    common |= {"scene": "people", "filters": filters, "columns": ["Id", "Name"], "row_count": 1}
    common |= {"file_name": task["file_name"], "task_id": task["id"]}
    for event in events:
        assert {name: event[name] for name in common} == common
    assert (events[0]["reason"], events[0]["scope"]) == ("月度对账", {"in": "dept", "values": [10]})


def test_events_written_at_once_form_one_chain(site):
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda n: site.user("ann").request("people", filters={f"f{n}": 1} if n % 8 else {}),
                range(40),
            )
        )
    previous = "0" * 64
    rows = site.sql(f"SELECT seq, body, hash FROM {LOG} ORDER BY seq")
    assert [row.seq for row in rows] == list(range(1, 42))
    for seq, body, digest in rows:
        assert (json.loads(body)["seq"], json.loads(body)["prev"]) == (seq, previous)
        assert hashlib.sha256(body.encode()).hexdigest() == digest
        previous = digest


def test_nothing_happens_that_cannot_be_recorded(site):
    done, running = site.admin.finish(site.admin.submit("people")), site.admin.submit("people")
    url = site.admin.ticket(done)
    for _ in range(4):
        site.service.work()
    with site.log_refusing_events():
        refused(site.admin.request("people"), 503, "state_unavailable")
        refused(site.admin.get(url), 503, "state_unavailable")
        refused(site.admin.post(f"/export-tasks/{running['id']}/cancel"), 503, "state_unavailable")
        site.service.work()
    assert [task["status"] for task in map(site.admin.task, (done, running))] == [
        "completed",
        "processing",
    ]
    assert len(ok(site.admin.get("/export-tasks"))["items"]) == 2
    assert site.admin.finish(running)["status"] == "completed"
    assert len(site.stored_files()) == 2


def test_refused_parameters_are_recorded_as_given(site):
    problem = refused(
        site.user("ann").request("people", filters={"staus": 0}), 422, "unknown_filter"
    )
    site.user("ann").call(
        "POST", "/export-tasks", content=b"{", headers={"Content-Type": "application/json"}
    )
    typo, unreadable = site.events("export.denied")
    assert (typo["trace_id"], typo["scene"], typo["filters"]) == (
        problem["trace_id"],
        "people",
        {"staus": 0},
    )
    assert typo["route"].startswith("POST /")
    assert (unreadable["account_id"], unreadable["code"]) == ("ann", "invalid_request")


def test_a_flood_of_refusals_is_summed_up_in_one_event(deploy, people):
    site = deploy(people(), max_refusals_per_minute=3)
    assert [site.admin.request("nothing").status_code for _ in range(10)] == [422] * 3 + [429] * 7
    assert site.user("nobody").request("people").status_code == 401
    site.clock.advance(minutes=1)
    site.service.sweep()
    site.service.sweep()
    assert [(event["account_id"], event["count"]) for event in site.events("denials.summed")] == [
        ("1", 7)
    ]
    assert len(site.events("export.denied")) == 4
    assert site.admin.request("nothing").status_code == 422


@pytest.mark.parametrize(
    ("proxies", "forwarded", "believed"),
    [
        ("", "198.51.100.1", "203.0.113.7"),
        ("192.0.2.0/24", "198.51.100.1", "203.0.113.7"),
        ("203.0.113.7", "198.51.100.66, 198.51.100.1", "198.51.100.1"),
        ("203.0.113.0/24, 192.0.2.9", "198.51.100.66, 198.51.100.1, 192.0.2.9", "198.51.100.1"),
    ],
)
def test_forwarded_addresses_are_believed_only_from_configured_proxies(
    deploy, people, proxies, forwarded, believed
):
    site = deploy(people(), trusted_proxies=proxies)
    site.admin.post(
        "/export-tasks",
        {"scene": "people", "format": "csv"},
        headers={"X-Forwarded-For": forwarded},
    )
    assert site.events("export.requested")[0]["ip"] == believed


def test_reading_the_log_needs_its_permission_and_is_recorded(site):
    refused(site.user("ann").get("/export-audit"), 403, "permission_denied")
    site.host.add("auditor", permissions=[Permission.READ_AUDIT])
    found = ok(site.user("auditor").get("/export-audit", account="ann"))["items"]
    assert [event["code"] for event in found] == ["permission_denied"]
    (read,) = site.events("audit.read")
    assert (read["account_id"], read["search"]["account_id"]) == ("auditor", "ann")


def test_searching(site):
    def types(**search):
        return [event["type"] for event in ok(site.admin.get("/export-audit", **search))["items"]]

    site.clock.advance(days=1)
    task = site.user("ann").finish(site.user("ann").submit("people"))
    site.clock.advance(days=1)
    assert (
        types(sha256=task["sha256"].upper())
        == types(type="export.completed", scene="people")
        == ["export.completed"]
    )
    assert types(to="2026/3/1") == types(to="2026-03-01T12:00:00+08:00") == ["grants.changed"]
    assert types(**{"from": "2026-03-02", "to": "2026-03-02"}) == [
        "export.requested",
        "export.started",
        "export.completed",
    ]
    first = ok(site.admin.get("/export-audit", account="ann", limit=2))
    assert types(account="ann", cursor=first["next"]) == ["export.completed"]
    march = {"from": "2026-03-01", "to": "2026-03-02", "order": "newest", "limit": 3}
    newest = ok(site.admin.get("/export-audit", **march))
    assert [event["seq"] for event in newest["items"]] == [4, 3, 2]
    assert types(**march, cursor=newest["next"]) == ["grants.changed"]
    refused(site.admin.get("/export-audit", acount="ann"), 422, "invalid_request")
