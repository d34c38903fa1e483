"""The button and its dialog after the start: they say only what is so, and can always go on."""

# ruff: noqa: F811

import re

import pytest
from playwright.sync_api import expect

from tests.browser.dialog_site import mail, open_dialog, requested, site, start_site  # noqa: F401
from tests.browser.steps import button, downloaded
from tests.support.host import PASSWORD
from tests.support.site import ok


def leave_a_file_ready(page, site):
    dialog = open_dialog(page, site)
    button(page, "Start export").click()
    expect(dialog).to_contain_text("Queued")
    button(page, "Close").click()
    site.work()
    expect(button(page, "Ready")).to_be_visible()
    return {"id": requested(site)[0]["task_id"]}


def reach_step_up(page, site):
    dialog = open_dialog(page, site, "{}")
    button(page, "Start export").click()
    page.get_by_label("Your reason").fill("Stock-taking")
    return dialog


def confirm(page, secret=PASSWORD, label="Password"):
    page.get_by_role("textbox", name=label, exact=True).fill(secret)
    button(page, "Request approval").click()


def lose_one_answer(page, path, *, arrives=True, carrying=None):
    """The next such request gets no answer. `carrying` is a header that it must have."""
    lost = []

    def handle(route):
        if lost or (carrying and carrying not in route.request.headers):
            return route.continue_()
        lost.append(route)
        if arrives:
            route.fetch()
        return route.abort()

    page.route(f"**/{path}", handle)


def expect_no_answer(page):
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


@pytest.mark.parametrize("how", ["expired", "downloaded"])
def test_the_button_lets_go_of_a_file_that_is_spent(page, site, how):
    page.clock.install()
    task = leave_a_file_ready(page, site)
    if how == "expired":
        site.clock.advance(hours=1)
    else:
        site.user("ann").download(task)
    page.clock.fast_forward(5000)
    expect(button(page, "Export")).to_be_visible()


def test_a_click_on_a_file_that_has_just_expired_starts_anew(page, site):
    leave_a_file_ready(page, site)
    site.clock.advance(hours=1)
    page.locator("export-button").click()
    expect(button(page, "Start export")).to_be_visible()


def test_a_ready_file_stays_with_its_scene_and_holds_up_no_other_export(page, site):
    leave_a_file_ready(page, site)
    page.evaluate("button.setAttribute('scene', 'others')")
    button(page, "Export").click()
    expect(page.get_by_role("dialog")).to_contain_text("Columns that will be exported (2)")
    page.evaluate("button.setAttribute('scene', 'people')")
    button(page, "Ready").click()
    button(page, "Start another").click()
    button(page, "Start export").click()
    expect(page.get_by_role("dialog")).to_contain_text("Queued")
    assert [event["scene"] for event in requested(site)] == ["people"] * 2


def test_a_missing_file_is_not_called_a_download(page, site):
    leave_a_file_ready(page, site)
    site.stored_files()[0].unlink()
    button(page, "Ready").click()
    button(page, "Download").click()
    expect(page.get_by_role("alert")).to_contain_text("no longer in the file store")
    expect(page.get_by_text("download has started")).to_have_count(0)
    expect(page.get_by_role("dialog")).not_to_contain_text("Ready")
    expect(button(page, "Download")).to_have_count(0)
    button(page, "Close").click()
    expect(button(page, "Export")).to_be_visible()


def test_it_says_that_approvers_were_told_only_if_they_were(page, site):
    dialog = reach_step_up(page, site)
    confirm(page)
    expect(dialog).to_contain_text("waits in the approvers' list")
    told = site.user("ann").task({"id": requested(site)[0]["task_id"]}) | {"approvers_told": True}
    page.route("**/export-tasks/*", lambda route: route.fulfill(json=told))
    expect(dialog).to_contain_text("The approvers have been told")


@pytest.mark.parametrize(("action", "word"), [("approve", "Approved"), ("reject", "Rejected")])
def test_the_approvers_name_and_comment_reach_the_dialog(page, site, action, word):
    dialog = reach_step_up(page, site)
    confirm(page)
    expect(dialog).to_contain_text("Awaiting approval")
    path = f"/export-tasks/{requested(site)[0]['task_id']}/{action}"
    ok(site.security.post(path, {"comment": "<b>Once</b>"}))
    expect(dialog).to_contain_text(f"{word} by Sample security: <b>Once</b>")
    if action == "approve":
        downloaded(page, site.work)
        expect(dialog).to_contain_text("Approved by Sample security: <b>Once</b>")


def test_a_lost_answer_makes_one_task_but_a_new_export_makes_another(page, site):
    lose_one_answer(page, "export-tasks")
    dialog = open_dialog(page, site)
    button(page, "Start export").click()
    expect_no_answer(page)
    button(page, "Start export").click()
    expect(dialog).to_contain_text("Queued")
    assert len(requested(site)) == 1
    button(page, "Start another").click()
    button(page, "Start export").click()
    expect(dialog).to_contain_text("Queued")
    assert len(requested(site)) == 2


def test_a_reload_after_a_lost_answer_makes_no_second_task(page, site):
    lose_one_answer(page, "export-tasks", carrying="x-export-step-up")
    reach_step_up(page, site)
    confirm(page)
    expect_no_answer(page)
    dialog = open_dialog(page, site, "{}")
    button(page, "Start export").click()
    expect(dialog).to_contain_text("Awaiting approval")
    assert len(requested(site)) == 1


@pytest.mark.parametrize(
    ("path", "options", "minutes"),
    [
        ("verify", {}, 0),
        ("export-tasks", {"carrying": "x-export-step-up"}, 0),
        ("export-tasks", {"carrying": "x-export-step-up", "arrives": False}, 0),
        ("export-tasks", {"carrying": "x-export-step-up", "arrives": False}, 3),
    ],
)
def test_a_step_up_that_broke_off_succeeds_at_the_next_click(page, site, path, options, minutes):
    lose_one_answer(page, path, **options)
    dialog = reach_step_up(page, site)
    confirm(page)
    expect_no_answer(page)
    site.clock.advance(minutes=minutes)
    confirm(page)
    expect(dialog).to_contain_text("Awaiting approval")
    assert [event["reason"] for event in requested(site)] == ["Stock-taking"]


def test_a_challenge_that_has_expired_is_renewed(page, site):
    dialog = reach_step_up(page, site)
    confirm(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("is wrong")
    site.clock.advance(minutes=6)
    confirm(page)
    expect(dialog).to_contain_text("Awaiting approval")


def test_the_code_of_an_expired_challenge_costs_no_try(page, start_site, mail):
    site = start_site(**mail.settings)

    def new_code():
        button(page, "Send code").click()
        expect(page.get_by_text("The code lasts")).to_be_visible()
        return re.search(r"\b\d{6}\b", mail.messages[-1][1])[0]

    dialog = reach_step_up(page, site)
    page.get_by_label("Confirm by").select_option("email")
    code = new_code()
    site.clock.advance(minutes=6)
    confirm(page, code, "Code")
    expect(page.get_by_role("alert")).to_contain_text("Send a new one")
    confirm(page, new_code(), "Code")
    expect(dialog).to_contain_text("Awaiting approval")
    assert site.events("step_up.failed") == []


def test_an_ended_login_says_log_in_again_and_the_task_goes_on_afterwards(page, site):
    dialog = open_dialog(page, site)
    button(page, "Start export").click()
    expect(dialog).to_contain_text("Queued")
    page.evaluate("window.login = 'ended'")
    message = "You are no longer logged in. Log in again to go on."
    expect(page.get_by_role("alert")).to_have_text(message)
    button(page, "Close").click()
    button(page, "Queued").click()
    expect(page.get_by_role("status")).to_have_text(message)
    page.evaluate("window.login = 'ann'")
    button(page, "Queued").click()
    expect(dialog).to_be_visible()
    assert downloaded(page, site.work)[0].endswith(".xlsx")
