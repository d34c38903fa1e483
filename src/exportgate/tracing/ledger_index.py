"""A short form of each small ledger, in the state database.

Without it, a lookup would fetch thousands of files from the store. It holds the first three bytes
of each fingerprint, so it can only rule a ledger out. A ledger without an entry is always read.
"""

import hashlib
from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.keys import Keys
from exportgate.marks.ledger import FINGERPRINT_BYTES
from exportgate.state import State, lock, metadata
from exportgate.storage import Storage
from exportgate.tasks.tables import marks_table
from exportgate.tracing.ledger_files import UnusableLedgerError, ledger_chunks, ledger_size

PREFIX_BYTES = 3

_PURPOSE = "ledger index"
_LARGEST_LEDGER_BYTES = 20_000 * FINGERPRINT_BYTES
_LEDGERS_AT_ONCE = 200

index_table = sa.Table(
    "tb_export_ledger_index",
    metadata,
    sa.Column("task_id", sa.Text, primary_key=True),
    sa.Column("prefixes", sa.LargeBinary, comment="Null for a ledger that is large or damaged"),
    sa.Column("seal", sa.Text),
)


@dataclass(frozen=True, kw_only=True)
class LedgerIndex:
    state: State
    storage: Storage
    keys: Keys

    def catch_up(self) -> None:
        """Add the entries of new ledgers, and drop those of expired ones."""
        marks = marks_table.c
        has_entry = sa.exists().where(index_table.c.task_id == marks.task_id)
        ledgers = sa.select(marks.task_id, marks.ledger_key, marks.ledger_sha256)
        new = ledgers.where(marks.ledger_key.is_not(None), ~has_entry).limit(_LEDGERS_AT_ONCE)
        while rows := self._rows(new):
            self._add([self._entry(*row) for row in rows])
        expired = sa.select(marks.task_id).where(marks.ledger_key.is_(None), has_entry)
        if self._rows(expired.limit(1)):
            with self.state.writing() as connection:
                without_ledger = sa.select(marks.task_id).where(marks.ledger_key.is_(None))
                connection.execute(
                    index_table.delete().where(index_table.c.task_id.in_(without_ledger))
                )

    def is_sealed(self, ledger_sha256: str, prefixes: bytes, seal: str | None) -> bool:
        """An entry that was changed in the database must not hide an export."""
        return self.keys.verify(_PURPOSE, _sealed_text(ledger_sha256, prefixes), seal or "")

    def _entry(self, task_id: str, ledger_key: str, ledger_sha256: str) -> dict[str, object]:
        unusable: dict[str, object] = {"task_id": task_id, "prefixes": None, "seal": None}
        size = ledger_size(self.storage, ledger_key)
        if size is None or size > _LARGEST_LEDGER_BYTES:
            return unusable
        try:
            ledger = b"".join(ledger_chunks(self.storage, ledger_key, ledger_sha256))
        except UnusableLedgerError:
            return unusable
        starts = range(0, len(ledger), FINGERPRINT_BYTES)
        prefixes = b"".join(ledger[start : start + PREFIX_BYTES] for start in starts)
        seal = self.keys.sign(_PURPOSE, _sealed_text(ledger_sha256, prefixes))
        return {"task_id": task_id, "prefixes": prefixes, "seal": seal}

    def _add(self, entries: list[dict[str, object]]) -> None:
        task_ids = [entry["task_id"] for entry in entries]
        with self.state.writing() as connection:
            lock(connection, _PURPOSE)
            connection.execute(index_table.delete().where(index_table.c.task_id.in_(task_ids)))
            connection.execute(index_table.insert(), entries)

    def _rows(self, statement: sa.Select[*tuple[str, ...]]) -> list[sa.Row[*tuple[str, ...]]]:
        with self.state.reading() as connection:
            return list(connection.execute(statement))


def _sealed_text(ledger_sha256: str, prefixes: bytes) -> str:
    return f"{ledger_sha256} {hashlib.sha256(prefixes).hexdigest()}"
