"""`service.saved`: the caller's saved exports."""

from dataclasses import dataclass

from exportgate.errors.validation import validate
from exportgate.gate.api.intake import IntakeApi
from exportgate.gate.api.rules import Rules
from exportgate.identity import Caller
from exportgate.schedules.requests import Name
from exportgate.schedules.saved import SavedExports, SavedExportView
from exportgate.tasks.request import ExportRequest
from exportgate.tasks.view import TaskView


@dataclass(frozen=True, kw_only=True)
class SavedApi:
    _saved: SavedExports
    _intake: IntakeApi
    _rules: Rules

    def all(self, caller: Caller) -> list[SavedExportView]:
        """By name."""
        with self._rules.applied(caller, "saved.all", while_suspended=True):
            return self._saved.listed(caller.account)

    def save(self, caller: Caller, name: str, request: ExportRequest) -> SavedExportView:
        with self._rules.applied(caller, "saved.save", scene=getattr(request, "scene", None)):
            name = validate(Name, name, "name")
            return self._saved.save(caller, name, validate(ExportRequest, request))

    def run(self, caller: Caller, saved_id: str, proof: str | None = None) -> TaskView:
        """As `intake.submit`, step-up included."""
        with self._rules.applied(caller, "saved.run"):
            request = self._saved.request_of(caller.account, saved_id)
        return self._intake.submit(caller, request, proof)

    def delete(self, caller: Caller, saved_id: str) -> None:
        with self._rules.applied(caller, "saved.delete", while_suspended=True):
            self._saved.delete(caller.account, saved_id)
