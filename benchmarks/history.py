"""Times one export request, with and without many old tasks: `python -m benchmarks.history`.

The time of a request must not grow with the account's history.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import sqlalchemy as sa

from exportgate import UNSCOPED, AtMost, Scene, Text
from tests.support.business import Business
from tests.support.old_tasks import add_old_tasks
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import environment_of, run
from tests.support.site import Site, build_gate, ok

WARM_UP_REQUESTS = 3


def declare_scene(folder):
    db = Business(f"sqlite:///{folder}/business.db")
    client = db.table("client", {"id": sa.Integer})
    db.fill("client", 1000, "n")
    db.engine.dispose()
    return Scene(
        "clients",
        source=db.source(),
        rows=client,
        key=client.c.id,
        scope=UNSCOPED,
        fields=[Text("id", "Id", client.c.id)],
        filters={"up_to": AtMost(client.c.id)},
    )


def open_site(stack, postgres):
    """A deployment of its own. Its state is in PostgreSQL if `postgres` is given."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    place = {"data_dir": folder / "data"}
    if postgres:
        place["state_url"] = stack.enter_context(postgres.database())
    migration = run("migrate", **environment_of(place))
    assert migration.returncode == 0, migration.stderr
    site = stack.enter_context(closing(Site(build_gate([declare_scene(folder)], place))))
    site.host.add("ann", roles=["sales"], permissions=["export:clients"])
    site.admin.grant("sales", "clients", ["id"])
    return site


def request_export(site):
    """Returns the task, and the seconds of the request alone. The export itself is not timed."""
    user = site.user("ann")
    began = time.perf_counter()
    answer = user.request("clients", filters={"up_to": 1})
    seconds = time.perf_counter() - began
    task = user.finish(ok(answer, 202))
    assert task["status"] == "completed", task
    site.clock.advance(seconds=1)  # To stay under the rate limit.
    return task, seconds


def compare(title, options, postgres=None):
    with ExitStack() as stack:
        # Two deployments, so that a scan of all accounts' tasks shows in the ratio too.
        new_site = open_site(stack, postgres)
        old_site = open_site(stack, postgres)
        task, _ = request_export(old_site)
        add_old_tasks(old_site, task["id"], options.old_tasks)
        # They take turns, so noise affects them equally.
        times = {new_site: [], old_site: []}
        for _ in range(WARM_UP_REQUESTS + options.requests):
            for site in times:
                _, seconds = request_export(site)
                times[site].append(seconds)
    new_ms = statistics.median(times[new_site][WARM_UP_REQUESTS:]) * 1000
    old_ms = statistics.median(times[old_site][WARM_UP_REQUESTS:]) * 1000
    print(
        f"{title}: a new account {new_ms:.1f} ms,"
        f" after {options.old_tasks:,} old tasks {old_ms:.1f} ms: {old_ms / new_ms:.2f} ×",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--old-tasks", type=int, default=20_000)
    parser.add_argument("--requests", type=int, default=30, help="timed on each side")
    options = parser.parse_args()
    compare("SQLite", options)
    with running_postgres(find_programs()) as postgres:
        compare("PostgreSQL", options, postgres)


if __name__ == "__main__":
    main()
