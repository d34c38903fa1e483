"""Attachment references, and the vouchers of refunds and recharges."""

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

_MAX_VOUCHERS = 20
_MAX_VOUCHERS_WITH_RETIRED = 60
_MAX_NAME_LENGTH = 120
_MAX_SUFFIX_LENGTH = 12


class PlatformAttachments(Attachments):
    def __init__(self, database: Database, base_url: str | None) -> None:
        super().__init__(base_url, "JUNHONG_FRONTEND_ADMIN_BASE_URL")
        self._database = database

    def find(self, ref: str) -> Attachment | None:
        with self._database.reading() as connection:
            found = connection.execute(attachment.select().filter_by(ref=ref)).first()
        if found is None:
            return None
        suffix = PureWindowsPath(found.file_key or "").suffix[:_MAX_SUFFIX_LENGTH]
        return Attachment(
            scene=found.biz_type,
            row=(found.biz_id,),
            field=LINK_FIELDS[found.kind],
            file_key=found.file_key,
            file_name=found.file_name or "附件" + suffix,
        )

    def unsynced(self) -> int:
        pending = sa.select(sa.func.count()).where(attachment.c.state == LinkState.PENDING)
        with self._database.reading() as connection:
            return connection.execute(pending).scalar_one()


def new_attachment(
    business: str, record_id: int, kind: AttachmentKind, now: datetime, **columns: Any
) -> dict[str, Any]:
    """Return the values of a new attachment row.

    Its reference is 128 random bits. They are in hex, which survives a click in a spreadsheet cell.
    """
    return {
        "ref": secrets.token_hex(16),
        "biz_type": business,
        "biz_id": record_id,
        "kind": kind,
        "state": LinkState.READY,
        "created_at": now,
        **columns,
    }


def clean_name(name: str | None) -> str | None:
    """Make a file name safe to show, or return None if nothing is left of it.

    This removes the folder, control characters, and direction marks that can disguise an extension.
    """
    spaced = re.sub(r"\s", " ", name or "")
    printable = "".join(character for character in spaced if character.isprintable())
    base_name = re.split(r"[/\\]", printable)[-1].strip()
    path = PureWindowsPath(base_name.replace(":", "_"))
    suffix = path.suffix[:_MAX_SUFFIX_LENGTH]
    stem = path.stem[: _MAX_NAME_LENGTH - len(suffix)]
    return (stem + suffix) or None


@dataclass(frozen=True)
class Vouchers:
    database: Database
    clock: Clock

    def current(self, business: Business, record_id: int) -> list[sa.Row[Any]]:
        query = attachment.select().where(_is_current_voucher(business, record_id)).order_by("id")
        with self.database.reading() as connection:
            return list(connection.execute(query))

    def add(
        self,
        business: Business,
        record_id: int,
        store: Callable[[], dict[str, Any]],
        replacing: str | None = None,
    ) -> sa.Row[Any]:
        """Add a voucher and, in the same transaction, retire the one that it replaces.

        `store` saves the file and returns its columns. It is called only after all checks pass.
        A retired reference keeps its own file, so links in old exports still open the same file.
        """
        now = self.clock()
        lock_record = sa.select(RECORDS[business].c.id).filter_by(id=record_id).with_for_update()
        with self.database.writing() as connection:
            # The lock keeps concurrent uploads from exceeding the limits together.
            connection.execute(lock_record)
            if replacing is not None:
                retire = (
                    attachment.update()
                    .where(_is_current_voucher(business, record_id), attachment.c.ref == replacing)
                    .values(retired_at=now)
                )
                if not connection.execute(retire).rowcount:
                    raise problems.RECORD_NOT_FOUND()
            _check_voucher_limits(connection, business, record_id)
            row = new_attachment(business, record_id, AttachmentKind.VOUCHER, now, **store())
            return connection.execute(attachment.insert().returning(attachment), row).one()


def _check_voucher_limits(connection: sa.Connection, business: Business, record_id: int) -> None:
    counts = sa.select(sa.func.count(), sa.func.count(attachment.c.retired_at))
    total, retired = connection.execute(counts.where(_is_voucher(business, record_id))).one()
    if total - retired >= _MAX_VOUCHERS or total >= _MAX_VOUCHERS_WITH_RETIRED:
        raise problems.TOO_MANY_VOUCHERS(limit=_MAX_VOUCHERS, ever=_MAX_VOUCHERS_WITH_RETIRED)


def _is_voucher(business: Business, record_id: int) -> sa.ColumnElement[bool]:
    of_record = (attachment.c.biz_id == record_id) & (attachment.c.biz_type == business)
    return of_record & (attachment.c.kind == AttachmentKind.VOUCHER)


def _is_current_voucher(business: Business, record_id: int) -> sa.ColumnElement[bool]:
    return _is_voucher(business, record_id) & attachment.c.retired_at.is_(None)
