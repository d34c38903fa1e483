"""Time per row and memory at ten times the rows: `python -m benchmarks.scale`."""

import argparse
import statistics
import tempfile

from benchmarks.million import TABLES, export, peak_mib
from benchmarks.rivals import psql
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import serving


def measure(postgres, rows, rounds):
    with postgres.database() as url, tempfile.TemporaryDirectory() as folder:
        psql(url, "-v", f"rows={rows}", "-f", TABLES)
        with serving(
            "serve", "benchmarks.cards_app", "--data-dir", folder, CARDS_URL=url
        ) as server:
            seconds = {}
            for format in ("csv", "xlsx"):
                export(server, "cards", format, {"up_to": 100_000})
                tasks, times = zip(
                    *(export(server, "cards", format) for _ in range(rounds)), strict=True
                )
                assert {task["row_count"] for task in tasks} == {rows}
                seconds[format] = statistics.median(times)
            print(
                f"{rows:,} rows: CSV {seconds['csv']:.2f} s, XLSX {seconds['xlsx']:.2f} s, {peak_mib(server)} MiB"
            )
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with running_postgres(find_programs(), options="") as postgres:
        few, many = measure(postgres, rows, rounds=3), measure(postgres, 10 * rows, rounds=1)
    for format in few:
        print(f"{format.upper()}: {many[format] / 10 / few[format]:.2f} × the time per row")


if __name__ == "__main__":
    main()
