"""Gives references to the vouchers that old records hold as JSON.

The backfill is safe to stop, and to run again, at any time.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from exportgate import AttachmentStore, LinkState
from exportgate_iot.attachments import RECORDS, clean_name, new_attachment
from exportgate_iot.constants import AttachmentKind, Business
from exportgate_iot.database import Database
from exportgate_iot.tables.approvals import attachment

_BATCH_SIZE = 500
_MAX_KEY_LENGTH = 600
_ORIGIN_PREFIX = "legacy/"


@dataclass
class Backfilled:
    changed: int = 0
    faults: list[str] = field(default_factory=list)


class _Voucher(NamedTuple):
    file_key: str
    file_name: str | None

    @property
    def origin(self) -> str:
        return _ORIGIN_PREFIX + self.file_key


def backfill_vouchers(database: Database, store: AttachmentStore, now: datetime) -> Backfilled:
    """Add an attachment row for each legacy voucher, in one transaction for each record.

    A voucher whose file is not in the store is marked unavailable. A later run that finds the
    file marks it ready.
    """
    outcome = Backfilled()
    upsert = _upsert_statement(database)
    for business, record_id, text in _legacy_records(database):
        record = f"{business} {record_id}"
        entries = _parse_json(text)
        vouchers = [entry for entry in entries if entry is not None]
        with database.writing() as connection:
            if len(vouchers) < len(entries):
                # Retire nothing: the invalid entry may be a voucher that an earlier run added.
                outcome.faults.append(
                    f"{record}: an entry is not a file key or {{file_key, filename}}"
                )
            else:
                connection.execute(_retire_others(business, record_id, vouchers, now))
            for number, voucher in enumerate(vouchers, 1):
                state = LinkState.READY
                if store.size(voucher.file_key) is None:
                    state = LinkState.UNAVAILABLE
                    outcome.faults.append(
                        f"{record}: the file of voucher {number} is not in the store"
                    )
                row = new_attachment(
                    business,
                    record_id,
                    AttachmentKind.VOUCHER,
                    now,
                    origin=voucher.origin,
                    state=state,
                    file_key=voucher.file_key,
                    file_name=clean_name(voucher.file_name),
                )
                outcome.changed += len(connection.execute(upsert, row).all())
    return outcome


def _upsert_statement(database: Database) -> Any:
    """Insert a voucher, or mark an unavailable one ready. It returns a row only on a change."""
    insert = database.upsert(attachment)
    was_unavailable = attachment.c.state == LinkState.UNAVAILABLE
    is_ready = insert.excluded.state == LinkState.READY
    upsert = insert.on_conflict_do_update(
        index_elements=["biz_id", "biz_type", "origin"],
        set_={"state": insert.excluded.state},
        where=was_unavailable & is_ready,
    )
    return upsert.returning(attachment.c.id)


def _retire_others(
    business: Business, record_id: int, vouchers: list[_Voucher], now: datetime
) -> sa.Update:
    """Retire the record's backfilled vouchers that its JSON no longer lists."""
    is_backfilled = attachment.c.origin.startswith(_ORIGIN_PREFIX)
    is_unlisted = attachment.c.origin.not_in([voucher.origin for voucher in vouchers])
    return (
        attachment.update()
        .filter_by(biz_id=record_id, biz_type=business, retired_at=None)
        .where(is_backfilled, is_unlisted)
        .values(retired_at=now)
    )


def _legacy_records(database: Database) -> Iterator[tuple[Business, int, str]]:
    """Yield the kind, the id and the JSON text of each record that has legacy vouchers."""
    for business, record in RECORDS.items():
        # Read the JSON as text, so that broken JSON fails one record and not the whole batch.
        batch = (
            sa.select(record.c.id, sa.cast(record.c.legacy_vouchers, sa.Text))
            .where(record.c.legacy_vouchers.is_not(None))
            .order_by(record.c.id)
            .limit(_BATCH_SIZE)
        )
        last_id = 0
        while True:
            with database.reading() as connection:
                rows = connection.execute(batch.where(record.c.id > last_id)).all()
            if not rows:
                break
            for record_id, text in rows:
                yield business, record_id, text or "null"
            last_id = rows[-1].id


def _parse_json(text: str) -> list[_Voucher | None]:
    """Return the vouchers in a JSON text, with None for each invalid entry."""
    try:
        return _parse_value(json.loads(text))
    except ValueError:
        return [None]


def _parse_value(value: Any) -> list[_Voucher | None]:
    match value:
        case None | "":
            return []
        case list():
            return [voucher for entry in value for voucher in _parse_value(entry)]
        case str() if value.lstrip().startswith(("[", "{")):
            # The JSON was encoded twice.
            return _parse_json(value)
        case str():
            return _parse_value({"file_key": value})
        case {"file_key": str(key)} if _is_valid_key(key):
            name = value.get("filename") or value.get("file_name")
            if not name or name == key:
                # A storage key is never shown as a name.
                return [_Voucher(key.strip(), file_name=None)]
            return [_Voucher(key.strip(), file_name=str(name))]
    return [None]


def _is_valid_key(key: str) -> bool:
    return bool(key.strip()) and key.isprintable() and len(key) <= _MAX_KEY_LENGTH
