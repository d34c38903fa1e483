"""Saved exports and relative days on the Exports page."""

# ruff: noqa: F811

from playwright.sync_api import expect

from tests.browser.schedule_site import lose_first_success, site, start_site  # noqa: F401
from tests.browser.steps import assert_accessible, button, downloaded, visit
from tests.support.site import ok


def save(site, filters, **members):
    body = {"name": "Report", "scene": "sales", "format": "csv", "query": {"filters": filters}}
    return ok(site.ann.post("/export-saved", body | members), 201)


def test_an_export_is_saved_run_once_despite_a_lost_answer_and_deleted(page, site):
    visit(page, site, "ann", "exports")
    page.locator("summary").click()
    page.locator("[name=from]").fill("2026-02-20")
    for choice in page.get_by_label("Relative day").all():
        choice.select_option("last 7 days")
    button(page, "Save for later").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("<i>Weekly")
    dialog.get_by_role("radio", name="CSV").check()
    dialog.get_by_text("More options").click()
    dialog.get_by_label("Separator").select_option(label="Tab")
    assert_accessible(page)
    button(dialog, "Save").click()
    row = page.locator(".saved > li")
    expect(row).to_contain_text("Separator: Tab")
    [saved] = ok(site.ann.get("/export-saved"))["items"]
    assert saved["filters"] == {"from": "last 7 days", "to": "last 7 days"}
    assert_accessible(page)

    lose_first_success(page, "export-tasks")
    button(page, "Run <i>Weekly").click()
    expect(row.get_by_role("alert")).to_contain_text("cannot be reached")
    button(page, "Run <i>Weekly").click()
    expect(dialog).to_contain_text("Queued")
    _, content = downloaded(page, site.work)
    days = [line.split("\t")[1].strip('"') for line in content.decode().splitlines()[1:]]
    assert days == [f"2026-02-{day}" for day in range(22, 29)]
    assert len(site.events("export.requested")) == 1

    button(dialog, "Close").click()
    page.once("dialog", lambda question: question.accept())
    button(page, "Delete <i>Weekly").click()
    expect(page.get_by_role("heading", name="Saved exports")).to_be_hidden()
    assert ok(site.ann.get("/export-saved"))["items"] == []


def test_relative_days_are_in_the_readers_language_and_other_values_stay(new_page, site):
    save(site, {"from": "Start_of last  month", "to": "3 days ago", "ids": [1]})
    page = new_page("zh-CN")
    visit(page, site, "ann", "exports")
    for words in ("上月的开始", "3 天前", "[1]"):
        expect(page.locator(".saved")).to_contain_text(words)


def test_a_schedule_starts_from_a_saved_export_and_drops_no_filter(page, site):
    filters = {"from": "3 days ago", "to": "2026-02-28", "ids": []}
    save(site, filters, csv_separator=";")
    visit(page, site, "ann", "exports")
    page.get_by_role("link", name="Schedule Report").click()
    page.get_by_label("Your reason").fill("Weekly")
    button(page, "Continue").click()
    with page.expect_request("**/export-schedules") as sent:
        button(page, "Ask for this schedule").click()
    assert sent.value.post_data_json == {
        "scene": "sales",
        "query": {"filters": filters, "order": []},
        "format": "csv",
        "csv_separator": ";",
        "name": "Report",
        "cron": "0 8 * * *",
        "days": 90,
        "reason": "Weekly",
    }
