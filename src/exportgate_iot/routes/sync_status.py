"""The route that reports the state of the WeCom sync."""

from datetime import datetime

import sqlalchemy as sa
from fastapi import APIRouter, Depends
from pydantic import BaseModel

from exportgate import LinkState
from exportgate.web import CurrentCaller, refuse_unread_input
from exportgate_iot.accounts.identity import SEE_WECOM_SYNC
from exportgate_iot.database import Database
from exportgate_iot.tables.approvals import approval, attachment, wecom_sync, wecom_untied

_MAX_ERRORS_SHOWN = 100


class SyncStatus(BaseModel):
    configured: bool
    finished_at: datetime | None
    error: str | None
    pending_attachments: int
    unread_approvals: int
    failing_approvals: dict[str, str]


def sync_status_router(database: Database, configured: bool) -> APIRouter:
    router = APIRouter(tags=["WeCom"], dependencies=[Depends(refuse_unread_input)])

    @router.get("/wecom-sync")
    def sync_status(caller: CurrentCaller) -> SyncStatus:
        """How the last sync ended, and what is still to be copied."""
        caller.account.require(SEE_WECOM_SYNC)
        pending = sa.select(sa.func.count()).where(attachment.c.state == LinkState.PENDING)
        unread = sa.select(sa.func.count()).where(
            approval.c.sp_no.is_not(None), approval.c.synced_at.is_(None)
        )
        failing = sa.union_all(_sync_errors(approval), _sync_errors(wecom_untied))
        failing = failing.limit(_MAX_ERRORS_SHOWN)
        with database.reading() as connection:
            last = connection.execute(wecom_sync.select()).first()
            return SyncStatus(
                configured=configured,
                finished_at=last.finished_at if last else None,
                error=last.error if last else None,
                pending_attachments=connection.execute(pending).scalar_one(),
                unread_approvals=connection.execute(unread).scalar_one(),
                failing_approvals={
                    row.sp_no: row.sync_error for row in connection.execute(failing)
                },
            )

    return router


def _sync_errors(table: sa.Table) -> sa.Select[str, str]:
    return sa.select(table.c.sp_no, table.c.sync_error).where(table.c.sync_error.is_not(None))
