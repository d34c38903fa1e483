"""Events about access: step-up, refusals, grants, and data that is shown without a file."""

from dataclasses import asdict, dataclass
from typing import Any

from exportgate.audit.events.base import Event
from exportgate.errors import Cause


@dataclass(frozen=True, kw_only=True)
class StepUpEvent(Event):
    """The export that a step-up leads to names its challenge."""

    scene: str
    challenge_id: str
    method: str


@dataclass(frozen=True, kw_only=True)
class StepUpCodeSent(StepUpEvent):
    """A code is about to be sent."""

    type = "step_up.code_sent"


@dataclass(frozen=True, kw_only=True)
class StepUpPassed(StepUpEvent):
    """A proof was given out."""

    type = "step_up.passed"


@dataclass(frozen=True, kw_only=True)
class StepUpFailed(StepUpEvent):
    """A password or a code was wrong."""

    type = "step_up.failed"


@dataclass(frozen=True, kw_only=True)
class StepUpLocked(StepUpEvent):
    """Too many attempts failed, so step-up is locked for a while."""

    type = "step_up.locked"


@dataclass(frozen=True, kw_only=True)
class Denied(Event):
    """A request was refused, and changed nothing.

    The cause is a missing permission, an invalid parameter or an error on our side.
    """

    type = "export.denied"
    route: str
    status: int
    code: str
    detail: str
    message: dict[str, Any]
    causes: list[Cause]
    scene: str | None = None
    task_id: str | None = None
    filters: Any = None


@dataclass(frozen=True, kw_only=True)
class DenialsSummed(Event):
    """`count` refusals in one minute were over the limit, and have no events of their own."""

    type = "denials.summed"
    since: str
    count: int


@dataclass(frozen=True, kw_only=True)
class RoleEvent(Event):
    role_id: str
    role_name: str
    own_role: bool
    scene: str
    from_file: bool
    """Whether `exportgate grants apply` made the change. If false, the member is left out."""

    def members(self) -> dict[str, Any]:
        members = asdict(self)
        if not self.from_file:
            del members["from_file"]
        return members


@dataclass(frozen=True, kw_only=True)
class GrantsChanged(RoleEvent):
    """A role's fields in a scene were replaced. An expiry is left out where there is none."""

    type = "grants.changed"
    before: list[str]
    after: list[str]
    previous_expires_at: str | None = None
    expires_at: str | None = None

    def members(self) -> dict[str, Any]:
        return {name: value for name, value in super().members().items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class GrantsExpired(Event):
    """A role's fields in a scene, `before`, ended at `expires_at`."""

    type = "grants.expired"
    role_id: str
    role_name: str
    scene: str
    before: list[str]
    expires_at: str


@dataclass(frozen=True, kw_only=True)
class CapChanged(RoleEvent):
    """A role's cap on rows in a scene was set or lifted."""

    type = "limits.changed"
    before: int | None
    after: int | None


@dataclass(frozen=True, kw_only=True)
class AttachmentOpened(Event):
    """Someone was given a signed address of an attachment."""

    type = "attachment.opened"
    scene: str
    row: list[int | str]
    field: str
    ref: str


@dataclass(frozen=True, kw_only=True)
class AccessExplained(Event):
    """An operator was shown what the account `subject_id` would get, and how many rows."""

    type = "access.explained"
    scene: str
    subject_id: str
    filters: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ExportPreviewed(Event):
    """Someone was told what a request would come to. A guarded count is None."""

    type = "export.previewed"
    scene: str
    filters: dict[str, Any]
    row_count: int | None


@dataclass(frozen=True, kw_only=True)
class ListRead(Event):
    """Someone was shown a page of a scene's list."""

    type = "list.read"
    scene: str
    filters: dict[str, Any]
    row_count: int


@dataclass(frozen=True, kw_only=True)
class OptionsRead(ListRead):
    """Someone was shown a filter's named options. They count as rows of the scene's list."""

    options_of: str
