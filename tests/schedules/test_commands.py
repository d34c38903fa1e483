"""`exportgate schedules`, against a running service."""

import re

import pytest

from tests.support.files import read
from tests.support.host import PASSWORD
from tests.support.server import eventually, run, serving

APP = """
from exportgate import UNSCOPED, ExportGate, FolderDestination, Ids, Scene, Source, Text
from tests.support.host import Host

class HostWithShortLogins(Host):
    requests = 0

    def authenticate(self, token):
        if token.endswith("/for-two-requests"):
            self.requests += 1
            if self.requests > 2:
                return None
        return super().authenticate(token)

db = Source({url!r})
(sale,) = db.tables("sale")
fields, filters = [Text("id", "Id", sale.c.id)], {{"ids": Ids(sale.c.id)}}
parts = {{"rows": sale, "key": sale.c.id, "scope": UNSCOPED, "fields": fields, "filters": filters}}
partner = FolderDestination("partner", {folder!r})
scenes = [Scene("sales", source=db, **parts)]
gate = ExportGate(scenes, HostWithShortLogins(), destinations=[partner])
"""


@pytest.mark.slow
@pytest.mark.backends("sqlite")
def test_a_schedule_is_made_approved_and_then_run_without_a_password(db, sales, outgoing, tmp_path):
    def schedules(token, *arguments):
        done = run("schedules", *arguments, "--url", server.url, "--token", token)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def approved(*options):
        asked = ["create", "sales", "--cron", "0 6 1 * *", "--reason", "Monthly", *options]
        (schedule_id,) = re.findall(r"^\w{32}", schedules("admin", *asked, "--password", PASSWORD))
        assert "is now active" in schedules("security", "approve", schedule_id)
        return schedule_id

    (tmp_path / "app.py").write_text(APP.format(url=db.url, folder=str(outgoing)))
    with serving("serve", tmp_path / "app.py", "--data-dir", tmp_path / "data") as server:
        schedules("admin", "run", approved("--filter", "ids=7"), "--out", tmp_path / "own.csv")
        to_partner = approved("--destination", "partner")
        delivered = schedules("admin", "run", to_partner)
        assert re.search("Run: .* delivered", schedules("admin", "list"))
        (file,) = outgoing.iterdir()

        # The login ends while the command waits for the delivery.
        cut_off = run(
            "schedules", "run", to_partner, "--url", server.url, "--token", "admin/for-two-requests"
        )
        assert cut_off.returncode == 1
        assert "has started, and its file may still arrive" in cut_off.stderr
        eventually(lambda: len(list(outgoing.glob("*.csv"))) == 2)
    assert read((tmp_path / "own.csv").read_bytes(), "csv") == [["Id"], ["7"]]
    assert f"600 rows to partner as {file.name}" in delivered
