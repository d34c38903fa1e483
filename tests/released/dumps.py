"""Write a database as plain SQL text, and load that text into an empty database."""

import sqlite3
import subprocess
from contextlib import closing

import psycopg

# Comments name the server's build. Only psql knows meta-commands.
# The settings differ between server versions.
_SKIPPED_LINES = ("--", "\\", "SET ", "SELECT pg_catalog.set_config")


def dump_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        return "\n".join(connection.iterdump()) + "\n"


def load_sqlite(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)


def dump_postgresql(programs, url):
    command = [
        programs / "pg_dump",
        "--inserts",
        "--no-owner",
        "--no-privileges",
        "--encoding=UTF8",
        url,
    ]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
    lines = [line for line in output.split("\n") if line and not line.startswith(_SKIPPED_LINES)]
    return "\n".join(lines) + "\n"


def load_postgresql(url, sql):
    with psycopg.connect(url) as connection:
        connection.execute(sql)
