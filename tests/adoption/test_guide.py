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

from tests.support import pictures
from tests.support.cluster import Process
from tests.support.files import read
from tests.support.postgres import free_port
from tests.support.server import Server

ROOT = Path(__file__).parents[2]
GUIDE = "docs/guide.md"


def shell(script):
    """Run a script, and return all that it printed."""
    done = subprocess.run(
        ["bash", "-ec", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, (script, done.stdout)
    return done.stdout


def enter_password_for(script):
    """The reader copies the password from accounts.toml when a command asks for it."""
    login = re.search(r"--user (admin|security)", script)
    if login:
        accounts = tomllib.loads(Path("accounts.toml").read_text())
        os.environ["EXPORTGATE_PASSWORD"] = accounts[login[1]]["password"]


def take_screenshot(workbook, picture):
    """With the fewest rows that the guide allows."""
    with pictures.running_office(Path("office").absolute()) as office:
        office.open(Path(workbook).read_bytes())
        office.screenshot(rows=30).save(picture)


def assert_printed(sample, output):
    """Each line of the guide's sample is a line of the output. `…` stands for any text."""
    for line in sample.splitlines():
        pattern = ".*".join(re.escape(part) for part in line.split("…"))
        assert re.search(f"^{pattern}$", output, re.MULTILINE), (line, output)


@pytest.mark.parametrize("guide", [GUIDE, "docs/guide.zh-CN.md"])
def test_the_extras_that_the_guide_installs_exist(guide):
    """Only `make check-install` runs pip, because pip needs the network."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = re.findall(r"'\.\[([\w,]+)\]'", (ROOT / guide).read_text())
    assert lists
    for extras in lists:
        assert "pictures" in extras.split(",")
        assert set(extras.split(",")) <= set(project["optional-dependencies"])


@pytest.mark.slow
@pytest.mark.parametrize("guide", [GUIDE, "tests/released/5416475/guide.md"])
def test_from_init_to_a_workbook_and_into_a_hosts_application(
    guide, chinook_file, tmp_path, monkeypatch
):
    def start(command):
        process = Process(["bash", "-c", f"exec {command}"], tmp_path / "log", port=port)
        stack.callback(process.kill)
        return process

    if guide == GUIDE and not all(map(shutil.which, pictures.PROGRAMS)):
        pytest.skip("needs LibreOffice, Xvfb, xdotool and Poppler")
    shutil.copyfile(chinook_file, tmp_path / "chinook.sqlite")
    monkeypatch.chdir(tmp_path)
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {"EXPORTGATE_LISTEN_PORT": str(port), "EXPORTGATE_URL": url}
    os.environ["LANG"] = "C.UTF-8"  # The guide shows the English output.
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / guide).read_text(), re.DOTALL)
    outputs = []
    with ExitStack() as stack:
        for language, block in blocks:
            if language == "python":
                Path(block.split()[1]).write_text(block)
            elif language == "text":
                assert_printed(block, outputs[-1])
            elif "pip install" in block:
                continue  # The tests' own environment has exportgate already.
            elif block.startswith("exportgate serve"):
                service = start(block)
            else:
                if block.startswith("exportgate trace"):
                    take_screenshot("invoices.xlsx", "screenshot.png")
                enter_password_for(block)
                outputs.append(shell(block))
        header, *rows = read(Path("customers.xlsx").read_bytes(), "xlsx")
        assert (header, len(rows)) == (["CustomerId", "FirstName", "LastName", "Phone"], 21)
        assert all("***" in row[3] for row in rows if row[3])
        assert "Count    21 rows" in "".join(outputs)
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
