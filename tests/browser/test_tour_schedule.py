"""The tour's schedule from its request to the partner's folder, and the account switch."""

# ruff: noqa: F811

import pytest
from playwright.sync_api import expect

from tests.browser.steps import assert_accessible, button, log_in, settled
from tests.browser.test_tour import PASSWORD, demo, go, link  # noqa: F401
from tests.support.schedules import tick

pytestmark = pytest.mark.parametrize("demo", [200], indirect=True)


def test_a_schedule_reaches_the_partners_folder(page, demo):
    assert demo.http.get("/api/admin/demo/partner").status_code == 401
    page.goto(f"{demo.url}/console/#/partner")
    log_in(page, "ops", PASSWORD)
    expect(page.get_by_text("Nothing has arrived yet.")).to_be_visible()

    go(page, "Ask for a schedule", "订单", "last 30 days", "Sample partner's folder")
    page.get_by_label("What to export").select_option(label="订单")
    for label in ("下单日期起", "下单日期止"):
        page.get_by_label(f"Relative day for {label}").select_option(label="last 30 days")
    page.get_by_label("Where it goes").select_option(label="Sample partner's folder")
    page.get_by_label("Your reason").fill("Settlement")
    button(page, "Continue").click()
    button(page, "Ask for this schedule").click()
    page.locator("[type=password]").fill(PASSWORD)
    button(page, "Request approval").click()
    expect(page.get_by_role("article")).to_contain_text("Awaiting approval")
    own_link = page.url

    go(page, "Allow the schedule", "示例·运营专员")
    request = page.get_by_role("article").filter(has_text="示例·运营专员")
    button(request, "Approve").click()
    expect(request).to_contain_text("Approved.")

    go(page, "See it delivered", "Run now", "Delivered", "Partner's folder")
    button(page, "Run now").click()
    expect(page.locator(".list .badge")).to_have_text("Queued")
    tick(demo)
    expect(page.locator(".list .badge")).to_have_text("Delivered")
    link(page, "Partner's folder").click()
    [path] = (demo.gate.settings.data_dir / "partner").iterdir()
    expect(page.locator("tbody tr")).to_contain_text(f"{path.name}{path.stat().st_size:,}")
    assert_accessible(page)

    button(page, "Log out").click()
    expect(button(page, "Log in")).to_be_visible()
    page.goto(f"{own_link}?period=2026-03-02T00:00:00Z")
    page.reload()
    log_in(page, "ops", PASSWORD)
    expect(page.get_by_role("button", name="Send the file for 2026-03-02")).to_be_visible()


def test_the_account_switch_asks_before_it_drops_edits(page, demo):
    page.goto(f"{demo.url}/console/#/roles")
    log_in(page, "role_admin", PASSWORD)
    page.get_by_label("Role").select_option(label="新员工")
    settled(page)
    page.locator("summary", has_text="物联网卡").click()
    box = page.get_by_role("form", name="物联网卡").get_by_label("ICCID", exact=True)
    box.check()
    page.once("dialog", lambda question: question.dismiss())
    page.get_by_label("Switch account").select_option("ops")
    expect(page.get_by_label("Switch account")).to_have_value("role_admin")
    expect(box).to_be_checked()
