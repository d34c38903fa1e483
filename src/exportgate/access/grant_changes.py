"""A change to one role's grant: its audit events, and whether it would undo a later change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, with_config

from exportgate.access.grant_log import Grant, LoggedGrants, differences
from exportgate.audit.events import CapChanged, Event, GrantsChanged
from exportgate.errors import problems, shown
from exportgate.identity import Account, Role
from exportgate.scenes.scene import Scene


def _refuse_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number of rows, or null for no cap")
    return value


Cap = Annotated[Annotated[int, Field(ge=0, lt=10**12)] | None, BeforeValidator(_refuse_bool)]


@with_config(ConfigDict(revalidate_instances="always"))
@dataclass(frozen=True, kw_only=True)
class GrantChange:
    """A role's new fields in a scene, its new cap, or both."""

    role_id: str
    scene: str
    field_keys: Sequence[str] | None = None
    sets_cap: bool = False
    max_rows: Cap = None

    def applied_to(self, grant: Grant) -> Grant:
        if self.field_keys is not None:
            grant = replace(grant, field_keys=frozenset(self.field_keys))
        if self.sets_cap:
            grant = replace(grant, max_rows=self.max_rows)
        return grant


def events_for(
    change: GrantChange,
    *,
    before: Grant,
    scene: Scene,
    role: Role,
    account: Account,
    from_file: bool,
) -> list[Event]:
    """Build the audit events of a change.

    A change that sets only the fields or only the cap is always recorded. Of a change that sets
    both, only the parts that differ are.
    """
    after = change.applied_to(before)
    records_fields = change.field_keys is not None
    records_cap = change.sets_cap
    if records_fields and records_cap:
        records_fields = after.field_keys != before.field_keys
        records_cap = after.max_rows != before.max_rows

    common: dict[str, Any] = {
        "role_id": role.id,
        "role_name": role.name,
        "own_role": role.id in account.roles,
        "scene": change.scene,
        "from_file": from_file,
    }
    events: list[Event] = []
    if records_fields:
        old_keys = _ordered_keys(before, scene)
        new_keys = _ordered_keys(after, scene)
        events.append(GrantsChanged(before=old_keys, after=new_keys, **common))
    if records_cap:
        events.append(CapChanged(before=before.max_rows, after=after.max_rows, **common))
    return events


def _ordered_keys(grant: Grant, scene: Scene) -> list[str]:
    """List the keys in catalogue order. Keys that the scene no longer declares come last."""
    declared = [key for key in scene.catalogue if key in grant.field_keys]
    return declared + sorted(grant.field_keys.difference(scene.catalogue))


def refuse_stale_file(
    account: Account, changes: Sequence[GrantChange], logged: LoggedGrants, dumped_at: int | None
) -> None:
    """Refuse a grants file that would undo a change made after it was dumped.

    The account's own earlier runs of `grants apply` do not count, so that a file can be edited and
    applied again.
    """
    if dumped_at is None:
        return
    for change in changes:
        before = logged.of(change.role_id, change.scene)
        changed_keys = differences(before, change.applied_to(before))
        for key in changed_keys.intersection(before.changed_by):
            event = before.changed_by[key]
            is_own_apply = event.get("from_file") and event["account_id"] == account.id
            if event["seq"] > dumped_at and not is_own_apply:
                raise problems.GRANTS_FILE_STALE(
                    name=event["account_name"],
                    role=shown(change.role_id),
                    scene=shown(change.scene),
                )
