"""Bringing one approval's local copy up to date.

Its details and the list of its files are saved in one transaction, and then each file in one of its own. A run that is
cut off leaves files pending, which exports notice and the next run copies. Media ids are never stored.
"""

import tempfile
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from exportgate import AttachmentStore, Clock, LinkState
from exportgate_iot.attachments import clean_name, new_attachment
from exportgate_iot.constants import AttachmentKind
from exportgate_iot.database import Database
from exportgate_iot.tables.approvals import approval, approval_step, attachment
from exportgate_iot.tables.people import account
from exportgate_iot.wecom.client import GoneError, UnreachableError, WeCom, WeComError
from exportgate_iot.wecom.detail import Detail, read_detail

_UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Mirror:
    database: Database
    store: AttachmentStore
    wecom: WeCom
    clock: Clock

    def refresh(self, known: sa.Row[Any]) -> None:
        try:
            info = self.wecom.detail(known.sp_no)
        except WeComError as error:
            if error.code and known.synced_at is None and not isinstance(error, UnreachableError):
                self._mark_unreadable(known)
            raise
        self._update(known, read_detail(info))

    def _mark_unreadable(self, known: sa.Row[Any]) -> None:
        """WeCom will not show this approval. Exports say that its files are unavailable, and do not wait for ever."""
        with self.database.writing() as connection:
            self._expect(connection, known, _origin(known, _UNREADABLE), LinkState.UNAVAILABLE)
            connection.execute(
                approval.update().filter_by(id=known.id).values(synced_at=self.clock())
            )

    def _expect(
        self, connection: sa.Connection, known: sa.Row[Any], origin: str, state: LinkState
    ) -> None:
        more = {"approval_id": known.id, "origin": origin, "state": state}
        row = new_attachment(
            known.biz_type, known.biz_id, AttachmentKind.APPROVAL, self.clock(), **more
        )
        connection.execute(self.database.upsert(attachment).on_conflict_do_nothing(), row)

    def _update(self, known: sa.Row[Any], detail: Detail) -> None:
        media = {_origin(known, place): media_id for place, media_id in detail.media.items()}
        with self.database.writing() as connection:
            self._save_summary(connection, known.id, detail)
            stale = attachment.delete().filter_by(approval_id=known.id, file_key=None)
            connection.execute(stale.where(attachment.c.origin.not_in(media)))
            for origin in media:
                self._expect(connection, known, origin, LinkState.PENDING)
            pending = (
                attachment.select()
                .filter_by(approval_id=known.id, state=LinkState.PENDING)
                .order_by("id")
            )
            files = connection.execute(pending).all()
        faults, echoes = [], {_origin(known, place) for place in detail.echoes}
        for file in files:
            try:
                self._copy(file, media.get(file.origin), file.origin in echoes)
            except UnreachableError:
                raise
            except WeComError as fault:
                faults.append(fault)
        if faults:
            raise faults[0]

    def _save_summary(self, connection: sa.Connection, approval_id: int, detail: Detail) -> None:
        summary = {
            "status": detail.status,
            "current_node_name": detail.current_node_name,
            "sync_error": None,
        }
        connection.execute(
            approval.update().filter_by(id=approval_id).values(**summary, synced_at=self.clock())
        )
        staff = sa.select(*account.c["wecom_user_id", "real_name"])
        staff = staff.where(account.c.wecom_user_id.in_({step.user_id for step in detail.steps}))
        names = {row.wecom_user_id: row.real_name for row in connection.execute(staff)}
        connection.execute(approval_step.delete().filter_by(approval_id=approval_id))
        for step in detail.steps:
            row = {name: value for name, value in vars(step).items() if name != "user_id"}
            named = {
                "approval_id": approval_id,
                "approver_name": names.get(step.user_id, step.user_id),
            }
            connection.execute(approval_step.insert(), row | named)

    def _copy(self, file: sa.Row[Any], media_id: str | None, echo: bool) -> None:
        copied: dict[str, Any] = {
            "state": LinkState.UNAVAILABLE,
            "retired_at": self.clock() if echo else None,
        }
        if media_id:
            with tempfile.TemporaryFile() as content, suppress(GoneError):
                name = self.wecom.download(media_id, content)
                copied = {
                    "state": LinkState.READY,
                    "file_key": self.store.put(content),
                    "file_name": clean_name(name),
                }
        with self.database.writing() as connection:
            # WeCom lists one file in several places under several ids. Its key here is the hash of its content.
            twin = attachment.select().filter_by(
                approval_id=file.approval_id, file_key=copied.get("file_key", "")
            )
            if connection.execute(twin).first():
                copied["retired_at"] = self.clock()
            connection.execute(
                attachment.update().filter_by(id=file.id, state=LinkState.PENDING).values(copied)
            )


def _origin(known: sa.Row[Any], place: str) -> str:
    return f"wecom/{known.sp_no}/{place}"
