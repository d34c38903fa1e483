"""A filter form never drops a value silently."""

from datetime import datetime

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from exportgate import Console, DateTime, FromDay, FromTime
from exportgate.web import list_router
from tests.browser.steps import assert_accessible, button, downloaded, visit
from tests.support.files import read

NO_SUCH_DAY = "11312026"
FAULT = "is incomplete, or does not exist."


@pytest.fixture
def site(deploy, values, serve):
    def filters(column):
        return {"day": FromDay(column, label="Since"), "time": FromTime(column, label="Moment")}

    times = [datetime(2026, 11, 1, 12), datetime(2026, 12, 1, 12)]
    site = deploy(
        values(sa.DateTime, times, field=DateTime, filters=filters),
        routers=[list_router({"/values": "values"})],
        console=Console(lists={"values": "/values"}),
    )
    site.url = serve(site.app)
    return site


def type_into(box, keys):
    box.focus()
    box.page.keyboard.type(keys)
    assert box.evaluate("box => [box.value, box.validity.badInput]") == ["", True]


def message_beside(box):
    return box.locator("xpath=following-sibling::*[@role='alert']")


def test_the_exports_page_refuses_a_day_that_does_not_exist(page, site):
    visit(page, site, "admin", "exports")
    page.locator("summary").click()
    day, moment = page.locator("[name=day]"), page.locator("[name=time]")
    type_into(day, NO_SUCH_DAY)
    type_into(moment, "1101")
    page.locator("summary").click()
    button(page, "Export").click()
    expect(message_beside(day)).to_be_visible()
    expect(message_beside(day)).to_contain_text(FAULT)
    expect(message_beside(moment)).to_contain_text(FAULT)
    expect(page.get_by_text("Fix this first: Since, Moment.")).to_be_visible()
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert_accessible(page)

    day.fill("2026-11-30")
    moment.fill("2026-11-01T00:00")
    expect(page.locator("[aria-invalid]")).to_have_count(0)
    button(page, "Export").click()
    button(page, "Start export").click()
    expect(button(page.get_by_role("dialog"), "Cancel export")).to_be_visible()
    _, file = downloaded(page, site.work)
    assert [row[0] for row in read(file, "xlsx")[1:]] == ["2"]


def test_a_list_neither_searches_nor_exports_without_what_was_typed(page, site):
    visit(page, site, "admin", "list-values")
    day = page.locator("[name=day]")
    type_into(day, NO_SUCH_DAY)
    button(page, "Search").click()
    expect(message_beside(day)).to_contain_text(FAULT)
    button(page, "Export").click()
    expect(page.get_by_text("Fix this first: Since.")).to_be_visible()
    assert len(site.events("list.read")) == 1

    button(page, "Clear").click()
    expect(message_beside(day)).to_have_count(0)
    day.fill("2026-11-30")
    button(page, "Export").click()
    expect(page.get_by_text("Search first.")).to_be_visible()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_the_audit_page_neither_searches_nor_saves_a_wider_period(page, site):
    asked = []
    visit(page, site, "security", "audit")
    page.on("request", lambda request: asked.append(request.url))
    search, evidence = page.locator("form:has([name=from])").all()
    for form in (search, evidence):
        type_into(form.locator("[name=from]"), NO_SUCH_DAY)
        form.get_by_role("button").last.click()
        expect(message_beside(form.locator("[name=from]"))).to_contain_text(FAULT)
    assert page.url.endswith("#/audit")
    assert [url for url in asked if "bundle" in url] == []
