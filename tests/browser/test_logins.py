"""The console acts only as the account that it shows, and says what became of a login."""

from dataclasses import replace

import pytest
from fastapi import APIRouter
from playwright.sync_api import expect

from exportgate import Console, Credentials
from exportgate.web import CurrentCaller
from tests.browser.steps import assert_accessible, button, visit
from tests.support.host import Host
from tests.support.site import ok, refused

STORE = "token => localStorage.setItem('exportgate.token', token)"
STORED = "[localStorage, sessionStorage].map(one => one.getItem('exportgate.token'))"


class CookieHost(Host):
    cookies = ("session",)

    def authenticate(self, token):
        credentials = Credentials.of(token)
        return super().authenticate(credentials.bearer or credentials.cookies["session"])


@pytest.fixture
def start(deploy, people, serve):
    def started(host, has_logout=True):
        router = APIRouter()

        @router.post("/logout", status_code=204)
        def log_out(caller: CurrentCaller) -> None:
            del host.accounts[caller.account.id]

        console = Console(login_url="/login") if host.cookies else None
        site = deploy(people(), host=host, console=console, routers=[router] if has_logout else [])
        for login in ("ann", "bob"):
            host.add(login, roles=["sales"], permissions=["people"])
        site.admin.grant("sales", "people", ["id", "name"])
        site.url = serve(site.app)
        return site

    return started


def set_cookie(page, site, login):
    cookie = {"name": "session", "value": login, "url": site.url, "httpOnly": True}
    page.context.add_cookies([cookie])


def visit_with_cookie(page, site, login):
    set_cookie(page, site, login)
    page.goto(f"{site.url}/console/")
    expect(who(page)).to_have_text(f"Sample {login}")


def who(page):
    return page.get_by_role("banner").locator(".who")


def open_dialog(page):
    button(page, "Export").click()
    expect(button(page, "Start export")).to_be_enabled()


def test_a_failed_logout_says_so_and_can_be_tried_again(page, start):
    site = start(Host())
    visit(page, site, "ann", "exports")
    page.route("**/logout", lambda route: route.abort(), times=1)
    button(page, "Log out").click()
    expect(page.get_by_role("alert")).to_contain_text("the request to end it failed")
    assert page.evaluate(STORED) == [None, None]
    ok(site.user("ann").get("/export-account"))
    assert_accessible(page)

    button(page, "Try again").click()
    expect(page.get_by_role("status")).to_have_text("You have logged out.")
    refused(site.user("ann").get("/export-account"), 401, "unauthenticated")


def test_without_a_logout_route_the_token_is_forgotten_and_said_to_be_valid(page, start):
    site = start(Host(), has_logout=False)
    page.goto(f"{site.url}/healthz")
    page.evaluate("sessionStorage.setItem('exportgate.token', 'ann')")
    page.goto(f"{site.url}/console/")
    button(page, "Log out").click()
    expect(page.get_by_role("alert")).to_contain_text("It stays valid until it expires")
    assert page.evaluate(STORED) == [None, None]


def test_a_tab_that_is_shown_again_asks_whose_the_cookie_is(page, start):
    site = start(CookieHost())
    visit_with_cookie(page, site, "ann")
    page.wait_for_load_state("networkidle")
    set_cookie(page, site, "bob")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(who(page)).to_have_text("Sample bob")
    assert site.events("export.denied") == []
    page.context.clear_cookies()
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.get_by_role("link", name="Log in")).to_be_visible()


def test_a_second_tab_follows_each_login_and_logout(page, start):
    site = start(Host())
    visit(page, site, "ann", "exports")
    other = page.context.new_page()
    visit(other, site, "bob", "exports")
    expect(who(page)).to_have_text("Sample bob")
    expect(page.get_by_text("has logged in as Sample bob elsewhere")).to_be_visible()
    button(other, "Log out").click()
    expect(button(page, "Log in")).to_be_visible()
    other.evaluate(STORE, "ann")
    expect(who(page)).to_have_text("Sample ann")


@pytest.mark.parametrize("kind", ["token", "cookie", "cookie of another tenant"])
def test_an_export_begun_as_one_account_is_not_made_as_another(page, start, kind):
    """The page gets no event about the change, so it learns of it only by the click."""
    if kind == "token":
        site = start(Host())
        visit(page, site, "ann", "exports")
        open_dialog(page)
        page.evaluate(STORE, "bob")
    else:
        site = start(CookieHost())
        if kind == "cookie of another tenant":
            site.host.accounts["bob"] = replace(site.host.accounts["bob"], id="ann", tenant="north")
        visit_with_cookie(page, site, "ann")
        open_dialog(page)
        set_cookie(page, site, "bob")
    button(page, "Start export").click()
    expect(who(page)).to_have_text("Sample bob")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert site.events("export.requested") == []
    codes = {event["code"] for event in site.events("export.denied")}
    assert codes == (set() if kind == "token" else {"account_changed"})


def test_a_new_token_of_the_same_account_is_taken_over(page, start):
    site = start(Host())
    visit(page, site, "ann", "exports")
    open_dialog(page)
    page.evaluate(STORE, "ann/renewed")
    with page.expect_request(lambda request: request.method == "POST") as sent:
        button(page, "Start export").click()
    assert sent.value.headers["authorization"] == "Bearer ann/renewed"
    expect(page.get_by_role("dialog")).to_be_visible()


@pytest.mark.parametrize("click", ["Export", "Start export"])
def test_an_ended_login_leads_to_the_form(page, start, click):
    site = start(Host())
    visit(page, site, "ann", "exports")
    page.wait_for_load_state("networkidle")
    if click == "Start export":
        open_dialog(page)
    del site.host.accounts["ann"]
    button(page, click).click()
    expect(button(page, "Log in")).to_be_visible()
    expect(page.get_by_role("status")).to_contain_text("no longer logged in")
    expect(page.get_by_text("Bearer")).to_have_count(0)
