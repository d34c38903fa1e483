"""`service.schedules`: asking for schedules, deciding on them, and running them."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import AwareDatetime

from exportgate.access.options import Option
from exportgate.errors import problems
from exportgate.errors.validation import validate
from exportgate.gate.api.paging import Page, PageSize
from exportgate.gate.api.rules import Rules
from exportgate.gate.api.tasks import TaskViews
from exportgate.gate.wiring import Parts
from exportgate.i18n import in_language
from exportgate.identity import Caller
from exportgate.intake.repeats import IdempotencyKey, KeyedCall
from exportgate.schedules.decisions import Whose
from exportgate.schedules.requests import ScheduleTerms
from exportgate.schedules.schedule import Schedule, ScheduleStatus
from exportgate.schedules.view import DestinationView, ScheduleView, schedule_view
from exportgate.tasks.request import ExportRequest, Note
from exportgate.tasks.task import Task
from exportgate.tasks.view import TaskView

_LISTED_RUNS = 5


@dataclass(frozen=True, kw_only=True)
class SchedulesApi:
    _parts: Parts
    _rules: Rules
    _views: TaskViews

    def destinations(self, caller: Caller, scene: str) -> list[DestinationView]:
        """Those that the caller's schedules of the scene can name."""
        parts = self._parts
        with self._rules.applied(caller, "schedules.destinations", scene=scene):
            parts.planner.scene_for(caller.account, scene)
            language = self._rules.language_of(caller)
            return [
                DestinationView(
                    name=one.name, label=in_language(one.label, language), address=one.address
                )
                for one in parts.destinations.open_to(caller.account.tenant, scene)
            ]

    def submit(
        self,
        caller: Caller,
        request: ExportRequest,
        terms: ScheduleTerms,
        proof: str | None = None,
        *,
        console_url: str | None = None,
    ) -> ScheduleView:
        """Raises `step_up_required` without a `proof`. `console_url` is for the owner's links."""
        scene, filters = getattr(request, "scene", None), getattr(request, "filters", None)
        with self._rules.applied(caller, "schedules.submit", scene=scene, filters=filters):
            schedule = self._parts.schedule_requests.submit(
                caller,
                validate(ExportRequest, request),
                validate(ScheduleTerms, terms),
                proof=validate(str | None, proof, "proof"),
                console_url=console_url,
            )
            return self._view(schedule, caller)

    def page(
        self, caller: Caller, whose: Whose = "own", cursor: str | None = None, limit: int = 50
    ) -> Page[ScheduleView]:
        with self._rules.applied(caller, "schedules.page", while_suspended=whose == "own"):
            limit = validate(PageSize, limit, "limit")
            whose = validate(Whose, whose, "whose")
            found = self._parts.schedules.listed(caller.account, whose, cursor, limit + 1)
            views = [self._view(schedule, caller) for schedule in found]
            return Page[ScheduleView].of(views, limit, cursor_of=lambda view: view.id)

    def get(self, caller: Caller, schedule_id: str) -> ScheduleView:
        with self._rules.applied(caller, "schedules.get"):
            return self._view(self._parts.schedules.visible(caller.account, schedule_id), caller)

    def names_for_approver(self, caller: Caller, schedule_id: str) -> dict[str, list[Option]]:
        """By filter, the names of the ids in a schedule that the caller can decide."""
        with self._rules.applied(caller, "schedules.names_for_approver"):
            schedule = self._parts.schedules.to_decide(caller.account, schedule_id)
            return self._parts.lists.names_in(caller, schedule.plan)

    def approve(self, caller: Caller, schedule_id: str, comment: str | None = None) -> ScheduleView:
        with self._rules.applied(caller, "schedules.approve"):
            comment = validate(Note | None, comment, "comment")
            return self._view(self._parts.schedules.approve(caller, schedule_id, comment), caller)

    def reject(self, caller: Caller, schedule_id: str, comment: str | None = None) -> ScheduleView:
        with self._rules.applied(caller, "schedules.reject"):
            comment = validate(Note | None, comment, "comment")
            return self._view(self._parts.schedules.reject(caller, schedule_id, comment), caller)

    def cancel(self, caller: Caller, schedule_id: str) -> ScheduleView:
        with self._rules.applied(caller, "schedules.cancel"):
            return self._view(self._parts.schedules.cancel(caller, schedule_id), caller)

    def resume(self, caller: Caller, schedule_id: str, *, skip: bool = False) -> ScheduleView:
        """With `skip`, the period at which it was paused does not run."""
        with self._rules.applied(caller, "schedules.resume"):
            skip = validate(bool, skip, "skip")
            schedule = self._parts.schedules.own(caller.account, schedule_id)
            return self._view(self._parts.runs.resume(caller, schedule, skip=skip), caller)

    def run(
        self,
        caller: Caller,
        schedule_id: str,
        period: datetime | None = None,
        *,
        again: bool = False,
        idempotency_key: str | None = None,
    ) -> TaskView:
        """The owner's run now, with no step-up."""
        parts = self._parts

        def make_task(task_id: str | None = None) -> Task:
            return parts.runs.on_request(caller, schedule, period, again=again, task_id=task_id)

        with self._rules.applied(caller, "schedules.run"):
            period = validate(AwareDatetime | None, period, "period")
            again = validate(bool, again, "again")
            schedule = parts.schedules.own(caller.account, schedule_id)
            if idempotency_key is None:
                return self._views.of(make_task(), caller)
            key = validate(IdempotencyKey, idempotency_key, "Idempotency-Key")
            task = KeyedCall(assessor=parts.assessor, caller=caller, key=key).once(make_task)
            view = self._views.of(task, caller)
            if (view.schedule_id, view.period) != (schedule.id, period):
                raise problems.IDEMPOTENCY_KEY_REUSED()
            return view

    def _view(self, schedule: Schedule, caller: Caller) -> ScheduleView:
        parts = self._parts
        account = caller.account
        language = self._rules.language_of(caller)
        view = schedule_view(schedule, viewer=account, now=parts.core.clock(), language=language)
        view.can_cancel = parts.schedules.may_cancel(account, schedule)
        view.owner_gets_messages = bool(parts.core.outbox.addresses(schedule.contact))
        if view.destination:
            view.destination.label = parts.destinations.label_of(view.destination.name, language)
        if account.id == schedule.owner_id:
            runs = parts.schedules.latest_runs(schedule, _LISTED_RUNS)
            view.runs = [self._views.of(task, caller) for task in runs]
        elif view.status is ScheduleStatus.AWAITING_APPROVAL:
            words = self._rules.wording_for(caller)
            view.context = parts.requesters.context_of_schedule(schedule, words)
        return view
