"""A schedule as its owner and those who oversee it see it."""

from datetime import datetime
from itertools import islice
from typing import Any

from pydantic import BaseModel

from exportgate.access.policy import INDEPENDENT_OF_COUNT
from exportgate.clock import Time
from exportgate.i18n import Language
from exportgate.identity import Account
from exportgate.schedules.schedule import Schedule, ScheduleStatus
from exportgate.tasks.view import (
    ApprovalView,
    DecisionView,
    ErrorView,
    GuardView,
    Requester,
    RequesterContext,
    TaskView,
    error_view,
)

_NEXT_RUNS = 3


class DestinationView(BaseModel):
    name: str
    label: str
    address: str


class ScheduleView(BaseModel):
    """docs/schedules.md explains the members."""

    id: str
    trace_id: str
    name: str
    status: ScheduleStatus
    scene: str
    format: str
    filters: dict[str, Any]
    order: list[str]
    options: dict[str, Any]
    columns: list[str]
    fields: list[str]
    cron: str
    timezone: str
    next_runs: list[Time]
    destination: DestinationView | None
    max_rows: int
    row_count: int | None
    encrypted: bool
    requester: Requester
    reason: str | None
    guards: list[GuardView]
    approval: ApprovalView
    rejection: DecisionView | None
    created_at: Time
    ends_at: Time
    error: ErrorView | None
    owner_gets_messages: bool = False
    can_cancel: bool = False
    runs: list[TaskView] = []
    context: RequesterContext | None = None


def schedule_view(
    schedule: Schedule, *, viewer: Account, now: datetime, language: Language
) -> ScheduleView:
    plan = schedule.plan
    request = schedule.request
    destination = None
    if plan.destination:
        name = plan.destination.name
        destination = DestinationView(name=name, label=name, address=plan.destination.address)
    given = [DecisionView(**decision) for decision in schedule.approvals]
    view = ScheduleView(
        id=schedule.id,
        trace_id=schedule.trace_id,
        name=schedule.name,
        status=schedule.status_at(now),
        scene=plan.scene,
        format=request.format,
        filters=dict(request.filters),
        order=list(request.order),
        options=request.options,
        columns=list(plan.resolved_headers),
        fields=list(plan.resolved_fields),
        cron=schedule.cron,
        timezone=schedule.timezone.key,
        next_runs=_next_runs(schedule, now),
        destination=destination,
        max_rows=schedule.max_rows,
        row_count=schedule.counted_rows,
        encrypted=plan.encrypted,
        requester=Requester(id=schedule.owner_id, name=plan.viewer.name),
        reason=request.reason,
        guards=[GuardView.model_validate(one.rendered(language)) for one in schedule.reasons],
        approval=ApprovalView(steps=len(plan.approval_steps), given=given),
        rejection=DecisionView(**schedule.rejection) if schedule.rejection else None,
        created_at=schedule.created_at,
        ends_at=schedule.ends_at,
        error=error_view(schedule.error, language),
    )
    # How many rows match a guarded filter would answer the question that awaits approval.
    if plan.probing and not schedule.is_approved and viewer.id == schedule.owner_id:
        view.row_count = None
        view.columns = []
        view.guards = [guard for guard in view.guards if guard.code in INDEPENDENT_OF_COUNT]
    return view


def _next_runs(schedule: Schedule, now: datetime) -> list[datetime]:
    """A period that is late comes first."""
    status = schedule.status_at(now)
    if status is ScheduleStatus.AWAITING_APPROVAL:
        return list(islice(schedule.timetable.periods(now, schedule.ends_at), _NEXT_RUNS))
    if status is ScheduleStatus.ACTIVE and schedule.next_period:
        following = schedule.timetable.periods(schedule.next_period, schedule.ends_at)
        return [schedule.next_period, *islice(following, _NEXT_RUNS - 1)]
    return []
