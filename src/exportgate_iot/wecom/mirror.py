"""Updates the local copy of one approval.

One transaction saves its details and the list of its files. Then each file is saved in its own
transaction. An interrupted run leaves files pending: exports notice that, and the next run copies
them. Media ids are never stored.
"""

import tempfile
from collections.abc import Sequence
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
from exportgate_iot.wecom.detail import Detail, Step, read_detail

_UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Mirror:
    database: Database
    store: AttachmentStore
    wecom: WeCom
    clock: Clock

    def refresh(self, local: sa.Row[Any]) -> None:
        """Fetch the approval whose row is `local`, and save its details and files."""
        try:
            info = self.wecom.detail(local.sp_no)
        except WeComError as error:
            was_refused = error.code and not isinstance(error, UnreachableError)
            if was_refused and local.synced_at is None:
                self._mark_unreadable(local)
            raise
        self._update(local, read_detail(info))

    def _mark_unreadable(self, local: sa.Row[Any]) -> None:
        """Record that WeCom refuses to show this approval.

        Exports then say that its files are unavailable, and do not wait for them for ever.
        """
        origin = _origin(local, _UNREADABLE)
        with self.database.writing() as connection:
            self._add_placeholder(connection, local, origin, LinkState.UNAVAILABLE)
            mark_synced = approval.update().filter_by(id=local.id).values(synced_at=self.clock())
            connection.execute(mark_synced)

    def _add_placeholder(
        self, connection: sa.Connection, local: sa.Row[Any], origin: str, state: LinkState
    ) -> None:
        """Add an attachment row without a file, unless this origin already has a row."""
        row = new_attachment(
            local.biz_type,
            local.biz_id,
            AttachmentKind.APPROVAL,
            self.clock(),
            approval_id=local.id,
            origin=origin,
            state=state,
        )
        connection.execute(self.database.upsert(attachment).on_conflict_do_nothing(), row)

    def _update(self, local: sa.Row[Any], detail: Detail) -> None:
        media_ids = {_origin(local, place): media_id for place, media_id in detail.media.items()}
        duplicates = {_origin(local, place) for place in detail.duplicate_places}
        with self.database.writing() as connection:
            self._save_summary(connection, local.id, detail)
            _save_steps(connection, local.id, detail.steps)
            pending_files = self._save_file_list(connection, local, origins=list(media_ids))
        # Try every file before reporting an error, so that one bad file does not block the rest.
        errors = []
        for file in pending_files:
            try:
                self._copy(file, media_ids.get(file.origin), is_duplicate=file.origin in duplicates)
            except UnreachableError:
                raise
            except WeComError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _save_summary(self, connection: sa.Connection, approval_id: int, detail: Detail) -> None:
        update = approval.update().values(
            status=detail.status,
            current_node_name=detail.current_node_name,
            sync_error=None,
            synced_at=self.clock(),
        )
        connection.execute(update.filter_by(id=approval_id))

    def _save_file_list(
        self, connection: sa.Connection, local: sa.Row[Any], origins: list[str]
    ) -> Sequence[sa.Row[Any]]:
        """Give each origin a row, and return the rows whose files are still to be copied."""
        # Only placeholders are deleted. A copied file stays, even if WeCom no longer lists it.
        placeholders = attachment.delete().filter_by(approval_id=local.id, file_key=None)
        connection.execute(placeholders.where(attachment.c.origin.not_in(origins)))
        for origin in origins:
            self._add_placeholder(connection, local, origin, LinkState.PENDING)
        pending = attachment.select().filter_by(approval_id=local.id, state=LinkState.PENDING)
        return connection.execute(pending.order_by("id")).all()

    def _copy(self, file: sa.Row[Any], media_id: str | None, is_duplicate: bool) -> None:
        """Download one pending file and mark it ready, or mark it unavailable if it is gone."""
        values: dict[str, Any] = {
            "state": LinkState.UNAVAILABLE,
            # A missing duplicate is not listed, because the process list has a row for that file.
            "retired_at": self.clock() if is_duplicate else None,
        }
        if media_id:
            with tempfile.TemporaryFile() as content, suppress(GoneError):
                name = self.wecom.download(media_id, content)
                values = {
                    "state": LinkState.READY,
                    "file_key": self.store.put(content),
                    "file_name": clean_name(name),
                }
        # WeCom lists one file in several places, under several ids. A file's key is the hash of its
        # content, so an equal key shows a second copy.
        same_content = attachment.select().filter_by(
            approval_id=file.approval_id, file_key=values.get("file_key", "")
        )
        update = attachment.update().filter_by(id=file.id, state=LinkState.PENDING)
        with self.database.writing() as connection:
            if connection.execute(same_content).first():
                values["retired_at"] = self.clock()
            connection.execute(update.values(values))


def _save_steps(connection: sa.Connection, approval_id: int, steps: list[Step]) -> None:
    """Replace an approval's steps. An approver who has no account is named by their WeCom id."""
    is_approver = account.c.wecom_user_id.in_({step.user_id for step in steps})
    approvers = sa.select(account.c.wecom_user_id, account.c.real_name).where(is_approver)
    names = {row.wecom_user_id: row.real_name for row in connection.execute(approvers)}
    connection.execute(approval_step.delete().filter_by(approval_id=approval_id))
    for step in steps:
        row = {
            "approval_id": approval_id,
            "acted_at": step.acted_at,
            "node_name": step.node_name,
            "approver_name": names.get(step.user_id, step.user_id),
            "decision": step.decision,
            "comment": step.comment,
            "attachment_count": step.attachment_count,
        }
        connection.execute(approval_step.insert(), row)


def _origin(local: sa.Row[Any], place: str) -> str:
    return f"wecom/{local.sp_no}/{place}"
