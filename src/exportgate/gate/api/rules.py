"""The rules for every call to the application API: the rate limit, and the audit of refusals."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus

from exportgate.access.suspensions import refuse_if_suspended
from exportgate.audit.denials import Denials, keepable
from exportgate.audit.events import Actor, Denied
from exportgate.errors import ProblemError, SetupError, causes_of, problems
from exportgate.i18n import Language
from exportgate.identity import Account, Caller, Origin, Permission
from exportgate.keys import Keys
from exportgate.review.wording import Wording
from exportgate.scenes.registry import Registry
from exportgate.settings import Settings
from exportgate.state import State
from exportgate.tasks.task import is_task_id

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Call:
    """What a call was for. This goes into the audit event if the call is refused."""

    action: str
    origin: Origin
    account: Account | None = None
    scene: object = None
    filters: object = None
    task_id: object = None


@dataclass(frozen=True, kw_only=True)
class Rules:
    state: State
    keys: Keys
    denials: Denials
    scenes: Registry
    settings: Settings

    @contextmanager
    def applied(
        self,
        caller: Caller,
        action: str,
        *,
        scene: object = None,
        filters: object = None,
        task_id: object = None,
        while_suspended: bool = False,
    ) -> Iterator[Call]:
        """Refuse a caller who is over the rate limit, and record any refusal from the block."""
        call = Call(
            action=caller.origin.route or action,
            origin=caller.origin,
            account=caller.account,
            scene=scene,
            filters=filters,
            task_id=task_id,
        )
        with self.recording(call):
            self.denials.refuse_flood(caller.account)
            if not while_suspended:
                self._refuse_suspended_officer(caller.account)
            yield call

    @contextmanager
    def recording(self, call: Call) -> Iterator[None]:
        """An unexpected error becomes the problem `internal`, since its text may hold a value."""
        try:
            yield
        except ProblemError as refusal:
            self.record(call, refusal)
            raise
        except SetupError as error:
            self.record(call, as_internal(error))
            error.is_recorded = True
            raise
        except Exception as error:
            fault = as_internal(error)
            self.record(call, fault)
            raise fault from error

    def recording_errors(self, call: Call, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """For a file that is still being sent after its call has returned."""
        with self.recording(call):
            yield from chunks

    def record(self, call: Call, refusal: ProblemError) -> None:
        """Write the refusal's event, once.

        Raises another problem if the event cannot be written, or past the limit on refusals.
        """
        if refusal.is_recorded:
            return
        refusal.is_recorded = True
        if _is_fault(refusal):
            _log_fault(call, refusal)
        try:
            self.denials.record(Actor.at(call.origin, call.account), self._event(call, refusal))
        except ProblemError as instead:
            instead.is_recorded = True
            raise

    def language_of(self, caller: Caller) -> Language:
        return caller.origin.language or self.settings.language

    def wording_for(self, caller: Caller) -> Wording:
        language = self.language_of(caller)
        return Wording(scenes=self.scenes, language=language, zone=self.settings.timezone)

    def _refuse_suspended_officer(self, account: Account) -> None:
        """They lose the engine's permissions too. Exports and lists check every account."""
        if any(account.can(permission) for permission in Permission):
            with self.state.reading() as connection:
                refuse_if_suspended(connection, self.keys, account)

    def _event(self, call: Call, refusal: ProblemError) -> Denied:
        return Denied(
            route=call.action,
            status=refusal.problem.status,
            code=refusal.code,
            detail=str(refusal),
            message=refusal.detail.to_json(),
            causes=causes_of(refusal) if _is_fault(refusal) else [],
            scene=self._known_scene(call.scene),
            filters=keepable(call.filters),
            task_id=_valid_task_id(call.task_id),
        )

    def _known_scene(self, scene: object) -> str | None:
        if isinstance(scene, str) and scene in self.scenes:
            return scene
        return None


def as_internal(error: Exception) -> ProblemError:
    fault = problems.INTERNAL()
    fault.__cause__ = error
    fault.is_recorded = isinstance(error, SetupError) and error.is_recorded
    return fault


def _valid_task_id(task_id: object) -> str | None:
    if isinstance(task_id, str) and is_task_id(task_id):
        return task_id
    return None


def _is_fault(refusal: ProblemError) -> bool:
    is_server_error = refusal.problem.status >= HTTPStatus.INTERNAL_SERVER_ERROR
    return is_server_error and refusal.problem is not problems.INTAKE_PAUSED


def _log_fault(call: Call, fault: ProblemError) -> None:
    trace_id = call.origin.trace_id
    line = f"request {trace_id} failed with {fault.code}"
    if isinstance(fault.__cause__, SetupError):  # Its text is ours, and holds no values.
        line += f": {fault.__cause__}"
    logger.error(line, extra={"trace_id": trace_id, "code": fault.code, "causes": causes_of(fault)})
