"""Real processes that can be killed and started again. Each has a data folder, as on its own machine."""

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
    def __init__(self, command, log, environment=None, port=None):
        self.command = list(map(str, command))
        self.log = log
        self.environment = os.environ | (environment or {})
        self.port = port
        self.start()

    def start(self):
        # Through a pipe, so that a limit on the size of its files spares its log.
        with self.log.open("a") as log:
            self.logger = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log)
        with self.logger.stdin as line:
            self.process = subprocess.Popen(
                self.command, env=self.environment, stdout=subprocess.DEVNULL, stderr=line
            )
        if self.port:
            eventually(lambda: self.process.poll() is not None or is_listening(self.port))

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [parent := psutil.Process(self.process.pid), *parent.children()]
        return []

    def kill(self):
        for member in self.family() if self.process.poll() is None else ():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        status = self.process.wait(60)
        self.logger.wait(60)
        return status


class Cluster:
    """With `postgres` and `swift` it runs on Celery and Redis; without, on the embedded default."""

    def __init__(self, stack, folder, app, environment, postgres=None, swift=None):
        self._stack = stack
        self.folder = folder
        self.app = app
        self.postgres = postgres
        self.swift = swift
        self.apis, self.machines = [], []
        self.environment = environment
        url = f"sqlite:///{folder}/api0/state.db"
        if postgres:
            port, url = free_port(), stack.enter_context(postgres.database())
            redis = [
                "redis-server",
                "--bind",
                "127.0.0.1",
                "--port",
                port,
                "--save",
                "",
                "--dir",
                folder,
            ]
            self.redis = self._start("redis", redis, port=port)
            self.bucket = swift.new_bucket()
            shared = {
                "state_url": url,
                "broker_url": f"redis://127.0.0.1:{port}",
                "master_secret": "sample-" * 6,
            }
            self.environment = environment | CREDENTIALS | environment_of(shared | self.bucket)
            assert self.command("migrate").returncode == 0
        self.state = sa.create_engine(url, poolclass=sa.NullPool)

    def _start(self, name, command, **options):
        process = Process(command, self.folder / f"{name}.log", **options)
        self._stack.callback(process.kill)
        return process

    def add_api(self):
        name, port = f"api{len(self.apis)}", free_port()
        command = [*COMMAND, "serve", self.app, "--data-dir", self.folder / name, "--port", port]
        self.apis.append(api := self._start(name, command, environment=self.environment, port=port))
        api.server = Server(api.process, f"http://127.0.0.1:{port}", "")
        self._stack.enter_context(api.server.http)
        assert api.server.http.get("/readyz").status_code == 200, api.log.read_text()
        return api.server

    def add_workers(self, processes, *options, app=None, **environment):
        name = f"workers{len(self.machines)}"
        command = [
            *COMMAND,
            "worker",
            app or self.app,
            "--data-dir",
            self.folder / name,
            "--processes",
            processes,
        ]
        machine = self._start(
            name, [*command, *options], environment=self.environment | environment
        )
        self.machines.append(machine)
        return machine

    def workers(self):
        return [child for parent in self.machines or self.apis for child in parent.family()[1:]]

    def await_workers(self, count):
        def announced():
            return {
                int(name.rpartition(":")[2])
                for (name,) in self.sql("SELECT name FROM tb_export_worker")
            }

        eventually(lambda: len(announced() & {worker.pid for worker in self.workers()}) == count)

    def command(self, *arguments, on="api0"):
        return run(*arguments, **self.environment, EXPORTGATE_DATA_DIR=str(self.folder / on))

    def sql(self, statement, **parameters):
        with self.state.connect() as connection:
            return connection.execute(sa.text(statement), parameters).all()

    def stored(self):
        if self.swift:
            return self.swift.keys(self.bucket)
        files = self.folder / "api0" / "files"
        return {str(path.relative_to(files)) for path in files.rglob("*") if path.is_file()}


@contextmanager
def running_cluster(*arguments, **options):
    with ExitStack() as stack:
        yield Cluster(stack, *arguments, **options)
