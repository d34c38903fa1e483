"""The demo's tour, step by step as it is written, in one tab."""

import io
import re
from contextlib import closing
from copy import copy

import openpyxl
import pytest
from playwright.sync_api import expect

from exportgate_iot.demo.gate import demo_gate
from exportgate_iot.demo.inbox import Inboxes
from exportgate_iot.demo.people import set_password
from exportgate_iot.demo.seed import seed
from exportgate_iot.platform import Platform
from exportgate_iot.settings import PlatformSettings
from tests.browser.steps import button, downloaded, log_in, settled
from tests.support.host import Clock
from tests.support.server import serving
from tests.support.site import Site

CARDS = 5100
PASSWORD = "sample"


@pytest.fixture
def demo(request, place, serve):
    """The demo's data and gate, with a fake clock and no worker."""
    own = PlatformSettings(frontend_admin_base_url="http://127.0.0.1")
    with closing(Platform(own, Clock(), **place)) as platform:
        platform.migrate()
        seed(platform, getattr(request, "param", CARDS))
        set_password(platform.database, PASSWORD)
        with closing(Site(demo_gate(platform))) as site:
            site.url = serve(site.app)
            yield site


def link(page, name):
    return page.get_by_role("navigation").get_by_role("link", name=name, exact=True)


def go(page, title, *instructions):
    """Start a step. What the test goes on to do must be in the step's text."""
    link(page, "Tour").click()
    step = page.get_by_role("listitem").filter(has=button(page, f"Go: {title}"))
    for words in instructions:
        expect(step).to_contain_text(words)
    step.get_by_role("button").click()
    expect(step).to_have_count(0)
    settled(page)


def grant(page, label):
    go(page, "Grant fields", "新员工", "物联网卡", "tick ICCID")
    page.get_by_label("Role").select_option(label="新员工")
    page.locator("summary", has_text="物联网卡").click()
    grants = page.get_by_role("form", name="物联网卡")
    for field in ("ICCID", label):
        grants.get_by_label(field, exact=True).check()
    button(grants, "Save").click()
    expect(grants).to_contain_text("Saved.")


def request_approval(page):
    dialog = page.get_by_role("dialog")
    dialog.locator("[type=password]").fill(PASSWORD)
    button(dialog, "Request approval").click()
    expect(dialog.locator(".badge.awaiting_approval")).to_be_visible()
    button(dialog, "Close").click()


def export(page, *, is_one_waiting=False):
    go(page, "Export", "as Excel")
    if is_one_waiting:
        button(page, "Awaiting approval").click()
        button(page, "Start another").click()
    else:
        button(page, "Export").click()
    page.get_by_role("radio", name="Excel").check()
    button(page, "Start export").click()
    request_approval(page)


def approve(page, name="示例·新员工"):
    go(page, "Approve")
    request = page.get_by_role("article").filter(has_text=name).last
    button(request, "Approve").click()
    expect(request).to_contain_text("Approved.")


def download_newest(page):
    newest = page.locator(".list > li").first
    return downloaded(page, newest.get_by_role("button", name="Download").click)[1]


def sorted_and_cut(workbook):
    """Ten rows, which keep their formats as they do in a spreadsheet program."""
    book = openpyxl.load_workbook(io.BytesIO(workbook))
    sheet = book.active
    rows = sorted(sheet.iter_rows(min_row=2), key=lambda row: row[0].value, reverse=True)
    kept = [[(cell.value, copy(cell.font)) for cell in row] for row in rows[:10]]
    sheet.delete_rows(2, sheet.max_row)
    for row, cells in enumerate(kept, 2):
        for column, (value, font) in enumerate(cells, 1):
            sheet.cell(row, column, value).font = font
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def trace(page, leak):
    go(page, "Trace the leak")
    page.locator("[type=file]").set_input_files({"name": "a.xlsx", "mimeType": "", "buffer": leak})
    expect(page.get_by_role("heading", name="Source found")).to_be_visible()
    expect(page.get_by_role("article")).to_contain_text("示例·新员工")


def read_the_record(page):
    go(page, "Read the record", "“Downloaded”", "Timeline")
    page.locator(".events summary", has_text="Downloaded").first.click()
    page.get_by_role("link", name="Timeline").click()
    story = re.compile("示例·新员工.*Approved.*Downloaded", re.DOTALL)
    expect(page.locator(".events")).to_contain_text(story)


def open_a_voucher(page):
    go(page, "See it as an agent", "退款凭证")
    table = page.get_by_role("table")
    expect(table).to_contain_text("示例·南山分销店")
    expect(table).not_to_contain_text(re.compile("杭州|主管|核查单"))
    voucher = table.get_by_role("link").first
    expect(voucher).to_be_in_viewport(ratio=1)
    with page.expect_popup() as tab:
        voucher.click()
    expect(tab.value.get_by_role("status")).to_have_text("示例转账截图.png")
    _, picture = downloaded(tab.value, button(tab.value, "Download again").click)
    assert picture.startswith(b"\x89PNG")
    tab.value.close()


def test_the_tour_of_a_fresh_demo(page, tmp_path):
    options = ["--data-dir", tmp_path, "--cards", CARDS, "--password", PASSWORD]
    with serving("demo", *options) as server:
        page.goto(server.url)
        log_in(page, "admin", PASSWORD)
        grant(page, "运营商")
        export(page)
        approve(page)
        go(page, "Download", "ten rows", ".xlsx")
        trace(page, sorted_and_cut(download_newest(page)))
        read_the_record(page)
        open_a_voucher(page)

        go(page, "Masks and encryption", "Without masks")
        expect(page.get_by_role("table")).to_contain_text("****")
        button(page, "Export").click()
        page.get_by_label("Without masks").check()
        button(page, "Start export").click()
        request_approval(page)
        approve(page, "示例·深圳代理")
        go(page, "Masks and encryption", "under Exports", "Inbox")
        link(page, "Exports").click()
        assert download_newest(page).startswith(b"\xd0\xcf\x11\xe0")  # An encrypted workbook.
        link(page, "Inbox").click()
        expect(page.get_by_role("heading", name="The password of your export")).to_be_visible()


def test_the_tour_of_someone_who_repeats_steps_and_takes_their_time(page, demo):
    def take_a_break(**span):
        demo.clock.advance(**span)
        demo.service.sweep()

    page.goto(demo.url)
    log_in(page, "admin", PASSWORD)
    grant(page, "运营商")
    grant(page, "店铺名称")
    export(page)
    export(page, is_one_waiting=True)
    approve(page)
    demo.work()
    go(page, "Download")
    first = download_newest(page)

    take_a_break(minutes=45)
    go(page, "Download", "click Rerun", "step 3")
    page.get_by_role("button", name="Rerun").click()
    request_approval(page)
    approve(page)
    demo.work()
    go(page, "Download")
    second = download_newest(page)

    link(page, "Tour").click()
    take_a_break(hours=9)
    button(page, "Go: Trace the leak").click()
    expect(page.get_by_role("status")).to_contain_text("no longer logged in")
    log_in(page, "admin", PASSWORD)
    for workbook in (first, second):
        trace(page, sorted_and_cut(workbook))
    read_the_record(page)
    for _ in range(2):
        open_a_voucher(page)


@pytest.mark.parametrize("demo", [40], indirect=True)
def test_a_switch_that_failed_leaves_the_real_account_chosen(page, demo):
    page.goto(f"{demo.url}/console/#/inbox")
    log_in(page, "ops", PASSWORD)
    page.route("**/demo/switch", lambda route: route.abort())
    page.get_by_label("Switch account").select_option("agent")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_label("Switch account")).to_have_value("ops")


@pytest.mark.parametrize("demo", [40], indirect=True)
def test_the_inbox_counts_new_mail_and_shows_it_without_a_reload(page, demo, place):
    inboxes = Inboxes(place["data_dir"] / "inbox")
    inboxes.send("ops@example.com", "First", "<u>123456")
    page.clock.install()
    page.goto(demo.url)
    log_in(page, "ops", PASSWORD)
    counter = link(page, "Inbox").locator(".count")
    expect(counter).to_have_text("1")
    link(page, "Inbox").click()
    expect(counter).to_be_empty()
    page.get_by_text("<u>123456").select_text()

    inboxes.send("ops@example.com", "Second", "More")
    page.clock.run_for(10_000)
    expect(page.get_by_role("heading", level=2)).to_have_text(["Second", "First"])
    assert page.evaluate("getSelection().toString()") == "<u>123456"
