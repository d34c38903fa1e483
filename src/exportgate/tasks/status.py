"""A task's statuses, and the changes between them that are allowed."""

from collections.abc import Mapping
from enum import StrEnum

from exportgate.errors import ProblemError, problems
from exportgate.i18n import Message


class Status(StrEnum):
    AWAITING_APPROVAL = "awaiting_approval"
    PENDING = "pending"
    PROCESSING = "processing"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    REJECTED = "rejected"
    EXPIRED = "expired"


TRANSITIONS: Mapping[Status, set[Status]] = {
    Status.AWAITING_APPROVAL: {
        Status.PENDING,
        Status.REJECTED,
        Status.CANCELLED,
        Status.FAILED,
        Status.EXPIRED,
    },
    Status.PENDING: {Status.PROCESSING, Status.CANCELLED, Status.FAILED},
    Status.PROCESSING: {Status.COMPLETED, Status.CANCELLED, Status.FAILED},
    Status.COMPLETED: {Status.EXPIRED},
    Status.FAILED: set(),
    Status.CANCELLED: set(),
    Status.REJECTED: set(),
    Status.EXPIRED: set(),
}
"""From each status, those that a task may go to. `store.change_status` enforces it."""

UNFINISHED = (Status.AWAITING_APPROVAL, Status.PENDING, Status.PROCESSING)


def wrong_status(status: Status, *needed: Status) -> ProblemError:
    names = [Message(f"status.{one}") for one in needed]
    return problems.WRONG_STATUS(status=Message(f"status.{status}"), needed=names)
