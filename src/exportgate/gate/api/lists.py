"""`service.lists`: a scene's rows for a host's own list pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from exportgate.access.lists import Listing, Lists
from exportgate.access.options import MAX_OPTIONS, Option, Options
from exportgate.errors import problems
from exportgate.errors.validation import validate
from exportgate.gate.api.rules import Rules
from exportgate.i18n import Message
from exportgate.identity import Caller
from exportgate.intake.approvals import Approvals

ListPageSize = Annotated[int, Field(ge=1, le=100)]
_OptionValues = Annotated[list[object], Field(max_length=MAX_OPTIONS)]


@dataclass(frozen=True, kw_only=True)
class ListsApi:
    _lists: Lists
    _approvals: Approvals
    _rules: Rules

    def page(
        self,
        caller: Caller,
        scene: str,
        filters: Mapping[str, object],
        cursor: str | None = None,
        limit: int = 20,
    ) -> Listing:
        with self._rules.applied(caller, "lists.page", scene=scene, filters=filters):
            limit = validate(ListPageSize, limit, "limit")
            language = self._rules.language_of(caller)
            return self._lists.page(caller, scene, filters, cursor, limit, language)

    def options(
        self,
        caller: Caller,
        scene: str,
        filter: str,
        *,
        search: str = "",
        values: list[object] | None = None,
    ) -> Options:
        """A filter's named options in the caller's rows: those that match, or have these ids."""
        with self._rules.applied(caller, "lists.options", scene=scene):
            if values is not None:
                values = validate(_OptionValues, values, "values")
                if search:
                    raise problems.INVALID_REQUEST(faults=Message("request.search_or_values"))
            return self._lists.options(caller, scene, filter, search, values)

    def names_for_approver(self, caller: Caller, task_id: str) -> dict[str, list[Option]]:
        """By filter, the names of the ids in a request that the caller can decide.

        An approver may have no rows of their own, so these are the names that the requester has.
        """
        with self._rules.applied(caller, "lists.names_for_approver", task_id=task_id):
            plan = self._approvals.waiting_plan(caller.account, task_id)
            return self._lists.names_in(caller, plan)

    def can_see(self, caller: Caller, scene: str, key: Sequence[int | str]) -> bool:
        """Whether the row with this key is in the caller's scope now."""
        with self._rules.applied(caller, "lists.can_see", scene=scene):
            key = validate(list[object], key, "key")
            parts = len(self._rules.scenes[scene].key_parts)
            if len(key) != parts:
                raise problems.INVALID_REQUEST(faults=Message("request.key_length", count=parts))
            return self._lists.can_see(caller.account, scene, key)
