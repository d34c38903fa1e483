"""Time per row and memory at ten times the rows: `python -m benchmarks.scale`."""

import argparse
import statistics
import tempfile

from benchmarks import cards
from benchmarks.timing import export, peak_mib
from tests.support.postgres import find_programs, running_postgres


def median_seconds(server, format, rows, rounds):
    export(server, "cards", format, cards.WARM_UP_FILTERS)
    times = []
    for _ in range(rounds):
        task, seconds = export(server, "cards", format)
        assert task["row_count"] == rows
        times.append(seconds)
    return statistics.median(times)


def measure(postgres, rows, rounds):
    with postgres.database() as url, tempfile.TemporaryDirectory() as folder:
        cards.create(url, rows)
        with cards.serving_cards(url, folder) as server:
            csv = median_seconds(server, "csv", rows, rounds)
            xlsx = median_seconds(server, "xlsx", rows, rounds)
            print(f"{rows:,} rows: CSV {csv:.2f} s, XLSX {xlsx:.2f} s, {peak_mib(server)} MiB")
    return {"csv": csv, "xlsx": xlsx}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with running_postgres(find_programs(), options="") as postgres:
        few = measure(postgres, rows, rounds=3)
        many = measure(postgres, 10 * rows, rounds=1)
    for format in few:
        print(f"{format.upper()}: {many[format] / 10 / few[format]:.2f} × the time per row")


if __name__ == "__main__":
    main()
