"""A lookup: which exports held this value? The value is neither stored nor logged."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from exportgate.audit.events import Actor, LookupMade
from exportgate.audit.log import AuditLog
from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.identity import Caller, Permission
from exportgate.keys import Keys
from exportgate.marks.ledger import FINGERPRINT_BYTES, FieldFingerprints, covered_fields
from exportgate.state import State, tenant_key
from exportgate.storage import Storage
from exportgate.tasks.store import find_task
from exportgate.tasks.tables import file_table, marks_table, task_table
from exportgate.tracing.history import ExportHistory, histories, report_bad_events
from exportgate.tracing.ledger_files import UnusableLedgerError, ledger_chunks
from exportgate.tracing.ledger_index import PREFIX_BYTES, LedgerIndex, index_table

_EXPORTS_AT_ONCE = 500

_Export = sa.Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class Sought:
    """What a fingerprint stands for."""

    field: str
    is_exact: bool


@dataclass(frozen=True, kw_only=True)
class Holder:
    """An export that held the value."""

    history: ExportHistory
    found: list[Sought]


@dataclass(frozen=True, kw_only=True)
class LookupResult:
    holders: list[Holder]
    next: str | None
    searched: int
    searched_fields: list[tuple[str, str]]
    """Each scene and field that some searched ledger covers."""
    notes: list[Message]
    """What could not be searched. Without these, "none" would say too much."""


@dataclass(frozen=True, kw_only=True)
class Lookups:
    state: State
    storage: Storage
    index: LedgerIndex
    log: AuditLog
    keys: Keys
    report_tampering: Callable[[int], None]

    def make(
        self, caller: Caller, value: str, *, scene: str | None, after: str | None, limit: int
    ) -> LookupResult:
        """Newest first. It stops at `limit` exports, and `next` then says where to go on."""
        caller.account.require(Permission.INQUIRE)
        tenant = tenant_key(caller.account.tenant)
        search = _Search(lookups=self, tenant=tenant, value=value)
        found: dict[str, list[Sought]] = {}
        ledger_hashes = {}
        next_cursor = previous_id = None
        for export in self._exports(tenant, scene, after):
            in_export = search.fields_holding_value(export)
            if in_export and len(found) == limit:
                next_cursor = previous_id
                search.uncount(export)
                break
            if in_export:
                found[export.id] = in_export
                ledger_hashes[export.id] = export.ledger_sha256
            previous_id = export.id

        event = LookupMade(scene=scene, total=len(found), task_ids=list(found))
        with self.state.writing() as connection:
            self.log.append(connection, Actor.of(caller), event)
        with self.state.reading() as connection:
            by_task = histories(connection, self.keys, tenant, found)
        report_bad_events(by_task.values(), self.report_tampering)
        holders = []
        for task_id, in_export in found.items():
            if by_task[task_id].contradicts(ledger_sha256=ledger_hashes[task_id]):
                search.unsearched["damaged"] += 1
            else:
                holders.append(Holder(history=by_task[task_id], found=in_export))
        notes = [Message(f"lookup.{why}", count=count) for why, count in search.unsearched.items()]
        return LookupResult(
            holders=holders,
            next=next_cursor,
            searched=search.searched,
            searched_fields=search.fields,
            notes=notes,
        )

    def _exports(self, tenant: str, scene: str | None, after: str | None) -> Iterator[_Export]:
        """Every export that gave a file, with its ledger if it has one."""
        task, marks = task_table.c, marks_table.c
        exports = (
            sa.select(
                *task["id", "scene", "finished_at", "row_count"],
                *marks["key_id", "description", "ledger_key", "ledger_sha256"],
                *index_table.c["prefixes", "seal"],
            )
            .join_from(task_table, file_table)
            .outerjoin(marks_table, marks.task_id == task.id)
            .outerjoin(index_table, index_table.c.task_id == task.id)
            .where(task.tenant == tenant)
            .order_by(task.finished_at.desc(), task.id.desc())
            .limit(_EXPORTS_AT_ONCE)
        )
        if scene:
            exports = exports.where(task.scene == scene)
        last: Any = self._task_at_cursor(tenant, after) if after else None
        while True:
            batch = exports
            if last:
                batch = batch.where(
                    sa.tuple_(task.finished_at, task.id) < (last.finished_at, last.id)
                )
            with self.state.reading() as connection:
                rows = connection.execute(batch).all()
            yield from rows
            if len(rows) < _EXPORTS_AT_ONCE:
                return
            last = rows[-1]

    def _task_at_cursor(self, tenant: str, cursor: str) -> object:
        with self.state.reading() as connection:
            task = find_task(connection, cursor)
        if task is None or task.tenant != tenant or task.file is None:
            raise problems.INVALID_REQUEST(faults=Message("request.bad_cursor"))
        return task


@dataclass(kw_only=True)
class _Search:
    """One lookup's pass over the ledgers."""

    lookups: Lookups
    tenant: str
    value: str
    searched: int = 0
    unsearched: Counter[str] = field(default_factory=Counter)
    """How many exports could not be searched in full, by the reason."""
    _sought: dict[tuple[str, ...], dict[bytes, Sought]] = field(default_factory=dict)

    def fields_holding_value(self, export: _Export) -> list[Sought]:
        if export.row_count == 0:
            self.searched += 1
            return []
        if export.ledger_key is None:
            self.unsearched["expired" if export.ledger_sha256 else "no_ledger"] += 1
            return []
        if not covered_fields(export.description):
            self.unsearched["no_ledger"] += 1
            return []
        sought = self._fingerprints_for(export)
        if sought is None:
            self.unsearched["key_gone"] += 1
            return []
        present = [] if self._is_ruled_out(export, sought) else self._read(export, sought)
        if present is None:
            self.unsearched["damaged"] += 1
            return []
        self.searched += 1
        if "fields" not in export.description:
            self.unsearched["one_field"] += 1
        # An exact match comes last, and so replaces a loose one in the same field.
        by_field = {one.field: one for one in sorted(present, key=lambda one: one.is_exact)}
        return list(by_field.values())

    @property
    def fields(self) -> list[tuple[str, str]]:
        return sorted({(scene, name) for _, scene, *names in self._sought for name in names})

    def uncount(self, export: _Export) -> None:
        """The export was searched, but belongs to the next page."""
        self.searched -= 1
        if "fields" not in export.description:
            self.unsearched -= Counter(one_field=1)

    def _fingerprints_for(self, export: _Export) -> dict[bytes, Sought] | None:
        key = self.lookups.keys.with_id(export.key_id)
        if key is None:
            return None
        fields = covered_fields(export.description)
        alike = (key.id, export.scene, *fields)
        if alike not in self._sought:
            self._sought[alike] = {}
            for name in fields:
                of_field = FieldFingerprints(key, self.tenant, export.scene, name)
                for fingerprint, is_exact in of_field.sought(self.value).items():
                    self._sought[alike][fingerprint] = Sought(name, is_exact)
        return self._sought[alike]

    def _is_ruled_out(self, export: _Export, sought: dict[bytes, Sought]) -> bool:
        prefixes = export.prefixes
        if not isinstance(prefixes, bytes):
            return False
        if _found_in(prefixes, sought, PREFIX_BYTES):
            return False
        return self.lookups.index.is_sealed(export.ledger_sha256, prefixes, export.seal)

    def _read(self, export: _Export, sought: dict[bytes, Sought]) -> list[Sought] | None:
        """None if the ledger is gone or damaged."""
        present: set[Sought] = set()
        chunks = ledger_chunks(self.lookups.storage, export.ledger_key, export.ledger_sha256)
        try:
            for chunk in chunks:
                present.update(sought[one] for one in _found_in(chunk, sought, FINGERPRINT_BYTES))
        except UnusableLedgerError:
            return None
        return list(present)


def _found_in(run: bytes, fingerprints: Iterable[bytes], item_bytes: int) -> list[bytes]:
    """The fingerprints that start with one of the run's items, which lie end to end in it."""
    # Looking for one byte among these is several times as fast as looking for an item in the run.
    first_bytes = run[::item_bytes]
    found = []
    for fingerprint in fingerprints:
        item = fingerprint[:item_bytes]
        number = first_bytes.find(item[0])
        while number >= 0 and not run.startswith(item, number * item_bytes):
            number = first_bytes.find(item[0], number + 1)
        if number >= 0:
            found.append(fingerprint)
    return found
