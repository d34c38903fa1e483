"""A throwaway MariaDB server on loopback."""

import getpass
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count

import psutil
import sqlalchemy as sa

from tests.support.postgres import free_port
from tests.support.server import eventually


class MariaDB:
    def __init__(self):
        self.port = free_port()
        self.process = None
        self._numbers = count()

    def url(self, database=""):
        # The server has no TLS, and loading certificates for each connection takes longer than
        # most tests.
        return f"mysql+pymysql://root@127.0.0.1:{self.port}/{database}?ssl_disabled=1"

    def execute(self, statement):
        with sa.create_engine(self.url(), poolclass=sa.NullPool).begin() as connection:
            connection.exec_driver_sql(statement)

    def is_up(self):
        with suppress(sa.exc.OperationalError):
            self.execute("SELECT 1")
            return True
        return False

    @contextmanager
    def database(self):
        name = f"test_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} COLLATE utf8mb4_general_ci")
        yield self.url(name)
        self.execute(f"DROP DATABASE {name}")


@contextmanager
def running_mariadb(*more_options):
    server = MariaDB()
    with tempfile.TemporaryDirectory(prefix="exportgate-mariadb-") as name:
        common = [
            "--no-defaults",
            f"--datadir={name}/data",
            f"--user={getpass.getuser()}",
            "--innodb-log-file-size=16M",
        ]
        install = ["mariadb-install-db", *common]
        install += ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True)
        options = [
            f"--port={server.port}",
            "--bind-address=127.0.0.1",
            f"--socket={name}/socket",
            f"--log-error={name}/log",
            "--debug-no-sync",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-file-per-table=0",
            "--max-recursive-iterations=4000000000",
            # An unusual zone reveals any code that depends on the server's default.
            "--default-time-zone=-03:30",
        ]
        program = shutil.which("mariadbd") or "/usr/sbin/mariadbd"
        with psutil.Popen([program, *common, *options, *more_options]) as process:
            try:
                server.process = process
                eventually(server.is_up)
                yield server
            finally:
                process.kill()
