"""A Flask host with an HttpOnly cookie, and its pages on other origins."""

import os
import subprocess
import sys

import httpx2
import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from tests.browser.steps import button, downloaded
from tests.support.files import read
from tests.support.host import PASSWORD
from tests.support.postgres import free_port
from tests.support.server import environment_of, eventually, is_listening
from tests.support.users import ok, refused

CALL = """async url => {
  const options = { credentials: "include", headers: { "X-Exportgate": "1" } };
  return fetch(url, options).then(answer => answer.status, () => "blocked");
}"""


@pytest.fixture
def urls(db, place):
    """Three origins of one application: that of the API, a listed one, and an unlisted one."""
    db.table("item", {"id": sa.Integer, "name": sa.Text}, [(n, f"n{n}") for n in range(200)])
    ports = [free_port() for _ in range(3)]
    urls = [f"http://127.0.0.1:{port}" for port in ports]
    sample = {"SAMPLE_URL": db.url, "SAMPLE_HOST": urls[0], "SAMPLE_ORIGIN": urls[1]}
    binds = [f"--bind=127.0.0.1:{port}" for port in ports]
    command = [
        sys.executable,
        "-m",
        "gunicorn",
        "--threads=8",
        "--no-control-socket",
        "--graceful-timeout=1",
        *binds,
    ]
    environment = os.environ | environment_of(place) | sample
    with subprocess.Popen([*command, "tests.support.flask_app:app"], env=environment) as server:
        try:
            eventually(lambda: is_listening(ports[-1]))
            yield urls
        finally:
            server.terminate()


def test_only_a_listed_origin_exports_with_the_visitors_cookie(page, urls):
    host, listed, unlisted = urls
    page.goto(f"{host}/sign-in")
    page.goto(f"{listed}/page")
    assert page.evaluate("document.cookie") == ""
    button(page, "Export").click()
    button(page, "Start export").click()
    password = page.locator("[type=password]")
    password.wait_for()
    page.evaluate("fetch('/page')")  # The host changes its cookie in the middle of the step-up.
    password.fill(PASSWORD)
    name, content = downloaded(page, lambda: page.keyboard.press("Enter"))
    assert (name[:2], len(read(content, "xlsx"))) == ("物品", 201)

    page.goto(f"{unlisted}/page")
    assert page.evaluate(CALL, f"{host}/exports/api/admin/export-tasks") == "blocked"

    page.goto(f"{host}/exports/console/")
    assert downloaded(page, page.get_by_role("button", name="Download").click)[1] == content
    page.goto(f"{host}/sign-out")
    page.goto(f"{host}/exports/console/")
    expect(page.get_by_role("link", name="Log in")).to_be_visible()


@pytest.mark.slow
def test_a_cookie_counts_only_on_requests_of_our_own_pages(urls):
    host, listed, unlisted = urls
    with httpx2.Client(base_url=host, timeout=120) as http:
        http.get("/sign-in")
        http.cookies.set("other", "must not be sent on")

        def ask(**headers):
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            return http.get("/exports/api/admin/export-scenes", headers=named)

        ok(ask(x_exportgate="1"))
        ok(ask(x_exportgate="1", origin=host))
        ok(ask(x_exportgate="1", origin=listed, sec_fetch_site="same-site"))
        refused(ask(), 403, "csrf_header_missing")
        for origin in (unlisted, "null"):
            refused(ask(x_exportgate="1", origin=origin), 403, "origin_forbidden")
        refused(ask(x_exportgate="1", sec_fetch_site="cross-site"), 403, "origin_forbidden")
        refused(ask(x_exportgate="1", authorization="Bearer wrong"), 401, "unauthenticated")
