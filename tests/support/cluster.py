"""Real processes that can be killed and started again.

Each has its own data folder, as if it ran on its own machine.
"""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import psutil
import sqlalchemy as sa

from tests.support.postgres import free_port
from tests.support.server import COMMAND, Server, environment_of, eventually, is_listening, run
from tests.support.swift import CREDENTIALS


class Process:
    """A running command. If it has a `port`, `start` waits until it listens there."""

    def __init__(self, command, log, environment=None, port=None):
        self.command = list(map(str, command))
        self.log = log
        self.environment = os.environ | (environment or {})
        self.port = port
        self.start()

    def start(self):
        # `cat` writes the log, so the drill's limit on this process's file size does not cut it.
        with self.log.open("a") as log:
            self.logger = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log)
        with self.logger.stdin as pipe:
            self.process = subprocess.Popen(
                self.command, env=self.environment, stdout=subprocess.DEVNULL, stderr=pipe
            )
        if self.port:
            eventually(lambda: self.process.poll() is not None or is_listening(self.port))

    def with_children(self):
        """The process, then its children. Empty if it has ended."""
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self.process.pid)
            return [parent, *parent.children()]
        return []

    def children(self):
        return self.with_children()[1:]

    def kill(self):
        if self.process.poll() is None:
            for member in self.with_children():
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        self.process.wait()

    def stop(self):
        """Ask it to stop gracefully, and return its exit status."""
        self.process.send_signal(signal.SIGTERM)
        status = self.process.wait(60)
        self.logger.wait(60)
        return status


class Cluster:
    """API and worker processes of one deployment.

    With `postgres` and `swift`, it runs on Celery and Redis. Without them, it runs on the embedded
    default: SQLite, a folder, and the workers of `serve`.
    """

    def __init__(self, stack, folder, app, environment, postgres=None, swift=None):
        self._stack = stack
        self.folder = folder
        self.app = app
        self.postgres = postgres
        self.swift = swift
        self.apis = []
        self.machines = []
        self.environment = environment
        state_url = f"sqlite:///{folder}/api0/state.db"
        if postgres:
            state_url = stack.enter_context(postgres.database())
            self._set_up_shared_services(state_url)
        self.state = sa.create_engine(state_url, poolclass=sa.NullPool)

    def _set_up_shared_services(self, state_url):
        port = free_port()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port]
        command += ["--save", "", "--dir", self.folder]
        self.redis = self._start("redis", command, port=port)
        self.bucket = self.swift.new_bucket()
        settings = {
            "state_url": state_url,
            "broker_url": f"redis://127.0.0.1:{port}",
            "master_secret": "sample-" * 6,
            **self.bucket,
        }
        self.environment = self.environment | CREDENTIALS | environment_of(settings)
        assert self.command("migrate").returncode == 0

    def _start(self, name, command, **options):
        process = Process(command, self.folder / f"{name}.log", **options)
        self._stack.callback(process.kill)
        return process

    def add_api(self):
        name = f"api{len(self.apis)}"
        port = free_port()
        command = [*COMMAND, "serve", self.app, "--data-dir", self.folder / name, "--port", port]
        api = self._start(name, command, environment=self.environment, port=port)
        self.apis.append(api)
        api.server = Server(api.process, f"http://127.0.0.1:{port}", "")
        self._stack.enter_context(api.server.http)
        assert api.server.http.get("/readyz").status_code == 200, api.log.read_text()
        return api.server

    def add_workers(self, processes, *options, app=None, **environment):
        name = f"workers{len(self.machines)}"
        command = [*COMMAND, "worker", app or self.app, "--data-dir", self.folder / name]
        command += ["--processes", processes, *options]
        machine = self._start(name, command, environment=self.environment | environment)
        self.machines.append(machine)
        return machine

    def workers(self):
        parents = self.machines or self.apis
        return [child for parent in parents for child in parent.children()]

    def await_workers(self, count):
        """Wait until this many running workers have announced themselves."""

        def ready():
            names = self.sql("SELECT name FROM tb_export_worker")
            announced = {pid_of(name) for (name,) in names}
            running = {worker.pid for worker in self.workers()}
            return len(announced & running) == count

        eventually(ready)

    def command(self, *arguments, on="api0"):
        return run(*arguments, **self.environment, EXPORTGATE_DATA_DIR=str(self.folder / on))

    def sql(self, statement, **parameters):
        with self.state.connect() as connection:
            return connection.execute(sa.text(statement), parameters).all()

    def stored(self):
        """The keys of all files in the store."""
        if self.swift:
            return self.swift.keys(self.bucket)
        files = self.folder / "api0" / "files"
        return {str(path.relative_to(files)) for path in files.rglob("*") if path.is_file()}


def pid_of(worker_name):
    return int(worker_name.rpartition(":")[2])


@contextmanager
def running_cluster(*arguments, **options):
    with ExitStack() as stack:
        yield Cluster(stack, *arguments, **options)
