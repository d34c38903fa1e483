"""From a request to a stored task. A request that is refused leaves nothing behind."""

import re
import secrets
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import sqlalchemy as sa

from exportgate.access.admission import Admission
from exportgate.errors import problems
from exportgate.formats import CsvProfile, FormatName
from exportgate.identity import Account, Caller
from exportgate.keys import Keys
from exportgate.scope import scope_to_json
from exportgate.state import State, lock, tenant_key
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.seal import sealed
from exportgate.tasks.task import UNFINISHED, Status, Task, owned_by, task_table


@dataclass(frozen=True)
class ExportRequest:
    scene: str
    format: FormatName
    filters: Mapping[str, object] = field(default_factory=dict)
    csv_profile: CsvProfile = "excel"
    reason: str | None = None


@dataclass(frozen=True)
class Intake:
    state: State
    admission: Admission
    lifecycle: Lifecycle
    keys: Keys
    max_unfinished: int
    wake_workers: Callable[[], None]

    def submit(self, caller: Caller, request: ExportRequest) -> Task:
        account = caller.account
        scene = self.admission.scene_for(account, request.scene)
        with self.state.reading() as connection:  # Spares the business database a count that would be in vain.
            self._refuse_if_busy(connection, account)
        admitted = self.admission.admit(account, request.scene, request.filters)
        task_id = uuid.uuid4().hex
        row = {
            "id": task_id,
            "trace_id": caller.origin.trace_id,
            "tenant": tenant_key(account.tenant),
            "owner_id": account.id,
            "owner_name": account.name,
            "ip": caller.origin.ip,
            "user_agent": caller.origin.user_agent,
            "scene": scene.name,
            "format": request.format,
            "csv_profile": request.csv_profile,
            "reason": request.reason,
            "given_filters": scene.without_paging(request.filters),
            "status": Status.PENDING,
            "counted_rows": admitted.row_count,
            "row_count": admitted.row_count,
            "file_name": _file_name(scene.label, request.format),
            "created_at": admitted.snapshot.as_of,
            **sealed(self.keys, task_id, admitted.snapshot),
        }
        with self.state.writing() as connection:
            lock(connection, "intake", tenant_key(account.tenant), account.id)
            self._refuse_if_busy(connection, account)
            task = Task(**connection.execute(task_table.insert().returning(task_table), row).mappings().one())
            self.lifecycle.requested(connection, task, scope_to_json(admitted.snapshot.scope))
        self.wake_workers()
        return task

    def _refuse_if_busy(self, connection: sa.Connection, account: Account) -> None:
        unfinished = sa.select(sa.func.count()).where(owned_by(account), task_table.c.status.in_(UNFINISHED))
        if connection.execute(unfinished).scalar_one() >= self.max_unfinished:
            raise problems.TOO_MANY_TASKS(limit=self.max_unfinished)


def _file_name(label: str, extension: str) -> str:
    """It says nothing of who or when, and holds nothing that a header, a shell or a spreadsheet would act on."""
    stem = re.sub(r"\W+", "_", label).strip("_")[:40] or "export"
    return f"{stem}-{secrets.token_hex(6)}.{extension}"
