"""The search box, events in words, the charts, and who can export what."""

from dataclasses import fields

import pytest

from exportgate.audit import events
from exportgate.i18n import catalogue
from tests.support.site import ok


def summary(site, event_type, language="en"):
    query = f"/export-audit?type={event_type}&order=newest"
    response = site.security.call("GET", query, headers={"Accept-Language": language})
    return ok(response)["items"][0]["display"]


def test_one_box_takes_every_kind_of_text(site):
    task = site.ann.finish(site.ann.submit("people", "xlsx"))
    site.bob.file("people")
    ((code,),) = site.sql("SELECT trace_code FROM tb_export_marks WHERE trace_code IS NOT NULL")
    own = [event["seq"] for event in site.events() if event["account_id"] == "ann"]
    assert len(own) == 3
    for typed in ["ann", " A.Smith ", "sample  AN", "Sample ann (ann)", code.lower()]:
        assert [event["seq"] for event in site.find(q=typed)] == own, typed
    for typed in [task["id"].upper(), task["trace_id"]]:
        assert [event["seq"] for event in site.find(q=typed)] == own, typed
    assert [event["seq"] for event in site.find(q=f"{task['sha256']}  leak.xlsx")] == own[-1:]
    for typed in ["smith", "%", "_", "nobody", "203.0.113.70"]:
        assert site.find(q=typed) == [], typed
    downloads = site.find(q="203.0.113.7", type="export.downloaded")
    assert [event["account_id"] for event in downloads] == ["bob"]


def test_an_address_finds_those_who_were_not_logged_in(site):
    site.user(None).get("/export-tasks")
    (event,) = site.find(q="203.0.113.7", type="export.denied")
    assert event["display"]["actor"] == "Not logged in"


def test_pages_of_a_search_join_up(site):
    for user in (site.ann, site.bob, site.ann):
        user.file("people")
    wanted = [event["seq"] for event in site.events() if event.get("task_id")][::-1]
    found, cursor = [], ""
    while cursor is not None:
        query = {"q": "sample", "scene": "people", "from": "2026-03-01", "order": "newest"}
        page = ok(site.security.get("/export-audit", **query, limit=5, cursor=cursor))
        found += [event["seq"] for event in page["items"] if event.get("task_id")]
        cursor = page["next"]
    assert found == wanted


def test_events_say_what_happened(site, command):
    site.admin.grant("sales", "people", ["id", "phone", "phone.full"])
    assert summary(site, "grants.changed")["summary"] == (
        "Sales: granted Phone (in full); revoked Name"
    )
    task = site.bob.finish(site.bob.submit("people"))
    site.bob.call("GET", site.bob.ticket(task), headers={"Range": "bytes=0-9"})
    assert summary(site, "export.downloaded")["summary"] == (
        f"Only a part: 10 of {task['file_size']} bytes, of a file with 5 rows"
    )
    command("pause", "--reason", "release")
    assert summary(site, "intake.paused")["actor"].startswith("Operator ")
    command("resume")
    site.bob.request("people", filters={"name": "Eve"})
    refusal = summary(site, "export.denied")
    assert refusal["summary"].startswith("Request an export (name: Eve): ")
    assert {"label": "Scene", "value": "Staff"} in refusal["details"]
    assert summary(site, "export.denied", "zh")["summary"].startswith("申请导出")


def test_every_member_of_every_event_has_a_label():
    kinds = [kind for kind in vars(events).values() if isinstance(getattr(kind, "type", None), str)]
    names = {member.name for kind in [*kinds, events.Actor] for member in fields(kind)}
    not_shown = {"account_name", "message", "fields", "evidence", "signal", "signal_id", "key_id"}
    assert {name for name in names - not_shown if f"member.{name}" not in catalogue("en")} == set()


def test_every_route_has_words_for_a_refusal(site):
    paths = site.app.openapi()["paths"]
    routes = {
        f"attempt.{method.upper()} {path.removeprefix('/api/admin')}"
        for path in paths
        for method in paths[path]
        if path.startswith("/api/admin")
    }
    assert routes - {code.replace(":path", "") for code in catalogue("en")} == set()


@pytest.mark.lengthy
def test_charts_add_up_and_agree_with_their_events(deploy, people):
    site = deploy(*(people(f"scene{number}") for number in range(11)))
    for number in range(11):
        site.admin.file(f"scene{number}", filters={"ids": list(range(1, 2 + number % 5))})
        site.clock.advance(days=1)
    period = {"from": "2026-03-02", "to": "2026-03-11"}
    sums = ok(site.security.get("/export-audit/volume", **period))
    assert (sums["total"], len(sums["scenes"]), len(sums["days"])) == (30, 10, 10)
    for chart in ("days", "accounts", "scenes"):
        assert sum(one["rows"] for one in sums[chart]) == 30
    found = ok(site.security.get("/export-audit", type="export.completed", **period))["items"]
    assert sum(event["row_count"] for event in found) == 30
    year = ok(site.security.get("/export-audit/volume", **{"from": "2025-03-15"}))
    assert [(one["label"], one["rows"]) for one in year["days"][-2:]] == [
        ("2026-02", 0),
        ("2026-03", 31),
    ]


@pytest.mark.parametrize("plain", [False, True])
def test_the_report_has_names_plain_access_and_the_last_use(site, plain):
    site.bob.file("people", plain=plain)
    site.clock.advance(hours=1)
    site.ann.file("people")
    (scene,) = ok(site.security.get("/export-audit/access-report"))["items"]
    assert [(one["label"], one["is_masked"], one["is_plain"]) for one in scene["fields"][2:]] == [
        ("Phone", True, False),
        ("Phone (in full)", False, True),
    ]
    sales, support = scene["roles"]
    assert (sales["name"], sales["last_used"]["phone"]) == ("Sales", "2026-03-01T05:00:00.000Z")
    assert support["field_keys"] == ["id", "phone.full"]
    assert ("phone.full" in support["last_used"]) == plain
    accounts = {account["account_id"]: account for account in scene["accounts"]}
    assert accounts["bob"]["roles"]["phone.full"] == ["support"]
    assert (accounts["ann"]["login"], accounts["1"]["last_used"]) == ("a.smith", {})
