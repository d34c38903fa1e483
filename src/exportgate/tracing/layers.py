"""Testing a leak against a tenant's exports: by their watermarks, and by their ledgers."""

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
from exportgate.marks.detection import Evidence, Match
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
    """A ledger holds `held` of the `asked` values in this column. Scores sort by `held`."""

    held: int
    asked: int
    column: int


class _Trial(NamedTuple):
    """The result of testing one column for one layer of one export's watermark."""

    task_id: str
    layer: str
    match: Match


class _Group(NamedTuple):
    """Exports whose values were hashed alike: with one key, tenant, scene and field."""

    key: Key
    hasher: Hasher
    exports: list[Export]


@dataclass
class Layers:
    exports: Sequence[Export]
    columns: Sequence[ColumnEvidence]
    rows: int
    keys: Keys
    storage: Storage
    notes: list[Message]
    """Notes for the answer are appended to this list."""

    @cached_property
    def _groups(self) -> list[_Group]:
        grouped: dict[tuple[Key, str, str, str], list[Export]] = defaultdict(list)
        without_key = 0
        for export in self.exports:
            if not export.marks["field"]:
                continue
            key = self.keys.with_id(export.key_id)
            if key is None:
                without_key += 1
            else:
                grouped[key, export.tenant, export.scene, export.marks["field"]].append(export)
        if without_key:
            self.notes.append(Message("trace.key_gone", count=without_key))
        return [
            _Group(key, Hasher(key, tenant, scene, field), exports)
            for (key, tenant, scene, field), exports in grouped.items()
        ]

    def marks(self) -> list[Finding]:
        """Every export whose watermark matches significantly, the strongest first.

        A weaker match is never reported, even if it is the best one.
        """
        # The threshold depends on the number of tests, which is known only at the end. Until then,
        # keep what would pass as a single test.
        tests = 0
        likely = []
        for trial in self._trials():
            tests += 1
            if trial.match.counts(tests=1):
                likely.append(trial)
        likely.sort(key=lambda trial: trial.match.log10_chance)

        found: dict[str, Finding] = {}
        unexplained = self.rows
        for trial in likely:
            if trial.match.counts(tests) and trial.task_id not in found:
                found[trial.task_id] = self._watermark_finding(trial, tests)
                unexplained -= trial.match.agreeing
        if found and unexplained > max(_STRAY_ROWS, self.rows // 5):
            self.notes.append(Message("trace.unexplained_rows", rows=unexplained))
        return list(found.values())

    def ledger(self) -> list[Finding]:
        """The exports whose ledger holds a fair part of some column's values, the most first."""
        scores = self._ledger_scores()
        best = max((score.held for score, _ in scores), default=0)
        # Of two exports that hold as many values, the smaller one comes first.
        scores.sort(key=lambda scored: (-scored[0].held, scored[1].row_count))
        return [
            _ledger_finding(export, score)
            for score, export in scores
            if score.held and 10 * score.held >= best
        ]

    def _trials(self) -> Iterator[_Trial]:
        for key, hasher, exports in self._groups:
            secret = marking_secret(key)
            for layer, evidence in self._watermark_evidence():
                task_ids = [export.id for export in exports if layer in export.marks["layers"]]
                if not task_ids:
                    continue
                hashes = hasher.hashes(evidence.values)
                for task_id in task_ids:
                    yield _Trial(task_id, layer, evidence.against(secret, task_id, hashes))

    def _watermark_evidence(self) -> Iterator[tuple[str, Evidence]]:
        for column in self.columns:
            if column.quoting.values:
                yield "quoting", column.quoting
            if column.colour.values:
                yield "colour", column.colour

    def _watermark_finding(self, trial: _Trial, tests: int) -> Finding:
        match = trial.match
        log10_chance = match.log10_chance + math.log10(tests)
        seen = Message(f"trace.{trial.layer}", agreeing=match.agreeing, rows=match.rows)
        power = math.floor(-log10_chance)
        detail = Message("trace.chance", seen=seen, exports=len(self.exports), power=power)
        chance = 10 ** max(log10_chance, -300)  # A smaller float could become zero.
        return Finding(trial.task_id, trial.layer, detail, chance)

    def _ledger_scores(self) -> list[tuple[_Score, Export]]:
        columns = [column for column in self.columns if column.values]
        if not columns:
            return []
        scores = []
        unusable = 0
        for _, hasher, exports in self._groups:
            prints = [as_words(fingerprints(hasher.hashes(column.values))) for column in columns]
            # Exports of the same rows have equal ledgers, so only one of them is read.
            by_content: dict[str | None, _Score] = {}
            for export in exports:
                score = by_content.get(export.ledger_sha256) or self._score(export, columns, prints)
                if score is None:
                    unusable += 1
                    continue
                by_content[export.ledger_sha256] = score
                scores.append((score, export))
        if unusable:
            self.notes.append(Message("trace.ledgers_gone", count=unusable))
        return scores

    def _score(
        self, export: Export, columns: list[ColumnEvidence], prints: list[pl.Series]
    ) -> _Score | None:
        """The score of the best column. `prints` has the fingerprints of each column."""
        in_ledger = self._look_up(export, prints)
        if in_ledger is None:
            return None
        found = in_ledger.implode()
        scores = [_Score(held=0, asked=0, column=0)]
        for column, asked in zip(columns, prints, strict=True):
            hits = int(asked.is_in(found).sum())
            # Short values can match by chance, so half of them must. One long id is enough.
            has_long_ids = len(column.values[-1]) >= LONG_ID
            if 2 * hits >= len(asked) or (hits and has_long_ids):
                scores.append(_Score(held=hits, asked=len(asked), column=column.column))
        return max(scores)

    def _look_up(self, export: Export, prints: list[pl.Series]) -> pl.Series | None:
        """The fingerprints that the export's ledger holds. None if it is gone or was changed."""
        if export.ledger_key is None or self.storage.size(export.ledger_key) is None:
            return None
        asked = pl.concat(prints).implode()
        digest = hashlib.sha256()
        held = [prints[0].clear()]
        with self.storage.open(export.ledger_key) as ledger:
            while chunk := ledger.read(8 * CHUNK_BYTES):
                digest.update(chunk)
                words = as_words(chunk[: len(chunk) // 8 * 8])
                held.append(words.filter(words.is_in(asked)))
        if digest.hexdigest() != export.ledger_sha256:
            return None
        return pl.concat(held)


def _ledger_finding(export: Export, score: _Score) -> Finding:
    detail = Message(
        "trace.in_ledger",
        held=score.held,
        asked=score.asked,
        column=score.column,
        scene=export.scene,
        field=export.marks["field"],
    )
    return Finding(export.id, "ledger", detail)
