"""Reading from a PostgreSQL standby, which cancels a read that holds up its replay."""

import pytest
import sqlalchemy as sa

from exportgate import Batch, Source, Text
from exportgate.cli import doctor
from tests.support.postgres import running_standby

pytestmark = pytest.mark.backends("postgresql")


def test_a_cancelled_read_says_so_and_is_tried_again(
    db, deploy, people, person, postgres, command, monkeypatch
):
    conflicts = []

    def load(wanted):
        if conflicts:
            conflicts.pop()
            db.execute("UPDATE person SET name = name || '+'")
            postgres.execute("VACUUM person", db.engine.url.database)
            wanted.connection.execute(sa.select(sa.func.pg_sleep(60)))
        return {}

    with running_standby(postgres, "-c max_standby_streaming_delay=0") as standby:
        source = Source(standby.url(db.engine.url.database))
        fields = [
            Text("name", "Name", person.c.name),
            Text("v", "V", Batch(load, by=person.c.id)["v"]),
        ]
        conflicts.append("once")
        site = deploy(people(source=source, fields=fields), max_attempts=1)
        assert site.admin.failure("people")["code"] == "replica_conflict"
        monkeypatch.setattr(doctor, "load_gate", lambda _: site.gate)
        assert "Set hot_standby_feedback = on" in command("doctor").stdout

        conflicts.append("once")
        site = deploy(people(source=source, fields=fields))
        assert len(site.admin.column("people")) == 5
        assert conflicts == []
