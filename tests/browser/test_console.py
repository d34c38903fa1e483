"""The console's pages, with HTML in everything that a person or a host can name."""

import pytest
from playwright.sync_api import expect

from exportgate import OneOf, Policy, Role, Text
from exportgate.i18n import LANGUAGES, Message
from tests.browser.steps import assert_accessible, button, downloaded, visit
from tests.support.files import read
from tests.support.site import ok

HTML = "<img src=x onerror=alert(1)><u>{}</u>"


@pytest.fixture
def site(deploy, people, person, serve):
    fields = [
        Text("id", "Id", person.c.id, identifying=True),
        Text("name", HTML.format("column"), person.c.name),
    ]
    site = deploy(people(label=HTML.format("scene"), fields=fields), policy=Policy(approval_rows=4))
    # The fake host cuts a token at its first slash.
    login = HTML.format("person").replace("/", "")
    site.host.add(login, id="ann", roles=["sales"], permissions=["people"])
    site.host.accounts["ann"] = site.host.account("ann", None)
    site.host.roles = [Role("sales", HTML.format("role"))]
    site.admin.grant("sales", "people", ["id", "name"])
    site.url = serve(site.app)
    return site


def test_html_shows_as_text_on_every_page(page, site):
    ann = site.user("ann")
    filtered = ann.submit("people", filters={"name": HTML.format("filter")})
    done = site.approved(ann.submit("people", reason=HTML.format("reason")))
    content = ann.download(done)
    ann.submit("people", "xlsx", reason=HTML.format("reason"))

    def shows(*names):
        for name in names:
            expect(page.locator("main")).to_contain_text(f"onerror=alert(1)><u>{name}")
        expect(page.locator("img, u")).to_have_count(0)
        assert_accessible(page)

    for login, path, names in [
        ("ann", "exports", ["scene", "filter"]),
        ("admin", "roles", ["role", "scene", "column"]),
        ("security", "approvals", ["person", "scene", "column", "reason"]),
        ("security", "audit", ["person", "scene", "role", "reason"]),
        ("security", f"audit/{filtered['id']}", ["person", "filter", "column"]),
        ("security", f"audit/{done['id']}", ["reason"]),
    ]:
        visit(page, site, login, path)
        shows(*names)
    visit(page, site, "security", "trace")
    leak = {"name": HTML.format("file"), "mimeType": "text/csv", "buffer": content}
    page.locator("[type=file]").set_input_files(leak)
    shows("file", "person", "reason")


def test_roles_show_what_will_change_and_then_what_the_server_holds(page, site):
    visit(page, site, "admin", "roles")
    expect(button(page, "Save")).to_be_disabled()
    button(page, "Select none").click()
    expect(page.get_by_role("status")).to_contain_text("Will be taken away")
    button(page, "Select all").click()
    page.get_by_label("Most rows").fill("3")
    expect(page.get_by_role("status")).to_have_text("Row cap: no cap → 3")
    button(page, "Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    limits = ok(site.admin.get("/roles/sales/export-limits"))["items"]
    assert limits == [{"scene": "people", "max_rows": 3}]

    site.admin.grant("sales", "people", ["id"])  # Another manager takes a field away.
    page.get_by_label("Most rows").fill("4")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(page.locator("summary")).to_contain_text("1 / 2")
    (held,) = ok(site.admin.get("/roles/sales/export-fields"))["scenes"]
    assert (held["field_keys"], held["max_rows"]) == (["id"], 3)


def test_an_expired_export_is_run_again_by_a_click(page, site):
    site.user("ann").file("people", filters={"status": 0})
    visit(page, site, "ann", "exports")
    expect(page.get_by_role("listitem").first).to_contain_text("left")
    site.clock.advance(days=1)
    site.service.sweep()
    page.reload()
    page.get_by_role("button", name="Rerun").click()
    expect(page.get_by_role("dialog")).to_contain_text("Queued")
    assert [event["filters"] for event in site.events("export.requested")] == [{"status": 0}] * 2


def test_a_page_that_failed_says_so_and_can_be_tried_again(page, site):
    site.break_table("tb_export_task")
    visit(page, site, "security", "approvals")
    expect(page.get_by_role("alert")).to_contain_text("Trace id")
    site.repair_table("tb_export_task")
    button(page, "Try again").click()
    expect(page.get_by_text("Nothing awaits your approval.")).to_be_visible()


@pytest.mark.parametrize(("prefix", "passed_on"), [("/gate", ""), ("/gate", "/gate"), ("/api", "")])
def test_behind_a_proxy_a_pasted_column_is_exported(
    page, deploy, people, person, serve, prefix, passed_on
):
    site = deploy(people(filters={"names": OneOf(person.c.name, label="Names")}), root_path=prefix)

    async def proxy(scope, receive, send):
        if scope["type"] == "http" and scope["path"].startswith(f"{prefix}/"):
            path = passed_on + scope["path"].removeprefix(prefix)
            await site.app(scope | {"path": path}, receive, send)

    site.url = serve(proxy) + prefix
    visit(page, site, "admin", "exports")
    page.get_by_text("Filters").click()
    page.get_by_label("Names").fill("Ann\nCai\n")
    button(page, "Export").click()
    button(page, "Start export").click()
    expect(page.get_by_role("dialog")).to_contain_text("Queued")
    _, content = downloaded(page, site.work)
    assert [row[1] for row in read(content, "xlsx")] == ["Name", "Ann", "Cai"]


def test_an_approver_without_the_scene_reads_its_filters_by_their_labels(
    page, deploy, people, person, serve
):
    scene = people(filters={"d": OneOf(person.c.dept, label="Departments")})
    site = deploy(scene, policy=Policy(approval_rows=1))
    site.url = serve(site.app)
    site.admin.submit("people", filters={"d": [10, 20]})
    visit(page, site, "security", "approvals")
    expect(page.get_by_role("article")).to_contain_text("Departments: [10, 20]")


def test_a_script_renders_a_text_as_the_server_does(page, site):
    cases = [
        ("console.rows", {"count": 1}),
        ("console.rows", {"count": 12345}),
        ("console.choices.without_masks", {"fields": ["a", "{fields}", "$&"]}),
        ("console.button.filters_not_set", {}),
        ("console.unknown", {}),
    ]
    render = """async ([language, code, parameters]) => {
        document.documentElement.lang = language;
        const { text } = await import("./lib/words.js");
        return text(code, parameters);
    }"""
    visit(page, site, "ann", "exports")
    for language in LANGUAGES:
        for code, parameters in cases:
            rendered = page.evaluate(render, [language, code, parameters])
            assert rendered == Message(code, **parameters).render(language)


def test_a_browser_keeps_its_copy_of_the_catalogues_while_they_are_the_same(site):
    etag = site.http.get("/console/catalogues.js").headers["ETag"]
    again = site.http.get("/console/catalogues.js", headers={"If-None-Match": etag})
    assert again.status_code == 304
