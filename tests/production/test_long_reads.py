"""Long reads never take the last worker from small exports."""

import threading

import pytest

from exportgate import Batch, Caller, ExportRequest, Origin, Text
from exportgate.worker.runtime import running
from tests.support.server import eventually


@pytest.fixture
def held(deploy, people, person):
    """A site whose reads pause at person 5 until an event is set.

    Gives the site, the paused reads, and the event.
    """
    reads, go_on = [], threading.Event()

    def load(wanted):
        if 5 in wanted.ids:
            reads.append(wanted)
            assert go_on.wait(60)
        return {}

    def start(**settings):
        return deploy(
            people(fields=[Text("v", "V", Batch(load, by=person.c.id)["v"])]),
            shard_rows=2,
            **settings,
        )

    yield start, reads, go_on
    go_on.set()


def add_workers(site, count):
    for number in range(count):
        site.sql(
            "INSERT INTO tb_export_worker VALUES (:name, '2100-01-01', 'read render')",
            name=f"sample:{number}",
        )


def work_in_thread(site):
    thread = threading.Thread(target=site.service.work, args=[["dispatch"]])
    thread.start()
    return thread


@pytest.mark.parametrize(("workers", "settings"), [(3, {}), (9, {"source_queries": 3})])
def test_one_worker_and_one_query_are_kept_for_small_exports(held, workers, settings):
    start, reads, go_on = held
    site = start(**settings)
    add_workers(site, workers)
    large = [site.admin.submit("people") for _ in range(3)]
    threads = [work_in_thread(site) for _ in range(2)]
    eventually(lambda: len(reads) == 2)
    assert not site.service.work(["dispatch"])
    small = site.admin.submit("people", filters={"ids": [1]})
    site.service.work(["dispatch"])
    assert site.admin.task(small)["status"] == "completed"
    go_on.set()
    for thread in threads:
        thread.join()
    assert [site.admin.finish(task)["status"] for task in large] == ["completed"] * 3


def test_a_read_of_few_rows_that_turns_out_slow_gives_the_last_worker_back(held):
    start, reads, go_on = held
    site = start(lease_seconds=1, max_attempts=1)
    add_workers(site, 2)
    tasks = [site.admin.submit("people"), site.admin.submit("people", filters={"ids": [5]})]
    threads = [work_in_thread(site) for _ in tasks]
    eventually(lambda: len(reads) == 2)
    waiting = "SELECT task_id FROM tb_export_step WHERE stage = 'dispatch' AND worker IS NULL"
    assert eventually(lambda: site.sql(waiting)) == [(tasks[1]["id"],)]
    assert not site.service.work(["dispatch"])
    go_on.set()
    for thread in threads:
        thread.join()
    assert [site.admin.finish(task)["status"] for task in tasks] == ["completed"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("other_workers", [0, 1])
def test_a_worker_in_a_long_read_takes_the_small_exports_that_no_other_takes(held, other_workers):
    start, reads, go_on = held
    site = start(poll_seconds=0.05)
    add_workers(site, other_workers)
    with running(site.gate, app=None):
        large = site.admin.submit("people")
        eventually(lambda: reads)
        small = site.admin.submit("people", filters={"ids": [1]})
        site.clock.advance(seconds=1)
        eventually(lambda: site.admin.task(small)["status"] == "completed")
        assert site.admin.task(large)["status"] == "processing"
        go_on.set()
        eventually(lambda: site.admin.task(large)["status"] == "completed")


@pytest.mark.lengthy
def test_worker_threads_of_one_deployment_share_shards_without_polling(held):
    start, reads, go_on = held
    site = start(poll_seconds=3600)
    with running(site.gate, app=None):
        eventually(lambda: site.sql("SELECT name FROM tb_export_worker"))
        with running(start(poll_seconds=3600).gate, app=None) as reading:
            caller = Caller(site.host.accounts["admin"], Origin("sample"), token="admin")
            task = reading.intake.submit(
                caller, ExportRequest("people", "csv", {"ids": [1, 2, 3, 4, 5]})
            )
            eventually(lambda: reads)
            eventually(lambda: site.sql("SELECT id FROM tb_export_task WHERE shards_done > 0"))
            go_on.set()
            eventually(lambda: site.admin.task({"id": task.id})["status"] == "completed")
