"""What an operator does and watches."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from exportgate import Attachments, Batch, ExportGateError, In, Policy, SetupError, Text
from exportgate.clock import system_clock
from tests.support.server import eventually
from tests.support.site import ok, refused

HERE = "datname = current_database()"
TOKEN = "sample-metrics-token"
SECRETS = [f"sample-master-secret-of-32-chars-{number}" for number in range(2)]


def test_a_pause_refuses_requests_reruns_and_approvals_but_not_work_or_downloads(
    deploy, people, command
):
    site = deploy(people(), policy=Policy(approval_rows=3))
    site.clock.now = system_clock()
    site.host.add("tester", super_admin=True)
    expired = site.admin.finish(site.admin.submit("people", filters={"ids": [1]}))
    site.clock.advance(minutes=30)
    running = site.admin.submit("people", filters={"ids": [1]})
    waiting = site.admin.submit("people")
    assert command("pause", "--reason", "release 2", "--allow", "tester").exit_code == 0
    for answer in (
        site.admin.request("people"),
        site.admin.post(f"/export-tasks/{expired['id']}/rerun"),
        site.security.post(f"/export-tasks/{waiting['id']}/approve"),
    ):
        assert "release 2" in refused(answer, 503, "intake_paused")["detail"]
    assert site.admin.download(running)
    assert site.user("tester").column("people", {"ids": [2]}) == ["2"]
    site.do_chores()
    assert ok(site.http.get("/readyz"))["warnings"] == ["intake: paused"]
    assert command("resume").exit_code == 0
    assert site.approved(waiting)["status"] == "pending"
    assert [event["type"] for event in site.events() if "intake" in event["type"]] == [
        "intake.paused",
        "intake.resumed",
    ]


@pytest.mark.backends("postgresql")
@pytest.mark.parametrize("action", ["requested", "approved"])
def test_a_pause_waits_for_what_is_being_stored(deploy, people, command, action):
    def waiting_for(kind):
        return site.sql(
            f"SELECT pid FROM pg_stat_activity WHERE {HERE} AND wait_event = :kind", kind=kind
        )

    site = deploy(people(), policy=Policy(approval_rows=3))
    task = site.admin.submit("people")
    actions = {
        "requested": lambda: site.admin.submit("people", filters={"ids": [1]}),
        "approved": lambda: site.approved(task),
    }
    with ThreadPoolExecutor() as threads, site.state.begin() as holding:
        holding.exec_driver_sql("LOCK TABLE tb_export_step IN SHARE MODE")
        threads.submit(actions[action])
        eventually(lambda: waiting_for("relation"))
        pausing = threads.submit(command, "pause")
        eventually(lambda: pausing.done() or waiting_for("advisory"))
    assert [event["type"] for event in site.events()][-2:] == [f"export.{action}", "intake.paused"]


@pytest.mark.backends("postgresql")
def test_no_request_fails_on_a_connection_that_the_server_has_closed(db, site):
    rows = site.admin.column("people")
    closing_others = (
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
        f" WHERE {HERE} AND pid <> pg_backend_pid()"
    )
    db.execute(closing_others)
    site.sql(closing_others)
    assert site.admin.column("people") == rows


@pytest.mark.lengthy
def test_unfinished_tasks_are_listed_drained_or_cancelled(site, command):
    first = site.admin.submit("people")
    site.clock.advance(seconds=1)
    second = site.user("ann").submit("people")
    site.service.work()
    listed = [json.loads(line) for line in command("tasks", "list", "--json").stdout.splitlines()]
    assert [(task["id"], task["status"]) for task in listed] == [
        (first["id"], "processing"),
        (second["id"], "pending"),
    ]
    with pytest.raises(ExportGateError, match="2 still running"):
        command("tasks", "drain", "--timeout", 0)
    assert "Intake is paused" in command("tasks", "list").stdout
    with pytest.raises(ExportGateError, match="no task typo"):
        command("tasks", "cancel", "typo", first["id"])
    assert site.stored_files() == []
    assert "@" in site.events("export.cancelled")[0]["account_name"]
    (worker := threading.Timer(0.3, site.work)).start()
    assert command("pause", "--allow", "tester").exit_code == 0
    assert (drained := command("tasks", "drain")).exit_code == 0
    assert "but for the accounts with the ids tester. No task is running." in drained.stdout
    assert site.user("ann").task(second)["status"] == "completed"
    worker.join()
    assert "completed" in command("tasks", "cancel", second["id"]).stdout


def test_no_more_steps_read_a_source_at_once_than_the_setting_allows(
    db, deploy, people, person, tmp_path
):
    depths, running = [], []

    def load(wanted):
        """Each read plays another worker, for as long as there is a step to take."""
        depths.append(len(running) + 1)
        running.append(wanted)
        while site.service.work():
            pass
        running.pop()
        return {}

    site = deploy(
        people(fields=[Text("v", "V", Batch(load, by=person.c.id)["v"])]), source_queries=3
    )
    tasks = [site.admin.submit("people") for _ in range(5)]
    assert [site.admin.finish(task)["status"] for task in tasks] == ["completed"] * 5
    assert depths == [1, 2, 3, 3, 3]


def test_requests_counts_take_turns_on_a_source(deploy, people):
    site, at_once, lock = deploy(scene := people(), source_queries=2), [0], threading.Lock()

    def note(change):
        with lock:
            at_once.append(at_once[-1] + change)
        threading.Event().wait(0.05 * change)

    sa.event.listen(scene.source.engine, "checkout", lambda *_: note(1))
    sa.event.listen(scene.source.engine, "checkin", lambda *_: note(-1))
    with ThreadPoolExecutor(5) as pool:
        assert len(list(pool.map(lambda _: site.admin.submit("people"), range(5)))) == 5
    assert 1 <= max(at_once) <= 2


def test_health_warns_while_no_worker_is_alive_and_readiness_needs_this_versions_state(site):
    def look():
        site.do_chore("state database")
        return ok(site.http.get("/healthz"))

    site.service._parts.core.live_workers.announce(15)
    assert look() == ok(site.http.get("/readyz")) == {"status": "ok", "warnings": []}
    site.clock.advance(seconds=15)
    assert look() == {"status": "degraded", "warnings": ["workers: none is alive"]}
    site.sql("UPDATE tb_export_version SET version_num = '9999'")
    assert ok(site.http.get("/readyz"), 503)["status"] == "unready"


@pytest.mark.backends("postgresql")
def test_readiness_does_not_hang_with_the_state_database(site):
    with site.state.begin() as connection:
        connection.exec_driver_sql("LOCK TABLE tb_export_version")
        assert ok(site.http.get("/readyz"), 503)["warnings"] == ["state database: not answering"]
    ok(site.http.get("/readyz"))


def test_every_process_gives_the_same_metrics_and_only_for_the_token(db, deploy, people, person):
    class Unsynced(Attachments):
        def find(self, ref):
            return None

        def unsynced(self):
            return 7

    def scraped(site):
        text = site.http.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
        samples = (
            sample for family in text_string_to_metric_families(text) for sample in family.samples
        )
        named = {
            " ".join([one.name.removeprefix("exportgate_"), *one.labels.values()]): one.value
            for one in samples
        }
        return {name: value for name, value in named.items() if not name.startswith("request_")}

    site, other = (
        deploy(people(), metrics_token=TOKEN, attachments=Unsynced(None, "")) for _ in range(2)
    )
    assert scraped(site)["zero_field_refusals_total people"] == 0
    site.host.add("ann", In("region", [1]), roles=["sales"], permissions=["people"])
    refused(site.user("ann").request("people"), 403, "no_export_fields")
    site.admin.grant("sales", "people", ["id"])
    refused(site.user("ann").request("people"), 500, "scope_invalid")
    shrunk = site.admin.submit("people")
    db.execute(person.delete().where(person.c.id > 3))
    site.admin.finish(shrunk)
    doubled = site.admin.submit("people")
    db.execute(person.update().values(id=1))
    site.admin.finish(doubled)
    site.admin.submit("people")
    site.clock.advance(seconds=9)
    other.clock.advance(seconds=9)
    assert scraped(site) == scraped(other)
    assert {
        name: value
        for name, value in scraped(site).items()
        if value and not name.startswith("refusals")
    } == {
        "permission_failures_total": 1,
        "zero_field_refusals_total people": 1,
        "tasks_completed_total people": 1,
        "tasks_failed_total people": 1,
        "task_failure_causes_total duplicate_key": 1,
        "rows_counted_total people": 5,
        "rows_written_total people": 3,
        "row_count_mismatches_total people": 1,
        "tasks_unfinished pending": 1,
        "queue_wait_seconds": 9,
        "unsynced_attachments": 7,
    }
    refused(site.http.get("/metrics", headers=site.admin.headers), 401, "metrics_forbidden")
    refused(deploy(people()).http.get("/metrics"), 401, "metrics_forbidden")


def test_a_master_secret_that_does_not_match_stops_start_up_and_a_rolling_rotation_does_not(
    deploy, people, place
):
    old, new = SECRETS
    task = deploy(people(), master_secret=old).admin.submit("people")
    for wrong in ({"master_secret": new}, {}):
        with pytest.raises(SetupError, match="master secret does not match"):
            deploy(people(), **wrong)
    assert not (place["data_dir"] / "master.key").exists()
    rotated = deploy(people(), master_secret=new, old_master_secrets=old)
    not_yet = deploy(people(), master_secret=old, old_master_secrets=new)
    assert rotated.admin.download(task)
    assert not_yet.admin.download(rotated.admin.submit("people"))
    with pytest.raises(SetupError, match="master secret does not match"):
        deploy(people(), master_secret=old)


@pytest.mark.lengthy
def test_a_restored_backup_serves_again_and_the_log_says_what_was_lost(
    deploy, people, place, command, back_up, tmp_path
):
    def start(**settings):
        site = deploy(people(), **settings)
        site.clock.now = system_clock()
        return site

    site = start()
    second = {
        "checkpoint_dir": tmp_path / "second",
        "audit_file": tmp_path / "second" / "log.jsonl",
    }
    site.admin.grant("sales", "people", ["id"])
    kept, unfinished = site.admin.file("people"), site.admin.submit("people")
    site.do_chores()
    restore = back_up()
    shutil.copytree(place["data_dir"] / "files", tmp_path / "files")
    site.admin.grant("sales", "people", ["phone"])
    lost = site.admin.finish(site.admin.submit("people"))
    for machine in (site, start(**second)):
        machine.close()
        machine.close = lambda: None

    restore()
    shutil.copytree(tmp_path / "files", place["data_dir"] / "files", dirs_exist_ok=True)
    assert command("audit", "verify").exit_code == 1
    (stray := place["data_dir"] / "files" / "exports" / ("0" * 32) / "part").parent.mkdir()
    stray.write_text("of an export that no log knows")
    assert "does not know: 1." in command("restored", "--reason", "a rehearsal").stdout
    assert stray.exists()
    assert (
        command("restored", "--reason", "the disk failed", "--delete-unknown-files").exit_code == 0
    )
    for site in (start(**second), start()):
        site.do_chores()
        assert ok(site.http.get("/healthz"))["warnings"] == []
    assert site.admin.task(unfinished)["status"] == "expired"  # It was completed after the backup.
    site.clock.advance(hours=1)
    site.do_chores()
    assert site.admin.download(ok(site.admin.post(f"/export-tasks/{unfinished['id']}/rerun"), 202))
    assert not [path for path in site.stored_files() if unfinished["id"] in path.parts]
    assert len(list((place["data_dir"] / "files" / "ledger" / unfinished["id"]).iterdir())) == 1
    assert not [path for path in site.stored_files() if lost["id"] in path.parts or path == stray]
    assert (
        ok(site.security.call("POST", "/export-inquiries", files={"file": kept}))["verdict"]
        == "exact_file"
    )
    site.do_chores()
    for evidence in (
        [],
        ["--file", second["audit_file"]],
        ["--checkpoints", tmp_path / "second" / "checkpoints.jsonl"],
    ):
        verdict = command("audit", "verify", *evidence)
        assert (verdict.exit_code, "records a restore" in verdict.stdout) == (0, True), (
            verdict.stdout
        )
    (set_aside,) = (place["data_dir"] / "audit").glob("events.before-*.jsonl")
    assert lost["id"] in set_aside.read_text()
    assert "log_restored" in [event["signal"] for event in site.events("signal.raised")]


class TestCarryingOver:
    @pytest.fixture
    def start(self, deploy, people):
        def start():
            site = deploy(people(), policy=Policy(daily_rows=6))
            site.clock.now = system_clock()
            site.host.add("ann", roles=["sales"], permissions=["people"])
            return site

        return start

    def stop(self, site):
        site.close()
        site.close = lambda: None

    def held(self, site):
        (scene,) = ok(site.admin.get("/roles/sales/export-fields"))["scenes"]
        return scene["field_keys"], scene["max_rows"]

    @pytest.mark.lengthy
    def test_revocations_caps_and_exports_since_the_backup(self, start, back_up, command, format):
        site = start()
        site.admin.grant("sales", "people", ["id", "name", "phone"])
        site.do_chores()
        restore = back_up()
        task = site.user("ann").submit("people", format, reason="after the backup")
        content = site.user("ann").download(task)
        ok(
            site.admin.put(
                "/roles/sales/export-fields",
                {"scene": "people", "field_keys": ["id"], "max_rows": 9},
            )
        )
        before = ok(
            site.security.call("POST", "/export-inquiries", files={"file": content + b"\n"})
        )
        for _ in range(
            2
        ):  # The second time, what was carried over is itself lost, and carried over again.
            self.stop(site)
            restore()
            assert (
                "2 changes to grants and 1 exports"
                in command("restored", "--reason", "a disk failed").stdout
            )
            assert (
                "nothing that the database lacks"
                in command("restored", "--reason", "once more").stdout
            )
            site = start()
            site.do_chores()
            assert self.held(site) == (["id"], 9)
            exact = ok(site.security.call("POST", "/export-inquiries", files={"file": content}))
            (match,) = exact["matches"]
            assert (match["task_id"], match["reason"], len(match["downloads"])) == (
                task["id"],
                "after the backup",
                1,
            )
            after = ok(
                site.security.call("POST", "/export-inquiries", files={"file": content + b"\n"})
            )
            assert (after["verdict"], after["matches"][0]["evidence"]) == (
                before["verdict"],
                before["matches"][0]["evidence"],
            )
            assert refused(site.user("ann").request("people"), 403, "step_up_required")[
                "needs_approval"
            ]
            assert (
                len(list((site.gate.settings.data_dir / "files" / "ledger" / task["id"]).iterdir()))
                == 1
            )
            site.do_chores()
            assert command("audit", "verify", "--strict").exit_code == 0

    def test_a_start_without_the_command_takes_no_export_and_a_pause_is_kept(
        self, start, back_up, command
    ):
        site = start()
        site.admin.grant("sales", "people", ["id", "phone"])
        site.do_chores()
        restore = back_up()
        site.admin.grant("sales", "people", ["id"])
        command("pause", "--reason", "an incident")
        self.stop(site)
        restore()
        site = start()
        assert (
            "exportgate restored"
            in refused(site.user("ann").request("people"), 503, "intake_paused")["detail"]
        )
        self.stop(site)
        restore()
        assert "paused (an incident)" in command("restored", "--reason", "now in order").stdout
        assert self.held(start()) == (["id"], None)

    def test_what_no_checkpoint_covers_can_only_take_away(self, start, back_up, command):
        site = start()
        site.admin.grant("sales", "people", ["id", "name"])
        site.do_chores()
        restore = back_up()
        site.admin.grant("sales", "people", ["id", "phone"])
        site.do_chore("audit file")
        shipped = site.gate.settings.shipped_file
        unsigned = shipped.read_bytes()
        self.stop(site)
        shipped.write_bytes(unsigned)
        restore()
        assert "last 1 events" in command("restored", "--reason", "a crash").stdout
        assert self.held(start()) == (["id"], None)

    def test_a_log_that_turns_up_later_undoes_no_newer_save(
        self, start, back_up, command, tmp_path
    ):
        site = start()
        site.admin.grant("sales", "people", ["id"])
        unfinished = site.admin.submit("people")
        site.do_chores()
        restore = back_up()
        site.admin.grant("sales", "people", ["id", "phone"])
        site.admin.grant("support", "people", ["name"])
        self.stop(site)
        copy = site.gate.settings.shipped_file.rename(tmp_path / "copy.jsonl")
        restore()
        assert "--log" in command("restored", "--reason", "the machine is gone").stdout
        site = start()
        assert site.admin.task(unfinished)["error"]["code"] == "state_restored"
        site.admin.grant("sales", "people", ["name"])
        self.stop(site)
        assert (
            "1 changes to grants"
            in command("restored", "--reason", "found it", "--log", copy).stdout
        )
        site = start()
        assert self.held(site) == (["name"], None)
        assert ok(site.admin.get("/roles/support/export-fields"))["scenes"][0]["field_keys"] == [
            "name"
        ]


def test_an_old_restore_excuses_no_later_cut(deploy, people, command, back_up):
    deploy(people()).do_chores()
    assert command("restored", "--reason", "long ago").exit_code == 0
    cut = back_up()
    site = deploy(people())
    site.clock.now = system_clock()
    site.admin.grant("sales", "people", ["id"])
    site.do_chores()
    cut()
    (site := deploy(people())).do_chores()
    assert ok(site.http.get("/healthz"))["warnings"] == [
        "audit log: tampered with",
        "intake: paused",
    ]
    with pytest.raises(ExportGateError, match="restore the backup again"):
        command("restored", "--reason", "too late")


@pytest.mark.backends("postgresql")
def test_a_process_with_another_store_is_refused_and_a_command_brings_no_secret_into_use(
    deploy, people, place, command, tmp_path, monkeypatch
):
    with pytest.raises(SetupError, match="no master secret here"):
        command("tasks", "list")
    deploy(people(), master_secret=SECRETS[0])
    with monkeypatch.context() as mistyped:
        mistyped.setenv("EXPORTGATE_MASTER_SECRET", SECRETS[1])
        mistyped.setenv("EXPORTGATE_OLD_MASTER_SECRETS", SECRETS[0])
        assert command("resume").exit_code == 0
    deploy(people(), master_secret=SECRETS[0]).do_chores()
    place["data_dir"] = tmp_path / "elsewhere"
    with pytest.raises(SetupError, match="not the store that"):
        deploy(people(), master_secret=SECRETS[0])
    assert command("migrate", "--new-store").exit_code == 0
    assert deploy(people(), master_secret=SECRETS[0]).admin.column("people")
    monkeypatch.setenv("EXPORTGATE_STORAGE_ULR", "s3://bucket")
    with pytest.raises(SetupError, match="Is it EXPORTGATE_STORAGE_URL"):
        deploy(people())
