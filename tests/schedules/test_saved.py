"""Saved exports, and relative days."""

from datetime import datetime

import pytest
import sqlalchemy as sa

from exportgate import UNSCOPED, BeforeTime, Equals, FromTime, Scene, Text, ToTime
from tests.support.files import read
from tests.support.site import ok, refused


def save(user, name="Monthly", filters=None, **members):
    filters = {"from": "last month", "to": "last month"} if filters is None else filters
    body = {"name": name, "scene": "sales", "format": "csv", "query": {"filters": filters}}
    return user.post("/export-saved", body | members)


def test_a_saved_export_runs_for_the_days_of_each_run(site):
    query = {"filters": {"from": "last month", "to": "Last_Month"}, "order": ["-day"]}
    saved = ok(save(site.ann, query=query), 201)
    assert ok(site.ann.get("/export-saved"))["items"] == [saved]
    assert saved["filters"] == query["filters"]
    for last, first in (("2026-02-28", "2026-02-01"), ("2026-03-31", "2026-03-01")):
        task = ok(site.ann.post(f"/export-saved/{saved['id']}/run"), 202)
        assert task["filters"] == {"from": first, "to": last}
        rows = read(site.ann.download(task), "csv")
        assert (rows[1][1], rows[-1][1]) == (last, first)
        site.clock.advance(days=31)


def test_a_saved_export_passes_every_guard_and_is_its_owners_alone(site):
    saved = ok(save(site.ann, filters={}), 201)
    path = f"/export-saved/{saved['id']}"
    refused(site.ann.post(f"{path}/run"), 403, "step_up_required")
    ok(site.ann.with_step_up(lambda proof: site.ann.post(f"{path}/run", headers=proof)), 202)
    refused(site.admin.post(f"{path}/run"), 404, "saved_export_not_found")
    refused(site.admin.call("DELETE", path), 404, "saved_export_not_found")
    assert ok(site.admin.get("/export-saved"))["items"] == []
    site.admin.grant("sales", "sales", [])
    refused(site.ann.post(f"{path}/run"), 403, "no_export_fields")
    assert site.ann.call("DELETE", path).status_code == 204
    assert ok(site.ann.get("/export-saved"))["items"] == []


def test_what_could_not_run_is_not_saved_and_no_name_is_overwritten(site):
    ok(save(site.ann), 201)
    refused(save(site.ann, " Monthly ", filters={}), 409, "name_taken")
    refused(save(site.ann, "Other", {"from": "last moon"}), 422, "invalid_filter")
    refused(save(site.ann, "Other", {"form": "today"}), 422, "unknown_filter")
    refused(save(site.ann, " "), 422, "invalid_request")
    assert len(ok(site.ann.get("/export-saved"))["items"]) == 1


def test_relative_days_are_those_of_the_deployments_zone(start):
    site = start(timezone="America/New_York")  # There it is still Saturday, 28 February.
    for typed, first, last in (
        ("today", "2026-02-28", "2026-02-28"),
        ("yesterday", "2026-02-27", "2026-02-27"),
        ("3 days ago", "2026-02-25", "2026-02-25"),
        ("last 7 days", "2026-02-21", "2026-02-27"),
        ("this week", "2026-02-23", "2026-03-01"),
        ("last week", "2026-02-16", "2026-02-22"),
        ("last month", "2026-01-01", "2026-01-31"),
        ("this quarter", "2026-01-01", "2026-03-31"),
        ("last quarter", "2025-10-01", "2025-12-31"),
        ("last year", "2025-01-01", "2025-12-31"),
        ("end of last month", "2026-01-31", "2026-01-31"),
    ):
        task = site.ann.submit("sales", filters={"from": typed, "to": typed})
        assert task["filters"] == {"from": first, "to": last}
        ok(site.ann.post(f"/export-tasks/{task['id']}/cancel"))


@pytest.mark.parametrize(
    "upper", [{"before": "today"}, {"before": "end of yesterday"}, {"to": "yesterday"}]
)
def test_a_relative_day_covers_all_its_instants_and_is_text_anywhere_else(db, deploy, upper):
    times = ["2026-02-27 23:59:59", "2026-02-28 00:00", "2026-02-28 23:59:59.5", "2026-03-01"]
    rows = [(n, datetime.fromisoformat(at), "yesterday") for n, at in enumerate(times, 1)]
    log = db.table("log", {"id": sa.Integer, "at": sa.DateTime, "word": sa.Text}, rows)
    filters = {"from": FromTime(log.c.at), "before": BeforeTime(log.c.at), "to": ToTime(log.c.at)}
    scene = Scene(
        "log",
        source=db.source(),
        rows=log,
        key=log.c.id,
        scope=UNSCOPED,
        fields=[Text("id", "Id", log.c.id)],
        filters=filters | {"word": Equals(log.c.word)},
    )
    asked = dict.fromkeys(["from", "word"], "yesterday") | upper
    assert deploy(scene).admin.column("log", asked) == ["2", "3"]
