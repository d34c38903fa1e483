"""Times exports that no index serves, each beside `psql \\copy` of the same query: `python -m benchmarks.shapes`."""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks.million import TABLES, export, peak_mib, timed, values_in
from benchmarks.rivals import COLUMNS, psql, psql_copy
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import serving

VIEW = """
CREATE VIEW ranked_card AS
SELECT *, rank() OVER (PARTITION BY shop_id ORDER BY balance_cents DESC) AS place FROM card
"""
# The scene, the order that the request asks for, and the same as SQL.
SHAPES = {
    "another order": (
        "cards",
        ["-activated_at"],
        COLUMNS.replace("BY c.id", "BY c.activated_at DESC, c.id"),
    ),
    "an unindexed key": ("by_iccid", [], COLUMNS.replace("BY c.id", "BY c.iccid")),
    "a windowed view": (
        "ranked",
        [],
        COLUMNS.replace("FROM card c", ", c.place FROM ranked_card c"),
    ),
}


def compare(server, url, folder, name, rounds):
    scene, order, query = SHAPES[name]
    ours, theirs = [], []
    for _ in range(rounds):
        theirs.append(timed(psql_copy, url, folder / "theirs.csv", query))
        task, seconds = export(server, scene, "csv", order=order)
        ours.append(seconds)
    (folder / "ours.csv").write_bytes(server.admin.download(task))
    assert values_in(folder / "ours.csv") == values_in(folder / "theirs.csv")
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    print(
        f"{name:18} {ours:5.2f} s, psql {theirs:5.2f} s: {ours / theirs:.2f} ×, with the same values",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with (
        running_postgres(find_programs(), options="") as postgres,
        tempfile.TemporaryDirectory() as folder,
    ):
        url = postgres.url()
        psql(url, "-v", f"rows={options.rows}", "-f", TABLES, "-c", VIEW)
        environment = {"CARDS_URL": url, "CARDS_VIEW": "ranked_card"}
        with serving(
            "serve", "benchmarks.cards_app", "--data-dir", folder, **environment
        ) as server:
            export(server, "cards", "csv", {"up_to": 100_000})
            for name in SHAPES:
                compare(server, url, Path(folder), name, options.rounds)
            print(f"a worker's peak memory: {peak_mib(server)} MiB")


if __name__ == "__main__":
    main()
