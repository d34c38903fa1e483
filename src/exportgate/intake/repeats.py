"""Idempotency keys: a request that is sent twice makes one task.

No key is stored. The task's id is a keyed hash of it, so a repeat finds the task by its id.
"""

import hmac
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import StringConstraints

from exportgate.errors import ProblemError, problems
from exportgate.identity import Caller
from exportgate.intake.assessment import Assessor
from exportgate.keys import Key
from exportgate.state import tenant_key
from exportgate.tasks.request import ExportRequest
from exportgate.tasks.store import find_task
from exportgate.tasks.task import Task

IdempotencyKey = Annotated[str, StringConstraints(max_length=255, pattern=r"^[ -~]+$")]


@dataclass(frozen=True, kw_only=True)
class KeyedCall:
    """A call that makes a task, and came with an idempotency key."""

    assessor: Assessor
    caller: Caller
    key: str

    @property
    def task_id(self) -> str:
        return self._id_under(self.assessor.keys.current)

    def earlier_task(self) -> Task | None:
        """The task that the key has made, also before the master secret was rotated."""
        with self.assessor.state.reading() as connection:
            found = [find_task(connection, self._id_under(one)) for one in self.assessor.keys.all]
        return next((task for task in found if task), None)

    def once(self, make_task: Callable[[str], Task]) -> Task:
        """The key's task. If there is none yet, `make_task` is given the id for it."""
        try:
            return self.earlier_task() or make_task(self.task_id)
        except ProblemError:
            # A request with the same key may just have taken the proof, or the last free place.
            task = self.earlier_task()
            if task is None:
                raise
            return task

    def require_same(self, task: Task, request: ExportRequest, rerun_of: str | None) -> None:
        """Refuse if the key's task is of another request. A repeat may leave out the reason."""
        request = replace(request, reason=request.reason or task.request.reason)
        if task.rerun_of != rerun_of or task.planned("run"):
            raise problems.IDEMPOTENCY_KEY_REUSED()
        # Cleaning needs the account's rights, so an exact repeat is recognised without it.
        if task.request_json == request.to_json():
            return
        if task.request_json != self.assessor.plan_only(self.caller, request).request.to_json():
            raise problems.IDEMPOTENCY_KEY_REUSED()

    def _id_under(self, secret: Key) -> str:
        """Nobody can work it out without the secret."""
        account = self.caller.account
        message = json.dumps([tenant_key(account.tenant), account.id, self.key]).encode()
        return hmac.new(secret.derive("idempotency key"), message, "sha256").hexdigest()[:32]
