"""A deployment for one test: real databases and files, the real API, and steps that run when the test says so."""

import io
import json
import re
import secrets
import time
from contextlib import contextmanager

import sqlalchemy as sa
from fastapi.testclient import TestClient
from sqlalchemy.dialects import mysql

from exportgate import ExportGate, Origin, Policy, Settings, Source
from exportgate.web import create_app
from tests.support.files import read
from tests.support.host import PASSWORD, Clock, Host

UNENCRYPTED = Policy(encryption="on_request")
"""For tests that read plain values, and are not about their encryption."""


def _roomy(type_):
    """MariaDB's plain TEXT holds only 64 KiB."""
    if type_ is sa.Text:
        return sa.Text().with_variant(mysql.MEDIUMTEXT(), "mysql")
    return type_


class Business:
    """The business database, as its own application writes it."""

    def __init__(self, url):
        self.url = url
        self.engine = sa.create_engine(url)
        self.metadata = sa.MetaData()
        self.is_postgresql = self.engine.dialect.name == "postgresql"
        self.is_mariadb = self.engine.dialect.name == "mysql"

    def source(self, **options):
        return Source(self.url, **{"naive_timezone": "UTC", **options})

    def table(self, name, columns, rows=()):
        table = sa.Table(
            name,
            self.metadata,
            *(sa.Column(name, _roomy(type_)) for name, type_ in columns.items()),
        )
        table.create(self.engine)
        self.insert(table, rows)
        return table

    def insert(self, table, rows):
        if rows := [dict(zip(table.c.keys(), row, strict=True)) for row in rows]:
            with self.engine.begin() as connection:
                connection.execute(table.insert(), rows)

    def execute(self, statement):
        with self.engine.begin() as connection:
            connection.execute(sa.text(statement) if isinstance(statement, str) else statement)

    def let_tables_age(self):
        """On MariaDB, a loader's table that is under two seconds old may have just been replaced, and is read again."""
        if self.is_mariadb:
            time.sleep(2.1)

    def series(self, count):
        """SQL for a table `series` of the numbers n from 1 to `count`."""
        return f"WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {count})"

    def fill(self, table, count, values):
        """Insert `count` rows, whose values are SQL of their number n."""
        self.execute(f"INSERT INTO {table} {self.series(count)} SELECT {values} FROM series")


class User:
    """Someone calling the API."""

    def __init__(self, site, token, password=PASSWORD):
        self.password = password
        self.site = site
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._token = token

    @property
    def caller(self):
        """The same person, for one call of the Python API."""
        return self.site.service.log_in(self._token, Origin(secrets.token_hex(16)))

    def call(self, method, path, headers=None, **options):
        url = path if path.startswith("/api/") else f"/api/admin{path}"
        return self.site.http.request(
            method, url, headers=self.headers | (headers or {}), **options
        )

    def get(self, path, **params):
        return self.call("GET", path, params=params)

    def post(self, path, body=None, **options):
        return self.call("POST", path, json=body, **options)

    def put(self, path, body):
        return self.call("PUT", path, json=body)

    def grant(self, role, scene, keys):
        return ok(self.put(f"/roles/{role}/export-fields", {"scene": scene, "field_keys": keys}))

    def create(self, body, proof=None):
        return self.post(
            "/export-tasks", body, headers={"X-Export-Step-Up": proof} if proof else {}
        )

    def request(self, scene, format="csv", filters=None, headers=None, order=None, **members):
        body = {
            "scene": scene,
            "format": format,
            "query": {"filters": filters, "order": order},
            **members,
        }
        return self.post("/export-tasks", body, headers=headers)

    def prove(self, challenge):
        """Pass a step-up with the password, and give the header that carries its proof."""
        answer = {"method": "password", "secret": self.password}
        return {
            "X-Export-Step-Up": ok(
                self.post(f"/export-step-ups/{challenge['challenge_id']}/verify", answer)
            )["proof"]
        }

    def with_step_up(self, send):
        answer = send({})
        return (
            send(self.prove(answer.json()))
            if answer.json().get("code") == "step_up_required"
            else answer
        )

    def submit(self, scene, format="csv", filters=None, **members):
        """Request an export, passing step-up if that is asked for."""
        return ok(
            self.with_step_up(lambda proof: self.request(scene, format, filters, proof, **members)),
            202,
        )

    def task(self, task):
        return ok(self.get(f"/export-tasks/{task['id']}"))

    def finish(self, task):
        self.site.work()
        return self.task(task)

    def ticket(self, task):
        return ok(self.post(f"/export-tasks/{task['id']}/download-ticket"))["url"]

    def download(self, task):
        assert self.finish(task)["error"] is None
        response = self.get(self.ticket(task))
        assert response.status_code == 200, response.text
        return response.content

    def file(self, scene, format="csv", filters=None, **members):
        return self.download(self.site.approved(self.submit(scene, format, filters, **members)))

    def export(self, scene, format="csv", filters=None, **members):
        """The header and the rows."""
        return read(self.file(scene, format, filters, **members), format)

    def column(self, scene, filters=None, **members):
        """The first column, without its header."""
        return [row[0] for row in self.export(scene, filters=filters, **members)[1:]]

    def failure(self, scene, format="csv", filters=None):
        task = self.finish(self.site.approved(self.submit(scene, format, filters)))
        assert task["status"] == "failed"
        return task["error"]


class Approving:
    def approved(self, task):
        """Has the account `security` approve the task, if it is waiting for that."""
        if task["status"] == "awaiting_approval":
            return ok(self.security.post(f"/export-tasks/{task['id']}/approve"))
        return task

    @property
    def security(self):
        return self.user("security")


class Site(Approving):
    def __init__(self, gate):
        self.gate = gate
        self.host = gate.identity
        self.clock = gate.clock
        self.service = gate.open()
        self.app = create_app(self.service)
        self.http = TestClient(
            self.app, client=("203.0.113.7", 50000), headers={"User-Agent": "sample-browser"}
        )
        self.http.__enter__()  # One event loop for all its requests, not one each.
        settings = gate.settings
        url = (
            settings.state_url.get_secret_value()
            if settings.state_url
            else f"sqlite:///{settings.data_dir}/state.db"
        )
        self.state = sa.create_engine(url)
        self.admin = self.user("admin")

    def user(self, token):
        return User(self, token)

    def work(self):
        """Run steps until none is left, letting time pass for retries."""
        for _ in range(20):
            while self.service.work():
                pass
            if not self.sql("SELECT id FROM tb_export_step"):
                return
            self.clock.advance(seconds=20)
        raise AssertionError("a task never ended")

    def sql(self, statement, **parameters):
        """Go to the state database directly, as its administrator could."""
        with self.state.begin() as connection:
            result = connection.execute(sa.text(statement), parameters)
            return result.all() if result.returns_rows else None

    def events(self, type=None):
        events = [
            json.loads(body)
            for (body,) in self.sql("SELECT body FROM tb_export_audit_event ORDER BY seq")
        ]
        return [event for event in events if type in (None, event["type"])]

    def do_chores(self):
        self.service._parts.core.live_workers.announce(60)  # The test is the worker.
        for chore in self.service.jobs:
            chore.run()

    def let_days_pass(self, days):
        """With the service running, so that it does not take them for a jump of the clock."""
        self.service.sweep()
        for _ in range(days):
            self.clock.advance(days=1)
            self.service.sweep()

    def do_chore(self, name):
        """As the service does it: a failure becomes a warning."""
        self.service.jobs.run(next(chore for chore in self.service.jobs if chore.name == name))

    def in_each_shard(self, hook):
        """Calls `hook(number)` in each shard, just after it has opened its batch."""
        storage = self.service._parts.core.storage
        open_file = storage.open

        def open_and_call(key, start=0):
            file = open_file(key, start)
            if batch := re.search(r"/read-\d+-(\d+)$", key):
                with file:
                    file = io.BytesIO(file.read())
                hook(int(batch[1]))
            return file

        storage.open = open_and_call

    def everything_stored(self):
        return repr(
            [
                self.sql(f"SELECT * FROM {table}")
                for table in sa.inspect(self.state).get_table_names()
            ]
        )

    def stored_files(self):
        return [
            path
            for path in (self.gate.settings.data_dir / "files" / "exports").rglob("*")
            if path.is_file()
        ]

    def break_table(self, name):
        self.sql(f"ALTER TABLE {name} RENAME TO broken_{name}")

    @contextmanager
    def log_refusing_events(self):
        self.sql("ALTER TABLE tb_export_audit_event RENAME COLUMN body TO broken")
        yield
        self.sql("ALTER TABLE tb_export_audit_event RENAME COLUMN broken TO body")

    def repair_table(self, name):
        self.sql(f"ALTER TABLE broken_{name} RENAME TO {name}")

    def close(self):
        self.http.__exit__()
        self.service.close()
        self.state.dispose()
        vars(
            self.app
        ).clear()  # FastAPI's caches keep every application, and would keep its service too.


def build_gate(
    scenes, place, host=None, policy=None, routers=(), console=None, attachments=None, **settings
):
    parts = {
        "settings": Settings(**place, **settings),
        "policy": policy,
        "routers": routers,
        "console": console,
    }
    return ExportGate(scenes, host or Host(), **parts, attachments=attachments, clock=Clock())


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status, code):
    assert (response.status_code, response.json().get("code")) == (status, code), response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()
