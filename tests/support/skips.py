"""A pytest plugin: with TESTS_ALLOW_NO_SKIP set, a skipped test fails the run.

CI installs every program, so a skip there is a test that silently did not run. The one exception is
a fresh clone, which does not have the Chinook sample database.
"""

import os

import pytest

from tests.support import chinook


@pytest.hookimpl(wrapper=True, tryfirst=True)  # Outermost, so that its lines are printed last.
def pytest_sessionfinish(session):
    result = yield
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", []) if reporter else []

    without_chinook = [report for report in skipped if _reason(report).endswith(chinook.MISSING)]
    if without_chinook:
        _print_tests(reporter, f"Skipped, because {chinook.MISSING}:", without_chinook)
        reporter.write_line(chinook.HOW_TO_GET)

    allowed = [] if chinook.IS_EXPECTED else without_chinook
    forbidden = [report for report in skipped if report not in allowed]
    if forbidden and os.environ.get("TESTS_ALLOW_NO_SKIP"):
        _print_tests(reporter, "FAILED: TESTS_ALLOW_NO_SKIP is set, but these skipped:", forbidden)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
    return result


def _reason(report):
    _path, _line, reason = report.longrepr
    return reason


def _print_tests(reporter, title, reports):
    reporter.write_line(f"\n{title}", bold=True)
    for name in sorted(report.nodeid for report in reports):
        reporter.write_line(f"  {name}")
