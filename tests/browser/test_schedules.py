"""The Schedules page, and schedules on the Approvals page."""

# ruff: noqa: F811

import re
from dataclasses import replace

from playwright.sync_api import expect

from tests.browser.schedule_site import lose_first_success, mail, site, start_site  # noqa: F401
from tests.browser.steps import assert_accessible, button, downloaded, visit
from tests.browser.test_approvals import after_refreshes, counter, open_approvals
from tests.support.host import PASSWORD
from tests.support.schedules import act, active, ask, current, run_until, tick
from tests.support.site import ok

TIMETABLES = [
    ("daily", {}, "30 6 * * *", "Every day at 06:30"),
    ("working_days", {}, "30 6 * * 1-5", "Monday to Friday at 06:30"),
    ("weekly", {"Day of the week": "Sunday"}, "30 6 * * 0", "Every Sunday at 06:30"),
    ("monthly", {"Day of the month": "15"}, "30 6 15 * *", "On day 15 of every month at 06:30"),
    ("monthly", {"Day of the month": "The last day"}, "30 6 L * *", "On the last day of every"),
    ("hourly", {}, "0 * * * *", "Every hour at :00"),
    ("cron", {}, "0 8 * * *", "Every day at 08:00"),
]


def own(site):
    return ok(site.ann.get("/export-schedules"))["items"]


def test_each_choice_of_timetable_is_sent_as_cron_and_read_back_in_words(page, site):
    visit(page, site, "ann", "schedules/new")
    page.get_by_label("Your reason").fill("Daily")
    page.get_by_label("Time of day").fill("06:30")
    for repeat, choices, cron, words in TIMETABLES:
        page.get_by_label("Repeat").select_option(repeat)
        for label, choice in choices.items():
            page.get_by_label(label).select_option(label=choice)
        button(page, "Continue").click()
        expect(page.get_by_role("dialog")).to_contain_text(words)
        with page.expect_request("**/export-schedules") as sent:
            button(page, "Ask for this schedule").click()
        assert sent.value.post_data_json["cron"] == cron
        expect(button(page, "Request approval")).to_be_visible()
        button(page, "Close").click()


def test_a_schedule_is_asked_for_once_despite_a_lost_answer(page, site):
    visit(page, site, "ann", "schedules")
    page.get_by_role("link", name="New schedule").click()
    button(page, "Continue").click()
    expect(page.get_by_text("Fix this first: Your reason")).to_be_visible()
    page.get_by_label("Your reason").fill("For the carrier")
    page.get_by_label("Time zone").select_option("Europe/Berlin")
    page.get_by_label("Row limit").fill("400")
    page.get_by_label("Lasts for").fill("30")
    assert_accessible(page)
    button(page, "Continue").click()
    button(page, "Ask for this schedule").click()
    lose_first_success(page, "export-schedules")
    page.locator("[type=password]").fill(PASSWORD)
    button(page, "Request approval").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    button(page, "Request approval").click()

    card = page.get_by_role("article")
    for words in ("Awaiting approval", "Every day at 08:00 (Europe/Berlin)", "No link can be sent"):
        expect(card).to_contain_text(words)
    [schedule] = own(site)
    assert (schedule["max_rows"], schedule["ends_at"][:10]) == (400, "2026-03-31")
    assert_accessible(page)


def test_an_approver_sees_all_that_is_covered_and_time_alone_changes_nothing(page, site):
    terms = {"destination": "partner", "max_rows": 70, "csv_separator": "\t", "cron": "0 * * * *"}
    schedule = ok(ask(site.ann, **terms), 201)
    open_approvals(page, site)
    expect(counter(page)).to_have_text("1")
    card = page.get_by_role("article")
    address = schedule["destination"]["address"]
    for words in ("Every hour", "Our <b>carrier", address, "70 rows", "2026-05-30", "yesterday"):
        expect(card).to_contain_text(words)
    expect(card).to_contain_text(re.compile("ColumnsIdDayEncryptedNo.*Separator: Tab"))

    page.get_by_label("Comment").fill("Go on")
    button(card, "Approve").hover()
    site.clock.advance(days=1)
    site.ann.download(site.ann.submit("sales", filters={"to": "2026-02-02"}))
    after_refreshes(page, card.get_by_text("first run 2026-03-02").is_visible)
    page.clock.resume()  # The accessibility check needs timers.
    assert_accessible(page)
    button(card, "Approve").click()
    expect(card).to_contain_text("Approved.")
    assert current(site, schedule)["approval"]["given"][0]["comment"] == "Go on"


def test_the_mails_link_makes_its_periods_file_only_on_a_click(page, start_site, mail):
    site = start_site(**mail.settings)
    active(site, timezone="UTC")
    run_until(site, "2026-03-03T07:00:00Z", hours=12)
    texts = mail.to("ann@example.com")
    first = re.search(r"#/(schedules/\S+period=\S+)", "\n".join(texts))[1]
    visit(page, site, "ann", first)
    make = page.get_by_role("article").get_by_role("button")
    expect(make).to_have_text(re.compile("Make the file for 2026-03-01"))
    expect(page.get_by_text("No link can be sent")).to_have_count(0)
    assert site.events("export.requested") == []

    make.click()
    expect(page.get_by_role("dialog")).to_contain_text("Queued")
    _, content = downloaded(page, site.work)
    assert re.findall(rb"\d{4}-\d\d-\d\d", content) == [b"2026-02-28"]


def test_a_period_that_was_sent_is_sent_again_only_after_a_question(page, site):
    schedule = active(site, destination="partner", timezone="UTC")
    run_until(site, "2026-03-01T07:00:00Z")
    visit(page, site, "ann", f"schedules/{schedule['id']}?period=2026-03-01T06:00:00.000Z")
    send = page.get_by_role("button", name=re.compile("2026-03-01"))
    runs = page.locator(".list > li")
    for answer, count in (("dismiss", 1), ("accept", 2)):
        page.once("dialog", lambda question, answer=answer: getattr(question, answer)())
        with page.expect_event("dialog"):
            send.click()
        expect(runs).to_have_count(count)


def test_a_delivery_shows_its_state_and_offers_no_download(page, site):
    active(site, destination="partner")
    visit(page, site, "ann", "schedules")
    site.folder.rmdir()
    site.folder.write_text("Not a folder")
    button(page, "Run now").click()
    run = page.locator(".list > li")
    expect(run).to_contain_text("Queued")
    tick(site)
    expect(run).to_contain_text(re.compile("Being delivered.*1 attempt"))
    site.folder.unlink()
    site.folder.mkdir()
    site.clock.advance(minutes=2)
    tick(site)
    expect(run.locator(".badge")).to_have_text("Delivered")
    page.get_by_role("link", name="Exports", exact=True).click()
    expect(page.get_by_role("heading", name="My exports")).to_be_visible()
    expect(run.locator(".badge")).to_have_text("Delivered")
    expect(run.get_by_role("button")).to_have_count(0)

    [path] = site.folder.iterdir()
    visit(page, site, "security", "trace")
    page.reload()
    page.locator("[type=file]").set_input_files(path)
    expect(page.get_by_role("article").first).to_contain_text("Delivered topartner")


def test_a_paused_schedule_says_why_and_can_be_asked_for_again_or_resumed(page, site):
    terms = {"destination": "partner", "max_rows": 70, "days": 20, "name": "Mondays"}
    schedule = active(site, cron="15 9 * * 1", **terms)
    ann = site.host.accounts["ann"]
    site.host.accounts["ann"] = replace(ann, attributes={"region": "north"})
    visit(page, site, "ann", "schedules")
    button(page, "Run now").click()
    card = page.get_by_role("article")
    expect(card.locator("header .badge")).to_have_text("Paused")
    expect(card.locator(".notice.warn")).to_contain_text(current(site, schedule)["error"]["detail"])

    page.get_by_role("link", name="Ask again").click()
    expect(page.get_by_label("Repeat")).to_have_value("weekly")
    button(page, "Continue").click()
    with page.expect_request("**/export-schedules") as sent:
        button(page, "Ask for this schedule").click()
    same = terms | {"cron": "15 9 * * 1", "format": "csv", "reason": "For the partner"}
    assert same.items() <= sent.value.post_data_json.items()
    assert sent.value.post_data_json["query"]["filters"] == schedule["filters"]

    page.go_back()
    site.host.accounts["ann"] = ann
    button(page, "Resume").click()
    expect(card.locator("header .badge")).to_have_text("Active")


def test_a_run_whose_answer_is_lost_is_made_once(page, site):
    def lose_answer(route):
        route.fetch()
        route.abort()

    schedule = active(site, destination="partner")
    visit(page, site, "ann", "schedules")
    page.route("**/run", lose_answer, times=1)
    button(page, "Run now").click()
    expect(page.get_by_role("alert")).to_be_visible()
    with page.expect_response("**/run"):
        button(page, "Run now").click()
    assert len(current(site, schedule)["runs"]) == 1


def test_a_run_over_the_ceiling_can_be_skipped(page, site, db):
    schedule = active(site, max_rows=1, destination="partner")
    db.execute("UPDATE sale SET dept = 1")
    visit(page, site, "ann", "schedules")
    button(page, "Run now").click()
    button(page, "Skip that run and resume").click()
    expect(page.get_by_role("article").locator("header .badge")).to_have_text("Active")
    assert current(site, schedule)["runs"] == []


def test_an_overseer_cancels_only_after_a_question(page, site):
    schedule = active(site)
    rejected = ok(ask(site.ann, name="Second"), 201)
    ok(act(site.security, rejected, "reject", {"comment": "Too wide"}))
    visit(page, site, "security", "schedules")
    card = page.get_by_role("article")
    expect(card.get_by_role("button")).to_have_text(["Cancel schedule"])
    page.once("dialog", lambda question: question.dismiss())
    button(card, "Cancel schedule").click()
    expect(card.locator("[aria-busy]")).to_have_count(0)
    assert current(site, schedule)["status"] == "active"
    page.once("dialog", lambda question: question.accept())
    button(card, "Cancel schedule").click()
    expect(card.locator(".badge")).to_have_text("Cancelled")

    visit(page, site, "ann", "schedules")
    page.reload()
    expect(card.filter(has_text="Second")).to_contain_text(re.compile("Rejected by .*: Too wide"))
    expect(page.get_by_role("link", name="Ask again")).to_have_count(2)
