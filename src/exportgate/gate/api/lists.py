"""`service.lists`: a scene's rows for a host's own list pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from exportgate.access.lists import Listing, Lists
from exportgate.errors import problems
from exportgate.errors.validation import validate
from exportgate.gate.api.rules import Rules
from exportgate.i18n import Message
from exportgate.identity import Caller

ListPageSize = Annotated[int, Field(ge=1, le=100)]


@dataclass(frozen=True, kw_only=True)
class ListsApi:
    _lists: Lists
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

    def can_see(self, caller: Caller, scene: str, key: Sequence[int | str]) -> bool:
        """Whether the row with this key is in the caller's scope now."""
        with self._rules.applied(caller, "lists.can_see", scene=scene):
            key = validate(list[object], key, "key")
            parts = len(self._rules.scenes[scene].key_parts)
            if len(key) != parts:
                raise problems.INVALID_REQUEST(faults=Message("request.key_length", count=parts))
            return self._lists.can_see(caller.account, scene, key)
