"""What a person does in a page."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def visit(page, site, login, path):
    """Open a page of the console, already logged in."""
    page.clock.set_system_time(site.clock.now)
    page.goto(f"{site.url}/healthz")
    page.evaluate("token => localStorage.setItem('exportgate.token', token)", login)
    page.goto(f"{site.url}/console/#/{path}")
    settled(page)


def log_in(page, login, password):
    page.locator("[autocomplete=username]").fill(login)
    page.locator("[autocomplete=current-password]").fill(password)
    page.keyboard.press("Enter")


def downloaded(page, action):
    """The name and the bytes of the file that the action saves."""
    with page.expect_download() as download:
        action()
    return download.value.suggested_filename, download.value.path().read_bytes()


def settled(page):
    expect(page.get_by_role("heading").first).to_be_visible()
    expect(page.locator(".loading")).to_have_count(0)


def assert_accessible(page):
    settled(page)
    # To preload, axe would copy style sheets inline, which the page's policy forbids.
    violations = Axe().run(page, options={"preload": False}).response["violations"]
    serious = [one for one in violations if one["impact"] in ("serious", "critical")]
    assert [(one["id"], one["nodes"][0]["html"]) for one in serious] == []
