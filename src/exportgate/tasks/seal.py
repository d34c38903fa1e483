"""Seals on a task and on its approval.

They are made with a key that is not in the state database. So neither damage nor someone who can
write to the tables can widen a task, disguise it before an approver, or approve it.
"""

import json
from dataclasses import replace
from datetime import datetime
from typing import Any

from exportgate.clock import timestamp
from exportgate.errors import ProblemError, failures
from exportgate.keys import Keys
from exportgate.scenes.query.plan import ExportPlan
from exportgate.tasks.request import unknown_members
from exportgate.tasks.status import Status
from exportgate.tasks.task import DAY, Approval, Task

_PURPOSE = "task"
_PURPOSE_IN_FIRST_RELEASE = "snapshot"
_FIRST_APPROVAL = "first approval"

# These members of the plan have a column of their own, `query_json`, which is easy to read by hand.
_IN_QUERY_JSON = {"filters", "resolved_fields", "resolved_headers"}


def sealed(keys: Keys, task: Task, plan: ExportPlan) -> Task:
    """The task with its plan, and with a seal on all that was asked and decided."""
    task = replace(
        task,
        query_json=plan.model_dump_json(include=_IN_QUERY_JSON),
        snapshot_json=plan.model_dump_json(exclude=_IN_QUERY_JSON),
    )
    return replace(task, snapshot_seal=keys.sign(_PURPOSE, _sealed_text(task)))


def unsealed(keys: Keys, task: Task) -> ExportPlan:
    """Gives the task's plan. Raises `snapshot_damaged` if anything under the seal has changed."""
    if not (task.query_json and task.snapshot_json and _has_valid_seal(keys, task)):
        raise failures.SNAPSHOT_DAMAGED()
    try:
        members = json.loads(task.query_json) | json.loads(task.snapshot_json)
        plan = ExportPlan.model_validate(members)
        is_of_later_release = bool(unknown_members(task.request_json))
    except (ValueError, TypeError):  # As when it names a time zone that this machine does not have.
        raise failures.SNAPSHOT_DAMAGED() from None
    if is_of_later_release:
        raise failures.SNAPSHOT_DAMAGED()
    planned_for = (plan.viewer.id, plan.viewer.tenant or "", plan.scene)
    if planned_for != (task.owner_id, task.tenant, task.scene):
        raise failures.SNAPSHOT_DAMAGED()
    if task.status == Status.AWAITING_APPROVAL and not _shows_the_counted_rows(task):
        raise failures.SNAPSHOT_DAMAGED()
    if task.status == Status.AWAITING_APPROVAL and not _is_first_approval_sealed(keys, task):
        raise failures.SNAPSHOT_DAMAGED()
    return plan


def is_intact(keys: Keys, task: Task) -> bool:
    try:
        unsealed(keys, task)
    except ProblemError:
        return False
    return True


def sealed_approval(keys: Keys, task: Task, approval: Approval, at: datetime) -> Approval:
    """The approval as given to this task at this time."""
    return replace(approval, approved_at=at, seal=keys.sign("approval", _approval_text(task, at)))


def sealed_first_approval(keys: Keys, task: Task, decision: dict[str, Any]) -> dict[str, Any]:
    return {"decision": decision, "seal": keys.sign(_FIRST_APPROVAL, _first_text(task, decision))}


def is_approved(keys: Keys, task: Task, now: datetime) -> bool:
    """Whether the task has a sealed approval of the last 24 hours. Its status proves nothing."""
    approval = task.approval
    if approval is None or approval.approved_at is None or now - approval.approved_at >= DAY:
        return False
    return keys.verify("approval", _approval_text(task, approval.approved_at), approval.seal or "")


def _has_valid_seal(keys: Keys, task: Task) -> bool:
    seal = task.snapshot_seal or ""
    if keys.verify(_PURPOSE, _sealed_text(task), seal):
        return True
    # The first release sealed only the plan. No such seal exists for a task of a later release.
    plan_only = json.dumps([task.id, task.query_json, task.snapshot_json])
    return keys.verify(_PURPOSE_IN_FIRST_RELEASE, plan_only, seal)


def _sealed_text(task: Task) -> str:
    asked = [task.id, task.owner_name, task.request_json, task.rerun_of]
    decided = [task.query_json, task.snapshot_json, task.guards, task.counted_rows]
    return json.dumps([*asked, *decided], sort_keys=True)


def _shows_the_counted_rows(task: Task) -> bool:
    """The other two counts change later, so they cannot be under the seal."""
    approved_rows = task.approval.approved_rows if task.approval else None
    return task.row_count == approved_rows == task.counted_rows


def _is_first_approval_sealed(keys: Keys, task: Task) -> bool:
    """True also if there is none."""
    first = task.approval.first if task.approval else None
    if first is None:
        return True
    if not task.first_approval:
        return False
    text = _first_text(task, task.first_approval)
    return keys.verify(_FIRST_APPROVAL, text, str(first.get("seal")))


def _first_text(task: Task, decision: dict[str, Any]) -> str:
    return json.dumps([task.id, decision], sort_keys=True)


def _approval_text(task: Task, at: datetime) -> str:
    return f"{task.id} {timestamp(at)}"
