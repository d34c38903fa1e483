"""Building the sealed task of a request that has passed its guards."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import replace

from exportgate.i18n import in_language
from exportgate.intake.assessment import Assessment
from exportgate.intake.authorisation import StandingApproval, with_growth
from exportgate.keys import Keys
from exportgate.scenes.query.plan import ApprovalStep
from exportgate.state import tenant_key
from exportgate.tasks.seal import sealed, sealed_approval
from exportgate.tasks.status import Status
from exportgate.tasks.task import DAY, Approval, Delivery, Task

_MAX_STEM_LENGTH = 40


def new_task(
    keys: Keys,
    assessment: Assessment,
    *,
    step_up: dict[str, str] | None,
    earlier_approval: Approval | None,
    standing: StandingApproval | None,
    approval_steps: Sequence[ApprovalStep],
    reached_by: str | None,
) -> Task:
    """`step_up` says how the proof was earned. `earlier_approval` is one that covers this task."""
    caller = assessment.caller
    decision = assessment.decision
    plan = assessment.query.plan
    label = in_language(assessment.query.scene.label, plan.language)
    task = Task(
        id=assessment.task_id,
        trace_id=caller.origin.trace_id,
        tenant=tenant_key(caller.account.tenant),
        owner_id=caller.account.id,
        owner_name=caller.account.name,
        ip=caller.origin.ip,
        user_agent=caller.origin.user_agent,
        created_at=plan.as_of,
        scene=plan.scene,
        request_json=assessment.request.to_json(),
        guards=[reason.stored() for reason in decision.reasons],
        step_up=step_up,
        rerun_of=assessment.rerun_of,
        counted_rows=assessment.row_count,
        row_count=assessment.row_count,
        status=Status.PENDING,
        file_name=_file_name(label, assessment.request.format),
    )
    if standing:
        task = _as_run(keys, task, standing, needs_approval=decision.needs("approval"))
    elif earlier_approval and earlier_approval.approved_at:
        # It keeps its time, so a rerun does not make an approval last longer.
        approval = sealed_approval(keys, task, earlier_approval, earlier_approval.approved_at)
        task = replace(task, approval=approval)
    elif decision.needs("approval"):
        task = replace(
            task,
            status=Status.AWAITING_APPROVAL,
            expires_at=plan.as_of + DAY,
            approval=Approval(approved_rows=assessment.row_count),
        )
    decided = {
        "needs_approval": decision.needs("approval"),
        "approval_steps": tuple(approval_steps),
        "run": standing.run if standing else None,
        "destination": standing.destination if standing else None,
        "encrypted": decision.needs("encryption"),
        "row_limit": _row_limit(assessment, task, standing),
        "contact": caller.contact,
        "reached_by": reached_by,
    }
    return sealed(keys, task, plan.model_copy(update=decided))


def _as_run(keys: Keys, task: Task, standing: StandingApproval, *, needs_approval: bool) -> Task:
    """A run that needs no approval by itself has none, so it counts towards the day's rows."""
    if standing.file_stem:
        task = replace(task, file_name=_file_name(standing.file_stem, task.request.format))
    if standing.destination:
        task = replace(task, delivery=Delivery(destination=standing.destination.name))
    if needs_approval:
        # It is spent, since a rerun must not take the file anywhere else.
        approval = Approval(
            approved_rows=task.counted_rows, decision=standing.decision, is_spent=True
        )
        task = replace(task, approval=sealed_approval(keys, task, approval, task.created_at))
    return task


def _row_limit(assessment: Assessment, task: Task, standing: StandingApproval | None) -> int:
    """The most rows that the task may read.

    The rows may grow after the request, but not past the threshold of a guard that it did not pass,
    nor past the limit of its format.
    """
    decision = assessment.decision
    if standing:
        allowed: float = standing.max_rows
    elif task.approval:
        allowed = with_growth(task.approval.approved_rows or 0)
    else:
        allowed = decision.rows_without_approval
    if task.step_up is None and standing is None:
        allowed = min(allowed, decision.rows_without_step_up)
    row_limit = assessment.query.plan.row_limit
    allowed = min(allowed, assessment.format.capped(row_limit))
    return int(min(row_limit, max(assessment.row_count, allowed)))


def _file_name(label: str, extension: str) -> str:
    """It does not say who or when, and has nothing that a header or a shell would act on."""
    stem = re.sub(r"\W+", "_", label).strip("_")[:_MAX_STEM_LENGTH] or "export"
    return f"{stem}-{secrets.token_hex(6)}.{extension}"
