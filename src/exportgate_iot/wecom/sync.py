"""One run of the sync: find new approvals, then refresh every one that can still change."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from exportgate import AttachmentStore, Clock, LinkState, ProblemError
from exportgate_iot.constants import ApprovalSource, ApprovalStatus, Business
from exportgate_iot.database import Database
from exportgate_iot.tables.approvals import (
    approval,
    attachment,
    wecom_sync,
    wecom_template,
    wecom_untied,
)
from exportgate_iot.tables.trade import recharge, refund
from exportgate_iot.wecom.client import ForbiddenError, UnreachableError, WeCom, WeComError
from exportgate_iot.wecom.detail import Detail, read_detail
from exportgate_iot.wecom.mirror import Mirror

_FIRST_LOOK_BACK = timedelta(days=90)
_KEEP_UNLINKED_FOR = timedelta(days=14)
_ABANDONED_STATUSES = (ApprovalStatus.REJECTED, ApprovalStatus.WITHDRAWN, ApprovalStatus.DELETED)
_OVERLAP = timedelta(minutes=10)
# A decided approval can still be withdrawn or get a comment with a file, whose id lasts three days.
_WATCH_DECIDED_FOR = timedelta(days=180)
_WATCH_DECIDED_EVERY = timedelta(hours=12)
_MAX_ERRORS_SAVED = 20

_RECORD_NUMBERS = {Business.REFUND: refund.c.refund_no, Business.RECHARGE: recharge.c.recharge_no}


@dataclass
class Synced:
    approvals: int = 0
    faults: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sync:
    database: Database
    wecom: WeCom
    templates: Mapping[Business, str]
    clock: Clock

    def run(self, store: AttachmentStore) -> Synced:
        """Run the sync once. Runs may overlap, because every write is idempotent."""
        outcome = Synced()
        mirror = Mirror(self.database, store, self.wecom, self.clock)
        try:
            self._list_templates(outcome)
            for unlinked in self._unlinked_approvals():
                with self._recording_errors(outcome, unlinked.sp_no):
                    detail = read_detail(self.wecom.detail(unlinked.sp_no))
                    self._link_to_record(unlinked, detail)
            for local in self._approvals_to_refresh():
                with self._recording_errors(outcome, local.sp_no):
                    mirror.refresh(local)
                    outcome.approvals += 1
        except (UnreachableError, ProblemError) as error:
            outcome.faults.insert(0, f"The sync stopped: {error}")
        summary = "\n".join(outcome.faults[:_MAX_ERRORS_SAVED])
        self._save_status(finished_at=self.clock(), error=summary or None)
        return outcome

    def claim_run(self, every: timedelta) -> bool:
        """Claim this period's run. Of several processes, only the first to ask gets True."""
        now = self.clock()
        ensure_row = self.database.upsert(wecom_sync).values(id=1).on_conflict_do_nothing()
        is_due = wecom_sync.c.due_at.is_(None) | (wecom_sync.c.due_at <= now)
        claim = wecom_sync.update().where(is_due).values(due_at=now + every)
        with self.database.writing() as connection:
            connection.execute(ensure_row)
            return connection.execute(claim).rowcount == 1

    @contextmanager
    def _recording_errors(self, outcome: Synced, sp_no: str) -> Iterator[None]:
        """Catch and save one approval's error, so that the sync goes on with the others."""
        try:
            yield
        except UnreachableError:
            raise
        except WeComError as error:
            outcome.faults.append(f"Approval {sp_no}: {error}")
            with self.database.writing() as connection:
                for table in (approval, wecom_untied):
                    update = table.update().filter_by(sp_no=sp_no).values(sync_error=str(error))
                    connection.execute(update)

    def _list_templates(self, outcome: Synced) -> None:
        """Stop the sync if every template is forbidden, since the application is set up wrongly.

        Going on would mark the files of all unread approvals as unavailable.
        """
        forbidden = 0
        for business, template in self.templates.items():
            with self._recording_errors(outcome, f"list of template {template}"):
                try:
                    self._list_new(business, template)
                except ForbiddenError as error:
                    forbidden += 1
                    if forbidden == len(self.templates):
                        raise UnreachableError(str(error)) from None
                    raise

    def _list_new(self, business: Business, template: str) -> None:
        """Save the numbers of the approvals that were submitted since the last listing.

        `listed_until` moves forward only after the whole period is listed. So after an error, the
        next run lists the same period again.
        """
        now = self.clock()
        last_listing = sa.select(wecom_template.c.listed_until).filter_by(template=template)
        with self.database.reading() as connection:
            listed_until = connection.scalar(last_listing)
        since = now - _FIRST_LOOK_BACK
        if listed_until:
            since = listed_until - _OVERLAP

        add_unlinked = self.database.upsert(wecom_untied).on_conflict_do_nothing()
        for sp_no in self.wecom.approval_numbers(template, since, now):
            with self.database.writing() as connection:
                if not connection.scalar(sa.select(approval.c.id).filter_by(sp_no=sp_no)):
                    row = {"sp_no": sp_no, "biz_type": business, "found_at": now}
                    connection.execute(add_unlinked, row)

        save_progress = (
            self.database.upsert(wecom_template)
            .values(template=template, listed_until=now)
            .on_conflict_do_update(index_elements=["template"], set_={"listed_until": now})
        )
        with self.database.writing() as connection:
            connection.execute(save_progress)

    def _unlinked_approvals(self) -> list[sa.Row[Any]]:
        """Return the approvals that have no record yet, after deleting those that are too old."""
        with self.database.writing() as connection:
            cutoff = self.clock() - _KEEP_UNLINKED_FOR
            connection.execute(wecom_untied.delete().where(wecom_untied.c.found_at < cutoff))
            return list(connection.execute(wecom_untied.select().order_by(wecom_untied.c.id)))

    def _link_to_record(self, unlinked: sa.Row[Any], detail: Detail) -> None:
        """Link an approval to the one record whose number is in its form.

        An approval of another template is dropped. So is an abandoned one without exactly one
        record. Any other without exactly one record raises an error, and is tried in the next run.
        """
        with self.database.writing() as connection:
            if detail.template == self.templates.get(unlinked.biz_type):
                record_ids = _records_named_in(connection, unlinked.biz_type, detail.texts)
                if len(record_ids) == 1:
                    row = {
                        "biz_type": unlinked.biz_type,
                        "biz_id": record_ids[0],
                        "source": ApprovalSource.WECOM,
                        "sp_no": unlinked.sp_no,
                        "status": detail.status,
                        "submitted_at": detail.submitted_at,
                    }
                    connection.execute(self.database.upsert(approval).on_conflict_do_nothing(), row)
                elif detail.status not in _ABANDONED_STATUSES:
                    raise WeComError(
                        f"its form holds the numbers of {len(record_ids)} records, not of one"
                    )
            connection.execute(wecom_untied.delete().filter_by(id=unlinked.id))

    def _approvals_to_refresh(self) -> list[sa.Row[Any]]:
        """Return the approvals that may have changed, those that have waited longest first.

        WeCom lists approvals only by submission time. To find changes, we must fetch each again.
        """
        now = self.clock()
        is_unsettled = (
            approval.c.synced_at.is_(None)
            | approval.c.sync_error.is_not(None)
            | (approval.c.status == ApprovalStatus.PENDING)
        )
        has_pending_files = sa.exists().where(
            attachment.c.approval_id == approval.c.id, attachment.c.state == LinkState.PENDING
        )
        is_watched = approval.c.submitted_at > now - _WATCH_DECIDED_FOR
        is_stale = approval.c.synced_at <= now - _WATCH_DECIDED_EVERY
        query = (
            approval.select()
            .where(approval.c.source == ApprovalSource.WECOM, approval.c.sp_no.is_not(None))
            .where(is_unsettled | has_pending_files | (is_watched & is_stale))
            .order_by(approval.c.synced_at.asc().nulls_first(), approval.c.id)
        )
        with self.database.reading() as connection:
            return list(connection.execute(query))

    def _save_status(self, **values: Any) -> None:
        insert = self.database.upsert(wecom_sync).values(id=1, **values)
        with self.database.writing() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=values))


def _records_named_in(connection: sa.Connection, business: Business, texts: list[str]) -> list[int]:
    """Return the ids of the records whose number is a whole word in one of the texts."""
    number = _RECORD_NUMBERS[business]
    words = {word for text in texts for word in re.findall(r"[A-Za-z0-9_-]+", text)}
    return list(connection.scalars(sa.select(number.table.c.id).where(number.in_(words))))
