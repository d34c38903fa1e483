"""Chromium, and a site served on loopback. A script error or a breach of the page's policy fails the test."""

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
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def new_page(browser):
    """A page in a browser profile of its own."""
    faults = []

    def opened(**options):
        page = stack.enter_context(browser.new_context(**{"locale": "en-GB"} | options)).new_page()
        page.on("pageerror", faults.append)
        page.on(
            "console",
            lambda said: (
                "Content Security Policy" in said.text and faults.append((said.text, said.location))
            ),
        )
        return page

    with ExitStack() as stack:
        yield opened
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


@contextmanager
def _served(app):
    with listen("127.0.0.1", 0) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            eventually(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """Serve an application, and give its address. No worker runs, so a task waits until the test works it."""
    with ExitStack() as stack:
        yield lambda app: stack.enter_context(_served(app))
