"""Times the API while fifty users export at once: `python -m benchmarks.load`.

It compares that with the same requests while the workers are paused.
"""

import argparse
import gc
import statistics
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

from tests.support import branches
from tests.support.clerks import check_files, clerks_at_once
from tests.support.cluster import running_cluster
from tests.support.postgres import find_programs, running_postgres
from tests.support.swift import running_swift

PER_BRANCH = 20_000
ROWS_PER_EXPORT = 2_500
MAX_RATIO = 3


@contextmanager
def bookings_cluster():
    """Two API processes and two workers."""
    with (
        running_postgres(find_programs(), options="") as postgres,
        running_swift() as swift,
        tempfile.TemporaryDirectory() as name,
    ):
        branches.fill(postgres.url(), PER_BRANCH)
        environment = {"BOOKINGS_URL": postgres.url()}
        with running_cluster(Path(name), branches.APP, environment, postgres, swift) as cluster:
            cluster.add_api().admin.grant("sales", "bookings", branches.FIELDS)
            cluster.add_api()
            cluster.add_workers(2)
            cluster.await_workers(2)
            yield cluster


def run_round(cluster, *, rows=ROWS_PER_EXPORT, polls=6, paused=False):
    """Let every clerk export once, and check the files. Returns the HTTP responses."""
    if paused:
        for worker in cluster.workers():
            worker.suspend()
    tasks, responses = clerks_at_once(cluster, per_branch=PER_BRANCH, rows=rows, polls=polls)
    for worker in cluster.workers():
        worker.resume()
    check_files(cluster, tasks, per_branch=PER_BRANCH)
    return responses


def small_beside_large(server):
    """Time exports of 100 rows: first alone, then while all rows are being exported."""
    clerks = cycle(range(branches.CLERKS))  # A single clerk would soon need approval.

    def time_small_export():
        number = next(clerks)
        user = server.user(f"clerk{number}")
        began = time.perf_counter()
        user.finish(user.submit("bookings", "xlsx", branches.request(number, PER_BRANCH, 100)))
        return time.perf_counter() - began

    alone = statistics.median(time_small_export() for _ in range(5))
    large = server.approved(server.admin.submit("bookings", "xlsx"))
    began = time.perf_counter()
    beside = []
    while server.admin.task(large)["status"] in ("pending", "processing"):
        beside.append(time_small_export())
    seconds = time.perf_counter() - began
    assert server.admin.task(large)["status"] == "completed"
    print(
        f"{large['row_count']:,} rows took {seconds:.1f} s. 100 rows alone: {alone:.2f} s;"
        f" meanwhile, {len(beside)} times: median {statistics.median(beside):.2f} s,"
        f" at most {max(beside):.2f} s"
    )


def compare(title, responses, methods):
    """Print the times. Returns the p95 with working workers, divided by that with paused ones."""
    p95 = {}
    for name, received in responses.items():
        chosen = [one for one in received if one.request.method in methods]
        ms = [one.elapsed.total_seconds() * 1000 for one in chosen]
        median = statistics.median(ms)
        p95[name] = statistics.quantiles(ms, n=20)[-1]
        print(f"{title}, {name}: {len(ms)}, median {median:.0f} ms, p95 {p95[name]:.0f} ms")
    ratio = p95["working"] / p95["paused"]
    print(f"{title}, p95 working ÷ paused: {ratio:.2f}")
    return ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    gc.disable()  # A pause of this client would count as the service's.
    with bookings_cluster() as cluster:
        run_round(cluster, rows=100, polls=1)  # To warm up.
        responses = {"working": [], "paused": []}
        for _ in range(options.rounds):
            responses["working"] += run_round(cluster)
            responses["paused"] += run_round(cluster, paused=True)
        assert len(responses["working"]) == len(responses["paused"]), "a guard changed the load"
        print("No 5xx; every file has exactly its rows.")
        ratio = compare("All answers", responses, ("GET", "POST"))
        compare("Requests for an export alone", responses, ("POST",))
        small_beside_large(cluster.apis[0].server)
    assert ratio <= MAX_RATIO, "the workers slow the API too much"


if __name__ == "__main__":
    main()
