"""A deployment for one test: real databases and files, and the real API.

No worker runs. Steps run when the test calls `Site.work`.
"""

import io
import json
import re
from contextlib import contextmanager

import sqlalchemy as sa
from fastapi.testclient import TestClient

from exportgate import ExportGate, Policy, Settings
from exportgate.web import create_app
from tests.support.host import Clock, Host
from tests.support.users import Approving, User, ok, refused

# Most tests need `ok` and `refused` together with a site, so they import them from here.
__all__ = ["UNENCRYPTED", "Site", "build_gate", "ok", "refused"]

UNENCRYPTED = Policy(encryption="on_request")
"""For tests that read plain values, and are not about their encryption."""


class Site(Approving):
    """An open service and its web application, in the test's own process."""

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
        url = f"sqlite:///{settings.data_dir}/state.db"
        if settings.state_url:
            url = settings.state_url.get_secret_value()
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
        rows = self.sql("SELECT body FROM tb_export_audit_event ORDER BY seq")
        events = [json.loads(body) for (body,) in rows]
        return [event for event in events if type in (None, event["type"])]

    def do_chores(self):
        self.service._parts.core.live_workers.announce(60)  # The test is the worker.
        for chore in self.service.jobs:
            chore.run()

    def let_days_pass(self, days):
        """Sweep once a day, so that the service does not see a jump of the clock."""
        self.service.sweep()
        for _ in range(days):
            self.clock.advance(days=1)
            self.service.sweep()

    def do_chore(self, name):
        """Run one periodic job as the service does: a failure becomes a warning."""
        self.service.jobs.run(next(chore for chore in self.service.jobs if chore.name == name))

    def in_each_shard(self, hook):
        """Calls `hook(number)` in each shard, just after it has opened its batch."""
        storage = self.service._parts.core.storage
        open_file = storage.open

        def open_and_call(key, start=0):
            file = open_file(key, start)
            batch = re.search(r"/read-\d+-(\d+)$", key)
            if batch:
                with file:
                    file = io.BytesIO(file.read())
                hook(int(batch[1]))
            return file

        storage.open = open_and_call

    def everything_stored(self):
        """All rows of the state database, as one text to search in."""
        tables = sa.inspect(self.state).get_table_names()
        return repr([self.sql(f"SELECT * FROM {table}") for table in tables])

    def stored_files(self):
        folder = self.gate.settings.data_dir / "files" / "exports"
        return [path for path in folder.rglob("*") if path.is_file()]

    def break_table(self, name):
        self.sql(f"ALTER TABLE {name} RENAME TO broken_{name}")

    @contextmanager
    def log_refusing_events(self):
        """Make every append to the audit log fail."""
        self.sql("ALTER TABLE tb_export_audit_event RENAME COLUMN body TO broken")
        yield
        self.sql("ALTER TABLE tb_export_audit_event RENAME COLUMN broken TO body")

    def repair_table(self, name):
        self.sql(f"ALTER TABLE broken_{name} RENAME TO {name}")

    def close(self):
        self.http.__exit__()
        self.service.close()
        self.state.dispose()
        # FastAPI's caches keep every application alive, and would keep its service too.
        vars(self.app).clear()


def build_gate(
    scenes,
    place,
    host=None,
    policy=None,
    routers=(),
    console=None,
    attachments=None,
    destinations=(),
    **settings,
):
    return ExportGate(
        scenes,
        host or Host(),
        settings=Settings(**place, **settings),
        policy=policy,
        routers=routers,
        console=console,
        attachments=attachments,
        destinations=destinations,
        clock=Clock(),
    )
