"""The policy, and the decision that it gives for one request.

It decides which guards an export must pass. It never changes the columns.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from fractions import Fraction
from functools import cache
from numbers import Real
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    create_model,
)

from exportgate.access.approvers import DEFAULT_APPROVERS, MAX_STEPS, Approvers
from exportgate.errors import SetupError
from exportgate.formats import FORMATS
from exportgate.i18n import Label, Language, Message
from exportgate.identity import Account

Guard = Literal["step_up", "approval", "encryption"]
GUARDED_FILTER = "guarded_filter"
ABOUT_VALUES = frozenset({"plain_text", "masked_filter", "sensitive_fields", GUARDED_FILTER})
"""The codes of the reasons that say which guarded values an export reveals.

A schedule pauses if a run has one of them that was not approved. Its approval covers all others.
"""
INDEPENDENT_OF_COUNT = ABOUT_VALUES | {
    "needs_approval",
    "schedule",
    "untrusted_address",
    "always_encrypted",
    "plain_text_encrypted",
    "encryption_asked",
}
"""The codes of the reasons that are shown even while the number of rows is hidden.

Never list a rule that reads `facts.rows`. Whether it applies would reveal that number.
"""


def _refuse_int_subclass(value: object) -> object:
    if isinstance(value, int) and type(value) is not int:
        raise ValueError("not a plain integer")
    return value


def _require_share(share: object) -> object:
    """Unlike Pydantic's `float`, this takes any number, such as a `Decimal` or a `Fraction`."""
    if (
        isinstance(share, bool)
        or not isinstance(share, Real | Decimal)
        or not 0 < float(share) <= 1
    ):
        raise ValueError("out of range")
    return share


def _require_formats(names: object) -> object:
    if names is None:
        return None
    if not isinstance(names, list | tuple) or not names:
        raise ValueError("not a list, or empty")
    if not all(isinstance(name, str) and name in FORMATS for name in names):
        raise ValueError("not a format")
    return names


def _require_steps(steps: object) -> object:
    if not isinstance(steps, list | tuple) or not 0 < len(steps) <= MAX_STEPS:
        raise ValueError("not a list, or of a wrong length")
    if not all(isinstance(step, Approvers) for step in steps):
        raise ValueError("not approvers")
    return steps


# A description completes the sentence "The policy's … must be".
RowLimit = Annotated[
    int | None,
    Field(ge=0, description="a number of rows, or None to turn that rule off"),
    BeforeValidator(_refuse_int_subclass),
]
Share = Annotated[float, Field(description="above 0 and at most 1"), PlainValidator(_require_share)]
Flag = Annotated[bool, Field(description="True or False")]
Encryption = Literal["on_request", "plain_text", "always"]
Formats = Annotated[
    Sequence[str] | None,
    Field(description=f"a list of one or more of {', '.join(FORMATS)}, or None for all"),
    PlainValidator(_require_formats),
]
_STEPS = "a list of one or two steps, such as [Approvers.manager()]"
ApproverSteps = Annotated[
    Sequence[Approvers], Field(description=_STEPS), PlainValidator(_require_steps)
]
OptionalApproverSteps = Annotated[ApproverSteps | None, Field(description=f"{_STEPS}, or None")]


@dataclass(frozen=True, kw_only=True)
class Policy:
    """When an export needs step-up, approval or encryption. docs/guards.md explains each member.

    Each member is validated against its type, so a new one needs only its line here.
    `scenes` gives, by scene, the members that differ there.
    """

    full_rows: RowLimit = 100
    full_share: Share = 0.9
    approval_rows: RowLimit = 5_000
    daily_rows: RowLimit = 20_000
    list_rows: RowLimit = 5_000
    approve_plain_text: Flag = True
    approvers: ApproverSteps = (DEFAULT_APPROVERS,)
    plain_approvers: OptionalApproverSteps = None
    self_approval: Flag = False
    encryption: Encryption = "plain_text"
    formats: Formats = None
    scenes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        model = _members_model()
        try:
            model.model_validate(self, from_attributes=True)
        except ValidationError as error:
            raise SetupError(_describe(error, model)) from None
        members = [member.name for member in fields(self) if member.name != "scenes"]
        for scene, changes in self.scenes.items():
            unknown = [name for name in changes if name not in members]
            if unknown:
                raise SetupError(
                    f"The policy for {scene!r} sets {unknown[0]!r}, "
                    f"which is none of {', '.join(members)}."
                )
            self.of(scene)  # Building the scene's policy validates its values.

    def of(self, scene: str) -> "Policy":
        return replace(self, scenes={}, **self.scenes.get(scene, {}))

    @property
    def all_approvers(self) -> list[Approvers]:
        """Of all steps, in all scenes."""
        policies = [self, *map(self.of, self.scenes)]
        return [step for one in policies for step in (*one.approvers, *(one.plain_approvers or ()))]

    def may_ask_to_approve(self, account: Account) -> bool:
        """The default approvers always count, for requests from before a change of the policy."""
        return any(one.may_include(account) for one in (DEFAULT_APPROVERS, *self.all_approvers))

    @property
    def allowed_formats(self) -> tuple[str, ...]:
        """The first is the one to suggest."""
        return tuple(dict.fromkeys(self.formats or FORMATS))


@cache
def _members_model() -> type[BaseModel]:
    """Build a model from the typed members of `Policy`. It is strict, so "no" is not `False`."""
    members: dict[str, Any] = {member.name: member.type for member in fields(Policy)}
    del members["scenes"]
    return create_model("PolicyMembers", __config__=ConfigDict(strict=True), **members)


def _describe(error: ValidationError, model: type[BaseModel]) -> str:
    first = error.errors()[0]
    name = str(first["loc"][0])
    expected = model.model_fields[name].description
    if expected:
        return f"The policy's {name} must be {expected}."
    return f"The policy's {name} is invalid. {first['msg']}."


@dataclass(frozen=True)
class Facts:
    """What is asked for."""

    rows: int
    scope_rows: int
    """The rows in the account's scope. For a very large scope, it is only a lower bound."""
    sensitive: Sequence[Label]
    plain_text: Sequence[Label]
    probing: bool
    masked_filters: Sequence[Label]
    """The labels of the masked fields that are filtered on."""
    encrypt: bool | None
    row_limit: int
    untrusted_addresses: Sequence[str]
    """Where a file's password would go, if a session alone can change those addresses."""
    is_for_schedule: bool


@dataclass(frozen=True)
class History:
    """Rows that the account took, or can still take, from requests of the last 24 hours."""

    without_step_up: int
    """In this scene."""
    without_approval: int
    """In all scenes."""


@dataclass(frozen=True)
class Reason:
    guard: Guard
    code: str
    detail: Message

    def rendered(self, language: Language) -> dict[str, str]:
        """Render the reason for a response or an audit event."""
        return {"guard": self.guard, "code": self.code, "detail": self.detail.render(language)}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Reason":
        return cls(stored["guard"], stored["code"], Message.from_json(stored["message"]))

    def stored(self) -> dict[str, Any]:
        return {"guard": self.guard, "code": self.code, "message": self.detail.to_json()}


@dataclass(frozen=True)
class Decision:
    reasons: tuple[Reason, ...]
    rows_without_step_up: float
    """How many rows the export could have without needing step-up."""
    rows_without_approval: float

    def needs(self, guard: Guard) -> bool:
        return any(reason.guard == guard for reason in self.reasons)

    @property
    def codes(self) -> list[str]:
        return [reason.code for reason in self.reasons]

    def without_counts(self) -> "Decision":
        """Drop the reasons that reveal the number of rows, for someone who may not know it yet."""
        reasons = tuple(reason for reason in self.reasons if reason.code in INDEPENDENT_OF_COUNT)
        return replace(self, reasons=reasons)

    def why(self, *guards: Guard) -> list[Message]:
        return [reason.detail for reason in self.reasons if reason.guard in guards]


def decide(policy: Policy, facts: Facts, history: History) -> Decision:
    approval = list(_approval_reasons(policy, facts, history))
    if approval and facts.rows > facts.row_limit:
        detail = Message("guard.over_limit", limit=facts.row_limit)
        approval.append(Reason("approval", "over_limit", detail))

    step_up = []
    if approval:
        step_up.append(Reason("step_up", "needs_approval", Message("guard.needs_approval")))
    step_up += _step_up_reasons(policy, facts, history)

    encryption = list(_encryption_reasons(policy, facts))
    if encryption and facts.untrusted_addresses:
        detail = Message("guard.untrusted_address", addresses=list(facts.untrusted_addresses))
        step_up.append(Reason("step_up", "untrusted_address", detail))

    left_today = _or_unlimited(policy.daily_rows) - history.without_approval
    return Decision(
        reasons=(*step_up, *approval, *encryption),
        rows_without_step_up=_rows_below_full(policy, facts.scope_rows, history),
        rows_without_approval=min(_or_unlimited(policy.approval_rows), left_today),
    )


def _step_up_reasons(policy: Policy, facts: Facts, history: History) -> Iterator[Reason]:
    if facts.rows > _rows_below_full(policy, facts.scope_rows, history):
        text = "guard.full_export_in_parts" if history.without_step_up else "guard.full_export"
        yield Reason("step_up", "full_export", Message(text, share=policy.full_share))
    if facts.sensitive:
        detail = Message("guard.sensitive_fields", fields=list(facts.sensitive))
        yield Reason("step_up", "sensitive_fields", detail)
    if facts.probing:
        yield Reason("step_up", GUARDED_FILTER, Message("guard.guarded_filter"))


def _rows_below_full(policy: Policy, scope_rows: int, history: History) -> float:
    """Find how many more rows the account can export before that counts as a full export."""
    if policy.full_rows is None:
        return math.inf
    if scope_rows <= policy.full_rows:
        # Earlier exports do not count. Repeating one gives no more rows than the scope has.
        return policy.full_rows
    # With floats, 0.07 * 100 is slightly more than 7 and would be rounded up to 8.
    share = Fraction(str(policy.full_share))
    below_share = math.ceil(share * scope_rows) - 1
    allowed = max(policy.full_rows, below_share)
    return max(0, allowed - history.without_step_up)


def _approval_reasons(policy: Policy, facts: Facts, history: History) -> Iterator[Reason]:
    if facts.is_for_schedule:
        yield Reason("approval", "schedule", Message("guard.schedule"))
    daily_total = facts.rows + history.without_approval
    if facts.rows > _or_unlimited(policy.approval_rows):
        detail = Message("guard.many_rows", rows=facts.rows, limit=policy.approval_rows)
        yield Reason("approval", "many_rows", detail)
    elif facts.rows and daily_total > _or_unlimited(policy.daily_rows):
        detail = Message("guard.daily_rows", rows=daily_total, limit=policy.daily_rows)
        yield Reason("approval", "daily_rows", detail)
    if facts.plain_text and policy.approve_plain_text:
        detail = Message("guard.plain_text", fields=list(facts.plain_text))
        yield Reason("approval", "plain_text", detail)
    if facts.masked_filters and policy.approve_plain_text:
        detail = Message("guard.masked_filter", fields=list(facts.masked_filters))
        yield Reason("approval", "masked_filter", detail)


def _encryption_reasons(policy: Policy, facts: Facts) -> Iterator[Reason]:
    if policy.encryption == "always":
        yield Reason("encryption", "always_encrypted", Message("guard.always_encrypted"))
    elif policy.encryption == "plain_text" and facts.plain_text:
        detail = Message("guard.plain_text", fields=list(facts.plain_text))
        yield Reason("encryption", "plain_text_encrypted", detail)
    elif facts.encrypt:
        yield Reason("encryption", "encryption_asked", Message("guard.encryption_asked"))


def _or_unlimited(rows: int | None) -> float:
    return math.inf if rows is None else rows
