"""Exports under seeded faults, with every outcome checked: `python -m benchmarks.drill [--embedded] [--mariadb]`."""

import argparse
import json
import random
import resource
import sqlite3
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import sqlalchemy as sa

from benchmarks import branches
from tests.support.cluster import running_cluster
from tests.support.files import read
from tests.support.mariadb import running_mariadb
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import eventually
from tests.support.swift import running_swift

PER_BRANCH = 3000
CAUSED_BY_FAULTS = ("storage_unavailable", "source_unavailable", "state_unavailable", "worker_lost")
RUNNING = (
    "SELECT id, task_id, stage, generation, attempt, worker FROM tb_export_step"
    " WHERE due_at IS NOT NULL AND worker IS NOT NULL"
)
# Some of its batches are stored, and its transaction is still open.
MID_READ = f"{RUNNING} AND stage = 'dispatch' AND task_id IN (SELECT task_id FROM tb_export_step WHERE stage = 'shard')"
IN_SHARD = f"{RUNNING} AND stage = 'shard'"


class Drill:
    def __init__(self, cluster, seed, lease_seconds):
        self.cluster = cluster
        self.chance = random.Random(seed)
        self.lease_seconds = lease_seconds
        self.submitted = 0
        self.struck, self.restarts = Counter(), []
        self.meanwhile = ThreadPoolExecutor(32)
        self.pending = []

    def run(self, exports, rounds):
        """Each round strikes with every fault once, in a seeded order, while a batch of exports is under way."""
        faults = [
            self.kill_worker,
            self.pause_worker,
            self.kill_api,
            self.pause_api,
            self.fill_storage,
        ]
        faults += [self.kill_reader, self.wake_shard_of_old_read]
        if self.cluster.postgres:
            faults += [
                self.kill_machine,
                self.flush_redis,
                self.restart_redis,
                self.restart_postgres,
                self.cut_storage,
            ]
        plan = [fault for _ in range(rounds) for fault in self.chance.sample(faults, len(faults))]
        for number, fault in enumerate(plan, 1):
            while self.submitted < exports * number // len(plan):
                self.submit()
            fault()
            self.struck[fault.__name__] += 1
        for future in self.pending:
            future.result()
        eventually(
            lambda: not self.sql("SELECT id FROM tb_export_task WHERE finished_at IS NULL"), 600
        )

    def submit(self):
        clerk = self.submitted % branches.CLERKS
        filters = branches.request(clerk, PER_BRANCH, self.chance.randint(600, PER_BRANCH))
        user = self.chance.choice(self.cluster.apis).server.user(f"clerk{clerk}")
        format = self.chance.choice(["csv", "xlsx"])

        def accepted():
            with suppress(httpx2.TransportError):
                answer = user.with_step_up(
                    lambda proof: user.request("bookings", format, filters, proof)
                )
                assert answer.status_code in (202, 429, 503), answer.text
                return answer.status_code == 202

        eventually(accepted)
        self.submitted += 1

    def sql(self, statement):
        def answer():
            with suppress(sa.exc.OperationalError):
                return [self.cluster.sql(statement)]

        return eventually(answer)[0]

    def stop_one(self, query):
        """The worker of one of these steps, stopped, and its step. None if there is none now."""
        workers = {worker.pid: worker for worker in self.cluster.workers()}
        for step in self.sql(query):
            worker = workers.get(int(step.worker.rpartition(":")[2]))
            if is_running(worker):
                worker.suspend()
                if step in self.sql(query):
                    return worker, step
                worker.resume()
        return None

    def stop_worker(self, query):
        """Waits for such a step. If all reads so far have ended, one more export is made for it."""

        def caught():
            if not self.sql(
                "SELECT id FROM tb_export_step WHERE stage = 'dispatch' AND due_at IS NOT NULL"
            ):
                self.submit()
            return self.stop_one(query)

        return eventually(caught, pause=0.005)

    def stop_reader_and_shard(self):
        """The reader, and the worker and step of one of its shards. None if its shards were too quick."""
        reader, read = self.stop_worker(MID_READ)
        of_that_read = f"task_id = '{read.task_id}' AND stage = 'shard' AND due_at IS NOT NULL"
        deadline = time.monotonic() + self.lease_seconds / 3
        while time.monotonic() < deadline and self.sql(
            f"SELECT id FROM tb_export_step WHERE {of_that_read}"
        ):
            if shard := self.stop_one(f"{RUNNING} AND {of_that_read}"):
                return reader, *shard
        reader.resume()
        return None

    def time_restart(self, step):
        def watch(killed=time.monotonic()):  # noqa: B008
            eventually(lambda: time.sleep(0.1) or step not in self.sql(RUNNING))
            self.restarts.append(time.monotonic() - killed)

        self.pending.append(self.meanwhile.submit(watch))

    def kill_worker(self):
        worker, step = self.stop_worker(IN_SHARD)
        worker.kill()
        self.time_restart(step)

    def kill_reader(self):
        worker, step = self.stop_worker(MID_READ)
        worker.kill()
        self.time_restart(step)

    def wake_shard_of_old_read(self):
        """A shard's worker is paused, and its reader is killed. The worker wakes once the new read has shards."""
        for earlier_fault in self.pending:  # With two more workers gone, none might be left.
            earlier_fault.result()
        is_late = False
        while not is_late:
            reader, sleeper, shard = eventually(self.stop_reader_and_shard)
            reader.kill()
            newer = f"SELECT id FROM tb_export_task WHERE id = '{shard.task_id}' AND generation > {shard.generation}"
            # If it was paused while it held a lock, the new read must wait for it. Then we try again.
            deadline = time.monotonic() + self.lease_seconds + 8
            while not is_late and time.monotonic() < deadline:
                time.sleep(0.02)
                is_late = bool(self.sql(newer))
            sleeper.resume()

    def kill_machine(self):
        worker, step = self.stop_worker(IN_SHARD)
        (machine,) = [one for one in self.cluster.machines if worker in one.with_children()]
        machine.kill()
        self.time_restart(step)
        machine.start()
        eventually(lambda: machine.with_children()[1:])

    def pause_worker(self):
        """It wakes after its lease has run out."""
        worker, _ = self.stop_worker(self.chance.choice([IN_SHARD, MID_READ]))

        def wake():
            time.sleep(self.lease_seconds + 2)
            with suppress(psutil.NoSuchProcess):
                worker.resume()

        self.pending.append(self.meanwhile.submit(wake))

    def kill_api(self):
        api = self.chance.choice(self.cluster.apis)
        threading.Timer(self.chance.uniform(0, 0.05), api.kill).start()
        with suppress(httpx2.TransportError):
            api.server.user("clerk0").request(
                "bookings", filters=branches.request(0, PER_BRANCH, 90)
            )
        api.process.wait()
        api.start()

    def pause_api(self):
        process = self.chance.choice(self.cluster.apis).with_children()[0]
        process.suspend()
        time.sleep(self.chance.uniform(1, 3))
        process.resume()

    def flush_redis(self):
        subprocess.run(
            ["redis-cli", "-p", str(self.cluster.redis.port), "flushall"],
            check=True,
            capture_output=True,
        )

    def restart_redis(self):
        self.cluster.redis.kill()
        time.sleep(self.chance.uniform(0.5, 2))
        self.cluster.redis.start()

    def restart_postgres(self):
        self.cluster.postgres.restart()

    def outage(self):
        """The longest outlasts five tries of a step, so that with EXPORTGATE_MAX_ATTEMPTS=5 tasks fail too."""
        time.sleep(self.chance.choice([0.2, 0.5, 1.3]) * self.lease_seconds)

    def cut_storage(self):
        with self.cluster.swift.failing("down"):
            self.outage()

    def fill_storage(self):
        if self.cluster.swift:
            with self.cluster.swift.failing("full"):
                return self.outage()
        workers = self.cluster.workers()
        for most_bytes in (2048, resource.RLIM_INFINITY):
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.rlimit(resource.RLIMIT_FSIZE, (most_bytes, resource.RLIM_INFINITY))
            if most_bytes > 0:
                self.outage()
        return None

    def check(self):
        """Gives the number of tasks by outcome."""
        cluster, outcomes = self.cluster, Counter()
        tasks = self.sql(
            "SELECT id, owner_id, file_key, ledger_key FROM tb_export_task LEFT JOIN tb_export_marks ON id = task_id"
        )
        assert len(tasks) >= self.submitted
        events = [
            json.loads(body) for (body,) in self.sql("SELECT body FROM tb_export_audit_event")
        ]
        endings = Counter(
            (e["task_id"], e["type"])
            for e in events
            if e["type"] in ("export.completed", "export.failed")
        )
        for task_id, owner, *_ in tasks:
            user = self.chance.choice(cluster.apis).server.user(owner)
            task = user.task({"id": task_id})
            assert endings.pop((task_id, f"export.{task['status']}")) == 1
            if task["status"] == "completed":
                rows = branches.as_text(read(user.download(task), task["format"]))
                assert rows == branches.expected(
                    int(owner.removeprefix("clerk")), PER_BRANCH, task["filters"]
                )
            outcomes[
                "completed" if task["status"] == "completed" else f"failed: {task['error']['code']}"
            ] += 1
        assert not endings
        assert outcomes["completed"]
        assert outcomes.keys() <= {
            "completed",
            *(f"failed: {code}" for code in CAUSED_BY_FAULTS),
        }, outcomes
        assert not self.sql("SELECT id FROM tb_export_step")
        wanted = {key for task in tasks for key in (task.file_key, task.ledger_key) if key}
        eventually(lambda: time.sleep(0.5) or cluster.stored() == wanted, 30)
        assert [process.stop() for process in (*cluster.machines, *cluster.apis)] == [0] * len(
            cluster.machines + cluster.apis
        )
        for number in range(len(cluster.apis)):
            verdict = cluster.command("audit", "verify", "--strict", on=f"api{number}")
            assert verdict.returncode == 0, verdict.stdout
        return outcomes


def is_running(worker):
    with suppress(psutil.NoSuchProcess):
        return worker and worker.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    return False


@contextmanager
def raising_edition(url):
    engine = sa.create_engine(url, pool_pre_ping=True)
    done = threading.Event()

    def keep_raising():
        while not done.wait(0.05):
            with suppress(sa.exc.OperationalError), engine.begin() as connection:
                connection.exec_driver_sql("UPDATE edition SET number = number + 1")

    with ThreadPoolExecutor(1) as thread:
        raising = thread.submit(keep_raising)
        try:
            yield
        finally:
            done.set()
    raising.result()
    engine.dispose()


def drill(folder, exports, rounds, seed, lease_seconds=15, postgres=None, swift=None, mariadb=None):
    with ExitStack() as stack:
        source = mariadb or postgres
        url = (
            stack.enter_context(source.database()) if source else f"sqlite:///{folder}/bookings.db"
        )
        if not source:
            with closing(sqlite3.connect(folder / "bookings.db")) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
        branches.fill(url, PER_BRANCH)
        stack.enter_context(raising_edition(url))
        environment = {"BOOKINGS_URL": url, "LOADER_SECONDS": "0.1", "EXPORTGATE_SHARD_ROWS": "500"}
        environment["EXPORTGATE_LEASE_SECONDS"] = str(lease_seconds)
        cluster = stack.enter_context(
            running_cluster(folder, branches.APP, environment, postgres, swift)
        )
        cluster.add_api().admin.grant("sales", "bookings", branches.FIELDS)
        if postgres:
            cluster.add_api()
            cluster.add_workers(2)
            cluster.add_workers(1)
        cluster.await_workers(3 if postgres else 2)
        one = Drill(cluster, seed, lease_seconds)
        one.run(exports, rounds)
        return one, one.check()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--embedded", action="store_true", help="SQLite, a folder, and the workers of `serve`"
    )
    parser.add_argument("--mariadb", action="store_true", help="as the source")
    parser.add_argument("--exports", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=4, help="how often each fault strikes")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder, servers = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        if not options.embedded:
            servers["postgres"] = stack.enter_context(running_postgres(find_programs(), options=""))
            servers["swift"] = stack.enter_context(running_swift())
        if options.mariadb:
            servers["mariadb"] = stack.enter_context(running_mariadb())
        done, outcomes = drill(folder, options.exports, options.rounds, options.seed, **servers)
    print(f"faults: {dict(done.struck)}\ntasks: {dict(outcomes)}")
    print(
        f"a killed worker's step restarted after {min(done.restarts):.1f} to {max(done.restarts):.1f} s"
    )
    assert max(done.restarts) <= 30, "a step restarted late"
    print(
        "Each file has its rows from one read, each task one ending; nothing is left over, and the audit verifies."
    )


if __name__ == "__main__":
    main()
