"""`exportgate serve` with its real worker processes."""

import re
import socket
import sys
from pathlib import Path

import httpx2
import psutil
import pytest
import sqlalchemy as sa

from exportgate.cli import listen
from tests.support.files import read
from tests.support.server import environment_of, eventually, run, serving
from tests.support.site import ok

pytestmark = pytest.mark.slow

APP = "tests.engine.served_app"


@pytest.fixture
def fill(db):
    db.table("item", {"id": sa.Integer, "name": sa.Text})
    db.execute("CREATE UNIQUE INDEX item_id ON item (id)")

    def to(count, name="'物联网卡 number ' || n"):
        db.execute("DELETE FROM item")
        db.fill("item", count, f"n, {name}")

    to(6, "'sample'")
    return to


@pytest.fixture
def serve(db, fill, place, tmp_path):
    def start(**settings):
        sample = {"SAMPLE_URL": db.url, "SAMPLE_SIGNAL": str(tmp_path / "signal")}
        return serving("serve", APP, **sample, **environment_of(place | settings))

    return start


def assert_whole(server, task):
    assert read(server.admin.download(task), task["format"]) == [
        ["V"],
        *([str(n)] for n in range(1, 7)),
    ]
    events = ok(server.admin.get("/export-audit", trace_id=task["trace_id"]))["items"]
    assert [event["type"].removeprefix("export.") for event in events] == [
        "requested",
        "started",
        "completed",
        "downloaded",
    ]


def test_a_killed_worker_is_replaced_and_its_read_begun_again(serve, tmp_path):
    (order := tmp_path / "signal").write_text("SIGKILL")
    with serve(workers=1, shard_rows=2, lease_seconds=1) as server:
        assert_whole(server, server.admin.submit("risky", "xlsx"))
        assert not order.exists()
        (worker,) = server.workers()
    assert not worker.is_running()
    assert server.process.returncode == 0


def test_a_paused_worker_that_wakes_late_leaves_one_file_and_one_event(serve, place, tmp_path):
    (tmp_path / "signal").write_text("SIGSTOP")
    with serve(shard_rows=2, lease_seconds=3) as server:
        task = server.admin.finish(server.admin.submit("risky"))
        (paused,) = [
            worker for worker in server.workers() if worker.status() == psutil.STATUS_STOPPED
        ]
        paused.resume()
        assert_whole(server, task)
    stored = (place["data_dir"] / "files" / "exports").rglob("*")
    assert len([path for path in stored if path.is_file()]) == 1


def test_a_task_outlives_the_whole_server_being_killed(serve, tmp_path):
    (tmp_path / "signal").write_text("SIGSTOP")
    with serve(shard_rows=2, lease_seconds=2, workers=1) as server:
        task = server.admin.submit("risky")
        (worker,) = eventually(server.workers)
        eventually(lambda: worker.status() == psutil.STATUS_STOPPED)
        server.process.kill()
        worker.kill()
    with serve(workers=1) as server:
        assert_whole(server, task)


@pytest.mark.parametrize("backend", ["sqlite"])
def test_workers_do_not_outlive_a_killed_server(serve):
    with serve(workers=1) as server:
        server.admin.file("risky")
        (worker,) = server.workers()
        server.process.kill()
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.backends("sqlite")
def test_a_request_that_hangs_does_not_keep_the_server_from_stopping_in_order(serve, command):
    with serve(workers=0) as server:
        server.admin.submit("wide")
        with pytest.raises(httpx2.RemoteProtocolError):
            server.user("hanging").request("wide")
        assert server.process.wait(60) == 0
    assert command("audit", "verify", "--strict").exit_code == 0


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_request_wakes_the_workers_without_a_poll(serve):
    with serve(poll_seconds=3600) as server:
        for _ in range(3):
            assert len(server.admin.export("risky")) == 7


def test_an_answer_does_not_wait_for_an_acknowledgement():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_a_workers_memory_does_not_grow_with_the_rows_or_their_length(serve, fill):
    def peak_mib():
        for format in ("csv", "xlsx"):
            assert (
                server.admin.finish(server.approved(server.admin.submit("wide", format)))["status"]
                == "completed"
            )
        (worker,) = server.workers()
        return (
            int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{worker.pid}/status").read_text())[1])
            / 1024
        )

    with serve(workers=1) as server:
        fill(75_000)
        few = peak_mib()
        fill(750_000)
        assert peak_mib() < few * 1.15
        fill(1_500, f"'{'x' * 20_000}'")
        assert peak_mib() <= 300


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
@pytest.mark.backends("sqlite", "postgresql", "mariadb")
def test_a_workers_memory_is_bounded_for_any_mix_of_cell_sizes(db, serve, monkeypatch):
    repeat = "printf('%.*c', {}, 'x')" if db.engine.name == "sqlite" else "repeat('x', {})"
    mixes = {11_000: "CASE WHEN n <= 5460 THEN 5 ELSE 100000 END", 200: "1000000", 30: "n * 174000"}
    db.execute("ALTER TABLE item ADD size int")  # The database makes the texts as they are read.
    monkeypatch.setenv("SAMPLE_LONG_TEXT", repeat.format("size"))
    with serve(workers=1) as server:
        for count, size in mixes.items():
            db.execute("DELETE FROM item")
            db.fill("item", count, f"n, NULL, {size}")
            assert (
                server.admin.finish(server.approved(server.admin.submit("long")))["status"]
                == "completed"
            )
        db.execute("DELETE FROM item")
        db.fill("item", 3, f"n, '{'&' * 32_000}', 0")
        assert server.admin.finish(server.admin.submit("escaped", "xlsx"))["status"] == "completed"
        (worker,) = server.workers()
        assert (
            int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{worker.pid}/status").read_text())[1])
            / 1024
            <= 300
        )


@pytest.mark.parametrize("backend", ["sqlite"])
def test_start_up_faults_are_one_line_each(db, fill, tmp_path):
    wrong = tmp_path / "wrong.py"
    wrong.write_text(
        "from dataclasses import replace\nfrom exportgate import ExportGate\n"
        f"from {APP} import gate\n"
        "gate = ExportGate([replace(scene, scope=None) for scene in gate.scenes], gate.identity)\n"
    )
    root = str(Path(__file__).parents[2])
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in [
            ([wrong, "--port", 0], "Scene 'wide': it has no scope"),
            (["nowhere.py", "--port", 0], "no file nowhere.py"),
            (["no.where", "--port", 0], "no module no.where"),
            ([f"{APP}:db", "--port", 0], "no ExportGate named 'db'"),
            ([APP, "--port", taken.getsockname()[1]], "Choose another with --port"),
        ]:
            result = run("serve", *arguments, cwd=tmp_path, SAMPLE_URL=db.url, PYTHONPATH=root)
            assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
            assert message in result.stderr
