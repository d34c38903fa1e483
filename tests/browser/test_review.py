"""A security officer's everyday jobs, in the console."""

import io
import re

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.browser.steps import assert_accessible, button, downloaded, settled, visit
from tests.review.conftest import public_key, start  # noqa: F401
from tests.support.site import refused
from tests.support.tampering import blame_on_bob, change_event, delete_event


@pytest.fixture
def site(start, serve):  # noqa: F811
    """Yesterday ann exported; her download is event 6. Today bob took plain phone numbers."""
    site = start()
    site.admin.grant("sales", "people", ["id", "name", "phone"])
    site.admin.grant("support", "people", ["id", "phone.full"])
    site.content = site.ann.file("people")
    site.clock.advance(days=1)
    site.bob.file("people", plain=True)
    site.do_chores()
    site.url = serve(site.app)
    return site


def rows(page):
    return page.locator(".events > li")


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    with page.expect_response(re.compile("export-audit[?/]")):
        page.keyboard.press("Enter")
    settled(page)


def test_a_tampered_log_is_never_green(page, site):
    visit(page, site, "security", "audit?q=bob")
    expect(page.locator(".notice.good")).to_contain_text("checked at 2026-03-02 04:00:00")
    blame_on_bob(site, 6)
    delete_event(site, 2)

    page.reload()
    expect(page.locator(".notice.bad")).to_contain_text("first bad event found is number 6")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator(".events .tampered")).to_contain_text("Event 6 is not as the service wrote")
    site.do_chore("audit check")
    expect(page.locator(".notice.bad")).to_contain_text("number 2")
    expect(page.locator(".notice.good")).to_have_count(0)
    assert_accessible(page)

    visit(page, site, "security", "trace")
    leak = {"name": "leak.csv", "mimeType": "text/csv", "buffer": site.content}
    page.locator("[type=file]").set_input_files(leak)
    expect(page.get_by_role("article")).to_contain_text("may be incomplete")
    expect(page.get_by_role("article")).to_contain_text("DownloadedNot known")
    expect(page.locator("main")).not_to_contain_text("bob")


def test_the_button_checks_the_whole_log(page, site):
    visit(page, site, "security", "audit?q=nobody")
    change_event(site, 4, "seal = NULL")
    button(page, "Check the whole log now").click()
    expect(page.get_by_text("Checking the whole log: 0%")).to_be_visible()
    site.do_chore("audit check")
    expect(page.locator(".notice.bad")).to_contain_text("number 4")
    page.get_by_role("link", name="Show the events around it").click()
    expect(rows(page).first).to_contain_text("Grants changed")


def test_evidence_is_saved_and_proved(page, site, command, public_key, tmp_path):  # noqa: F811
    visit(page, site, "security", "audit?from=2026-03-01&to=2026-03-01")
    name, bundle = downloaded(page, button(page, "Save the bundle").click)
    path = tmp_path / name
    path.write_bytes(bundle)
    proof = command("audit", "verify", "--public-key", public_key, "--file", path, as_auditor=True)
    assert (name, proof.exit_code) == ("audit-20260301-20260301.jsonl", 0)
    _, workbook = downloaded(page, button(page, "Save a workbook").click)
    assert openpyxl.load_workbook(io.BytesIO(workbook)).worksheets[0].max_row == 1 + 6


def test_a_search_lives_in_the_address_and_an_event_opens(page, site):
    visit(page, site, "security", "audit")
    search(page, "a.smith")
    expect(rows(page).filter(has_not_text="Sample ann")).to_have_count(0)
    download = rows(page).filter(has_text="the whole file, 2 rows")
    download.locator("summary").click()
    expect(download).to_contain_text("IP203.0.113.7")
    assert_accessible(page)
    download.get_by_role("link", name="Timeline").click()
    expect(page.get_by_role("heading", name="Timeline")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("a.smith")
    expect(download).to_be_visible()

    form = page.get_by_role("search")
    form.get_by_label("From", exact=True).fill("2026-03-02")
    form.get_by_label("To", exact=True).fill("2026-03-01")
    button(page, "Search").click()
    expect(page.get_by_role("alert")).to_contain_text('"From" is after "To"')


def test_charts_take_a_period_and_lead_to_their_events(page, site):
    visit(page, site, "security", "volume")
    expect(page.get_by_role("heading", name="7 rows exported")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="2026-03-01: 2 rows").click()
    expect(rows(page)).to_have_text([re.compile("Completed.*Sample ann.*2 rows")])
    page.go_back()
    page.get_by_label("From").fill("2026-03-02")
    button(page, "Show").click()
    expect(page.get_by_role("heading", name="5 rows exported")).to_be_visible()
    page.get_by_role("link", name="Sample bob (bob)").click()
    expect(rows(page)).to_have_text([re.compile("Completed.*Sample bob.*5 rows")])


def test_who_can_export_phone_numbers(page, site):
    visit(page, site, "security", "access")
    search(page, "phone")
    plain = page.locator(".card.plain")
    expect(plain.locator(".holders li")).to_have_text(
        [
            "Role: Supportlast used 2026-03-02",
            "Sample Admin (1)super adminnever used",
            "Sample bob (bob)through Supportlast used 2026-03-02",
        ]
    )
    expect(page.locator("details")).to_contain_text("Phone (masked)")
    assert_accessible(page)
    page.get_by_role("link", name="By account").click()
    expect(page.locator("details", has_text="Sample ann")).to_contain_text("last used 2026-03-01")
    page.get_by_role("link", name="By role").click()
    expect(page.locator("details > summary strong")).to_have_text(["Sales", "Support"])


def test_who_took_this_customers_data(page, site):
    visit(page, site, "security", "lookup")
    page.get_by_label("Id or phone number").fill("138 0000 0002")
    button(page, "Look up").click()
    expect(page.get_by_role("heading", name="1 of 2 searched exports held it")).to_be_visible()
    expect(page.get_by_role("article")).to_contain_text("DownloadedSample bob")
    assert "138" not in page.evaluate("location.hash")
    assert_accessible(page)


def test_a_signal_leads_to_a_suspension_and_is_closed(page, site):
    for _ in range(5):
        site.ann.get("/export-audit")
    site.do_chore("signals")
    visit(page, site, "security", "signals")
    page.get_by_role("link", name="Repeated refusals").click()
    expect(rows(page)).to_have_text([re.compile("Sample ann.*Search the log")] * 5)
    assert_accessible(page)

    page.get_by_label("Why is it suspended?").fill("<b>probing</b>")
    button(page, "Suspend exports").click()
    expect(page.get_by_text("<b>probing</b>")).to_be_visible()
    refused(site.ann.request("people"), 403, "account_suspended")
    page.get_by_label("What did you find?").fill("a broken script")
    button(page, "Close the signal").click()
    expect(page.locator("dd", has_text="a broken script")).to_be_visible()

    page.get_by_role("link", name="← All signals").click()
    expect(page.get_by_text("No signal is open.")).to_be_visible()
    page.get_by_label("Why can it be lifted?").fill("fixed")
    button(page, "Lift the suspension").click()
    expect(page.get_by_text("Suspended accounts")).to_have_count(0)
    assert site.ann.column("people") == ["1", "2"]


@pytest.mark.parametrize("locale", ["en-GB", "zh-CN"])
def test_no_page_is_wider_than_a_phone(new_page, site, locale):
    page = new_page(locale=locale, viewport={"width": 360, "height": 740})
    for path in ("audit", "signals", "volume", "access", "access?by=account", "lookup"):
        visit(page, site, "security", path)
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
