"""The Approvals page: long requests, refreshes, and decisions by several people."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from exportgate import Approvers, Permission, Policy, Text
from tests.browser.steps import assert_accessible, button, visit
from tests.support.site import ok

IDS = [str(number) for number in range(1, 5201)]
COUNT_FETCHES = """() => {
  const send = window.fetch;
  window.sent = 0;
  window.fetch = (...request) => { window.sent += 1; return send(...request); };
}"""
SET_HIDDEN = """hidden => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
def site(deploy, people, person, serve):
    fields = [Text(f"name{number}", f"Name {number}", person.c.name) for number in range(60)]
    two_steps = [Approvers.holding(Permission.APPROVE)] * 2
    policy = Policy(approval_rows=1, scenes={"twice": {"approvers": two_steps}})
    site = deploy(people(), people("wide", fields=fields), people("twice"), policy=policy)
    site.host.add("carol", permissions=[Permission.APPROVE])
    site.host.add("ann", roles=["sales"], permissions=["people", "twice"])
    for scene in ("people", "twice"):
        site.admin.grant("sales", scene, ["id", "name"])
    site.ann = site.user("ann")
    site.url = serve(site.app)
    return site


def ask(site, reason, scene="people", **members):
    site.clock.advance(seconds=1)
    return site.admin.submit(scene, reason=reason, **members)


def open_approvals(page, site, path="approvals"):
    """The page's timers then run only when the test lets time pass."""
    page.clock.install(time=site.clock.now - timedelta(hours=1))
    page.clock.pause_at(site.clock.now)
    visit(page, site, "security", path)
    page.wait_for_load_state("networkidle")


def after_refreshes(page, is_done):
    """Let ten seconds pass at a time. A timer is set only once the last answer has come."""
    for _ in range(300):
        page.clock.run_for(10_000)
        page.wait_for_timeout(100)
        if is_done():
            return
    raise AssertionError("no refresh showed it")


def card(page, reason):
    return page.get_by_role("article").filter(has_text=reason)


def counter(page):
    return page.get_by_role("link", name="Approvals", exact=True).locator(".count")


@pytest.mark.parametrize("ids", ["\n".join(IDS), IDS], ids=["pasted", "list"])
def test_a_long_request_is_compact_and_can_be_read_in_full(page, site, ids):
    reason = "Stock" + "\n" * 900 + "and the end"
    task = ask(site, reason, "wide", filters={"ids": ids})
    visit(page, site, "security", "approvals")
    request = page.get_by_role("article")
    assert request.bounding_box()["height"] < 700
    expect(request.get_by_text("and the end")).to_be_visible()

    button(request, "Show all 60").click()
    expect(request.get_by_text("Name 59")).to_be_visible()
    for summary in request.locator(".long summary").all():
        summary.click()
    expect(request.locator("textarea")).to_have_count(2)
    whole_reason, whole_ids = [box.input_value() for box in request.locator("textarea").all()]
    assert whole_reason == reason
    assert re.findall(r"\d+", whole_ids)[-len(IDS) :] == IDS
    assert request.bounding_box()["height"] < 1200
    assert_accessible(page)

    content = site.admin.download(site.approved(task))
    page.goto(f"{site.url}/console/#/audit/{task['id']}")
    page.locator(".events summary").first.click()
    assert page.get_by_role("main").bounding_box()["height"] < 3000
    page.get_by_role("link", name="Trace", exact=True).click()
    leak = {"name": "leak.csv", "mimeType": "text/csv", "buffer": content}
    page.locator("[type=file]").set_input_files(leak)
    assert card(page, "Stock").bounding_box()["height"] < 700
    visit(page, site, "admin", "exports")
    assert page.locator(".list > li").bounding_box()["height"] < 400


def test_a_refresh_keeps_the_comment_and_the_button_under_the_pointer(page, site):
    first = ask(site, "First")
    ask(site, "Second")
    open_approvals(page, site)
    expect(counter(page)).to_have_text("2")
    comment = card(page, "Second").get_by_label("Comment")
    comment.fill("Half a sen")
    approve = button(card(page, "Second"), "Approve")
    approve.hover()
    place = approve.bounding_box()

    ok(site.user("carol").post(f"/export-tasks/{first['id']}/reject"))
    for reason in ("Third", "Fourth"):
        ask(site, reason)
    events = site.events()
    after_refreshes(page, card(page, "Fourth").is_visible)
    expect(counter(page)).to_have_text("3")
    expect(card(page, "First")).to_contain_text("No longer awaits your decision")
    expect(button(card(page, "First"), "Approve")).to_be_disabled()
    assert approve.bounding_box() == place
    expect(comment).to_be_focused()

    page.mouse.move(0, 0)
    after_refreshes(page, card(page, "First").is_hidden)
    expect(comment).to_have_value("Half a sen")
    assert site.events() == events
    approve.click()
    expect(card(page, "Second")).to_contain_text("Approved.")
    expect(counter(page)).to_have_text("2")


def test_the_count_is_kept_on_other_pages_but_not_in_a_hidden_tab(page, site):
    open_approvals(page, site, "trace")
    expect(counter(page)).to_be_empty()
    ask(site, "First")
    after_refreshes(page, lambda: counter(page).inner_text() == "1")

    page.evaluate(SET_HIDDEN, True)
    page.evaluate(COUNT_FETCHES)
    ask(site, "Second")
    page.clock.run_for(3_600_000)
    assert page.evaluate("window.sent") == 0
    page.evaluate(SET_HIDDEN, False)
    expect(counter(page)).to_have_text("2")


def test_a_refused_refresh_says_so_and_is_not_repeated(page, site):
    open_approvals(page, site)
    officer = site.host.accounts["security"]
    site.host.accounts["security"] = replace(officer, permissions=frozenset())
    after_refreshes(page, page.get_by_text("may be out of date").is_visible)
    after_refreshes(page, lambda: counter(page).inner_text() == "?")
    page.evaluate(COUNT_FETCHES)
    page.clock.run_for(3_600_000)
    page.evaluate(SET_HIDDEN, False)
    assert page.evaluate("window.sent") == 0
    assert len(site.events("export.denied")) == 2  # The list's, and the count's.

    site.host.accounts["security"] = officer
    ask(site, "First")
    button(page, "Try again").click()
    expect(card(page, "First")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(counter(page)).to_have_text("1")


def test_a_request_that_another_has_decided_gives_way_to_the_servers_words(page, site):
    first = ask(site, "First")
    second = ask(site, "Second")
    open_approvals(page, site)
    ok(site.user("carol").post(f"/export-tasks/{first['id']}/reject"))
    with page.expect_response("**/approve") as refusal:
        button(card(page, "First"), "Approve").click()
    assert refusal.value.json()["code"] == "wrong_status"
    expect(page.get_by_role("alert")).to_contain_text(refusal.value.json()["detail"])
    expect(card(page, "First")).to_have_count(0)
    expect(counter(page)).to_have_text("1")

    page.evaluate(COUNT_FETCHES)
    button(card(page, "Second"), "Approve").dispatch_event("click", {"detail": 2})
    assert page.evaluate("window.sent") == 0  # It was the second half of a double click.
    assert site.admin.task(second)["status"] == "awaiting_approval"


def test_a_card_shows_its_step_the_recent_exports_and_what_has_changed(page, site):
    site.ann.download(site.approved(site.ann.submit("people")))
    site.clock.advance(seconds=1)
    site.approved(site.ann.submit("people"))
    site.work()
    task = site.ann.submit("twice", reason="First", csv_separator="\t")
    site.host.accounts["carol"] = replace(site.host.accounts["carol"], name="<u>Carol")
    ok(site.user("carol").post(f"/export-tasks/{task['id']}/approve", {"comment": "Fine by me"}))
    site.admin.grant("sales", "twice", ["id"])
    visit(page, site, "security", "approvals")
    request = card(page, "First")
    expect(request).to_contain_text(re.compile("Approval 2 of 2.*by <u>Carol.*Fine by me"))
    expect(request.get_by_role("alert")).to_contain_text("Name")
    expect(request).to_contain_text("Separator: Tab")
    expect(request).to_contain_text("10 rows in all")
    request.get_by_text("The latest 2 exports").click()
    expect(request.get_by_role("columnheader").last).to_have_text("Left the system")
    lines = [re.compile("Ready5No"), re.compile("Ready5Yes")]
    expect(request.locator("tbody tr")).to_have_text(lines)
    assert_accessible(page)


def test_a_change_must_be_seen_before_a_first_approval_which_leaves_the_request_waiting(page, site):
    site.ann.submit("twice", reason="First")
    open_approvals(page, site)
    expect(card(page, "First")).to_contain_text("Approval 1 of 2")
    approve = button(page, "Approve")
    page.get_by_label("Comment").fill("Go on")
    approve.hover()
    place = approve.bounding_box()

    site.admin.grant("sales", "twice", ["id"])
    after_refreshes(page, approve.is_disabled)
    assert approve.bounding_box() == place
    button(page, "Show what changed").click()
    expect(page.get_by_role("alert")).to_contain_text("Name")
    approve.click()
    expect(page.get_by_role("status")).to_contain_text("still awaits a second approver")

    visit(page, site, "ann", "exports")
    page.reload()
    expect(page.locator(".list > li")).to_contain_text(re.compile("first of two approvals.*Go on"))


def test_a_step_that_is_no_longer_mine_leaves_nothing_to_decide(page, site):
    task = site.ann.submit("twice", reason="First")
    open_approvals(page, site)
    ok(site.security.post(f"/export-tasks/{task['id']}/approve"))
    with page.expect_response("**/approve") as refusal:
        button(page, "Approve").click()
    assert refusal.value.json()["code"] == "not_your_step"
    expect(card(page, "First")).to_have_count(0)
