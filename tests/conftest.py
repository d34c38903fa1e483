"""The fixtures that all tests share, and the rule that sorts the tests into two tiers.

`make test` runs every test. `make test-fast` leaves out those with one of three markers:

- `slow`: it starts another process, or takes over a second. A test also gets this marker if its
  `backend` is not SQLite, or if it uses one of SLOW_FIXTURES.
- `lengthy`: it takes over half a second. A few such tests are unmarked on purpose, so that the
  fast tier covers every package.
- `further_case`: every case of a test but the first gets this marker.

The run on the newest Python leaves out only the slow ones.
"""

import gc
import itertools
import os
import shutil
import sqlite3
from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from exportgate.cli import build_command
from tests.support import chinook
from tests.support.business import Business
from tests.support.mariadb import running_mariadb
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import environment_of
from tests.support.sftp import SSHD, running_sshd
from tests.support.site import Site, build_gate
from tests.support.swift import CREDENTIALS, running_swift
from tests.support.swift import PYTHON as SWIFT_PYTHON

pytest_plugins = ["tests.support.people", "tests.support.skips"]

# These need a server, a browser, or a file from outside the repository.
SLOW_FIXTURES = {"postgres", "mariadb", "swift", "sshd", "browser", "chinook_file"}

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def needs_more_than_python(test):
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    if parameters.get("backend", "sqlite") != "sqlite":
        return True
    return not SLOW_FIXTURES.isdisjoint(test.fixturenames)


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects tests by their markers.
def pytest_collection_modifyitems(items):
    with_quick_case = set()
    for test in items:
        if needs_more_than_python(test):
            test.add_marker(pytest.mark.slow)
        if not test.get_closest_marker("slow"):
            function = (test.parent.nodeid, test.originalname)
            if function in with_quick_case:
                test.add_marker(pytest.mark.further_case)
            with_quick_case.add(function)
    # The longest go first, so that no core is idle at the end.
    items.sort(key=lambda item: item.path.name not in ("test_cluster.py", "test_serve.py"))


def pytest_collection_finish():
    """Keep the garbage collector off the imported modules. That saves a tenth of the run."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 1_000_000)


_finished_tests = itertools.count(1)


def pytest_runtest_logfinish():
    """Run full collections only between tests, and keep later ones off what has survived.

    Late in a run, a collection of all objects can take longer than PostgreSQL lets a transaction of
    ours stay idle.
    """
    if next(_finished_tests) % 40 == 0:
        gc.collect()
        gc.freeze()


@pytest.fixture(autouse=True)
def _own_environment():
    """Hide the developer's settings from the test, and undo what the test sets."""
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
    programs = find_programs()
    if not programs:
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


@pytest.fixture(scope="session")
def shared_sshd():
    if not SSHD:
        pytest.skip("OpenSSH's server is not installed")
    with running_sshd() as server:
        yield server


@pytest.fixture
def sshd(shared_sshd):
    """An SFTP server with an empty folder. A test may kill it, or change its settings."""
    shared_sshd.new_folder()
    yield shared_sshd
    shared_sshd.restart()


def pytest_generate_tests(metafunc):
    """Run a test that uses `backend` on SQLite and PostgreSQL, unless it chooses others.

    `backend` is the kind of the business database. The state database is of the same kind, except
    that MariaDB goes with a state in SQLite.
    """
    if "backend" not in metafunc.fixturenames:
        return
    if any(mark.args[0] == "backend" for mark in metafunc.definition.iter_markers("parametrize")):
        return
    mark = metafunc.definition.get_closest_marker("backends")
    metafunc.parametrize("backend", mark.args if mark else ["sqlite", "postgresql"])


@pytest.fixture
def new_database(backend, request, tmp_path):
    """Creates an empty database of the test's backend, and returns its URL."""
    server = None
    if backend == "postgresql":
        server = request.getfixturevalue("postgres")
    elif backend == "mariadb":
        server = request.getfixturevalue("mariadb")

    def create(name):
        if server:
            return stack.enter_context(server.database())
        path = tmp_path / f"{name}.db"
        with closing(sqlite3.connect(path)) as connection:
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
    result = CliRunner().invoke(build_command(), ["migrate"], env=environment_of(place))
    assert result.exit_code == 0


@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrated")
    migrate(data_dir=folder)
    return folder / "state.db"


@pytest.fixture(scope="session")
def migrated_database(postgres, tmp_path_factory):
    with postgres.database() as url:
        migrate(data_dir=tmp_path_factory.mktemp("unused"), state_url=url)
        yield url.rpartition("/")[2]


@pytest.fixture
def place(backend, request, tmp_path):
    """The settings that say where a deployment keeps its data.

    Its state database is a copy of a migrated one, since copying is quicker than migrating.
    """
    folder = tmp_path / "data"
    folder.mkdir(0o700)
    if backend != "postgresql":
        shutil.copy(request.getfixturevalue("migrated_file"), folder)
        yield {"data_dir": folder}
        return
    postgres = request.getfixturevalue("postgres")
    with postgres.database(template=request.getfixturevalue("migrated_database")) as url:
        yield {"data_dir": folder, "state_url": url}


@pytest.fixture
def deploy(place):
    """Starts a site with these scenes.

    A second call starts another site on the same state, as a second process would.
    """

    def start(*scenes, **options):
        site = Site(build_gate(scenes, place, **options))
        return stack.enter_context(closing(site))

    with ExitStack() as stack:
        yield start


@pytest.fixture(params=["csv", "xlsx"])
def format(request):
    return request.param


@pytest.fixture(scope="session")
def chinook_file():
    if not chinook.PATH.is_file():
        pytest.skip(chinook.MISSING)
    return chinook.PATH


@pytest.fixture
def command(place):
    """Runs a command on this test's deployment, in this process.

    With `as_auditor`, the command gets none of the deployment's settings.
    """

    def run(*arguments, as_auditor=False):
        environment = environment_of(place)
        if as_auditor:
            environment = {"EXPORTGATE_DATA_DIR": "/nonexistent"}
        return CliRunner().invoke(
            build_command(), list(map(str, arguments)), env=environment, catch_exceptions=False
        )

    return run
