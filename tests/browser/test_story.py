"""The demo from end to end, with each account in a browser profile of its own."""

import re

from playwright.sync_api import expect

from tests.browser.steps import assert_accessible, button, downloaded, log_in
from tests.support.files import read
from tests.support.server import serving


def test_from_a_grant_to_the_source_of_a_leak(new_page, tmp_path):
    with serving("demo", "--data-dir", tmp_path, "--cards", 5100, "--password", "sample") as server:

        def arrive(login, link):
            page = new_page()
            page.goto(server.url)
            log_in(page, login, "sample")
            page.get_by_role("navigation").get_by_role("link", name=link, exact=True).click()
            assert_accessible(page)
            return page

        manager = arrive("role_admin", "Roles")
        manager.get_by_label("Role").select_option(label="新员工")
        manager.locator("summary", has_text="物联网卡").click()
        grants = manager.get_by_role("form", name="物联网卡")
        for label in ("ICCID", "运营商"):
            grants.get_by_label(label, exact=True).check()
        button(grants, "Save").click()
        expect(grants).to_contain_text("Saved.")

        staff = arrive("newcomer", "物联网卡")
        button(staff, "Export").click()
        button(staff, "Start export").click()
        staff.get_by_label("Your reason").fill("Stock-taking")
        staff.get_by_role("dialog").locator("[type=password]").fill("sample")
        button(staff, "Request approval").click()
        expect(staff.get_by_role("dialog")).to_contain_text("The approvers have been told")

        officer = arrive("security", "Approvals")
        approve = button(officer.get_by_role("article").filter(has_text="Stock-taking"), "Approve")
        _, workbook = downloaded(staff, approve.click)
        header, *rows = read(workbook, "xlsx")
        assert (header, len(rows)) == (["ICCID", "运营商"], 5100)

        refunds = server.log_in("ops", "sample").file("refund").decode()
        link = re.search(r"\.png: (http[^\s\",]+)", refunds)[1]
        visitor = new_page()
        visitor.goto(link)
        _, picture = downloaded(visitor, lambda: log_in(visitor, "ops", "sample"))
        assert picture.startswith(b"\x89PNG")

        officer.get_by_role("link", name="Trace", exact=True).click()
        leak = {"name": "leak.xlsx", "mimeType": "", "buffer": workbook}
        officer.locator("[type=file]").set_input_files(leak)
        source = re.compile("示例·新员工.*Stock-taking.*Approved")
        expect(officer.get_by_role("article")).to_contain_text(source)
        officer.get_by_role("link", name="Timeline").click()
        timeline = re.compile("Step-up passed.*Approved.*Downloaded", re.DOTALL)
        expect(officer.get_by_role("main")).to_contain_text(timeline)

        officer.get_by_role("link", name="Tour").click()
        button(officer, "Go: See it as an agent").click()
        expect(officer.get_by_role("banner").locator(".who")).to_have_text("示例·深圳代理")
        expect(officer.get_by_role("table")).to_be_visible()


def test_a_request_is_confirmed_by_a_code_from_the_inbox_and_rejected(new_page, tmp_path):
    with serving("demo", "--data-dir", tmp_path, "--cards", 5100, "--password", "sample") as server:
        page = new_page()
        page.goto(server.url)
        log_in(page, "ops", "sample")
        page.get_by_role("link", name="物联网卡", exact=True).click()
        expect(button(page, "Previous")).to_be_disabled()
        button(page, "Next").click()
        button(page, "Previous").click()
        expect(button(page, "Previous")).to_be_disabled()

        button(page, "Export").click()
        button(page, "Start export").click()
        page.get_by_label("Your reason").fill("Stock-taking")
        page.get_by_label("Confirm by").select_option("email")
        button(page, "Send code").click()
        expect(page.get_by_text("The code lasts")).to_be_visible()
        inbox = page.context.new_page()
        inbox.goto(f"{server.url}/console/#/inbox")
        mail = inbox.get_by_role("article").first.inner_text()
        page.get_by_label("Code", exact=True).fill(re.search(r"\b\d{6}\b", mail)[0])
        button(page, "Request approval").click()
        expect(page.get_by_role("dialog")).to_contain_text("The approvers have been told")

        officer = new_page()
        officer.goto(f"{server.url}/console/#/approvals")
        button(officer, "中文").click()
        expect(button(officer, "登录")).to_be_visible()
        log_in(officer, "security", "sample")
        request = officer.get_by_role("article").filter(has_text="Stock-taking")
        request.get_by_label("审批意见").fill("Too many")
        button(request, "驳回").click()
        expect(page.get_by_role("dialog")).to_contain_text(": Too many")

        officer.get_by_role("link", name="溯源", exact=True).click()
        officer.get_by_label("或粘贴数据行").fill("0" * 64)
        button(officer, "开始溯源").click()
        expect(officer.get_by_role("heading", name="未找到来源")).to_be_visible()
