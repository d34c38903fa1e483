"""Measuring time and memory."""

import re
import time
from datetime import UTC, datetime
from pathlib import Path


def timed(function, *arguments):
    """The seconds that a call takes."""
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def export(server, scene, format, filters=None, **members):
    """Export as the admin. Returns the task, and its seconds.

    They count from the request that starts the work. That is the approval, if it needs one.
    """
    began = datetime.now(UTC)
    task = server.admin.submit(scene, format, filters, **members)
    if task["status"] == "awaiting_approval":
        began = datetime.now(UTC)
        server.approved(task)
    task = server.admin.task(task)
    while task["status"] in ("pending", "processing"):
        time.sleep(0.5)
        task = server.admin.task(task)
    assert task["status"] == "completed", task
    finished = datetime.fromisoformat(task["finished_at"])
    return task, (finished - began).total_seconds()


def peak_mib_of(pid):
    """The peak memory of a process. It is 0 if the process has just exited."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) // 1024 if found else 0


def peak_mib(server):
    """The highest peak memory among the server's workers."""
    return max(peak_mib_of(worker.pid) for worker in server.workers())
