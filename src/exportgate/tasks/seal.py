"""A ExportPlan as it is stored with its task: sealed, so that neither damage nor a writer to the table can widen it."""

import hashlib
import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from exportgate.clock import timestamp
from exportgate.errors import ProblemError, failures
from exportgate.keys import Keys
from exportgate.scenes.query.plan import ExportPlan
from exportgate.tasks.task import DAY, Status, Task

_PURPOSE = "snapshot"
_IN_QUERY_JSON = {"filters", "resolved_fields", "resolved_headers"}


# What an approver is shown from the task's row, and what workers take from there.
_SHOWN = (
    "owner_name",
    "format",
    "csv_profile",
    "reason",
    "given_filters",
    "given_order",
    "counted_rows",
    "approved_rows",
    "guards",
    "rerun_of",
)


def sealed(keys: Keys, row: Mapping[str, Any], plan: ExportPlan) -> dict[str, str]:
    """The values of the three plan columns, for a task with this row."""
    plan = plan.model_copy(update={"shown_digest": _shown_digest(row)})
    query, rest = (
        plan.model_dump_json(include=_IN_QUERY_JSON),
        plan.model_dump_json(exclude=_IN_QUERY_JSON),
    )
    seal = keys.sign(_PURPOSE, json.dumps([row["id"], query, rest]))
    return {"query_json": query, "snapshot_json": rest, "snapshot_seal": seal}


def unsealed(keys: Keys, task: Task) -> ExportPlan:
    query, rest = task.query_json, task.snapshot_json
    if not (
        query
        and rest
        and keys.verify(_PURPOSE, json.dumps([task.id, query, rest]), task.snapshot_seal or "")
    ):
        raise failures.SNAPSHOT_DAMAGED()
    plan = ExportPlan.model_validate(json.loads(query) | json.loads(rest))
    viewer = plan.viewer
    if (viewer.id, viewer.tenant or "", plan.scene) != (task.owner_id, task.tenant, task.scene):
        raise failures.SNAPSHOT_DAMAGED()
    if plan.shown_digest not in (None, _shown_digest(vars(task))):
        raise failures.SNAPSHOT_DAMAGED()
    if task.status == Status.AWAITING_APPROVAL and task.row_count != task.counted_rows:
        raise failures.SNAPSHOT_DAMAGED()
    return plan


def is_intact(keys: Keys, task: Task) -> bool:
    try:
        unsealed(keys, task)
    except ProblemError:
        return False
    return True


def _shown_digest(row: Mapping[str, Any]) -> str:
    return hashlib.sha256(
        json.dumps([row[name] for name in _SHOWN], sort_keys=True).encode()
    ).hexdigest()


def approval_sealed(keys: Keys, task: Task, at: datetime) -> dict[str, Any]:
    """The values of the task's approval columns. Setting a task's status by hand approves nothing."""
    return {"approved_at": at, "approval_seal": keys.sign("approval", f"{task.id} {timestamp(at)}")}


def is_approved(keys: Keys, task: Task, now: datetime) -> bool:
    if task.approved_at is None or now - task.approved_at >= DAY:
        return False
    return keys.verify(
        "approval", f"{task.id} {timestamp(task.approved_at)}", task.approval_seal or ""
    )
