from fastapi import APIRouter

from exportgate.gate.api.paging import Page, PageSize
from exportgate.gate.api.signals import EventSeq, RequiredNote, SignalDetail, SignalView
from exportgate.review.signals import SignalStatus
from exportgate.review.suspending import Suspension, SuspensionResult
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.strictness import RequestBody

router = APIRouter(tags=["Signals"])


class Closing(RequestBody):
    note: RequiredNote


class SuspensionChange(RequestBody):
    account_id: RequiredNote
    note: RequiredNote


@router.get("/export-signals")
def list_signals(
    caller: CurrentCaller,
    service: CurrentService,
    status: SignalStatus = "open",
    cursor: EventSeq | None = None,
    limit: PageSize = 50,
) -> Page[SignalView]:
    """Risk signals, newest first."""
    return service.signals.page(caller, status, cursor, limit)


@router.get("/export-signals/{signal_id}")
def read_signal(signal_id: int, caller: CurrentCaller, service: CurrentService) -> SignalDetail:
    """A signal, with the events behind it."""
    return service.signals.get(caller, signal_id)


@router.post("/export-signals/{signal_id}/close")
def close_signal(
    signal_id: int, body: Closing, caller: CurrentCaller, service: CurrentService
) -> SignalView:
    return service.signals.close(caller, signal_id, body.note)


@router.get("/export-suspensions")
def list_suspensions(caller: CurrentCaller, service: CurrentService) -> Page[Suspension]:
    """The accounts that are suspended now."""
    return Page(items=service.signals.suspensions(caller))


@router.post("/export-suspensions")
def suspend(
    body: SuspensionChange, caller: CurrentCaller, service: CurrentService
) -> SuspensionResult:
    """Refuse the account's exports and lists, cancel its tasks, and withdraw its files."""
    return service.signals.suspend(caller, body.account_id, body.note)


@router.post("/export-suspensions/lift", status_code=204)
def lift_suspension(body: SuspensionChange, caller: CurrentCaller, service: CurrentService) -> None:
    service.signals.lift_suspension(caller, body.account_id, body.note)
