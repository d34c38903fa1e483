"""A Chinese reader meets no English and no raw code. The host's own names here are all Chinese."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from exportgate import OneOf, Policy, Role, Text
from tests.browser.steps import visit
from tests.support.site import refused

# Product names, a command, and the values of ids and hashes.
SAME_IN_ANY_LANGUAGE = re.compile(
    r"exportgate audit verify --public-key … --file|SHA-256|XLSX|CSV|\bIP\b|\bID\b"
    r"|\S+\.csv|[0-9a-f]{32,}"
)


@pytest.fixture
def site(deploy, people, person, serve):
    fields = [
        Text("id", "编号", person.c.id, identifying=True),
        Text("name", "姓名", person.c.name),
    ]
    filters = {"dept": OneOf(person.c.dept, label="部门")}
    scene = people(label="员工", fields=fields, filters=filters)
    site = deploy(scene, policy=Policy(approval_rows=1))
    site.host.add("ann", id="2", roles=["sales"], permissions=["people"])
    site.host.roles = [Role("sales", "销售")]
    accounts = site.host.accounts
    accounts["security"] = replace(accounts["security"], id="3")
    for login, name in {"admin": "管理员", "ann": "小安", "security": "安全员"}.items():
        accounts[login] = replace(accounts[login], name=name)
    site.admin.grant("sales", "people", ["id", "name"])
    site.url = serve(site.app)
    return site


@pytest.fixture
def page(new_page):
    return new_page(locale="zh-CN")


def latin_words(page):
    shown = page.locator("main").inner_text()
    return re.findall(r"[A-Za-z_]{2,}", SAME_IN_ANY_LANGUAGE.sub("", shown))


def test_an_exports_whole_story_is_in_chinese(page, site):
    ann = site.user("ann")
    done = site.approved(ann.submit("people", filters={"dept": [10, 20]}, reason="盘点"))
    content = ann.download(done)
    site.security.post("/export-inquiries", files={"file": content})
    ann.submit("people", reason="核对")
    refused(ann.post(f"/export-tasks/{done['id']}/cancel"), 409, "wrong_status")

    for login, path, wanted in [
        ("ann", "exports", ["待审批", "已完成", "部门：[10, 20]"]),
        ("admin", "roles", ["销售"]),
        ("security", "approvals", ["核对", "超过 1 行"]),
        ("security", "audit", ["登录密码", "原始文件", "该导出任务当前状态为"]),
        ("security", f"audit/{done['id']}", ["二次验证通过", "超过 1 行"]),
    ]:
        visit(page, site, login, path)
        for phrase in wanted:
            expect(page.locator("main")).to_contain_text(phrase)
        assert latin_words(page) == [], path


def test_every_health_warning_is_in_chinese(page, site, monkeypatch):
    warnings = [f"{job.name}: failing" for job in site.service.jobs]
    warnings += [
        "audit log: tampered with",
        "business database of 员工: not answering",
        "intake: paused",
        "time stamps: failing",
        "workers: none is alive",
        "workers: none takes the render queue",
    ]
    monkeypatch.setattr(site.service.health, "warnings", lambda: warnings)
    visit(page, site, "security", "audit")
    expect(page.get_by_text("导出受理：已暂停")).to_be_visible()
    assert latin_words(page) == []
