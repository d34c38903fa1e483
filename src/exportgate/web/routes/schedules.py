from fastapi import APIRouter, Request
from pydantic import AwareDatetime

from exportgate.access.options import Option
from exportgate.gate.api.paging import Page, PageSize
from exportgate.schedules.decisions import Whose
from exportgate.schedules.view import DestinationView, ScheduleView
from exportgate.tasks.view import TaskView
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.export_body import ScheduleBody, request_in, terms_in
from exportgate.web.routes.approvals import Verdict
from exportgate.web.routes.tasks import IdempotencyKey, StepUpProof
from exportgate.web.strictness import RequestBody

router = APIRouter(tags=["Schedules"])


class RunBody(RequestBody):
    period: AwareDatetime | None = None
    again: bool = False


class ResumeBody(RequestBody):
    skip: bool = False


@router.get("/export-destinations")
def list_destinations(
    scene: str, caller: CurrentCaller, service: CurrentService
) -> Page[DestinationView]:
    return Page(items=service.schedules.destinations(caller, scene))


@router.post("/export-schedules", status_code=201)
def create_schedule(
    body: ScheduleBody,
    request: Request,
    caller: CurrentCaller,
    service: CurrentService,
    proof: StepUpProof = None,
) -> ScheduleView:
    """Ask for a standing approval. It always needs step-up."""
    console_url = f"{request.url_for('to_console')}/"
    return service.schedules.submit(
        caller, request_in(body), terms_in(body), proof, console_url=console_url
    )


@router.get("/export-schedules")
def list_schedules(
    caller: CurrentCaller,
    service: CurrentService,
    whose: Whose = "own",
    cursor: str | None = None,
    limit: PageSize = 50,
) -> Page[ScheduleView]:
    """Newest first."""
    return service.schedules.page(caller, whose, cursor, limit)


@router.get("/export-schedules/{schedule_id}")
def read_schedule(schedule_id: str, caller: CurrentCaller, service: CurrentService) -> ScheduleView:
    return service.schedules.get(caller, schedule_id)


@router.get("/export-schedules/{schedule_id}/filter-names")
def read_schedule_filter_names(
    schedule_id: str, caller: CurrentCaller, service: CurrentService
) -> dict[str, list[Option]]:
    """For an approver: by filter, the names of the ids in a schedule that awaits their decision."""
    return service.schedules.names_for_approver(caller, schedule_id)


@router.post("/export-schedules/{schedule_id}/approve")
def approve_schedule(
    schedule_id: str, caller: CurrentCaller, service: CurrentService, body: Verdict | None = None
) -> ScheduleView:
    return service.schedules.approve(caller, schedule_id, body.comment if body else None)


@router.post("/export-schedules/{schedule_id}/reject")
def reject_schedule(
    schedule_id: str, caller: CurrentCaller, service: CurrentService, body: Verdict | None = None
) -> ScheduleView:
    return service.schedules.reject(caller, schedule_id, body.comment if body else None)


@router.post("/export-schedules/{schedule_id}/cancel")
def cancel_schedule(
    schedule_id: str, caller: CurrentCaller, service: CurrentService
) -> ScheduleView:
    return service.schedules.cancel(caller, schedule_id)


@router.post("/export-schedules/{schedule_id}/resume")
def resume_schedule(
    schedule_id: str, caller: CurrentCaller, service: CurrentService, body: ResumeBody | None = None
) -> ScheduleView:
    """Let a paused schedule go on, if it is within its approval again."""
    return service.schedules.resume(caller, schedule_id, skip=bool(body and body.skip))


@router.post("/export-schedules/{schedule_id}/run", status_code=202)
def run_schedule(
    schedule_id: str,
    caller: CurrentCaller,
    service: CurrentService,
    body: RunBody | None = None,
    key: IdempotencyKey = None,
) -> TaskView:
    """The owner's run now, with no step-up. With `period`, it is the file of that past period."""
    body = body or RunBody()
    return service.schedules.run(
        caller, schedule_id, body.period, again=body.again, idempotency_key=key
    )
