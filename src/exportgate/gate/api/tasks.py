"""`service.tasks`: the caller's own tasks. Nobody else's can be seen, not even by a super admin."""

from collections.abc import Sequence
from dataclasses import dataclass

from exportgate.audit.events import Actor
from exportgate.clock import Clock
from exportgate.errors.validation import validate
from exportgate.gate.api.paging import Page, PageSize
from exportgate.gate.api.rules import Rules
from exportgate.gate.core import Core
from exportgate.identity import Caller
from exportgate.notify.outbox import Outbox
from exportgate.tasks.status import UNFINISHED, Status
from exportgate.tasks.store import find_own_task, own_tasks
from exportgate.tasks.task import Task
from exportgate.tasks.view import TaskView, view_of


@dataclass(frozen=True, kw_only=True)
class TaskViews:
    """The API gives out only views, because a task holds a count that may be guarded."""

    rules: Rules
    outbox: Outbox
    clock: Clock

    def of(self, task: Task, caller: Caller) -> TaskView:
        language = self.rules.language_of(caller)
        view = view_of(task, viewer=caller.account, now=self.clock(), language=language)
        if view.status is Status.AWAITING_APPROVAL and task.approval and task.approval.messages:
            view.approvers_told = self.outbox.unsent(task.step_name) < task.approval.messages
        return view

    def page(self, found: Sequence[Task], caller: Caller, limit: int) -> Page[TaskView]:
        views = [self.of(task, caller) for task in found]
        return Page[TaskView].of(views, limit, cursor_of=lambda view: view.id)


@dataclass(frozen=True, kw_only=True)
class TasksApi:
    _core: Core
    _rules: Rules
    _views: TaskViews

    def get(self, caller: Caller, task_id: str) -> TaskView:
        with self._rules.applied(caller, "tasks.get", task_id=task_id, while_suspended=True):
            with self._core.state.reading() as connection:
                task = find_own_task(connection, caller.account, task_id)
            return self._views.of(task, caller)

    def page(self, caller: Caller, cursor: str | None = None, limit: int = 50) -> Page[TaskView]:
        """Newest first."""
        with self._rules.applied(caller, "tasks.page", while_suspended=True):
            limit = validate(PageSize, limit, "limit")
            with self._core.state.reading() as connection:
                found = own_tasks(connection, caller.account, after=cursor, limit=limit + 1)
            return self._views.page(found, caller, limit)

    def cancel(self, caller: Caller, task_id: str) -> TaskView:
        core = self._core
        with self._rules.applied(caller, "tasks.cancel", task_id=task_id, while_suspended=True):
            with core.state.writing() as connection:
                task = find_own_task(connection, caller.account, task_id, lock=True)
                if task.status != Status.CANCELLED:
                    task.require_status(core.clock(), *UNFINISHED)
                    task = core.lifecycle.cancel(connection, task, Actor.of(caller))
            core.sweeper.tidy(task)
            return self._views.of(task, caller)
