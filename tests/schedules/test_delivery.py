"""A file reaches its destination once, and counts as having left."""

import hashlib

import pytest
from typer.testing import CliRunner

from exportgate import FolderDestination, Policy, Problem
from exportgate.cli import build_command
from tests.support.schedules import act, active, ask, current, run_until, tick
from tests.support.site import ok, refused


def run(site, **members):
    return ok(act(site.ann, active(site, destination="partner", **members), "run"), 202)


def test_a_delivered_file_counts_as_having_left(start, outgoing):
    site = start(policy=Policy(daily_rows=300))
    task = run(site, filters={})
    tick(site)
    (file,) = outgoing.iterdir()
    task = site.ann.task(task)
    assert file.name == task["file_name"]
    assert file.name.startswith("sales_20260301_0400-")
    assert hashlib.sha256(file.read_bytes()).hexdigest() == task["sha256"]
    assert (task["delivery"]["status"], task["delivery"]["attempts"]) == ("delivered", 1)
    refused(
        site.ann.post(f"/export-tasks/{task['id']}/download-ticket"), 409, "goes_to_destination"
    )

    run_until(site, "2026-03-01T05:00Z")
    site.do_chores()
    assert site.stored_files() == site.events("signal.raised") == []
    assert site.ann.request("sales", filters={"ids": [1]}).json()["needs_approval"]
    refused(site.ann.post(f"/export-tasks/{task['id']}/rerun"), 409, "run_of_schedule")
    answer = site.security.post("/export-inquiries", files={"file": file.read_bytes()})
    (match,) = ok(answer)["matches"]
    (holder,) = ok(site.security.post("/export-lookups", {"value": "599"}))["items"]
    for found in (match, holder):
        assert (found["delivery"]["destination"], found["delivery"]["is_confirmed"]) == (
            "partner",
            True,
        )
        assert (found["approval"]["account_id"], found["is_complete"]) == ("security", True)


def test_a_destination_that_is_down_is_retried_and_nothing_counts_as_sent(start, mail, outgoing):
    site = start(**mail.settings)
    task = run(site)
    outgoing.rmdir()
    run_until(site, "2026-03-01T05:00Z", minutes=5)
    delivery = site.ann.task(task)["delivery"]
    assert (delivery["status"], delivery["error"]["code"]) == ("waiting", "destination_unavailable")
    assert site.events("export.delivery_started") == []
    assert sum("has not reached partner yet" in text for text in mail.to("ann@example.com")) == 1
    outgoing.mkdir()
    run_until(site, "2026-03-01T05:15Z", minutes=5)
    assert site.ann.task(task)["delivery"]["status"] == "delivered"
    assert len(list(outgoing.iterdir())) == 1


def test_a_delivery_is_given_up_after_twelve_hours_and_its_owner_is_told(start, mail, outgoing):
    site = start(**mail.settings)
    schedule = active(site, destination="partner")
    outgoing.rmdir()
    run_until(site, "2026-03-01T19:00Z")
    outgoing.mkdir()
    run_until(site, "2026-03-01T20:00Z")
    (task,) = current(site, schedule)["runs"]
    assert site.ann.task(task)["delivery"]["status"] == "failed"
    assert list(outgoing.iterdir()) == site.stored_files() == []
    assert len(site.events("export.delivery_failed")) == 1
    told = mail.to("ann@example.com")[-1]
    assert "we have stopped trying" in told
    assert f"{schedule['id']}?period=2026-03-01T06%3A00%3A00.000Z" in told
    site.do_chores()
    assert site.events("signal.raised") == []
    ok(act(site.ann, schedule, "run", {"period": task["period"]}), 202)


def test_a_file_that_arrived_before_its_process_failed_is_not_sent_again(site, outgoing):
    task = run(site)
    (destination,) = site.gate.destinations
    put = destination.put

    def put_and_lose_the_state(*arguments, **options):
        put(*arguments, **options)
        site.break_table("tb_export_delivery")

    destination.put = put_and_lose_the_state
    site.work()
    site.do_chore("deliveries 1")
    site.repair_table("tb_export_delivery")
    del destination.put
    (file,) = outgoing.iterdir()
    first = file.stat().st_ino
    site.clock.advance(minutes=3)
    tick(site)
    assert [path.stat().st_ino for path in outgoing.iterdir()] == [first]
    assert site.ann.task(task)["delivery"]["status"] == "delivered"
    assert len(site.events("export.delivery_started")) == len(site.events("export.delivered")) == 1


def test_a_file_whose_last_answer_is_lost_is_not_sent_again_after_its_receiver_took_it(
    site, outgoing
):
    run(site)
    (destination,) = site.gate.destinations
    put = destination.put

    def put_and_lose_the_answer(*arguments, **options):
        put(*arguments, **options)
        raise Problem("destination_unavailable", 503, "No answer.")()

    destination.put = put_and_lose_the_answer
    tick(site)
    (file,) = outgoing.iterdir()
    file.unlink()
    run_until(site, "2026-03-01T04:10Z", minutes=1)
    assert list(outgoing.iterdir()) == []
    assert len(site.events("export.delivered")) == 1


@pytest.mark.parametrize("is_folder_gone", [False, True])
def test_a_file_that_may_have_arrived_is_sent_again_only_if_its_owner_insists(
    start, mail, outgoing, is_folder_gone
):
    site = start(**mail.settings)
    schedule = active(site, destination="partner")
    (destination,) = site.gate.destinations
    put = destination.put

    def put_for_a_quick_receiver(name, *arguments, **options):
        put(name, *arguments, **options)
        (outgoing / name).unlink()
        if is_folder_gone:
            outgoing.rmdir()
        raise Problem("destination_unavailable", 503, "No answer.")()

    destination.put = put_for_a_quick_receiver
    run_until(site, "2026-03-01T19:00Z")
    del destination.put
    (task,) = current(site, schedule)["runs"]
    assert site.ann.task(task)["delivery"]["status"] == "unconfirmed"
    assert len(site.events("export.delivery_started")) == 1
    (given_up,) = site.events("export.delivery_failed")
    assert "may have arrived" in given_up["detail"]
    assert "Ask the receiver" in mail.to("ann@example.com")[-1]
    assert site.stored_files() == []

    outgoing.mkdir(exist_ok=True)
    refused(act(site.ann, schedule, "run", {"period": task["period"]}), 409, "period_has_run")
    ok(act(site.ann, schedule, "run", {"period": task["period"], "again": True}), 202)
    tick(site)
    assert len(list(outgoing.iterdir())) == 1


def test_a_file_is_not_published_if_its_owner_is_suspended_midway(site, outgoing):
    task = run(site)
    (destination,) = site.gate.destinations
    put = destination.put

    def put_slowly(name, chunks, **options):
        chunks = list(chunks)
        suspension = {"account_id": "ann", "note": "Under review"}
        assert site.security.post("/export-suspensions", suspension).is_success
        put(name, chunks, **options)

    destination.put = put_slowly
    tick(site)
    assert list(outgoing.iterdir()) == []
    assert site.ann.task(task)["delivery"]["status"] == "failed"
    run_until(site, "2026-03-01T07:00Z")
    assert site.events("schedule.paused")[0]["code"] == "account_suspended"


def test_a_file_that_the_store_has_damaged_is_not_published(site, outgoing):
    task = run(site)
    site.work()
    (stored,) = site.stored_files()
    stored.write_bytes(stored.read_bytes()[::-1])
    tick(site)
    assert list(outgoing.iterdir()) == []
    assert site.ann.task(task)["delivery"]["error"]["code"] == "part_damaged"


def test_the_database_cannot_send_a_file_elsewhere(start, outgoing, tmp_path):
    (tmp_path / "other").mkdir()
    places = [FolderDestination("partner", outgoing), FolderDestination("b", tmp_path / "other")]
    site = start(destinations=places)
    task = run(site)
    site.sql("UPDATE tb_export_delivery SET destination = 'b'")
    tick(site)
    assert list((tmp_path / "other").iterdir()) == []
    site.sql("DELETE FROM tb_export_delivery")
    refused(
        site.ann.post(f"/export-tasks/{task['id']}/download-ticket"), 409, "goes_to_destination"
    )


def test_a_destination_is_only_for_its_tenant(start, outgoing):
    site = start(destinations=[FolderDestination("partner", outgoing, tenant="acme")])
    assert ok(site.ann.get("/export-destinations", scene="sales"))["items"] == []
    refused(ask(site.ann, destination="partner"), 422, "unknown_destination")


def test_any_failed_export_tells_its_owner(db, start, mail):
    site = start(**mail.settings)
    task = site.ann.submit("sales", filters={"to": "2026-02-02"})
    db.execute("UPDATE sale SET dept = 1, day = '2026-02-01'")
    start().work()  # This process has no channel, as a worker that only renders.
    tick(site)
    (told,) = mail.to("ann@example.com")
    assert site.ann.task(task)["error"]["detail"] in told


def test_doctor_tries_each_destination(start, outgoing, monkeypatch):
    gate = start().gate
    monkeypatch.setattr("exportgate.cli.doctor.load_gate", lambda _: gate)
    outgoing.rmdir()
    assert "FAIL  destination partner" in CliRunner().invoke(build_command(), ["doctor"]).output
