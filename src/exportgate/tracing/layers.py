"""Holding a leak against a tenant's exports, one layer at a time."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from exportgate.i18n import Message
from exportgate.keys import Key, Keys
from exportgate.marks.detection import Match
from exportgate.marks.rows import Hasher, as_words, fingerprints, marking_secret
from exportgate.storage import CHUNK_BYTES, Storage
from exportgate.tracing.evidence import LONG_ID, ColumnEvidence


class Export(NamedTuple):
    """What tracing needs of a task that gave a file with watermarks."""

    id: str
    tenant: str
    scene: str
    row_count: int
    key_id: str
    marks: dict[str, Any]
    trace_code: str | None
    ledger_key: str | None
    ledger_sha256: str | None


_STRAY_ROWS = 5  # Titles, headers and totals.


@dataclass(frozen=True)
class Finding:
    task_id: str
    layer: str
    detail: Message
    chance: float | None = None


class _Score(NamedTuple):
    held: int
    asked: int
    column: int


@dataclass
class Layers:
    exports: Sequence[Export]
    witnesses: Sequence[ColumnEvidence]
    rows: int
    keys: Keys
    storage: Storage
    notes: list[Message]

    @cached_property
    def _families(self) -> list[tuple[Key, Hasher, list[Export]]]:
        """Exports whose values were hashed under one key."""
        grouped: dict[tuple[Key | None, str, str, str], list[Export]] = defaultdict(list)
        for export in (export for export in self.exports if export.marks["field"]):
            grouped[
                self.keys.with_id(export.key_id),
                export.tenant,
                export.scene,
                export.marks["field"],
            ].append(export)
        if gone := sum(len(exports) for (key, *_), exports in grouped.items() if key is None):
            self.notes.append(Message("trace.key_gone", count=gone))
        return [
            (key, Hasher(key, tenant, scene, field), exports)
            for (key, tenant, scene, field), exports in grouped.items()
            if key
        ]

    def marks(self) -> list[Finding]:
        """Every export whose mark is there beyond doubt. The best score below that is never offered."""
        tests, likely = 0, []
        for task_id, layer, match in self._try_marks():
            tests += 1
            if match.counts(1):
                likely.append((task_id, layer, match))
        found: dict[str, Finding] = {}
        explained = 0
        for task_id, layer, match in sorted(likely, key=lambda tried: tried[2].log10_chance):
            if match.counts(tests) and task_id not in found:
                explained += match.agreeing
                log10 = match.log10_chance + math.log10(tests)
                seen = Message(f"trace.{layer}", agreeing=match.agreeing, rows=match.rows)
                detail = Message(
                    "trace.chance", seen=seen, exports=len(self.exports), power=math.floor(-log10)
                )
                found[task_id] = Finding(task_id, layer, detail, 10 ** max(log10, -300))
        if found and (left := self.rows - explained) > max(_STRAY_ROWS, self.rows // 5):
            self.notes.append(Message("trace.unexplained_rows", rows=left))
        return list(found.values())

    def _try_marks(self) -> Iterator[tuple[str, str, Match]]:
        for key, hasher, exports in self._families:
            secret = marking_secret(key)
            for witness in self.witnesses:
                for layer, evidence in (("quoting", witness.quoting), ("colour", witness.colour)):
                    bearers = (
                        [export.id for export in exports if layer in export.marks["layers"]]
                        if evidence.values
                        else []
                    )
                    hashes = hasher.hashes(evidence.values) if bearers else b""
                    yield from (
                        (task_id, layer, evidence.against(secret, task_id, hashes))
                        for task_id in bearers
                    )

    def ledger(self) -> list[Finding]:
        """The exports that held a fair part of some column's values, those that held the most first."""
        scores: list[tuple[_Score, Export]] = []
        unusable, witnesses = 0, [witness for witness in self.witnesses if witness.values]
        for _, hasher, exports in self._families if witnesses else ():
            columns = [
                as_words(fingerprints(hasher.hashes(witness.values))) for witness in witnesses
            ]
            by_content: dict[str | None, _Score] = {}
            for export in exports:
                if (
                    score := by_content.get(export.ledger_sha256)
                    or self._score(export, witnesses, columns)
                ) is None:
                    unusable += 1
                    continue
                by_content[export.ledger_sha256] = score
                scores.append((score, export))
        if unusable:
            self.notes.append(Message("trace.ledgers_gone", count=unusable))
        best = max((score.held for score, _ in scores), default=0)
        scores.sort(key=lambda scored: (-scored[0].held, scored[1].row_count))
        return [
            Finding(
                export.id,
                "ledger",
                Message(
                    "trace.in_ledger",
                    **score._asdict(),
                    scene=export.scene,
                    field=export.marks["field"],
                ),
            )
            for score, export in scores
            if score.held and 10 * score.held >= best
        ]

    def _score(
        self, export: Export, witnesses: list[ColumnEvidence], columns: list[pl.Series]
    ) -> _Score | None:
        if export.ledger_key is None or self.storage.size(export.ledger_key) is None:
            return None
        asked, digest, held = pl.concat(columns).implode(), hashlib.sha256(), [columns[0].clear()]
        with self.storage.open(export.ledger_key) as ledger:
            while chunk := ledger.read(8 * CHUNK_BYTES):
                digest.update(chunk)
                words = as_words(chunk[: len(chunk) // 8 * 8])
                held.append(words.filter(words.is_in(asked)))
        if digest.hexdigest() != export.ledger_sha256:
            return None
        found = pl.concat(held).implode()
        scores = [_Score(0, 0, 0)]
        for witness, column in zip(witnesses, columns, strict=True):
            hits = int(column.is_in(found).sum())
            if 2 * hits >= len(column) or (hits and len(witness.values[-1]) >= LONG_ID):
                scores.append(_Score(hits, len(column), witness.column))
        return max(scores)
