"""A clock that is wrong for a moment deletes nothing and stalls nothing."""

from datetime import timedelta

import pytest

from tests.support.site import ok, refused

YEARS = timedelta(days=4000)
FEW = {"max": 3}


def ledgers(site):
    return [
        path
        for path in (site.gate.settings.data_dir / "files" / "ledger").rglob("*")
        if path.is_file()
    ]


def run_for_nine_seconds(site):
    for _ in range(3):
        site.do_chores()
        site.clock.advance(seconds=3)


def test_years_ahead_end_no_ledger_no_file_and_no_request_for_approval(site):
    done = site.bob.finish(site.bob.submit("clients", filters=FEW))
    waiting = site.bob.submit("clients")
    site.do_chores()
    for _ in range(2):
        site.clock.now += YEARS
        run_for_nine_seconds(site)
    site.clock.now -= 2 * YEARS
    site.do_chores()
    assert [site.bob.task(task)["status"] for task in (done, waiting)] == [
        "completed",
        "awaiting_approval",
    ]
    assert site.bob.download(done)
    site.let_days_pass(10)
    assert len(ledgers(site)) == 1


def test_after_a_true_long_shutdown_files_go_within_minutes_and_ledgers_within_a_week(site):
    site.bob.file("clients", filters=FEW)
    site.do_chores()
    site.clock.now += YEARS
    site.service.sweep()
    site.clock.advance(minutes=10)
    site.let_days_pass(6)
    assert (site.stored_files(), len(ledgers(site))) == ([], 1)
    site.let_days_pass(1)
    assert ledgers(site) == []


def test_a_ledger_written_under_a_clock_years_behind_is_kept(site):
    site.do_chores()
    site.clock.now -= YEARS
    site.bob.file("clients", filters=FEW)
    run_for_nine_seconds(site)
    site.clock.now += YEARS
    site.let_days_pass(10)
    assert len(ledgers(site)) == 1


@pytest.mark.parametrize("by", [timedelta(seconds=20), timedelta(hours=1), YEARS], ids=str)
def test_a_clock_set_back_stalls_no_task(guarded, by):
    site = guarded(shard_rows=1)
    running = site.bob.submit("clients", filters=FEW)
    site.service.work()
    queued = site.bob.submit("clients", filters=FEW)
    site.clock.now -= by
    while site.service.work():
        pass
    assert [site.bob.task(task)["status"] for task in (running, queued)] == ["completed"] * 2


def test_nor_one_whose_worker_died_just_before(guarded):
    site = guarded(shard_rows=1)
    task = site.bob.submit("clients", filters=FEW)
    deaths = [KeyboardInterrupt()]

    def die_once(number):
        if deaths:
            raise deaths.pop()

    site.in_each_shard(die_once)
    with pytest.raises(KeyboardInterrupt):
        site.work()
    site.clock.now -= YEARS
    site.service.sweep()
    assert site.bob.finish(task)["status"] == "completed"


@pytest.mark.slow
def test_what_happened_under_a_clock_years_ahead_does_not_hold_for_years(guarded):
    site = guarded(max_events_per_minute=40, max_refusals_per_minute=10)
    site.clock.now += YEARS
    done = site.bob.finish(site.bob.submit("clients", filters={"max": 5000}))
    challenge = site.ann.request("clients").json()["challenge_id"]
    for _ in range(45):
        site.ann.post(
            f"/export-step-ups/{challenge}/verify", {"method": "password", "secret": "wrong"}
        )
    site.do_chores()
    site.clock.now -= YEARS
    site.do_chores()
    site.clock.advance(minutes=16)
    site.do_chores()
    assert ok(site.security.get("/export-audit/status"))["signed_at"].startswith("2026")
    refused(site.ann.get("/export-audit"), 403, "permission_denied")
    assert site.ann.submit("clients")["status"] == "pending"
    site.clock.advance(minutes=30)
    assert site.bob.task(done)["status"] == "expired"
