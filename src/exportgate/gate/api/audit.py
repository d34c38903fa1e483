"""`service.audit`: what a security officer asks. This is the log, its reports, and inquiries."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

from pydantic import BaseModel

from exportgate.access.report import SceneAccess
from exportgate.errors.validation import validate
from exportgate.gate.api.audit_search import AuditSearch
from exportgate.gate.api.paging import Page
from exportgate.gate.api.rules import Rules
from exportgate.gate.health import Health
from exportgate.gate.wiring import Parts
from exportgate.i18n import Language, Message
from exportgate.identity import Caller, Permission
from exportgate.monitoring.volume import Sums
from exportgate.tasks.request import Note
from exportgate.tracing.view import AnswerView, answer_view

EventView = dict[str, Any]


class LogStatus(BaseModel):
    signed_at: str | None
    first_bad: int | None
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class AuditApi:
    _parts: Parts
    _health: Health
    _rules: Rules

    def search(self, caller: Caller, asked: AuditSearch) -> Page[EventView]:
        with self._rules.applied(caller, "audit.search"):
            search = asked.resolved(self._parts.core.settings.timezone)
            events = self._with_texts(self._parts.audit_reader.search(caller, search), caller)
            return Page[EventView].of(events, asked.limit, cursor_of=lambda event: event["seq"])

    def timeline(self, caller: Caller, trace_or_task_id: str) -> list[EventView]:
        with self._rules.applied(caller, "audit.timeline"):
            export_id = validate(Note, trace_or_task_id, "export_id")
            return self._with_texts(self._parts.audit_reader.timeline(caller, export_id), caller)

    def access_report(self, caller: Caller) -> list[SceneAccess]:
        with self._rules.applied(caller, "audit.access_report"):
            self._parts.audit_reader.record_reading(caller, {"report": "access"})
            return self._parts.access_report.of(caller.account.tenant)

    def volume(self, caller: Caller) -> Sums:
        with self._rules.applied(caller, "audit.volume"):
            self._parts.audit_reader.record_reading(caller, {"report": "volume"})
            return self._parts.volume.of(caller.account.tenant)

    def status(self, caller: Caller) -> LogStatus:
        with self._rules.applied(caller, "audit.status"):
            caller.account.require(Permission.READ_AUDIT)
            latest = self._parts.signer.latest
            return LogStatus(
                signed_at=latest.at if latest else None,
                first_bad=latest.first_bad if latest else None,
                warnings=self._health.warnings(),
            )

    def inquire(self, caller: Caller, leak: BinaryIO, encoding: str | None = None) -> AnswerView:
        """Name the export that a leaked file or text came from."""
        with self._rules.applied(caller, "audit.inquire"):
            answer = self._parts.inquiries.make(caller, leak, encoding)
            return answer_view(answer, self._rules.language_of(caller))

    def _with_texts(self, events: list[EventView], caller: Caller) -> list[EventView]:
        language = self._rules.language_of(caller)
        for event in events:
            _add_text(event, language)
            for guard in event.get("guards") or ():
                _add_text(guard, language)
        return events


def _add_text(stored: dict[str, Any], language: Language) -> None:
    """Add `text`: the stored message in the reader's language. It is not part of the log."""
    # The first release stored translations in place of a message.
    for member in ("detail", f"detail_{language}", language):
        if member in stored:
            stored["text"] = stored[member]
    with suppress(LookupError, TypeError, ValueError, AttributeError):  # None, or a damaged one.
        stored["text"] = Message.from_json(stored["message"]).render(language)
