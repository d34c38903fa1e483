"""`Service`: an open application, and the only way in for routes, commands and hosts."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

from exportgate.console import Console
from exportgate.errors import ProblemError
from exportgate.gate import upkeep
from exportgate.gate.api.approvals import ApprovalsApi
from exportgate.gate.api.audit import AuditApi
from exportgate.gate.api.catalogue import CatalogueApi
from exportgate.gate.api.downloads import DownloadsApi
from exportgate.gate.api.grants import GrantsApi
from exportgate.gate.api.intake import IntakeApi
from exportgate.gate.api.lists import ListsApi
from exportgate.gate.api.rules import Call, Rules
from exportgate.gate.api.saved import SavedApi
from exportgate.gate.api.schedules import SchedulesApi
from exportgate.gate.api.signals import SignalsApi
from exportgate.gate.api.tasks import TasksApi, TaskViews
from exportgate.gate.api.tracing import TracingApi
from exportgate.gate.health import Health
from exportgate.gate.jobs import Job, Jobs
from exportgate.gate.wiring import Parts
from exportgate.identity import Caller, Origin, identify
from exportgate.operations.explanation import Section
from exportgate.tasks.leases import Selection
from exportgate.tasks.steps import Stage

if TYPE_CHECKING:
    from fastapi import APIRouter


@dataclass(frozen=True)
class Chore:
    """An application's periodic job.

    Each serving process runs it at start, and again after each pause of `seconds`. The process may
    stop in the middle of a run.
    """

    name: str
    seconds: float
    run: Callable[["Service"], object]
    at_close: bool = False
    """Whether it runs once more when the service closes."""
    patience: float = math.inf
    """If one run takes this many seconds, health warns that it is not answering."""


class Service:
    """Get one from `ExportGate.open`. docs/python-api.md describes its parts."""

    def __init__(
        self,
        parts: Parts,
        *,
        console: Console,
        routers: Sequence["APIRouter"],
        chores: Sequence[Chore],
        origins: Sequence[str],
    ) -> None:
        core = parts.core
        self._parts = parts
        self._rules = rules = Rules(
            state=core.state,
            keys=core.keys,
            denials=parts.denials,
            scenes=parts.scenes,
            settings=core.settings,
        )

        # What the application declared.
        self.settings = core.settings
        self.scenes = parts.scenes
        self.clock = core.clock
        self.console = console
        self.routers = routers
        self.origins = origins
        self.login_cookies = parts.identity.cookies
        self.login_headers = parts.identity.headers

        # For the process that runs the service.
        self.jobs = Jobs(core.clock)
        self.health = Health(parts, self.jobs)
        self.leases = parts.runner.leases
        for job in upkeep.engine_jobs(parts, self.health):
            self.jobs.add(job)
        for chore in chores:
            self.jobs.add(self._as_job(chore))

        # The application API.
        views = TaskViews(rules=rules, outbox=core.outbox, clock=core.clock)
        self.catalogue = CatalogueApi(
            _scenes=parts.scenes,
            _grants=parts.grants,
            _policy=parts.assessor.policy,
            _is_approver=parts.is_approver,
            _rules=rules,
        )
        self.intake = IntakeApi(_parts=parts, _rules=rules, _views=views)
        self.tasks = TasksApi(_core=core, _rules=rules, _views=views)
        self.approvals = ApprovalsApi(
            _approvals=parts.approvals, _requesters=parts.requesters, _rules=rules, _views=views
        )
        self.saved = SavedApi(_saved=parts.saved, _intake=self.intake, _rules=rules)
        self.schedules = SchedulesApi(_parts=parts, _rules=rules, _views=views)
        self.downloads = DownloadsApi(_parts=parts, _rules=rules)
        self.lists = ListsApi(_lists=parts.lists, _approvals=parts.approvals, _rules=rules)
        self.grants = GrantsApi(_grants=parts.grants, _rules=rules)
        self.audit = AuditApi(_parts=parts, _health=self.health, _rules=rules)
        self.signals = SignalsApi(_parts=parts, _rules=rules)
        self.tracing = TracingApi(_parts=parts, _rules=rules)
        self.attachment_store = parts.attachment_store

    def log_in(self, token: str | None, origin: Origin) -> Caller:
        """Ask the host whose token this is.

        Raises `unauthenticated` unless it belongs to an active account.
        """
        with self._rules.recording(Call(action=origin.route or "log_in", origin=origin)):
            return identify(self._parts.identity, token, origin)

    def record_refusal(self, call: Call, refusal: ProblemError) -> None:
        """For a refusal that comes from outside the API, such as that of an unreadable body.

        Raises another problem if it cannot be recorded, or past the limit on refusals.
        """
        self._rules.record(call, refusal)

    def caller_if_any(self, token: str | None, origin: Origin) -> Caller | None:
        """Whom to record a refusal against, if it came before the login was checked."""
        try:
            return identify(self._parts.identity, token, origin)
        except ProblemError:
            return None

    def explain(
        self, scene: str, account_id: str, tenant: str | None, filters: Mapping[str, object]
    ) -> list[Section]:
        """For an operator: what an account's export would be, and why. It is audited."""
        return self._parts.explainer.explain(scene, account_id, tenant, filters)

    def work(self, stages: Collection[Stage] = tuple(Stage)) -> bool:
        """Run one due step of some task, in this process. Gives False if none was due."""
        return self._parts.runner.run_next(Selection(stages))

    def sweep(self) -> None:
        """Delete what has expired. A serving process does this every few seconds."""
        upkeep.sweep(self._parts)

    def close(self) -> None:
        """Afterwards every event is signed, and is in the shipped file."""
        for job in self.jobs:
            if job.at_close:
                self.jobs.run(job)
        self._parts.core.close()
        self.scenes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _as_job(self, chore: Chore) -> Job:
        return Job(
            name=chore.name,
            seconds=chore.seconds,
            run=partial(chore.run, self),
            at_close=chore.at_close,
            patience=chore.patience,
        )
