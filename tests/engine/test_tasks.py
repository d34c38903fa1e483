"""A task ends with one whole file or with a reason, whatever happens to its workers."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from exportgate import Batch, In, Problem, Text
from tests.support.files import read
from tests.support.site import ok, refused


class KilledError(BaseException):
    """Leaves a step as a kill does: with no chance to give its lease back."""


@pytest.fixture
def hooked(deploy, people, person):
    """A site of three shards. It calls `hook(ids)` inside each shard, or in each loader call."""

    def start(hook, at="shard", **settings):
        def load(wanted):
            if at == "loader":
                hook(wanted.ids)
            return {id_: {"v": f"v{id_}"} for id_ in wanted.ids}

        site = deploy(
            people(fields=[Text("v", "V", Batch(load, by=person.c.id)["v"])]),
            shard_rows=2,
            **settings,
        )
        if at == "shard":
            site.in_each_shard(lambda number: hook([[1, 2], [3, 4], [5]][number]))
        return site

    return start


anywhere = pytest.mark.parametrize("at", ["shard", "loader"])


def whole(site, task):
    assert read(site.admin.download(task), task["format"]) == [
        ["V"],
        *([f"v{n}"] for n in range(1, 6)),
    ]
    assert len(site.events("export.started")) == len(site.events("export.completed")) == 1
    assert len(site.stored_files()) == 1


def test_the_snapshot_is_stored_before_any_work(site):
    task = site.user("ann").submit("people", filters={"status": " 1", "name": ""})
    assert (task["status"], task["progress"], task["row_count"], task["sha256"]) == (
        "pending",
        0,
        1,
        None,
    )
    ((query_json,),) = site.sql("SELECT query_json FROM tb_export_task")
    expected = {
        "filters": {"status": 1},
        "resolved_fields": ["id", "name"],
        "resolved_headers": ["Id", "Name"],
    }
    assert json.loads(query_json) == expected


def test_progress_rises_step_by_step(site):
    task, seen = site.admin.submit("people"), []
    while site.service.work():
        seen.append((site.admin.task(task)["status"], site.admin.task(task)["progress"]))
    assert seen == [*(("processing", percent) for percent in (0, 36, 72, 90)), ("completed", 100)]


def test_a_batch_is_deleted_once_it_is_rendered(site):
    site.admin.submit("people")
    batches = []
    for _ in range(4):
        site.service.work()
        batches.append(sum(path.name.startswith("read-") for path in site.stored_files()))
    assert batches == [3, 2, 1, 0]


def test_workers_ask_neither_identity_nor_grants(site):
    task = site.user("ann").submit("people")
    accounts, site.host.accounts, site.host.scopes = site.host.accounts, None, None
    site.break_table("tb_role_export_field_permission")
    site.work()
    site.host.accounts = accounts
    assert read(site.user("ann").download(task), "csv") == [
        ["Id", "Name"],
        ["1", "Ann"],
        ["2", "Bob"],
    ]


@pytest.mark.parametrize("steps_before", [0, 1])
def test_a_missing_or_damaged_snapshot_fails_the_task(site, steps_before):
    site.host.scopes["ann"] = In("dept", [10, 20])
    for damage in [
        "query_json = NULL",
        "query_json = '{'",
        "query_json = '{\"filters\": {}}'",
        "query_json = replace(replace(query_json, 'name', 'phone'), 'Name', 'Phone')",
        "snapshot_json = replace(snapshot_json, '[10,20]', '[10,20,30]')",
        "snapshot_seal = NULL",
    ]:
        task = site.user("ann").submit("people")
        for _ in range(steps_before):
            site.service.work()
        site.sql(f"UPDATE tb_export_task SET {damage} WHERE id = :id", id=task["id"])
        assert site.user("ann").finish(task)["error"]["code"] == "snapshot_damaged", damage
    assert site.stored_files() == []


def test_a_task_survives_a_restart_but_not_a_change_to_its_scene(site, deploy, people, person):
    swapped = [
        Text("id", "Id", person.c.id),
        Text("name", "Name", person.c.phone),
        Text("phone", "Phone", person.c.name),
    ]
    for scene, error in [
        (people(), None),
        (people(fields=swapped), "scene_changed"),
        (people(scope={"dept": person.c.status, "self": person.c.id}), "scene_changed"),
        (people(where=person.c.id > 0), "scene_changed"),
        (people("renamed"), "scene_changed"),
    ]:
        task = site.user("ann").submit("people")
        deploy(scene).work()
        assert (site.user("ann").task(task)["error"] or {}).get("code") == error


@anywhere
def test_a_step_that_fails_once_is_tried_again(hooked, format, at):
    faults = [OSError("passing")]

    def hook(ids):
        if ids == [3, 4] and faults:
            raise faults.pop()

    site = hooked(hook, at)
    whole(site, site.admin.submit("people", format))
    assert faults == []


@anywhere
def test_an_outage_of_a_minute_and_a_half_fails_no_task(hooked, at):
    def hook(ids):
        if (site.clock() - began).total_seconds() <= 90:
            raise ConnectionError

    site = hooked(hook, at)
    task, began = site.admin.submit("people"), site.clock()
    for _ in range(90):
        while site.service.work():
            pass
        site.clock.advance(seconds=1)
    site.clock.advance(seconds=1)
    whole(site, task)


@anywhere
def test_a_step_that_fails_for_good_leaves_a_reason_and_no_file(hooked, caplog, at):
    tries = []

    def hook(ids):
        if ids == [3, 4]:
            tries.append(ids)
            raise ValueError("cell value 13800000003")

    site = hooked(hook, at, max_attempts=3)
    task = site.admin.finish(site.admin.submit("people"))
    assert (task["status"], task["error"]["code"], len(tries)) == ("failed", "internal_error", 3)
    assert site.stored_files() == []
    refused(site.admin.post(f"/export-tasks/{task['id']}/download-ticket"), 409, "wrong_status")
    (failed,) = site.events("export.failed")
    assert failed["causes"][-1]["error"] == "builtins.ValueError"
    assert failed["causes"][-1]["frames"][-1].endswith("in hook")
    assert "13800000003" not in repr([task, failed, [vars(record) for record in caplog.records]])


def test_a_drivers_message_is_not_kept(db, deploy, people, person, caplog):
    echo = (
        sa.cast(person.c.name, sa.Integer)
        if db.is_postgresql
        else sa.func.json_extract("{}", person.c.name)
    )
    site = deploy(people(fields=[Text("x", "X", echo)]))
    error = site.admin.failure("people")
    assert site.events("export.failed")[0]["causes"][-1]["sqlstate"] in ("22P02", "SQLITE_ERROR")
    assert "Ann" not in repr([error, site.events(), [vars(record) for record in caplog.records]])


def test_a_loader_can_fail_the_task_in_its_own_words(hooked):
    not_ready = Problem("not_ready", 409, "{count} are not ready.", "{count} 个尚未就绪。")

    def hook(ids):
        raise not_ready(count=len(ids))

    site = hooked(hook, "loader")
    task = site.admin.finish(site.admin.submit("people"))
    assert task["error"] == {"code": "not_ready", "detail": "2 are not ready."}
    in_chinese = site.admin.call(
        "GET", f"/export-tasks/{task['id']}", headers={"Accept-Language": "zh"}
    )
    assert ok(in_chinese)["error"]["detail"] == "2 个尚未就绪。"


@pytest.mark.parametrize("late", ["finishes", "fails"])
@anywhere
def test_a_worker_that_wakes_after_its_lease_changes_nothing(hooked, format, late, at):
    paused = []

    def hook(ids):
        if ids == [3, 4] and not paused:
            paused.append(ids)
            site.work()  # Another worker, for which time passes until the lease has run out.
            if late == "fails":
                raise Problem("late", 500, "late", "late")()

    site = hooked(hook, at)
    whole(site, site.admin.submit("people", format))
    assert paused


@anywhere
@pytest.mark.lengthy
def test_a_heartbeat_keeps_a_slow_step(hooked, at):
    def due():
        return site.sql("SELECT max(due_at) FROM tb_export_step")

    def hook(ids):
        calls.append(ids)
        for _ in range(3 if ids == [5] else 0):
            before = due()
            site.clock.advance(seconds=0.4)
            assert any(due() != before or threading.Event().wait(0.01) for _ in range(2000))
            assert not site.service.work(["dispatch" if at == "loader" else "shard"])

    calls, site = [], hooked(hook, at, lease_seconds=0.5)
    whole(site, site.admin.submit("people"))
    assert calls == [[1, 2], [3, 4], [5]]


@anywhere
def test_a_step_that_kills_every_worker_fails_after_bounded_tries(hooked, at):
    def hook(ids):
        if ids == [1, 2]:
            raise KilledError

    site = hooked(hook, at, max_attempts=2)
    task = site.admin.submit("people")
    for _ in range(2):
        with pytest.raises(KilledError):
            site.work()
    assert site.admin.finish(task)["error"]["code"] == "worker_lost"
    assert site.stored_files() == []


def test_many_workers_share_a_task(hooked):
    calls = []
    site = hooked(calls.append)
    task = site.admin.submit("people")

    def work(_):
        while site.admin.task(task)["status"] in ("pending", "processing"):
            site.service.work()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    whole(site, task)
    assert sorted(calls) == [[1, 2], [3, 4], [5]]


def test_a_small_export_passes_a_large_one(site):
    large = site.admin.submit("people")
    site.service.work()
    site.service.work()
    small = site.admin.submit("people", filters={"ids": [1]})
    for _ in range(3):
        site.service.work()
    assert (site.admin.task(small)["status"], site.admin.task(large)["status"]) == (
        "completed",
        "processing",
    )


def test_a_lost_workers_shard_does_not_wait_behind_retries(hooked):
    faults, begun = [OSError, KilledError], []

    def hook(ids):
        begun.append(min(ids))
        if faults:
            raise faults.pop(0)

    task = (site := hooked(hook)).admin.submit("people")
    with pytest.raises(KilledError):
        site.work()
    site.clock.advance(seconds=15)
    whole(site, task)
    assert begun == [1, 3, 3, 1, 5]


@pytest.mark.parametrize("steps_before", [0, 2, 4])
def test_cancelling_stops_the_work_and_removes_the_parts(site, steps_before):
    task = site.admin.submit("people")
    for _ in range(steps_before):
        site.service.work()
    for _ in range(2):
        assert ok(site.admin.post(f"/export-tasks/{task['id']}/cancel"))["status"] == "cancelled"
    assert not site.service.work()
    assert site.stored_files() == []
    assert [event["trace_id"] for event in site.events("export.cancelled")] == [task["trace_id"]]


@anywhere
def test_cancelling_in_the_middle_of_a_step(hooked, at):
    site = hooked(lambda ids: ok(site.admin.post(f"/export-tasks/{task['id']}/cancel")), at)
    task = site.admin.submit("people")
    assert site.admin.finish(task)["status"] == "cancelled"
    assert site.stored_files() == site.events("export.failed") == []


def test_a_finished_task_cannot_be_cancelled(site):
    task = site.admin.finish(site.admin.submit("people"))
    refused(site.admin.post(f"/export-tasks/{task['id']}/cancel"), 409, "wrong_status")


def test_storage_that_fails_for_a_while_delays_and_for_good_fails(site):
    blocker = site.gate.settings.data_dir / "files" / "exports"
    blocker.write_text("not a folder")
    assert site.admin.failure("people")["code"] == "storage_unavailable"
    task = site.admin.submit("people")
    site.service.work()
    blocker.unlink()
    assert len(read(site.admin.download(task), "csv")) == 6


@pytest.mark.slow
@pytest.mark.parametrize("steps_before", [1, 4])
@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-1], lambda data: b"", lambda data: data[:-1] + bytes([data[-1] ^ 1])],
)
def test_damaged_batches_or_parts_never_make_a_file(site, steps_before, damage):
    task = site.admin.submit("people")
    for _ in range(steps_before):
        site.service.work()
    newest = max(site.stored_files())
    newest.write_bytes(damage(newest.read_bytes()))
    assert site.admin.finish(task)["error"]["code"] == "part_damaged"


@pytest.mark.parametrize("steps_before", [1, 4])
def test_batches_or_parts_that_change_places_never_make_a_file(site, steps_before):
    task = site.admin.submit("people")
    for _ in range(steps_before):
        site.service.work()
    one, other, _ = sorted(site.stored_files())[-3:]
    first, second = one.read_bytes(), other.read_bytes()
    one.write_bytes(second)
    other.write_bytes(first)
    assert site.admin.finish(task)["error"]["code"] == "part_damaged"


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        ("DELETE FROM tb_export_step WHERE stage = 'shard' AND number = 1", "part_damaged"),
        ("DELETE FROM tb_export_step WHERE stage = 'shard' AND number = 2", "part_damaged"),
        ("UPDATE tb_export_step SET output = '{}' WHERE stage = 'dispatch'", "snapshot_damaged"),
        ("UPDATE tb_export_task SET generation = 7", "snapshot_damaged"),
    ],
)
def test_damaged_steps_never_make_a_file(site, damage, code):
    task = site.admin.submit("people")
    for _ in range(4):
        site.service.work()
    site.sql(damage)
    assert site.admin.finish(task)["error"]["code"] == code


@pytest.mark.lengthy
def test_five_unfinished_tasks_an_account_even_when_asked_at_once(site):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: site.admin.request("people"), range(8)))
    assert sorted(answer.status_code for answer in answers) == [202] * 5 + [429] * 3
    refused(site.admin.request("people"), 429, "too_many_tasks")
    site.user("ann").submit("people")
    site.work()
    site.admin.submit("people")


def test_tasks_are_listed_newest_first_in_pages(site):
    ids = []
    for _ in range(4):
        ids.insert(0, site.admin.submit("people")["id"])
        site.clock.advance(seconds=1)
    first = ok(site.admin.get("/export-tasks", limit=2))
    second = ok(site.admin.get("/export-tasks", limit=2, cursor=first["next"]))
    assert [task["id"] for task in first["items"] + second["items"]] == ids
    assert second["next"] is None
