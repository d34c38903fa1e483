"""All fifty clerks of branches.py, exporting from a cluster at the same time."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support import branches
from tests.support.files import read
from tests.support.server import Server

POLL_SECONDS = 1


def clerks_at_once(cluster, *, per_branch, rows, polls):
    """Within one second, each clerk requests an export. Then each polls its task.

    Returns the tasks, and all HTTP responses.
    """
    responses = []
    start = time.monotonic() + 1

    def keep(response):
        response.read()  # Its `elapsed` time is known only after that.
        responses.append(response)

    def clerk(number):
        api = cluster.apis[number % len(cluster.apis)].server
        # Each clerk has its own connection.
        server = Server(api.process, api.url, "")
        server.http.event_hooks["response"] = [keep]
        user = server.user(f"clerk{number}")
        format = ["csv", "xlsx"][number % 2]
        request_at = start + random.Random(number).random()
        with server.http:
            _sleep_until(request_at)
            task = user.submit("bookings", format, branches.request(number, per_branch, rows))
            for poll in range(1, polls + 1):
                _sleep_until(request_at + poll * POLL_SECONDS)
                user.task(task)
        return task

    with ThreadPoolExecutor(branches.CLERKS) as pool:
        tasks = list(pool.map(clerk, range(branches.CLERKS)))
    assert max(response.status_code for response in responses) < 500
    return tasks, responses


def check_files(cluster, tasks, *, per_branch):
    """Each clerk's file has exactly that clerk's rows."""
    for number, task in enumerate(tasks):
        content = cluster.apis[0].server.user(f"clerk{number}").download(task)
        rows = branches.as_text(read(content, task["format"]))
        assert rows == branches.expected(number, per_branch, task["filters"])


def _sleep_until(moment):
    time.sleep(max(0, moment - time.monotonic()))
