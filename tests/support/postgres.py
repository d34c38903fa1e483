"""A throwaway PostgreSQL server on loopback, from the programs that are installed."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import sqlalchemy as sa


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def find_programs():
    """The folder with initdb, which Debian keeps off the PATH."""
    on_debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    initdb = shutil.which("initdb") or max(on_debian, default=None)
    if not initdb:
        return None
    return Path(initdb).resolve().parent


class Postgres:
    def __init__(self, programs, folder):
        self.programs = programs
        self.folder = folder
        self.port = free_port()
        self._numbers = count()
        self._emptied = []

    def run(self, program, *arguments):
        user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, user=user, cwd=self.folder, stdout=subprocess.DEVNULL)

    def restart(self):
        self.run("pg_ctl", "restart", "--wait", "--mode=immediate", "-l", self.folder / "log")

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement, database="postgres"):
        url = self.url(database)
        engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        with engine.connect() as connection:
            connection.exec_driver_sql(statement)

    @contextmanager
    def database(self, template=None):
        """Yield the URL of an empty database, or of a copy of `template`.

        Empty databases are reused, since emptying one is much quicker than creating another.
        """
        if template or not self._emptied:
            name = f"test_{next(self._numbers)}"
            self.execute(f"CREATE DATABASE {name} TEMPLATE {template or 'template1'}")
        else:
            name = self._emptied.pop()
        try:
            yield self.url(name)
        finally:
            if template:
                self.execute(f"DROP DATABASE {name} WITH (FORCE)")
            else:
                self._empty(name)
                self._emptied.append(name)

    def _empty(self, name):
        self.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            f" WHERE datname = '{name}' AND pid <> pg_backend_pid();"
            " DROP SCHEMA public CASCADE; CREATE SCHEMA public",
            database=name,
        )


def running_postgres(programs, options="-c fsync=off -c full_page_writes=off"):
    create = ["initdb", "--auth=trust", "--username=postgres"]
    create += ["--encoding=UTF8", "--no-locale", "--no-sync"]
    return _running(programs, create, options)


def running_standby(primary, options):
    copy = ["pg_basebackup", "--dbname", primary.url()]
    copy += ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
    return _running(primary.programs, copy, f"-c fsync=off {options}")


@contextmanager
def _running(programs, data_command, options):
    with tempfile.TemporaryDirectory(prefix="exportgate-pg-") as name:
        if os.geteuid() == 0:
            shutil.chown(name, "nobody")
        server = Postgres(programs, Path(name))
        server.run(*data_command)
        # An unusual zone reveals any code that depends on the server's default.
        common = f"-p {server.port} -h 127.0.0.1 -k {name} -c timezone=America/St_Johns"
        server.run("pg_ctl", "start", "--wait", "-l", f"{name}/log", "-o", f"{common} {options}")
        try:
            yield server
        finally:
            server.run("pg_ctl", "stop", "--wait", "--mode=immediate")
