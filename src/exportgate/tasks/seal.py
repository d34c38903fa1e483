"""A Snapshot as it is stored with its task: sealed, so that neither damage nor a writer to the table can widen it."""

import json
from datetime import datetime
from typing import Any

from exportgate.clock import timestamp
from exportgate.errors import failures
from exportgate.keys import Keys
from exportgate.scenes.snapshot import Snapshot
from exportgate.tasks.task import DAY, Task

_PURPOSE = "snapshot"
_IN_QUERY_JSON = {"filters", "resolved_fields", "resolved_headers"}


def sealed(keys: Keys, task_id: str, snapshot: Snapshot) -> dict[str, str]:
    """The values of the task's three Snapshot columns."""
    query, rest = snapshot.model_dump_json(include=_IN_QUERY_JSON), snapshot.model_dump_json(exclude=_IN_QUERY_JSON)
    seal = keys.sign(_PURPOSE, json.dumps([task_id, query, rest]))
    return {"query_json": query, "snapshot_json": rest, "snapshot_seal": seal}


def unsealed(keys: Keys, task: Task) -> Snapshot:
    query, rest = task.query_json, task.snapshot_json
    if not (query and rest and keys.verify(_PURPOSE, json.dumps([task.id, query, rest]), task.snapshot_seal or "")):
        raise failures.SNAPSHOT_DAMAGED()
    snapshot = Snapshot.model_validate(json.loads(query) | json.loads(rest))
    viewer = snapshot.viewer
    if (viewer.id, viewer.tenant or "", snapshot.scene) != (task.owner_id, task.tenant, task.scene):
        raise failures.SNAPSHOT_DAMAGED()
    return snapshot


def approval_sealed(keys: Keys, task: Task, at: datetime) -> dict[str, Any]:
    """The values of the task's approval columns. Setting a task's status by hand approves nothing."""
    return {"approved_at": at, "approval_seal": keys.sign("approval", f"{task.id} {timestamp(at)}")}


def is_approved(keys: Keys, task: Task, now: datetime) -> bool:
    if task.approved_at is None or now - task.approved_at >= DAY:
        return False
    return keys.verify("approval", f"{task.id} {timestamp(task.approved_at)}", task.approval_seal or "")
