"""`service.tracing`: which export a leak came from, and which exports held a value."""

from dataclasses import dataclass, replace
from typing import Annotated, BinaryIO

from pydantic import BeforeValidator, StringConstraints

from exportgate.clock import timestamp
from exportgate.errors.validation import validate
from exportgate.gate.api.paging import PageSize
from exportgate.gate.api.rules import Rules
from exportgate.gate.wiring import Parts
from exportgate.i18n import Message
from exportgate.identity import Caller, Permission
from exportgate.review.case_file import case_file
from exportgate.tracing.view import AnswerView, LookupView, answer_view, lookup_view


def _as_typed(value: object) -> object:
    """A program may send an id as a number. A pasted text may bring invisible characters."""
    if type(value) is int:
        return str(value)
    return value.strip("\ufeff\u200b\u200e\u202a\u202c\u202d") if isinstance(value, str) else value


SoughtValue = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=1000),
    BeforeValidator(_as_typed),
]


@dataclass(frozen=True, kw_only=True)
class TracingApi:
    _parts: Parts
    _rules: Rules

    def inquire(self, caller: Caller, leak: BinaryIO, encoding: str | None = None) -> AnswerView:
        """Name the export that a leaked file or text came from."""
        with self._rules.applied(caller, "tracing.inquire"):
            return self._inquire(caller, leak, encoding)

    def case_file(self, caller: Caller, leak: BinaryIO, encoding: str | None = None) -> bytes:
        """The same answer as a PDF. The inquiry is made anew, since no answer is kept."""
        core = self._parts.core
        words = self._rules.wording_for(caller)
        with self._rules.applied(caller, "tracing.case_file"):
            answer = self._inquire(caller, leak, encoding)
            now = f"{words.time(timestamp(core.clock()))} ({words.zone.key})"
            asked = [
                (words.say("case.asked_by"), f"{caller.account.name} ({caller.account.id})"),
                (words.say("member.at"), now),
                (words.say("member.trace_id"), caller.origin.trace_id),
            ]
            return case_file(answer, asked, words, core.settings)

    def look_up(
        self,
        caller: Caller,
        value: str,
        *,
        scene: str | None = None,
        cursor: str | None = None,
        limit: int = 100,
    ) -> LookupView:
        """The exports that held an id or a phone number, newest first."""
        scenes = self._parts.scenes
        with self._rules.applied(caller, "tracing.look_up", scene=scene):
            caller.account.require(Permission.INQUIRE)
            result = self._parts.lookups.make(
                caller,
                validate(SoughtValue, value, "value"),
                scene=scenes[scene].name if scene else None,
                after=cursor,
                limit=validate(PageSize, limit, "limit"),
            )
            result = replace(result, notes=result.notes + self._notes_on_log())
            return lookup_view(result, scenes, self._rules.language_of(caller))

    def _inquire(self, caller: Caller, leak: BinaryIO, encoding: str | None) -> AnswerView:
        answer = self._parts.inquiries.make(caller, leak, encoding)
        answer = replace(answer, notes=answer.notes + self._notes_on_log())
        return answer_view(answer, self._rules.language_of(caller))

    def _notes_on_log(self) -> list[Message]:
        self._parts.look_for_missing_events()
        first_bad = self._parts.signer.first_bad
        return [Message("trace.log_tampered", seq=str(first_bad))] if first_bad else []
