"""Times exports that no index serves: `python -m benchmarks.shapes`.

Each is compared with `psql \\copy` of the same query.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks import cards
from benchmarks.cards import QUERY
from benchmarks.psql import psql, psql_copy
from benchmarks.timing import export, peak_mib, timed
from tests.support.postgres import find_programs, running_postgres

VIEW = """
CREATE VIEW ranked_card AS
SELECT *, rank() OVER (PARTITION BY shop_id ORDER BY balance_cents DESC) AS place FROM card
"""
# The scene, the order that the request asks for, and the same as SQL.
SHAPES = {
    "another order": (
        "cards",
        ["-activated_at"],
        QUERY.replace("BY c.id", "BY c.activated_at DESC, c.id"),
    ),
    "an unindexed key": ("by_iccid", [], QUERY.replace("BY c.id", "BY c.iccid")),
    "a windowed view": (
        "ranked",
        [],
        QUERY.replace("FROM card c", ", c.place FROM ranked_card c"),
    ),
}


def compare(server, url, folder, name, rounds):
    scene, order, query = SHAPES[name]
    our_file = folder / "ours.csv"
    their_file = folder / "theirs.csv"
    our_times = []
    their_times = []
    for _ in range(rounds):
        their_times.append(timed(psql_copy, url, their_file, query))
        task, seconds = export(server, scene, "csv", order=order)
        our_times.append(seconds)
    our_file.write_bytes(server.admin.download(task))
    assert cards.values_in(our_file) == cards.values_in(their_file)
    ours = statistics.median(our_times)
    theirs = statistics.median(their_times)
    times = f"{ours:5.2f} s, psql {theirs:5.2f} s: {ours / theirs:.2f} ×"
    print(f"{name:18} {times}, with the same values", flush=True)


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
        cards.create(url, options.rows)
        psql(url, "-c", VIEW)
        with cards.serving_cards(url, folder, CARDS_VIEW="ranked_card") as server:
            export(server, "cards", "csv", cards.WARM_UP_FILTERS)
            for name in SHAPES:
                compare(server, url, Path(folder), name, options.rounds)
            print(f"a worker's peak memory: {peak_mib(server)} MiB")


if __name__ == "__main__":
    main()
