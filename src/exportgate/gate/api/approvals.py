"""`service.approvals`: deciding on other people's exports."""

from dataclasses import dataclass

from exportgate.errors.validation import validate
from exportgate.gate.api.paging import Page, PageSize
from exportgate.gate.api.rules import Rules
from exportgate.gate.api.tasks import TaskViews
from exportgate.identity import Caller
from exportgate.intake.approvals import Approvals
from exportgate.review.requester import Requesters
from exportgate.tasks.request import Note
from exportgate.tasks.view import TaskView


@dataclass(frozen=True, kw_only=True)
class ApprovalsApi:
    _approvals: Approvals
    _requesters: Requesters
    _rules: Rules
    _views: TaskViews

    def page(self, caller: Caller, cursor: str | None = None, limit: int = 50) -> Page[TaskView]:
        """The requests that the caller can decide, oldest first."""
        with self._rules.applied(caller, "approvals.page"):
            limit = validate(PageSize, limit, "limit")
            found = self._approvals.queue(caller.account, after=cursor or None, limit=limit + 1)
            page = self._views.page(found, caller, limit)
            words = self._rules.wording_for(caller)
            for view, task in zip(page.items, found, strict=False):
                view.context = self._requesters.context_of_task(task, words)
            return page

    def approve(self, caller: Caller, task_id: str, comment: str | None = None) -> TaskView:
        with self._rules.applied(caller, "approvals.approve", task_id=task_id):
            comment = validate(Note | None, comment, "comment")
            return self._views.of(self._approvals.approve(caller, task_id, comment), caller)

    def reject(self, caller: Caller, task_id: str, comment: str | None = None) -> TaskView:
        with self._rules.applied(caller, "approvals.reject", task_id=task_id):
            comment = validate(Note | None, comment, "comment")
            return self._views.of(self._approvals.reject(caller, task_id, comment), caller)
