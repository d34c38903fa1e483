"""Ids are picked and shown by name."""

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from exportgate import Console, Equals, In, Names, OneOf, Policy
from exportgate.web import list_router
from tests.browser.steps import assert_accessible, button, visit
from tests.support.schedules import ask
from tests.support.site import ok

MARKUP = "<b>South</b>"


@pytest.fixture
def start(deploy, db, people, person, serve):
    dept = db.table("dept", {"id": sa.Integer, "name": sa.Text}, [(10, "North"), (20, MARKUP)])

    def names(label):
        return Names(dept.c.id, dept.c.name, label=label)

    def started(**policy):
        filters = {
            "dept": Equals(person.c.dept, names=names("Department")),
            "depts": OneOf(person.c.dept, names=names("Any of")),
        }
        site = deploy(
            people(filters=filters),
            policy=Policy(**policy),
            routers=[list_router({"/people": "people"})],
            console=Console(lists={"people": "/people"}),
        )
        site.host.add("ann", In("dept", [10]), roles=["sales"], permissions=["people"])
        site.admin.grant("sales", "people", ["id", "name"])
        site.url = serve(site.app)
        return site

    return started


def picker(page, name):
    return page.get_by_role("combobox", name=name)


def options(page):
    return page.get_by_role("listbox").get_by_role("option")


def test_a_name_is_picked_with_the_keyboard_and_is_back_after_a_reload(page, start):
    site = start()
    visit(page, site, "admin", "list-people")
    expect(page.locator("tbody tr")).to_have_count(5)
    assert len(site.events("list.read")) == 1
    picker(page, "Department").fill("sou")
    expect(options(page)).to_have_text([f"{MARKUP} 20"])
    assert_accessible(page)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Pick one from the list, or empty the box.")
    for key in ("ArrowDown", "Enter", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.get_by_role("alert")).to_have_count(0)
    assert page.url.endswith("?dept=20")

    page.reload()
    expect(picker(page, "Department")).to_have_value(MARKUP)
    picker(page, "Department").fill("")
    button(page, "Search").click()
    expect(page.locator("tbody tr")).to_have_count(5)


def test_several_names_are_picked_and_removed(page, start):
    visit(page, start(), "admin", "list-people")
    for name in ("North", "South"):
        picker(page, "Any of").click()
        options(page).filter(has_text=name).click()
    button(page, "Search").click()
    expect(page.locator("tbody tr")).to_have_count(4)
    page.reload()
    button(page, "Remove North").click()
    button(page, "Search").click()
    expect(page.locator("tbody tr")).to_contain_text(["Cai", "Dee"])
    expect(page.locator("tbody tr")).to_have_count(2)


def test_the_requester_and_the_approver_read_the_name(new_page, start):
    site = start(approval_rows=1)
    site.user("ann").submit("people", filters={"depts": [10, 20]}, reason="Count")
    for login, path in [("security", "approvals"), ("ann", "exports")]:
        page = new_page()
        visit(page, site, login, path)
        expect(page.get_by_role("main")).to_contain_text("Any of: [North (10), 20]")
    page.locator("summary").first.click()
    picker(page, "Department").click()
    expect(options(page)).to_have_text(["North 10"])


def test_a_schedules_approver_reads_the_name(page, start):
    site = start()
    ok(ask(site.user("ann"), {"depts": [10, 20]}, scene="people"), 201)
    visit(page, site, "security", "approvals")
    expect(page.get_by_role("article")).to_contain_text("Any of: [North (10), 20]")


def test_without_names_an_id_can_still_be_given(page, start):
    site = start(list_rows=0)
    visit(page, site, "ann", "exports")
    page.locator("summary").first.click()
    picker(page, "Department").fill("10")
    options(page).filter(has_text="The id 10").click()
    button(page, "Export").click()
    button(page, "Start export").click()
    expect(button(page.get_by_role("dialog"), "Cancel export")).to_be_visible()
    assert [event["filters"] for event in site.events("export.requested")] == [{"dept": "10"}]
