"""Real processes on PostgreSQL, Redis and an S3 store; and the drill, in short, there and on the embedded default."""

import json
import shutil

import pytest

from benchmarks import branches
from benchmarks.drill import drill
from benchmarks.load import check, clerks_at_once
from tests.support.cluster import running_cluster
from tests.support.postgres import running_postgres
from tests.support.server import eventually

needs_redis = pytest.mark.skipif(not shutil.which("redis-server"), reason="Redis is not installed")


@needs_redis
def test_workers_are_woken_through_redis_serve_fifty_users_and_stop_gracefully(tmp_path, postgres, swift):
    def warnings():
        return server.http.get("/healthz").json()["warnings"]

    with postgres.database() as url:
        branches.fill(url, 40)
        environment = {"BOOKINGS_URL": url, "EXPORTGATE_POLL_SECONDS": "3600", "EXPORTGATE_SHARD_ROWS": "100"}
        with running_cluster(tmp_path, branches.APP, environment, postgres, swift) as cluster:
            (server := cluster.add_api()).admin.grant("sales", "bookings", branches.FIELDS)
            eventually(lambda: warnings() == ["workers: none is alive"])
            machine = cluster.add_workers(2)
            eventually(lambda: warnings() == [])
            cluster.await_workers(2)
            tasks, _ = clerks_at_once(cluster, 40, 30, polls=1)
            check(cluster, 40, tasks)

            large = server.admin.submit("bookings")
            eventually(lambda: server.admin.task(large)["progress"])
            assert machine.stop() == 0
            held = "SELECT id FROM tb_export_step WHERE worker IS NOT NULL AND due_at IS NOT NULL"
            assert cluster.sql(held) == []
            eventually(lambda: warnings() == ["workers: none is alive"])

            cluster.redis.kill()
            eventually(lambda: "broker: failing" in warnings())
            without_redis = server.user("clerk0").submit("bookings")
            cluster.add_workers(1)
            assert server.user("clerk0").download(without_redis)
            assert server.admin.finish(large)["row_count"] == 2000
            assert cluster.apis[0].stop() == 0
    for name in ("api0", "workers0"):
        lines = [json.loads(line) for line in (tmp_path / f"{name}.log").read_text().splitlines()]
        assert tasks[0]["trace_id"] in [line.get("trace_id") for line in lines]


@needs_redis
def test_the_drill_in_production(tmp_path, postgres, swift):
    with running_postgres(postgres.programs) as own:  # It is restarted.
        done, outcomes = drill(tmp_path, exports=15, rounds=1, seed=1, lease_seconds=3, postgres=own, swift=swift)
    assert (len(done.struck), len(done.restarts)) == (10, 2)
    assert outcomes["completed"]


def test_the_drill_on_the_embedded_default(tmp_path):
    done, outcomes = drill(tmp_path, exports=8, rounds=1, seed=1, lease_seconds=3)
    assert (len(done.struck), len(done.restarts)) == (5, 1)
    assert outcomes["completed"]
