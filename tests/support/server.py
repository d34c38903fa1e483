"""The real commands, as separate processes."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2
import psutil

from tests.support.site import Approving, User

COMMAND = [sys.executable, "-m", "exportgate"]


def run(*arguments, cwd=None, stdin="", **environment):
    command = [*COMMAND, *map(str, arguments)]
    options = {
        "env": os.environ | environment,
        "cwd": cwd,
        "input": stdin,
        "start_new_session": True,
    }
    return subprocess.run(
        command, capture_output=True, text=True, timeout=240, check=False, **options
    )


def eventually(condition, seconds=120, pause=0.02):
    """Waits for something that must come. The time only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def environment_of(place):
    return {f"EXPORTGATE_{name.upper()}": str(value) for name, value in place.items()}


class Server(Approving):
    """Stands where a `Site` does, for a `User`."""

    def __init__(self, process, url, banner):
        self.process = process
        self.url = url
        self.banner = banner
        self.http = httpx2.Client(
            base_url=url, timeout=120, verify=False
        )  # It spares loading certificates.
        self.admin = self.user("admin")

    def user(self, token):
        return _WaitingUser(self, token)

    def log_in(self, username, password):
        answer = self.http.post(
            "/api/admin/login", json={"username": username, "password": password}
        )
        return _WaitingUser(self, answer.json()["access_token"], password)

    def workers(self):
        return [
            child
            for child in psutil.Process(self.process.pid).children()
            if child.status() != "zombie"
        ]


class _WaitingUser(User):
    def finish(self, task):
        eventually(lambda: self.task(task)["status"] not in ("pending", "processing"), pause=0.05)
        return self.task(task)


@contextmanager
def serving(*arguments, **environment):
    command = [*COMMAND, *map(str, arguments), "--port", "0"]
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            banner = ""
            while not (url := re.search(r"serving (http://\S+)", banner)):
                banner += (line := process.stdout.readline())
                assert line, f"the server ended: {banner}"
            server = Server(process, url[1], banner)
            with server.http:
                assert server.http.get("/healthz").status_code == 200
                yield server
        finally:
            process.terminate()
