"""Times a million-row export beside other ways to make one: `python -m benchmarks.million`."""

import argparse
import multiprocessing
import re
import sqlite3
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path

import polars as pl
import psycopg
import sqlalchemy as sa

from benchmarks import rivals
from tests.support.files import read_sheets
from tests.support.mariadb import running_mariadb
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import serving

TABLES = Path(__file__).with_name("cards.sql")
RIVALS = {
    "psql \\copy": (rivals.psql_copy, "csv"),
    "pandas": (rivals.with_pandas, "csv"),
    "rustpy-xlsxwriter": (rivals.with_rustpy, "xlsx"),
    "XlsxWriter": (rivals.with_xlsxwriter, "xlsx"),
}
RATIOS = [
    ("CSV", "psql \\copy"),
    ("pandas", "CSV"),
    ("rustpy-xlsxwriter", "XLSX"),
    ("XlsxWriter", "XLSX"),
    ("CSV from SQLite", "CSV"),
    ("XLSX from SQLite", "XLSX"),
    ("CSV from MariaDB", "CSV"),
    ("XLSX from MariaDB", "XLSX"),
    ("CSV", "CSV without marks"),
    ("XLSX", "XLSX without marks"),
]


def export(server, scene, format, filters=None, **members):
    """The task, and the seconds from the request that starts its work: the approval, if it needs one."""
    began = datetime.now(UTC)
    if (task := server.admin.submit(scene, format, filters, **members))[
        "status"
    ] == "awaiting_approval":
        began = datetime.now(UTC)
        server.approved(task)
    while (task := server.admin.task(task))["status"] in ("pending", "processing"):
        time.sleep(0.5)
    assert task["status"] == "completed", task
    return task, (datetime.fromisoformat(task["finished_at"]) - began).total_seconds()


def peak_mib(server):
    peaks = (
        re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{one.pid}/status").read_text())
        for one in server.workers()
    )
    return max(int(peak[1]) for peak in peaks) >> 10


def copy_to_sqlite(url, path):
    """With the same keys, and with times as text in UTC."""
    sqlite3.register_adapter(Decimal, float)
    with psycopg.connect(url) as source, closing(sqlite3.connect(path)) as copy, copy:
        for name in ("shop", "carrier", "card"):
            table = sa.Table(
                name, sa.MetaData(), autoload_with=sa.create_engine(url, poolclass=sa.NullPool)
            )
            types = [
                f"{c.name} {'INTEGER PRIMARY KEY' if c.primary_key else c.type.as_generic()}"
                for c in table.c
            ]
            copy.execute(f"CREATE TABLE {name} ({', '.join(types)})")
            rows = source.cursor().stream(f"SELECT * FROM {name}", size=10_000)
            plain = (
                [f"{v.astimezone(UTC):%F %T.%f}" if hasattr(v, "tzinfo") else v for v in row]
                for row in rows
            )
            copy.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(types))})", plain)


def copy_to_mariadb(url, target_url, path):
    """With the same keys, and with times in UTC."""
    target = sa.create_engine(
        target_url, poolclass=sa.NullPool, connect_args={"local_infile": True}
    )
    for name in ("shop", "carrier", "card"):
        table = sa.Table(
            name, sa.MetaData(), autoload_with=sa.create_engine(url, poolclass=sa.NullPool)
        )
        spelled = {"TEXT": "varchar(100)", "TIMESTAMP": "datetime(6)"}
        types = [f"{c.name} {spelled.get(str(c.type), c.type)}" for c in table.c]
        values = [
            f"{c.name} AT TIME ZONE 'UTC'" if str(c.type) == "TIMESTAMP" else c.name
            for c in table.c
        ]
        rivals.psql(url, "-c", f"\\copy (SELECT {', '.join(values)} FROM {name}) TO '{path}'")
        with target.begin() as connection:
            connection.exec_driver_sql(
                f"CREATE TABLE {name} ({', '.join(types)}, PRIMARY KEY (id))"
            )
            connection.exec_driver_sql(
                f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE {name} CHARSET utf8mb4"
            )
            connection.exec_driver_sql(f"ANALYZE TABLE {name}")


def values_in(path):
    """As text, the way that psql shows them."""
    if path.suffix == ".csv":
        frame = pl.read_csv(path, has_header=False, infer_schema=False, skip_lines=1)
        return [column.str.strip_prefix("\t").fill_null("").to_list() for column in frame]
    columns = zip(*read_sheets(path.read_bytes())[0][1:], strict=True)
    return [
        [f"{cell:.2f}" if isinstance(cell, float) else _time(cell) for cell in column]
        for column in columns
    ]


def _time(cell):
    return cell if isinstance(cell, str) else f"{cell:%F %T}"


def timed(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def compare(url, folder, rounds, stack):
    def serve(name, url, **settings):
        place = ("--data-dir", folder / name)
        return stack.enter_context(
            serving("serve", "benchmarks.cards_app", *place, CARDS_URL=url, **settings)
        )

    def ours(server, format, filters, name):
        task, seconds = export(server, "cards", format, filters)
        if not filters and name not in files:
            files[name] = folder / f"{len(files)}.{format}"
            files[name].write_bytes(server.admin.download(task))
        return seconds

    def theirs(function, format, name):
        return apart.submit(
            timed, function, url, files.setdefault(name, folder / f"{len(files)}.{format}")
        ).result()

    copy_to_sqlite(url, folder / "cards.db")
    mariadb_url = stack.enter_context(
        stack.enter_context(running_mariadb("--innodb-buffer-pool-size=1G")).database()
    )
    copy_to_mariadb(url, mariadb_url, folder / "table.tsv")
    on_mariadb = serve("mariadb", mariadb_url)
    server, bare = serve("marked", url), serve("bare", url, EXPORTGATE_MARKS="0")
    embedded, files = serve("embedded", f"sqlite:///{folder}/cards.db"), {}
    apart = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
    runs = {name: partial(theirs, *rival) for name, rival in RIVALS.items()}
    servers = {
        "": server,
        " without marks": bare,
        " from SQLite": embedded,
        " from MariaDB": on_mariadb,
    }
    for suffix, one in servers.items():
        for format in ("csv", "xlsx"):
            export(one, "cards", format, {"up_to": 100_000})
            runs[format.upper() + suffix] = partial(ours, one, format, None)
    runs["XLSX of 1,000 rows"] = partial(ours, server, "xlsx", {"up_to": 1100})
    seconds = {name: [] for name in runs}
    for number in range(rounds):
        for name, run in runs.items():
            if name != "XlsxWriter" or number == 0:  # It takes longer than all the others together.
                seconds[name].append(run(name))
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        size = f"{files[name].stat().st_size / 1e6:6.1f} MB" if name in files else ""
        print(
            f"{name:22} {median:6.2f} s ({min(seconds[name]):.2f} to {max(seconds[name]):.2f}) {size}"
        )
    for one, other in RATIOS:
        print(f"time of {one} ÷ {other}: {medians[one] / medians[other]:.2f}")
    for suffix, one in servers.items():
        print(f"a worker's peak memory{suffix}: {peak_mib(one)} MiB", flush=True)
    wanted = values_in(files["psql \\copy"])
    assert [name for name, path in files.items() if values_in(path) != wanted] == []
    print(f"All {len(files)} files hold the same values.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="at most 1,048,575")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sql", type=Path, default=TABLES, help="builds the tables")
    options = parser.parse_args()
    with (
        running_postgres(find_programs(), options="") as postgres,
        tempfile.TemporaryDirectory() as name,
    ):
        rivals.psql(postgres.url(), "-v", f"rows={options.rows}", "-f", options.sql)
        with ExitStack() as stack:
            compare(postgres.url(), Path(name), options.rounds, stack)


if __name__ == "__main__":
    main()
