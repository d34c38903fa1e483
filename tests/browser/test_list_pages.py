"""A list page: its ticked rows, and its filters after Back and a reload."""

import pytest
from playwright.sync_api import expect

from exportgate import Console, Contains, Equals, Ids, In
from exportgate.web import list_router
from tests.browser.steps import assert_accessible, button, downloaded, settled, visit
from tests.support.files import read


@pytest.fixture
def site(deploy, db, people, person, serve):
    """Thirty people. `ann` sees all but 3, 4 and 5."""
    db.insert(person, [(n, f"P{n}", None, 10, n % 2) for n in range(6, 31)])
    filters = {
        "ids": Ids(person.c.id, label="Ids"),
        "name": Contains(person.c.name, label="Name"),
        "status": Equals(person.c.status, label="Status", choices={0: "Off", 1: "On"}),
    }
    site = deploy(
        people(filters=filters, list_shows_all_fields=True),
        people("plain", filters={}),
        routers=[list_router({"/people": "people", "/plain": "plain"})],
        console=Console(lists={"people": "/people", "plain": "/plain"}),
    )
    site.host.add("ann", In("dept", [10]), roles=["sales"], permissions=["people"])
    site.admin.grant("sales", "people", ["id", "name"])
    site.url = serve(site.app)
    return site


def box(page, row_id):
    return page.get_by_label(f"Select the row with the id {row_id}", exact=True)


def expect_rows(page, count):
    expect(page.get_by_role("heading", level=2).first).to_have_text(f"{count} rows")


def exported_ids(page, site, label):
    button(page, label).click()
    button(page, "Start export").click()
    dialog = page.get_by_role("dialog")
    expect(button(dialog, "Cancel export")).to_be_visible()
    _, file = downloaded(page, site.work)
    button(dialog, "Close").click()
    return [int(row[0]) for row in read(file, "xlsx")[1:]]


def test_other_ticks_let_go_of_the_file_of_the_earlier_ones(page, site):
    visit(page, site, "ann", "list-people")
    box(page, 1).check()
    button(page, "Export 1 selected").click()
    button(page, "Start export").click()
    expect(button(page, "Cancel export")).to_be_visible()
    button(page, "Close").click()
    site.work()
    expect(button(page, "Ready")).to_be_visible()
    box(page, 2).check()
    assert exported_ids(page, site, "Export 2 selected") == [1, 2]


def test_ticks_are_kept_across_pages_and_exported_within_the_scope(page, site, db):
    visit(page, site, "ann", "list-people")
    box(page, 1).check()
    box(page, 2).check()
    button(page, "Next").click()
    box(page, 30).check()
    button(page, "Previous").click()
    expect(box(page, 2)).to_be_checked()
    expect(page.get_by_label("Select all rows")).to_have_js_property("indeterminate", True)
    assert_accessible(page)
    db.execute("UPDATE person SET dept = 20 WHERE id = 2")
    assert exported_ids(page, site, "Export 3 selected") == [1, 30]


def test_no_tick_outlives_its_search(page, site):
    visit(page, site, "ann", "list-people")
    page.get_by_label("Select all rows").check()
    button(page, "Deselect all 20 rows").click()
    expect(box(page, 1)).not_to_be_checked()
    box(page, 1).check()
    button(page, "Search").click()
    expect(box(page, 1)).to_be_checked()

    page.get_by_label("Name", exact=True).fill("P1")
    button(page, "Search").click()
    expect(page.get_by_text("no rows are selected any more")).to_be_visible()
    box(page, 10).check()
    box(page, 10).uncheck()
    assert exported_ids(page, site, "Export") == list(range(10, 20))

    box(page, 10).check()
    page.go_back()
    expect_rows(page, 27)
    expect(page.locator(":checked[type=checkbox]")).to_have_count(0)
    expect(button(page, "Export")).to_be_visible()


def test_a_scene_without_an_ids_filter_has_no_boxes(page, site):
    visit(page, site, "admin", "list-plain")
    expect_rows(page, 30)
    expect(page.get_by_role("checkbox")).to_have_count(0)


def test_filters_survive_back_and_a_reload(page, site):
    visit(page, site, "ann", "list-people")
    page.get_by_label("Name", exact=True).fill("P1")
    page.get_by_label("Status").select_option(label="On")
    button(page, "Search").click()
    page.get_by_role("link", name="Exports", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Exports")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect_rows(page, 5)
        expect(page.get_by_label("Name", exact=True)).to_have_value("P1")
        expect(page.get_by_label("Status")).to_have_value("1")
    assert exported_ids(page, site, "Export") == [11, 13, 15, 17, 19]
    button(page, "Clear").click()
    expect_rows(page, 27)
    assert page.url.endswith("#/list-people")


def test_a_value_in_the_address_stays_in_the_form_also_if_its_box_cannot_show_it(page, site):
    visit(page, site, "ann", "list-people?status=7")
    button(page, "Search").click()
    expect(page.get_by_role("alert")).to_contain_text("'7'")
    expect(page.get_by_label("Status")).to_have_value("7")


def test_thousands_of_ids_make_no_long_address(page, site):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    visit(page, site, "ann", "list-people")
    pasted = {first: ",".join(map(str, range(first, 5200))) for first in (21, 26)}
    for ids in pasted.values():
        page.get_by_label("Ids").fill(ids)
        button(page, "Search").click()
    expect_rows(page, 5)
    for come_back in (page.go_back, page.reload):
        come_back()
        expect_rows(page, 10)
        expect(page.get_by_label("Ids")).to_have_value(pasted[21])
    assert max(map(len, [*addresses, page.url])) < 200

    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    settled(other_tab)
    expect(other_tab.get_by_text("too long to go into a link")).to_be_visible()
    expect(other_tab.get_by_role("table")).to_have_count(0)
    button(other_tab, "Export").click()
    expect(other_tab.get_by_text("Search first.")).to_be_visible()
