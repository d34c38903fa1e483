"""Fifty users exporting at once, beside the same requests with the workers paused: `python -m benchmarks.load`."""

import argparse
import gc
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

from benchmarks import branches
from tests.support.cluster import running_cluster
from tests.support.files import read
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import Server
from tests.support.swift import running_swift

POLL_SECONDS = 1


def clerks_at_once(cluster, per_branch, rows, polls):
    """Within one second each clerk asks for an export, then polls it. Gives the tasks, and all the answers."""
    answers, start = [], time.monotonic() + 1

    def clerk(number):
        api = cluster.apis[number % len(cluster.apis)].server
        own = Server(api.process, api.url, "")
        own.http.event_hooks["response"] = [lambda answer: (answer.read(), answers.append(answer))]
        user, first = own.user(f"clerk{number}"), start + random.Random(number).random()
        with own.http:
            time.sleep(max(0, first - time.monotonic()))
            task = user.submit(
                "bookings", ["csv", "xlsx"][number % 2], branches.request(number, per_branch, rows)
            )
            for poll in range(1, polls + 1):
                time.sleep(max(0, first + poll * POLL_SECONDS - time.monotonic()))
                user.task(task)
        return task

    with ThreadPoolExecutor(branches.CLERKS) as pool:
        tasks = list(pool.map(clerk, range(branches.CLERKS)))
    assert max(answer.status_code for answer in answers) < 500
    return tasks, answers


def check(cluster, per_branch, tasks):
    for number, task in enumerate(tasks):
        content = cluster.apis[0].server.user(f"clerk{number}").download(task)
        assert branches.as_text(read(content, task["format"])) == branches.expected(
            number, per_branch, task["filters"]
        )


def small_beside_large(server, per_branch):
    def small():
        began, user = time.perf_counter(), server.user(f"clerk{(number := next(clerks))}")
        user.finish(user.submit("bookings", "xlsx", branches.request(number, per_branch, 100)))
        return time.perf_counter() - began

    clerks = cycle(range(branches.CLERKS))  # One alone would soon need approval.
    alone = statistics.median(small() for _ in range(5))
    large, began, beside = (
        server.approved(server.admin.submit("bookings", "xlsx")),
        time.perf_counter(),
        [],
    )
    while (status := server.admin.task(large)["status"]) in ("pending", "processing"):
        beside.append(small())
    assert status == "completed"
    print(
        f"{large['row_count']:,} rows took {time.perf_counter() - began:.1f} s. 100 rows alone: {alone:.2f} s;",
        end=" ",
    )
    print(
        f"meanwhile, {len(beside)} times: median {statistics.median(beside):.2f} s, at most {max(beside):.2f} s"
    )


def compare(title, answers, methods):
    """Gives the p95 with the workers working, divided by that with them paused."""
    p95 = {}
    for name, given in answers.items():
        ms = [
            answer.elapsed.total_seconds() * 1000
            for answer in given
            if answer.request.method in methods
        ]
        p95[name] = statistics.quantiles(ms, n=20)[-1]
        print(
            f"{title}, {name}: {len(ms)}, median {statistics.median(ms):.0f} ms, p95 {p95[name]:.0f} ms"
        )
    print(f"{title}, p95 working ÷ paused: {(ratio := p95['working'] / p95['paused']):.2f}")
    return ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, per_branch, rows = parser.parse_args().rounds, 20_000, 2_500
    gc.disable()  # A pause of this client would count as the service's.
    with ExitStack() as stack:
        postgres = stack.enter_context(running_postgres(find_programs(), options=""))
        branches.fill(postgres.url(), per_branch)
        place = (
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
            branches.APP,
            {"BOOKINGS_URL": postgres.url()},
        )
        cluster = stack.enter_context(
            running_cluster(*place, postgres, stack.enter_context(running_swift()))
        )
        (server := cluster.add_api()).admin.grant("sales", "bookings", branches.FIELDS)
        cluster.add_api()
        cluster.add_workers(2)
        cluster.await_workers(2)
        check(cluster, per_branch, clerks_at_once(cluster, per_branch, 100, polls=1)[0])
        answers = {"working": [], "paused": []}
        for name in list(answers) * rounds:
            for worker in cluster.workers() if name == "paused" else ():
                worker.suspend()
            tasks, given = clerks_at_once(cluster, per_branch, rows, polls=6)
            answers[name] += given
            for worker in cluster.workers():
                worker.resume()
            check(cluster, per_branch, tasks)
        assert len(answers["working"]) == len(answers["paused"]), "a guard made the loads differ"
        print("No 5xx; every file has exactly its rows.")
        ratio = compare("All answers", answers, ("GET", "POST"))
        compare("Requests for an export alone", answers, ("POST",))
        small_beside_large(server, per_branch)
    assert ratio <= 3, "the workers slow the API too much"


if __name__ == "__main__":
    main()
