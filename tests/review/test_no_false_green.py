"""A changed log never passes for a good one, and never names the wrong person."""

import hashlib

import pytest

from exportgate.audit import full_check
from tests.support.site import ok, refused
from tests.support.tampering import blame_on_bob, change_event, delete_event


def status(site):
    return ok(site.security.get("/export-audit/status"))


def check_whole_log(site):
    ok(site.security.post("/export-audit/verify"), 202)
    site.do_chore("audit check")
    return status(site)


def trace(site, content):
    return ok(site.security.post("/export-inquiries", files={"file": content}))


@pytest.fixture
def content(site):
    """Ann's file. Her download is event 6, and all is checked and signed."""
    content = site.ann.file("people")
    site.bob.file("people")
    site.do_chores()
    assert site.events("export.downloaded")[0]["seq"] == 6
    return content


def test_an_honest_log_says_what_was_checked_and_when(site, content):
    assert [status(site)[name] for name in ("first_bad", "checked_through", "checked_at")] == [
        None,
        10,
        "2026-03-01T04:00:00.000Z",
    ]
    assert {event["integrity"] for event in site.find()} == {"intact"}


def test_trace_does_not_name_a_framed_downloader(site, content):
    blame_on_bob(site, 6)
    delete_event(site, 2)
    answer = trace(site, content)
    (match,) = answer["matches"]
    assert (match["account"]["id"], match["downloads"]) == ("ann", [])
    assert (match["is_complete"], match["failed_events"]) == (False, [6])
    assert "tampered" in answer["notes"][-1]
    assert "audit log: tampered with" in site.http.get("/healthz").json()["warnings"]
    site.do_chore("audit check")  # The finding has started one.
    assert status(site)["first_bad"] == 2


def test_trace_does_not_say_never_downloaded_when_the_event_was_deleted(site, content):
    delete_event(site, 6)
    assert trace(site, content)["matches"][0]["is_complete"] is False


def test_changing_a_tasks_own_rows_frames_nobody(site, content):
    site.sql("UPDATE tb_export_task SET owner_id = 'bob', owner_name = 'Sample bob'")
    assert trace(site, content)["matches"][0]["account"]["id"] == "ann"
    own_hash = site.events("export.completed")[0]["sha256"]
    site.sql("UPDATE tb_export_file SET sha256 = :hash, content_sha256 = :hash", hash=own_hash)
    assert [match["account"]["id"] for match in trace(site, content)["matches"]] == ["ann"]


DAMAGE = [
    "body = replace(body, 'Sample ann', 'Sample bob')",
    "body = '{'",
    "body = '[]'",
    "body = 'null', hash = '74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b'",
    "seal = NULL",
    "hash = ''",
    "account_id = 'bob'",
    "at = NULL, type = NULL, trace_id = NULL",
]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_event_is_marked_and_shows_nothing(site, content, damage):
    task_id = site.events("export.downloaded")[0]["task_id"]
    change_event(site, 6, damage)
    timeline = ok(site.security.get(f"/export-audit/timeline/{task_id}"))["items"]
    for events in (site.find(), timeline):
        (bad,) = [event for event in events if event["integrity"] != "intact"]
        assert (bad["seq"], bad["integrity"], "Sample" in str(bad)) == (6, "tampered", False)
    assert status(site)["first_bad"] == 6
    assert site.find(q="a.smith")
    site.do_chores()
    assert site.http.get("/healthz").json()["warnings"] == ["audit log: tampered with"]


@pytest.mark.backends("sqlite")
@pytest.mark.parametrize("value", ["CAST(x'ff00fe' AS TEXT)", "x'ff00fe'", "7"])
def test_an_event_that_is_not_even_text_is_marked_too(site, content, value):
    change_event(site, 6, f"body = {value}, seal = {value}, hash = {value}")
    assert [event["seq"] for event in site.find() if event["integrity"] == "tampered"] == [6]
    assert check_whole_log(site)["first_bad"] == 6


@pytest.mark.backends("sqlite")
def test_a_garbled_last_event_stops_nothing_and_is_named(site, content, command):
    change_event(site, 10, "hash = x'ff', body = CAST(x'ff41' AS TEXT)")
    assert site.bob.column("people")
    site.do_chores()
    assert status(site)["first_bad"] == 10
    verified = command("audit", "verify")
    assert (verified.exit_code, "event 10" in verified.stdout) == (1, True)


def test_a_made_up_key_does_not_excuse_a_forgery(site, content):
    blame_on_bob(site, 6)
    ((body,),) = site.sql("SELECT body FROM tb_export_audit_event WHERE seq = 6")
    digest = hashlib.sha256(body.encode()).hexdigest()
    change_event(site, 6, f"hash = '{digest}', seal = '1.deadbeef.00'")
    (event,) = site.find(seq=6)
    assert (event["integrity"], "bob" in str(event)) == ("tampered", False)
    assert status(site)["first_bad"] == 6


def test_a_look_at_the_status_notices_a_deleted_event(site, content):
    delete_event(site, 4)
    assert status(site)["progress"] == 0
    site.do_chore("audit check")
    assert status(site)["first_bad"] == 4


def test_every_tenants_officers_are_told(site, content):
    site.host.add("other", super_admin=True, tenant="elsewhere")
    ok(site.user("other").get("/export-signals"))
    delete_event(site, 4)
    check_whole_log(site)
    site.do_chores()
    site.do_chores()
    (signal,) = ok(site.user("other").get("/export-signals"))["items"]
    assert signal["kind"] == "Log tampered with"


def test_the_daily_check_finds_what_nobody_looked_at(site, content):
    change_event(site, 4, "seal = NULL")
    site.clock.advance(hours=23)
    site.do_chores()
    assert status(site)["first_bad"] is None
    site.clock.advance(hours=1)
    site.do_chore("audit check")
    site.do_chores()
    assert status(site)["first_bad"] == 4
    assert [event["signal"] for event in site.events("signal.raised")][-1] == "log_tampered"


def test_a_finding_outlasts_a_restart_and_reaches_other_machines(site, start, content, tmp_path):
    other = start(checkpoint_dir=tmp_path / "other machine")
    other.do_chores()
    delete_event(site, 4)
    assert check_whole_log(site)["first_bad"] == 4
    site.sql("DELETE FROM tb_export_log_check")
    for process in (other, start()):
        process.do_chore("audit checkpoints")
        assert status(process)["first_bad"] == 4


def test_a_forged_record_of_a_check_counts_for_nothing(site, content):
    site.sql("UPDATE tb_export_log_check SET record = replace(record, '2026', '2027')")
    assert status(site)["checked_at"] is None


@pytest.mark.lengthy
def test_a_check_shows_progress_and_another_process_can_finish_it(
    site, start, content, monkeypatch
):
    monkeypatch.setattr(full_check, "_EVENTS_AT_ONCE", 4)
    monkeypatch.setattr(full_check, "_SLICE_SECONDS", 0)
    assert ok(site.security.post("/export-audit/verify"), 202)["progress"] == 0
    site.do_chore("audit check")
    assert status(site)["progress"] == 36
    other = start()
    other.do_chore("audit check")
    assert status(site)["progress"] == 36  # The first process is still at it.
    other.clock.advance(seconds=11)
    other.do_chore("audit check")
    other.do_chore("audit check")
    assert [status(site)[name] for name in ("progress", "checked_through")] == [None, 11]


def test_only_an_auditor_starts_a_check(site):
    refused(site.ann.post("/export-audit/verify"), 403, "permission_denied")
