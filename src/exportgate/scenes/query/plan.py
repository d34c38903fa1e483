"""The plan: all that was decided when an export was requested, and all that a worker may use."""

from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator

from exportgate.i18n import Language
from exportgate.scenes.context import Context
from exportgate.scenes.host_rows import HostRows
from exportgate.scope import ALL, Contact, Scope, Viewer, scope_from_json, scope_to_json

StoredScope = Annotated[
    Scope,
    PlainValidator(lambda value: value if isinstance(value, Scope) else scope_from_json(value)),
    PlainSerializer(scope_to_json),
]


class ApprovalStep(BaseModel):
    """Who may give one approval: the holders of a permission, or else these accounts."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    permission: str | None = None
    account_ids: tuple[str, ...] = ()


class DestinationRef(BaseModel):
    """A destination as it was declared when it was approved."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    address: str
    fingerprint: str


class RunRef(BaseModel):
    """Which run of which schedule an export is."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    schedule_id: str
    period: AwareDatetime | None
    advice: dict[str, Any]
    """A stored message that tells the owner how to repeat the run, if it fails."""


class ExportPlan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    scene: str
    declaration: str
    """The digest of the scene as it was declared then."""

    viewer: Viewer
    as_of: AwareDatetime
    timezone: ZoneInfo
    language: Language = "en"
    """Of the file's name and headers, and of the engine's own words in its cells."""
    link_base: str = ""
    on_screen: bool = False
    """True for a page of a list, which can show that an attachment is pending. A file cannot."""

    filters: dict[str, Any]
    order: tuple[str, ...] = ()
    """Field keys, with `-` first for descending."""
    host_rows: HostRows | None = None
    scope: StoredScope
    filter_scope: StoredScope = ALL
    """Where the viewer gets the plain values of the guarded columns that are filtered on."""
    probing: bool = False
    """A filter reads a masked or sensitive column, so even the row count reveals its values."""
    masked_filters: tuple[str, ...] = ()
    """The keys of the masked fields that the filters read."""
    row_limit: int
    needs_approval: bool = False
    approval_steps: tuple[ApprovalStep, ...] = ()
    run: RunRef | None = None
    destination: DestinationRef | None = None
    """The file goes there, and its owner cannot download it."""
    encrypted: bool = False
    marked: bool = False
    contact: Contact = Contact()
    reached_by: str | None = None
    """The medium of the owner's messages, for a worker that has no channels."""

    resolved_fields: tuple[str, ...]
    omitted_fields: tuple[str, ...] = Field((), exclude_if=lambda keys: not keys)
    """Granted keys that the request leaves out of the file. The order may still read them."""
    blank_fields: tuple[str, ...] = ()
    field_scopes: dict[str, StoredScope] = {}
    """Keys that hold in only some rows, because only some of the viewer's roles grant them."""

    slots: dict[str, int] = {}
    resolved_headers: tuple[str, ...] = ()

    @property
    def context(self) -> Context:
        return Context(self.viewer, self.as_of, self.timezone)
