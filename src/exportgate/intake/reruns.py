"""Using an approval again, for one rerun of a task that gave its owner nothing."""

from dataclasses import dataclass, replace

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.intake.assessment import Assessment
from exportgate.intake.authorisation import with_growth
from exportgate.keys import Keys
from exportgate.tasks.seal import is_approved, is_intact, unsealed
from exportgate.tasks.store import find_task, save_part
from exportgate.tasks.task import Approval, Task

# The members of a plan that have no say in which values its file has. All others must be the same
# for an approval to cover a rerun, and so must any member that is added later.
_MAY_DIFFER_IN_A_RERUN = {
    "as_of",
    "row_limit",
    "contact",
    "reached_by",
    "needs_approval",
    "approval_steps",
    "encrypted",
    "masked_filters",  # It follows from `filters`, and the first release did not have it.
}


@dataclass(frozen=True, kw_only=True)
class Reruns:
    keys: Keys
    clock: Clock

    def covering(
        self, connection: sa.Connection, assessment: Assessment, task_id: str | None
    ) -> Task | None:
        """That earlier task, if its approval covers the request.

        It does so once, for the same request and the same data, and only if no byte has left.
        """
        earlier = find_task(connection, task_id) if task_id else None
        if earlier is None or earlier.approval is None:
            return None
        if earlier.downloaded or earlier.approval.is_spent:
            return None
        if not (is_intact(self.keys, earlier) and is_approved(self.keys, earlier, self.clock())):
            return None
        approved = unsealed(self.keys, earlier).model_dump(exclude=_MAY_DIFFER_IN_A_RERUN)
        asked = assessment.query.plan.model_dump(exclude=_MAY_DIFFER_IN_A_RERUN)
        if approved != asked or earlier.request.to_json() != assessment.request.to_json():
            return None
        return earlier if assessment.row_count <= with_growth(earlier.counted_rows) else None

    def spend(
        self, connection: sa.Connection, assessment: Assessment, task_id: str | None
    ) -> Approval | None:
        """Use up the approval that covers the request. The caller holds the account's lock."""
        earlier = self.covering(connection, assessment, task_id)
        if earlier is None or earlier.approval is None:
            return None
        spent = replace(earlier.approval, is_spent=True, approved_rows=earlier.counted_rows)
        save_part(connection, earlier, spent)
        return spent
