"""The drill: exports on a real cluster, while faults are injected in a seeded order."""

import random
import resource
import sqlite3
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx2
import psutil
import sqlalchemy as sa

from tests.support import branches, drill_checks
from tests.support.cluster import pid_of, running_cluster
from tests.support.server import eventually

PER_BRANCH = 3000
RUNNING = (
    "SELECT id, task_id, stage, generation, attempt, worker FROM tb_export_step"
    " WHERE due_at IS NOT NULL AND worker IS NOT NULL"
)
# A read that has stored some of its batches, and whose transaction is still open.
MID_READ = (
    f"{RUNNING} AND stage = 'dispatch'"
    " AND task_id IN (SELECT task_id FROM tb_export_step WHERE stage = 'shard')"
)
IN_SHARD = f"{RUNNING} AND stage = 'shard'"


class Drill:
    """Submits exports and injects faults. Each fault is a method."""

    def __init__(self, cluster, seed, lease_seconds):
        self.cluster = cluster
        self.chance = random.Random(seed)
        self.lease_seconds = lease_seconds
        self.per_branch = PER_BRANCH
        self.submitted = 0
        self.injected = Counter()
        self.restart_seconds = []
        self.background = ThreadPoolExecutor(32)
        self.pending = []

    def faults(self):
        faults = [
            self.kill_worker,
            self.pause_worker,
            self.kill_api,
            self.pause_api,
            self.fill_storage,
            self.kill_reader,
            self.wake_shard_of_old_read,
        ]
        if self.cluster.postgres:
            faults += [
                self.kill_machine,
                self.flush_redis,
                self.restart_redis,
                self.restart_postgres,
                self.cut_storage,
            ]
        return faults

    def run(self, exports, rounds):
        """Each round injects every fault once. The exports are spread evenly between the faults."""
        faults = self.faults()
        plan = []
        for _ in range(rounds):
            plan += self.chance.sample(faults, len(faults))
        for number, fault in enumerate(plan, 1):
            while self.submitted < exports * number // len(plan):
                self.submit()
            fault()
            self.injected[fault.__name__] += 1
        self.await_background()
        unfinished = "SELECT id FROM tb_export_task WHERE finished_at IS NULL"
        eventually(lambda: not self.sql(unfinished), seconds=600)

    def await_background(self):
        for future in self.pending:
            future.result()

    def any_api(self):
        return self.chance.choice(self.cluster.apis)

    def submit(self):
        clerk = self.submitted % branches.CLERKS
        filters = branches.request(clerk, PER_BRANCH, self.chance.randint(600, PER_BRANCH))
        user = self.any_api().server.user(f"clerk{clerk}")
        format = self.chance.choice(["csv", "xlsx"])

        def send(headers):
            return user.request("bookings", format, filters, headers=headers)

        def accepted():
            with suppress(httpx2.TransportError):
                answer = user.with_step_up(send)
                assert answer.status_code in (202, 429, 503), answer.text
                return answer.status_code == 202

        eventually(accepted)
        self.submitted += 1

    def sql(self, statement):
        """Query the state database, and retry while it is down."""

        def answer():
            with suppress(sa.exc.OperationalError):
                return [self.cluster.sql(statement)]  # In a list, so that no rows count as true.

        return eventually(answer)[0]

    def try_to_suspend_worker(self, query):
        """Suspend the worker of a step that `query` selects. Returns both, or None."""
        workers = {worker.pid: worker for worker in self.cluster.workers()}
        for step in self.sql(query):
            worker = workers.get(pid_of(step.worker))
            if is_running(worker):
                worker.suspend()
                if step in self.sql(query):  # It may have finished the step just before.
                    return worker, step
                worker.resume()
        return None

    def suspend_worker(self, query):
        """Retry `try_to_suspend_worker`, and submit an export whenever no read is left."""
        reads = "SELECT id FROM tb_export_step WHERE stage = 'dispatch' AND due_at IS NOT NULL"

        def suspended():
            if not self.sql(reads):
                self.submit()
            return self.try_to_suspend_worker(query)

        return eventually(suspended, pause=0.005)

    def suspend_reader_and_shard(self):
        """Suspend a reader, and the worker of one of its shards.

        Returns both workers and the shard's step, or None if the shards finished too quickly.
        """
        reader, read = self.suspend_worker(MID_READ)
        of_that_read = f"task_id = '{read.task_id}' AND stage = 'shard' AND due_at IS NOT NULL"
        unfinished = f"SELECT id FROM tb_export_step WHERE {of_that_read}"
        deadline = time.monotonic() + self.lease_seconds / 3
        while time.monotonic() < deadline and self.sql(unfinished):
            suspended = self.try_to_suspend_worker(f"{RUNNING} AND {of_that_read}")
            if suspended:
                worker, shard = suspended
                return reader, worker, shard
        reader.resume()
        return None

    def time_restart(self, step):
        """In the background, measure how long the step stays with its killed worker."""
        killed_at = time.monotonic()

        def watch():
            eventually(lambda: step not in self.sql(RUNNING), pause=0.1)
            self.restart_seconds.append(time.monotonic() - killed_at)

        self.pending.append(self.background.submit(watch))

    def kill_worker(self):
        worker, step = self.suspend_worker(IN_SHARD)
        worker.kill()
        self.time_restart(step)

    def kill_reader(self):
        worker, step = self.suspend_worker(MID_READ)
        worker.kill()
        self.time_restart(step)

    def wake_shard_of_old_read(self):
        """Pause a shard's worker and kill its reader. Wake the worker after a new read begins."""
        # This takes two workers away. Together with earlier faults, none might be left.
        self.await_background()
        has_new_read = False
        while not has_new_read:
            reader, worker, shard = eventually(self.suspend_reader_and_shard)
            reader.kill()
            new_read = (
                "SELECT id FROM tb_export_task"
                f" WHERE id = '{shard.task_id}' AND generation > {shard.generation}"
            )
            # If the paused worker holds a lock, the new read must wait for it. Then we try again.
            deadline = time.monotonic() + self.lease_seconds + 8
            while not has_new_read and time.monotonic() < deadline:
                time.sleep(0.02)
                has_new_read = bool(self.sql(new_read))
            worker.resume()

    def kill_machine(self):
        worker, step = self.suspend_worker(IN_SHARD)
        (machine,) = [one for one in self.cluster.machines if worker in one.children()]
        machine.kill()
        self.time_restart(step)
        machine.start()
        eventually(machine.children)

    def pause_worker(self):
        """The worker wakes after its lease has expired."""
        worker, _ = self.suspend_worker(self.chance.choice([IN_SHARD, MID_READ]))

        def wake():
            time.sleep(self.lease_seconds + 2)
            with suppress(psutil.NoSuchProcess):
                worker.resume()

        self.pending.append(self.background.submit(wake))

    def kill_api(self):
        """Kill it at about the time when it handles a request."""
        api = self.any_api()
        filters = branches.request(0, PER_BRANCH, 90)
        threading.Timer(self.chance.uniform(0, 0.05), api.kill).start()
        with suppress(httpx2.TransportError):
            api.server.user("clerk0").request("bookings", filters=filters)
        api.process.wait()
        api.start()

    def pause_api(self):
        process = self.any_api().with_children()[0]
        process.suspend()
        time.sleep(self.chance.uniform(1, 3))
        process.resume()

    def flush_redis(self):
        command = ["redis-cli", "-p", str(self.cluster.redis.port), "flushall"]
        subprocess.run(command, check=True, capture_output=True)

    def restart_redis(self):
        self.cluster.redis.kill()
        time.sleep(self.chance.uniform(0.5, 2))
        self.cluster.redis.start()

    def restart_postgres(self):
        self.cluster.postgres.restart()

    def wait_out_outage(self):
        """Wait for the length of a storage outage.

        The longest outlasts five attempts of a step. So with EXPORTGATE_MAX_ATTEMPTS=5, tasks fail.
        """
        time.sleep(self.chance.choice([0.2, 0.5, 1.3]) * self.lease_seconds)

    def cut_storage(self):
        with self.cluster.swift.failing("down"):
            self.wait_out_outage()

    def fill_storage(self):
        if self.cluster.swift:
            with self.cluster.swift.failing("full"):
                self.wait_out_outage()
        else:
            workers = self.cluster.workers()
            limit_file_size(workers, 2048)
            self.wait_out_outage()
            limit_file_size(workers, resource.RLIM_INFINITY)


def limit_file_size(workers, max_bytes):
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.rlimit(resource.RLIMIT_FSIZE, (max_bytes, resource.RLIM_INFINITY))


def is_running(worker):
    with suppress(psutil.NoSuchProcess):
        return worker and worker.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    return False


@contextmanager
def incrementing_edition(url):
    """Keep changing the data, so that a file which mixes two reads can be detected."""
    engine = sa.create_engine(url, pool_pre_ping=True)
    done = threading.Event()

    def keep_incrementing():
        while not done.wait(0.05):
            with suppress(sa.exc.OperationalError), engine.begin() as connection:
                connection.exec_driver_sql("UPDATE edition SET number = number + 1")

    with ThreadPoolExecutor(1) as thread:
        incrementing = thread.submit(keep_incrementing)
        try:
            yield
        finally:
            done.set()
    incrementing.result()
    engine.dispose()


@contextmanager
def bookings_database(folder, server):
    """Yield the URL of a database with the bookings: on the server, or else in SQLite."""
    with ExitStack() as stack:
        if server:
            url = stack.enter_context(server.database())
        else:
            url = f"sqlite:///{folder}/bookings.db"
            with closing(sqlite3.connect(folder / "bookings.db")) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
        branches.fill(url, PER_BRANCH)
        with incrementing_edition(url):
            yield url


def run_drill(
    folder, *, exports, rounds, seed, lease_seconds=15, postgres=None, swift=None, mariadb=None
):
    """Run a drill and check it. Returns the `Drill`, and the number of tasks by outcome."""
    with bookings_database(folder, mariadb or postgres) as url:
        environment = {
            "BOOKINGS_URL": url,
            "LOADER_SECONDS": "0.1",
            "EXPORTGATE_SHARD_ROWS": "500",
            "EXPORTGATE_LEASE_SECONDS": str(lease_seconds),
        }
        with running_cluster(folder, branches.APP, environment, postgres, swift) as cluster:
            cluster.add_api().admin.grant("sales", "bookings", branches.FIELDS)
            if postgres:
                cluster.add_api()
                cluster.add_workers(2)
                cluster.add_workers(1)
            cluster.await_workers(3 if postgres else 2)
            drill = Drill(cluster, seed, lease_seconds)
            drill.run(exports, rounds)
            return drill, drill_checks.check(drill)
