"""A list page's input for a filter on instants."""

from datetime import datetime

import sqlalchemy as sa
from playwright.sync_api import expect

from exportgate import Console, DateTime, FromTime
from exportgate.web import list_router
from tests.browser.steps import visit


def test_a_picked_time_is_in_the_deployments_zone(new_page, deploy, values, serve):
    def filters(column):
        return {"from": FromTime(column, label={"en": "Since", "zh": "起始"})}

    in_utc = [datetime(2026, 7, 1, 7, 30, 14), datetime(2026, 7, 1, 7, 30, 15)]
    site = deploy(
        values(sa.DateTime, in_utc, field=DateTime, filters=filters),
        timezone="Europe/Berlin",
        routers=[list_router({"/values": "values"})],
        console=Console(lists={"values": "/values"}),
    )
    site.url = serve(site.app)
    page = new_page("zh-CN", timezone_id="Asia/Shanghai")
    visit(page, site, "admin", "list-values")
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.get_by_label("起始")).to_have_attribute("type", "datetime-local")
    page.get_by_label("起始").fill("2026-07-01T09:30:15")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody tr")).to_contain_text("2026-07-01 09:30:15")
