"""Each risk signal is raised once, as an event and an alert.

An export's story and the report are complete.
"""

import pytest
from fastapi.testclient import TestClient

from exportgate import Permission
from exportgate.web import list_router
from tests.support.site import ok, refused

FEW = {"max": 2}


@pytest.fixture
def site(guarded, mail):
    return guarded(**mail.settings)


@pytest.fixture
def raised(site, mail):
    def signals():
        site.do_chores()
        site.do_chores()
        events = site.events("signal.raised")
        assert [text.splitlines()[1] for text in mail.to("security@example.com")] == [
            event["detail"] for event in events
        ]
        return [(event["signal"], event["account_id"]) for event in events]

    return signals


@pytest.mark.slow
def test_ordinary_work_raises_nothing(site, raised):
    for _ in range(6):
        site.bob.file("clients", filters=FEW)
        site.ann.file("clients")
        site.user("logged out").get("/export-tasks")
    site.clock.advance(hours=1)
    assert raised() == []


def test_a_file_that_was_never_downloaded(site, raised):
    task = site.ann.finish(site.ann.submit("clients", filters=FEW))
    site.clock.advance(minutes=30)
    assert raised() == [("never_downloaded", "ann")]
    assert site.events("signal.raised")[0]["trace_id"] == task["trace_id"]


def fail_step_up(user):
    asked = user.request("clients").json()
    user.post(
        f"/export-step-ups/{asked['challenge_id']}/verify",
        {"method": "password", "secret": "wrong"},
    )


BURSTS = {
    "repeated_denials": (5, lambda user: user.get("/export-roles")),
    "refused_parameters": (10, lambda user: user.request("clients", filters={"typo": 1})),
    "bad_tickets": (3, lambda user: user.get("/export-downloads/guess")),
    "failed_step_ups": (3, fail_step_up),
}


@pytest.mark.parametrize("kind", BURSTS)
def test_a_burst_of_refusals(site, raised, kind):
    threshold, act = BURSTS[kind]
    act(site.ann)
    site.clock.advance(minutes=16)
    for _ in range(threshold - 1):
        act(site.ann)
        act(site.bob)
    assert raised() == []
    act(site.ann)
    act(site.ann)
    assert raised() == [(kind, "ann")]


def test_a_shared_link_tried_without_a_login(site, raised):
    for _ in range(3):
        site.user(None).get("/export-downloads/shared")
    assert raised() == [("bad_tickets", None)]


def test_a_change_to_ones_own_role(site, raised):
    site.host.add("hr", roles=["sales"], permissions=[Permission.MANAGE_GRANTS])
    site.user("hr").grant("support", "clients", ["salary"])
    site.user("hr").grant("sales", "clients", ["id", "phone"])
    assert raised() == []
    site.user("hr").grant("sales", "clients", ["salary"])
    assert raised() == [("own_role_changed", "hr")]


@pytest.mark.slow
def test_volume_far_above_the_habit(site, raised):
    for rows in (150, 100, 4000):
        site.bob.file("clients", filters={"max": rows})
        site.clock.advance(hours=25)
    site.bob.file("clients", filters={"max": 1500})
    assert raised() == []
    site.clock.advance(seconds=1)
    site.bob.file("leads", filters=FEW)
    site.bob.file("leads", filters=FEW)
    assert raised() == [("unusual_volume", "bob")]


def test_a_download_from_another_address(site, raised):
    task = site.ann.finish(site.ann.submit("clients", filters=FEW))
    for _ in range(2):
        TestClient(site.app, client=("198.51.100.9", 1)).get(
            site.ann.ticket(task), headers=site.ann.headers
        )
    assert raised() == [("other_address", "ann")]
    assert (
        "from 203.0.113.7 and downloaded from 198.51.100.9"
        in site.events("signal.raised")[0]["detail"]
    )


def test_watchers_in_several_processes_raise_it_once(site, raised, at_once):
    for _ in range(5):
        site.ann.get("/export-roles")
    (watch,) = [chore for chore in site.service.jobs if chore.name == "signals"]
    at_once(lambda _: watch.run(), range(6))
    assert raised() == [("repeated_denials", "ann")]


def test_a_flood_of_requests_that_succeed_is_refused_and_summed_up_too(guarded):
    site = guarded(max_events_per_minute=5)
    assert [site.security.get("/export-audit").status_code for _ in range(30)] == [200] * 5 + [
        429
    ] * 25
    ok(site.ann.get("/export-tasks"))
    site.clock.advance(minutes=1)
    site.do_chores()
    own = [event for event in site.events() if event["account_id"] == "security"][5:]
    assert [(event["type"], event.get("count") or event["signal"]) for event in own] == [
        ("denials.summed", 25),
        ("signal.raised", "flood"),
    ]
    ok(site.security.get("/export-audit"))


def test_one_exports_whole_story(site):
    site.ann.file("clients", filters=FEW)
    task = site.approved(site.bob.submit("clients", filters={"max": 6000}))
    site.ann.get(f"/export-tasks/{task['id']}")
    site.bob.download(task)
    site.clock.advance(hours=1)
    site.service.sweep()
    for id_ in (task["id"], task["trace_id"]):
        assert [
            (event["type"], event["account_id"])
            for event in ok(site.security.get(f"/export-audit/timeline/{id_}"))["items"]
        ] == [
            ("export.denied", "bob"),
            ("step_up.passed", "bob"),
            ("export.requested", "bob"),
            ("export.approved", "security"),
            ("export.denied", "ann"),
            *(
                (f"export.{what}", "bob")
                for what in ("started", "completed", "downloaded", "expired")
            ),
        ]
    site.host.add("foreign", super_admin=True, tenant="other")
    refused(
        site.user("foreign").get(f"/export-audit/timeline/{task['id']}"), 404, "story_not_found"
    )


def test_an_encrypted_file_is_found_by_either_hash(site):
    site.ann.file("clients", filters=FEW, encrypt=True)
    (completed,) = site.events("export.completed")
    for digest in (completed["sha256"], completed["content_sha256"]):
        assert (
            ok(site.security.get("/export-audit", sha256=digest))["items"][0]["seq"]
            == completed["seq"]
        )


def test_the_report_of_who_can_export_what(site):
    site.admin.grant("support", "clients", ["phone.full"])
    ok(site.admin.put("/roles/support/export-limits", {"scene": "clients", "max_rows": 9}))
    site.host.add("bob", roles=["sales", "support"], permissions=["clients"])
    site.host.add("outsider", roles=["sales"])
    clients = ok(site.security.get("/export-audit/access-report"))["items"][0]
    assert [
        (role["role_id"], role["field_keys"], role["max_rows"]) for role in clients["roles"]
    ] == [
        ("sales", ["id", "phone"], None),
        ("support", ["phone.full"], 9),
    ]
    assert {account["account_id"]: account["field_keys"] for account in clients["accounts"]} == {
        "1": ["id", "phone.full", "salary"],
        "ann": ["id", "phone"],
        "bob": ["id", "phone.full"],
    }
    assert site.events("audit.read")[0]["search"] == {"report": "access"}


@pytest.mark.lengthy
def test_paging_through_a_list_raises_a_signal(guarded):
    site, cursor = guarded(routers=[list_router({"/clients": "clients"})]), ""
    for pages, signals in [(20, []), (1, ["paging_through"]), (1, ["paging_through"])]:
        for _ in range(pages):
            cursor = ok(site.bob.get("/clients", limit=100, cursor=cursor))["next"]
        site.do_chores()
        assert [event["signal"] for event in site.events("signal.raised")] == signals
