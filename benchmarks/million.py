"""Times a million-row export beside other ways to make one: `python -m benchmarks.million`."""

import argparse
import multiprocessing
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import cards, rivals
from benchmarks.timing import export, peak_mib, timed
from tests.support.mariadb import running_mariadb
from tests.support.postgres import find_programs, running_postgres

RIVALS = {
    "psql \\copy": (rivals.with_psql, "csv"),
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


def start_servers(stack, url, folder):
    """One server for each set-up, by the suffix that its results are printed with."""
    cards.copy_to_sqlite(url, folder / "cards.db")
    mariadb = stack.enter_context(running_mariadb("--innodb-buffer-pool-size=1G"))
    mariadb_url = stack.enter_context(mariadb.database())
    cards.copy_to_mariadb(url, mariadb_url, folder / "table.tsv")

    def serve(name, url, **settings):
        return stack.enter_context(cards.serving_cards(url, folder / name, **settings))

    return {
        "": serve("marked", url),
        " without marks": serve("bare", url, EXPORTGATE_MARKS="0"),
        " from SQLite": serve("embedded", f"sqlite:///{folder}/cards.db"),
        " from MariaDB": serve("mariadb", mariadb_url),
    }


class Runs:
    """Times single exports. It keeps one file of each kind, so that they can be compared."""

    def __init__(self, url, folder, other_process):
        self.url = url
        self.folder = folder
        self.other_process = other_process
        self.files = {}

    def ours(self, name, *, server, format, filters=None):
        task, seconds = export(server, "cards", format, filters)
        if not filters and name not in self.files:
            self._path(name, format).write_bytes(server.admin.download(task))
        return seconds

    def theirs(self, name):
        function, format = RIVALS[name]
        path = self._path(name, format)
        return self.other_process.submit(timed, function, self.url, path).result()

    def _path(self, name, format):
        return self.files.setdefault(name, self.folder / f"{len(self.files)}.{format}")


def measure(runs, servers, rounds):
    """The seconds of each kind of export. The kinds take turns, so noise affects them equally."""
    kinds = dict.fromkeys(RIVALS, runs.theirs)
    for suffix, server in servers.items():
        for format in ("csv", "xlsx"):
            export(server, "cards", format, cards.WARM_UP_FILTERS)
            kinds[format.upper() + suffix] = partial(runs.ours, server=server, format=format)
    # The ids have gaps, so the first 1,000 rows end at id 1,100.
    kinds["XLSX of 1,000 rows"] = partial(
        runs.ours, server=servers[""], format="xlsx", filters={"up_to": 1100}
    )
    seconds = {name: [] for name in kinds}
    for number in range(rounds):
        for name, run in kinds.items():
            if name == "XlsxWriter" and number > 0:
                continue  # It takes longer than all the others together.
            seconds[name].append(run(name))
    return seconds


def print_times(seconds, files):
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, times in seconds.items():
        line = f"{name:22} {medians[name]:6.2f} s ({min(times):.2f} to {max(times):.2f})"
        if name in files:
            line += f" {files[name].stat().st_size / 1e6:6.1f} MB"
        print(line)
    for one, other in RATIOS:
        print(f"time of {one} ÷ {other}: {medians[one] / medians[other]:.2f}")


def compare(url, folder, rounds):
    with ExitStack() as stack:
        servers = start_servers(stack, url, folder)
        spawn = multiprocessing.get_context("spawn")
        runs = Runs(url, folder, stack.enter_context(ProcessPoolExecutor(1, spawn)))
        print_times(measure(runs, servers, rounds), runs.files)
        for suffix, server in servers.items():
            print(f"a worker's peak memory{suffix}: {peak_mib(server)} MiB", flush=True)
    wanted = cards.values_in(runs.files["psql \\copy"])
    assert [name for name, path in runs.files.items() if cards.values_in(path) != wanted] == []
    print(f"All {len(runs.files)} files hold the same values.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="at most 1,048,575")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sql", type=Path, default=cards.SCRIPT, help="builds the tables")
    options = parser.parse_args()
    with (
        running_postgres(find_programs(), options="") as postgres,
        tempfile.TemporaryDirectory() as name,
    ):
        cards.create(postgres.url(), options.rows, options.sql)
        compare(postgres.url(), Path(name), options.rounds)


if __name__ == "__main__":
    main()
