"""Asking for a schedule. It is assessed as an export is, and always needs step-up and approval."""

import json
import uuid
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from typing import Annotated

import sqlalchemy as sa
from pydantic import ConfigDict, Field, StringConstraints, with_config

from exportgate.access.approvers import Route
from exportgate.audit.events import Actor
from exportgate.destinations.registry import Destinations
from exportgate.errors import problems
from exportgate.errors.validation import invalid_request
from exportgate.i18n import in_language
from exportgate.identity import Account, Caller, Identity
from exportgate.intake.assessment import Assessment, Assessor
from exportgate.intake.challenges import step_up_required
from exportgate.intake.encryption import require_encryption
from exportgate.intake.step_up import StepUps
from exportgate.notify.outbox import Outbox
from exportgate.scenes.query.plan import DestinationRef
from exportgate.scenes.relative_days import has_relative_days
from exportgate.schedules.lifecycle import ScheduleLifecycle
from exportgate.schedules.schedule import LIVE, Schedule
from exportgate.schedules.store import schedule_table
from exportgate.schedules.timetable import Timetable
from exportgate.settings import Settings
from exportgate.state import State, lock, tenant_key
from exportgate.tasks.pause import hold_off_pause
from exportgate.tasks.request import ExportRequest

MAX_DAYS = 90
_MAX_LIVE_SCHEDULES = 50
_LEAST_DEFAULT_CEILING = 1_000

Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$"
    ),
]
_ShortText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]


@with_config(ConfigDict(revalidate_instances="always"))
@dataclass(frozen=True)
class ScheduleTerms:
    """What a schedule asks for beside its export. docs/schedules.md explains each member."""

    cron: _ShortText
    timezone: _ShortText | None = None
    destination: _ShortText | None = None
    name: Name | None = None
    max_rows: Annotated[int, Field(ge=1, strict=True)] | None = None
    days: Annotated[int, Field(ge=1, le=MAX_DAYS, strict=True)] = MAX_DAYS


@dataclass(frozen=True, kw_only=True)
class ScheduleRequests:
    state: State
    assessor: Assessor
    step_ups: StepUps
    identity: Identity
    destinations: Destinations
    lifecycle: ScheduleLifecycle
    outbox: Outbox
    settings: Settings

    def submit(
        self,
        caller: Caller,
        request: ExportRequest,
        terms: ScheduleTerms,
        *,
        proof: str | None,
        console_url: str | None,
    ) -> Schedule:
        def has_step_up(assessment: Assessment) -> bool:
            return bool(proof and self.step_ups.is_live(caller, proof, assessment.digest))

        if not request.reason:
            raise invalid_request([{"type": "missing", "loc": ("reason",)}])
        timetable = Timetable.read(terms.cron, terms.timezone or self.settings.timezone.key)
        asked = json.dumps([request.to_json(), asdict(terms)])
        assessment = self.assessor.assess(
            caller, request, rerun_of=None, may_count=has_step_up, schedule=asked
        )
        require_encryption(assessment, self.outbox)
        route = assessment.route(self.identity)
        why = assessment.disclosed_decision.why("approval")
        approvers = route.first_contacts(self.identity, why)
        schedule = self._new(assessment, request, terms, timetable, route, console_url)

        account = caller.account
        with self.state.writing() as connection:
            lock(connection, "intake", tenant_key(account.tenant), account.id)
            hold_off_pause(connection)
            self.assessor.require_room(connection, account, request.scene)
            _require_room(connection, account)
            step_up = None
            if proof and assessment.is_counted:
                step_up = self.step_ups.redeem(connection, caller, proof, assessment.digest)
            if step_up:
                self.lifecycle.ask(connection, schedule, approvers)
                self.lifecycle.create(connection, schedule, Actor.of(caller), step_up)
                return schedule
        raise step_up_required(
            self.step_ups,
            assessment,
            self.settings.language,
            needs_approval=True,
            proof_rejected=bool(proof),
        )

    def _new(
        self,
        assessment: Assessment,
        request: ExportRequest,
        terms: ScheduleTerms,
        timetable: Timetable,
        route: Route,
        console_url: str | None,
    ) -> Schedule:
        caller = assessment.caller
        scene = assessment.query.scene
        plan = assessment.query.plan
        ends_at = plan.as_of + timedelta(days=terms.days)
        if timetable.first(plan.as_of, ends_at) is None:
            raise problems.NEVER_RUNS(days=terms.days)
        if has_relative_days(scene, request.filters):
            self._require_same_days(timetable, plan.as_of, ends_at)
        decided = {
            "approval_steps": tuple(route.steps),
            "destination": self._destination(terms.destination, caller.account, scene.name),
            "encrypted": assessment.decision.needs("encryption"),
            "contact": caller.contact,
        }
        as_typed = replace(assessment.request, filters=scene.without_paging(request.filters))
        return Schedule(
            id=uuid.uuid4().hex,
            trace_id=caller.origin.trace_id,
            name=terms.name or in_language(scene.label, plan.language),
            request_json=as_typed.to_json(),
            cron=timetable.cron,
            timezone=timetable.zone,
            ends_at=ends_at,
            max_rows=_ceiling(assessment, terms.max_rows),
            plan=plan.model_copy(update=decided),
            counted_rows=assessment.row_count,
            guards=[reason.stored() for reason in assessment.decision.reasons],
            untrusted_addresses=list(assessment.untrusted_addresses),
            console_url=console_url,
            contact=caller.contact,
        )

    def _destination(self, name: str | None, account: Account, scene: str) -> DestinationRef | None:
        if not name:
            return None
        found = self.destinations.require(name, account.tenant, scene)
        return DestinationRef(name=found.name, address=found.address, fingerprint=found.fingerprint)

    def _require_same_days(self, timetable: Timetable, start: datetime, end: datetime) -> None:
        """Filters count days in the deployment's zone.

        If it is another day there when the schedule runs, "yesterday" is not what its owner means.
        A change of the clocks could then also skip one day and repeat another.
        """
        data_zone = self.settings.timezone
        if timetable.zone.key == data_zone.key:
            return
        for period in timetable.periods(start, end):
            local = period.astimezone(timetable.zone)
            if local.date() != period.astimezone(data_zone).date():
                raise problems.OTHER_DAY_IN_DATA(at=f"{local:%Y-%m-%d %H:%M}", zone=data_zone.key)


def _ceiling(assessment: Assessment, asked: int | None) -> int:
    """Nothing here may depend on a guarded count, which its requester must not learn yet."""
    plan = assessment.query.plan
    known_rows = 0 if plan.probing else assessment.row_count
    if asked is not None and known_rows > asked:
        raise problems.OVER_CEILING(limit=asked)
    wanted = asked or max(_LEAST_DEFAULT_CEILING, 2 * known_rows)
    return assessment.format.capped(min(wanted, plan.row_limit))


def _require_room(connection: sa.Connection, account: Account) -> None:
    live = sa.select(sa.func.count()).select_from(schedule_table)
    live = live.filter_by(tenant=tenant_key(account.tenant), owner_id=account.id)
    count = connection.scalar(live.where(schedule_table.c.status.in_(LIVE))) or 0
    if count >= _MAX_LIVE_SCHEDULES:
        raise problems.TOO_MANY_SCHEDULES(limit=_MAX_LIVE_SCHEDULES)
