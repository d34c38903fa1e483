"""Why an account gets what it gets: its request, worked out as far as it can be without making it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from exportgate.access.grants import Grants
from exportgate.access.planner import can_access
from exportgate.audit.events import AccessExplained
from exportgate.audit.log import AuditLog
from exportgate.errors import ProblemError, SetupError
from exportgate.identity import Account, Caller, Identity, Origin, asking_host
from exportgate.intake.assessment import Assessor
from exportgate.operations.operator import operator_actor
from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Single
from exportgate.scenes.query.ordering import order_by
from exportgate.scenes.query.query import Query
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import Scene
from exportgate.scope import And, Everything, In, Or, Scope
from exportgate.state import State
from exportgate.tasks.request import ExportRequest

_MOST_VALUES = 20

Section = tuple[str, list[str]]


@dataclass(frozen=True)
class Explainer:
    state: State
    scenes: Registry
    identity: Identity
    grants: Grants
    assessor: Assessor
    log: AuditLog

    def explain(
        self, name: str, account_id: str, tenant: str | None, filters: Mapping[str, object]
    ) -> list[Section]:
        if name not in self.scenes:
            raise SetupError(
                f"There is no scene {name!r}, only {', '.join(scene.name for scene in self.scenes)}."
            )
        scene = self.scenes[name]
        with asking_host():
            account = self.identity.account(account_id, tenant)
        if account is None:
            raise SetupError(
                f"The identity has no active account with the id {account_id!r}. Give --tenant if it has one."
            )
        actor = operator_actor(account.tenant)
        with self.state.writing() as connection:
            self.log.append(
                connection,
                actor,
                AccessExplained(scene=name, subject_id=account.id, filters=dict(filters)),
            )
        caller = Caller(account, Origin(actor.trace_id), token="")
        return [*self._sections(caller, scene, filters), ("State", [str(self.state)])]

    def _sections(
        self, caller: Caller, scene: Scene, filters: Mapping[str, object]
    ) -> Iterator[Section]:
        account = caller.account
        yield (
            "Account",
            [
                f"{account.name} ({account.id})"
                + (f", of {account.tenant}" if account.tenant else "")
            ],
        )
        yield (
            "Roles",
            [
                ", ".join([*account.roles, *(["super admin"] if account.super_admin else [])])
                or "none"
            ],
        )
        yield "Access", [_access(account, scene)]
        granting = self.grants.of_account(account, scene).roles_by_key
        granted = {
            key: f"by {', '.join(sorted(roles)) or 'super admin'}"
            for key, roles in granting.items()
        }
        yield "Fields", [f"{key}: {granted.get(key, 'not granted')}" for key in scene.catalogue]
        try:
            assessment = self.assessor.preview(caller, ExportRequest(scene.name, "csv", filters))
        except ProblemError as refusal:
            yield "Refused", [f"{refusal} [{refusal.code}]"]
            return
        query = assessment.query
        plan = query.plan
        narrower = [
            f"{key} only where {in_words(scope)}" for key, scope in plan.field_scopes.items()
        ]
        blank = [f"{key} is blank for this viewer" for key in plan.blank_fields]
        yield "Scope", [in_words(plan.scope), *narrower, *blank]
        yield "SQL", _sql(query)
        yield "Count", [f"{assessment.row_count:,} rows, of at most {plan.row_limit:,}"]
        yield (
            "Guards",
            [
                f"{reason.guard}: {reason.detail.render('en')}"
                for reason in assessment.decision.reasons
            ]
            or ["none"],
        )


def in_words(scope: Scope) -> str:
    match scope:
        case Everything():
            return "all rows"
        case In(dimension=dimension, values=values):
            more = f" and {len(values) - _MOST_VALUES:,} more" if len(values) > _MOST_VALUES else ""
            return f"{dimension} in {json.dumps(values[:_MOST_VALUES], ensure_ascii=False)}{more}"
        case And(parts) | Or(parts) if parts:
            return (
                "("
                + (" and " if isinstance(scope, And) else " or ").join(map(in_words, parts))
                + ")"
            )
    return "no rows"


def _access(account: Account, scene: Scene) -> str:
    if not scene.serves_tenant(account.tenant):
        return "no: of the account and the scene, only one has a tenant"
    return f"{'yes: it has' if can_access(account, scene) else 'no: it lacks'} the permission {scene.permission}"


def _sql(query: Query) -> list[str]:
    """Without the conversions to text, which would hide what matters. For a loaded field, it has the loader's id."""
    values = []
    for field in query.filled_fields:
        if isinstance(field, Single):
            value = field.value.batch.by if isinstance(field.value, Loaded) else field.value
            values.append(query.visible(field, value).label(field.key))
    statement = query.select(*values or query.scene.key_parts).order_by(*order_by(query))
    plainly = type(query.scene.source.engine.dialect)(paramstyle="named")  # type: ignore[call-arg]
    with query.giving():
        text = str(statement.compile(dialect=plainly, compile_kwargs={"literal_binds": True}))
    return [line.strip() for line in text.splitlines()]
