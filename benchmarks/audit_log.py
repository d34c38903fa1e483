"""Times `audit verify` and the searches on a large log: `python -m benchmarks.audit_log`."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from exportgate.audit.log import audit_checkpoint, audit_event
from exportgate.audit.records import BEFORE_FIRST, COPIED, Checkpoint, Stored, hash_of
from exportgate.audit.search import Search
from exportgate.clock import timestamp
from exportgate.keys import Keys
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import COMMAND

SECRET = "sample-master-secret-of-32-chars"
START = datetime(2026, 1, 1, tzinfo=UTC)
TYPES = ["export.requested", "export.started", "export.completed", "export.downloaded"]


def fill(engine, shipped, count):
    """Exports of four events each, with a checkpoint after every export: as many as a quiet service would make."""
    keys, previous, events, checkpoints = Keys(SECRET), BEFORE_FIRST, [], []
    with engine.begin() as connection, shipped.open("wb") as file:
        for seq in range(1, count + 1):
            export = (seq - 1) // 4
            name = hash_of(b"%d" % export)
            event = {
                "v": 1,
                "seq": seq,
                "prev": previous,
                "at": timestamp(START + timedelta(seconds=seq)),
            }
            event |= {
                "type": TYPES[(seq - 1) % 4],
                "trace_id": name[:32],
                "tenant": None,
                "account_id": str(export % 500),
            }
            event |= {
                "account_name": "示例账号",
                "ip": "192.0.2.1",
                "user_agent": "Mozilla/5.0 (sample)",
                "task_id": name[32:],
            }
            event |= {
                "scene": f"scene{export % 9}",
                "format": "xlsx",
                "filters": {"status": 1, "shop_id": export},
            }
            event |= {
                "fields": [f"field_{n}" for n in range(12)],
                "columns": [f"第{n}列" for n in range(12)],
            }
            event |= {
                "row_count": export,
                "file_name": f"示例-{name[:12]}.xlsx",
                "sha256": name if seq % 4 in (0, 3) else None,
            }
            body = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
            previous = hash_of(body.encode())
            events.append(
                {
                    "seq": seq,
                    "hash": previous,
                    "body": body,
                    **{name: event.get(name) for name in COPIED},
                }
            )
            file.write(Stored(body.encode(), previous).line())
            if seq % 4 == 0:
                file.write(line := Checkpoint(seq, previous, event["at"]).signed(keys.all).line())
                checkpoints.append({"id": seq, "seq": seq, "line": line.decode()})
            if seq % 10_000 == 0:
                connection.execute(audit_event.insert(), events)
                connection.execute(audit_checkpoint.insert(), checkpoints)
                events, checkpoints = [], []
        connection.exec_driver_sql("ANALYZE")


def verify(environment, *options):
    """Seconds, without the start of the interpreter, and peak MiB."""

    def timed(*arguments):
        began = time.perf_counter()
        process = subprocess.Popen(
            [*COMMAND, *arguments],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        peak = 0
        while process.poll() is None:
            if found := re.search(
                r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()
            ):
                peak = int(found[1]) >> 10
            time.sleep(0.02)
        assert process.returncode == 0
        return time.perf_counter() - began, peak

    seconds, peak = timed("audit", "verify", "--strict", *options)
    return seconds - timed("--help")[0], peak


def read_parse_and_hash(bodies):
    began = time.perf_counter()
    for body in bodies:
        json.loads(body)
        hashlib.sha256(body).hexdigest()
    return time.perf_counter() - began


def searches(engine, count):
    name, middle = hash_of(b"%d" % (count // 8)), START + timedelta(seconds=count // 2)
    for about, search in {
        "account": Search({"account_id": "7"}),
        "scene": Search({"scene": "scene3"}),
        "type": Search({"type": "signal.raised"}),
        "time": Search({}, middle, middle + timedelta(days=1)),
        "account and time": Search({"account_id": "7"}, middle, middle + timedelta(days=1)),
        "trace id": Search({"trace_id": name[:32]}),
        "file hash": Search({"sha256": name}),
        "newest": Search({}, newest_first=True),
    }.items():
        sql = str(search.statement(None).compile(engine, compile_kwargs={"literal_binds": True}))
        with engine.connect() as connection:
            explain = "EXPLAIN QUERY PLAN " if engine.name == "sqlite" else "EXPLAIN "
            plan = " ".join(str(row[-1]) for row in connection.exec_driver_sql(explain + sql))
            began = time.perf_counter()
            found = len(connection.exec_driver_sql(sql).all())
        indexes = sorted(set(re.findall(r"(?:ix|pk)_\w+|INTEGER PRIMARY KEY", plan))) or [
            "the table's own order"
        ]
        assert "Seq Scan" not in plan, plan
        print(
            f"  {about:17} {(time.perf_counter() - began) * 1000:7.1f} ms {found:4} found  {', '.join(indexes)}"
        )


def measure(url, folder, count):
    environment = os.environ | {
        "EXPORTGATE_STATE_URL": url,
        "EXPORTGATE_DATA_DIR": str(folder),
        "EXPORTGATE_MASTER_SECRET": SECRET,
    }
    subprocess.run([*COMMAND, "migrate"], env=environment, check=True, stdout=subprocess.DEVNULL)
    fill(engine := sa.create_engine(url), shipped := folder / "events.jsonl", count)
    with engine.connect() as connection, shipped.open("rb") as file:
        rows = connection.execute(
            sa.select(audit_event.c.body).order_by("seq"), execution_options={"yield_per": 200}
        )
        runs = [(engine.name, (body.encode() for (body,) in rows), [])]
        if engine.name == "sqlite":
            runs.append(
                (
                    "file",
                    (line for line in file if line.startswith(b'{"hash"')),
                    ["--file", shipped],
                )
            )
        for name, bodies, options in runs:
            baseline, (seconds, peak) = read_parse_and_hash(bodies), verify(environment, *options)
            print(
                f"{name}, {count:,} events: {seconds:.1f} s, {seconds / baseline:.2f} × reading, {peak} MiB"
            )
    searches(engine, count)
    engine.dispose()
    sys.stdout.flush()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000, help="a multiple of 100,000")
    count = parser.parse_args().events
    for events in (count // 10, count):
        with tempfile.TemporaryDirectory() as folder:
            measure(f"sqlite:///{folder}/state.db", Path(folder), events)
    with running_postgres(find_programs()) as postgres, tempfile.TemporaryDirectory() as folder:
        measure(postgres.url(), Path(folder), count)


if __name__ == "__main__":
    main()
