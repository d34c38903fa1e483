"""`service.grants`: reading and changing which fields a role may export."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from exportgate.access.grants import GrantChange, Grants, RoleGrants
from exportgate.errors.validation import validate
from exportgate.gate.api.rules import Rules
from exportgate.identity import Caller, Role


@dataclass(frozen=True, kw_only=True)
class GrantsApi:
    _grants: Grants
    _rules: Rules

    def roles(self, caller: Caller) -> Sequence[Role]:
        """The roles whose grants the caller may manage."""
        with self._rules.applied(caller, "grants.roles"):
            return self._grants.manageable_roles(caller.account)

    def read(self, caller: Caller, role_id: str | None = None) -> RoleGrants:
        """Of one role, or of all that the caller manages."""
        with self._rules.applied(caller, "grants.read"):
            return self._grants.of_roles(caller.account, role_id)

    def replace(
        self,
        caller: Caller,
        role_id: str,
        scene: str,
        field_keys: Iterable[str],
        *,
        expires_at: datetime | Literal["never"] | None = None,
    ) -> None:
        """Make these the role's only fields in the scene. Without `expires_at`, an expiry stays."""
        with self._rules.applied(caller, "grants.replace", scene=scene):
            if isinstance(field_keys, Iterable) and not isinstance(field_keys, str):
                field_keys = list(field_keys)
            keys = list(validate(list[str], field_keys, "field_keys"))
            change = GrantChange(
                role_id=role_id,
                scene=scene,
                field_keys=keys,
                sets_expiry=expires_at is not None,
                expires_at=None if expires_at == "never" else expires_at,
            )
            self._grants.save(caller, validate(GrantChange, change))

    def save(
        self, caller: Caller, change: GrantChange, versions: Collection[str] | None = None
    ) -> RoleGrants:
        """With `versions`, the role's grants must still be at one of them."""
        with self._rules.applied(caller, "grants.save", scene=change.scene):
            return self._grants.save(caller, validate(GrantChange, change), versions)

    def save_file(
        self,
        caller: Caller,
        changes: Sequence[GrantChange],
        *,
        versions: Collection[str] | None,
        dumped_at: int | None,
    ) -> RoleGrants:
        """Save all changes or none. `dumped_at` is the revision that they were worked out from."""
        with self._rules.applied(caller, "grants.save_file"):
            changes = validate(list[GrantChange], changes, "changes")
            return self._grants.save_file(caller, changes, versions, dumped_at)

    def check_file(
        self, caller: Caller, changes: Sequence[GrantChange], *, dumped_at: int | None
    ) -> None:
        """Raise what `save_file` would raise, and save nothing."""
        with self._rules.applied(caller, "grants.check_file"):
            changes = validate(list[GrantChange], changes, "changes")
            self._grants.check_file(caller.account, changes, dumped_at)
