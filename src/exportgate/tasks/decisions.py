"""An approver's decision, as tasks and schedules store it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from exportgate.audit.events import Actor
from exportgate.clock import timestamp
from exportgate.errors import ProblemError, problems
from exportgate.i18n import Message


def decision_by(approver: Actor, comment: str | None, at: datetime) -> dict[str, Any]:
    return {
        "account_id": approver.account_id,
        "name": approver.account_name,
        "comment": comment,
        "at": timestamp(at),
    }


def already_decided(decision: Mapping[str, Any], outcome: Message, zone: ZoneInfo) -> ProblemError:
    """The refusal for an approver who comes too late."""
    at = datetime.fromisoformat(decision["at"]).astimezone(zone)
    when = f"{at:%Y-%m-%d %H:%M} ({zone.key})"
    return problems.ALREADY_DECIDED(name=decision["name"], outcome=outcome, at=when)
