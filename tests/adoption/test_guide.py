"""The guide's commands and code, as they stand in it today and in each release."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.cluster import Process
from tests.support.files import read
from tests.support.postgres import free_port
from tests.support.server import Server

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("guide", ["docs/guide.md", "tests/released/5416475/guide.md"])
def test_from_init_to_a_workbook_and_into_a_hosts_application(
    guide, chinook_file, tmp_path, monkeypatch
):
    def shell(script, **more):
        done = subprocess.run(
            ["bash", "-ec", script],
            env=os.environ | more,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, (script, done.stdout, done.stderr)
        return done.stdout

    def start(command):
        stack.callback(
            (
                process := Process(["bash", "-c", f"exec {command}"], tmp_path / "log", port=port)
            ).kill
        )
        return process

    shutil.copyfile(chinook_file, tmp_path / "chinook.sqlite")
    monkeypatch.chdir(tmp_path)
    port, said = free_port(), ""
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {
        "EXPORTGATE_LISTEN_PORT": str(port),
        "EXPORTGATE_URL": (url := f"http://127.0.0.1:{port}"),
    }
    with ExitStack() as stack:
        for language, block in re.findall(
            r"```(\w+)\n(.*?)```", (ROOT / guide).read_text(), re.DOTALL
        ):
            if language == "python":
                Path(block.split()[1]).write_text(block)
            elif block.startswith("exportgate serve"):
                service = start(block)
                os.environ["EXPORTGATE_PASSWORD"] = tomllib.loads(
                    Path("accounts.toml").read_text()
                )["admin"]["password"]
            else:
                said += shell(block)
        header, *rows = read(Path("customers.xlsx").read_bytes(), "xlsx")
        assert (header, len(rows)) == (["CustomerId", "FirstName", "LastName", "Phone"], 21)
        assert all("***" in row[3] for row in rows if row[3])
        assert "Count    21 rows" in said
        assert "1 passed" in shell("python -m pytest -q -p no:cacheprovider test_exports.py")
        assert service.stop() == 0

        host = start(f"uvicorn main:api --port {port}")
        server = Server(host.process, f"{url}/exports", "")
        with server.http:
            jane = server.log_in("jane", "choose-your-own")
            ticket = jane.ticket(jane.finish(jane.submit("customer", "xlsx")))
            assert read(server.http.get(url + ticket).content, "xlsx") == [header, *rows]
        workers = server.workers()
        host.stop()
        assert (len(workers), [worker for worker in workers if worker.is_running()]) == (2, [])
