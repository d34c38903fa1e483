"""Each period runs exactly once: across changes of the clocks, downtime and several processes."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from tests.support.files import read
from tests.support.schedules import act, active, ask, current, run_until, tick
from tests.support.site import ok, refused


def requested_at(site):
    return [event["at"][:16] for event in site.events("export.requested")]


def days_in(folder):
    return [read(path.read_bytes(), "csv")[1][1] for path in sorted(folder.iterdir())]


@pytest.mark.parametrize(
    ("since", "cron", "until", "expected"),
    [
        # In Berlin, 02:00 to 03:00 is skipped on 29 March, and occurs twice on 25 October.
        ("03-27T23", "30 2 * * *", "03-30T02", ["03-28T01:30", "03-29T01:00", "03-30T00:30"]),
        ("10-23T23", "30 2 * * *", "10-26T02", ["10-24T00:30", "10-25T00:30", "10-26T01:30"]),
        ("03-29T00", "30 * * * *", "03-29T02", ["03-29T00:30", "03-29T01:30"]),
        ("10-25T00", "30 * * * *", "10-25T03", ["10-25T00:30", "10-25T01:30", "10-25T02:30"]),
        # It is approved in the second 02:00 to 03:00, when that day's period is over.
        ("10-25T01", "30 2 * * *", "10-26T02", ["10-26T01:30"]),
    ],
)
@pytest.mark.lengthy
def test_a_change_of_the_clocks_neither_skips_nor_repeats_a_period(
    start, outgoing, since, cron, until, expected
):
    site = start(timezone="Europe/Berlin")
    site.clock.now = datetime.fromisoformat(f"2026-{since}:00Z")
    active(site, cron=cron, destination="partner")
    run_until(site, f"2026-{until}:00Z", minutes=30)
    assert requested_at(site) == [f"2026-{at}" for at in expected]
    assert len({path.name.partition("-")[0] for path in outgoing.iterdir()}) == len(expected)


def test_periods_that_a_downtime_missed_run_in_order_each_for_its_own_day(site, outgoing):
    schedule = active(site, destination="partner")
    run_until(site, "2026-03-01T07:00Z")
    site.clock.advance(days=4)
    tick(site)
    assert days_in(outgoing) == ["2026-02-28"]  # So large a jump may be a wrong clock.
    run_until(site, "2026-03-05T07:30Z", minutes=2)
    assert days_in(outgoing) == ["2026-02-28", *(f"2026-03-0{day}" for day in (1, 2, 3, 4))]
    assert current(site, schedule)["next_runs"][0] == "2026-03-06T06:00:00.000Z"


def test_a_period_that_was_run_on_request_is_sent_once_unless_asked_again(site, outgoing):
    schedule = active(site, destination="partner")
    site.clock.advance(hours=3)
    period = {"period": "2026-03-01T06:00:00.000Z"}
    assert ok(act(site.ann, schedule, "run", period), 202)["period"] == period["period"]
    for _ in range(2):
        refused(act(site.ann, schedule, "run", period), 409, "period_has_run")
        tick(site)
    assert days_in(outgoing) == ["2026-02-28"]
    ok(act(site.ann, schedule, "run", period | {"again": True}), 202)
    tick(site)
    assert days_in(outgoing) == ["2026-02-28"] * 2


def test_a_run_that_is_sent_twice_with_one_key_makes_one_task(site):
    schedule, other = active(site, destination="partner"), active(site)
    key = {"Idempotency-Key": "tonight"}
    path = f"/export-schedules/{schedule['id']}/run"
    assert len({ok(site.ann.post(path, headers=key), 202)["id"] for _ in range(2)}) == 1
    answer = site.ann.post(f"/export-schedules/{other['id']}/run", headers=key)
    refused(answer, 422, "idempotency_key_reused")


def test_a_period_over_the_ceiling_can_be_skipped(db, site, outgoing):
    schedule = active(site, max_rows=1, destination="partner")
    db.execute("UPDATE sale SET dept = 1 WHERE day = '2026-03-01'")
    run_until(site, "2026-03-03T07:00Z", hours=3)
    refused(act(site.ann, schedule, "resume"), 409, "over_ceiling")
    ok(act(site.ann, schedule, "resume", {"skip": True}))
    tick(site)
    assert days_in(outgoing) == ["2026-02-28", "2026-03-02"]
    assert site.events("schedule.resumed")[0]["skipped_period"] == "2026-03-02T06:00:00.000Z"


def test_a_clock_that_is_wrong_for_a_moment_runs_and_ends_nothing(site, outgoing):
    schedule = active(site, destination="partner")
    run_until(site, "2026-03-01T07:00Z")
    for wrong_by in (400, -1):
        site.clock.advance(days=wrong_by)
        tick(site)
        site.clock.advance(days=-wrong_by)
    run_until(site, "2026-03-02T07:00Z")
    assert days_in(outgoing) == ["2026-02-28", "2026-03-01"]
    assert current(site, schedule)["status"] == "active"


@pytest.mark.lengthy
def test_two_processes_run_each_period_once(start, outgoing):
    sites = [start(), start()]
    active(sites[0], destination="partner")
    with ThreadPoolExecutor(4) as pool:
        for day in range(1, 6):
            for site in sites:
                site.clock.now = datetime.fromisoformat(f"2026-03-0{day}T06:00Z")
            list(pool.map(tick, sites * 2))
            tick(sites[0])
    assert len(sites[0].events("export.requested")) == len(sites[0].events("export.delivered")) == 5
    assert len(set(days_in(outgoing))) == len(days_in(outgoing)) == 5


def test_a_process_that_is_slow_with_a_period_does_not_run_it_again(start, outgoing):
    slow, other = start(), start()
    active(slow, destination="partner")
    slow.clock.advance(hours=2)
    other.clock.advance(hours=2, minutes=1)
    scope = slow.host.scope

    def scope_after_the_other_has_run(account, scene):
        tick(other)
        return scope(account, scene)

    slow.host.scope = scope_after_the_other_has_run
    tick(slow)
    assert len(slow.events("export.requested")) == 1
    assert days_in(outgoing) == ["2026-02-28"]


def test_a_period_waits_while_the_host_is_down_and_its_owner_is_told(start, mail, outgoing):
    site = start(**mail.settings)
    schedule = active(site, destination="partner")
    site.host.scope = None
    run_until(site, "2026-03-01T05:59Z")
    run_until(site, "2026-03-01T06:30Z", minutes=2)
    late = current(site, schedule)
    assert (late["status"], late["error"]["code"]) == ("active", "identity_unavailable")
    assert (
        sum("has not run for 2026-03-01 06:00" in text for text in mail.to("ann@example.com")) == 1
    )
    del site.host.scope
    run_until(site, "2026-03-01T08:00Z")
    assert days_in(outgoing) == ["2026-02-28"]
    assert current(site, schedule)["error"] is None


@pytest.mark.lengthy
def test_a_schedule_ends_with_its_days_and_its_owner_is_told_before(start, mail, outgoing):
    site = start(**mail.settings)
    schedule = active(site, cron="0 6 * * 1", days=15, destination="partner")
    run_until(site, "2026-03-25T00:00Z", hours=12)
    assert days_in(outgoing) == ["2026-03-01", "2026-03-08"]
    assert current(site, schedule)["status"] == "expired"
    assert [text.splitlines()[0] for text in mail.to("ann@example.com")] == [
        "Your schedule was approved",
        "Your schedule ends soon",
        "Your schedule has ended",
    ]


def test_a_timetable_that_is_wrong_or_unclear_is_refused_with_its_cause(site):
    for members, cause in (
        ({"cron": "0 6 * *"}, "five fields"),
        ({"cron": "0 0 6 * * *"}, "five fields"),
        ({"cron": "0 25 * * *"}, "Bad hour"),
        ({"cron": "0 6 30 2 *"}, "Bad day"),
        ({"cron": "0 6 1 1 *"}, "not run once in its 90 days"),
        ({"timezone": "../etc/passwd"}, "not a time zone"),
        ({"timezone": "Asia/Shanghai"}, "another day"),
    ):
        assert cause in refused(ask(site.ann, **members), 422, "invalid_schedule")["detail"]
    for members in ({"days": 91}, {"max_rows": 0}, {"reason": " "}):
        refused(ask(site.ann, **members), 422, "invalid_request")
    refused(ask(site.ann, destination="sftp://elsewhere"), 422, "unknown_destination")
    schedule = active(site, cron="0 9 * * *", timezone="Asia/Shanghai")
    assert schedule["next_runs"][0] == "2026-03-02T01:00:00.000Z"
