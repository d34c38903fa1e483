"""The Roles page keeps what was ticked, and it and the Access page show when a grant expires."""

import pytest
from playwright.sync_api import expect

from exportgate import Text, masks
from tests.browser.steps import assert_accessible, button, visit
from tests.support.site import ok

PATH = "/roles/sales/export-fields"


@pytest.fixture
def site(deploy, people, person, serve):
    fields = [
        Text("id", "Id", person.c.id, identifying=True),
        Text("phone", "phone", person.c.phone, mask=masks.PHONE),
    ]
    scenes = [people(name, fields=fields) for name in ("people", "leads")]
    site = deploy(*scenes, timezone="Europe/Berlin")
    site.host.add("ann", roles=["sales"], permissions=["people"])
    site.admin.grant("sales", "people", ["id"])
    site.url = serve(site.app)
    return site


class Questions:
    """Answers the browser's own questions, and notes their kinds."""

    def __init__(self, page):
        self.asked = []
        self.agrees = False
        page.on("dialog", self._answer)

    def _answer(self, dialog):
        self.asked.append(dialog.type)
        if self.agrees:
            dialog.accept()
        else:
            dialog.dismiss()


def card(page, scene="people"):
    return page.get_by_role("form", name=scene)


def box(page, label="phone", scene="people"):
    return card(page, scene).get_by_label(label, exact=True)


def held(site):
    scene = ok(site.admin.get(PATH))["scenes"][0]
    return scene["field_keys"], scene["expires_at"]


def test_every_way_of_leaving_asks_first_and_no_keeps_the_ticks(page, site):
    visit(page, site, "admin", "exports")
    page.get_by_role("link", name="Roles").click()
    questions = Questions(page)
    box(page).check()
    expect(page.locator("summary").first).to_contain_text("unsaved")
    ways = [
        lambda: page.get_by_label("Role").select_option("support"),
        lambda: page.evaluate("history.back()"),
        page.get_by_role("link", name="Audit").click,
        page.locator("header [lang=zh]").click,
        button(page, "Log out").click,
        lambda: page.evaluate("location.reload()"),
    ]
    for leave in ways:
        with page.expect_event("dialog"):
            leave()
        expect(page).to_have_url(f"{site.url}/console/#/roles")
        expect(page.get_by_label("Role")).to_have_value("sales")
        expect(box(page)).to_be_checked()
    assert questions.asked == ["confirm"] * 5 + ["beforeunload"]

    button(card(page), "Save").click()
    expect(card(page)).to_contain_text("Saved.")
    page.reload()
    expect(box(page)).to_be_checked()
    expect(page.get_by_role("heading", name="Roles")).to_be_visible()
    assert len(questions.asked) == 6


def test_yes_drops_the_ticks_after_one_question_and_the_role_stays(page, site):
    visit(page, site, "admin", "roles")
    questions = Questions(page)
    questions.agrees = True
    box(page).check()
    page.get_by_label("Role").select_option("support")
    expect(box(page, "Id")).not_to_be_checked()
    box(page).check()
    page.locator("header [lang=zh]").click()
    expect(box(page, "phone（明文）")).to_be_visible()
    expect(page.locator("main select")).to_have_value("support")
    box(page).check()
    page.locator("nav a[href='#/audit']").click()
    expect(card(page)).to_have_count(0)
    assert questions.asked == ["confirm"] * 3
    assert held(site) == (["id"], None)


def test_an_address_with_an_unknown_role_says_so(page, site):
    visit(page, site, "admin", "roles?role=gone")
    expect(page.locator("main")).to_contain_text("a role that you cannot manage")


def test_a_stale_save_keeps_the_ticks_in_other_scenes(page, site):
    visit(page, site, "admin", "roles")
    page.locator("summary", has_text="leads").click()
    box(page, scene="leads").check()
    box(page).check()
    site.admin.grant("sales", "people", [])
    button(card(page), "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(box(page, "Id")).not_to_be_checked()
    button(card(page, "leads"), "Save").click()
    expect(card(page, "leads")).to_contain_text("Saved.")
    scenes = ok(site.admin.get(PATH))["scenes"]
    assert [scene["field_keys"] for scene in scenes] == [[], ["phone"]]


def test_an_expiry_is_set_on_the_deployments_clock_and_renewed_only_on_purpose(new_page, site):
    page = new_page(timezone_id="Asia/Tokyo")
    visit(page, site, "admin", "roles")
    expiry = card(page).get_by_label("Expires (Central European Time")
    save = button(card(page), "Save")
    box(page, "phone (in full)").check()
    expiry.fill("2026-03-29T01:30")  # Half an hour before summer time begins.
    expect(card(page)).to_contain_text("Expires: never → 2026-03-29 01:30:00")
    save.click()
    expect(page.locator("summary").first).to_contain_text("2 / 3 · until 2026-03-29 01:30:00")
    assert held(site) == (["id", "phone.full"], "2026-03-29T00:30:00.000Z")

    page.get_by_role("link", name="Access").click()
    plain = page.locator(".plain .holding", has_text="people · phone (in full)")
    for holder in ("Role: Sales", "Sample ann"):
        expect(plain.locator("li", has_text=holder)).to_contain_text("until 2026-03-29 01:30:00")
    expect(plain.locator("li", has_text="Sample Admin")).not_to_contain_text("until")

    site.clock.advance(days=30)
    page.get_by_role("link", name="Roles").click()
    expect(page.locator("summary").first).to_contain_text("0 / 3 · expired")
    expect(card(page)).to_contain_text("It gave: Id, phone (in full).")
    assert_accessible(page)
    button(page, "Tick them again").click()
    save.click()
    expect(page.get_by_role("alert")).to_contain_text("not in the future")
    expiry.fill("")
    expect(card(page)).to_contain_text("→ never")
    save.click()
    expect(card(page)).to_contain_text("Saved.")
    assert held(site) == (["id", "phone.full"], None)


def test_a_save_of_other_ticks_does_not_move_the_expiry(page, site):
    end = "2026-10-25T00:30:45.123Z"  # Berlin's clock shows 02:30 twice on that day.
    ok(site.admin.put(PATH, {"scene": "people", "field_keys": ["id"], "expires_at": end}))
    visit(page, site, "admin", "roles")
    box(page).check()
    button(card(page), "Save").click()
    expect(card(page)).to_contain_text("Saved.")
    assert held(site) == (["id", "phone"], end)
