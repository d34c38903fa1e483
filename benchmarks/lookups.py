"""Times lookups among many exports, over HTTP: `python -m benchmarks.lookups`.

A hundred exports are really made. The others are copies of the first one's rows in the state
database, each with a ledger file of its own that has as many random fingerprints.
"""

import argparse
import hashlib
import random
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa

from exportgate import UNSCOPED, AtLeast, AtMost, ExportRequest, Policy, Scene, Text
from exportgate.tasks.tables import file_table, marks_table, task_table
from tests.support.business import Business
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import environment_of, run
from tests.support.site import Site, build_gate, ok

ROWS = 1000
# Each export begins this many rows after the one before, so ten exports hold each customer.
STEP = 100
FIRST_PHONE = 13_800_000_000
ROUNDS = 5
REAL_EXPORTS = 100


def declare_scene(folder, customers):
    db = Business(f"sqlite:///{folder}/business.db")
    client = db.table("client", {"id": sa.Integer, "phone": sa.Text})
    db.fill("client", customers, f"n, {FIRST_PHONE} + n")
    db.engine.dispose()
    return Scene(
        "clients",
        source=db.source(),
        rows=client,
        key=client.c.id,
        scope=UNSCOPED,
        fields=[
            Text("id", "Id", client.c.id, identifying=True),
            Text("phone", "Phone", client.c.phone, identifying=True),
        ],
        filters={"from": AtLeast(client.c.id), "to": AtMost(client.c.id)},
    )


def make_exports(site, count):
    for number in range(count):
        filters = {"from": number * STEP + 1, "to": number * STEP + ROWS}
        site.service.intake.submit(site.admin.caller, ExportRequest("clients", "csv", filters))
        while site.service.work():
            pass
        site.clock.advance(minutes=5)


def copy_first_export(site, count):
    files = site.gate.settings.data_dir / "files"
    with site.state.begin() as connection:
        oldest = task_table.select().order_by(task_table.c.created_at)
        task = connection.execute(oldest).mappings().first()
        file, marks = (
            connection.execute(table.select().filter_by(task_id=task["id"])).mappings().one()
            for table in (file_table, marks_table)
        )
        size = (files / marks["ledger_key"]).stat().st_size
        for number in range(count):
            task_id = f"{number:032x}"
            ledger = random.Random(number).randbytes(size)
            key = marks["ledger_key"].replace(task["id"], task_id)
            (files / key).parent.mkdir()
            (files / key).write_bytes(ledger)
            at = task["finished_at"] - timedelta(minutes=1 + number)
            of_ledger = {"ledger_key": key, "ledger_sha256": hashlib.sha256(ledger).hexdigest()}
            connection.execute(task_table.insert(), {**task, "id": task_id, "finished_at": at})
            connection.execute(file_table.insert(), {**file, "task_id": task_id})
            connection.execute(marks_table.insert(), {**marks, "task_id": task_id, **of_ledger})


def time_lookups(title, site, count):
    phone = FIRST_PHONE + REAL_EXPORTS * STEP // 2
    for about, value in {
        "a phone": phone,
        "typed with +86": f"+86 {phone}",
        "absent": 7**15,
    }.items():
        times = []
        for _ in range(ROUNDS):
            began = time.perf_counter()
            answer = ok(site.security.post("/export-lookups", {"value": value}))
            times.append(time.perf_counter() - began)
        assert answer["searched"] == count, answer["notes"]
        assert len(answer["items"]) == (0 if about == "absent" else ROWS // STEP)
        print(f"{title}, {about}: {statistics.median(times):.2f} s, at most {max(times):.2f} s")


def measure(title, count, postgres=None):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        place = {"data_dir": folder / "data"}
        if postgres:
            place["state_url"] = stack.enter_context(postgres.database())
        assert run("migrate", **environment_of(place)).returncode == 0
        scenes = [declare_scene(folder, REAL_EXPORTS * STEP + ROWS)]
        policy = Policy(full_rows=None, daily_rows=None)
        site = stack.enter_context(closing(Site(build_gate(scenes, place, policy=policy))))
        make_exports(site, REAL_EXPORTS)
        copy_first_export(site, count - REAL_EXPORTS)
        time_lookups(f"{title}, every ledger read", site, count)
        site.do_chore("ledger index")
        time_lookups(f"{title}, indexed", site, count)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exports", type=int, default=10_000)
    count = parser.parse_args().exports
    measure("SQLite", count)
    with running_postgres(find_programs()) as postgres:
        measure("PostgreSQL", count, postgres)


if __name__ == "__main__":
    main()
