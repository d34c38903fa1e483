import pytest
from typer.testing import CliRunner

from exportgate.cli import build_command
from tests.support.server import environment_of


@pytest.fixture
def command(place):
    """Runs a command on this test's deployment or, `as_auditor`, with nothing of it in the environment."""

    def run(*arguments, as_auditor=False):
        environment = {"EXPORTGATE_DATA_DIR": "/nonexistent"} if as_auditor else environment_of(place)
        return CliRunner().invoke(build_command(), list(map(str, arguments)), env=environment, catch_exceptions=False)

    return run
