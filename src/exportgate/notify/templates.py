"""The messages that people are sent. The catalogues have their subjects and bodies."""

from dataclasses import dataclass
from typing import Any

from exportgate.i18n import Message


@dataclass(frozen=True)
class Mail:
    subject: Message
    body: Message


@dataclass(frozen=True)
class Template:
    name: str

    def __call__(self, **parameters: Any) -> Mail:
        flat = {name: _on_one_line(value) for name, value in parameters.items()}
        return Mail(
            subject=Message(f"mail.{self.name}.subject", **flat),
            body=Message(f"mail.{self.name}.body", **flat),
        )


def _on_one_line(value: Any) -> Any:
    """Remove line breaks, so that a user's text cannot look like a line that we wrote."""
    if isinstance(value, dict):
        return {language: _on_one_line(text) for language, text in value.items()}
    if isinstance(value, Message):
        flat = {name: _on_one_line(inner) for name, inner in value.parameters.items()}
        return Message(value.code, **flat)
    if isinstance(value, list):
        return [_on_one_line(item) for item in value]
    if isinstance(value, str):
        return " ".join(value.split())
    return value


CODE = Template("code")
PASSWORD = Template("password")
APPROVAL_WANTED = Template("approval_wanted")
APPROVED = Template("approved")
REJECTED = Template("rejected")
REQUEST_EXPIRED = Template("request_expired")
COMPLETED = Template("completed")
COMPLETED_WITH_FEWER_ROWS = Template("completed_with_fewer_rows")
FAILED = Template("failed")
UNDELIVERED = Template("undelivered")
UNCONFIRMED = Template("unconfirmed")
DELIVERY_LATE = Template("delivery_late")
SCHEDULE_WANTED = Template("schedule_wanted")
SCHEDULE_APPROVED = Template("schedule_approved")
SCHEDULE_REJECTED = Template("schedule_rejected")
SCHEDULE_DUE = Template("schedule_due")
SCHEDULE_LATE = Template("schedule_late")
SCHEDULE_PAUSED = Template("schedule_paused")
SCHEDULE_CANCELLED = Template("schedule_cancelled")
SCHEDULE_ENDING = Template("schedule_ending")
SCHEDULE_EXPIRED = Template("schedule_expired")
SCHEDULE_UNDECIDED = Template("schedule_undecided")
SCHEDULE_ORPHANED = Template("schedule_orphaned")
SCHEDULE_DAMAGED = Template("schedule_damaged")
ALERT = Template("alert")
