import sqlite3
import subprocess
from contextlib import closing

import pytest


@pytest.fixture
def back_up(backend, request, place, tmp_path):
    """Takes a backup as the manual says, and gives the function that restores it."""

    def copy(source, target):
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as backup:
            live.backup(backup)

    def take():
        state, dump = place["data_dir"] / "state.db", tmp_path / "backup"
        if backend == "sqlite":
            copy(state, dump)
            return lambda: copy(dump, state)
        server, url = request.getfixturevalue("postgres"), place["state_url"]
        subprocess.run(
            [server.programs / "pg_dump", "--format=custom", "--file", dump, url], check=True
        )

        def restore():
            server.execute(f"DROP DATABASE {(name := url.rpartition('/')[2])} WITH (FORCE)")
            server.execute(f"CREATE DATABASE {name}")
            subprocess.run(
                [server.programs / "pg_restore", "--single-transaction", "--dbname", url, dump],
                check=True,
            )

        return restore

    return take
