"""Delivering completed files to their destinations, with retries. Any number may run at once.

An attempt takes a lease and a new number. Only the newest attempt may publish the file.

A file is never published twice. An attempt stores the id of its draft just before it publishes.
While an id is stored, the file is sent again only after that draft has been found and removed.
"""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import sqlalchemy as sa

from exportgate.access.planner import Planner
from exportgate.audit import events
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock
from exportgate.destinations import Destination
from exportgate.destinations.base import Outcome
from exportgate.destinations.registry import Destinations
from exportgate.errors import ProblemError, causes_of, failures, problems
from exportgate.identity import Identity, asking_host
from exportgate.keys import Keys
from exportgate.notify import templates
from exportgate.settings import Settings
from exportgate.state import State
from exportgate.storage import CHUNK_BYTES, Storage
from exportgate.tasks import retries
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.seal import unsealed
from exportgate.tasks.status import Status
from exportgate.tasks.steps import LeaseLostError
from exportgate.tasks.store import find_task, save_part, update_task
from exportgate.tasks.tables import delivery_table
from exportgate.tasks.task import Delivery, File, Task, stored_error

logger = logging.getLogger(__name__)

_LEASE = timedelta(minutes=2)
"""It must exceed the time limit of one call to a destination."""
_RENEW_AFTER = timedelta(seconds=10)


@dataclass(kw_only=True)
class _Attempt:
    task: Task
    file: File
    file_key: str
    number: int
    destination: Destination
    draft_id: str | None
    """Of this attempt or an earlier one. See `Delivery.draft_id`."""


@dataclass(frozen=True, kw_only=True)
class Courier:
    state: State
    storage: Storage
    destinations: Destinations
    planner: Planner
    identity: Identity
    lifecycle: Lifecycle
    log: AuditLog
    keys: Keys
    settings: Settings
    clock: Clock

    def deliver_due(self, destination: Destination) -> None:
        delivery = delivery_table.c
        due = sa.select(delivery.task_id).filter_by(destination=destination.name)
        due = due.where(delivery.due_at <= self.clock()).order_by(delivery.due_at)
        with self.state.reading() as connection:
            task_ids = list(connection.scalars(due))
        for task_id in task_ids:
            attempt = self._take(task_id, destination)
            if attempt:
                with suppress(LeaseLostError):
                    self._try(attempt)

    def _take(self, task_id: str, destination: Destination) -> _Attempt | None:
        now = self.clock()
        with self.state.writing() as connection:
            task = find_task(connection, task_id, lock=True)
            if not (task and task.delivery and task.file and task.file_key):
                return None
            due_at = task.delivery.due_at
            if due_at is None or due_at > now or task.status_at(now) is not Status.COMPLETED:
                return None
            number = task.delivery.attempts + 1
            save_part(
                connection, task, replace(task.delivery, attempts=number, due_at=now + _LEASE)
            )
        return _Attempt(
            task=task,
            file=task.file,
            file_key=task.file_key,
            number=number,
            destination=destination,
            draft_id=task.delivery.draft_id,
        )

    def _try(self, attempt: _Attempt) -> None:
        try:
            outcome = self._outcome_of_draft(attempt)
            if outcome is Outcome.WITHDRAWN:
                outcome = self._send(attempt)
        except LeaseLostError:
            raise
        except ProblemError as error:
            self._record_failure(attempt, error)
            return
        except Exception:
            self._record_failure(attempt, problems.INTERNAL())
            raise
        if outcome is Outcome.ARRIVED:
            self._record_delivery(attempt)
        else:
            self._record_unconfirmed(attempt)

    def _send(self, attempt: _Attempt) -> Outcome:
        """Raises if the file may be sent again, or if that cannot be found out yet."""
        self._require_allowed(attempt)
        try:
            attempt.destination.put(
                attempt.task.file_name,
                self._chunks(attempt),
                size=attempt.file.size,
                before_publish=partial(self._confirm, attempt),
            )
        except ProblemError:
            # The last step's answer may be lost. Look at once, before the receiver takes the file.
            outcome = self._outcome_of_draft(attempt)
            if outcome is Outcome.WITHDRAWN:
                raise
            return outcome
        return Outcome.ARRIVED

    def _outcome_of_draft(self, attempt: _Attempt) -> Outcome:
        """It is `WITHDRAWN` too if no attempt has begun to publish."""
        if attempt.draft_id is None:
            return Outcome.WITHDRAWN
        self._require_approved_place(attempt)
        outcome = attempt.destination.outcome_of(
            attempt.task.file_name, size=attempt.file.size, draft_id=attempt.draft_id
        )
        if outcome is Outcome.WITHDRAWN:
            attempt.draft_id = None
            self._renew(attempt)
        return outcome

    def _require_allowed(self, attempt: _Attempt) -> None:
        """As for a download, the owner must still have the scene."""
        self._require_approved_place(attempt)
        task = attempt.task
        with asking_host():
            owner = self.identity.account(task.owner_id, task.tenant or None)
        if owner is None:
            raise problems.SCHEDULE_OWNER_INACTIVE()
        self.planner.scene_for(owner, task.scene)

    def _require_approved_place(self, attempt: _Attempt) -> None:
        task = attempt.task
        approved = unsealed(self.keys, task).destination
        is_own_file = attempt.file_key.startswith(f"{task.folder}/")
        if not (approved and approved.name == attempt.destination.name and is_own_file):
            raise failures.SNAPSHOT_DAMAGED()
        self.destinations.require_unchanged(approved, task.tenant or None, task.scene)

    def _chunks(self, attempt: _Attempt) -> Iterator[bytes]:
        """The destination asks for these only once it is connected."""
        digest = hashlib.sha256()
        with self.storage.open(attempt.file_key) as file:
            self._record_start(attempt)
            renewed_at = self.clock()
            for chunk in iter(partial(file.read, CHUNK_BYTES), b""):
                if self.clock() - renewed_at >= _RENEW_AFTER:
                    self._renew(attempt)
                    renewed_at = self.clock()
                digest.update(chunk)
                yield chunk
        if digest.hexdigest() != attempt.file.sha256:
            raise failures.PART_DAMAGED()

    def _confirm(self, attempt: _Attempt, draft_id: str) -> None:
        self._require_allowed(attempt)
        self._renew(attempt, draft_id)
        attempt.draft_id = draft_id

    def _renew(self, attempt: _Attempt, draft_id: str | None = None) -> None:
        with self._under_lease(attempt) as (connection, task, delivery):
            renewed = replace(delivery, due_at=self.clock() + _LEASE, draft_id=draft_id)
            save_part(connection, task, renewed)

    def _record_start(self, attempt: _Attempt) -> None:
        with self._under_lease(attempt) as (connection, task, _):
            save_part(connection, task, replace(attempt.file, downloaded=True))
            place = attempt.destination
            event = task.event(
                events.DeliveryStarted, destination=place.name, address=place.address
            )
            self.log.append(connection, task.owner, event)

    def _record_delivery(self, attempt: _Attempt) -> None:
        """The file is there. That is recorded even if the lease was lost in the last moment."""
        now = self.clock()
        place = attempt.destination
        with self.state.writing() as connection:
            task = find_task(connection, attempt.task.id, lock=True)
            if task is None or task.delivery is None or task.delivery.delivered_at:
                return
            delivered = replace(
                task.delivery, due_at=None, delivered_at=now, error=None, draft_id=None
            )
            task = save_part(connection, task, delivered)
            task = save_part(connection, task, replace(attempt.file, downloaded=True))
            task = self._shorten_life(connection, task)
            event = task.event(
                events.ExportDelivered,
                destination=place.name,
                address=place.address,
                file_size=attempt.file.size,
            )
            self.log.append(connection, task.owner, event)

    def _record_unconfirmed(self, attempt: _Attempt) -> None:
        error = stored_error(problems.DELIVERY_UNCONFIRMED())
        with self._under_lease(attempt) as (connection, task, delivery):
            task = save_part(connection, task, replace(delivery, error=error))
            task = self._shorten_life(connection, task)
            self.lifecycle.give_up_delivery(connection, task)

    def _shorten_life(self, connection: sa.Connection, task: Task) -> Task:
        """A file that no longer waits for its destination is kept as long as any other."""
        if task.status != Status.COMPLETED:
            return task
        kept_for = timedelta(minutes=self.settings.file_minutes)
        return update_task(connection, task, expires_at=self.clock() + kept_for)

    def _record_failure(self, attempt: _Attempt, error: ProblemError) -> None:
        details = {"trace_id": attempt.task.trace_id, "code": error.code}
        logger.warning("a delivery failed", extra=details | {"causes": causes_of(error)})
        pause = retries.pause_after(attempt.number)
        with self._under_lease(attempt) as (connection, task, delivery):
            waiting = replace(delivery, due_at=self.clock() + pause, error=stored_error(error))
            save_part(connection, task, replace(waiting, draft_id=attempt.draft_id))
            if attempt.number == retries.TELL_OWNER_AFTER:
                self.lifecycle.notify_owner(
                    connection,
                    task,
                    templates.DELIVERY_LATE,
                    destination=attempt.destination.label,
                    why=error.detail,
                )

    @contextmanager
    def _under_lease(self, attempt: _Attempt) -> Iterator[tuple[sa.Connection, Task, Delivery]]:
        """A withdrawn or expired file has no due time, which ends every lease on it."""
        with self.state.writing() as connection:
            task = find_task(connection, attempt.task.id, lock=True)
            delivery = task.delivery if task else None
            if not (task and delivery and delivery.due_at and delivery.attempts == attempt.number):
                raise LeaseLostError
            yield connection, task, delivery
