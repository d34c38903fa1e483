"""<export-button> and the console in a host's site, under a prefix and with the host's login."""

import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse, RedirectResponse
from playwright.sync_api import expect

from exportgate import Console, In, Policy
from exportgate.formats import FORMATS
from tests.browser.steps import assert_accessible, button, downloaded
from tests.support.files import read
from tests.support.host import PASSWORD

HOST_PAGE = """<!doctype html><html lang="{language}"><title>Host</title><h1>People</h1>
<label>Status <input id="status"></label> <export-button scene="people"></export-button>
<script type="module" src="/tools/gate/console/export-button.js"></script>
<script>
  const button = document.querySelector("export-button"), box = document.querySelector("#status");
  button.headers = () => ({{ Authorization: "Bearer {login}" }});
  if ({filters}) button.filters = () => (box.value ? {{ status: box.value }} : {{}});
</script>"""


@pytest.fixture
def site(deploy, people, serve):
    console = Console(cookie="Admin-Token", login_url="/sign-in?redirect={return}")
    site = deploy(people(), console=console, policy=Policy(approval_rows=4))
    site.host.add("ann", In("dept", [10]), roles=["sales"], permissions=["people"])
    site.host.add("bob", roles=["support"], permissions=["people"])
    site.admin.grant("sales", "people", ["id", "name"])
    host = FastAPI()

    @host.get("/people")
    def people_page(login: str, language: str = "en", filters: str = "true"):
        return HTMLResponse(HOST_PAGE.format(login=login, language=language, filters=filters))

    @host.get("/sign-in")
    def sign_in(redirect: str):
        response = RedirectResponse(redirect)
        response.set_cookie("Admin-Token", "ann")
        return response

    host.mount("/tools/gate", site.app)
    site.url = serve(host)
    return site


def start(page, site, login="ann"):
    page.goto(f"{site.url}/people?login={login}")
    button(page, "Export").click()
    button(page, "Start export").click()


def test_it_is_disabled_and_says_why_when_the_roles_have_no_field(page, site):
    page.goto(f"{site.url}/people?login=bob&language=zh")
    expect(page.get_by_text("当前角色未配置该场景的导出字段")).to_be_visible()
    expect(button(page, "导出")).to_be_disabled()


@pytest.mark.parametrize(
    ("login", "columns"), [("ann", ["Id", "Name"]), ("admin", ["Id", "Name", "Phone"])]
)
def test_it_shows_the_roles_columns_and_offers_no_choice_of_them(page, site, login, columns):
    page.goto(f"{site.url}/people?login={login}")
    button(page, "Export").click()
    expect(page.get_by_role("listitem")).to_have_text(columns)
    expect(page.get_by_role("checkbox")).to_have_count(0)
    assert_accessible(page)


def test_the_keyboard_alone_exports_what_the_pages_filters_select(page, site):
    page.goto(f"{site.url}/people?login=ann")
    page.keyboard.press("Tab")
    page.keyboard.type("1")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(button(page, "Start export")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("progressbar")).to_be_visible()
    name, content = downloaded(page, site.work)
    assert name.endswith(".xlsx")
    assert read(content, "xlsx") == [["Id", "Name"], ["2", "Bob"]]
    page.keyboard.press("Escape")
    expect(button(page, "Export")).to_be_focused()


def test_it_offers_the_formats_that_the_api_lists_and_suggests_the_first(page, site):
    listed = [{"name": "tsv", "label": "Tabs"}, {"name": "csv", "label": "Commas"}]
    page.route("**/export-formats*", lambda route: route.fulfill(json={"items": listed}))
    page.goto(f"{site.url}/people?login=ann")
    button(page, "Export").click()
    expect(page.get_by_role("group", name="Format").locator("label")).to_have_text(
        ["Tabs", "Commas"]
    )
    expect(page.get_by_label("Tabs")).to_be_checked()
    with page.expect_request("**/export-tasks") as request:
        button(page, "Start export").click()
    assert request.value.post_data_json["format"] == "tsv"


def test_the_raw_profile_is_offered_for_csv_only(page, site):
    page.goto(f"{site.url}/people?login=ann")
    button(page, "Export").click()
    expect(page.get_by_role("radio")).to_have_count(len(FORMATS))
    page.get_by_text("More options").click()
    raw = page.get_by_label("Plain CSV")
    expect(raw).to_be_hidden()
    page.get_by_label("CSV", exact=True).check()
    raw.check()
    with page.expect_request("**/export-tasks") as request:
        button(page, "Start export").click()
    sent = request.value.post_data_json
    assert (sent["format"], sent["csv_profile"]) == ("csv", "raw")


def test_it_passes_the_lists_order(page, site):
    page.goto(f"{site.url}/people?login=ann")
    page.evaluate("() => { button.order = () => ['-name'] }")
    button(page, "Export").click()
    button(page, "Start export").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    _, content = downloaded(page, site.work)
    assert read(content, "xlsx") == [["Id", "Name"], ["2", "Bob"], ["1", "Ann"]]
    expect(page.get_by_text("Data as of 2026-03-01")).to_be_visible()


def test_a_page_that_forgot_its_filters_does_not_export_everything(page, site):
    page.goto(f"{site.url}/people?login=ann&filters=false")
    button(page, "Export").click()
    expect(page.get_by_text("set `filters`")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_task_is_resumed_after_a_refresh(page, site):
    start(page, site)
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    expect(button(page, "Queued")).to_be_visible()
    site.work()
    button(page, "Ready").click()
    _, content = downloaded(page, button(page, "Download").click)
    assert len(read(content, "xlsx")) == 3
    assert len(site.events("export.requested")) == 1


def test_a_failure_shows_its_reason_and_is_not_sent_again(page, site, db):
    start(page, site)
    expect(page.get_by_role("progressbar")).to_be_visible()
    db.execute("DROP TABLE person")
    site.work()
    (task,) = site.user("ann").get("/export-tasks").json()["items"]
    expect(page.get_by_text(task["error"]["detail"])).to_be_visible()
    page.reload()
    button(page, "Failed").click()
    expect(page.get_by_text(task["error"]["detail"])).to_be_visible()
    button(page, "Close").click()
    expect(button(page, "Export")).to_be_enabled()
    assert len(site.events("export.requested")) == 1


def test_a_wrong_password_is_reported_and_a_waiting_request_can_be_cancelled(page, site):
    start(page, site, "admin")
    page.get_by_label("Your reason").fill("Stock-taking")
    page.get_by_label("Password").fill("wrong")
    button(page, "Request approval").click()
    expect(page.get_by_role("alert")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Request approval").click()
    button(page, "Cancel export").click()
    expect(page.get_by_role("dialog")).to_contain_text("Cancelled")
    assert [event["reason"] for event in site.events("export.requested")] == ["Stock-taking"]


def test_the_console_uses_the_hosts_login_and_shows_only_what_the_account_may_use(page, site):
    page.goto(f"{site.url}/tools/gate/console")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Exports", "Schedules"]
    )
    assert page.url == f"{site.url}/tools/gate/console/"
    expect(page.get_by_role("banner")).to_contain_text("Sample ann")


def test_the_way_back_from_the_login_is_the_landing_page_whatever_its_address_says(page, site):
    landing = f"{site.url}/tools/gate/export-attachments/none"
    page.goto(f"{landing}?return=//example.com&redirect=//example.com")
    expect(page.get_by_role("heading", name="No access")).to_be_visible()
    assert page.url == landing


def test_a_request_that_awaits_approval_does_not_hold_up_a_small_export(page, site):
    start(page, site, "admin")
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Request approval").click()
    expect(button(page, "Start another")).to_be_visible()
    button(page, "Close").click()
    page.get_by_label("Status").fill("0")
    button(page, "Awaiting approval").click()
    button(page, "Start another").click()
    button(page, "Start export").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    _, content = downloaded(page, site.work)
    assert len(read(content, "xlsx")) == 3
    statuses = [row.status for row in site.sql("SELECT status FROM tb_export_task")]
    assert sorted(statuses) == ["awaiting_approval", "completed"]
