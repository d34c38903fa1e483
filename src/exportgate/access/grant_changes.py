"""A change to one role's grant: its audit events, and whether it would undo a later change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, with_config

from exportgate.access.grant_expiry import Expiry
from exportgate.access.grant_log import Grant, LoggedGrants, differences
from exportgate.audit.events import CapChanged, Event, GrantsChanged
from exportgate.clock import timestamp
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
    sets_expiry: bool = False
    """Without it, the fields keep the expiry that they have."""
    expires_at: Expiry = None

    def applied_to(self, grant: Grant) -> Grant:
        if self.field_keys is not None:
            grant = replace(grant, field_keys=frozenset(self.field_keys))
        if self.sets_cap:
            grant = replace(grant, max_rows=self.max_rows)
        if self.sets_expiry:
            grant = replace(grant, expires_at=self.expires_at)
        if not grant.field_keys and self.sets_fields:
            grant = replace(grant, expires_at=None)  # Nothing is left that could expire.
        return replace(grant, is_expired=False)

    @property
    def sets_fields(self) -> bool:
        """Whether it sets the fields or their expiry. One event records both."""
        return self.field_keys is not None or self.sets_expiry


def check_expiry(change: GrantChange, before: Grant, now: datetime, *, from_file: bool) -> None:
    """Refuse an expiry in the past, and fields that would silently revive an expired grant."""
    if not change.sets_expiry:
        if before.is_expired and change.field_keys:
            raise problems.GRANT_EXPIRED(role=shown(change.role_id), scene=shown(change.scene))
        return
    if change.expires_at is None or change.expires_at > now:
        return
    # A file may still hold a grant that has expired, and change only its cap.
    adds_fields = not before.field_keys.issuperset(change.field_keys or ())
    if from_file and change.expires_at == before.expires_at and not adds_fields:
        return
    raise problems.EXPIRY_IN_PAST(
        role=shown(change.role_id), scene=shown(change.scene), time=change.expires_at.isoformat()
    )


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
    records_fields = change.sets_fields
    records_cap = change.sets_cap
    if records_fields and records_cap:
        has_other_expiry = after.expires_at != before.expires_at
        records_fields = after.field_keys != before.field_keys or has_other_expiry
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
        changed = GrantsChanged(
            before=_ordered_keys(before, scene),
            after=_ordered_keys(after, scene),
            previous_expires_at=_expiry_text(before),
            expires_at=_expiry_text(after),
            **common,
        )
        events.append(changed)
    if records_cap:
        events.append(CapChanged(before=before.max_rows, after=after.max_rows, **common))
    return events


def _expiry_text(grant: Grant) -> str | None:
    return timestamp(grant.expires_at) if grant.expires_at else None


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
