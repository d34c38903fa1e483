"""What a request brings along to pass its guards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from exportgate.scenes.query.plan import DestinationRef, RunRef
from exportgate.tasks.task import Task


@dataclass(frozen=True, kw_only=True)
class StandingApproval:
    """A schedule's. It takes the place of step-up and of approval, for one run.

    Whoever makes one has checked that the request is within what was approved.
    """

    run: RunRef
    decision: dict[str, Any]
    max_rows: int
    destination: DestinationRef | None
    file_stem: str | None
    """The start of the file's name, if it is not to be the scene's label."""
    record_run: Callable[[sa.Connection, Task], None]
    """Called in the transaction that stores the task. It raises if the run may not happen."""


@dataclass(frozen=True, kw_only=True)
class Authorisation:
    """Each member is checked, and used up, at commit."""

    step_up_proof: str | None = None
    approved_task_id: str | None = None
    """An earlier task of the same account, whose approval may cover this request."""
    standing: StandingApproval | None = None


def with_growth(approved_rows: int) -> int:
    """An approval holds for up to a tenth more rows than the approver saw."""
    return approved_rows + approved_rows // 10
