"""Attachments' references, and a record's vouchers."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import PureWindowsPath
from typing import Any

import sqlalchemy as sa

from exportgate import Attachment, Attachments, Clock, LinkState
from exportgate_iot import problems
from exportgate_iot.constants import AttachmentKind, Business
from exportgate_iot.database import Database
from exportgate_iot.scenes.approvals import LINK_FIELDS
from exportgate_iot.tables.approvals import attachment
from exportgate_iot.tables.trade import recharge, refund

RECORDS = {Business.REFUND: refund, Business.RECHARGE: recharge}

_MAX_VOUCHERS, _MAX_EVER = 20, 60
_MAX_NAME = 120


class PlatformAttachments(Attachments):
    def __init__(self, database: Database, base_url: str | None) -> None:
        super().__init__(base_url, "JUNHONG_FRONTEND_ADMIN_BASE_URL")
        self._database = database

    def find(self, ref: str) -> Attachment | None:
        with self._database.reading() as connection:
            found = connection.execute(attachment.select().filter_by(ref=ref)).first()
        if found is None:
            return None
        return Attachment(
            scene=found.biz_type,
            row=(found.biz_id,),
            field=LINK_FIELDS[found.kind],
            file_key=found.file_key,
            file_name=found.file_name or "附件" + PureWindowsPath(found.file_key or "").suffix[:12],
        )

    def unsynced(self) -> int:
        pending = sa.select(sa.func.count()).where(attachment.c.state == LinkState.PENDING)
        with self._database.reading() as connection:
            return connection.execute(pending).scalar_one()


def new_attachment(
    business: str, record_id: int, kind: AttachmentKind, now: datetime, **more: Any
) -> dict[str, Any]:
    """The values of a new row. Its reference is 128 random bits, in letters that survive being clicked in a cell."""
    place = {"biz_type": business, "biz_id": record_id, "kind": kind}
    return {
        "ref": secrets.token_hex(16),
        **place,
        "state": LinkState.READY,
        "created_at": now,
        **more,
    }


def clean_name(name: str | None) -> str | None:
    """Without a folder, control characters, or the direction marks that disguise an extension."""
    shown = "".join(mark for mark in re.sub(r"\s", " ", name or "") if mark.isprintable())
    path = PureWindowsPath(re.split(r"[/\\]", shown)[-1].strip().replace(":", "_"))
    suffix = path.suffix[:12]
    return path.stem[: _MAX_NAME - len(suffix)] + suffix or None


@dataclass(frozen=True)
class Vouchers:
    database: Database
    clock: Clock

    def current(self, business: Business, record_id: int) -> list[sa.Row[Any]]:
        with self.database.reading() as connection:
            return list(
                connection.execute(
                    attachment.select().where(_current(business, record_id)).order_by("id")
                )
            )

    def add(
        self,
        business: Business,
        record_id: int,
        store: Callable[[], dict[str, Any]],
        replacing: str | None = None,
    ) -> sa.Row[Any]:
        """Add a voucher and, in the same transaction, retire the one that it replaces. `store` stores its file.

        The retired reference keeps its own file, so links in old exports still open what they always did.
        """
        now, current = self.clock(), _current(business, record_id)
        counts = sa.select(sa.func.count(), sa.func.count(attachment.c.retired_at)).where(
            _ever(business, record_id)
        )
        with self.database.writing() as connection:
            connection.execute(
                sa.select(RECORDS[business].c.id).filter_by(id=record_id).with_for_update()
            )
            if replacing is not None:
                retiring = (
                    attachment.update()
                    .where(current, attachment.c.ref == replacing)
                    .values(retired_at=now)
                )
                if not connection.execute(retiring).rowcount:
                    raise problems.RECORD_NOT_FOUND()
            ever, retired = connection.execute(counts).one()
            if ever - retired >= _MAX_VOUCHERS or ever >= _MAX_EVER:
                raise problems.TOO_MANY_VOUCHERS(limit=_MAX_VOUCHERS, ever=_MAX_EVER)
            row = new_attachment(business, record_id, AttachmentKind.VOUCHER, now, **store())
            return connection.execute(attachment.insert().returning(attachment), row).one()


def _ever(business: Business, record_id: int) -> sa.ColumnElement[bool]:
    of_record = (attachment.c.biz_id == record_id) & (attachment.c.biz_type == business)
    return of_record & (attachment.c.kind == AttachmentKind.VOUCHER)


def _current(business: Business, record_id: int) -> sa.ColumnElement[bool]:
    return _ever(business, record_id) & attachment.c.retired_at.is_(None)
