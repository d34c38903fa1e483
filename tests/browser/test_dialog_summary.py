"""What the dialog shows and sends before an export starts."""

# ruff: noqa: F811

import pytest
from playwright.sync_api import expect

from exportgate import Policy
from tests.browser.dialog_site import open_dialog, requested, site, start_site  # noqa: F401
from tests.browser.steps import assert_accessible, button, downloaded
from tests.browser.test_django import log_in
from tests.django.conftest import project  # noqa: F401
from tests.support.django_site import serving_django
from tests.support.files import read
from tests.support.site import ok


def test_it_shows_the_filters_the_rows_and_the_columns_that_the_file_has(page, site):
    dialog = open_dialog(page, site, "{ status: '0', params: { name: 'a' }, pageNum: 3 }")
    expect(dialog).to_contain_text("Columns that will be exported (6)")
    expect(dialog.get_by_role("status")).to_have_text("2 rows")
    shown = dialog.get_by_role("listitem").all_inner_texts()
    assert_accessible(page)
    button(page, "Start export").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    header, *rows = read(downloaded(page, site.work)[1], "xlsx")
    assert (shown, len(rows)) == (["Status: Idle", "Name: a", *header], 2)


def test_a_misspelt_filter_is_not_called_no_filter(page, site):
    dialog = open_dialog(page, site, "{ statuss: 1 }")
    expect(dialog.get_by_role("alert")).to_contain_text("statuss")
    expect(dialog.get_by_text("all your rows")).to_be_hidden()


def test_it_says_when_nothing_is_filtered_and_cuts_a_long_list_short(page, site):
    dialog = open_dialog(page, site, "{ status: '', phone: null, pageSize: 10, params: {} }")
    expect(dialog).to_contain_text("No filter: all your rows")
    expect(dialog).to_contain_text("It needs approval")
    ids = "Array.from({ length: 5200 }, (_, n) => n + 1)"
    for given in (ids, f"{ids}.join('\\n')", f"{ids}.join(' ')"):
        dialog = open_dialog(page, site, f"{{ ids: {given} }}")
        first = dialog.get_by_role("listitem").first
        expect(first).to_contain_text("[1, 2, 3, 4, 5, 6, 7, 8")
        expect(first).to_contain_text("5,200")
        assert len(first.inner_text()) < 300


def test_a_guarded_count_is_not_shown(page, site):
    page.add_init_script("window.login = 'admin'")
    dialog = open_dialog(page, site, "{ phone: '0001' }")
    expect(dialog.get_by_role("status")).to_contain_text("not counted yet")
    expect(dialog).to_contain_text("Fields that will be exported (5)")


def test_a_slow_count_holds_up_neither_the_start_nor_the_database(page, site):
    held = []
    page.route("**/export-previews", lambda route: held.append(route))
    dialog = open_dialog(page, site)
    expect(dialog).to_contain_text("Counting the rows")
    page.get_by_label("CSV", exact=True).check()
    button(page, "Start export").click()
    expect(dialog).to_contain_text("Queued")
    assert len(held) == 1


def test_a_refusal_shows_before_the_start(page, site):
    open_dialog(page, site, "{ status: 'sleepy' }")
    expect(page.get_by_role("alert")).to_contain_text("sleepy")
    ok(site.admin.put("/roles/sales/export-limits", {"scene": "people", "max_rows": 1}))
    open_dialog(page, site)
    detail = site.user("ann").request("people", filters={"status": 0}).json()["detail"]
    expect(page.get_by_role("alert")).to_have_text(detail)


def test_a_spent_list_budget_is_not_shown_as_a_refusal_of_the_export(page, start_site):
    dialog = open_dialog(page, start_site(policy=Policy(list_rows=0)))
    expect(dialog).to_contain_text("could not be counted")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_filters_of_every_readable_kind_reach_the_server(page, site):
    form = "() => { const form = new FormData(); form.set('status', '1'); return form }"
    for given, sent in [
        ("new URLSearchParams('ids=1&ids=2&status=1')", {"ids": ["1", "2"], "status": "1"}),
        ("new Map([['ids', new Set([1, 2n])]])", {"ids": [1, "2"]}),
        (form, {"status": "1"}),
        ("Promise.resolve({ status: 1, ids: undefined })", {"status": 1}),
        ("new Proxy({ status: 1 }, {})", {"status": 1}),
        ("new (class { status = 1 })()", {"status": 1}),
    ]:
        with page.expect_request("**/export-previews") as request:
            open_dialog(page, site, given)
        assert request.value.post_data_json["query"]["filters"] == sent


def test_filters_that_cannot_be_read_export_nothing(page, site):
    page.goto(site.url)
    unset, unreadable, invalid = "set `filters`", "cannot be read", "status has an invalid value"
    for given, message in [
        ("null", unset),
        ("[]", unreadable),
        ("() => {}", unset),
        ("'status=1'", unreadable),
        ("Promise.resolve()", unset),
        ("new (class { get status() { return 1 } })()", unreadable),
        ("({ status: NaN })", invalid),
        ("Object.create({ status: 1 })", unreadable),
        ("({ status: new Date('no day') })", invalid),
        ("document.body", unreadable),
        ("({ status: () => 1 })", invalid),
        ("() => Promise.reject('The page is not ready')", "The page is not ready"),
        ("({ status: Promise.resolve(1) })", invalid),
    ]:
        page.evaluate(f"() => {{ button.filters = {given} }}")
        button(page, "Export").click()
        expect(page.get_by_role("status")).to_contain_text(message)
        expect(page.get_by_role("dialog")).to_have_count(0)


def test_what_was_shown_is_sent_even_if_the_page_changes_its_object(page, site):
    dialog = open_dialog(page, site)
    page.evaluate("delete button.filters.status")
    button(page, "Start export").click()
    expect(dialog).to_contain_text("Queued")
    assert requested(site)[0]["filters"] == {"status": 0}


def test_it_can_be_read_in_a_dark_page(new_page, site):
    page = new_page(color_scheme="dark")
    dark = ":root { color-scheme: dark; background: #111; color: #eee }"
    open_dialog(page, site)
    page.add_style_tag(content=dark)
    page.get_by_text("More options").click()
    assert_accessible(page)
    button(page, "Close").click()
    page.evaluate("() => { button.filters = null }")
    button(page, "Export").click()
    expect(page.get_by_role("status")).to_have_css("color", "rgb(238, 238, 238)")


def sent_by_start(page):
    """The request is not let through, so the dialog stays on its form."""
    page.route("**/export-tasks", lambda route: route.abort())
    with page.expect_request("**/export-tasks") as request:
        button(page, "Start export").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    body = request.value.post_data_json
    return {name: body[name] for name in body if name not in ("scene", "query", "reason")}


def test_a_separator_is_sent_only_for_csv_and_not_at_its_default(page, site):
    page.route("**/export-previews", lambda route: route.abort())
    open_dialog(page, site)
    page.get_by_text("More options").click()
    separator = page.get_by_label("Separator")
    expect(separator).to_be_hidden()
    page.get_by_label("CSV", exact=True).check()
    assert sent_by_start(page) == {"format": "csv"}
    for label, sign in [("Semicolon", ";"), ("Tab", "\t"), ("Vertical bar", "|")]:
        separator.select_option(label=label)
        assert sent_by_start(page) == {"format": "csv", "csv_separator": sign}
    page.get_by_role("radio").first.check()
    assert sent_by_start(page) == {"format": "xlsx"}


def test_fields_can_be_left_out_where_the_scene_allows_it(page, site):
    granted = ok(site.user("ann").get("/export-fields", scene="people")) | {"can_omit": True}
    page.route("**/export-fields*", lambda route: route.fulfill(json=granted))
    page.route("**/export-previews", lambda route: route.abort())
    dialog = open_dialog(page, site)
    assert sent_by_start(page) == {"format": "xlsx"}
    page.get_by_text("Choose fields").click()
    for label in ("Cards", "Status", "Name"):
        page.get_by_label(label, exact=True).uncheck()
    expect(dialog.get_by_role("listitem")).to_have_text(["Status: Idle", "Id"])
    expect(page.get_by_label("Id", exact=True)).to_be_disabled()
    assert sent_by_start(page) == {"format": "xlsx", "omit": ["name", "status", "cards"]}


@pytest.mark.slow
def test_a_changelist_of_django_is_put_into_words(project, page):
    with serving_django(project) as url:
        log_in(page, url, "admin")
        dialog = page.get_by_role("dialog")
        page.goto(f"{url}/admin/shop/order/?o=1&p=1")
        button(page, "Export").click()
        expect(dialog).to_contain_text("No filter: all your rows")

        page.goto(f"{url}/admin/shop/order/?q=customer&id__gt=3")
        page.get_by_role("link", name="Shipped").click()
        page.wait_for_url("**status**")
        for place in (0, 1):
            page.locator("input.action-select").nth(place).check()
        button(page, "Export").click()
        words = ["Search: customer", "status: Shipped", "id gt: 3", "2 ticked rows"]
        expect(dialog.get_by_role("list").first.get_by_role("listitem")).to_have_text(words)
        expect(dialog.get_by_role("status")).to_have_text("2 rows")
