"""Record what the installed exportgate stores, as a fixture for test_released.py.

Run it once for a release, from the root of a checkout of that release:

    python -m tests.released.record COMMIT

It writes tests/released/COMMIT/, with one deployment for each kind of state database. Never record
a release again with later code, and never edit its files: they stand for what users already have.
"""

import argparse
import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from typer.testing import CliRunner

from exportgate.cli import build_command
from tests.released import dumps, sample_app
from tests.support.host import Clock
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import environment_of
from tests.support.site import Site, ok, refused

SALES_FIELDS = ["number", "phone", "status", "total", "placed_at", "courier", "items"]


def run_command(place, *arguments):
    result = CliRunner().invoke(
        build_command(), list(arguments), env=environment_of(place), catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def set_up_roles(site):
    site.admin.grant("sales", "orders", SALES_FIELDS)
    site.admin.grant("support", "orders", [*SALES_FIELDS, "note"])
    ok(site.admin.put("/roles/sales/export-limits", {"scene": "orders", "max_rows": 100}))


def make_ended_tasks(site, business_path, target):
    ann = site.user("ann")
    tasks = {}

    tasks["expired"] = ann.submit("orders", "csv", {"week": 1})
    (target / "expired.csv").write_bytes(ann.download(tasks["expired"]))
    site.clock.advance(minutes=31)
    site.do_chores()

    tasks["on_offer"] = ann.submit("orders", "xlsx", {"week": 2})
    (target / "on_offer.xlsx").write_bytes(ann.download(tasks["on_offer"]))

    # The test builds the business database without this bad value, so the rerun succeeds there.
    with closing(sqlite3.connect(business_path)) as connection, connection:
        connection.execute("UPDATE orders SET cents = 'not a number' WHERE week = 3 AND shop = 1")
    tasks["failed"] = ann.submit("orders", "csv", {"week": 3})
    assert ann.finish(tasks["failed"])["status"] == "failed"
    return tasks


def run_stages(site, *stages):
    """Run all due steps of these stages.

    The names of the stages are internal. A later release may have others.
    """
    while site.service.work(stages):
        pass


def make_unfinished_tasks(site):
    ann = site.user("ann")
    bob = site.user("bob")
    tasks = {}

    tasks["finalize_left_csv"] = ann.submit("orders", "csv", {"week": 4})
    tasks["finalize_left_xlsx"] = ann.submit("orders", "xlsx", {"week": 5})
    run_stages(site, "dispatch", "shard")

    tasks["mid_flight_csv"] = ann.submit("orders", "csv", {"week": 6})
    tasks["mid_flight_xlsx"] = ann.submit("orders", "xlsx", {"week": 7})
    run_stages(site, "dispatch")
    # A worker takes the first shard of each task before any second shard.
    site.service.work(["shard"])
    site.service.work(["shard"])

    tasks["pending"] = bob.submit("orders", "csv", {"week": 8, "note": "urgent"})
    tasks["awaiting_approval"] = bob.submit(
        "orders", "xlsx", {"up_to_week": 2}, reason="Sample reason"
    )

    for format in ("csv", "xlsx"):
        assert shards_done(site, tasks[f"finalize_left_{format}"]) == [True, True, True]
        assert shards_done(site, tasks[f"mid_flight_{format}"]) == [True, False, False]
    assert tasks["pending"]["status"] == "pending"
    assert tasks["awaiting_approval"]["status"] == "awaiting_approval"
    return tasks


def shards_done(site, task):
    query = (
        "SELECT due_at FROM tb_export_step WHERE task_id = :id AND stage = 'shard' ORDER BY number"
    )
    return [step.due_at is None for step in site.sql(query, id=task["id"])]


def describe(site, tasks):
    """What the API answers now. A later release must give the same answers."""
    recorded = {"now": site.clock().isoformat(), "tasks": {}, "grants": {}, "caps": {}}
    for name, task in tasks.items():
        owner = site.user(task["requester"]["id"])
        recorded["tasks"][name] = owner.task(task)
    for role in ("sales", "support"):
        (scene,) = ok(site.admin.get(f"/roles/{role}/export-fields"))["scenes"]
        recorded["grants"][role] = scene["field_keys"]
        recorded["caps"][role] = ok(site.admin.get(f"/roles/{role}/export-limits", scene="orders"))[
            "max_rows"
        ]
    return recorded


def record_deployment(folder, target, **settings):
    """Use a new deployment in `folder`, and copy all but its state database to `target`."""
    folder.mkdir()
    target.mkdir(parents=True)
    place = {"data_dir": folder / "data", "master_secret": sample_app.MASTER_SECRET, **settings}
    business_path = folder / "business.db"
    sample_app.build_business_database(business_path)
    run_command(place, "migrate")

    with closing(Site(sample_app.build_gate(business_path, place, Clock()))) as site:
        set_up_roles(site)
        tasks = make_ended_tasks(site, business_path, target)
        refused(site.user("ann").request("orders"), 403, "over_cap")
        tasks |= make_unfinished_tasks(site)
        site.do_chores()
        recorded = describe(site, tasks)

    run_command(place, "audit", "verify", "--strict")
    write_text(target / "recorded.json", json.dumps(recorded, ensure_ascii=False, indent=1) + "\n")
    write_text(target / "auditor.pem", run_command(place, "audit", "key"))
    shutil.copytree(place["data_dir"], target / "data", ignore=shutil.ignore_patterns("state.db*"))


def write_text(path, text):
    path.write_bytes(text.encode())


def record(target, scratch):
    record_deployment(scratch / "sqlite", target / "sqlite")
    write_text(
        target / "sqlite" / "state.sql", dumps.dump_sqlite(scratch / "sqlite" / "data" / "state.db")
    )

    programs = find_programs()
    if not programs:
        raise SystemExit("Install PostgreSQL's server programs first.")
    with running_postgres(programs) as server, server.database() as url:
        record_deployment(scratch / "postgresql", target / "postgresql", state_url=url)
        write_text(target / "postgresql" / "state.sql", dumps.dump_postgresql(programs, url))


def main():
    parser = argparse.ArgumentParser(description="Record what the installed exportgate stores.")
    parser.add_argument("commit", help="the short hash of the release, which names the new folder")
    target = Path(__file__).parent / parser.parse_args().commit
    if target.exists():
        parser.error(f"{target} exists. A release is recorded only once.")
    # These variables override the settings, and could point at a real deployment.
    if any(name.upper().startswith("EXPORTGATE_") for name in os.environ):
        parser.error("Unset all EXPORTGATE_ variables first.")

    # Workers store the name of their machine, which must not reach the repository.
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch("socket.gethostname", return_value="sample-host"),
    ):
        finished = Path(scratch) / "finished"
        record(finished, Path(scratch))
        shutil.copytree(finished, target)


if __name__ == "__main__":
    main()
