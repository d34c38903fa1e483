"""Saved exports: requests that their owner has named, to run again.

One gives no right. Each run is a new request, through every guard.
"""

import uuid
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from exportgate.clock import Clock, Time
from exportgate.errors import problems, shown
from exportgate.identity import Account, Caller
from exportgate.intake.assessment import Assessor
from exportgate.state import Instant, State, lock, metadata, tenant_column, tenant_key
from exportgate.tasks.request import ExportRequest, request_from_json
from exportgate.tasks.task import is_task_id

_MAX_SAVED = 100

saved_table = sa.Table(
    "tb_export_saved",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    tenant_column(),
    sa.Column("owner_id", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("request_json", sa.Text, nullable=False),
    sa.Column("saved_at", Instant, nullable=False),
    sa.UniqueConstraint("tenant", "owner_id", "name", name="uq_saved_name"),
)


class SavedExportView(BaseModel):
    id: str
    name: str
    scene: str
    format: str
    filters: dict[str, Any]
    order: list[str]
    options: dict[str, Any]
    reason: str | None
    saved_at: Time


@dataclass(frozen=True, kw_only=True)
class SavedExports:
    state: State
    assessor: Assessor
    clock: Clock

    def listed(self, account: Account) -> list[SavedExportView]:
        with self.state.reading() as connection:
            rows = connection.execute(_own(account).order_by("name")).all()
        return [_view_of(row) for row in rows]

    def request_of(self, account: Account, saved_id: str) -> ExportRequest:
        with self.state.reading() as connection:
            return request_from_json(_find(connection, account, saved_id).request_json)

    def save(self, caller: Caller, name: str, request: ExportRequest) -> SavedExportView:
        """Refuses a request that could not run today. Its relative days are kept as typed."""
        account = caller.account
        planned = self.assessor.plan_only(caller, request)
        filters = planned.query.scene.without_paging(request.filters)
        add = saved_table.insert().values(
            id=uuid.uuid4().hex,
            tenant=tenant_key(account.tenant),
            owner_id=account.id,
            name=name,
            request_json=replace(planned.request, filters=filters).to_json(),
            saved_at=self.clock(),
        )
        with self.state.writing() as connection:
            lock(connection, "saved exports", tenant_key(account.tenant), account.id)
            names = list(connection.scalars(_own(account).with_only_columns(saved_table.c.name)))
            if name in names:
                raise problems.NAME_TAKEN(name=shown(name))
            if len(names) >= _MAX_SAVED:
                raise problems.TOO_MANY_SAVED(limit=_MAX_SAVED)
            return _view_of(connection.execute(add.returning(saved_table)).one())

    def delete(self, account: Account, saved_id: str) -> None:
        with self.state.writing() as connection:
            row = _find(connection, account, saved_id)
            connection.execute(saved_table.delete().filter_by(id=row.id))


def _own(account: Account) -> sa.Select[Any]:
    return saved_table.select().filter_by(tenant=tenant_key(account.tenant), owner_id=account.id)


def _find(connection: sa.Connection, account: Account, saved_id: str) -> sa.Row[Any]:
    row = None
    if is_task_id(saved_id):  # The two kinds of id have one form.
        row = connection.execute(_own(account).filter_by(id=saved_id)).first()
    if row is None:
        raise problems.SAVED_EXPORT_NOT_FOUND()
    return row


def _view_of(row: sa.Row[Any]) -> SavedExportView:
    request = request_from_json(row.request_json)
    return SavedExportView(
        id=row.id,
        name=row.name,
        scene=request.scene,
        format=request.format,
        filters=dict(request.filters),
        order=list(request.order),
        options=request.options,
        reason=request.reason,
        saved_at=row.saved_at,
    )
