"""Telling a caller what a request would come to, without storing a task."""

from dataclasses import dataclass

from pydantic import BaseModel

from exportgate.access.list_usage import ListUsage
from exportgate.audit.events import Actor, ExportPreviewed
from exportgate.audit.log import AuditLog
from exportgate.identity import Caller
from exportgate.intake.assessment import Assessment, Assessor
from exportgate.intake.commit import Committer
from exportgate.tasks.request import ExportRequest


class PreviewView(BaseModel):
    """A member is None if it would tell something about a guarded count."""

    row_count: int | None
    columns: list[str] | None
    needs_step_up: bool
    needs_approval: bool | None
    encrypted: bool


@dataclass(frozen=True, kw_only=True)
class Previews:
    assessor: Assessor
    committer: Committer
    log: AuditLog

    def preview(self, caller: Caller, request: ExportRequest) -> PreviewView:
        """Raises what the request itself would be refused with."""
        self._require_list_budget(caller, request.scene)
        # A guarded filter is never run, so not even the time of the answer depends on its rows.
        assessment = self.assessor.assess(caller, request, rerun_of=None, may_count=lambda _: False)
        self.committer.require_possible(assessment)
        view = _view_of(assessment)
        event = ExportPreviewed(
            scene=request.scene, filters=dict(assessment.request.filters), row_count=view.row_count
        )
        with self.assessor.state.writing() as connection:
            self.log.append(connection, Actor.of(caller), event)
        return view

    def _require_list_budget(self, caller: Caller, scene: str) -> None:
        """Past the budget a list gives no count, and a preview must not be the way around that."""
        assessor = self.assessor
        account = caller.account
        assessor.planner.scene_for(account, scene)
        budget = assessor.policy.of(scene).list_rows
        usage = ListUsage(account.tenant, account.id)
        with assessor.state.reading() as connection:
            usage.require_room(connection, scene, rows=1, budget=budget, now=assessor.clock())


def _view_of(assessment: Assessment) -> PreviewView:
    decision = assessment.disclosed_decision
    view = PreviewView(
        row_count=None,
        columns=None,
        needs_step_up=decision.needs("step_up"),
        needs_approval=decision.needs("approval"),
        encrypted=decision.needs("encryption"),
    )
    if assessment.is_counted:
        view.row_count = assessment.row_count
        view.columns = list(assessment.query.plan.resolved_headers)
    elif not view.needs_approval:
        view.needs_approval = None  # The count may still call for one.
    return view
