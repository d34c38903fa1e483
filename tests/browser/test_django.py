"""The button in a real Django admin."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import button, downloaded
from tests.django.conftest import project  # noqa: F401
from tests.support.django_site import Staff, serving_django
from tests.support.files import read
from tests.support.host import PASSWORD
from tests.support.users import ok


def log_in(page, url, login):
    page.goto(f"{url}/admin/")
    page.get_by_label("Username").fill(login)
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Log in").click()


def exported(page, by="Export"):
    button(page, by).click()
    expect(page.get_by_role("dialog")).to_have_css("background-color", "rgb(255, 255, 255)")
    _, content = downloaded(page, button(page, "Start export").click)
    return read(content, "xlsx")


def listed(page):
    return page.locator("th.field-id").all_inner_texts()


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_a_superuser_and_restricted_staff_export_what_they_see(project, new_page):  # noqa: F811
    with serving_django(project) as url:
        page = new_page()
        log_in(page, url, "admin")
        page.goto(f"{url}/admin/shop/order/?q=customer+12")
        page.get_by_role("link", name="Shipped").click()
        page.get_by_role("link", name="Total", exact=True).click()
        page.wait_for_url("**o=4**")
        assert [row[0] for row in exported(page)[1:]] == listed(page) != []

        page.goto(f"{url}/admin/")
        page.get_by_role("link", name="Console").first.click()
        expect(page.get_by_role("link", name="Roles")).to_be_visible()
        Staff(url, "admin").grant("1", "shop_order", ["id", "customer__name"])

        page = new_page(color_scheme="dark")
        log_in(page, url, "ann")
        page.goto(f"{url}/admin/shop/order/?p=1")
        page.locator("[name=action]").select_option(label="Export the selected rows")
        button(page, "Go").click()
        expect(page.get_by_text("Items must be selected")).to_be_visible()
        page.wait_for_load_state()
        for place in (1, 3):
            page.locator("input.action-select").nth(place).check()
        page.locator("[name=action]").select_option(label="Export the selected rows")
        header, *rows = exported(page, by="Go")
        assert header == ["ID", "Customer name"]
        assert [row[0] for row in rows] == listed(page)[1:4:2]
        assert all(row[1].endswith("7") for row in rows)
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"as of [\d: -]+ GMT"))
        (task,) = ok(Staff(url, "ann").get("/export-tasks"))["items"]
        assert list(task["filters"]) == ["ids"]
