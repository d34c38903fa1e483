"""The dialog's choices, from the page to the file."""

import sqlalchemy as sa
from playwright.sync_api import expect

from exportgate import Equals, Names
from tests.browser.steps import button, downloaded, visit


def test_it_names_an_id_and_the_file_has_the_chosen_fields_and_separator(
    page, deploy, db, people, person, serve
):
    dept = db.table("dept", {"id": sa.Integer, "name": sa.Text}, [(10, "North"), (20, "South")])
    filters = {"dept": Equals(person.c.dept, names=Names(dept.c.id, dept.c.name, label="Dept"))}
    site = deploy(people(filters=filters, optional_columns=True))
    site.url = serve(site.app)
    visit(page, site, "admin", "exports")
    page.locator("export-button").evaluate("button => { button.filters = { dept: 10 } }")
    button(page, "Export").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Choose fields").click()
    dialog.get_by_label("Phone").uncheck()
    dialog.get_by_label("CSV", exact=True).check()
    dialog.get_by_text("More options").click()
    dialog.get_by_label("Separator").select_option(label="Semicolon")
    expect(dialog).to_contain_text("Columns that will be exported (2)")
    expect(dialog.get_by_role("listitem")).to_have_text(["Dept: North (10)", "Id", "Name"])
    button(page, "Start export").click()
    expect(dialog).to_contain_text("Queued")
    header, *rows = downloaded(page, site.work)[1].decode("utf-8-sig").splitlines()
    assert (header.replace('"', ""), len(rows)) == ("Id;Name", 2)
