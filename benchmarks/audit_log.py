"""Times `audit verify` and the searches on a large log: `python -m benchmarks.audit_log`."""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from benchmarks.timing import peak_mib_of
from exportgate.audit.log import audit_checkpoint, audit_event
from exportgate.audit.records import BEFORE_FIRST, COPIED, Checkpoint, Stored, hash_of
from exportgate.clock import timestamp
from exportgate.keys import Keys
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import COMMAND
from tests.support.site import Site, build_gate, ok

SECRET = "sample-master-secret-of-32-chars"
START = datetime(2026, 1, 1, tzinfo=UTC)
TYPES = ["export.requested", "export.started", "export.completed", "export.downloaded"]


def sample_event(seq, previous_hash):
    """Each export has one event of each of the four types."""
    export, position = divmod(seq - 1, len(TYPES))
    name = hash_of(b"%d" % export)
    has_file = TYPES[position] in ("export.completed", "export.downloaded")
    return {
        "v": 1,
        "seq": seq,
        "prev": previous_hash,
        "at": timestamp(START + timedelta(seconds=seq)),
        "type": TYPES[position],
        "trace_id": name[:32],
        "tenant": None,
        "account_id": str(export % 500),
        "account_name": f"示例账号 {export % 500}号",
        "account_login": f"sample{export % 500}",
        "ip": f"192.0.2.{export % 250}",
        "user_agent": "Mozilla/5.0 (sample)",
        "task_id": name[32:],
        "scene": f"scene{export % 9}",
        "format": "xlsx",
        "filters": {"status": 1, "shop_id": export},
        "fields": [f"field_{n}" for n in range(12)],
        "columns": [f"第{n}列" for n in range(12)],
        "row_count": export,
        "file_name": f"示例-{name[:12]}.xlsx",
        "sha256": name if has_file else None,
        "first_byte": 0,
        "last_byte": 99,
    }


def fill(engine, shipped, count):
    """Write the log to the database, and to the file `shipped`.

    A checkpoint follows every export. A quiet service would make that many.
    """
    keys = Keys(SECRET)
    last_hash = BEFORE_FIRST
    events = []
    checkpoints = []
    with engine.begin() as connection, shipped.open("wb") as file:
        for seq in range(1, count + 1):
            event = sample_event(seq, last_hash)
            body = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
            last_hash = hash_of(body.encode())
            searchable = {name: event.get(name) for name in COPIED}
            seal = keys.sign("audit event", last_hash)
            events.append({"seq": seq, "hash": last_hash, "body": body, "seal": seal, **searchable})
            file.write(Stored(body.encode(), last_hash).line())
            if seq % len(TYPES) == 0:
                line = Checkpoint(seq, last_hash, event["at"]).signed(keys.all).line()
                file.write(line)
                checkpoints.append({"id": seq, "seq": seq, "line": line.decode()})
            if seq % 10_000 == 0:
                connection.execute(audit_event.insert(), events)
                connection.execute(audit_checkpoint.insert(), checkpoints)
                events.clear()
                checkpoints.clear()
        if engine.name == "postgresql":  # Its autovacuum does this. On SQLite, nothing does.
            connection.exec_driver_sql("ANALYZE")


def time_command(environment, *arguments):
    """The seconds and the peak MiB of an exportgate command."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [*COMMAND, *arguments],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    peak = 0
    while process.poll() is None:
        peak = peak_mib_of(process.pid) or peak
        time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - began, peak


def compare_verify(title, bodies, environment, *options):
    """Time `audit verify` without the start of the interpreter, beside only reading the events."""
    baseline = read_parse_and_hash(bodies)
    seconds, peak = time_command(environment, "audit", "verify", "--strict", *options)
    start_up, _ = time_command(environment, "--help")
    seconds -= start_up
    print(f"{title}: {seconds:.1f} s, {seconds / baseline:.2f} × reading, {peak} MiB")


def read_parse_and_hash(bodies):
    began = time.perf_counter()
    for body in bodies:
        json.loads(body)
        hashlib.sha256(body).hexdigest()
    return time.perf_counter() - began


def time_service(url, folder, count):
    """What a security officer waits for, over HTTP. The site's clock is after the last event."""
    place = {"data_dir": folder, "state_url": url, "master_secret": SECRET}
    with closing(Site(build_gate([], place))) as site:
        for job in ("audit index", "audit check"):
            began = time.perf_counter()
            site.do_chore(job)
            while ok(site.security.get("/export-audit/status"))["progress"] is not None:
                site.do_chore(job)
            print(f"  {job:22} {time.perf_counter() - began:7.1f} s")
        assert ok(site.security.get("/export-audit/status"))["first_bad"] is None
        for title, query in searches(count).items():
            time_search(site, title, query)
        began = time.perf_counter()
        last_day = f"{START + timedelta(seconds=count, days=-1):%Y-%m-%dT%H:%M}"
        bundle = site.security.get("/export-audit/bundle", **{"from": last_day}).content
        events = bundle.count(b"\n") - 2
        print(f"  {'bundle':22} {time.perf_counter() - began:7.1f} s {events:,} events")


def searches(count):
    name = hash_of(b"%d" % (count // 8))
    middle = f"{START + timedelta(seconds=count // 2):%Y-%m-%d}"
    day = {"from": middle, "to": middle}
    return {
        "everything": {},
        "account": {"account": "7"},
        "scene": {"scene": "scene3"},
        "a rare type": {"type": "signal.raised"},
        "a day": day,
        "a day and a type": {"type": "export.completed", **day},
        "all days and a type": {"type": "export.completed", "from": f"{START:%Y-%m-%d}"},
        "account and type": {"account": "7", "type": "export.completed"},
        "login": {"q": "sample7"},
        "name": {"q": " 17号"},
        "address": {"q": "192.0.2.7"},
        "trace id": {"q": name[:32]},
        "file hash": {"q": name},
        "nothing": {"q": "nobody"},
    }


def time_search(site, title, query):
    """A page as the console asks for it. The time includes writing the search's own event."""
    times = []
    for _ in range(5):
        began = time.perf_counter()
        page = ok(site.security.get("/export-audit", order="newest", limit=25, **query))
        times.append(time.perf_counter() - began)
    assert {event["integrity"] for event in page["items"]} <= {"intact"}
    print(f"  {title:22} {statistics.median(times) * 1000:7.1f} ms {len(page['items']):3} found")


def measure(url, folder, count):
    environment = os.environ | {
        "EXPORTGATE_STATE_URL": url,
        "EXPORTGATE_DATA_DIR": str(folder),
        "EXPORTGATE_MASTER_SECRET": SECRET,
    }
    subprocess.run([*COMMAND, "migrate"], env=environment, check=True, stdout=subprocess.DEVNULL)
    engine = sa.create_engine(url)
    shipped = folder / "events.jsonl"
    fill(engine, shipped, count)
    with engine.connect() as connection:
        in_order = sa.select(audit_event.c.body).order_by("seq")
        rows = connection.execute(in_order, execution_options={"yield_per": 200})
        bodies = (body.encode() for (body,) in rows)
        compare_verify(f"{engine.name}, {count:,} events", bodies, environment)
    if engine.name == "sqlite":  # The file is the same for both databases, so once is enough.
        with shipped.open("rb") as file:
            lines = (line for line in file if line.startswith(b'{"hash"'))
            compare_verify(f"file, {count:,} events", lines, environment, "--file", shipped)
    engine.dispose()
    time_service(url, folder, count)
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
