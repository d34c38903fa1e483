"""Testing a leak for the watermarks of a tenant's exports: quotes, font colours and row heights."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exportgate.i18n import Message
from exportgate.keys import Key, Keys
from exportgate.marks.detection import Evidence, is_significant
from exportgate.marks.heights import HEIGHT_LAYER, height_levels
from exportgate.marks.marker import WHOLE_ROW
from exportgate.marks.rows import Hasher, marking_secret
from exportgate.tracing.evidence import column_evidence, rows_tried, whole_row_evidence
from exportgate.tracing.findings import Export, Finding
from exportgate.tracing.leak import Leak
from exportgate.tracing.pictures.measured import Line

_STRAY_ROWS = 5  # Titles, headers and totals.


class _Trial(NamedTuple):
    """One test that would count if it had been the only one."""

    task_id: str
    layer: str
    log10_chance: float
    agreeing: int
    rows: int
    picture: int | None = None
    lines: Sequence[Line] = ()


@dataclass(kw_only=True)
class WatermarkEvidence:
    leak: Leak
    exports: Sequence[Export]
    keys: Keys
    notes: list[Message]
    """Notes for the answer are appended to this list."""
    _tests: int = 0

    def findings(self) -> list[Finding]:
        """Every export whose watermark matches significantly, the strongest first.

        A weaker match is never reported, even if it is the best one.
        """
        # The threshold depends on the number of tests, which is known only at the end.
        keyed = self._exports_with_keys()
        trials = [*self._row_trials(keyed), *self._height_trials(keyed)]
        trials.sort(key=lambda trial: trial.log10_chance)
        rows = rows_tried(self.leak)
        found: dict[str, Finding] = {}
        for trial in trials:
            if is_significant(trial.log10_chance, self._tests) and trial.task_id not in found:
                found[trial.task_id] = self._finding(trial, rows)
        in_cells = [one for one in found.values() if one.layer != HEIGHT_LAYER]
        unexplained = rows - sum(one.explained_rows or 0 for one in in_cells)
        if in_cells and unexplained > max(_STRAY_ROWS, rows // 5):
            self.notes.append(Message("trace.unexplained_rows", rows=unexplained))
        return list(found.values())

    def _exports_with_keys(self) -> list[tuple[Key, Export]]:
        keyed = []
        for export in self.exports:
            key = self.keys.with_id(export.key_id)
            if key:
                keyed.append((key, export))
        if len(keyed) < len(self.exports):
            self.notes.append(Message("trace.key_gone", count=len(self.exports) - len(keyed)))
        return keyed

    def _row_trials(self, keyed: list[tuple[Key, Export]]) -> Iterator[_Trial]:
        by_column = []
        for column in column_evidence(self.leak):
            by_column += [("quoting", column.quoting), ("colour", column.colour)]
        by_whole_row = [("quoting", evidence) for evidence in whole_row_evidence(self.leak)]
        # The exports whose rows were hashed alike.
        groups: dict[tuple[Key, str, str, str], list[Export]] = defaultdict(list)
        for key, export in keyed:
            for name in filter(None, (export.marks["field"], WHOLE_ROW)):
                groups[key, export.tenant, export.scene, name].append(export)
        for (key, tenant, scene, name), exports in groups.items():
            hasher = Hasher(key, tenant, scene, name)
            for layer, evidence in by_whole_row if name == WHOLE_ROW else by_column:
                task_ids = [export.id for export in exports if layer in export.marks["layers"]]
                if task_ids and evidence.values:
                    yield from self._try(evidence, layer, task_ids, key=key, hasher=hasher)

    def _try(
        self, evidence: Evidence, layer: str, task_ids: list[str], *, key: Key, hasher: Hasher
    ) -> Iterator[_Trial]:
        secret = marking_secret(key)
        hashes = hasher.hashes(evidence.values)
        self._tests += len(task_ids)
        for task_id in task_ids:
            match = evidence.against(secret, task_id, hashes)
            if match.counts(tests=1):
                yield _Trial(task_id, layer, match.log10_chance, match.agreeing, match.rows)

    def _height_trials(self, keyed: list[tuple[Key, Export]]) -> Iterator[_Trial]:
        pictures = [picture.measured for picture in self.leak.pictures]
        if not any(picture.tracks for picture in pictures):
            return
        from exportgate.tracing.pictures.matching import match_heights  # It is an extra.

        levels = {
            export.id: height_levels(key, export.id)
            for key, export in keyed
            if HEIGHT_LAYER in export.marks["layers"]
        }
        if not levels:
            return
        matches, tests = match_heights(pictures, levels)
        self._tests += tests
        for match in matches:
            yield _Trial(
                task_id=match.task_id,
                layer=HEIGHT_LAYER,
                log10_chance=match.log10_chance,
                agreeing=match.rows,
                rows=match.rows,
                picture=match.picture,
                lines=match.lines,
            )

    def _finding(self, trial: _Trial, rows_in_leak: int) -> Finding:
        log10_chance = trial.log10_chance + math.log10(self._tests)
        seen = Message(f"trace.{trial.layer}", agreeing=trial.agreeing, rows=trial.rows)
        power = math.floor(-log10_chance)
        is_of_picture = trial.picture is not None
        return Finding(
            task_id=trial.task_id,
            layer=trial.layer,
            detail=Message("trace.chance", seen=seen, exports=len(self.exports), power=power),
            chance=10 ** max(log10_chance, -300),  # A smaller float could become zero.
            explained_rows=None if is_of_picture else trial.agreeing,
            tried_rows=None if is_of_picture else max(rows_in_leak, trial.agreeing),
            picture=trial.picture,
            lines=trial.lines,
        )
