import gc
import os
import shutil
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from exportgate.cli import build_command
from tests.support.mariadb import running_mariadb
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import environment_of
from tests.support.site import Business, Site, build_gate
from tests.support.swift import CREDENTIALS, running_swift
from tests.support.swift import PYTHON as SWIFT_PYTHON

pytest_plugins = ["tests.support.people"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest go first, so that no core is idle at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_cluster.py", "test_serve.py"))


def pytest_collection_finish():
    """Walking the imported modules again and again took a tenth of the run."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


def pytest_sessionfinish(session):
    """CI installs every program, so a skip there is a test that silently did not run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("TESTS_ALLOW_NO_SKIP") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, and TESTS_ALLOW_NO_SKIP is set.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _own_environment():
    saved = dict(os.environ)
    for name in saved:
        if name.startswith(("EXPORTGATE_", "JUNHONG_", "AWS_")):
            del os.environ[name]
    os.environ.update(CREDENTIALS)
    yield
    os.environ.clear()
    os.environ.update(saved)


@pytest.fixture(scope="session")
def postgres():
    if not (programs := find_programs()):
        pytest.skip("PostgreSQL's server programs are not installed")
    with running_postgres(programs) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    if not shutil.which("mariadb-install-db"):
        pytest.skip("MariaDB's server is not installed")
    with running_mariadb() as server:
        yield server


@pytest.fixture(scope="session")
def swift():
    if not SWIFT_PYTHON.exists():
        pytest.skip("the S3 store for tests is not installed: run `make swift`")
    with running_swift() as store:
        yield store


def pytest_generate_tests(metafunc):
    """`backend` is the kind of the business database, and of the state database too unless it is MariaDB."""
    chosen = [
        mark
        for mark in metafunc.definition.iter_markers("parametrize")
        if mark.args[0] == "backend"
    ]
    if "backend" in metafunc.fixturenames and not chosen:
        mark = metafunc.definition.get_closest_marker("backends")
        metafunc.parametrize("backend", mark.args if mark else ["sqlite", "postgresql"])


@pytest.fixture
def new_database(backend, request, tmp_path):
    server = (
        None
        if backend == "sqlite"
        else request.getfixturevalue({"postgresql": "postgres"}.get(backend, backend))
    )

    def create(name):
        if server:
            return stack.enter_context(server.database())
        with closing(sqlite3.connect(path := tmp_path / f"{name}.db")) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
        return f"sqlite:///{path}"

    with ExitStack() as stack:
        yield create


@pytest.fixture
def db(new_database):
    business = Business(new_database("business"))
    yield business
    business.engine.dispose()


def migrate(**place):
    assert (
        CliRunner().invoke(build_command(), ["migrate"], env=environment_of(place)).exit_code == 0
    )


@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory):
    migrate(data_dir=(folder := tmp_path_factory.mktemp("migrated")))
    return folder / "state.db"


@pytest.fixture(scope="session")
def migrated_database(postgres, tmp_path_factory):
    with postgres.database() as url:
        migrate(data_dir=tmp_path_factory.mktemp("unused"), state_url=url)
        yield url.rpartition("/")[2]


@pytest.fixture
def place(backend, request, tmp_path):
    """The settings that say where a deployment keeps its things. Its state is a copy of one that was migrated."""
    (folder := tmp_path / "data").mkdir(0o700)
    if backend != "postgresql":
        shutil.copy(request.getfixturevalue("migrated_file"), folder)
        yield {"data_dir": folder}
        return
    with request.getfixturevalue("postgres").database(
        request.getfixturevalue("migrated_database")
    ) as url:
        yield {"data_dir": folder, "state_url": url}


@pytest.fixture
def deploy(place):
    """Start a site with these scenes. Called again, it starts another process's worth on the same state."""

    def start(*scenes, **options):
        return stack.enter_context(closing(Site(build_gate(scenes, place, **options))))

    with ExitStack() as stack:
        yield start


@pytest.fixture(params=["csv", "xlsx"])
def format(request):
    return request.param


@pytest.fixture(scope="session")
def chinook_file():
    beside = Path(__file__).parents[2] / "shared" / "data" / "chinook" / "chinook.sqlite"
    path = Path(os.environ.get("CHINOOK_SQLITE", beside))
    if not path.is_file():
        pytest.skip(
            "the Chinook database is missing: set CHINOOK_SQLITE (see examples/chinook/README.md)"
        )
    return path


@pytest.fixture
def command(place):
    """Runs a command on this test's deployment or, `as_auditor`, with nothing of it in the environment."""

    def run(*arguments, as_auditor=False):
        environment = (
            {"EXPORTGATE_DATA_DIR": "/nonexistent"} if as_auditor else environment_of(place)
        )
        return CliRunner().invoke(
            build_command(), list(map(str, arguments)), env=environment, catch_exceptions=False
        )

    return run
