"""Chromium, and a site served on loopback.

A script error or a violation of the Content-Security-Policy fails the test.
"""

import shutil
import threading
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from exportgate.cli import listen
from tests.support.server import eventually

expect.set_options(timeout=30_000)


def pytest_generate_tests(metafunc):
    metafunc.definition.add_marker(pytest.mark.backends("sqlite"))


@pytest.fixture(scope="module")
def browser():
    # The shell is Chromium without its windows and menus. It takes half the processor time.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def new_page(browser):
    """A function that opens a page in a browser profile of its own."""
    errors = []

    def note_csp_violation(message):
        if "Content Security Policy" in message.text:
            errors.append((message.text, message.location))

    def open_page(locale="en-GB", **options):
        context = stack.enter_context(browser.new_context(locale=locale, **options))
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", note_csp_violation)
        return page

    with ExitStack() as stack:
        yield open_page
    assert errors == []


@pytest.fixture
def page(new_page):
    return new_page()


@contextmanager
def _served(app):
    with listen("127.0.0.1", 0) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """A function that serves an application and gives its address.

    No worker runs, so a task waits until the test calls `site.work()`.
    """
    with ExitStack() as stack:
        yield lambda app: stack.enter_context(_served(app))
