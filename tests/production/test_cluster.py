"""Real processes on PostgreSQL, Redis and an S3 store.

A short drill runs there too, and on the embedded default.
"""

import json
import os
import shutil
import subprocess
import sys

import pytest
import sqlalchemy as sa

from tests.support import branches
from tests.support.clerks import check_files, clerks_at_once
from tests.support.cluster import running_cluster
from tests.support.drill import run_drill
from tests.support.files import read
from tests.support.postgres import running_postgres
from tests.support.server import eventually

pytestmark = pytest.mark.slow

needs_redis = pytest.mark.skipif(not shutil.which("redis-server"), reason="Redis is not installed")


@needs_redis
def test_steps_go_through_redis_and_workers_serve_fifty_users_and_stop_gracefully(
    tmp_path, postgres, swift
):
    def warnings():
        return server.http.get("/healthz").json()["warnings"]

    with postgres.database() as url:
        branches.fill(url, 40)
        environment = {
            "BOOKINGS_URL": url,
            "EXPORTGATE_POLL_SECONDS": "3600",
            "EXPORTGATE_SHARD_ROWS": "100",
        }
        with running_cluster(tmp_path, branches.APP, environment, postgres, swift) as cluster:
            server = cluster.add_api()
            server.admin.grant("sales", "bookings", branches.FIELDS)
            eventually(lambda: warnings() == ["workers: none is alive"])
            machine = cluster.add_workers(2)
            eventually(lambda: warnings() == [])
            cluster.await_workers(2)
            tasks, _ = clerks_at_once(cluster, per_branch=40, rows=30, polls=1)
            check_files(cluster, tasks, per_branch=40)

            large = server.admin.submit("bookings")
            eventually(lambda: server.admin.task(large)["progress"])
            assert machine.stop() == 0
            held = "SELECT id FROM tb_export_step WHERE worker IS NOT NULL AND due_at IS NOT NULL"
            assert cluster.sql(held) == []
            eventually(lambda: warnings() == ["workers: none is alive"])

            cluster.redis.kill()
            eventually(lambda: "broker: failing" in warnings())
            without_redis = server.user("clerk0").submit("bookings")
            cluster.environment["EXPORTGATE_POLL_SECONDS"] = "0.2"
            cluster.add_workers(1)
            assert server.user("clerk0").download(without_redis)
            assert server.admin.finish(large)["row_count"] == 2000
            assert cluster.apis[0].stop() == 0
    for name in ("api0", "workers0"):
        lines = [json.loads(line) for line in (tmp_path / f"{name}.log").read_text().splitlines()]
        assert tasks[0]["trace_id"] in [line.get("trace_id") for line in lines]


@needs_redis
def test_each_step_is_a_celery_task_on_its_queue_and_rendering_needs_no_application(
    tmp_path, postgres, swift
):
    def redis(*arguments):
        command = ["redis-cli", "-p", str(cluster.redis.port), *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def inspect(what):
        command = [sys.executable, "-m", "celery", "-A", "exportgate"]
        command += ["inspect", what, "--json", "--timeout", "2"]
        said = subprocess.run(
            command, env=os.environ | cluster.environment, capture_output=True, text=True
        ).stdout
        return [item for items in json.loads(said or "{}").values() for item in items]

    with postgres.database() as url:
        branches.fill(url, 40)
        environment = {"BOOKINGS_URL": url, "EXPORTGATE_SHARD_ROWS": "500"}
        with running_cluster(tmp_path, branches.APP, environment, postgres, swift) as cluster:
            server = cluster.add_api()
            task = server.admin.submit("bookings", "xlsx")
            eventually(lambda: redis("llen", "exportgate:read") == "1")

            business = sa.create_engine(url, poolclass=sa.NullPool)
            cluster.add_workers(1, "--queues", "read")
            eventually(lambda: server.admin.task(task)["read_at"])
            assert server.admin.task(task)["progress"] == 0
            warnings = ["workers: none takes the render queue"]
            eventually(lambda: server.http.get("/healthz").json()["warnings"] == warnings)

            # The shards' messages are lost. The new machine has neither the application nor
            # its database.
            eventually(lambda: redis("llen", "exportgate:render") != "0")
            redis("flushall")
            cluster.add_workers(1, "--queues", "render", app="missing.py", BOOKINGS_URL="")
            assert len(read(server.admin.download(task), "xlsx")) == 2001
            assert "exportgate.finalize" in eventually(lambda: inspect("registered"))

            with business.begin() as holding:
                holding.exec_driver_sql("LOCK TABLE edition")
                small = server.admin.submit("bookings", filters={"up_to": 3})
                (running,) = eventually(lambda: inspect("active"))
            assert (running["name"], running["kwargs"]["task_id"]) == (
                "exportgate.dispatch",
                small["id"],
            )
            assert running["delivery_info"]["routing_key"] == "read"
            assert server.admin.finish(small)["row_count"] == 3


@needs_redis
def test_the_drill_in_production(tmp_path, postgres, swift):
    with running_postgres(postgres.programs) as own:  # It is restarted.
        done, outcomes = run_drill(
            tmp_path, exports=15, rounds=1, seed=1, lease_seconds=3, postgres=own, swift=swift
        )
    assert (len(done.injected), len(done.restart_seconds)) == (12, 3)
    assert outcomes["completed"]


def test_the_drill_on_the_embedded_default(tmp_path):
    done, outcomes = run_drill(tmp_path, exports=8, rounds=1, seed=1, lease_seconds=3)
    assert (len(done.injected), len(done.restart_seconds)) == (7, 2)
    assert outcomes["completed"]
