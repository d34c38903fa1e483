"""Giving references to the vouchers that old records hold as JSON. It may be stopped, and run again, at any time."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from exportgate import AttachmentStore, LinkState
from exportgate_iot.attachments import RECORDS, clean_name, new_attachment
from exportgate_iot.constants import AttachmentKind, Business
from exportgate_iot.database import Database
from exportgate_iot.tables.approvals import attachment

_RECORDS_AT_ONCE = 500
_LONGEST_KEY = 600


@dataclass
class Backfilled:
    changed: int = 0
    faults: list[str] = field(default_factory=list)


def backfill_vouchers(database: Database, store: AttachmentStore, now: datetime) -> Backfilled:
    """A voucher whose file is not in the store is marked unavailable, and becomes ready on a run that finds it."""
    outcome = Backfilled()
    adding = database.upsert(attachment)
    adding = adding.on_conflict_do_update(
        index_elements=["biz_id", "biz_type", "origin"],
        set_={"state": adding.excluded.state},
        where=(attachment.c.state == LinkState.UNAVAILABLE)
        & (adding.excluded.state == LinkState.READY),
    )
    for business, record_id, text in _records(database):
        entries = _vouchers(text)
        vouchers = [entry for entry in entries if entry]
        with database.writing() as connection:
            if len(vouchers) < len(entries):
                outcome.faults.append(
                    f"{business} {record_id}: an entry is not a file key or {{file_key, filename}}"
                )
            else:
                old = attachment.update().filter_by(
                    biz_id=record_id, biz_type=business, retired_at=None
                )
                dropped = attachment.c.origin.not_in([f"legacy/{key}" for key, _ in vouchers])
                connection.execute(
                    old.where(attachment.c.origin.startswith("legacy/"), dropped).values(
                        retired_at=now
                    )
                )
            for number, (key, name) in enumerate(vouchers, 1):
                if missing := store.size(key) is None:
                    outcome.faults.append(
                        f"{business} {record_id}: the file of voucher {number} is not in the store"
                    )
                state = LinkState.UNAVAILABLE if missing else LinkState.READY
                file = {
                    "origin": f"legacy/{key}",
                    "state": state,
                    "file_key": key,
                    "file_name": clean_name(name),
                }
                row = new_attachment(business, record_id, AttachmentKind.VOUCHER, now, **file)
                outcome.changed += len(
                    connection.execute(adding.returning(attachment.c.id), row).all()
                )
    return outcome


def _records(database: Database) -> Iterator[tuple[Business, int, str]]:
    for business, record in RECORDS.items():
        # As text, so that one record's broken JSON is that record's fault only.
        legacy = sa.select(record.c.id, sa.cast(record.c.legacy_vouchers, sa.Text)).order_by(
            record.c.id
        )
        legacy, last = (
            legacy.where(record.c.legacy_vouchers.is_not(None)).limit(_RECORDS_AT_ONCE),
            0,
        )
        while True:
            with database.reading() as connection:
                rows = connection.execute(legacy.where(record.c.id > last)).all()
            if not rows:
                break
            yield from ((business, record_id, text or "null") for record_id, text in rows)
            last = rows[-1][0]


def _vouchers(text: str) -> list[tuple[str, str | None] | None]:
    """Each voucher's key and name, or None for an entry that is neither. A key is never used as a name."""
    try:
        return _entries(json.loads(text))
    except ValueError:
        return [None]


def _entries(value: Any) -> list[tuple[str, str | None] | None]:
    match value:
        case None | "":
            return []
        case list():
            return [voucher for entry in value for voucher in _entries(entry)]
        case str() if value.lstrip().startswith(
            ("[", "{")
        ):  # JSON that was saved as a string of JSON.
            return _vouchers(value)
        case str():
            return _entries({"file_key": value})
        case {"file_key": str(key)} if (
            key.strip() and key.isprintable() and len(key) <= _LONGEST_KEY
        ):
            name = value.get("filename") or value.get("file_name")
            return [(key.strip(), str(name) if name and name != key else None)]
    return [None]
