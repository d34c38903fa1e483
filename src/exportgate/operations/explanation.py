"""Explaining what an account's export would contain, and why, without making the export."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from exportgate.access.grants import Grants
from exportgate.access.planner import can_access
from exportgate.audit.events import AccessExplained
from exportgate.audit.log import AuditLog
from exportgate.errors import ProblemError, SetupError
from exportgate.identity import Account, Caller, Identity, Origin, asking_host
from exportgate.intake.assessment import Assessment, Assessor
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

_MAX_VALUES = 20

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
            names = ", ".join(scene.name for scene in self.scenes)
            raise SetupError(f"There is no scene {name!r}, only {names}.")
        scene = self.scenes[name]
        with asking_host():
            account = self.identity.account(account_id, tenant)
        if account is None:
            raise SetupError(
                f"The identity has no active account with the id {account_id!r}. "
                "Give --tenant if it has one."
            )
        actor = operator_actor(account.tenant)
        event = AccessExplained(scene=name, subject_id=account.id, filters=dict(filters))
        with self.state.writing() as connection:
            self.log.append(connection, actor, event)
        caller = Caller(account, Origin(actor.trace_id), token="")
        return [*self._sections(caller, scene, filters), ("State", [str(self.state)])]

    def _sections(
        self, caller: Caller, scene: Scene, filters: Mapping[str, object]
    ) -> Iterator[Section]:
        account = caller.account
        yield "Account", [_account(account)]
        yield "Roles", [_roles(account)]
        yield "Access", [_access(account, scene)]
        yield "Fields", self._fields(account, scene)
        request = ExportRequest(scene=scene.name, format="csv", filters=filters)
        try:
            assessment = self.assessor.explain(caller, request)
        except ProblemError as refusal:
            yield "Refused", [f"{refusal} [{refusal.code}]"]
            return
        query = assessment.query
        yield "Scope", _scope(query)
        yield "SQL", _sql(query)
        yield "Count", [f"{assessment.row_count:,} rows, of at most {query.plan.row_limit:,}"]
        yield "Guards", _guards(assessment)

    def _fields(self, account: Account, scene: Scene) -> list[str]:
        roles_by_key = self.grants.of_account(account, scene).roles_by_key
        lines = []
        for key in scene.catalogue:
            if key in roles_by_key:
                roles = ", ".join(sorted(roles_by_key[key])) or "super admin"
                lines.append(f"{key}: by {roles}")
            else:
                lines.append(f"{key}: not granted")
        return lines


def in_words(scope: Scope) -> str:
    match scope:
        case Everything():
            return "all rows"
        case In(dimension=dimension, values=values):
            text = f"{dimension} in {json.dumps(values[:_MAX_VALUES], ensure_ascii=False)}"
            if len(values) > _MAX_VALUES:
                text += f" and {len(values) - _MAX_VALUES:,} more"
            return text
        case And(parts) | Or(parts) if parts:
            separator = " and " if isinstance(scope, And) else " or "
            return f"({separator.join(map(in_words, parts))})"
    return "no rows"


def _account(account: Account) -> str:
    text = f"{account.name} ({account.id})"
    if account.tenant:
        text += f", of {account.tenant}"
    return text


def _roles(account: Account) -> str:
    roles = list(account.roles)
    if account.super_admin:
        roles.append("super admin")
    return ", ".join(roles) or "none"


def _access(account: Account, scene: Scene) -> str:
    if not scene.serves_tenant(account.tenant):
        return "no: of the account and the scene, only one has a tenant"
    if can_access(account, scene):
        return f"yes: it has the permission {scene.permission}"
    return f"no: it lacks the permission {scene.permission}"


def _scope(query: Query) -> list[str]:
    plan = query.plan
    narrower = [f"{key} only where {in_words(scope)}" for key, scope in plan.field_scopes.items()]
    blank = [f"{key} is blank for this viewer" for key in plan.blank_fields]
    rows = in_words(plan.scope)
    if query.scene.host_rows:
        rows += " that the host's own list gives this account"
    return [rows, *narrower, *blank]


def _guards(assessment: Assessment) -> list[str]:
    reasons = assessment.decision.reasons
    lines = [f"{reason.guard}: {reason.detail.render('en')}" for reason in reasons]
    return lines or ["none"]


def _sql(query: Query) -> list[str]:
    """The query's SQL, without the conversions to text, which would hide what matters.

    For a loaded field, it selects the id that is passed to the loader.
    """
    values = []
    for field in query.filled_fields:
        if isinstance(field, Single):
            value = field.value.batch.by if isinstance(field.value, Loaded) else field.value
            values.append(query.visible(field, value).label(field.key))
    columns = values or query.scene.key_parts
    statement = query.select(*columns).order_by(*order_by(query))
    dialect = type(query.scene.source.engine.dialect)(paramstyle="named")  # type: ignore[call-arg]
    with query.giving():
        text = str(statement.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))
    return [line.strip() for line in text.splitlines()]
