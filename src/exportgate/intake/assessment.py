"""The first step of intake: work out a request's fields, rows and guards.

Nothing is stored here. `commit.py` is the second step.
"""

import hashlib
import json
import math
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from exportgate.access.approvers import Route, steps_for
from exportgate.access.omission import label_in_order
from exportgate.access.planner import Planner, host_rows_of
from exportgate.access.policy import Decision, Facts, History, Policy, decide
from exportgate.access.suspensions import refuse_if_suspended
from exportgate.clock import Clock
from exportgate.errors import problems
from exportgate.formats import FORMATS, FileFormat
from exportgate.identity import Account, Caller, Identity, asking_host
from exportgate.intake.formats import require_offered
from exportgate.intake.usage import usage_of
from exportgate.keys import Keys
from exportgate.notify.outbox import Outbox
from exportgate.scenes.hand_written import Parameter
from exportgate.scenes.query.ordering import omitted_fields_in_order
from exportgate.scenes.query.query import Query
from exportgate.scenes.relative_days import with_days_resolved
from exportgate.scope import ALL
from exportgate.settings import Settings
from exportgate.state import State
from exportgate.tasks.pause import refuse_if_paused
from exportgate.tasks.request import ExportRequest

# The account's scope is counted only as far as could make the export a full one. This leaves room
# for the account's other requests meanwhile.
_SCOPE_COUNT_ROOM = 25_000


@dataclass(frozen=True, kw_only=True)
class Assessment:
    caller: Caller
    request: ExportRequest
    """Without paging keys, with its relative days as dates, and its order in the clean form."""
    rerun_of: str | None
    schedule: str | None = None
    """In the request for a schedule, all that it asks for, as one text."""
    query: Query
    roles_by_key: Mapping[str, set[str]]
    policy: Policy
    """The scene's."""
    history: History
    untrusted_addresses: Sequence[str]
    task_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    """The id that the task will have. Set it to store a request at most once."""
    is_counted: bool = False
    row_count: int = 0
    scope_rows: int = 0

    @property
    def format(self) -> type[FileFormat]:
        return FORMATS[self.request.format]

    @property
    def decision(self) -> Decision:
        return decide(self.policy, self._facts(), self.history)

    @property
    def disclosed_decision(self) -> Decision:
        """What the caller may be told of the decision before the guards are passed."""
        return self.decision.without_counts() if self.query.plan.probing else self.decision

    @property
    def digest(self) -> str:
        """What a step-up proof is bound to: the whole request, and the fields that it gives.

        Also any untrusted addresses, so that the password goes where the challenge said.
        """
        whole = [self.request.to_json(), self.rerun_of, self.query.plan.resolved_fields]
        whole += [self.schedule, *self.untrusted_addresses]
        return hashlib.sha256(json.dumps(whole).encode()).hexdigest()

    def route(self, identity: Identity) -> Route:
        """Who is to approve the request. A filter on a masked field counts as plain access."""
        account = self.caller.account
        approvers = self.policy.approvers
        facts = self._facts()
        if facts.plain_text or facts.masked_filters:
            approvers = self.policy.plain_approvers or approvers
        return Route(
            steps=steps_for(approvers, identity, account),
            tenant=account.tenant,
            owner_id=account.id,
            self_approval=self.policy.self_approval,
        )

    def _facts(self) -> Facts:
        """All that the policy's rules may go by. Add to it here for a new rule."""
        query = self.query
        plan = query.plan
        sensitive = [field.label for field in query.filled_fields if field.sensitive]
        plain_text = [field.label for field in query.unmasked_fields]
        in_order = omitted_fields_in_order(query)
        sensitive += [label_in_order(field) for field in in_order if field.sensitive]
        plain_text += [label_in_order(field) for field in in_order if field.masked]
        return Facts(
            rows=self.row_count,
            scope_rows=self.scope_rows,
            sensitive=sensitive,
            plain_text=plain_text,
            probing=plan.probing,
            masked_filters=[query.scene.catalogue[key].label for key in plan.masked_filters],
            encrypt=self.request.encrypt,
            row_limit=self.format.capped(plan.row_limit),
            untrusted_addresses=self.untrusted_addresses,
            is_for_schedule=self.schedule is not None,
        )


@dataclass(frozen=True, kw_only=True)
class Assessor:
    state: State
    planner: Planner
    identity: Identity
    outbox: Outbox
    policy: Policy
    keys: Keys
    settings: Settings
    clock: Clock

    def assess(
        self,
        caller: Caller,
        request: ExportRequest,
        *,
        rerun_of: str | None,
        may_count: Callable[[Assessment], bool],
        schedule: str | None = None,
    ) -> Assessment:
        """Raises a refusal if the account may not have this at all.

        The count of a guarded filter reveals hidden values, and so does the time that it takes.
        Such a request is left uncounted unless `may_count` allows it.
        """
        self._require_scene_and_format(caller.account, request)
        # This comes first, so that a refused request runs no count in the business database.
        with self.state.reading() as connection:
            history = self.require_room(connection, caller.account, request.scene)
        assessment = replace(self._plan(caller, request, rerun_of, history), schedule=schedule)
        if assessment.query.plan.probing and not may_count(assessment):
            return assessment
        return self._count(assessment)

    def explain(self, caller: Caller, request: ExportRequest) -> Assessment:
        """For an operator: as `assess`, but always counted, and also while intake is paused."""
        with self.state.reading() as connection:
            refuse_if_suspended(connection, self.keys, caller.account)
            usage = usage_of(connection, caller.account, request.scene, self.clock())
        return self._count(self._plan(caller, request, None, usage.history))

    def plan_only(self, caller: Caller, request: ExportRequest) -> Assessment:
        """The fields and the scope that a request would have now. Nothing is counted."""
        self._require_scene_and_format(caller.account, request)
        return self._plan(caller, request, None, History(without_step_up=0, without_approval=0))

    def require_room(self, connection: sa.Connection, account: Account, scene: str) -> History:
        """Refuse if the account may start no export now. Gives what it has exported lately."""
        refuse_if_suspended(connection, self.keys, account)
        refuse_if_paused(connection, account.id)
        usage = usage_of(connection, account, scene, self.clock())
        if usage.unfinished_tasks >= self.settings.max_unfinished_tasks:
            raise problems.TOO_MANY_TASKS(limit=self.settings.max_unfinished_tasks)
        return usage.history

    def _require_scene_and_format(self, account: Account, request: ExportRequest) -> None:
        scene = self.planner.scene_for(account, request.scene)
        policy = self.policy.of(scene.name)
        require_offered(request.format, scene=scene.name, policy=policy, settings=self.settings)

    def _plan(
        self, caller: Caller, request: ExportRequest, rerun_of: str | None, history: History
    ) -> Assessment:
        scene = self.planner.scene_for(caller.account, request.scene)
        today = self.clock().astimezone(self.settings.timezone).date()
        request = replace(request, filters=with_days_resolved(scene, request.filters, today))
        planned = self.planner.plan_export(
            caller.account,
            request.scene,
            request.filters,
            request.order,
            plain=request.plain,
            omit=request.omit,
            language=caller.origin.language,
        )
        query = planned.query
        clean_request = replace(
            request,
            filters=query.scene.without_paging(request.filters),
            order=query.plan.order,
            reason=request.reason or None,
        )
        return Assessment(
            caller=caller,
            request=clean_request,
            rerun_of=rerun_of,
            query=query,
            roles_by_key=planned.roles_by_key,
            policy=self.policy.of(request.scene),
            history=history,
            untrusted_addresses=self._untrusted_addresses(caller),
        )

    def _untrusted_addresses(self, caller: Caller) -> list[str]:
        with asking_host():
            if self.identity.has_trusted_addresses(caller.account):
                return []
        return list(self.outbox.addresses(caller.contact).values())

    def _count(self, uncounted: Assessment) -> Assessment:
        """Both counts are taken in one transaction, so that the one is a share of the other."""

        def count(connection: sa.Connection) -> Assessment:
            query, rows = self.planner.count(uncounted.query, uncounted.request.filters, connection)
            if not query.plan.probing:  # As for the other limits, a guarded count must wait.
                uncounted.format.require_within_max_rows(rows)
            counted = replace(uncounted, query=query, row_count=rows, is_counted=True)
            return replace(counted, scope_rows=_count_scope(counted, connection))

        return uncounted.query.read(count)


def _count_scope(assessment: Assessment, connection: sa.Connection) -> int:
    """The rows that the account could get from the scene with no filter."""
    query = assessment.query
    policy = assessment.policy
    with_earlier = assessment.row_count + assessment.history.without_step_up
    if any(isinstance(declared, Parameter) for declared in query.scene.filters.values()):
        # Hand-written SQL cannot run without its parameters. Fail closed: assume that the account
        # has no other rows than those that it has asked for.
        return with_earlier
    if not query.plan.filters or policy.full_rows is None:
        return assessment.row_count
    enough = math.ceil((with_earlier + _SCOPE_COUNT_ROOM) / policy.full_share)
    host_rows = host_rows_of(query.scene, query.plan.viewer, {})
    no_filters = {"filters": {}, "filter_scope": ALL, "host_rows": host_rows}
    unfiltered = query.plan.model_copy(update=no_filters)
    return Query(query.scene, unfiltered).count(connection, enough)
