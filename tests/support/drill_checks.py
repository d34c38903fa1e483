"""What must be true after a drill, whichever faults it injected."""

import json
import time
from collections import Counter

from tests.support import branches
from tests.support.files import read
from tests.support.server import eventually

# The only errors that the injected faults may cause.
ERRORS = ("storage_unavailable", "source_unavailable", "state_unavailable", "worker_lost")
ALLOWED_OUTCOMES = {"completed", *(f"failed: {code}" for code in ERRORS)}


def check(drill):
    """Check everything, and stop the cluster. Returns the number of tasks by outcome."""
    tasks = drill.sql(
        "SELECT id, owner_id, file_key, ledger_key"
        " FROM tb_export_task LEFT JOIN tb_export_marks ON id = task_id"
    )
    assert len(tasks) >= drill.submitted
    outcomes = _check_outcomes(drill, tasks)
    assert outcomes["completed"]
    assert outcomes.keys() <= ALLOWED_OUTCOMES, outcomes
    _check_nothing_is_left_over(drill, tasks)
    _stop_and_verify_audit_log(drill.cluster)
    return outcomes


def _check_outcomes(drill, tasks):
    """Each task has exactly one ending event, and each file has exactly its rows."""
    endings = Counter()
    for (body,) in drill.sql("SELECT body FROM tb_export_audit_event"):
        event = json.loads(body)
        if event["type"] in ("export.completed", "export.failed"):
            endings[event["task_id"], event["type"]] += 1

    outcomes = Counter()
    for row in tasks:
        user = drill.any_api().server.user(row.owner_id)
        task = user.task({"id": row.id})
        assert endings.pop((row.id, f"export.{task['status']}")) == 1
        if task["status"] == "completed":
            clerk = int(row.owner_id.removeprefix("clerk"))
            rows = branches.as_text(read(user.download(task), task["format"]))
            assert rows == branches.expected(clerk, drill.per_branch, task["filters"])
            outcomes["completed"] += 1
        else:
            outcomes[f"failed: {task['error']['code']}"] += 1
    assert not endings
    return outcomes


def _check_nothing_is_left_over(drill, tasks):
    assert not drill.sql("SELECT id FROM tb_export_step")
    wanted = {key for task in tasks for key in (task.file_key, task.ledger_key) if key}
    time.sleep(0.5)
    eventually(lambda: drill.cluster.stored() == wanted, seconds=30, pause=0.5)


def _stop_and_verify_audit_log(cluster):
    statuses = [process.stop() for process in (*cluster.machines, *cluster.apis)]
    assert set(statuses) == {0}, statuses
    for number in range(len(cluster.apis)):
        verdict = cluster.command("audit", "verify", "--strict", on=f"api{number}")
        assert verdict.returncode == 0, verdict.stdout
