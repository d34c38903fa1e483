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
from exportgate_iot.wecom.client import UnreachableError, WeCom, WeComError
from exportgate_iot.wecom.detail import Detail, read_detail
from exportgate_iot.wecom.mirror import Mirror

_FIRST_LOOK_BACK = timedelta(days=90)
_KEEP_UNTIED_FOR = timedelta(days=14)
_CAME_TO_NOTHING = (ApprovalStatus.REJECTED, ApprovalStatus.WITHDRAWN, ApprovalStatus.DELETED)
_OVERLAP = timedelta(minutes=10)
# A decided approval can still be withdrawn or get a comment with a file, whose id lasts three days.
_WATCH_DECIDED_FOR, _WATCH_DECIDED_EVERY = timedelta(days=180), timedelta(hours=12)

_NUMBERS = {Business.REFUND: refund.c.refund_no, Business.RECHARGE: recharge.c.recharge_no}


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
        """Runs that overlap do no harm: every write is idempotent."""
        outcome, mirror = Synced(), Mirror(self.database, store, self.wecom, self.clock)
        try:
            for business, template in self.templates.items():
                with self._alone(outcome, f"list of template {template}"):
                    self._list_new(business, template)
            for found in self._untied():
                with self._alone(outcome, found.sp_no):
                    self._tie(found, read_detail(self.wecom.detail(found.sp_no)))
            for known in self._open_approvals():
                with self._alone(outcome, known.sp_no):
                    mirror.refresh(known)
                    outcome.approvals += 1
        except (UnreachableError, ProblemError) as error:
            outcome.faults.insert(0, f"The sync stopped: {error}")
        self._note(finished_at=self.clock(), error="\n".join(outcome.faults[:20]) or None)
        return outcome

    def is_due(self, every: timedelta) -> bool:
        """Of several processes on a schedule, only the first to ask in each period is told yes."""
        now = self.clock()
        with self.database.writing() as connection:
            connection.execute(
                self.database.upsert(wecom_sync).values(id=1).on_conflict_do_nothing()
            )
            due = wecom_sync.update().where(
                wecom_sync.c.due_at.is_(None) | (wecom_sync.c.due_at <= now)
            )
            return connection.execute(due.values(due_at=now + every)).rowcount == 1

    @contextmanager
    def _alone(self, outcome: Synced, sp_no: str) -> Iterator[None]:
        """One approval's fault is kept with it, and holds up no other."""
        try:
            yield
        except UnreachableError:
            raise
        except WeComError as error:
            outcome.faults.append(f"Approval {sp_no}: {error}")
            with self.database.writing() as connection:
                for table in (approval, wecom_untied):
                    connection.execute(
                        table.update().filter_by(sp_no=sp_no).values(sync_error=str(error))
                    )

    def _list_new(self, business: Business, template: str) -> None:
        """The period is passed only once all of it has been listed, so after a fault the next run lists it again."""
        now = self.clock()
        with self.database.reading() as connection:
            listed_until = connection.scalar(
                sa.select(wecom_template.c.listed_until).filter_by(template=template)
            )
        since = listed_until - _OVERLAP if listed_until else now - _FIRST_LOOK_BACK
        for sp_no in self.wecom.approval_numbers(template, since, now):
            with self.database.writing() as connection:
                if not connection.scalar(sa.select(approval.c.id).filter_by(sp_no=sp_no)):
                    row = {"sp_no": sp_no, "biz_type": business, "found_at": now}
                    connection.execute(
                        self.database.upsert(wecom_untied).on_conflict_do_nothing(), row
                    )
        passing = self.database.upsert(wecom_template).values(template=template, listed_until=now)
        with self.database.writing() as connection:
            connection.execute(
                passing.on_conflict_do_update(
                    index_elements=["template"], set_={"listed_until": now}
                )
            )

    def _untied(self) -> list[sa.Row[Any]]:
        with self.database.writing() as connection:
            connection.execute(
                wecom_untied.delete().where(
                    wecom_untied.c.found_at < self.clock() - _KEEP_UNTIED_FOR
                )
            )
            return list(connection.execute(wecom_untied.select().order_by(wecom_untied.c.id)))

    def _tie(self, found: sa.Row[Any], detail: Detail) -> None:
        """Tie an approval to the one record whose number stands in its form."""
        number = _NUMBERS[found.biz_type]
        words = {word for text in detail.texts for word in re.findall(r"[A-Za-z0-9_-]+", text)}
        with self.database.writing() as connection:
            if detail.template == self.templates.get(found.biz_type):
                records = connection.scalars(
                    sa.select(number.table.c.id).where(number.in_(words))
                ).all()
                if len(records) == 1:
                    tied = {
                        "biz_type": found.biz_type,
                        "biz_id": records[0],
                        "source": ApprovalSource.WECOM,
                    }
                    row = {
                        **tied,
                        "sp_no": found.sp_no,
                        "status": detail.status,
                        "submitted_at": detail.submitted_at,
                    }
                    connection.execute(self.database.upsert(approval).on_conflict_do_nothing(), row)
                elif detail.status not in _CAME_TO_NOTHING:
                    raise WeComError(
                        f"its form holds the numbers of {len(records)} records, not of one"
                    )
            connection.execute(wecom_untied.delete().filter_by(id=found.id))

    def _open_approvals(self) -> list[sa.Row[Any]]:
        """WeCom lists by the time of submission only, so changes are found by asking for each approval again."""
        now, known = self.clock(), approval.c
        uncopied = sa.exists().where(
            attachment.c.approval_id == known.id, attachment.c.state == LinkState.PENDING
        )
        watched = (known.submitted_at > now - _WATCH_DECIDED_FOR) & (
            known.synced_at <= now - _WATCH_DECIDED_EVERY
        )
        unsettled = (
            known.synced_at.is_(None)
            | known.sync_error.is_not(None)
            | (known.status == ApprovalStatus.PENDING)
        )
        found = approval.select().where(
            known.source == ApprovalSource.WECOM, known.sp_no.is_not(None)
        )
        with self.database.reading() as connection:
            longest_waiting_first = known.synced_at.asc().nulls_first(), known.id
            return list(
                connection.execute(
                    found.where(unsettled | uncopied | watched).order_by(*longest_waiting_first)
                )
            )

    def _note(self, **values: Any) -> None:
        noting = self.database.upsert(wecom_sync).values(id=1, **values)
        with self.database.writing() as connection:
            connection.execute(noting.on_conflict_do_update(index_elements=["id"], set_=values))
