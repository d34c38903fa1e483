"""A host like RuoYi: its login leads only to its own pages, and those declare no language."""

import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect

from exportgate.hosts import RuoYi
from tests.browser.steps import button

LOGIN_PAGE = """<!doctype html><title>Host</title>
<button onclick="document.cookie = 'Admin-Token=admin; path=/'">Enter</button>"""
# As in Vue, the element is made first, and gets its attributes and properties afterwards.
LIST_PAGE = """<!doctype html><title>Host</title><body><script type="module">
  import "/gate/console/export-button.js";
  const button = document.createElement("export-button");
  for (const [name, value] of new URLSearchParams(location.search)) {
    button.setAttribute(name, value);
  }
  button.headers = () => ({ Authorization: "Bearer admin" });
  button.filters = {};
  document.body.append(button);
</script>"""


@pytest.fixture
def url(deploy, people, serve):
    host = FastAPI()
    host.get("/login")(lambda: HTMLResponse(LOGIN_PAGE))
    host.get("/list")(lambda: HTMLResponse(LIST_PAGE))
    host.mount("/gate", deploy(people(), console=RuoYi.console).app)
    return serve(host)


def test_a_logged_out_visitor_logs_in_in_another_tab_and_the_console_goes_on(page, url):
    page.goto(f"{url}/gate/console/")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Log in").click()
    button(opened.value, "Enter").click()
    assert opened.value.url == f"{url}/login"
    expect(page.get_by_role("banner")).to_contain_text("Sample Admin")
    assert page.url == f"{url}/gate/console/"


@pytest.mark.parametrize(("locale", "attributes"), [("en-GB", "&lang=zh"), ("zh-CN", "")])
def test_the_button_goes_by_its_own_language_or_else_the_browsers(
    new_page, url, locale, attributes
):
    page = new_page(locale)
    page.goto(f"{url}/list?scene=people{attributes}")
    with page.expect_request("**/export-formats*") as request:
        button(page, "导出").click()
    assert request.value.headers["accept-language"] == "zh"
    expect(page.get_by_role("dialog", name="导出")).to_contain_text("关闭")
