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

from tests.support.users import Approving, User

COMMAND = [sys.executable, "-m", "exportgate"]


def run(*arguments, cwd=None, stdin="", **environment):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command,
        env=os.environ | environment,
        cwd=cwd,
        input=stdin,
        start_new_session=True,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )


def eventually(condition, seconds=120, pause=0.02):
    """Wait until `condition()` is true, and return its value.

    The time limit only keeps a broken test from hanging.
    """
    deadline = time.monotonic() + seconds
    while True:
        result = condition()
        if result:
            return result
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def environment_of(place):
    return {f"EXPORTGATE_{name.upper()}": str(value) for name, value in place.items()}


class Server(Approving):
    """A running `exportgate serve`. A `User` can call it in the same way as a `Site`."""

    def __init__(self, process, url, banner):
        self.process = process
        self.url = url
        self.banner = banner
        # It speaks plain HTTP. `verify=False` only saves the time to load certificates.
        self.http = httpx2.Client(base_url=url, timeout=120, verify=False)
        self.admin = self.user("admin")

    def user(self, token):
        return _WaitingUser(self, token)

    def log_in(self, username, password):
        credentials = {"username": username, "password": password}
        answer = self.http.post("/api/admin/login", json=credentials)
        return _WaitingUser(self, answer.json()["access_token"], password)

    def workers(self):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if child.status() != "zombie"]


class _WaitingUser(User):
    """Waits for the server's workers, where a `User` would run the steps itself."""

    def finish(self, task):
        began = time.monotonic()

        def has_ended():
            # Each poll takes processor time from the workers, so a long wait polls less often.
            time.sleep(min(0.5, (time.monotonic() - began) / 20))
            return self.task(task)["status"] not in ("pending", "processing")

        eventually(has_ended, pause=0.05)
        return self.task(task)


@contextmanager
def serving(*arguments, **environment):
    """Run `serve` or `demo` on a free port, and yield its `Server`."""
    command = [*COMMAND, *map(str, arguments), "--port", "0"]
    environment = os.environ | environment
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            url, banner = _read_banner(process)
            server = Server(process, url, banner)
            with server.http:
                assert server.http.get("/healthz").status_code == 200
                yield server
        finally:
            process.terminate()


def _read_banner(process):
    """The server's URL, and all that it printed up to the line with that URL."""
    banner = ""
    while line := process.stdout.readline():
        banner += line
        found = re.search(r"serving (http://\S+)", banner)
        if found:
            return found[1], banner
    raise AssertionError(f"the server ended: {banner}")
